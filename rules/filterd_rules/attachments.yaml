# Files that run, or that pose as something else. Colleagues do mail scripts and programs, so a plain one
# counts for less than a disguised one.

- list: program-names
  entries: ['\.(exe|scr|pif|com|bat|cmd|cpl|msi|msc|hta|vbs|vbe|jse|wsf|lnk|chm|xll|reg|url|iqy|appx|msix)[. ]*$']

- name: program-attached
  description: Carries a file that Windows runs when it is opened
  when:
    any:
      - attachment.name: {matches: {list: program-names}}
      - attachment.real_type: [application/x-msdownload, application/x-ms-shortcut]
  score: 2.5
  examples:
    hits: [{attachments: [{name: setup.exe}]}]
    misses: [{attachments: [{name: notes.txt}]}]

- name: program-in-archive
  description: Carries a small archive with a program or script in it
  when:
    same_attachment:
      any:
        - attachment.zip_name: {matches: {list: program-names}}
        - attachment.zip_name: {matches: '^[^/]*\.(js|iso|img|vhdx?)$'}
      attachment.size: {below: 3 MB}
  score: 2.5
  examples:
    hits: [{attachments: [{name: order.zip, zip_names: [order.js]}]}]
    misses: [{attachments: [{name: site.zip, zip_names: [site/app.js]}]}]

- name: program-poses-as-document
  description: A program is named like a document or a picture
  when:
    any:
      - attachment.name: {matches: {list: false-document-names}}
      - attachment.zip_name: {matches: {list: false-document-names}}
      - same_attachment:
          attachment.name: {matches: '\.(pdf|docx?|xlsx?|jpe?g|png|txt)$'}
          attachment.real_type: [application/x-msdownload, application/x-ms-shortcut]
  score: 3
  examples:
    hits: [{attachments: [{name: bill.pdf.exe}]}, {attachments: [{name: bill.pdf, content: MZ}]}]
    misses: [{attachments: [{name: bill.2030.pdf, content: '%PDF-'}]}]

- list: false-document-names
  entries:
    - '[._](pdf|docx?|xlsx?|jpe?g|png|txt)[\s_]*\.(exe|scr|pif|com|bat|cmd|hta|vbs|js|wsf|lnk|iso|img)$'
    - '\x{202e}'  # reverses the rest of the name on the screen

- name: odd-container-attached
  description: Carries a disk image or a rare archive, which gets its content past virus scanners
  when: {attachment.name: {matches: '\.(iso|img|vhdx?|ace|arj|lzh|cab|r\d\d|uue|one)$'}}
  score: 2
  examples:
    hits: [{attachments: [{name: order.iso}]}]
    misses: [{attachments: [{name: source.tar.gz}]}]

- name: macro-document-attached
  description: Carries an Office file that can hold macros
  when: {attachment.name: {matches: '\.(docm|dotm|xlsm|xlam|pptm|ppam)$'}}
  score: 1
  examples:
    hits: [{attachments: [{name: order.docm}]}]
    misses: [{attachments: [{name: order.docx}]}]

- name: page-poses-as-document
  description: Carries a web page named like a bill, a voice message or a scan
  when:
    attachment.name:
      matches:
        - '(invoice|payment|remit|swift|voice|audio|fax|scan|secure|payroll|rechnung|fact?ur|fatura|\.pdf|\.docx?|\.xlsx?).*\.([sx]?html?|svg)$'
        - '\.shtml?$'
  score: 2.5
  examples:
    hits: [{attachments: [{name: Remittance.pdf.html}]}, {attachments: [{name: voicemail.svg}]}]
    misses: [{attachments: [{name: logo.svg}]}, {attachments: [{name: minutes.html}]}]

- name: archive-with-its-password
  description: Carries a locked archive together with its password, so that only scanners are kept out
  when:
    body: {matches: 'passwor[dt]|kennwort|mot de passe|contraseña|senha'}
    attachment.encrypted: true
  score: 2
  examples:
    hits:
      - text: The password is 1234
        attachments:
          - name: bill.zip
            base64: UEsDBFBLAQIAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAABhUEsFBg==
    misses: [{text: The password is 1234, attachments: [{name: bill.zip, zip_names: [bill.pdf]}]}]

- name: document-named-at-random
  description: Carries a document whose name is random letters
  when:
    attachment.name:
      matches: '(?-i)^[a-zA-Z0-9]*([a-z][A-Z]{2}[a-z0-9]+[A-Z]|[a-z]\d+[A-Z]+[a-z]*\d|[A-Z]\d+[a-z]+[A-Z0-9]|[a-z][A-Z][a-z]?\d+[a-zA-Z]|([A-Z0-9]+[a-z]{1,2}){3}[A-Z])[a-zA-Z0-9]*\.(pdf|docx?|html?)$'
  score: 1.5
  examples:
    hits: [{attachments: [{name: k8TqWZr2Lp0x.pdf}]}]
    misses: [{attachments: [{name: AnnualReport2030.pdf}]}]

- name: document-from-nobody
  description: A free mailbox sends a document with hardly a word, in bulk or about cryptocurrency
  when:
    attachment.name: {matches: '\.(pdf|docx?)$'}
    rule: from-free-mail
    text.length: {below: 600}
    any:
      - rule: [recipients-hidden, document-named-at-random]
      - body: {matches: 'bitcoin|\bbtc\b|_btc|\busdt\b'}
  score: 1.5
  examples:
    hits: [{from: a@gmail.com, subject: Your Bitcoin, attachments: [{name: balance.pdf}]}]
    misses: [{from: a@gmail.com, to: jo@example.org, subject: My CV, attachments: [{name: cv.pdf}]}]
