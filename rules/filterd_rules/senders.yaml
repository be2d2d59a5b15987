# The sender's name and address. Honest senders keep one domain for years, and want their name to be read.

- list: free-mail
  entries: [
    gmail.com, googlemail.com, outlook.com, outlook.de, outlook.es, outlook.fr, hotmail.com, hotmail.co.uk,
    hotmail.de, hotmail.es, hotmail.fr, hotmail.it, live.com, live.co.uk, live.fr, msn.com, yahoo.com,
    yahoo.ca, yahoo.co.in, yahoo.co.jp, yahoo.co.uk, yahoo.com.br, yahoo.com.hk, yahoo.de, yahoo.es, yahoo.fr,
    yahoo.it, ymail.com, aol.com, aim.com, icloud.com, me.com, mail.com, email.com, usa.com, consultant.com,
    accountant.com, gmx.com, gmx.de, gmx.net, web.de, proton.me, protonmail.com, tutanota.com, tuta.io,
    zoho.com, zohomail.com, zohomail.eu, yandex.com, yandex.ru, mail.ru, bk.ru, inbox.ru, list.ru, rambler.ru,
    qq.com, 163.com, 126.com, sina.com, naver.com, daum.net, rediffmail.com, libero.it, virgilio.it,
    laposte.net, seznam.cz, wp.pl, onet.pl, bol.com.br, uol.com.br]

# Endings that cost next to nothing for the first year. Honest shops use them too, so they count for little.
- list: cheap-endings
  entries: [
    autos, beauty, best, biz.id, boats, bond, buzz, cam, cf, cfd, click, club, cyou, eu.com, fun, ga, gq, hair,
    homes, icu, lat, life, live, lol, makeup, ml, mom, monster, motorcycles, my.id, online, pics, pw, quest,
    rest, ru.com, sa.com, sbs, shop, site, skin, space, store, tk, top, uk.com, us.com, web.id, website, win,
    world, xyz, yachts, za.com]

- name: from-free-mail
  description: Comes from a mailbox that anyone can open for free
  when: {from.domain: {is: {list: free-mail}}}
  score: 0
  examples:
    hits: [{from: someone@gmail.com}]
    misses: [{from: someone@example.com}, {from: notices@email.icloud.com}]

- name: from-mail-system
  description: Is a mail system's report, whose headers are often irregular
  when:
    headers:
      matches:
        - '(?m)^from:(.*(mailer.?daemon|post.?master@|mail.?delivery)|\s*<>)'
        - '(?m)^(content-type:\s*multipart/report|auto-submitted:\s*auto-replied)'
  score: 0
  examples:
    hits: [{from: MAILER-DAEMON}, {headers: {Auto-Submitted: auto-replied}}]
    misses: [{from: news@example.com}]

- name: sender-domain-random
  description: The sender's domain looks like random typing
  when:
    from.address:
      matches:
        - '@.*[bcdfgjklmnpqrstvwxz]{7}'
        - '@.*([^aeioh]q[bcdfgjkmnpvwxz]|q[gjkxz]|[bfgkpqvwxz][jq][bcdfghkmnpqtvwxz]|[fgjkvwz]x[bcdfgjkqvwz])[a-z]{3}'
        - '@.*[a-z]{3}([^aeioh]q[bcdfgjkmnpvwxz]|q[gjkxz]|[bfgkpqvwxz][jq][bcdfghkmnpqtvwxz]|[fgjkvwz]x[bcdfgjkqvwz])'
        - '([a-z]\d+[a-z]+\d+[a-z]|\d[a-z]+\d+[a-z]+\d)[a-z0-9]*\.[a-z.]{2,6}$'
    not: {from.address: {matches: '[@.]xn--|\.(firebaseapp|onmicrosoft)\.com$'}}
  score: 2
  examples:
    hits: [{from: a@kwzrtplm.example}, {from: a@u7k2pa9x.com}, {from: a@oveqzuli.example}]
    misses: [{from: a@deutschschweiz.example}, {from: a@em1234.b2b.example}, {from: a@acmehqmail.example}]

- name: sender-domain-cheap
  description: The sender's domain has an ending favoured for throwaway domains
  when: {from.domain: {within: {list: cheap-endings}}}
  score: 1
  examples:
    hits: [{from: a@offers.example.top}]
    misses: [{from: a@shop.example.com}]

- name: sender-domain-deep
  description: The sender's domain is a long chain of subdomains
  when: {from.address: {matches: '@([^.]+\.){5}'}}
  score: 1.5
  examples:
    hits: [{from: a@m.a.i.l.example.com}]
    misses: [{from: a@mail.cs.example.ac.uk}]

- name: sender-domain-default
  description: Sends from the name that a cloud gives a new account or server
  when:
    from.address:
      matches:
        - '\.(onmicrosoft\.com|firebaseapp\.com|appspotmail\.com|azurecomm\.net|awsapps\.com|hstgr\.cloud)$'
        - '@.*\d-\d+-\d'
    not: [{rule: from-mail-system}, {url.host: {same_as: from.domain}}]  # a new app that links to itself
  score: 2
  examples:
    hits: [{from: a@trial42.onmicrosoft.com}, {from: root@ip-192-0-2-7.example.net}]
    misses: [{from: a@example.com}, {from: postmaster@firm.onmicrosoft.com}]

