import pytest

from filterd_plugins.rules.examples import ExampleFile

LINKS = '<a href="https://evil.example/a">www.bank.com</a> <a href="https://bank.com/login?x=1">Log in</a>'
FILES = (
    ExampleFile(name="a.PDF.exe.", type="application/pdf", content="MZ" + "x" * 2000),
    ExampleFile(name="b.zip", zip_names=("read.txt", "run.js")),
)
FORWARD = "Content-Type: message/rfc822\n\nSubject: inner\n\nhello\n"


@pytest.mark.parametrize(
    ("when", "example", "expected"),
    [
        ("{subject: HELLO}", {"subject": "Hello"}, "Hello"),
        ("{subject: {is: hello}}", {"subject": "Hello there"}, None),
        ("{subject: {is: 'no'}}", {"subject": "No"}, "No"),
        ("{subject: {is: paypal}}", {"subject": "pаypal"}, None),
        ("{subject: {is: kit}}", {"subject": "\u212ait"}, None),
        ("{subject: {is: οδός}}", {"subject": "ΟΔΌΣ"}, "ΟΔΌΣ"),
        ("{text: {contains: rolex}}", {"text": "A ROLEX!"}, "ROLEX"),
        ("{text: {contains: rolex}}", {"html": "R<b>о</b>l\u200bex"}, "rolex"),
        ("{text: {contains: 'a.c (x)'}}", {"text": "abc x"}, None),
        ("{text: {contains: dear friend}}", {"text": "Dear\nfriend"}, "dear friend"),
        ("{text: {words: cialis}}", {"text": "a specialist"}, None),
        ("{text: {words: пароль}}", {"text": "Ваш ПАРОЛЬ."}, "ПАРОЛЬ"),
        ("{text: {words: 密码}}", {"text": "您的密码已过期"}, "密码"),
        ("{text: {matches: 'order #\\d+'}}", {"text": "Your Order #12345 is late"}, "Order #12345"),
        ("{text: {matches: '\\d+ dollars'}}", {"text": "Win 5000 dollars now"}, "5000 dollars"),
        ("{from: {glob: 'promo-*@shop.???'}}", {"from_": "Promo-1@shop.com"}, "Promo-1@shop.com"),
        ("{from: {glob: '*@shop.com'}}", {"from_": "a@shop.com.evil.example"}, None),
        ("{from.domain: {within: bank.com}}", {"from_": "a@mail.bank.com"}, "mail.bank.com"),
        ("{from.domain: {within: bank.com}}", {"from_": "a@notbank.com"}, None),
        ("{url.host: {within: bücher.example}}", {"text": "http://Bücher.example/"}, "xn--bcher-kva.example"),
        ("{client.ip: {in_network: 192.0.2.0/25}}", {"envelope": {"client_ip": "192.0.2.128"}}, None),
        ("{client.ip: {in_network: 192.0.2.0/25}}", {"envelope": {"client_ip": "::ffff:192.0.2.1"}}, True),
        ("{client.ip: {in_network: '2001:db8::/32'}}", {"envelope": {"client_ip": "2001:DB8::1"}}, True),
        ("{envelope.sender: {is: ''}}", {"envelope": {"sender": ""}}, True),
        ("{envelope.sender: {is: ''}}", {}, None),
        ("{header.X-Mark: {exists: true}}", {"headers": {"x-mark": ("",)}}, True),
        ("{header.X-Mark: {exists: no}}", {}, ""),
        (
            "{header.received.count: {above: 1}}",
            {"headers": {"Received": ("a", "a")}},
            "header.received.count 2",
        ),
        ("{header.x: {contains: a, matches: b}}", {"headers": {"X": ("a", "b")}}, None),
        ("{header.subject: é}", {"subject": "=?utf-8?q?=C3=A9?="}, "é"),
        ("{raw_header.subject: é}", {"subject": "=?utf-8?q?=C3=A9?="}, None),
        ("{attachment.count: 0, url.count: 0}", {}, True),
        ("{subject.length: {at_least: 3, below: 4}}", {"subject": "abc"}, True),
        ("{subject: {mentions: to.address}}", {"subject": "For JO@a.example", "to": "jo@a.example"}, True),
        ("{reply_to.domain: {differs_from: from.domain}}", {"from_": "a@a.example"}, None),
        (
            "{reply_to.domain: {differs_from: from.domain}}",
            {"from_": "a@a.org", "reply_to": "b@b.org"},
            "b.org",
        ),
        ("{to: {same_as: from}}", {"from_": "A@a.example", "to": "b@a.example, a@a.example"}, "a@a.example"),
        ("{url.text_domain: {differs_from: url.registered_domain}}", {"html": LINKS}, "bank.com"),
        ("{url.host: evil.example, url.path: {contains: login}}", {"html": LINKS}, True),
        ("{same_url: {url.host: evil.example, url.path: {contains: login}}}", {"html": LINKS}, None),
        ("{same_url: {url.host: bank.com, not: {url.path: /a}}}", {"html": LINKS}, "bank.com"),
        ("{same_url: {not: {url.host: bank.com}}}", {"text": "https://bank.com/"}, None),
        ("{same_url: {at_least: 2, of: [url.host: bank.com, url.path: /a]}}", {"html": LINKS}, None),
        (
            "{same_attachment: {attachment.extension: exe, attachment.size: {above: 1 KB}}}",
            {"attachments": FILES},
            True,
        ),
        (
            "{same_attachment: {attachment.extension: zip, attachment.size: {above: 1 KB}}}",
            {"attachments": FILES},
            None,
        ),
        ("{attachment.zip_name: {glob: '*.js'}}", {"attachments": FILES}, "run.js"),
        ("{attachment.real_type: {differs_from: attachment.declared_type}}", {"attachments": FILES}, True),
        ("{attached.subject: inner}", {"raw": FORWARD}, "inner"),
        ("{fact.spf: [fail, softfail]}", {"facts": {"spf": "softfail"}}, "fact.spf softfail"),
        ("{fact.listed: b}", {"facts": {"listed": ["a", "b"]}}, True),
        ("{fact.age: {below: 0.5}}", {"facts": {"age": 0}}, True),
        ("{fact.sender_forged: yes}", {"facts": {"sender_forged": True}}, True),
        ("{fact.sender_forged: true}", {"facts": {"sender_forged": False}}, None),
        ("{at_least: 2, of: [subject: a, text: b, from: c]}", {"subject": "a", "text": "b"}, "a … b"),
        ("{at_least: 2, of: [subject: a, text: b, from: c]}", {"subject": "a"}, None),
        ("{any: [subject: a, not: {text: b}]}", {"text": "c"}, ""),
        ("{not: [subject: a, text: b]}", {"text": "b"}, None),
        ("{rule: packed}", {"subject": "packed"}, "packed"),
    ],
)
def test_conditions(evidence, when, example, expected):
    found = evidence(when, **example)
    assert found is not None if expected is True else found == expected


