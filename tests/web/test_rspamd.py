import json
import socket
import subprocess

import pytest
import zstandard

from filterd.verdict import Action, CountedVote, Reason, Result, Vote
from filterd.web.rspamd import _symbols
from tests.running import eventually, mail
from tests.web.client import ADMIN, TOKEN, ask, call, labels, taught


def check(site, raw, headers=()):
    return ask(site, "POST", "/checkv2", raw, headers)


def history_of(site, answer):
    scan_id = answer["milter"]["add_headers"]["X-Filterd-Id"]
    return eventually(lambda: next((line for line in site.log.splitlines() if scan_id in line), None))


@pytest.mark.parametrize(
    ("word", "action"),
    [
        ("hello", "no action"),
        ("junkme", "add header"),
        ("tagme", "rewrite subject"),
        ("holdme", "rewrite subject"),
        ("refuseme", "reject"),
    ],
)
def test_actions(served, word, action):
    answer = check(served, mail("=?utf-8?q?Gr=C3=BC=C3=9Fe?=", word))
    assert answer["action"] == action
    assert ("X-Spam-Flag" in answer["milter"]["add_headers"]) == (word != "hello")
    assert answer.get("subject") == ("[SPAM] =?utf-8?q?Gr=C3=BC=C3=9Fe?=" if "subject" in action else None)
    assert ("smtp_message" in answer["messages"]) == (action == "reject")


def test_the_answer_has_the_types_that_strict_clients_decode(served):
    answer = check(served, mail(body="junkme", X_Spam_Flag="NO"))
    assert answer["symbols"]["junkme"] == {"name": "junkme", "score": 50, "description": "Says junkme"}
    assert sum(symbol["score"] for symbol in answer["symbols"].values()) == pytest.approx(
        answer["score"], abs=0.05
    )
    assert answer["milter"]["add_headers"]["X-Spam-Status"].startswith("Yes, score=")
    assert all(isinstance(value, str) for value in answer["milter"]["add_headers"].values())
    assert answer["milter"]["remove_headers"]["x-spam-flag"] == 0


def test_symbols_add_up_and_leave_out_shadows():
    rules = Vote(5, (Reason("A", "a", 2.0), Reason("B", "b", 3.0), Reason("C", "c", 9.0, shadow=True)))
    votes = (
        CountedVote("rules", rules, 4.0),
        CountedVote("bayes", Vote(7), 1.5),
        CountedVote("new", Vote(1), 0, True),
    )
    symbols = _symbols(Result((), 5.5, Action.JUNK, votes))
    assert {name: symbol["score"] for name, symbol in symbols.items()} == {
        "a": 2,
        "b": 3,
        "RULES": -1,
        "BAYES": 1.5,
    }


def test_the_envelope_is_read_in_any_case(served):
    headers = [
        ("from", "<jörg@example.net>".encode()),
        ("RCPT", "<a@example.org>, b@example.org"),
        ("rcpt", '"c,d"@example.org'),
        ("ip", "IPv6:::ffff:192.0.2.1"),
        ("helo", b"\xff"),
        ("QUEUE-ID", "4Q1"),
    ]
    line = history_of(served, check(served, mail(), headers))
    assert " delivered " in line and "client='192.0.2.1'" in line and "queue_id='4Q1'" in line
    assert """sender='jörg@example.net' recipients='a@example.org,b@example.org,"c,d"@example.org'""" in line


@pytest.mark.parametrize(
    ("headers", "word", "outcome"),
    [
        ({}, "hello", "trial"),
        ({"Deliver-To": "a@example.org", "IP": "unknown"}, "refuseme", "trial"),
        ({"Queue-Id": "1"}, "holdme", "delivered"),
        ([("Rcpt", f"user{number}@example.org") for number in range(1000)], "refuseme", "rejected"),
    ],
)
def test_only_a_mail_servers_call_counts_as_mail(served, headers, word, outcome):
    assert f" {outcome} " in history_of(served, check(served, mail(body=word), headers))


