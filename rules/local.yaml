# Your own rules, on top of the bundled pack. A saved edit is live within two seconds, and a broken one
# leaves the last good rules running. To use an entry below, remove the '# ' before each of its lines.
#
#   filterd rules check                   finds faults, and runs each rule's examples
#   filterd rules backtest FILE MAILDIR   shows what a file would have done to your mail
#   filterd rules list                    names the bundled rules

# - allow: billing@partner.example
# - block: pest.example

# - name: replica-watches
#   description: Offers replica watches
#   when:
#     all:
#       - text: {contains: [rolex, omega]}
#       - subject: {matches: '\breplicas?\b'}
#       - not: {from.domain: {is: example.com}}
#   score: 4
#   examples:
#     hits: [{subject: Cheap replicas, text: A Rolex for you}]
#     misses: [{subject: Database replica lag, text: Back to normal}]

# - rescore: {gtube: 6}
# - disable: gtube
