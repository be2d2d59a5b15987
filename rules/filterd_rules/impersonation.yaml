# Mail that borrows a name. A brand sends from many country and sibling domains, and through agencies, so a
# foreign sender is only one sign: lures.yaml adds to it.

# Names that are seldom anything but the brand. Those that are also words or people need a second word.
- list: brands
  entries: [
    # Accounts and software
    microsoft, office 365, office365, onedrive, sharepoint, outlook team, google, gmail, icloud, apple id,
    apple support, apple pay, itunes, facebook, instagram, whatsapp, meta business, meta support, linkedin,
    tiktok, yahoo, protonmail, proton mail, docusign, dropbox, wetransfer, adobe, cpanel, roundcube, godaddy,
    mcafee, norton security, norton antivirus, norton 360, lifelock, geek squad, avast, netflix, spotify, disney+,
    hulu, paramount+, siriusxm, prime video,
    # Money
    paypal, venmo, zelle, cash app, western union, moneygram, mastercard, american express, wells fargo,
    bank of america, chase bank, citibank, capital one, hsbc, barclays, natwest, lloyds bank, santander, bbva,
    sparkasse, volksbank, commerzbank, postbank, deutsche bank, rabobank, abn amro, credit agricole, bnp paribas,
    societe generale, intesa sanpaolo, bradesco, itau, nubank, banco do brasil, caixa economica, livelo,
    mercado pago, revolut, klarna, experian,
    # Cryptocurrency
    coinbase, binance, metamask, trust wallet, trustwallet, ledger live, trezor, opensea, blockchain.com,
    kucoin, bybit, uniswap,
    # Parcels
    dhl, mydhl, fedex, usps, dpd, gls, evri, royal mail, postnl, postnord, bpost, colissimo, chronopost,
    la poste, correos, correios, poste italiane, deutsche post, canada post, australia post, singapore post,
    singpost,
    # Shops, travel and telephones
    amazon, ebay, aliexpress, temu, shein, walmart, costco, "lowe's", lowes, home depot, best buy, "kohl's",
    "sam's club", walgreens, cvs, harbor freight, ace hardware, ikea, lidl, aldi, edeka, rewe, kaufland,
    rossmann, mediamarkt, carrefour, decathlon, tesco, mercado livre, booking.com, airbnb, marriott, verizon,
    t-mobile, "at&t", xfinity, vodafone, telekom,
    # Authorities
    irs, hmrc, receita federal, detran, social security administration, united nations, interpol, fbi]

- name: from-brand-domain
  description: The sender's domain is named after a well-known brand, or sends for brands
  when:
    from.registered_domain:
      matches:
        - 'microsoft|office|outlook|azure|xbox|windows|icloud|onedrive|sharepoint|google|youtube|apple|itunes'
        - 'facebook|instagram|whatsapp|linkedin|tiktok|yahoo|proton|docusign|dropbox|wetransfer|adobe|cpanel'
        - 'roundcube|godaddy|mcafee|norton|lifelock|geeksquad|avast|netflix|spotify|disney|hulu|paramount'
        - 'siriusxm|primevideo'
        - 'paypal|venmo|zelle|westernunion|moneygram|mastercard|americanexpress|wellsfargo|bankofamerica'
        - 'capitalone|hsbc|barclay|natwest|lloyds|santander|bbva|sparkasse|volksbank|commerzbank|postbank'
        - 'deutsche|rabobank|abnamro|agricole|bnpparibas|societegenerale|intesa|bradesco|itau|nubank|caixa'
        - 'livelo|mercado|revolut|klarna|experian'
        - 'coinbase|binance|metamask|trustwallet|ledger|trezor|opensea|blockchain|kucoin|bybit|uniswap|ripple'
        - 'kraken|exodus'
        - 'dhl|fedex|usps|dpd|evri|royalmail|postnl|postnord|bpost|colissimo|chronopost|laposte|correos'
        - 'correios|canadapost|auspost|singpost'
        - 'amazon|ebay|aliexpress|temu|shein|walmart|costco|lowes|homedepot|bestbuy|kohls|samsclub|walgreens'
        - 'cvs|harborfreight|acehardware|ikea|lidl|aldi|edeka|rewe|kaufland|rossmann|mediamarkt|carrefour'
        - 'decathlon|tesco|booking|airbnb|marriott|verizon|t-mobile|xfinity|comcast|vodafone|telekom|interpol'
        - '^(ups|gls|att|vzw|meta|fb|aws|cash|square|chase|citi|aexp|amex|bofa|bb|db|poste|un)(e?mail|cards|bank|-[a-z]+)?\.'
        - '(^|\.)(gov|mil|gouv|bank|aws)(\.[a-z]{2})?$'
        - '^(medallia|qualtrics[a-z-]*|narvar|synchrony[a-z]*|myworkday|cvent|gendigital)\.'
    not:
      - rule: from-free-mail
      - from.domain: {within: {list: cheap-endings}}
      - from.domain: {within: onmicrosoft.com}
  score: 0
  examples:
    hits: [{from: a@facebookmail.com}, {from: a@amazon.co.jp}, {from: a@irs.gov}]
    misses: [{from: a@example.com}, {from: a@yahoo.com}, {from: a@amazon-gifts.top}]

