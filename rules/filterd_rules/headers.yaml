# Headers that no ordinary mail program writes. Most patterns share one pass over `headers`.

- name: from-misquoted
  description: The From header is broken so that programs disagree on who sent it
  when:
    headers:
      matches:
        - '(?m)^from:([^"\n]|"[^"\n]*")*,[\s_(]*<'
        - '(?m)^from:\s*"[^"\n]*"\s*,[^@\n]*\s*<'
        - '(?m)^from:[^"\n]*<[^<>\s]+@[^<>\s]+>\s*,[^<\n]*\s*<[^<>\s]+@'
    not: {rule: from-mail-system}
  score: 3.5
  examples:
    hits: [{from: 'Rewards, <a@example.com>'}, {from: 'A <a@example.com>, B <b@example.com>'}]
    misses: [{from: '"Doe, Jo" <jo@example.com>'}, {from: 'Doe, Jo <jo@example.com>'}]

- name: from-sloppy
  description: The From header has an unquoted comma, or a space inside its address
  when:
    headers:
      matches:
        - '(?m)^from:[^"(<\n]*,[^"<\n]*\s*<'
        - '(?m)^from:.*<[^<>\s]+@[^<>\s]+ +>'
    not: {rule: [from-misquoted, from-mail-system]}
  score: 1.5
  examples:
    hits: [{from: 'Offers, today <a@example.com>'}, {from: 'Offers <a@example.com >'}]
    misses: [{from: '"Doe, Jo" <jo@example.com>'}, {from: 'jo@example.com (Doe, Jo)'}]

- name: sender-header-broken
  description: The Sender header is not one address
  when:
    headers: {matches: ['(?m)^sender:[^@\n]*\n\S', '(?m)^sender:([^"\n]|"[^"\n]*")*,[\s_(]*<']}
    not: {rule: [from-mail-system, through-a-list, from-misquoted]}
  score: 1.5
  examples:
    hits: [{headers: {Sender: abcdef}}]
    misses: [{headers: {Sender: desk@example.com}}]

- name: header-repeated
  description: Repeats a header that a message has once (RFC 5322, 3.6)
  when:
    headers:
      matches:
        - '(?ms)^from:.*\nfrom:'
        - '(?ms)^subject:.*\nsubject:'
        - '(?ms)^content-length:.*\ncontent-length:'
    not: {rule: from-mail-system}
  score: 2
  examples:
    hits: [{headers: {Subject: [One, Two]}}]
    misses: [{subject: One, headers: {Comments: [One, Two]}}]

- name: digest-without-messages
  description: Calls itself a digest of messages, and is a web page (RFC 2046, 5.1.5)
  when:
    headers: {matches: '(?m)^content-type:\s*multipart/digest'}
    html: {exists: true}
    not: {raw_body: {contains: message/rfc822}}
  score: 2.5
  examples:
    hits: [{raw: "Content-Type: multipart/digest; boundary=b\n\n--b\nContent-Type: text/html\n\n<p>Hi\n--b--\n"}]
    misses: [{raw: "Content-Type: multipart/digest; boundary=b\n\n--b\n\nSubject: One\n\nHi\n--b--\n"}]

- name: encoding-unknown
  description: Declares a transfer encoding that does not exist (RFC 2045, 6.1)
  when:
    headers: {matches: '(?m)^content-transfer-encoding:[ \t]*([^78bq"\s]|b[^ai]|q[^u]|[78][^b -])'}
    html: {exists: true}
  score: 2
  examples:
    hits: [{headers: {Content-Transfer-Encoding: fancy}, html: Hello}]
    misses: [{headers: {Content-Transfer-Encoding: 8Bit}, html: Hello}]

- name: header-chopped
  description: Cuts the subject or the sender's name into tiny encoded words
  when: {headers: {matches: '(?m)^(subject|from):\s*(=\?[\w-]+\?[bq]\?[^?\s]{1,8}\?=\s*){3}'}}
  score: 3
  examples:
    hits: [{subject: '=?utf-8?q?He?= =?utf-8?q?ll?= =?utf-8?q?o?='}]
    misses: [{subject: '=?utf-8?q?Gr=C3=BC=C3=9Fe?='}]

- name: recipient-impossible
  description: The To or Cc header is a template's blank that was never filled in
  when:
    headers: {matches: ['(?m)^(to|cc):\s*<?[\[{%#$]+[\w-]+[]}%#$]+>?$']}
    not: {rule: from-mail-system}
  score: 2
  examples:
    hits: [{to: '{email}'}]
    misses: [{to: '[Team] Jo <jo@example.org>'}]

