"""DMARC (RFC 7489): finds a domain's policy, and judges whether SPF and DKIM speak for that domain."""

import asyncio
import re
from collections.abc import Sequence
from typing import NamedTuple

from filterd import Resolver, registered_domain
from filterd_plugins.authentication.results import Check

_RECORD = re.compile(r"[vV]\s*=\s*DMARC1\s*(?:;|\Z)")
_MILDER = {"reject": "quarantine", "quarantine": "none", "none": "none"}


class Policy(NamedTuple):
    request: str = ""  # empty if the domain publishes none
    strict: tuple[str, ...] = ()  # the methods whose domain must match exactly


async def find_policy(resolver: Resolver, domain: str) -> Policy:
    """Section 6.6.3. Both places are asked at once, to save a round trip. Raises DnsError."""
    places = list(dict.fromkeys([domain, registered_domain(domain)])) if "." in domain else []
    lookups = (resolver.lookup(f"_dmarc.{place}", "TXT") for place in places)
    for place, answer in zip(places, await asyncio.gather(*lookups, return_exceptions=True), strict=True):
        if isinstance(answer, BaseException):
            raise answer
        if records := [record for record in answer if _RECORD.match(record)]:
            return parse_policy(records[0], inherited=place != domain) if len(records) == 1 else Policy()
    return Policy()


def parse_policy(record: str, inherited: bool) -> Policy:
    pairs = (tag.partition("=") for tag in record.lower().split(";"))
    tags = {name.strip(): value.strip() for name, _, value in pairs}
    own = tags.get("p", "")
    request = tags.get("sp", own) if inherited else own
    if own not in _MILDER or tags.get("sp", own) not in _MILDER:
        request = "none" if tags.get("rua") else ""
    if request and re.fullmatch("[0-9]{1,2}", tags.get("pct", "")):
        request = _MILDER[request]  # section 6.6.4, for every message: a verdict must not hang on a die
    return Policy(request, tuple(method for method in ("spf", "dkim") if tags.get(f"a{method}") == "s"))


def aligned_results(checks: Sequence[Check], domain: str, policy: Policy) -> set[str]:
    """The results of the checks that speak for `domain` (section 3.1)."""
    owner = registered_domain(domain)
    return {
        check.result
        for check in checks
        if check.domain
        and (
            check.domain == domain
            if check.method in policy.strict
            else registered_domain(check.domain) == owner
        )
    }


def judge(aligned: set[str], policy: Policy, spf_checked: bool) -> str:
    if not policy.request:
        return "none"
    if "pass" in aligned:
        return "pass"
    # Only an aligned temperror counts: a forger can break the DNS of a domain of their own.
    if "temperror" in aligned:
        return "temperror"
    return "fail" if spf_checked else "none"
