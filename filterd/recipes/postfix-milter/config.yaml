state: /var/lib/filterd
rules: [rules/local.yaml]

milter:
  listen: 127.0.0.1:10027

smtp:
  listen: null
  # Mail released from the quarantine needs a next hop that does not run this milter.
  # deliver: smtp://127.0.0.1:10026

plugins:
  authentication: {}
