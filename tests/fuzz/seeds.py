"""Sound inputs for each target, which the fuzzer mutates."""

import re
import zlib
from pathlib import Path

import dns.message
import dns.rrset

from tests.doors import client_packets, mail_packets, options, spamd_request
from tests.fuzz.targets import QUESTIONS
from tests.running import mail

ROOT = Path(__file__).parents[2]
_RECORDS = {"A": "192.0.2.1", "PTR": "a.example.org.", "MX": "1 a.example.org.", "TXT": "a b", "AAAA": "::1"}
_PAGE = """<base href=//a.example><style>.a{display:none}@media x{p{opacity:0}}</style><p class=a>x<!--y-->
<font color=#fff>&#x1f600;</font><table bgcolor=red><td style='font-size:0'>
<a href=b>a.com</a><form action=c>"""
_SPAMASSASSIN = rb"""body A /\b(?:ro|x{1,3})[l1]ex\d+?$/i
header B From:addr =~ m{^jo@(?!x)\xc3\xa9}
header C X-Mailer !~ /mutt/ [if-unset: none]
meta D (A + B + C) > 1 && !A || B
replace_tag T [a4]
uri E /<T>b/
replace_rules E
score A 1.5 2 3 4
describe A Some words
whitelist_from *@example.org
blacklist_subject cheap*
ifplugin X
rawbody F /\x{41}\p{L}(a)\1/s
endif"""


def _answer(question, kind):
    answer = dns.message.make_response(dns.message.from_wire(question))
    answer.answer.append(dns.rrset.from_text("example.org.", 60, "IN", kind, _RECORDS[kind]))
    answer.authority.append(dns.rrset.from_text("org.", 60, "IN", "SOA", "a. b. 1 2 3 4 5"))
    return answer.to_wire()


def _documented_rules():
    pages = "".join(page.read_text() for page in sorted(ROOT.glob("docs/rule*.md")))
    return [block.encode() for block in re.findall(r"```yaml\n(.*?)```", pages, re.DOTALL)]


SEEDS = {
    "smtp_data": [mail(body="..a\n.\rb") + b".\n"],
    "smtp_commands": [
        b'TO:<@a,@b:"x\\"y"@example.org> NOTIFY=NEVER SIZE=12',
        "to: <é@bücher.example.org.>".encode(),
        b"ADDR=IPv6:::1 NAME=a+20b HELO=[UNAVAILABLE]",
        b"250-a\r\n250 b\r\n451 4.3.0 c\r\n",
    ],
    "milter": [options() + client_packets() + mail_packets(mail(X_Spam_Flag="YES"), login=b"ann")],
    "spamd": [
        spamd_request("CHECK", mail(), User="ann"),
        spamd_request("PROCESS", zlib.compress(mail()), Compress="zlib"),
        spamd_request("CHECK", mail(), "RSPAMC/1.3", Rcpt="<a@b>", IP="::1", From="c@d"),
        spamd_request("REPORT", b"From a\nX-Envelope-From: <a@b>\nX-Envelope-To: c, d\nA: b", "SPAMC/1.2"),
    ],
    "rules": [
        *_documented_rules(),
        rb"- {name: a, score: 1, when: {text: {matches: '(?i)\b(?:ro|\xe9{1,3})[^a-c\d]ex\w+?$|\x41.'}}}",
    ],
    "spamassassin": [_SPAMASSASSIN, *_SPAMASSASSIN.splitlines()],
    "patterns": [
        rb"(?i)\b(?:ro|\xe9{1,3})[^a-c\d[:alpha:]]\p{Lu}\w+?$|\x{41}.",
        rb"From:addr =~ m{^jo@(?!x)[\xc3-\xd0]\xa9\101}ix [if-unset: a]",
        b"(A + 2 * B + C) >= 1.5 && !A || B",
        b"all: [{size: {above: 1 MB}}, {not: {url.host: {glob: '*.a'}}}, {fact.spf: fail}]",
    ],
    "urls": [
        b"https://user@0xC0.0.2.1:80/a?b#c\n\nwww.example.co.uk",
        "//[::1]/ (www.bücher.example) a%2e.com/b javascript:c".encode(),
    ],
    "message": [
        mail(body=_PAGE, Content_Type="text/html; charset=utf-7", Cc='a: "b" <c@d> (e), =?gbk?b?YQ==?=;'),
        *(case.read_bytes() for case in sorted(ROOT.glob("tests/message/cases/*.eml"))),
    ],
    "dns": [_answer(question, kind) for question, kind in zip(QUESTIONS, _RECORDS, strict=True)],
}
