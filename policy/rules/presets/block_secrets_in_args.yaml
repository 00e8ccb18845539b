description: Flags tool calls whose arguments hold an AWS, OpenAI or Anthropic key, or a bearer token.
rules:
  - &secret
    label: Secret in a tool's arguments
    stage: response
    verdict: audit
    args_match:
      clauses:
        - path: $
          op: detects
          value: [aws_access_key, aws_secret_key, openai_key, anthropic_key, bearer_token]
  - {<<: *secret, stage: mcp}
