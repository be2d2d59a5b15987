# filterd as Postfix's smtpd_proxy_filter, before the queue.
state: /var/lib/filterd
rules: [rules/local.yaml]
smtp:
  listen: 127.0.0.1:10025
  mode: proxy
  deliver: smtp://127.0.0.1:10026
plugins:
  authentication: {}