- name: sender-domain-impossible
  description: The sender's address has no domain that could exist
  when:
    from.address: {matches: '@[^.]+$|@.*[^\w.-]'}
    html: {exists: true}
    not: [{from.address: {same_as: to.address}}, {rule: from-mail-system}]
  score: 2
  examples:
    hits: [{from: Bank <notice@bank>, html: Hello}]
    misses: [{from: Bank <notice@bank.example>, html: Hello}, {from: root@localhost, text: Disk report}]

- name: sender-mailbox-random
  description: The sender's mailbox looks generated
  when:
    from.address:
      matches:
        - '^[a-z]*[bcdfgjklmnpqrstvwxz]{6}[a-z]*@'
        - '^[a-z_.-]{6,}\d{5,}@'
        - '^[a-z]*\d+[g-z]+\d+[a-z][a-z0-9]*@'
  score: 1
  examples:
    hits: [{from: xkqwrtu@example.com}, {from: some_body_48213@example.com}]
    misses: [{from: no-reply@example.com}, {from: jo1984@example.com}]

- name: name-joined-by-underscores
  description: The sender's name has underscores for spaces, to slip past word lists
  when:
    from.name: {matches: '^[^@]*\p{L}_+\p{L}[^@]*(<|$)'}
    html: {exists: true}
  score: 1.5
  examples:
    hits: [{from: Account_Desk <a@example.com>, html: Hello}]
    misses: [{from: '"jo_doe@example.com" <jo_doe@example.com>', html: Hello}]

- name: name-is-an-alarm
  description: The sender's name is a warning or a promise, not a name
  when:
    from.name:
      matches:
        - '(final|last|urgent)[\W_]*(notice|warning|alert|reminder)|action[\W_]*required'
        - '(payment|account|storage|delivery)[\W_]*(declined|fail|suspend|blocked|locked|full|pending)'
        - 'congratulations|gl(ü|ue?)ckw(u|ü)nsch|f[ée]licitations|felicidades|parab[ée]ns|gefeliciteerd'
        - '\(\d\)'
  score: 2
  examples:
    hits: [{from: Last Warning <a@example.com>}, {from: '"Messages (2)" <a@example.com>'}]
    misses: [{from: Example Billing <a@example.com>}]

- name: name-holds-serial-number
  description: The sender's name holds a long number, which makes each copy different
  when:
    from.name: {matches: '^[^@]*(\d{7}|[#\[]\d{4})[^@]*$'}
    not: {rule: through-a-list}
  score: 1.5
  examples:
    hits: [{from: Notice 48201937 <a@example.com>}]
    misses: [{from: Class of 2004 <a@example.com>}]

- name: name-decorated
  description: The sender's name holds emoji or styled letters
  when: {from.name: {matches: '[☀-➿⏰-⏳⭐🌀-🫿𝐀-𝟿]'}}
  score: 0.5
  examples:
    hits: [{from: 🎁 Gifts <a@example.com>}]
    misses: [{from: Café® <a@example.com>}]

- name: replies-go-to-free-mail
  description: Replies go to a free mailbox that is not the sender's
  when:
    reply_to.domain: {is: {list: free-mail}}
    not:
      - reply_to.address: {same_as: from.address}
      - header.list-unsubscribe: {exists: true}
      - rule: through-a-list
  score: 2
  examples:
    hits: [{from: office@example.com, reply_to: agent@gmail.com}]
    misses:
      - {from: jo@gmail.com, reply_to: jo@gmail.com}
      - {from: club@example.com, reply_to: jo@gmail.com, headers: {List-Unsubscribe: '<https://example.com/u>'}}

- name: sent-by-server-account
  description: Formatted mail with links, sent by a server's own account in another's name
  when:
    any:
      - headers: {matches: '(?m)^return-path:\s*<?(root|www-data|apache|ubuntu|nobody)@'}
      - envelope.sender: {matches: '^(root|www-data|apache|ubuntu|nobody)@'}
    html: {matches: '<(a|area)\s'}
    not: {from.local_part: [root, www-data, apache, ubuntu, nobody]}
  score: 1.5
  examples:
    hits: [{from: bank@example.com, envelope: {sender: root@vps.example}, html: '<a href="https://example.net/">Go</a>'}]
    misses: [{from: root@vps.example, envelope: {sender: root@vps.example}, html: '<a href="https://example.net/">Disks</a>'}]

- name: name-wrapped-in-symbols
  description: The sender's name starts with stray punctuation, to stand out in a list of mail
  when: {from.name: {matches: '^([_:|\\=~!-]|[#*].*[#*_!]$)'}}
  score: 1.5
  examples:
    hits: [{from: '"#Winner#" <a@example.com>'}, {from: _Offers <a@example.com>}]
    misses: [{from: '"#TeamTrees" <a@example.com>'}]

- name: bulk-from-free-mail
  description: A mass mailing sent in the name of a free mailbox
  when:
    rule: from-free-mail
    header.list-unsubscribe: {exists: true}
    not: {headers: {matches: '(?m)^(list-post|mailing-list|x-mailing-list|x-beenthere|x-mailman-version):'}}
  score: 1
  examples:
    hits: [{from: a@gmail.com, headers: {List-Unsubscribe: '<https://example.net/u>'}}]
    misses: [{from: a@gmail.com, headers: {List-Unsubscribe: '<https://example.net/u>', List-Post: 'NO'}}]
