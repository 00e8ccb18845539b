summary: Models, datasets and spaces on the Hugging Face Hub
secret: a Hugging Face token
parameters:
  origin: https://huggingface.co
  downloads:
  repos: "*/*"

credential:
  label: Hugging Face
  inject: bearer
  placeholder: hf_lockgate_${credential}
  env: HF_TOKEN

allows:
  - {unless: confined, then: "Search for and download models, datasets and spaces."}
  - {if: confined, each: {repo: $repos}, then: "Download ${repo.name}."}
  - {if: write, then: "Open pull requests with small files, and take part in discussions."}
advice:
  - Set HF_HUB_DISABLE_XET=1 for the agent. Xet would hand it a token, so it is not granted.

x-kinds: &kinds {kind: [models, datasets, spaces]}

read:
  - origin: $origin.root
    methods: [GET, HEAD]
    redirects: reauthorize
    then:
      # Not xet-read-token, xet-write-token or jwt, which hand out tokens.
      - each: {repo: $repos, at: "${origin.base}/api/{kind}/${repo.path}"}
        name: read
        params: *kinds
        then:
          - path: ${at}
          - each: {area: [auth-check, commits, discussions, refs, revision, tree]}
            path_prefix: ${at}/${area}
          - each: {type: [form, json]}
            path: ${at}/paths-info/{revision}
            encoded_slash: data
            methods: POST
            body: {type: $type}
      - name: files
        headers: {allow: [Range]}
        then:
          - each: {repo: $repos}
            then:
              - each: {kind: ["", /datasets, /spaces]}
                path_prefix: ${origin.base}${kind}/${repo.path}/resolve/
              - path_prefix: ${origin.base}/api/resolve-cache/{kind}/${repo.path}/
                params: *kinds
          # The oldest models have no owner in their name.
          - {unless: confined, path_prefix: "${origin.base}/{name}/resolve/"}
      - unless: confined
        name: search
        params: *kinds
        then:
          - path: ${origin.base}/api/{kind}
          - path: ${origin.base}/api/{kind}/{name}
          - each: {area: [revision, tree]}
            path_prefix: ${origin.base}/api/{kind}/{name}/${area}/main
      - {name: account, path: "${origin.base}/api/whoami-v2"}

  - unless: custom
    each:
      host: [cdn-lfs, cdn-lfs-us-1, cdn-lfs-eu-1, cas-bridge.xethub, cas-bridge.xethub-eu,
             us.aws.cdn, us.gcp.cdn, "*.aws.cdn", "*.us.gcp.cdn"]
    name: downloads
    origin: https://${host}.hf.co
    path_prefix: /
    credential: null
    methods: [GET, HEAD]
    redirects: reauthorize
  - each: {place: $downloads}
    name: downloads
    origin: $place.root
    path_prefix: ${place.base}/
    credential: $place.credential
    methods: [GET, HEAD]
    redirects: reauthorize

write:
  - each: {repo: $repos, at: "${origin.base}/api/{kind}/${repo.path}"}
    origin: $origin.root
    params: *kinds
    methods: POST
    body: {type: json}
    then:
      - {name: propose, path: "${at}/preupload/{revision}"}
      - name: propose
        path: ${at}/commit/{revision}
        query: {require: {create_pr: "1"}}
        body: any
      - {name: discuss, path: "${at}/discussions"}
      - {name: discuss, path: "${at}/discussions/{number}/comment"}
  - name: validate
    origin: $origin.root
    path: ${origin.base}/api/validate-yaml
    methods: POST
    body: {type: json}