- name: recipients-hidden
  description: Names no recipient
  when:
    not:
      - headers: {matches: '(?ms)^(to|cc):([^\n]|\n[ \t])*@'}
      - rule: [through-a-list, from-mail-system, recipient-impossible]
    header.from: {exists: true}
  score: 1
  examples:
    hits: [{from: a@example.com, to: 'undisclosed-recipients:;'}]
    misses: [{from: a@example.com, to: jo@example.org}]

- name: marked-urgent
  description: Gives itself the highest priority
  when: {headers: {matches: '(?m)^(x-priority:\s*1|importance:\s*high)'}}
  score: 0.5
  examples:
    hits: [{headers: {X-Priority: 1 (Highest)}}]
    misses: [{headers: {X-Priority: 3 (Normal)}}]

- name: orderly-bulk-mail
  description: Is signed and offers a way to leave, as newsletters must. It only excuses their usual traits
  when:
    all: [{headers: {matches: '(?m)^list-unsubscribe:'}}, {headers: {matches: '(?m)^dkim-signature:'}}]
    not: {rule: from-free-mail}
  score: 0
  examples:
    hits: [{headers: {List-Unsubscribe: '<https://example.com/u>', DKIM-Signature: v=1}}]
    misses: [{headers: {List-Unsubscribe: '<https://example.com/u>'}}]

- name: in-a-thread
  description: Refers to an earlier message
  when: {headers: {matches: '(?m)^(in-reply-to|references):\s*\S'}}
  score: 0
  examples:
    hits: [{headers: {In-Reply-To: <1@example.org>}}]
    misses: [{subject: 'Re: lunch'}]

- name: reply-to-nothing
  description: A formatted message poses as a reply, and neither refers to nor quotes anything
  when:
    subject: {matches: '^\W*re\s*:'}
    html: {exists: true}
    not:
      - rule: [in-a-thread, from-mail-system, orderly-bulk-mail]
      - header.list-post: {exists: true}
      - body: {matches: 'wrote:|original message|\b(from|von|de): | > '}
  score: 1
  examples:
    hits: [{subject: 'Re: your reward', html: Claim it}]
    misses: [{subject: 'Re: lunch', html: Fine, headers: {References: <1@example.org>}}]

- name: subject-random-tag
  description: The subject holds random letters, which make each copy different
  when:
    subject: {matches: '(?-i)(^|[\s#:*_-])[a-zA-Z0-9]*([a-z][A-Z]{2}[a-z0-9]+[A-Z]|[a-z][A-Z][a-z]?\d+[a-zA-Z]|[A-Z]\d+[a-z]+[A-Z])[a-zA-Z0-9]{3,}\W*$'}
    not: {rule: [through-a-list, from-mail-system]}
  score: 1.5
  examples:
    hits: [{subject: Notice - k8TqWZr2Lp0x}]
    misses: [{subject: Order AB12CD34}, {subject: Using XMLHttpRequest}]

- name: unrelated-origins
  description: Short and unsigned, and its sender, its bounce address and its links share no domain
  when:
    not:
      - headers: {matches: '(?m)^(dkim-signature|list-post|list-unsubscribe):'}
      - header.return-path: {mentions: from.registered_domain}
      - rule: from-mail-system
    rule: links-all-elsewhere
    text.length: {below: 3000}
    any:
      - envelope.sender.registered_domain: {differs_from: from.registered_domain}
      - header.return-path: {matches: '@'}
  score: 1.5
  examples:
    hits: [{from: a@example.com, envelope: {sender: b@example.net}, html: '<a href="https://c.example/">Go</a>'}]
    misses: [{from: a@example.com, envelope: {sender: b@example.net}, html: '<a href="https://example.com/">Go</a>'}]

- name: no-bounce-address
  description: Formatted mail with links that refuses bounces, as only a mail system's report should
  when:
    any:
      - headers: {matches: '(?m)^return-path:\s*<>'}
      - envelope.sender: {matches: '^$'}
    html: {matches: '<(a|area)\s'}
    not: {rule: [from-mail-system, in-a-thread]}
  score: 1.5
  examples:
    hits: [{from: a@example.com, envelope: {sender: ''}, html: '<a href="https://example.net/">Go</a>'}]
    misses: [{from: MAILER-DAEMON, envelope: {sender: ''}, html: '<a href="https://example.net/">Help</a>'}]

- name: replies-to-yet-another-domain
  description: Beyond that, replies go to a domain that is neither the sender's nor any link's
  when:
    rule: unrelated-origins
    reply_to.registered_domain: {differs_from: from.registered_domain}
    not:
      - reply_to.registered_domain: {same_as: url.registered_domain}
      - rule: replies-go-to-free-mail
  score: 1
  examples:
    hits:
      - {from: a@example.com, reply_to: d@d.example, envelope: {sender: b@b.example}, html: '<a href="//c.example">Go</a>'}
    misses: [{from: a@example.com, envelope: {sender: b@b.example}, html: '<a href="//c.example">Go</a>'}]
