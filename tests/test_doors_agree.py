"""The same message and envelope get the same score through every door."""

import json
import re
import smtplib

import pytest

from filterd import Envelope, Filter
from filterd.mailboxes import read_index
from tests.doors import MilterClient, exchange, header, spamd_request
from tests.running import GTUBE, eventually, mail
from tests.sink import Sink
from tests.web.client import ask

SENDER, RECIPIENT, IP, HELO = "sender@example.net", "ann@example.org", "192.0.2.7", "helo.example.net"
OPTIONS = "--from", SENDER, "--to", RECIPIENT, "--ip", IP, "--helo", HELO
RULES = f"""
- {{name: by-sender, description: Sender, score: 0.3, when: {{envelope.sender: {{is: {SENDER}}}}}}}
- {{name: by-client, description: Client, score: 0.2, when: {{client.helo: {{is: {HELO}}}}}}}
"""
# What a door that is told no client reads it from.
RECEIVED = (
    f"Received: from {HELO} (unknown [{IP}])\r\n\tby mx.example.org with ESMTP; 5 Oct 2026 09:00 +0000\r\n"
)


def by_smtp(site, sink, raw):
    with smtplib.SMTP("127.0.0.1", site.ports["smtp"], local_hostname="mx.example.org") as client:
        client.ehlo()
        assert client.docmd(f"XFORWARD ADDR={IP} HELO={HELO}")[0] == 250
        client.sendmail(SENDER, [RECIPIENT], raw)
    return sink.messages.pop().data


def by_milter(site, raw):
    with MilterClient(site.ports["milter"], b"unknown") as client:
        return client.send(raw)[1]


def by_spamd(site, raw):
    """As Exim sends it."""
    envelope = (
        f"From {SENDER} Mon Oct 05 09:00:00 2026\nX-Envelope-From: <{SENDER}>\nX-Envelope-To: {RECIPIENT}\n"
    )
    request = spamd_request(
        "REPORT", envelope.encode() + raw.replace(b"\r\n", b"\n"), "SPAMC/1.2", User="nobody"
    )
    return exchange(site.ports["spamd"], request).partition(b"\r\n\r\n")[2]


def assert_doors_agree(install, ham, spam, samples):
    samples = [RECEIVED.encode() + raw for raw in samples]
    with Sink() as sink:
        site = install(smtp={"deliver": sink.url}, milter={}, spamd={}, rules=["rules.yaml"])
        (site.folder / "rules.yaml").write_text(RULES)
        for name, messages in {"ham": ham, "spam": spam, "samples": samples}.items():
            (site.folder / name).mkdir()
            for number, raw in enumerate(messages):
                (site.folder / name / f"{number:03}").write_bytes(raw)
        site.run("learn", "--ham", "ham", "--spam", "spam")
        with Filter(site.config_file) as spam_filter:
            envelope = Envelope(sender=SENDER, recipients=(RECIPIENT,), client_ip=IP, helo=HELO)
            results = [spam_filter.check(raw, envelope).verdict.mildest for raw in samples]
        site.start()
        stamped = {
            "smtp": [by_smtp(site, sink, raw) for raw in samples],
            "milter": [by_milter(site, raw) for raw in samples],
            "spamd": [by_spamd(site, raw) for raw in samples],
            "pipe": [site.run("check", "--pipe", *OPTIONS, stdin=samples[0]).stdout.encode()],
        }
    assert {result.label for result in results} == {"HAM", "SPAM"}
    assert all({"by-sender", "by-client"} <= set(result.tests) for result in results)
    assert any(result.vote_of("naive_bayes") and result.vote_of("logistic") for result in results)
    expected = pytest.approx([result.score for result in results], abs=1e-6)
    told = {"From": SENDER, "Rcpt": RECIPIENT, "IP": IP, "Helo": HELO}
    assert [ask(site, "POST", "/checkv2", raw, told)["score"] for raw in samples] == expected
    checked = site.run("check", "--json", *OPTIONS, "samples").stdout.splitlines()
    assert [json.loads(line)["score"] for line in checked] == expected
    eventually(lambda: len(kept_scores(site)) == sum(map(len, stamped.values())) + len(samples))
    exact = kept_scores(site)
    for door, outputs in stamped.items():
        for output, result in zip(outputs, results, strict=False):
            assert f"score={result.shown_score} " in header(output, "X-Spam-Status")[0], door
            assert exact[header(output, "X-Filterd-Id")[0]] == pytest.approx(result.score, abs=1e-6), door


def kept_scores(site):
    rows = map(json.loads, site.run("history", "--json", "--limit", 9999).stdout.splitlines())
    return {row["id"]: row["score"] for row in rows}


def test_on_written_mail(install):
    ham = [
        mail(f"Minutes {n}", f"The agenda of meeting {n} is the budget.", f"a{n}@example.org")
        for n in range(60)
    ]
    spam = [mail(f"Pills {n}", f"Buy cheap pills now, {n} free!", f"b{n}@example.com") for n in range(60)]
    samples = [
        mail("Agenda", "Shall the meeting discuss cheap pills?"),
        mail("Cheap\n\tpills", ".\n..Buy now, café\n", X_Spam_Status="No", X_Empty=""),
        mail("Budget", "The agenda. " * 400 + "\nA long meeting.\n" * 30_000),
        mail("Test", GTUBE),
    ]
    assert_doors_agree(install, ham, spam, samples)


def test_on_real_mail(install, corpus):
    rows = read_index(corpus("spamassassin") / "index.tsv")[::12]
    labelled = [(is_spam, as_sent(path.read_bytes())) for is_spam, path in rows]
    ham, spam = ([raw for is_spam, raw in labelled[1::2] if is_spam is kind] for kind in (False, True))
    assert_doors_agree(install, ham, spam, [raw for _, raw in labelled[::4]])


def as_sent(saved):
    return re.sub(rb"\r\n?|\n", b"\r\n", re.sub(rb"\AFrom .*\n", b"", saved).rstrip() + b"\n")
