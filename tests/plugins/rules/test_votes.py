from datetime import UTC, datetime

import pytest

from filterd import Action, Envelope, Message
from filterd.settings.users import Users
from tests.running import GTUBE, mail


@pytest.fixture
def votes(rules_of):
    def cast(text, facts=None, envelope=None, **parts):
        message = Message(mail(**parts), Envelope(**envelope or {}))
        return rules_of(text).votes(message, facts or {}, Users(aliases={"al@a.org": "jo@a.org"}).identify)

    return cast


def test_the_pack_is_weighed_and_local_rules_count_as_written(votes):
    found = votes("- {name: own, when: {subject: packed}, score: -1.5}", subject="packed")
    assert [(vote.score, vote.as_written) for vote in found] == [(2, False), (-1.5, True)]
    assert str(found[0].reasons[0]) == 'packed (+2.0): From the pack "packed"'


def test_a_bundled_rule_can_be_rescored_or_disabled(votes):
    [vote] = votes("- rescore: {packed: 7}", subject="packed")
    assert (vote.score, vote.as_written) == (7, True)
    assert votes("- disable: packed", subject="packed") == []


def test_a_shadow_rule_is_recorded_and_has_no_effect(votes):
    [vote] = votes("- {name: trial, when: {subject: lunch}, score: 9, action: reject, shadow: true}")
    assert (vote.score, vote.action, vote.reasons[0].shadow) == (0, None, True)


def test_expiry_goes_by_arrival(votes):
    text = "- {block: example.net, expires: 2020-05-01}"
    last = datetime(2020, 5, 1, 23, 59, tzinfo=UTC).timestamp()
    assert votes(text, envelope={"arrived": last})[0].action is Action.JUNK
    assert votes(text, envelope={"arrived": last + 60}) == []


def test_a_scoped_rule_names_its_recipients_as_the_envelope_does(votes):
    text = "- {block: example.net, for: [jo@a.org, b.org]}"
    inside = ("Jo+news@A.org", "al@a.org", "x@mail.b.org")
    [vote] = votes(text, envelope={"recipients": (*inside, "kim@a.org")})
    assert vote.recipients == set(inside)
    assert votes(text, envelope={"recipients": ("kim@a.org",)}) == votes(text) == []


@pytest.mark.parametrize(
    ("entry", "sender", "allowed"),
    [
        ("jo@bank.com", "JO@Bank.com", True),
        ("jo@bank.com", "jo@bаnk.com", False),
        ("jo@bank.com", '"jo@bank.com" <x@evil.example>', False),
        ("bank.com", "jo@mail.bank.com", True),
        ("bank.com", "<bank.com>", False),
        ("bank.com", "jo@bank.com.evil.example", False),
        ("'*@bank.com'", "jo@bank.com", True),
        ("'@bank.com'", "jo@mail.bank.com", False),
        ("'bill*@bank.com'", "billing@bank.com", True),
        ("'bill*@bank.com'", "bıllıng@bank.com", False),
    ],
)
def test_allowing_a_sender(votes, entry, sender, allowed):
    assert [vote.action for vote in votes(f"- allow: {entry}", sender=sender)] == [Action.ACCEPT] * allowed


def test_a_forged_sender_earns_nothing(votes):
    text = """
- allow: example.net
- {name: friend, when: {from.domain: example.net}, score: -3}
- {name: lunch, when: {subject: lunch}, score: -1}
- {name: foe, when: {from.domain: example.net}, score: 1}
"""

    def names(facts, **envelope):
        return {reason.name for vote in votes(text, facts, envelope) for reason in vote.reasons}

    assert names({"sender_forged": False}) == {"allowed-sender", "friend", "lunch", "foe"}
    assert names({"sender_forged": True}) == {"lunch", "foe"}
    assert names({"sender_forged": True, "envelope_forged": True}, sender="a@example.net") == {"lunch", "foe"}


def test_gtube_is_junked_unless_the_sender_is_allowed(make_filter, tmp_path):
    (tmp_path / "own.yaml").write_text("- allow: friend.example")
    spam_filter = make_filter(rules=[tmp_path / "own.yaml"])
    assert spam_filter.check(mail(body=GTUBE)).verdict.mildest.action is Action.JUNK
    assert (
        spam_filter.check(mail(body=GTUBE, sender="a@friend.example")).verdict.mildest.action is Action.ACCEPT
    )


@pytest.mark.parametrize("padding", ["", "word " * 100], ids=["short", "long"])
def test_a_value_seen_before_gives_the_same_evidence(rules_of, padding):
    rules = rules_of(r"- {name: prize, when: {subject: {matches: 'won \d+'}}, score: 1}")

    def shown(subject):
        found = rules.votes(Message(mail(subject=padding + subject)), {}, str)
        return [reason.evidence for vote in found for reason in vote.reasons]

    subjects = ["you won 50", "you lost 50", "you won 70"] * 2
    assert [*map(shown, subjects)] == [["won 50"], [], ["won 70"]] * 2
