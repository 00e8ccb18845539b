summary: A Python package index, for pip, uv and twine
secret: a token or password for the index
index_names: [/simple, /+simple]
parameters:
  origin:
  downloads:
  uploads:
  user: __token__

credential:
  label: Python package index
  inject: {basic: $user}
  placeholder: pypi-lockgate-${credential}
  env: [{if: write, then: [TWINE_PASSWORD, UV_PUBLISH_TOKEN]}]

allows:
  - Install the packages of ${origin.url}.
  - {if: write, then: Upload releases.}
advice:
  - unless: downloads
    then: If the index keeps its files on another host, name that with --downloads.

read:
  - name: read
    origin: $origin.root
    methods: [GET, HEAD]
    headers: {allow: [Range]}
    redirects: reauthorize
    then:
      - {if: origin.parent, path_prefix: "${origin.parent}/"}
      # The root of a server has more than packages.
      - unless: origin.parent
        path_prefix: /{area}
        params: {area: [simple, +simple, packages, files, pypi]}
  - each: {place: $downloads}
    name: downloads
    origin: $place.root
    path_prefix: ${place.base}/
    credential: $place.credential
    methods: [GET, HEAD]
    redirects: reauthorize

write:
  - each: {place: [$uploads, {unless: uploads, then: $origin}]}
    name: upload
    origin: $place.root
    methods: POST
    body:
      type: multipart
      max_bytes: 128 MiB
      require: [{path: "$.:action", op: eq, value: file_upload}]
    then:
      - path: ${place.parent}/
      - {if: place.parent, path: $place.parent}
