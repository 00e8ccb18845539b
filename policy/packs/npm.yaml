summary: An npm registry, for npm, yarn and pnpm
secret: a token for the registry
parameters:
  origin:
  downloads:

credential:
  label: npm registry
  inject: bearer
  placeholder: npm_lockgate_${credential}
  env: [NPM_TOKEN, NODE_AUTH_TOKEN]

allows:
  - Install, search for and audit the packages of ${origin.url}.
  - {if: write, then: Publish versions.}
advice:
  - if: write
    then: "npm publishes only if its .npmrc has an _authToken for the registry; any will do."

read:
  # Of what lies under /-/, only these: the rest is tokens, users, teams and hooks.
  - origin: $origin.root
    methods: [GET, HEAD]
    redirects: reauthorize
    then:
      - name: read
        then:
          - path: ${origin.base}/{package}
          - path: ${origin.base}/{package}/latest
          # Corepack asks for one version. The digit keeps /-/ out.
          - each: {digit: ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"]}
            path: ${origin.base}/{package}/${digit}{version}
          - path: ${origin.base}/{package}/-/{file}
          - path_prefix: ${origin.base}/@{scope}
          - path_prefix: ${origin.base}/download/
      - name: about
        then:
          - {path: "${origin.base}/-/{area}", params: {area: [ping, whoami]}}
          - path: ${origin.base}/-/v1/search
          - {path_prefix: "${origin.base}/-/npm/v1/{area}", params: {area: [attestations, keys]}}
          - {path: "${origin.base}/-/package/{package}/dist-tags", encoded_slash: data}
      - each: {kind: [advisories/bulk, audits, audits/quick]}
        name: audit
        path: ${origin.base}/-/npm/v1/security/${kind}
        methods: POST
        body: {type: json}
  - each: {place: $downloads}
    name: downloads
    origin: $place.root
    path_prefix: ${place.base}/
    credential: $place.credential
    methods: [GET, HEAD]
    redirects: reauthorize

write:
  # The same PUT, with other fields, changes owners and deprecates.
  - name: publish
    origin: $origin.root
    methods: PUT
    body:
      type: json
      max_bytes: 128 MiB
      fields: {allow: [_id, _attachments, access, description, dist-tags, name, readme, versions]}
      require: [{path: $._attachments, op: any_regex, value: .}]
    then:
      - path: ${origin.base}/{package}
      - {path: "${origin.base}/@{package}", encoded_slash: data}
