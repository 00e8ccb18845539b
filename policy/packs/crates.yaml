summary: A sparse registry of Rust crates, for cargo
secret: a token for the registry
index_names: /index
parameters:
  origin:
  downloads:
  uploads:

credential:
  label: Cargo registry
  inject: {header: Authorization}
  env: CARGO_REGISTRY_TOKEN

allows:
  - Fetch the crates of ${origin.url}.
  - {if: write, then: Publish versions.}
advice:
  - unless: downloads
    then: If `dl` in the index's config.json names another host, give that with --downloads.

read:
  - name: read
    origin: $origin.root
    methods: [GET, HEAD]
    headers: {allow: [Cargo-Protocol]}
    redirects: reauthorize
    then:
      - {if: origin.parent, path_prefix: "${origin.parent}/"}
      # The root of a server has more than crates.
      - unless: origin.parent
        then:
          - path: ${origin.base}/config.json
          - {path: "${origin.base}/{size}/{crate}", params: {size: ["1", "2"]}}
          - path: ${origin.base}/{first}/{second}/{crate}
          - path: /api/v1/crates/{crate}/{version}/download
          - {path_prefix: "/{area}/", params: {area: [crates, dl]}}
  - each: {place: $downloads}
    name: downloads
    origin: $place.root
    path_prefix: ${place.base}/
    credential: $place.credential
    methods: [GET, HEAD]
    redirects: reauthorize

write:
  - each: {place: [$uploads, {unless: uploads, then: $origin}]}
    name: publish
    origin: $place.root
    path: ${place.parent}/api/v1/crates/new
    methods: PUT
    body: any
