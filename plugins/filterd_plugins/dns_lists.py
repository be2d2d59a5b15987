"""Asks DNS block and allow lists (RFC 5782) about the client and the domains of links."""

import asyncio
import logging
import time
from ipaddress import ip_address, ip_network
from typing import Annotated, Literal

from msgspec import Meta

from filterd import (
    Config,
    DnsError,
    DnsTimeoutError,
    Facts,
    Manifest,
    Message,
    Network,
    Reason,
    Resolver,
    Settings,
    Vote,
    hook,
    in_networks,
)

log = logging.getLogger("filterd")
SHARE_OF_DEADLINE = 0.8  # the rest is room for a busy loop
WARN_EVERY = 600
ANSWERS = (ip_network("127.0.0.0/8"),)
# How Spamhaus, Validity, URIBL, SURBL and DNSWL turn a resolver away or reject a question.
REFUSALS = tuple(map(ip_network, ("127.255.255.0/24", "127.0.0.1", "127.0.0.255", "127.0.1.255")))
ALLOW_LIST_REFUSALS = (ip_network("127.0.10.0/24"),)
_PRIVATE = (
    "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 169.254.0.0/16 127.0.0.1 ::1 fc00::/7 fe80::/10"
)
PRIVATE = tuple(map(ip_network, _PRIVATE.split()))
Answer = tuple[str, ...] | DnsError


class DnsList(Settings):
    zone: Annotated[str, Meta(pattern=r"^([A-Za-z0-9_-]{1,63}\.)*[A-Za-z0-9_-]{1,63}\.?\Z")]
    checks: Literal["client", "urls"] = "client"
    score: float = 3.0  # below zero for an allow list
    codes: tuple[Network, ...] = ANSWERS
    mask: Annotated[int, Meta(ge=1, le=255)] | None = None
    refusals: tuple[Network, ...] = ()

    def __post_init__(self) -> None:
        if not self.codes or not all(in_networks(str(code[0]), ANSWERS) for code in self.codes):
            raise ValueError("'codes' must lie in 127.0.0.0/8, such as 127.0.0.2 or 127.0.0.4/30")
        if any(code.subnet_of(refusal) for code in self.codes for refusal in REFUSALS):  # type: ignore[arg-type]
            raise ValueError("one of the 'codes' is how lists refuse a question, so it is never a listing")

    def refuses(self, code: str) -> bool:
        refusals = REFUSALS + self.refusals + (ALLOW_LIST_REFUSALS if self.score < 0 else ())
        return in_networks(code, refusals) or not in_networks(code, ANSWERS)

    def lists(self, answer: Answer) -> bool:
        if isinstance(answer, DnsError) or any(map(self.refuses, answer)):
            return False
        codes = (code for code in answer if in_networks(code, self.codes))
        return any(self.mask is None or int(ip_address(code)) & self.mask for code in codes)

    def trouble(self, answer: Answer) -> str:
        if isinstance(answer, DnsError):
            return str(answer)
        refusal = next(filter(self.refuses, answer), None)
        return (
            f"it refuses with {refusal}; ask it through a resolver of your own (dns.servers)"
            if refusal
            else ""
        )


class DnsListsSettings(Settings):
    lists: dict[str, DnsList]
    max_domains: Annotated[int, Meta(ge=1, le=100)] = 10


manifest = Manifest(
    settings=DnsListsSettings,
    facts={
        "client_blocklists": "The names of the block lists that list the client",
        "url_blocklists": "The names of the block lists that list a link's domain",
        "allowlists": "The names of the allow lists that list the client, or the domain of every link",
        "silent_lists": "The names of the lists that could not be asked, since no DNS server answered",
        "dns_listings": "For each list that hit, the address or domain that it lists",
    },
)


@hook
def setup() -> dict[str, float]:
    """The state says when each list may next be warned of."""
    return {}


