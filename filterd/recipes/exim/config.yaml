state: /var/lib/filterd
rules: [rules/local.yaml]

spamd:
  listen: 127.0.0.1:10783

smtp:
  listen: null

plugins:
  authentication: {}