def test_a_list_file_is_read_as_people_save_it(evidence, tmp_path):
    (tmp_path / "bad.txt").write_bytes(
        "\ufeffA.example \r\n\r\n# note\r\n*.b.example # why\rc.example".encode()
    )
    more = "- {list: bad, file: bad.txt}"
    for host, listed in [("a.example", True), ("x.b.example", True), ("c.example", True), ("note", False)]:
        assert bool(evidence("{from: {within: {list: bad}}}", more=more, from_=f"jo@{host}")) is listed
    assert evidence("{text: {contains: [zz, {list: bad}]}}", more=more, text="See c.example") == "c.example"


def test_a_long_list(evidence, tmp_path):
    (tmp_path / "long.txt").write_text("".join(f"host{n}.example\n" for n in range(100_000)))
    more = "- {list: long, file: long.txt}"
    assert evidence("{from.domain: {list: long}}", more=more, from_="a@host99999.example")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("name: a", 1, "start each entry with '- '"),
        ("- name: a\n  when: {subjct: x}\n  score: 1", 2, "did you mean 'subject'?"),
        ("- name: a\n  when: {subject: x}\n  scor: 1", 3, "did you mean 'score'?"),
        ("- name: a\n  when: {subject: x}", 1, "'score' or an 'action'"),
        ("- name: a\n  when: {subject: x}\n  score: 1\n  score: 2", 4, "already set on line 3"),
        ('- name: a\n  when: {subject: {matches: "\\bx"}}\n  score: 1', 2, "single quotes"),
        ("- name: a\n\twhen: {subject: x}", 2, "tabs"),
        ("- name: a\n  score: 1\n  when:\n    subject:\n      contains: #1", 5, "quotes"),
        ("- {name: a, score: 1, when: {subject: {contains: ''}}}", 1, "visible characters"),
        ("- {name: a, score: 1, when: {subject: {matches: [a-z]+}}}", 1, "quotes"),
        ("- {name: a, score: 1, when: {fact.spff: x}}", 1, "did you mean 'spf'?"),
        ("- {name: a, score: 1, when: {client.ip: {in_network: 10.0.0.0/33}}}", 1, "192.0.2.0/24"),
        ("- {name: a, score: 1, when: {at_least: 3, of: [subject: x]}}", 1, "from 1 to 1"),
        ("- {name: a, score: 1, when: {any: {subject: x, text: y}}}", 1, "takes a list"),
        ("- {name: a, score: 1, when: {rule: b}}\n- {name: b, score: 0, when: {rule: a}}", 2, "a -> b -> a"),
        ("- {name: a, score: 1, when: {rule: pecked}}", 1, "did you mean 'packed'?"),
        ("- {name: PACKED, score: 1, when: {subject: x}}", 1, "'rescore' or 'disable'"),
        ("- {name: a, score: 1, when: {subject: x}, expires: 01/02/2030}", 1, "year-month-day"),
        ("- name: a\n  score: 1\n  when: {subject: x}\n  examples:\n    hits: [subject: y]", 5, "should hit"),
        ("- {name: a, score: 1, when: {subject: {contains: [si, no]}}}", 1, "write 'no', in quotes"),
        ("- {name: a, score: 1, when: {subject: {contains: Hi, you}}}", 1, "holds a comma"),
        ("- {name: a, score: 1, when: {subject: {regex: x}}}", 1, "did you mean 'matches'?"),
        ("- {name: a, score: 1, when: {subject: {matches: /x/i}}}", 1, "leave out the slashes"),
        ("- {name: a, score: 1, when: {subject: {not: x}}}", 1, "not: {subject: ...}"),
        ("- {name: a, score: 1, when: {X-Mailer: x}}", 1, "header.X-Mailer"),
        ("- {name: a, score: 1, when: {url.domain: x}}", 1, "url.registered_domain"),
        ("- {name: a, score: 1, when: {from: {domain: x}}}", 1, "'from.domain'"),
        ("- {name: a, score: 1, when: {from: a.example}}", 1, "'within'"),
        ("- {name: a, score: 1, when: {from: '*@a.example'}}", 1, "'glob'"),
        ("- {name: a, score: 1, when: {client.ip: 10.0.0.0/8}}", 1, "'in_network'"),
        ("- {name: a, score: 1, when: {attachment.extension: .exe}}", 1, "first character"),
        ("- name: a\n  score: 1\n  when:\n    ? size" + ".count" * 2000 + "\n    : 1", 1, "too deeply"),
        ("- block: 192.0.2.1", 1, "client.ip"),
        ("- disable: pecked", 1, "did you mean 'packed'?"),
        ("- alow: a.example", 1, "did you mean 'allow'?"),
        ("- allow: a.example, b.example", 1, "one address or domain"),
        ("- allow:", 1, "is empty"),
        ("- allow: '<jo@a.example>'", 1, "one address or domain"),
        ("- {block: a.example, for: }", 1, "'for' is empty"),
        ("- list: x\n  file: missing.txt", 2, "cannot read"),
    ],
)
def test_a_fault_has_its_line_and_a_suggestion(faults_of, text, line, words):
    [(found, cause)] = faults_of(text)
    assert found == line
    assert words in cause


