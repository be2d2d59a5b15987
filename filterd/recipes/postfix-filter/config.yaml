# filterd as Postfix's content_filter, after the queue.
state: /var/lib/filterd
rules: [rules/local.yaml]
smtp:
  listen: 127.0.0.1:10025
  mode: filter
  deliver: smtp://127.0.0.1:10026
plugins:
  authentication: {}