@hook
async def gather(
    message: Message, resolver: Resolver, settings: DnsListsSettings, state: dict[str, float], config: Config
) -> Facts:
    subjects = {"client": _client(message, config), "urls": _domains(message)}
    asked = {name: subjects[each.checks][: settings.max_domains] for name, each in settings.lists.items()}
    names = {_question(subject, settings.lists[name]) for name in asked for subject in asked[name]}
    answers = await _ask(resolver, names, SHARE_OF_DEADLINE * config.plugin_deadline)
    hits, silent = {}, []
    for name, each in settings.lists.items():
        own = {subject: answers[_question(subject, each)] for subject in asked[name]}
        listed = [subject for subject, answer in own.items() if each.lists(answer)]
        # Anybody can add one reputable link to spam.
        if listed and (each.score >= 0 or listed == subjects[each.checks]):
            hits[name] = listed[0]
        if own and all(isinstance(answer, DnsTimeoutError) for answer in own.values()):
            silent.append(name)
        trouble = next(filter(None, map(each.trouble, own.values())), None)
        if trouble and state.get(name, 0) <= time.monotonic():
            state[name] = time.monotonic() + WARN_EVERY
            log.warning("DNS list %s gives no listings: %s", name, trouble)
    blocks = {name: settings.lists[name].checks for name in hits if settings.lists[name].score >= 0}
    return {
        "client_blocklists": [name for name in blocks if blocks[name] == "client"],
        "url_blocklists": [name for name in blocks if blocks[name] == "urls"],
        "allowlists": [name for name in hits if name not in blocks],
        "silent_lists": silent,
        "dns_listings": hits,
    }


@hook
def screen(facts: Facts, settings: DnsListsSettings) -> Vote | None:
    """Reasons leave out the zone, whose name may hold a subscriber's key."""
    reasons = []
    for name, each in settings.lists.items():
        if subject := facts.get("dns_listings", {}).get(name):
            kind = "allow" if each.score < 0 else "block"
            reasons.append(Reason(f"A DNS {kind} list names", name, each.score, subject))
        elif each.score < 0 and name in facts.get("silent_lists", ()):
            # Mail that the list would have saved must not be junked because our DNS is down.
            reasons.append(Reason(f"DNS is down, so the benefit of the doubt from {name}", points=each.score))
    return Vote(sum(reason.points or 0 for reason in reasons), tuple(reasons)) if reasons else None


@hook
async def diagnose(resolver: Resolver, settings: DnsListsSettings, config: Config) -> list[str]:
    """Asks for the test entries of RFC 5782, 5."""
    problems = []
    for name, each in settings.lists.items():
        present, absent = ("127.0.0.2", "127.0.0.1") if each.checks == "client" else ("test", "invalid")
        probes = [_question(subject, each) for subject in (absent, present, "127.0.0.2")]
        answers = await _ask(resolver, set(probes), config.plugin_deadline)
        if trouble := each.trouble(answers[probes[1]]) or each.trouble(answers[probes[0]]):
            problems.append(f"The list {name} cannot be used: {trouble}.")
        elif answers[probes[0]]:
            problems.append(f"The list {name} lists {absent}, so it lists everything: remove it.")
        elif not any(answers[probe] and not each.trouble(answers[probe]) for probe in probes[1:]):
            problems.append(
                f"The list {name} lacks its test entry, {present}: check its zone and dns.servers."
            )
    return problems


def _client(message: Message, config: Config) -> list[str]:
    ip = message.envelope.client_ip
    return [ip] if ip and not in_networks(ip, PRIVATE + config.trusted_relays) else []


def _domains(message: Message) -> list[str]:
    """What a reader can click comes first. Domain lists take no IP addresses."""
    urls = sorted(message.urls, key=lambda url: (url.kind == "image", url.kind == "link" and not url.text))
    domains = dict.fromkeys(url.registered_domain for url in urls)
    return [domain for domain in domains if "." in domain and not domain.rpartition(".")[2].isdigit()]


def _question(subject: str, dns_list: DnsList) -> str:
    try:
        ip = ip_address(subject)
    except ValueError:
        return f"{subject}.{dns_list.zone}"
    reverse = (getattr(ip, "ipv4_mapped", None) or ip).reverse_pointer
    return f"{reverse.rsplit('.', 2)[0]}.{dns_list.zone}"


async def _ask(resolver: Resolver, names: set[str], seconds: float) -> dict[str, Answer]:
    async def ask(name: str) -> Answer:
        try:
            async with asyncio.timeout(seconds):
                return await resolver.lookup(name)
        except TimeoutError:
            return DnsTimeoutError("no DNS server answered in time")
        except DnsError as error:
            return error

    return dict(zip(names, await asyncio.gather(*map(ask, names)), strict=True))
