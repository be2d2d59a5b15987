"""The DNS resolver that all plugins of a process share. It caches, and asks each question once at a time."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from filterd.config import DnsSettings
from filterd.errors import FilterdError

if TYPE_CHECKING:
    from filterd.resolver.stub import StubResolver

RecordType = Literal["A", "AAAA", "MX", "PTR", "TXT"]
_Question = tuple[str, RecordType]
CACHE_BYTES = 16 << 20
MAX_TTL = 3600
FAILURE_TTL = 2  # RFC 9520, 3.2


class DnsError(FilterdError):
    """DNS cannot tell for now. That says nothing of whether the name exists."""


class DnsTimeoutError(DnsError):
    """No server answered at all."""


class _Entry(NamedTuple):
    outcome: tuple[str, ...] | DnsError
    expires: float
    size: int


def _question(name: str, kind: RecordType) -> _Question:
    return name.lower().removesuffix("."), kind


class Resolver:
    def __init__(self, settings: DnsSettings) -> None:
        self.settings = settings
        self._cache: OrderedDict[_Question, _Entry] = OrderedDict()
        self._cached_bytes = 0
        self._asking: dict[_Question, asyncio.Task[_Entry]] = {}

    async def lookup(self, name: str, kind: RecordType = "A") -> tuple[str, ...]:
        """The records as text: none if the name has none, does not exist or is malformed. Raises DnsError.

        A TXT record's strings are joined. MX and PTR give host names, MX by preference.
        """
        question = _question(name, kind)
        if not (entry := self._fresh(question)):
            if question not in self._asking:
                self._asking[question] = asyncio.create_task(self._ask(question))
            # A caller that gives up must not take the answer from the others.
            entry = await asyncio.shield(self._asking[question])
        if isinstance(entry.outcome, DnsError):
            raise type(entry.outcome)(*entry.outcome.args)
        return entry.outcome

    def cached(self, name: str, kind: RecordType = "A") -> tuple[str, ...] | None:
        """What `lookup` would give without waiting, or None. For code that cannot await."""
        entry = self._fresh(_question(name, kind))
        return entry.outcome if entry and isinstance(entry.outcome, tuple) else None

    async def query(self, name: str, kind: RecordType) -> tuple[Sequence[str], float]:
        """The one step that uses the network: the records, and for how many seconds they hold."""
        return await self._stub.query(name, kind)

    @cached_property
    def _stub(self) -> "StubResolver":
        from filterd.resolver.stub import StubResolver

        return StubResolver(self.settings)

    def _fresh(self, question: _Question) -> _Entry | None:
        entry = self._cache.get(question)
        return entry if entry and entry.expires > time.monotonic() else None

    async def _ask(self, question: _Question) -> _Entry:
        outcome: tuple[str, ...] | DnsError
        try:
            records, ttl = await self.query(*question)
            outcome = tuple(records)
        except DnsError as error:
            records, ttl, outcome = (), FAILURE_TTL, type(error)(*error.args)  # without its frames
        finally:
            del self._asking[question]
        size = 400 + len(question[0]) + sum(60 + len(record) for record in records)
        entry = _Entry(outcome, time.monotonic() + min(ttl, MAX_TTL), size)
        self._remember(question, entry)
        return entry

    def _remember(self, question: _Question, entry: _Entry) -> None:
        if expired := self._cache.pop(question, None):
            self._cached_bytes -= expired.size
        self._cache[question] = entry
        self._cached_bytes += entry.size
        while self._cached_bytes > CACHE_BYTES:
            self._cached_bytes -= self._cache.popitem(last=False)[1].size
