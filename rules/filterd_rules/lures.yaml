# What phishing asks of its reader. Honest firms write the same sentences, often several at once, so each
# family of wording counts once and for little. The points come when a lure meets an independent sign.

- name: threatens-account
  description: Says that an account is or will be closed
  when:
    body:
      matches:
        - '(account|mailbox|wallet|membership|subscription|card|access)[\s_](has[\s_]been|have been|has|will[\s_]be|is|was|may be|is about to be)[\s_](temporarily |permanently )?(suspended|blocked|locked|restricted|limited|disabled|deactivated|closed|terminated|removed|deleted|on hold|frozen|expired)'
        - '(blocked|suspended|locked|restricted|limited)[\s_]your[\s_]account'
        - '(avoid|prevent) (account )?(suspension|deactivation|closure|termination)'
        - '(konto|zugang|karte|abonnement) (\w+ ){0,3}(gesperrt|abgelaufen|eingeschränkt|deaktiviert)'
        - '(compte|carte|accès) (\w+ ){0,3}(suspendu|bloqué|désactivé|restreint)'
        - '(cuenta|tarjeta|conta|cartão|acesso|cpf|cnh) (\w+ ){0,3}(suspendid|bloquead|suspens|cancelad)'
        - 'evit[ea]r? (o |a |el |la )?(bloque|suspens|cancela)'
        - '(account|conto|carta|rekening) (\w+ ){0,3}(sospes|bloccat|geblokkeerd|opgeschort)'
  score: 0
  examples:
    hits: [{text: Your account will be suspended}, {text: Ihr Konto wurde gesperrt}, {text: Sua conta será bloqueada}]
    misses: [{text: Your account is ready}]

- name: asks-to-verify
  description: Asks the reader to confirm an identity, a password or payment details
  when:
    body:
      matches:
        - '(verify|validate|confirm|update|re-?activate|restore|unlock) your (account|identity|info|wallet|mailbox|payment|billing|card)\b'
        - '(unusual|suspicious|unauthori[sz]ed) (sign.?in|log.?in|activity|access)|password (will )?expire'
        - 'keep (my |your |the )?(same|current) password|\bkyc\b'
        - '(account|wallet|identity) verification (is )?required'
        - 'payment (method )?(has )?(failed|expired|declined|was declined)'
        - '(unable to|could ?n.t|could not) (process|renew) your'
        - '(bestätigen|aktualisieren|verifizieren) sie ihre? (konto|daten|identität|zahlung)'
        - '(confirme[rz]|vérifie[rz]|à jour) (votre|vos) (compte|identité|informations|coordonnées)'
        - '(verifi(que|ca|car)|confirm[ea]r?|act?uali[czs][ea]r?) (sus?|tus?|seus?|sua) (cuenta|conta|identidad|dat|dados|cadastr)'
        - 'atualização cadastral|regulariz(e|ar) |pendência (fiscal|no seu|em seu)'
        - '(novo acesso|acesso suspeito) (à|a|em|na) sua conta'
        - '(verifica|conferma|aggiorna) (il tuo|i tuoi|la tua) (account|conto|dati|identità)'
        - '(verifieer|bevestig) (uw|je) (account|gegevens|identiteit)'
  score: 0
  examples:
    hits: [{text: Please verify your identity}, {text: Confirmez vos coordonnées}]
    misses: [{text: Please verify the figures}]

- name: threatens-data
  description: Says that storage is full, mail is held, or a device is infected
  when:
    body:
      matches:
        - '(storage|mailbox|quota) (is |has )?(almost |nearly )?(full|exceeded|limit|reached)'
        - '(backups?|sync) (has |have |is |are )?(been )?(stopped|paused|disabled)'
        - '(photos|videos|files|data)\W+(will|may|are scheduled to) be (permanently )?(deleted|removed|lost|erased)'
        - '(pending|undelivered|held) (incoming )?(e-?mails|messages)|virus(es)? (detected|found)'
        - 'devices? (is|are|may be) (infected|unprotected|at risk)'
        - '(speicher|speicherplatz|postfach|opslag) (ist? )?(fast |bijna )?vol'
        - '(fotos|videos|dateien) werden (\w+ )?gelöscht|(photos|vidéos|fichiers) seront supprimé'
        - '(fotos|v[ií]deos|archivos|arquivos) ser(án|ão) (elimina|exclu|apaga)'
        - '(stockage|boîte) (est )?(plein|saturé)|(almacenamiento|buzón|armazenamento) (está )?(lleno|cheio)'
  score: 0
  examples:
    hits: [{text: Your storage is almost full}]
    misses: [{text: We sell storage boxes}]

