# Goods that are sold almost only by spam. Pharmacies and dating sites have honest mail too, so the wording
# counts for little until lures.yaml finds a second sign.

- name: miracle-cure
  description: Promises a cure by a trick that doctors hide
  when:
    body:
      matches:
        - '\b(second|minute|weird|odd|strange|simple|natural|ancient|morning|bedtime) (\w+ )?(trick|ritual|remedy|tonic) (that |to )?(revers|eras|melt|restor|cur|end|shrink|flush|wipe|eliminat|burn)'
        - 'big pharma|doctors? (hate|are (stunned|shocked|furious)|do(es)?n.t want you)'
        - 'before (it.s|it is|it gets) (taken down|removed|banned)'
        - '(revers|cur|eliminat|eras)(e|es|ed|ing) (your |their )?(type 2|diabetes|tinnitus|neuropathy|memory loss|nerve pain)'
        - '(melts?|burns?) (\w+ )?(belly|stubborn) fat|keto.?(gumm|pill)|male enhancement'
        - 'penis (enlarge|size|growth)'
        - 'fett(verbrenn|killer)|ohne (diät|sport)|kilos? (pro|par|por|a) (woche|semaine|semana)|sans régime'
        - 'sin dieta'
  score: 1.5
  examples:
    hits: [{text: This odd trick reverses diabetes}]
    misses: [{text: Living well with diabetes}]

- name: pills-for-sale
  description: Sells potency drugs, or medicine without a prescription
  when:
    any:
      - body:
          matches:
            - '\b(viagra|cialis|levitra|kamagra)\W+(\w+\W+){0,3}(viagra|cialis|levitra|kamagra|pills?|\d+ ?mg)\b'
            - '(no|without( a)?) prescription (needed|required)|canadian pharmacy|ohne rezept|sans ordonnance'
      - from.name: {matches: 'viagra|\bcialis|levitra'}
  score: 1.5
  examples:
    hits: [{text: Viagra and Cialis in stock}]
    misses: [{text: Your specialist has renewed the prescription}]

- name: dating-lure
  description: Offers strangers for dates or sex
  when:
    body:
      matches:
        - '\b(hot|sexy|horny|lonely|naughty|ukrainian|russian|slavic|asian) (\w+ )?(singles|girls?|ladies|beauties|brides|milfs?)\b'
        - '\b(my|her) (nude|naked|private|intimate) (photos|pics)|wants? to (fuck|have sex)|casual sex'
        - '(nackte|geile|heiße|einsame|ukrainische|slawische)[ns]? (frau|singles|mädchen)'
        - '(geile|hete|eenzame|alleenstaande) (vrouwen|meiden)|naaktfoto|\bneuken\b'
        - 'sex.?(treffen|kontakt|date)|(femmes|filles|célibataires|beautés) (ukrainien|russes|chaud)'
        - '(chicas|mujeres) calientes'
  score: 1.5
  examples:
    hits: [{text: Lonely singles are waiting}]
    misses: [{text: The singles final is on Sunday}]
