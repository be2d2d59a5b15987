"""What the results of SPF, DKIM and DMARC say of a message, as facts for rules and learners. Pure."""

from typing import Any

from filterd import Message
from filterd_plugins.authentication import dmarc
from filterd_plugins.authentication.results import Check

FACTS = {
    "spf": "pass, fail, softfail, neutral, none, temperror or permerror",
    "spf_domain": "The domain that passed SPF, or nothing",
    "dkim": "The best signature's result: pass, temperror, fail, policy, permerror or none",
    "dkim_domains": "The domains whose signatures passed",
    "dmarc": "pass, fail, none, temperror or permerror",
    "dmarc_policy": "What the From domain asks for failing mail: none, quarantine, reject, or nothing",
    "sender_authenticated": "SPF or DKIM passed for the From domain",
    "sender_forged": "Authentication failed for the From domain",
    "sender_unverified": "A DNS failure hid whether the From domain is authenticated",
    "envelope_forged": "Authentication failed for the envelope sender's domain",
    "authentication_results": "The results as the header gives them",
}
_DKIM_FROM_BEST = ("pass", "temperror", "fail", "policy", "permerror", "neutral")


def facts_from(
    message: Message,
    author: str,
    spf_checks: list[Check],
    dkim_checks: list[Check],
    found: dmarc.Policy | None,
    upstream_dmarc: str | None,
) -> dict[str, Any]:
    checks, policy = spf_checks + dkim_checks, found or dmarc.Policy()
    aligned = dmarc.aligned_results(checks, author, policy)
    result = upstream_dmarc or (dmarc.judge(aligned, policy, bool(spf_checks)) if found else "temperror")
    authenticated = result == "pass" or ("pass" in aligned and result != "fail")
    if len(message.raw_header_values("from")) > 1 and result != "fail":  # a reader may be shown the other
        result, authenticated = "permerror", False
    spf_check = spf_checks[0] if spf_checks else Check("spf", "none")
    dkim_results = {check.result for check in dkim_checks}
    shown = [spf_check, *(dkim_checks or [Check("dkim", "none")]), Check("dmarc", result, author)]
    return {
        "spf": spf_check.result,
        "spf_domain": spf_check.domain if spf_check.result == "pass" else "",
        "dkim": next((word for word in _DKIM_FROM_BEST if word in dkim_results), "none"),
        "dkim_domains": sorted({check.domain for check in dkim_checks if check.result == "pass"}),
        "dmarc": result,
        "dmarc_policy": policy.request,
        "sender_authenticated": authenticated,
        "sender_forged": result == "fail" or (not authenticated and _failed(aligned)),
        "sender_unverified": not authenticated and "temperror" in aligned,
        "envelope_forged": _failed(dmarc.aligned_results(checks, spf_check.domain, dmarc.Policy())),
        "authentication_results": "; ".join(map(str, shown)),
    }


def _failed(aligned: set[str]) -> bool:
    """Something failed for a domain, and nothing passed or might have."""
    return bool(aligned & {"fail", "softfail"}) and not aligned & {"pass", "temperror"}
