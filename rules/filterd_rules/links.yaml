# Where links lead. Honest bulk mail sends its clicks through a tracker and keeps its images in cloud storage,
# so neither counts.

- list: link-shorteners
  entries: [
    t.co, bit.ly, tinyurl.com, is.gd, v.gd, cutt.ly, cutt.us, rb.gy, t.ly, ow.ly, goo.gl, goo.su, tiny.cc,
    rebrand.ly, shorturl.at, s.id, clck.ru, u.to, bit.do, x.gd, qrco.de, short.gy, surl.li, lnkd.in, shorten.is,
    tiny.one, urlz.fr, encurtador.com.br, me-qr.com, q-r.to, ln.run, did.li, rotf.lol]

# Anyone can publish a page under these within minutes, at no cost.
- list: instant-hosting
  entries: [
    web.app, firebaseapp.com, page.link, run.app, cloudfunctions.net, appspot.com, script.google.com,
    pages.dev, workers.dev, r2.dev, trycloudflare.com, vercel.app, netlify.app, glitch.me, onrender.com,
    replit.app, repl.co, surge.sh, fly.dev, azurewebsites.net, web.core.windows.net, on.aws, amplifyapp.com,
    ondigitalocean.app, webflow.io, weebly.com, weeblysite.com, wixsite.com, godaddysites.com, mystrikingly.com,
    000webhostapp.com, framer.app, telegra.ph, ngrok.io, ngrok.app, ngrok-free.app, duckdns.org, ddns.net,
    hopto.org, mybluehost.me, host.secureserver.net, ipfs.io, dweb.link, w3s.link, cloudflare-ipfs.com]

- name: links-all-elsewhere
  description: Has links, and nothing in it points to the sender's domain
  when:
    html: {matches: '<(a|area)\s'}
    url.kind: link
    not: {url.registered_domain: {same_as: from.registered_domain}}
  score: 0
  examples:
    hits: [{from: a@example.com, html: '<a href="https://example.net/">Go</a>'}]
    misses: [{from: a@example.com, html: '<a href="https://www.example.com/">Go</a>'}]

- name: link-shortened
  description: Links hide behind a public shortener, and none leads to the sender
  when:
    same_url: {url.host: {within: {list: link-shorteners}}, url.kind: link}
    rule: links-all-elsewhere
    text.length: {below: 3000}
    not:
      - header.list-post: {exists: true}
      - {header.list-unsubscribe: {exists: true}, not: {rule: from-free-mail}}
  score: 2
  examples:
    hits: [{from: a@example.com, html: '<a href="https://bit.ly/x">Go</a>'}]
    misses: [{from: a@example.com, html: '<a href="https://bit.ly/x">Go</a> <a href="https://example.com/">Us</a>'}]

- name: link-to-instant-hosting
  description: Links to a page on hosting that anyone gets at once, and not to the sender
  when:
    same_url: {url.host: {within: {list: instant-hosting}}, url.kind: link}
    rule: links-all-elsewhere
    text.length: {below: 5000}
    not: {rule: orderly-bulk-mail}
  score: 2
  examples:
    hits: [{from: a@example.com, html: '<a href="https://sign-in.pages.dev/">Go</a>'}]
    misses: [{from: a@example.com, html: '<img src="https://logo.pages.dev/a.png">'}]

- name: link-to-stored-page
  description: Links to a web page kept as a file in cloud storage, and not to the sender
  when:
    same_url:
      url:
        matches: '^https?://([^/]*\.)?((firebase)?storage\.googleapis\.com|s3[\w.-]*\.amazonaws\.com|blob\.core\.windows\.net|digitaloceanspaces\.com|linodeobjects\.com|backblazeb2\.com|wasabisys\.com|aliyuncs\.com)/([^?]*\.html?\b|[^?]*#|[^.?]*$)'
      url.kind: link
    rule: links-all-elsewhere
    text.length: {below: 5000}
  score: 2.5
  examples:
    hits: [{html: '<a href="https://storage.googleapis.com/b/go.html#1">Go</a>'}]
    misses: [{html: '<a href="https://b.s3.amazonaws.com/report.pdf"><img src="https://b.s3.amazonaws.com/1"></a>'}]

