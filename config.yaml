# filterd's settings. Every key is optional, and paths are relative to this file.
# A commented key shows its default or an example. docs/configuration.md lists them all.

# The database, the models and the tokens.
state: var/state

# Your own rule files or folders, on top of the bundled pack. Saved edits are live at once.
rules: [rules/local.yaml]

smtp:
  listen: 127.0.0.1:10025
  # proxy: before the mail server's queue. filter: after it. mx: in front of it.
  mode: proxy
  # The next hop, by SMTP or LMTP. `filterd init --for` writes the mail server's side too.
  # Without one, mail goes to the Maildir var/mail, which is only for trying filterd out.
  # deliver: smtp://127.0.0.1:10026

# The console, the API and the metrics. `filterd console` prints a login link.
http:
  listen: 127.0.0.1:8025

# A milter for Postfix or Sendmail, and spamd for Exim or spamc.
# milter: {listen: 127.0.0.1:10027}
# spamd: {listen: 127.0.0.1:10783}

# From 5 points mail is junk, and only gets headers. These do more, from a score of your choice.
# actions:
#   tag: 5
#   quarantine: 9
#   reject: 12

# Addresses that share one person's reports.
# users:
#   aliases: {sales@example.org: reader@example.org}

# The bundled offline plugins run unless you write `enabled: false`. Others run once named here.
plugins:
  naive_bayes: {}
  logistic: {}
  # SPF, DKIM and DMARC, which need DNS:
  # authentication: {}
