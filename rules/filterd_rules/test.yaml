# Lets an admin prove that the filter is in the path of their mail.

- name: gtube
  description: Holds the GTUBE test string
  when:
    body: {matches: 'XJS\*C4JDBQADN1\.NSBN3\*2IDNEN\*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL\*C\.34X'}
  score: 1000
  action: junk
  examples:
    hits: [{text: 'XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X'}]
    misses: [{text: Send yourself the GTUBE string to test the filter.}]