- name: brand-name-foreign-sender
  description: The sender's name holds a well-known brand, and its address is elsewhere
  when:
    any:
      - from.name: {words: {list: brands}}
      # Brands that are also words count only where they are the whole name.
      - from.name: {matches: '^\W*(team )?(apple|ups|ledger|ripple|norton|outlook|prime|kraken|exodus)(\W+(support|team|security|service|wallet|news|package|delivery))*\W*$'}
    not:
      - rule: [from-brand-domain, from-mail-system]
      - from.name: {matches: '\bvia\b'}
      - header.list-post: {exists: true}
  score: 2
  examples:
    hits: [{from: PayPal Service <a@example.com>}, {from: Nеtflix <a@gmail.com>}, {from: UPS <a@example.com>}]
    misses: [{from: PayPal <a@mail.paypal.de>}, {from: Apple Valley Library <a@example.com>}]

- name: speaks-as-the-brand
  description: That name is the brand itself or one of its desks, not a club or a blog about it
  when:
    rule: brand-name-foreign-sender
    any:
      - from.name: {is: {list: brands}}
      - from.name:
          matches:
            - '^\W*\w+\W*$|support|suporte|soporte|security|account|billing|wallet|reward|notif|alert'
            - 'help.?desk|customer|kunden|atendimento|delivery|package|gutschein'
      - from.name: {matches: '^\W*(team \w+|\w+ (team|services?))\W*$'}
  score: 1.5
  examples:
    hits: [{from: Wells Fargo <a@example.com>}, {from: Amazon Support <a@example.com>}]
    misses: [{from: Amazon Sellers Weekly <a@example.com>}]

- name: brand-subject-foreign-sender
  description: The subject of a firm's mail names a well-known brand that did not send it
  when:
    rule: links-all-elsewhere
    subject: {words: {list: brands}}
    not: {rule: [from-brand-domain, from-free-mail, through-a-list]}
  score: 0
  examples:
    hits: [{from: a@example.com, subject: Your DHL parcel, html: '<a href="https://example.net/">Go</a>'}]
    misses: [{from: a@dhl.de, subject: Your DHL parcel, html: '<a href="https://dhl.com/">Go</a>'}]

- name: brand-misspelled
  description: Spells a brand with a digit or a capital I in place of a letter
  when:
    any:
      - from.name: {matches: {list: misspelled-brands}}
      - subject: {matches: {list: misspelled-brands}}
      - from.address: {matches: {list: misspelled-brands}}
  score: 3
  examples:
    hits: [{from: PayPaI <a@example.com>}, {subject: Amaz0n order}, {from: a@rnicrosoft.example}]
    misses: [{from: PayPal <a@paypal.com>, subject: Amazon order}]

- list: misspelled-brands
  entries:
    - 'paypa[i1]\b|wa[i1]{2}et|amaz0n|arnazon|rnicrosoft|micr0s|micros0ft|netf[i1][i1l]x|netfl[l1]x'
    - '\bapp[i1]e id|\bic[i1]oud|g00gle|faceb00k|c0inbase|wa[i1]mart|c0stc|costc0|d0cusign|out[i1]ook'

- name: name-shows-another-address
  description: The sender's name is an address in another domain
  when:
    from.name: {matches: '\w@[\w-]+\.\w'}
    from.domain: {exists: true}
    not:
      - from.name: {mentions: from.registered_domain}
      - from.name: {matches: '\bvia\b|on behalf'}
      - rule: [through-a-list, from-mail-system]
  score: 1.5
  examples:
    hits: [{from: '"boss@example.org" <a@example.net>'}]
    misses: [{from: '"jo@example.org" <jo@example.org>'}, {from: '"jo@example.org via Notes" <a@example.net>'}]

- name: poses-as-mail-admin
  description: An outsider writes as the help desk of the recipient's mail
  when:
    from.name:
      matches:
        - 'help.?desk|web.?mail|mail.?box'
        - '\b(e-?mail|mail|server|it|system)[\W_]+(admin|support|desk|service|team|security|notification)'
        - 'administrator'
    from.registered_domain: {differs_from: to.registered_domain}
    rule: account-lure
    not: {rule: [from-mail-system, from-brand-domain]}
  score: 2
  examples:
    hits: [{from: Mail Admin <a@example.net>, to: jo@example.org, text: Your mailbox is full}]
    misses: [{from: Mail Admin <a@example.org>, to: jo@example.org, text: Your mailbox is full}]

- name: brand-address-doubtful-link
  description: Uses a brand's name and address, and links to throwaway hosting and never to the brand
  when:
    all:
      - from.name: {words: {list: brands}}
      - rule: [link-to-instant-hosting, link-to-stored-page, link-to-bare-address]
      - rule: from-brand-domain
      - rule: links-all-elsewhere
    not: {rule: orderly-bulk-mail}
  score: 3
  examples:
    hits: [{from: PayPal <a@paypal.com>, html: '<a href="https://in.web.app/">Go</a>'}]
    misses: [{from: Jo <jo@google.com>, html: '<a href="https://demo.web.app/">My demo</a>'}]

- name: brand-on-borrowed-mailbox
  description: Speaks as a brand from a free mailbox, a trial account or a school's address
  when:
    all:
      - rule: speaks-as-the-brand
      - any:
          - rule: [from-free-mail, sender-domain-default]
          - from.address: {matches: '\.(edu|ac|sch)(\.[a-z]{2})?$'}
  score: 1
  examples:
    hits: [{from: DocuSign <a@gmail.com>}, {from: Netflix <a@example.edu>}]
    misses: [{from: DocuSign <a@example.com>}]

- name: vouches-for-itself
  description: Imitates a mail program's notice that the sender is trusted
  when:
    body:
      matches:
        - '(message|e-?mail|mail) (is |was |has been )?(sent )?from a (trusted|verified|safe) (sender|source)'
        - 'sender (is|has been) verified'
    not: {rule: in-a-conversation}
  score: 2.5
  examples:
    hits: [{text: This message is from a trusted sender.}]
    misses: [{text: Add us to your trusted senders.}]
