summary: OpenAI's models, and servers with the same API
secret: an OpenAI API key
parameters:
  origin: https://api.openai.com
  server_tools:

credential:
  label: OpenAI
  inject: bearer
  placeholder: sk-lockgate-${credential}
  env: OPENAI_API_KEY

allows:
  - Call and list the models of ${origin.root}, with tool calls inspected.
advice:
  - {if: custom, then: Set OPENAI_BASE_URL for the agent.}

read:
  - each: {at: [$origin.base, {unless: origin.base, then: /v1}]}
    origin: $origin.root
    inspect: openai
    server_tools: $server_tools
    methods: POST
    then:
      - name: generate
        then:
          - path: ${at}/chat/completions
          - path: ${at}/{kind}
            params: {kind: [completions, embeddings, moderations, responses]}
          - {path: "${at}/responses/{kind}", params: {kind: [compact, input_tokens]}}
      - name: background
        body: forbidden
        then:
          - {path: "${at}/responses/{id}", methods: GET}
          - path: ${at}/responses/{id}/cancel
      - name: models
        methods: GET
        body: forbidden
        encoded_slash: data
        then: [{path: "${at}/models"}, {path: "${at}/models/{model}"}]