def test_a_login_is_never_junked_and_gets_no_headers(served):
    answer = check(served, mail(body="refuseme"), {"User": "alice", "Rcpt": "x@example.net"})
    assert (answer["action"], answer["milter"]["add_headers"]) == ("no action", {})


def test_every_form_of_body_scores_alike(served):
    raw = mail(body="junkme " + "and more " * 30_000)
    forms = [
        (raw, {}),
        (raw.replace(b"\r\n", b"\n"), {}),
        ([raw[:7], raw[7:100_000], raw[100_000:]], {}),
        (zstandard.compress(raw), {"Compression": "zstd", "Content-Encoding": "zstd"}),
    ]
    assert len({check(served, body, headers)["score"] for body, headers in forms}) == 1


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b"x" * (2**20 + 1), {}, 413, "smtp.max_size"),
        ([b"x" * 2**19] * 3, {}, 413, "smtp.max_size"),
        (zstandard.compress(b"x" * 2**24), {"Compression": "zstd"}, 413, "smtp.max_size"),
        (b"not packed", {"Compression": "zstd"}, 400, "zstd"),
        (b"x", {"Content-Encoding": "br"}, 415, "'br'"),
    ],
    ids=["large", "chunked", "packed", "damaged", "unknown"],
)
def test_bad_bodies_are_refused_with_the_cause(served, body, headers, status, cause):
    answer = call(served, "POST", "/checkv2", body, headers)
    assert answer[0] == status and cause in answer[1]["error"]


def test_a_message_of_just_the_limit_is_scanned(served):
    assert check(served, mail().ljust(2**20, b"x"))["action"]


def test_a_malformed_request_leaves_no_traceback(served):
    with socket.create_connection(("127.0.0.1", served.ports["http"])) as client:
        client.sendall(b"POST /checkv2 HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n")
        assert b" 400 " in client.recv(1000)
    assert "Traceback" not in served.log


def test_labels_behave(served):
    raw, user = mail("Behaves"), {**ADMIN, "Deliver-To": "Info+x@example.org"}
    delivered = b"Delivered-To: alice\nX-Spam-Status: No\n" + raw.replace(b"\r\n", b"\n")
    reports = ("/learnspam", raw), ("/learnspam", delivered), ("/learnham", delivered), ("/learnham", raw)
    changes = [ask(served, "POST", path, body, user)["change"] for path, body in reports]
    assert changes == ["added", "repeated", "replaced", "repeated"]
    assert [row for row in taught(served) if "Behaves" in row] == [
        ("Behaves", "ham", "alice@example.org", "http")
    ]


def test_an_id_stands_for_its_message(served):
    scan_id = check(served, mail("By header"), {"Rcpt": "a@example.org"})["milter"]["add_headers"][
        "X-Filterd-Id"
    ]
    assert ask(served, "POST", "/learnspam", headers={**ADMIN, "X-Filterd-Id": scan_id})["success"]
    assert [row["subject"] for row in labels(served, f"id={scan_id}")] == ["By header"]
    assert call(served, "POST", "/learnspam", b"", ADMIN) == (400, {"error": "the message is empty"})


def test_rspamc_scans_and_learns(served, program):
    def rspamc(*arguments):
        command = [program("rspamc"), "-h", f"127.0.0.1:{served.ports['http']}", *arguments]
        return subprocess.run(
            command, input=mail("From rspamc", "junkme"), capture_output=True
        ).stdout.decode()

    shown = rspamc()
    assert "Action: add header" in shown and "Spam: true" in shown and "Symbol: junkme (50.00)" in shown
    assert json.loads(rspamc("--json", "--compressed"))["action"] == "add header"
    assert "401" in rspamc("learn_spam")
    assert "success = true" in rspamc("-P", TOKEN, "-d", "rspamc", "learn_spam")
    assert taught(served, "reporter=rspamc") == [("From rspamc", "spam", "rspamc@example.org", "http")]
