summary: Mirrors of Debian, and other sources for apt
secret: the password for the mirror
mirrors: true
parameters:
  origin:
  downloads:
  user: apt

credential:
  label: apt mirror
  inject: {basic: $user}

allows:
  - {each: {mirror: $origin}, then: "Install the packages of ${mirror.url}."}

read:
  - each: {mirror: $origin}
    name: read
    origin: $mirror.root
    methods: [GET, HEAD]
    headers: {allow: [Range]}
    redirects: reauthorize
    then:
      - {if: mirror.base, path_prefix: "${mirror.base}/"}
      # The root of a server has more than packages.
      - {unless: mirror.base, path_prefix: "/{area}/", params: {area: [dists, pool]}}
  - each: {place: $downloads}
    name: downloads
    origin: $place.root
    path_prefix: ${place.base}/
    credential: $place.credential
    methods: [GET, HEAD]
    redirects: reauthorize
