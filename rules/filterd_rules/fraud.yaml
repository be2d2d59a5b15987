# Swindles that need only words: advance fees, extortion and false bills. Each is known by several parts of its
# story, since any one of them turns up in honest mail.

- name: names-a-fortune
  description: Names a sum in the millions
  when:
    body:
      matches:
        - '([$€£]|\busd?|\beur|\bgbp) ?\d+([,. ]\d{3}){2}|\d([,.]\d{3}){2}(\.00)? ?(usd|euro?|dollars|[$€])'
        - '([$€£]|\busd?) ?\d[\d.,]* ?m(illion|\b)'
        - '(million(en|s)?|milhões|millones|milioni) (\w+ ){0,3}(dollar|usd|euro|pounds|dólares)'
  score: 0
  examples:
    hits: [{text: 'The sum is $4,500,000'}, {text: zwei Millionen Euro}]
    misses: [{text: 'The sum is $4,500'}]

- name: tells-of-unclaimed-money
  description: Tells of an inheritance, a donation or a fund that waits for the reader
  when:
    body:
      matches:
        - 'next.of.kin|\bmy late (husband|father|client)|deceased (client|customer)'
        - '(unclaimed|abandoned|inheritance|compensation|overdue) (fund|sum|payment)'
        - '\byour (funds?|inheritance|winnings?|compensation|atm card)\b|consignment box'
        - 'atm (visa |master )?card'
        - '(donat(e|ed|ion)|grant) (\S+ ){0,4}to you\b'
        - '(donat(e|ed|ion)|grant) (\w+ ){0,3}([$€£]|usd) ?\d[\d.,]*( ?m|,000,)'
        - '\b(dear|attn|attention)\W+beneficiary|(e-?mail|you) (address )?(has|have) won|lottery winn'
        - '\d\d ?% (\w+ ){0,3}for you'
        - 'spende (von|in höhe)|verstorbene[nr] (kunde|mandant|ehemann)|(défunt|feu) (mari|client)'
        - '(difunto|falecido) (esposo|marido|cliente)|doação de|donación de|herança|parente mais próximo'
  score: 0
  examples:
    hits: [{text: I name you as next of kin}]
    misses: [{text: The fund closed higher}]

- name: courts-a-stranger
  description: Approaches the reader as a stranger with a confidential offer
  when:
    body:
      matches:
        - '\b(dear|hello) (friend|beloved|sir ?(/|or) ?ma(dam)?)\b|dearest (one|in)'
        - 'compliments? of the (day|season)|come to you as a surprise|\bbarrister\b'
        - '\bi am (mr|mrs|miss|dr|sir)\b|my name is (mr|mrs|miss|dr)\b'
        - '(business|investment) (proposal|proposition)|(strictly|utmost) confiden|100% (risk.free|safe)'
        - 'foreign (partner|account)|(urgent|immediate) (reply|response|assistance)|get back to me'
        - '\b(caro|querid[oa]|lieber|cher) (amig[oa]|freund|ami)\b|geschäftsvorschlag'
        - 'proposta (comercial|de negócio)|propuesta de negocio|eu sou (o|a) (sra?|advogado)'
  score: 0
  examples:
    hits: [{text: 'Dear friend, I have a business proposal'}]
    misses: [{text: 'Dear Jo, here is the agenda'}]

- name: asks-for-particulars
  description: Asks for the reader's name, telephone and papers by return
  when:
    body:
      matches:
        - 'your full names?\b|full names?\W+(\w+\W+){0,4}(address|country|phone|occupation)'
        - 'copy of your (id|passport)|your (direct|private) (tele|cell|mobile|phone|e-?mail)|nome completo'
        - 'nombre completo|vollständige[nr] name'
  score: 0
  examples:
    hits: [{text: Send your full name and address}]
    misses: [{text: Send the full report}]