def test_every_fault_is_reported_at_once(faults_of):
    text = """\
- {name: a, score: high, when: {subjct: x}}
- {name: b, score: 1, when: {rule: a, text: {matches: 'x*'}}}
- {name: c, score: 1, when: {text: {matches: '(a'}}}
- {name: d, score: 1, score: 2, when: {text: x}}
"""
    assert [line for line, _ in faults_of(text)] == [1, 1, 2, 3, 4]


def test_a_chain_of_rules_is_bounded(faults_of):
    links = "".join(f"- {{name: r{n}, score: 0, when: {{rule: r{n + 1}}}}}\n" for n in range(600))
    assert "in a chain" in faults_of(links + "- {name: r600, score: 0, when: {subject: x}}")[0][1]


def test_rules_that_each_use_the_next_many_times_are_tried_once(evidence):
    links = "".join(f"- {{name: r{n}, score: 0, when: [{f'rule: r{n + 1}, ' * 20}]}}\n" for n in range(10))
    assert evidence("{rule: r0}", more=links + "- {name: r10, score: 0, when: {not: {subject: x}}}") == ""


def test_a_fault_in_a_list_file_has_its_line(faults_of, tmp_path):
    (tmp_path / "nets.txt").write_text("10.0.0.0/8\n\n10.0.0.256\n")
    text = "- {list: n, file: nets.txt}\n- {name: a, score: 1, when: {client.ip: {in_network: {list: n}}}}"
    assert faults_of(text)[0][0] == 3
    (tmp_path / "nets.txt").write_text("10.0.0.0/8\n", "utf-16")
    assert "UTF-8" in faults_of(text)[0][1]
