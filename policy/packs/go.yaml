summary: A proxy of Go modules
secret: a token or password for the proxy
parameters:
  origin:
  downloads:
  user: go

credential:
  label: Go module proxy
  inject: {basic: $user}

allows:
  - Download the modules of ${origin.url}, and their checksums.
advice:
  - unless: downloads
    then: If the proxy redirects large modules to another host, name that with --downloads.

read:
  - origin: $origin.root
    methods: [GET, HEAD]
    query: {allow: []}
    redirects: reauthorize
    then:
      - {name: checksums, path_prefix: "${origin.base}/sumdb/"}
      # go asks for every prefix of a package's path, and gives up if one is refused.
      - each:
          module: ["{a}", "{a}/{b}", "{a}/{b}/{c}", "{a}/{b}/{c}/{d}", "{a}/{b}/{c}/{d}/{e}",
                   "{a}/{b}/{c}/{d}/{e}/{f}", "{a}/{b}/{c}/{d}/{e}/{f}/{g}",
                   "{a}/{b}/{c}/{d}/{e}/{f}/{g}/{h}", "{a}/{b}/{c}/{d}/{e}/{f}/{g}/{h}/{i}",
                   "{a}/{b}/{c}/{d}/{e}/{f}/{g}/{h}/{i}/{j}"]
          file: ["@v/{file}", "@latest"]
        name: read
        path: ${origin.base}/${module}/${file}
  - each: {place: $downloads}
    name: downloads
    origin: $place.root
    path_prefix: ${place.base}/
    credential: $place.credential
    methods: [GET, HEAD]
    redirects: reauthorize
