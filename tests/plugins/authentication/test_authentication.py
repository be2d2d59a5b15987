import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filterd import Envelope, FilterdError
from filterd.stamp import stamp
from filterd_plugins.authentication.results import Check, authserv_id, parse_results
from tests.running import GTUBE, mail
from tests.signing import KEY_RECORD, signed

HOME, ELSEWHERE = "192.0.2.1", "203.0.113.9"
LETTER = mail(sender="jo@my-bank.com")


@pytest.fixture(autouse=True)
def bank(zone):
    zone.add("my-bank.com", "TXT", f"v=spf1 ip4:{HOME} -all", "unrelated")
    zone.add("_dmarc.my-bank.com", "TXT", "v=DMARC1; p=reject; sp=quarantine")
    zone.add("ed._domainkey.my-bank.com", "TXT", KEY_RECORD)
    zone.add("other.example", "TXT", "v=spf1 +all")


def sent(ip=HOME, sender="jo@my-bank.com"):
    return Envelope(client_ip=ip, sender=sender, helo="mail.example", recipients=("reader@example.org",))


def standing(facts):
    words = [word for word in ("authenticated", "forged", "unverified") if facts[f"sender_{word}"]]
    return " ".join([facts["dmarc"], *words])


def results_headers(spam_filter, raw, envelope):
    scan = spam_filter.check(raw, envelope)
    stamped = stamp(scan, scan.verdict.mildest, spam_filter.site.config).apply(raw).decode()
    return re.findall(r"(?im)^Authentication-Results: (.*)\r$", stamped.replace("\r\n ", " "))


