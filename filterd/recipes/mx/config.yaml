# filterd as the front MX. Write your own domains and next hop.
state: /var/lib/filterd
rules: [rules/local.yaml]
smtp:
  listen: 0.0.0.0:25              # or "[::]:25" for IPv4 and IPv6
  mode: mx
  domains: [example.org]
  deliver: smtp://127.0.0.1:10026 # or lmtp://127.0.0.1:24; it must refuse unknown users at RCPT
  # tls_certificate: /etc/filterd/fullchain.pem
  # tls_key: /etc/filterd/privkey.pem
plugins:
  authentication: {}
