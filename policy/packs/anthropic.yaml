summary: Anthropic's models, and servers with the same API
secret: an Anthropic API key
parameters:
  origin: https://api.anthropic.com
  server_tools:

credential:
  label: Anthropic
  inject: {header: X-Api-Key}
  placeholder: sk-ant-lockgate-${credential}
  env: ANTHROPIC_API_KEY

allows:
  - Call and list the models of ${origin.root}, with tool calls inspected.
advice:
  - {if: custom, then: Set ANTHROPIC_BASE_URL for the agent.}

index_names: /v1
read:
  - origin: $origin.root
    inspect: anthropic
    server_tools: $server_tools
    then:
      - {name: generate, path: "${origin.parent}/v1/messages", methods: POST}
      - {name: count, path: "${origin.parent}/v1/messages/count_tokens", methods: POST}
      - name: models
        methods: GET
        body: forbidden
        then: [{path: "${origin.parent}/v1/models"}, {path: "${origin.parent}/v1/models/{model}"}]
