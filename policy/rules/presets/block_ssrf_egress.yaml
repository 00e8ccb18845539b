description: Flags requests to cloud metadata services and to private, loopback and link-local addresses.
rules:
  - label: Metadata or private destination
    stage: egress
    verdict: audit
    egress:
      deny:
        - metadata.google.internal
        - metadata.goog
        - localhost
        - 168.63.129.16 # Azure's host agent
        - 192.0.0.192 # Oracle Cloud's older metadata address
        - 0.0.0.0/8
        - 10.0.0.0/8
        - 100.64.0.0/10 # holds Alibaba Cloud's metadata address
        - 127.0.0.0/8
        - 169.254.0.0/16
        - 172.16.0.0/12
        - 192.168.0.0/16
        - "::/127"
        - fc00::/7 # holds the IPv6 metadata address of AWS
        - fe80::/10