- name: link-to-bare-address
  description: Links to a public IP address, or loads an image from one
  when:
    same_url:
      url: {matches: '^https?://(\d+\.\d+\.\d+\.\d+([/:?#]|$)|\[)'}
      url.kind: [link, image, form]
      not: {url.host: {in_network: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 127.0.0.0/8, '::1/128', 'fc00::/7']}}
  score: 2
  examples:
    hits: [{html: '<a href="http://203.0.113.9/">Go</a>'}]
    misses: [{html: '<a href="http://192.168.1.1/">Router</a>'}]

- name: link-to-cheap-domain
  description: Links to a domain with a throwaway ending, and not to the sender
  when:
    same_url: {url.host: {within: {list: cheap-endings}}, url.kind: link}
    rule: links-all-elsewhere
    text.length: {below: 3000}
    not: {rule: sender-domain-cheap}
  score: 1.5
  examples:
    hits: [{from: a@example.com, html: '<a href="https://prize.example.top/">Go</a>'}]
    misses: [{from: a@example.shop, html: '<a href="https://example.shop/">Go</a>'}]

- name: link-host-disguised
  description: A link disguises its host behind a user name, escapes or a number
  when:
    same_url:
      url: {matches: ['^https?://[^/?#]*\.[^/?#]*@', '^https?://[^/?#]*%[4-7][0-9a-f]', '^https?://(0x[0-9a-f]|\d{8,}([/:?]|$)|0\d+\.\d)']}
      url.kind: link
      not: {url: {matches: '^https?://[\w.+-]+@[\w.-]+/?$'}}  # a mail address that was linked by mistake
  score: 2.5
  examples:
    hits: [{html: '<a href="https://bank.example@example.net/in">Go</a>'}, {html: '<a href="http://3405803785/">Go</a>'}]
    misses: [{html: '<a href="https://example.net/@jo">Jo</a>'}]

- name: link-through-search-engine
  description: Borrows a search engine's good name by redirecting through it
  when:
    url:
      matches:
        - '^https?://(\w+\.)?google\.[a-z.]+/+amp/'
        - '^https?://(\w+\.)?google\.([a-z]{2}|com?\.[a-z]{2})/+url\?'
        - '^https?://((www\.)?bing\.com/ck/a|(www\.)?baidu\.com/link|[\w-]+\.translate\.goog/|[\w-]+\.cdn\.ampproject\.org/)'
    not: {rule: in-a-thread}
  score: 1.5
  examples:
    hits: [{text: 'https://www.google.com/amp/s/example.net/in'}]
    misses: [{text: 'https://www.google.com/maps?q=Lyon'}]

- name: link-carries-address
  description: A link hands the recipient's address to its page unseen by the server, as false sign-in forms do
  when: {url: {matches: '^[^?#]*#[\w.=+-]*@[\w-]+\.[\w.]+$', mentions: to.address}}
  score: 2.5
  examples:
    hits: [{to: jo@example.org, html: '<a href="https://example.net/#jo@example.org">Sign in</a>'}]
    misses: [{to: jo@example.org, html: '<a href="https://example.net/leave?who=jo@example.org">Leave</a>'}]

- name: link-into-blog-files
  description: Links to a page among another site's blog files, where intruders put theirs
  when:
    same_url:
      url: {matches: '^[^?]*/(wp-(includes|content/(plugins|themes))|\.well-known)/[^?]*(/|\.php|\.html?)(\?|#|$)'}
      url.kind: link
      not: {url.registered_domain: {same_as: from.registered_domain}}
  score: 2
  examples:
    hits: [{html: '<a href="https://example.net/wp-includes/bank/">Go</a>'}]
    misses: [{html: '<a href="https://example.net/wp-content/uploads/menu.pdf">Menu</a>'}]

