import hashlib
import re
import subprocess
from base64 import b64encode
from unittest.mock import patch

import pytest
from dkim.canonicalization import Relaxed, Simple
from hypothesis import given
from hypothesis import strategies as st

from filterd import Envelope
from filterd_plugins.authentication import canonical, dkim
from tests.running import mail
from tests.signing import KEY_RECORD, signed

LETTER = mail("Two\n  lines ", "Dear  reader, \n\n\tžluťoučký\n\n", sender="jo@example.com")


@pytest.fixture
def facts_of(online, zone):
    zone.add("ed._domainkey.example.com", "TXT", KEY_RECORD)
    spam_filter = online({"authentication": {}})

    def facts(raw, **envelope):
        scan = spam_filter.check(raw, Envelope(**envelope))
        assert not scan.verdict.failures
        return scan.facts

    return facts


def signed_by_opendkim(opendkim, folder, zone, algorithm, form):
    def run(*command):
        return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout

    kind = algorithm.partition("-")[0]
    run("openssl", "genpkey", "-algorithm", kind, "-out", "key")
    public = run("openssl", "pkey", "-in", "key", "-pubout", "-outform", "DER")
    data = b64encode(public if kind == "rsa" else public[-32:]).decode()
    zone.add("s._domainkey.example.com", "TXT", f"v=DKIM1; k={kind}; p={data}")
    (folder / "letter").write_bytes(LETTER)
    (folder / "conf").write_text(
        "Mode s\nDomain example.com\nSelector s\nKeyFile key\nRequireSafeKeys no\nOversignHeaders From\n"
        f"SignatureAlgorithm {algorithm}\nCanonicalization {form}\n"
    )
    value = re.search(rb"hvalue='(.*?)'", run(opendkim, "-x", "conf", "-t", "letter", "-vvv"), re.DOTALL)[1]
    return b"DKIM-Signature: " + value.replace(b"\n", b"\r\n") + b"\r\n" + LETTER


@pytest.mark.parametrize(
    ("algorithm", "form"),
    [
        ("rsa-sha256", "simple/simple"),
        ("rsa-sha256", "relaxed/relaxed"),
        ("rsa-sha1", "simple/relaxed"),
        ("ed25519-sha256", "relaxed/simple"),
    ],
)
def test_mail_signed_by_opendkim(program, tmp_path, zone, facts_of, algorithm, form):
    raw = signed_by_opendkim(program("opendkim"), tmp_path, zone, algorithm, form)
    saved = b"From jo@example.com Mon Oct  5 09:00:00 2026\n" + raw.replace(b"\r\n", b"\n")
    assert facts_of(raw)["dkim_domains"] == facts_of(saved)["dkim_domains"] == ["example.com"]
    assert facts_of(raw.replace(b"Dear", b"Deer"))["dkim"] == "fail"
    assert facts_of(raw.replace(b"Two", b"[SPAM] Two"))["dkim"] == "fail"


def test_every_signature_counts_and_the_authors_cannot_be_pushed_out(zone, facts_of):
    zone.add("ed._domainkey.list.example", "TXT", KEY_RECORD)
    raw = signed(signed(signed(LETTER), "list.example"), selector="absent")
    assert facts_of(raw)["dkim_domains"] == ["example.com", "list.example"]
    for number in range(30):
        raw = signed(raw, f"pad{number}.example")
    zone.asked.clear()
    assert facts_of(raw)["sender_authenticated"]
    assert sum("_domainkey" in name for name, _ in zone.asked) == dkim.MAX_SIGNATURES


def test_what_was_added_after_signing_does_not_pass(facts_of):
    raw = signed(LETTER, length=True)
    assert facts_of(raw)["dkim"] == "pass"
    assert facts_of(raw + b"Pay here\r\n")["dkim"] == "policy"
    assert (
        facts_of(b"From: boss@example.com\r\n" + signed(LETTER, include_headers=["from"]))["dkim"] == "policy"
    )


def test_a_key_that_dns_cannot_give_is_a_temperror(zone, facts_of):
    zone.fail("broken._domainkey.example.com")
    assert facts_of(signed(LETTER, selector="broken"))["dkim"] == "temperror"


@pytest.mark.parametrize(
    "record",
    [
        "v=DKIM1; k=ed25519; p=",
        "p=AAAA",
        "nonsense",
        *(f"{KEY_RECORD}; {t}" for t in ("h=sha1", "s=web", "t=s")),
    ],
)
def test_a_revoked_or_unfit_key_is_a_permerror(zone, facts_of, record):
    zone.add("odd._domainkey.example.com", "TXT", record)
    assert facts_of(signed(LETTER, selector="odd", identity=b"@sub.example.com"))["dkim"] == "permerror"


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        (b"v=1;", b"v=2;", "permerror"),
        (b"v=1;", b"v=1; v=1;", "permerror"),
        (b"v=1;", b"v=1; l=many;", "permerror"),
        (b"i=@example.com", b"i=@notexample.com", "permerror"),
        (b"from :", b"", "permerror"),
        (b"v=1;", b"v=1; x=1000;", "policy"),
        (b" b=", b" b=AAAA", "fail"),
    ],
)
def test_a_malformed_or_expired_signature(facts_of, old, new, result):
    assert facts_of(signed(LETTER, include_headers=["from", "to"]).replace(old, new))["dkim"] == result


def test_long_runs_of_white_space_are_hashed_in_linear_time(facts_of):
    raw = signed(mail(body="a b", sender="jo@example.com"), canonicalize=(b"relaxed", b"relaxed"))
    padded = raw.replace(b"a b\r\n", b"a" + b" \t" * 1_000_000 + b"b" + b" \r\n" * 500_000)
    assert facts_of(padded)["dkim"] == "pass"


@given(st.lists(st.sampled_from([b"a", b" ", b"\t", b"\r\n", b"\rb"])), st.integers(1, 9), st.booleans())
def test_the_body_hash_agrees_with_dkimpy_wherever_it_is_sliced(pieces, size, relaxed):
    body = b"".join(pieces) + b"\r\n"
    expected = (Relaxed if relaxed else Simple).canonicalize_body(body)
    with patch.object(canonical, "SLICE", size):
        found = canonical.body_hash(b"A: b\r\n\r\n" + body, relaxed, "sha256")
    assert found == (hashlib.sha256(expected).digest(), len(expected))


@given(st.integers(0, 37), st.binary(min_size=1, max_size=3), st.integers(0, 300))
def test_no_damage_to_a_key_raises(place, damage, length):
    start = bytes.fromhex("30819f300d06092a864886f70d010101050003818d0030818902818100")
    key = bytearray(start + b"\xab" * 128 + bytes.fromhex("0203010001"))
    key[place : place + len(damage)] = damage
    verify = dkim._key(f"p={b64encode(key[:length]).decode()}", "rsa", "sha256", True)
    assert not verify or not verify(hashlib.sha256(), b"\1" * 128)
