"""Checks SPF, DKIM and DMARC, and writes Authentication-Results. A DNS failure is never a "fail"."""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import Annotated, TypeVar

from msgspec import Meta

from filterd import (
    Config,
    DnsError,
    Facts,
    FilterdError,
    Header,
    Manifest,
    Message,
    Resolver,
    Settings,
    hook,
    in_networks,
)
from filterd_plugins.authentication import dkim, dmarc, spf
from filterd_plugins.authentication.facts import FACTS, facts_from
from filterd_plugins.authentication.results import Check, authserv_id, domain_of, parse_results

T = TypeVar("T")
HEADER = "Authentication-Results"
SHARE_OF_DEADLINE = 0.8  # the rest is room for a busy loop
Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_.-]+\Z")]


class AuthenticationSettings(Settings):
    authserv_id: Name | None = None
    trusted_upstreams: tuple[Name, ...] = ()


manifest = Manifest(settings=AuthenticationSettings, facts=FACTS, guards_local=True)


@hook
def setup(settings: AuthenticationSettings, config: Config) -> str:
    """The state is our authserv-id."""
    ours = authserv_id(settings.authserv_id or config.hostname)
    if ours in map(authserv_id, settings.trusted_upstreams):
        raise FilterdError(f"authentication: {ours} is filterd's own name; set authserv_id to another one")
    return ours


@hook
async def gather(
    message: Message, resolver: Resolver, settings: AuthenticationSettings, config: Config
) -> Facts:
    deadline = asyncio.get_running_loop().time() + SHARE_OF_DEADLINE * config.plugin_deadline
    author = domain_of(message.from_.domain)
    upstream = _upstream_checks(message, settings, config)
    # Begun at once, or a forger's own slow DNS could use up its time.
    disowned = asyncio.create_task(_disowned_by_spf(message, resolver, config, author, deadline))
    spf_checks, dkim_checks, policy = await asyncio.gather(
        _spf(message, resolver, config, upstream, deadline),
        _dkim(message, resolver, author, upstream, deadline),
        _or_none(dmarc.find_policy(resolver, author), deadline),
    )
    told = next((c.result for c in upstream if c.method == "dmarc" and c.domain in (author, "")), None)
    facts = facts_from(message, author, spf_checks, dkim_checks, policy, told)
    # Without DMARC, a forger who uses an envelope sender of their own has failed nothing yet.
    in_doubt = not (facts["sender_authenticated"] or facts["sender_unverified"])
    if in_doubt and policy and not policy.request:
        facts["sender_forged"] |= await disowned
    disowned.cancel()
    return facts


@hook
def conclude(
    message: Message, facts: Facts, settings: AuthenticationSettings, state: str, config: Config
) -> Header:
    """RFC 8601, 5: a header goes if it claims to be from inside the site, and did not come from there."""
    forged = {state, ""}
    if _came_directly(message, config):
        forged.update(map(authserv_id, settings.trusted_upstreams))
    value = f"{state}; {facts.get('authentication_results', 'none')}"
    return Header(HEADER, value, replaces=lambda incoming: authserv_id(incoming) in forged)


@hook
async def diagnose(resolver: Resolver) -> list[str]:
    try:
        await resolver.lookup("a.root-servers.net")
    except DnsError as error:
        return [f"{error}. Every check will be a temperror: set dns.servers to a recursive resolver."]
    return []


async def _or_none(work: Awaitable[T], deadline: float) -> T | None:
    try:
        async with asyncio.timeout_at(deadline):
            return await work
    except (DnsError, TimeoutError):
        return None


def _upstream_checks(message: Message, settings: AuthenticationSettings, config: Config) -> list[Check]:
    """Only the topmost header of a trusted name: any below it may have come with the message."""
    trusted = set(map(authserv_id, settings.trusted_upstreams))
    if not trusted or _came_directly(message, config):
        return []
    values = message.raw_header_values(HEADER)
    return next((parse_results(value) for value in values if authserv_id(value) in trusted), [])


def _came_directly(message: Message, config: Config) -> bool:
    """Mail that came straight from outside has passed no upstream."""
    return not message.envelope.relayed and _outside_client(message, config) is not None


def _outside_client(message: Message, config: Config) -> str | None:
    ip = message.envelope.client_ip
    return ip if ip and not in_networks(ip, config.trusted_relays) else None


def _envelope_sender(message: Message) -> str | None:
    sender = message.envelope.sender
    sender = message.header("return-path") if sender is None else sender
    return sender and sender.strip("<> ")


async def _spf(
    message: Message, resolver: Resolver, config: Config, upstream: Sequence[Check], deadline: float
) -> list[Check]:
    """Empty if there is nothing to check: no client from outside, or no word of the sender."""
    if told := [check for check in upstream if check.method == "spf"]:
        return [min(told, key=lambda check: check.is_helo)]
    ip, helo, sender = (
        _outside_client(message, config),
        message.envelope.helo or "",
        _envelope_sender(message),
    )
    if not ip or sender is None:
        return []
    domain = domain_of(sender or helo)
    if "." not in domain or (sender and "@" not in sender):  # RFC 7208, 4.3
        return [Check("spf", "none", is_helo=not sender)]
    # pyspf splits at the first @, which a quoted local part may hold.
    mailbox = f"{sender.rpartition('@')[0].replace('@', '')}@{domain}"
    result = await _or_none(spf.check_host(resolver, ip, mailbox, helo), deadline)
    return [Check("spf", result or "temperror", domain, is_helo=not sender)]


async def _disowned_by_spf(
    message: Message, resolver: Resolver, config: Config, author: str, deadline: float
) -> bool:
    """Whether the From domain's SPF record forbids the client. It is for envelopes: only -all counts."""
    sender = _envelope_sender(message)
    if sender is None or domain_of(sender) == author or "." not in author:
        return False
    ip, helo = _outside_client(message, config), message.envelope.helo or ""
    return (
        ip is not None
        and await _or_none(spf.check_host(resolver, ip, f"@{author}", helo), deadline) == "fail"
    )


async def _dkim(
    message: Message, resolver: Resolver, author: str, upstream: Sequence[Check], deadline: float
) -> list[Check]:
    if told := [check for check in upstream if check.method == "dkim"]:
        return told[: dkim.MAX_SIGNATURES]
    verifier = dkim.Verifier(message, resolver)
    signatures = verifier.signatures(author)
    results = await asyncio.gather(*(_or_none(verifier.verify(each), deadline) for each in signatures))
    return [Check("dkim", word or "temperror", s.domain) for s, word in zip(signatures, results, strict=True)]
