import email
import email.policy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filterd.config import Actions, Config
from filterd.envelope import Envelope
from filterd.message import Message
from filterd.scan import Scan
from filterd.stamp import stamp
from filterd.verdict import Action, CountedVote, Header, Reason, Result, Verdict, Vote

HAM = b"X-Spam-Status: No, score=1.0 required=5.0 tests=none\r\nX-Filterd-Id: 1\r\n"


def marks(score=1.0, names=(), headers=(), failures=None, tag=False, local=False, observe=False):
    vote = CountedVote("rules", Vote(score, tuple(Reason("", name) for name in names)), score)
    result = Result((), score, Action.JUNK if score >= 5 else Action.ACCEPT, (vote,), tag)
    message = Message(b"", Envelope(submitted=local))
    scan = Scan("1", message, {}, Verdict((result,), failures or {}), headers)
    return stamp(scan, result, Config(observe=observe))


def test_spam_is_flagged_with_its_tests_and_failed_plugins():
    assert marks(7.24, ["a", "b"], failures={"clamav": "down"}).headers == (
        ("X-Spam-Status", "Yes, score=7.2 required=5.0 tests=a,b failed=clamav"),
        ("X-Spam-Flag", "YES"),
        ("X-Filterd-Id", "1"),
    )


@pytest.mark.parametrize(
    ("score", "shown"), [(4.96, "No, score=4.9"), (5, "Yes, score=5.0"), (-0.01, "No, score=0.0")]
)
def test_the_score_shown_agrees_with_the_verdict(score, shown):
    assert marks(score).headers[0][1].startswith(shown + " ")


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (b"A: b\r\n\r\nX-Spam-Flag: YES\r\n", HAM + b"A: b\r\n\r\nX-Spam-Flag: YES\r\n"),
        (b"x-SPAM-flag \t: YES\r\n more\r\nX-Filterd-Id:2\r\nA: b\r\n\r\n", HAM + b"A: b\r\n\r\n"),
        (b"X-Spam-Flagged: b\r\nX-Spam-Status: No", HAM + b"X-Spam-Flagged: b\r\n"),
        (b"From a Mon\nA: b\n\nc\n", b"From a Mon\n" + HAM.replace(b"\r", b"") + b"A: b\n\nc\n"),
        (b" tests=forged\r\nA: b\r\n", HAM + b"\r\n tests=forged\r\nA: b\r\n"),
        (b"only text\r\n", HAM + b"\r\nonly text\r\n"),
        (b"\r\nX-Spam-Flag: text\r\n", HAM + b"\r\nX-Spam-Flag: text\r\n"),
        (b"\xef\xbb\xbfA: b\r\n\r\n", b"\xef\xbb\xbf" + HAM + b"A: b\r\n\r\n"),
        (b"", HAM),
    ],
)
def test_only_our_headers_change(raw, expected):
    assert marks().apply(raw) == expected


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (b"subject: caf\xe9\r\n", b"subject: [SPAM] caf\xe9\r\n"),
        (b"Subject:=?utf-8?q?a?=\r\n", b"Subject: [SPAM] =?utf-8?q?a?=\r\n"),
        (b"Subject:\r\n folded\r\n", b"Subject: [SPAM]\r\n folded\r\n"),
        (b"Subject: [SPAM] once\r\n", b"Subject: [SPAM] once\r\n"),
        (b"A: b\r\n", b"Subject: [SPAM]\r\nA: b\r\n"),
    ],
)
def test_the_subject_is_tagged_once(head, expected):
    body = b"\r\nSubject: text\r\n"
    assert marks(9, tag=True).apply(head + body).endswith(b"Tag: [SPAM]\r\n" + expected + body)


@given(
    st.from_regex(r"[ -<>-~]{1,40}", fullmatch=True),
    st.sampled_from([b"", b"Subject: Hi *you*\r\n", b"Subject: [list] =?utf-8?q?caf=C3=A9?=\r\n"]),
    st.sampled_from([b"", b"X-Filterd-Tag: Hi\r\n"]),
)
def test_a_tagged_message_keeps_its_identity(tag, subject, forged):
    raw = b"From: a@example.net\r\n" + subject + forged + b"\r\ntext\r\n"
    scan = Scan("1", Message(raw), {}, Verdict(()))
    result, config = Result((), 9, Action.JUNK, (), True), Config(actions=Actions(subject_tag=tag))
    assert Message(stamp(scan, result, config).apply(raw)).digest == Message(raw).digest


def test_a_plugin_replaces_only_its_own_headers():
    ours = Header("Authentication-Results", "mx; spf=pass", lambda value: value.startswith("mx; "))
    raw = b"Authentication-Results:\r\n mx;\r\n forged\r\nAuthentication-Results: other; x\r\n\r\n"
    expected = b"Authentication-Results: mx; spf=pass\r\nAuthentication-Results: other; x\r\n\r\n"
    assert (
        marks(headers=[ours, Header("Bad name", "x"), Header("X-Spam-Flag", "YES")]).apply(raw)
        == HAM + expected
    )


def test_local_mail_gets_no_verdict():
    assert marks(local=True).apply(b"X-Spam-Flag: YES\r\nA: b\r\n\r\n") == b"A: b\r\n\r\n"


def test_an_observer_only_adds_under_its_own_names():
    raw = b"X-Spam-Flag: NO\r\nX-Filterd-Id: 0\r\nA: b\r\nSubject: c\r\n\r\n"
    observed = marks(9, tag=True, observe=True, headers=[Header("A", "z", lambda _: True)])
    names = [name for name, _ in observed.headers]
    assert names == ["X-Filterd-Status", "X-Filterd-Flag", "X-Filterd-Id", "X-Filterd-A"]
    assert observed.apply(raw).endswith(b"\r\n" + raw)


def test_foreign_text_decodes_to_itself():
    name = "Счёт на оплату за октябрь.pdf"
    stamped = marks(names=[name], headers=[Header("X-File", f"saw {name} here")]).apply(b"")
    parsed = email.message_from_bytes(stamped, policy=email.policy.default)
    assert parsed["X-File"] == f"saw {name} here"
    assert name in parsed["X-Spam-Status"]


TEXT = st.text(st.characters(exclude_categories=())) | st.sampled_from(
    ["x" * 3000, "a\r\nB: c", "\n\n", "w " * 900]
)


@given(st.lists(TEXT), TEXT)
def test_any_text_gives_valid_headers(names, value):
    stamped = marks(names=names, headers=[Header("X-Note", value)]).apply(b"")
    lines = stamped.decode("ascii").split("\r\n")[:-1]
    assert all(line.strip() and line.isprintable() and len(line) <= 998 for line in lines)
    assert email.message_from_bytes(stamped).keys() == ["X-Spam-Status", "X-Filterd-Id", "X-Note"]
