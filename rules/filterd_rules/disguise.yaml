# Text that is hidden from the reader or disguised from filters, and pages that are only a button.
# Honest newsletters hide a preview line, or a second layout about as long as the first.

- name: hidden-text-outweighs
  description: Hides far more text than it shows
  when:
    html: {matches: '<style|style\s*=|hidden|color\s*='}  # a quick first test
    hidden_text.length: {above: 2500}
    any:
      - text.length: {below: 1200}
      - {hidden_text.length: {above: 10000}, text.length: {below: 4000}}
    hidden_text: {matches: '(\p{L}+[^\p{L}]+){60}'}  # more words than a padded preview line has
    not:  # a newsletter's preview line and second layout
      header.list-unsubscribe: {exists: true}
      hidden_text.length: {below: 8000}
  score: 3
  examples:
    hits:
      - html: |
          Claim it<div hidden>
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.
          The quick brown fox jumps over the lazy dog, and then walks home along the quiet river bank.</div>
    misses: [{html: '<div hidden>This week: soup</div>Our recipes'}]

- name: words-disguised
  description: Several words mix look-alike alphabets, or are split by invisible characters
  when: {obfuscated_word.count: {at_least: 4}}
  score: 2.5
  examples:
    hits: [{text: Plеase cоnfirm yоur pаssword}]
    misses: [{text: Пожалуйста обновите Windows}]

- name: heading-disguised
  description: The subject or the sender's name holds a disguised word
  when:
    any:
      - subject: {matches: {list: mixed-letters}, mentions: obfuscated_word}
      - from.name: {matches: {list: mixed-letters}, mentions: obfuscated_word}
  score: 2
  examples:
    hits: [{subject: Your аccount}, {from: Suppоrt <a@example.com>}]
    misses: [{subject: Účet a Ελλάδα}]

- list: mixed-letters
  entries: ['[a-z][\p{Cyrillic}\p{Greek}]|[\p{Cyrillic}\p{Greek}][a-z]|[a-z][\p{Cf}\x{34f}]+[a-z]']

- name: subject-styled
  description: Writes the subject in mathematical letters
  when:
    subject: {matches: '[𝐀-𝟿]{3}'}
    not: {rule: orderly-bulk-mail}
  score: 1.5
  examples:
    hits: [{subject: 𝐋𝐚𝐬𝐭 call}]
    misses: [{subject: Last call 🎉}]

- name: subject-split
  description: The subject's words are joined by underscores or spelled out with dots
  when:
    subject: {matches: ['(^|\s)[\p{L}'']+_\p{L}+(_\p{L}+|\s)', '(^|\s)_\p{L}+_', '(\b\p{L}[._*]){5}']}
    html: {exists: true}
    not: {rule: [through-a-list, in-a-thread]}
  score: 1
  examples:
    hits: [{subject: Your_parcel is here, html: Hello}, {subject: P.R.I.Z.E. inside, html: Hello}]
    misses: [{subject: Made in the U.S.A., html: Hello}, {subject: Fix read_file, html: Hello}]

- name: capital-i-for-l
  description: Writes a capital I where a word has an l
  when:
    body: {matches: '\b(iog ?in|iogged|iimited|iocked|biocked|ciick|cioud|piease|biiiing|waiiet|ciaim|deiivery|emaii|unusuai|flnal|[cw]ouid|wiii)\b'}
  score: 2
  examples:
    hits: [{text: Your card is Iocked}]
    misses: [{text: Your card is locked}]

- name: little-but-a-link
  description: A linked picture with almost no text
  when:
    html: {matches: '<a\s[^>]*>\s*(<[^/>][^>]*>\s*)*<img|<area\s'}
    text.length: {below: 250}
    url.count: {below: 10}
    not: {rule: in-a-conversation}
  score: 1.5
  examples:
    hits: [{html: '<a href="https://example.net/"><img src="https://example.net/a.png"></a>'}]
    misses: [{html: '<p>Here is the photo.</p><img src="cid:1">'}]

- name: in-a-conversation
  description: Answers or forwards an earlier message
  when: {rule: in-a-thread, subject: {matches: '\b(re|aw|sv|fwd?|wg):'}}
  score: 0
  examples:
    hits: [{subject: 'Re: lunch', headers: {In-Reply-To: <1@example.org>}}]
    misses: [{subject: 'Re: lunch'}]

- name: page-is-thrown-together
  description: A bare page that opens with a link, or has one before the document starts
  when:
    html:
      matches:
        - '^\s*(</?(!doctype|html|head|meta|body|br|tr|td|img|p|div)\b[^>]*>\s*)*<center>\s*(</?(br|p|b|div|h\d|img|font)\b[^>]*>\s*)*<a\s'
        - '^\s*(</?(meta|br|center)\b[^>]*>\s*)*<a\s[^>]*>\s*(<(center|p|b|br|div)\b[^>]*>\s*)*<(!doctype|html|h\d|table)\b'
    text.length: {below: 3000}
  score: 1.5
  examples:
    hits: [{html: '<center><a href="https://example.net/"><h1>Claim</h1></a></center>'}]
    misses: [{html: '<body><center><table><tr><td><a href="https://example.net/">Shop</a></table></center>'}]

- name: password-form
  description: Asks for a password in a form inside the message
  when: {html: {matches: '<input\s[^>]*type=["'']?password'}}
  score: 2
  examples:
    hits: [{html: '<form><input type="password"></form>'}]
    misses: [{html: '<form><input type="text"></form>'}]
