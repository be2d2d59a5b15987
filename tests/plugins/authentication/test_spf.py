import os
from pathlib import Path

import pytest
import yaml

from filterd import Envelope
from tests.conftest import unavailable
from tests.dns_server import SILENCE
from tests.running import mail


def publish(zone, zonedata):
    """The suite writes most policies as type SPF, and has its driver copy them to TXT."""
    for name, entries in zonedata.items():
        records = [pair for entry in entries if entry != "TIMEOUT" for pair in entry.items()]
        copied = "TXT" not in dict(records)
        for kind, value in records:
            if kind == "TXT" or (kind == "SPF" and copied):
                if value != "NONE":
                    zone.add(name, "TXT", "".join(value).encode("latin-1"))
            elif kind != "SPF":
                zone.add(name, kind, value)
        if "TIMEOUT" in entries:
            zone.fail(name, SILENCE)


def spf_of(spam_filter, ip="192.0.2.1", sender="a@example.com", helo="mail.example.com"):
    scan = spam_filter.check(mail(), Envelope(client_ip=ip, sender=sender, helo=helo))
    assert not scan.verdict.failures
    return scan.facts["spf"]


def test_the_rfc_7208_suite(online, zone):
    suite = Path(os.environ.get("FILTERD_CORPORA", "corpora")) / "spf" / "rfc7208-tests.yml"
    if not suite.exists():
        unavailable("needs spf/rfc7208-tests.yml in the folder that FILTERD_CORPORA names")
    wrong, count = {}, 0
    for section in yaml.safe_load_all(suite.read_bytes()):
        zone.records, zone.aliases, zone.faults = {}, {}, {}
        publish(zone, section["zonedata"])
        spam_filter = online({"authentication": {}, "rules": False}, timeout=0.5, trusted_relays=[])
        for name, case in section["tests"].items():
            result = spf_of(spam_filter, case["host"], case["mailfrom"], case["helo"])
            count += 1
            if result not in (case["result"] if isinstance(case["result"], list) else [case["result"]]):
                wrong[name] = result
    assert (wrong, count > 190) == ({}, True)


@pytest.mark.parametrize(
    ("record", "sender", "result"),
    [
        ("v=spf1 ip4:192.0.2.1 -all", "a@Example.COM", "pass"),
        ("v=spf1 ip4:192.0.2.1 -all", '"a@bank.example"@example.com', "pass"),
        ("v=spf1 -all", "a@example.com", "fail"),
        ("v=spf1 -all", "", "fail"),
        ("v=spf1 -all", None, "none"),
        ("v=spf1 include:broken.example -all", "a@example.com", "temperror"),
        ("v=spf1 a:broken.example -all", "a@example.com", "temperror"),
        ("v=spf1 exists:%{}.%{d0} -all", "a@example.com", "permerror"),
        ("v=spf1" + " ip4:10.0.0.1" * 1000, "a@example.com", "permerror"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_results(online, zone, record, sender, result):
    zone.add("example.com", "TXT", record)
    zone.fail("broken.example")
    assert spf_of(online({"authentication": {}}), sender=sender, helo="example.com") == result


def test_mail_servers_without_ipv6_are_no_void_lookups(online, zone):
    zone.add("example.com", "TXT", "v=spf1 mx ip6:2001:db8::1 -all")
    zone.add("example.com", "MX", *((number, f"mx{number}.example.com") for number in range(5)))
    assert spf_of(online({"authentication": {}}), ip="2001:db8::1") == "pass"
