# Rules on what the authentication and dns_lists plugins gather. Without those plugins, none hits.
# None scores below zero: spammers authenticate too, and a bonus would vanish whenever DNS is down.

- name: through-a-list
  description: Came through a mailing list, which breaks both SPF and DKIM for the author
  when:
    any:
      - header.list-post: {exists: true}
      - header.list-id: {exists: true}
  score: 0
  examples:
    hits: [{headers: {List-Id: <talk.lists.example>}}]
    misses: [{subject: Lunch}]

- name: disowned-by-dmarc
  description: Fails DMARC, and the From domain asks that such mail be refused or set aside
  when:
    fact.dmarc: fail
    fact.dmarc_policy: [quarantine, reject]
  score: 0
  examples:
    hits: [{facts: {dmarc: fail, dmarc_policy: quarantine}}]
    misses: [{facts: {dmarc: fail, dmarc_policy: none}}, {facts: {dmarc: temperror, dmarc_policy: reject}}]

- name: dmarc-fail
  description: The From domain disowns this message
  when:
    rule: disowned-by-dmarc
    not: {rule: through-a-list}
  score: 3
  examples:
    hits: [{facts: {dmarc: fail, dmarc_policy: reject}}]
    misses: [{facts: {dmarc: pass, dmarc_policy: reject}}]

- name: dmarc-fail-on-list
  description: The From domain disowns this message, which a mailing list may have changed
  when:
    all: [{rule: disowned-by-dmarc}, {rule: through-a-list}]
  score: 1
  examples:
    hits: [{facts: {dmarc: fail, dmarc_policy: reject}, headers: {List-Id: <talk.lists.example>}}]
    misses: [{facts: {dmarc: fail, dmarc_policy: reject}}]

- name: sender-fails-authentication
  description: Fails authentication for the From domain, which asks for no action
  when:
    fact.sender_forged: true
    not: {rule: [disowned-by-dmarc, through-a-list]}
  score: 1
  examples:
    hits: [{facts: {sender_forged: true, dmarc: fail, dmarc_policy: none}}]
    misses:
      - facts: {sender_forged: false}
      - {facts: {sender_forged: true}, headers: {List-Post: '<mailto:talk@lists.example>'}}

- name: own-domain-forged
  description: Claims the recipient's own domain, and fails authentication for it
  when:
    fact.sender_forged: true
    from.registered_domain: {same_as: envelope.recipient.registered_domain}
    not: {rule: through-a-list}
  score: 1.2
  examples:
    hits: [{from: it@example.org, envelope: {recipients: [reader@example.org]}, facts: {sender_forged: true}}]
    misses: [{from: it@example.net, envelope: {recipients: [reader@example.org]}, facts: {sender_forged: true}}]

- name: spf-fail
  description: The envelope sender's domain forbids this client, and no signature suggests a forwarder
  when:
    fact.spf: fail
    fact.dkim: [none, fail, permerror]
  score: 0.5
  examples:
    hits: [{facts: {spf: fail, dkim: none}}]
    misses: [{facts: {spf: fail, dkim: pass}}, {facts: {spf: fail, dkim: temperror}}]

- name: forged-from-listed-client
  description: Fails authentication, and comes from a client on a block list
  when:
    fact.sender_forged: true
    fact.client_blocklists: {exists: true}
    not: {rule: through-a-list}
  score: 1
  examples:
    hits: [{facts: {sender_forged: true, client_blocklists: [spam-sources]}}]
    misses: [{facts: {sender_forged: true, client_blocklists: []}}]
