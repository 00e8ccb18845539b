summary: Google's Gemini API
secret: a Gemini API key
parameters:
  origin: https://generativelanguage.googleapis.com
  server_tools:

credential:
  label: Gemini
  inject: {header: X-Goog-Api-Key}
  placeholder: AIza-lockgate-${credential}
  env: GEMINI_API_KEY

allows:
  - Call and list the models of ${origin.root}, with tool calls inspected.
advice:
  - {if: custom, then: Set GOOGLE_GEMINI_BASE_URL for the agent.}

index_names: [/v1, /v1beta]
read:
  - each: {at: "${origin.parent}/{version}/models"}
    origin: $origin.root
    params: {version: [v1, v1beta, v1alpha]}
    inspect: gemini
    server_tools: $server_tools
    # Not `key`, with which an agent could bring an account of its own.
    query: {allow: [alt, pageSize, pageToken]}
    then:
      - each:
          action: [generateContent, streamGenerateContent, countTokens, embedContent,
                   batchEmbedContents]
        name: generate
        path: ${at}/{model}:${action}
        methods: POST
      - name: models
        methods: GET
        body: forbidden
        then: [{path: $at}, {path: "${at}/{model}"}]