- name: advance-fee-story
  description: Tells two parts of the story of a fortune that needs the reader's help
  when:
    at_least: 2
    of: [{rule: names-a-fortune}, {rule: tells-of-unclaimed-money}, {rule: courts-a-stranger}, {rule: asks-for-particulars}]
    url.count: {below: 5}
    text.length: {below: 10000}
  score: 2.5
  examples:
    hits: [{text: 'My late husband left $9,000,000'}]
    misses: [{text: 'The council will spend $9,000,000'}]

- name: advance-fee-whole-story
  description: Tells three parts of that story
  when:
    rule: advance-fee-story
    at_least: 3
    of: [{rule: names-a-fortune}, {rule: tells-of-unclaimed-money}, {rule: courts-a-stranger}, {rule: asks-for-particulars}]
    not: [{rule: in-a-conversation}, {header.list-unsubscribe: {exists: true}}]
  score: 2.5
  examples:
    hits: [{text: 'Dear friend, my late husband left $9,000,000'}]
    misses: [{text: 'My late husband left $9,000,000'}]

- name: advance-fee-approach
  description: Part of that story, sent blind or with replies diverted to a free mailbox
  when:
    all:
      - rule: [names-a-fortune, tells-of-unclaimed-money, courts-a-stranger]
      - any:
          - rule: replies-go-to-free-mail
          - {rule: recipients-hidden, url.count: {below: 2}}
          - {all: [{rule: advance-fee-story}, {rule: from-free-mail}]}
    not: {rule: [in-a-conversation, through-a-list]}
  score: 2
  examples:
    hits: [{from: a@example.com, reply_to: b@gmail.com, text: I have a business proposal}]
    misses: [{from: a@example.com, to: jo@example.org, text: I have a business proposal}]

- name: extortion-threat
  description: Claims to have broken into the reader's device, or to have filmed them
  when:
    body:
      matches:
        - '\bi (have )?(hacked|recorded you|(gained|got) (full )?access to your|installed (a )?(trojan|malware|spyware))'
        - '(video|recording|footage) of you\b|to all (of )?your contacts'
        - 'zugriff auf ihre? gerät|ich habe (\w+ ){0,3}gehackt|j.ai piraté|accès à vos appareils'
        - 'acceso a (tus|sus) dispositivos|acesso aos seus dispositivos|masturb'
  score: 0
  examples:
    hits: [{text: I have a video of you}]
    misses: [{text: I have a video of the talk}]

- name: gives-coin-address
  description: Gives a Bitcoin address to pay
  when:
    all:
      - body: {matches: 'bitcoin|\bbtc\b'}
      - text: {matches: '(?-i)(^|[\s:])(bc1[a-z0-9]{38}|[13][a-km-zA-HJ-NP-Z1-9]{32,33}($|[\s.,]))'}
  score: 1.5
  examples:
    hits: [{text: Send Bitcoin to 1ExampLeAddressThatNobodyHoLds1234}]
    misses: [{text: The checksum is 1ExampLeAddressThatNobodyHoLds1234}]

- name: extortion
  description: Threatens to expose the reader unless paid in cryptocurrency
  when:
    rule: extortion-threat
    body: {matches: 'bitcoin|\bbtc\b|litecoin|\busdt\b'}
    url.count: {below: 5}
  score: 3.5
  examples:
    hits: [{text: I hacked your laptop. Pay in Bitcoin.}]
    misses: [{text: We now accept Bitcoin.}]

- name: false-bill-with-hotline
  description: A bill from a free mailbox, with a number to call to cancel it
  when:
    all:
      - body: {matches: '(cancel|refund|dispute|not authori[sz]e|did ?n.t (make|authori[sz]e))[^.]*(call|contact|reach|helpline)[^.]*\d{3}\W+\d{3}\W+\d{4}'}
      - body: {matches: 'invoice|renew|charged|debited|transaction'}
      - rule: [from-free-mail, sender-domain-default]
    not: {rule: in-a-conversation}
  score: 3
  examples:
    hits: [{from: a@gmail.com, text: 'You were charged $399. To cancel, call 800 555 0100'}]
    misses: [{from: a@example.com, text: 'You were charged $399. To cancel, call 800 555 0100'}]