- name: holds-a-parcel
  description: Says that a parcel waits for a fee or an address
  when:
    body:
      matches:
        - '(parcel|package|shipment|delivery) (is |has been |was )?(on hold|pending|suspended|waiting|awaiting|held|could not be delivered)'
        - 'unable to deliver your (parcel|package)|(customs|redelivery) (fee|dut|charge)'
        - 'confirm your (shipping|delivery) (address|details)'
        - '(paket|sendung) (\w+ ){0,3}(wartet|zurückgehalten|nicht zugestellt)|zollgebühr'
        - 'colis (\w+ ){0,2}(en attente|bloqué)|frais de douane'
        - '(paquete|envío|encomenda|pedido|objeto) (\w+ ){0,2}(retenid|retid|pendiente|taxad)|alfândega'
        - 'pacco (\w+ ){0,2}(in attesa|in sospeso|bloccato)|pakket (\w+ ){0,2}(wacht|niet bezorgd)'
  score: 0
  examples:
    hits: [{text: Your parcel is on hold}, {text: Sua encomenda foi retida}]
    misses: [{text: Your parcel arrives on Monday}]

- name: presses-in-another-script
  description: Says such things in another script, or in look-alike letters
  when:
    all:
      - body: {matches: '[^\x00-\x{36f}\x{2010}-\x{2bff}]'}  # spares plain Latin mail the search below
      - body:
          contains: [
            verify your account, verify your identity, verify your wallet, update your payment, unusual activity,
            account has been suspended, account has been locked, account is on hold,
            аккаунт заблокирован, запись заблокирована, карта заблокирована, подтвердите свои данные,
            подтвердите учетную запись, ящик переполнен,
            アカウントが停止, アカウントを停止, アカウントがロック, 利用を制限, 利用を一時停止, 本人確認, 支払い方法を更新,
            账户已被冻结, 帐户将被停用, 验证您的账户, 邮箱已满, 密码即将过期, 계정이 정지, 계정이 차단,
            تم تعليق حسابك, تم إيقاف حسابك, ο λογαριασμός σας έχει αποκλειστεί]
  score: 0
  examples:
    hits: [{text: Ваш аккаунт заблокирован}, {text: アカウントが停止されました}, {text: Vеrify yоur account}]
    misses: [{text: Ваш заказ готов}]

- name: account-lure
  description: Presses the reader to act on an account, a payment or a parcel
  when: {rule: [threatens-account, asks-to-verify, threatens-data, holds-a-parcel, presses-in-another-script]}
  score: 1
  examples:
    hits: [{text: Update your payment details}]
    misses: [{text: Thank you for your payment}]

- name: prize-lure
  description: Says that the reader has won, was chosen, or has a reward to claim
  when:
    body:
      matches:
        - 'you(.ve| have| were| are) (been )?(selected|chosen|won)\b|you(.re| are) (our|a|the) (\w+ )?winner'
        - 'claim your (free )?(prize|reward|gift|bonus)|answer (&|and) win|free spins'
        - 'your name (came up|was (drawn|selected))'
        - 'sie (wurden|sind) (\w+ ){0,4}ausgewählt|sie haben (\w+ ){0,3}gewonnen|wir gratulieren ihnen'
        - '(unser|der) gewinner|freispiele|gewinnchance|für sie reserviert'
        - 'vous avez (été (choisi|sélectionné)|gagné)|has? sido (seleccionad|elegid)|has ganado'
        - 'você (foi (selecionad|sortead|contemplad)|ganhou)|sei stat[oa] (selezionat|scelt)|hai vinto'
        - '(u|je) (bent|heeft|hebt) (\w+ ){0,3}(geselecteerd|gewonnen)'
        - '(pontos|points|milhas|puntos) (\w+ ){0,4}(expir|venc)|resgat(e|ar) (agora|seus|os seus|já)'
        - 'valores a receber'
  score: 1
  examples:
    hits: [{text: You have been selected}, {text: Sie haben ein Auto gewonnen}]
    misses: [{text: Our team has won the cup}]

- name: coin-lure
  description: Hands out cryptocurrency, or asks for a wallet
  when:
    body:
      matches:
        - 'claim (your |free |the )*(\$?\w+ )?(tokens?|airdrop|nfts?|allocation)\b'
        - '(token|exclusive|free) (airdrop|allocation|distribution)|airdrop (is|event|program)'
        - '(eligible for|upcoming|join the|massive) (\w+ )?airdrop|free (nft|mint)'
        - '(connect|verify|validate|synchroni[sz]e|secure) your wallet|(seed|recovery|secret) phrase'
        - '(bitcoin|btc|crypto) (wallet|portfolio|account) has been (funded|credited)'
        - '\b(received?|withdraw|balance|transfer|mined)\W+(\w+ )?\d[\d.,]* ?(btc|bitcoins?|usdt|eth)\b'
        - '(cloud|automatic|automated) (bitcoin |btc )?mining|(earning|mined|collected) (\w+ )?bitcoins?'
        - '(hours?|days?) (left )?to withdraw'
    not: {rule: from-brand-domain}
  score: 2
  examples:
    hits: [{text: Connect your wallet to claim your tokens}]
    misses: [{text: Bitcoin fell on Monday}]