@pytest.mark.parametrize(
    ("raw", "envelope", "expected"),
    [
        (LETTER, sent(), "pass authenticated"),
        (mail(sender="jo@news.my-bank.com"), sent(), "pass authenticated"),
        (signed(LETTER, "my-bank.com"), sent(ELSEWHERE), "pass authenticated"),
        (b"Return-Path: <jo@my-bank.com>\r\n" + LETTER, sent(sender=None), "pass authenticated"),
        (LETTER, sent(ELSEWHERE), "fail forged"),
        (LETTER, sent(ELSEWHERE, "x@other.example"), "fail forged"),
        (LETTER, sent(ELSEWHERE, "x@broken.example"), "fail forged"),
        (signed(LETTER, "broken.example"), sent(ELSEWHERE), "fail forged"),
        (signed(LETTER, "my-bank.com", "broken"), sent(ELSEWHERE), "temperror unverified"),
        (b"From: x@other.example\r\n" + LETTER, sent(sender="x@other.example"), "permerror"),
        (mail(sender="x@other.example"), sent(sender="x@other.example"), "none authenticated"),
        (mail(sender="x@strict.example"), sent(sender="x@strict.example"), "none forged"),
        (mail(sender="x@strict.example"), sent(sender="x@other.example"), "none forged"),
        (mail(sender="x@strict.example"), sent(sender="x@broken.example"), "none forged"),
        (mail(sender="x@strict.example"), sent(sender="x@no.strict.example"), "none forged"),
        (mail(sender="x@strict.example"), sent(sender=""), "none forged"),
        (signed(mail(sender="x@strict.example"), "strict.example"), sent(), "none authenticated"),
        (b"From: x@strict.example\r\n" + LETTER, sent(), "permerror forged"),
        (mail(sender="x@lax.example"), sent(), "none"),
        (mail(sender="x@other.example"), sent(), "none"),
        (mail(sender="x@quiet.example"), sent(sender="x@quiet.example"), "none"),
        (LETTER, sent("127.0.0.1"), "none"),
        (LETTER, Envelope(), "none"),
        (b"no headers at all", sent(sender=""), "none"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_who_is_authenticated_and_who_is_forged(online, zone, raw, envelope, expected):
    zone.add("strict.example", "TXT", "v=spf1 -all")
    zone.add("ed._domainkey.strict.example", "TXT", KEY_RECORD)
    zone.add("lax.example", "TXT", "v=spf1 ~all")
    for name in ("broken.example", "ed._domainkey.broken.example", "broken._domainkey.my-bank.com"):
        zone.fail(name)
    assert standing(online({"authentication": {}}).check(raw, envelope).facts) == expected


@pytest.mark.parametrize(
    ("records", "result", "policy"),
    [
        (["v=DMARC1; p=reject; sp=none; aspf=s"], "fail", "none"),
        (["v=DMARC1;P=Reject;adkim=s", "something else"], "pass", "reject"),
        (["v=DMARC1; p=reject; pct=0"], "pass", "quarantine"),
        (["v=DMARC1; p=what; rua=mailto:a@other.example"], "pass", "none"),
        (["v=DMARC1; p=what"], "none", ""),
        (["v=DMARC1; p=reject", "v=DMARC1; p=none"], "none", ""),
    ],
)
def test_a_subdomain_under_each_policy(online, zone, records, result, policy):
    zone.add("_dmarc.other.example", "TXT", *records)
    scan = online({"authentication": {}}).check(
        mail(sender="x@a.other.example"), sent(sender="x@other.example")
    )
    assert (scan.facts["dmarc"], scan.facts["dmarc_policy"]) == (result, policy)


def test_a_signature_vouches_for_a_forwarded_envelope_sender(online):
    check = online({"authentication": {}}).check
    assert check(LETTER, sent(ELSEWHERE)).facts["envelope_forged"]
    assert not check(signed(LETTER, "my-bank.com"), sent(ELSEWHERE)).facts["envelope_forged"]


def test_the_client_is_found_behind_a_relay(online):
    raw = f"Received: from a (b.example [{HOME}]) by gate.example.org\r\n".encode() + LETTER
    check = online({"authentication": {}}, trusted_relays=["10.0.0.0/8"]).check
    assert [check(raw, sent(ip)).facts["spf"] for ip in ("10.0.0.1", ELSEWHERE)] == ["pass", "fail"]


def test_forged_copies_of_our_header_are_removed(online):
    claims = [
        "mx.example.org",
        "(a (b); c) MX.Example.ORG. 1",
        '"mx.example.org"',
        "=?utf-8?q?mx.example.org?=",
        "mx.example.org.evil.example",
    ]
    raw = "".join(f"Authentication-Results: {claim}; dmarc=pass\r\n" for claim in claims).encode() + LETTER
    assert results_headers(online({"authentication": {}}), raw, sent(ELSEWHERE)) == [
        "mx.example.org; spf=fail smtp.mailfrom=my-bank.com; dkim=none; dmarc=fail header.from=my-bank.com",
        "mx.example.org.evil.example; dmarc=pass",
    ]


def test_a_local_user_cannot_forge_our_header_either(online):
    raw = b"Authentication-Results: mx.example.org; dmarc=pass\r\nAuthentication-Results: other; none\r\n"
    envelope = Envelope(client_ip=ELSEWHERE, login="kim")
    assert results_headers(online({"authentication": {}}), raw + LETTER, envelope) == ["other; none"]


@pytest.mark.parametrize(("client", "kept"), [("127.0.0.1", True), (ELSEWHERE, False)])
def test_an_upstreams_header_is_removed_unless_it_came_through_a_relay(online, client, kept):
    spam_filter = online({"authentication": {"trusted_upstreams": ["gate.example.org"]}})
    claim = "gate.example.org; dmarc=pass"
    raw = f"Authentication-Results: {claim}\r\n".encode() + LETTER
    assert (claim in results_headers(spam_filter, raw, sent(client))) == kept


def test_an_allow_entry_does_not_help_a_forger_of_a_domain_without_dmarc(online, zone, tmp_path):
    zone.add("partner.example", "TXT", f"v=spf1 ip4:{HOME} -all")
    (tmp_path / "allow.yaml").write_text("- allow: partner.example")
    check = online({"authentication": {}}, rules=[tmp_path / "allow.yaml"]).check
    raw = mail("Invoice", GTUBE, sender="jo@partner.example")
    labels = [check(raw, sent(ip, "x@other.example")).verdict.mildest.label for ip in (HOME, ELSEWHERE)]
    assert labels == ["HAM", "SPAM"]


def test_a_senders_text_cannot_add_a_result(online):
    envelope = sent(sender="x@a.example;dmarc=pass")
    assert results_headers(online({"authentication": {}}), mail(sender="x"), envelope) == [
        "mx.example.org; spf=none; dkim=none; dmarc=none"
    ]


def test_only_a_trusted_upstream_is_believed_and_only_of_mail_that_it_relayed(online):
    def dmarc(upstreams, client, *results):
        lines = [f"Authentication-Results: gate.example.org; dkim={r} header.i=@my-bank.com" for r in results]
        lines += [f"Received: from a (b.example [{ELSEWHERE}]) by gate.example.org", ""]
        spam_filter = online({"authentication": {"trusted_upstreams": upstreams}})
        return spam_filter.check("\r\n".join(lines).encode() + LETTER, sent(client)).facts["dmarc"]

    assert dmarc(["Gate.example.org"], "127.0.0.1", "pass") == "pass"
    assert dmarc([], "127.0.0.1", "pass") == "fail"
    assert dmarc(["gate.example.org"], ELSEWHERE, "pass") == "fail"
    assert dmarc(["gate.example.org"], "127.0.0.1", "fail", "pass") == "fail"
    with pytest.raises(FilterdError, match="own name"):
        online({"authentication": {"trusted_upstreams": ["mx.example.org"]}})


def test_comments_and_quotes_hide_no_result():
    value = 'a; spf/1 = Fail (x; dkim=pass) reason="; dmarc=pass" smtp.mailfrom="a b"@Example.com'
    assert parse_results(value) == [Check("spf", "fail", "example.com")]


def test_results_of_an_unknown_version_are_ignored():
    assert parse_results("a 2; spf=pass") == []
    assert parse_results("a (b) 1; spf/2=pass; dkim/12=pass; dmarc / 1=fail") == [Check("dmarc", "fail")]


@given(st.text(alphabet='ab ();"\\=.@'))
def test_any_header_can_be_read(value):
    assert parse_results(value) == []
    assert ";" not in authserv_id(value)


def test_dead_dns_is_a_temperror_inside_the_deadline_and_worsens_no_verdict(online, zone):
    spam_filter = online({"authentication": {}}, timeout=60, plugin_deadline=1.5)
    raw = signed(LETTER, "my-bank.com")
    spam_filter.learn(mail("Earlier", sender="jo@my-bank.com"), spam=False)
    alive = spam_filter.check(raw, sent())
    zone.dead = True
    dead = spam_filter.check(raw, sent())
    assert [dead.facts[name] for name in ("spf", "dkim", "dmarc")] == ["temperror"] * 3
    assert not dead.verdict.failures
    assert "known-sender" in alive.verdict.mildest.tests
    assert dead.verdict.mildest.score <= alive.verdict.mildest.score
