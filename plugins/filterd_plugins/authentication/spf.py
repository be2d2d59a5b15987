"""SPF (RFC 7208). pyspf blocks on DNS, so it is run on the answers in hand, and again after each new one."""

import asyncio
from typing import Any

import spf

from filterd import DnsError, DnsTimeoutError, RecordType, Resolver

MAX_RECORD = 4096  # RFC 7208, 3.4 asks for 450 bytes
Question = tuple[str, RecordType]
Answers = dict[Question, tuple[str, ...] | DnsError]


class _Unanswered(Exception):
    """Its arguments are the questions to ask."""


class _Evaluation(spf.query):  # type: ignore[misc]
    def __init__(self, ip: str, sender: str, helo: str, resolver: Resolver, answers: Answers) -> None:
        super().__init__(ip, sender, helo)
        self.resolver, self.answers = resolver, answers

    def need(self, *questions: Question) -> None:
        for question in questions:
            if question not in self.answers and (records := self.resolver.cached(*question)) is not None:
                self.answers[question] = records
        if missing := [question for question in questions if question not in self.answers]:
            raise _Unanswered(*missing)

    def dns(self, name: str, qtype: RecordType, ignore_void: bool = False) -> list[Any]:
        self.need((name, qtype))
        records = self.answers[name, qtype]
        if isinstance(records, DnsError):
            raise spf.TempError(records) from records
        if not records and not ignore_void:
            self.void_lookups += 1
            if self.void_lookups > spf.MAX_VOID_LOOKUPS:
                raise spf.PermError("too many void lookups")
        return [(record.encode(),) for record in records] if qtype == "TXT" else list(records)

    def dns_spf(self, domain: str) -> Any:
        record = super().dns_spf(domain)
        if record and len(record) > MAX_RECORD:
            raise spf.PermError("the record is too long")
        return record

    def dns_mx(self, domainname: str) -> list[str]:
        hosts = self.dns(domainname, "MX")
        if len(hosts) > spf.MAX_MX:
            raise spf.PermError("too many MX records")
        return [address for _, addresses in self.addresses(hosts) for address in addresses]

    def validated_ptrs(self) -> list[str]:
        """Section 5.5: a broken reverse zone matches nothing. Silence may be our own DNS, though."""
        try:
            found = self.addresses(self.dns_ptr(self.i)[: spf.MAX_PTR], skip_broken=True)
        except spf.TempError as error:
            if isinstance(error.__cause__, DnsTimeoutError):
                raise
            return []
        return [host for host, addresses in found if self.cidrmatch(addresses, self.cidrmax)]

    def addresses(self, hosts: list[str], skip_broken: bool = False) -> list[tuple[str, list[str]]]:
        """Asked all at once. A host without IPv6 is no void lookup: section 4.6.4 counts terms."""
        self.need(*((host, self.A) for host in hosts))
        usable = (
            host for host in hosts if not (skip_broken and type(self.answers[host, self.A]) is DnsError)
        )
        return [(host, self.dns(host, self.A, ignore_void=True)) for host in usable]

    def get_explanation(self, spec: str) -> None:
        """Nobody is shown a domain's exp= text, so it is not fetched."""


async def check_host(resolver: Resolver, ip: str, sender: str, helo: str) -> str:
    """The result word. An empty `sender` checks the HELO name."""
    answers: Answers = {}

    async def ask(question: Question) -> None:
        try:
            answers[question] = await resolver.lookup(*question)
        except DnsError as error:
            answers[question] = error

    while True:
        try:
            return str(_Evaluation(ip, sender, helo, resolver, answers).check()[0])
        except _Unanswered as unanswered:
            questions = unanswered.args
        except (spf.PermError, ValueError, LookupError, TypeError, AssertionError):
            return "permerror"  # pyspf trips over some malformed macros
        await asyncio.gather(*map(ask, questions))