- name: lure
  description: Holds a lure, and is not a discussion or a long letter that might quote one
  when:
    rule: [account-lure, prize-lure, coin-lure, miracle-cure, pills-for-sale, dating-lure]
    text.length: {below: 6000}
    not: [{rule: [in-a-conversation, from-mail-system]}, {header.list-post: {exists: true}}]
  score: 0
  examples:
    hits: [{text: Claim your prize}]
    misses: [{subject: 'Re: is this real?', text: Claim your prize, headers: {References: <1@example.org>}}]

- name: lure-in-borrowed-name
  description: A lure in the name of a brand that did not send it
  when: [{rule: lure}, {rule: [speaks-as-the-brand, brand-misspelled]}]
  score: 1.5
  examples:
    hits: [{from: Netflix <a@example.com>, text: Update your payment details}]
    misses: [{from: Netflix <a@netflix.com>, text: Update your payment details}]

- name: lure-mentions-brand
  description: A lure that leans on a brand in its subject or its sender's name
  when:
    all: [{rule: lure}, {rule: [brand-name-foreign-sender, brand-subject-foreign-sender]}]
    not: [{rule: lure-in-borrowed-name}, {header.list-unsubscribe: {exists: true}}]
  score: 1
  examples:
    hits: [{from: Netflix Renewals Desk <a@example.com>, text: Update your payment details}]
    misses: [{from: Netflix <a@netflix.com>, text: Update your payment details}]

- name: lure-with-doubtful-link
  description: A lure whose link hides where it leads, or leads to throwaway hosting
  when: [{rule: lure}, {rule: doubtful-link}]
  score: 1.5
  examples:
    hits: [{html: '<a href="https://in.web.app/">Verify your account</a>'}]
    misses: [{html: '<a href="https://example.com/">Verify your account</a>'}]

- name: lure-from-throwaway-sender
  description: A lure from a free mailbox or a throwaway domain
  when:
    all:
      - rule: lure
      - rule: [from-free-mail, replies-go-to-free-mail, sender-domain-random, sender-domain-default, sender-domain-impossible]
  score: 1.5
  examples:
    hits: [{from: desk@gmail.com, text: Verify your account}]
    misses: [{from: desk@example.com, text: Verify your account}]

- name: lure-to-a-stranger
  description: A lure from a sender who does not know the reader's name
  when:
    rule: lure
    body:
      matches:
        - '\bdear (valued |esteemed )?(customer|user|client|member|account holder)|prezado(\(a\))? cliente'
        - 'estimado cliente|cher client|sehr geehrter kunde|gentile cliente'
  score: 0.5
  examples:
    hits: [{text: 'Dear user, verify your account'}]
    misses: [{text: 'Dear Jo, verify your account'}]

- name: lure-under-false-headers
  description: A lure whose headers are forged or broken
  when:
    all:
      - rule: lure
      - rule: [from-misquoted, header-repeated, no-bounce-address, sent-by-server-account, name-shows-another-address]
  score: 1
  examples:
    hits: [{from: 'Gifts, <a@example.com>', text: Claim your prize}]
    misses: [{from: Gifts <a@example.com>, text: Claim your prize}]

- name: lure-in-disguise
  description: A lure that disguises its words
  when:
    all:
      - rule: lure
      - rule: [words-disguised, heading-disguised, capital-i-for-l]
    not: {rule: orderly-bulk-mail}
  score: 1
  examples:
    hits: [{subject: Nоtice, text: Verify your account}]
    misses: [{subject: Notice, text: Verify your account}]

- name: coins-handed-out-elsewhere
  description: A short cryptocurrency lure that leads away from its sender
  when:
    all: [{rule: coin-lure}, {rule: lure}, {rule: links-all-elsewhere}, {text.length: {below: 3000}}]
    not: {rule: orderly-bulk-mail}
  score: 2
  examples:
    hits: [{from: a@example.com, html: '<a href="https://example.net/">Claim your tokens</a>'}]
    misses: [{from: a@example.com, html: '<a href="https://example.com/">Claim your tokens</a>'}]