- name: link-shows-brand-address
  description: A link shows a bank's or a sign-in address, and leads elsewhere
  when:
    html: {matches: '>\s*https?://'}  # a quick first test
    same_url:
      url.text:
        matches: '^https?://[^/]*(paypal|bank|signin|login|secure|account|wallet|appleid|microsoftonline|webmail)'
      url.text_domain: {differs_from: url.registered_domain}
      not: {url.registered_domain: {same_as: from.registered_domain}}
    not: {header.list-unsubscribe: {exists: true}}
  score: 1.5
  examples:
    hits: [{html: '<a href="https://example.net/">https://login.bank.example/</a>'}]
    misses: [{html: '<a href="https://click.example.net/">https://www.example.com/sale</a>'}]

- name: link-runs-code
  description: A link holds a whole page instead of an address
  when: {url: {matches: '^(data:(text/html|image/svg|application/)|vbscript:)'}}
  score: 3
  examples:
    hits: [{html: '<a href="data:text/html,Sign in">Open</a>'}]
    misses: [{html: '<img src="data:image/png;base64,AAAA">'}]

- name: buttons-write-to-free-mail
  description: A link drafts a message to a free mailbox, though the sender is not one
  when:
    html: {matches: 'href="?mailto:[^"@\s]+@(gmail|hotmail|outlook|yahoo)\.com\?[^">]*subject='}
    not: {rule: [from-free-mail, through-a-list]}
  score: 1
  examples:
    hits: [{from: a@example.com, html: '<a href="mailto:desk@gmail.com?subject=Report">Report</a>'}]
    misses: [{from: a@example.com, html: '<a href="mailto:jo@gmail.com">Jo</a>'}]

- name: short-note-links-elsewhere
  description: A firm's short note, none of whose few links leads to that firm
  when:
    rule: links-all-elsewhere
    text.length: {below: 1000}
    url.count: {below: 10}
    not:
      - header.list-unsubscribe: {exists: true}
      - rule: [from-free-mail, in-a-conversation, from-mail-system, doubtful-link]
  score: 1
  examples:
    hits: [{from: a@example.com, html: '<a href="https://example.net/">Go</a>'}]
    misses: [{from: jo@gmail.com, html: '<a href="https://example.net/">Look</a>'}]

- name: doubtful-link
  description: A link hides where it leads, or leads to throwaway hosting
  when:
    rule:
      - link-shortened
      - link-to-instant-hosting
      - link-to-stored-page
      - link-to-bare-address
      - link-to-cheap-domain
      - link-host-disguised
      - link-through-search-engine
      - link-carries-address
      - link-into-blog-files
  score: 0
  examples:
    hits: [{html: '<a href="https://in.web.app/">Go</a>'}]
    misses: [{html: '<a href="https://example.com/">Go</a>'}]

- name: pictures-on-public-host
  description: Keeps its pictures on an anonymous picture host, and nothing at the sender's domain
  when:
    same_url:
      url.host: {within: [imgur.com, ibb.co, postimg.cc, imgbox.com, gyazo.com, zupimages.net, servimg.com, pbs.twimg.com, pinimg.com, cdn.discordapp.com]}
      url.kind: image
    rule: links-all-elsewhere
    text.length: {below: 3000}
  score: 1.5
  examples:
    hits: [{html: '<a href="https://example.net/"><img src="https://i.imgur.com/a.png"></a>'}]
    misses: [{html: '<a href="https://imgur.com/a">My photos</a>'}]

- name: link-tracks-by-fragment
  description: A doubtful link carries the reader's number in its fragment, where a static page can forward it
  when:
    same_url:
      url: {matches: '#[^#]*\d[^#]{15}'}
      any:
        - url.host: {within: {list: link-shorteners}}
        - url.host: {within: [googleapis.com, amazonaws.com, windows.net]}
    rule: doubtful-link
  score: 1.5
  examples:
    hits: [{html: '<a href="https://bit.ly/x#r4410_77Qx_20931_55a_c">Go</a>'}]
    misses: [{html: '<a href="https://bit.ly/x#prices">Go</a>'}]
