"""What the hooks are told about one message on its way through."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from xxhash import xxh3_64_intdigest

from filterd.config import Config
from filterd.convoy import Convoy
from filterd.learning.features import Features
from filterd.learning.label import Label
from filterd.learning.model import Model
from filterd.message import Message
from filterd.plugins import Plugin
from filterd.verdict import Facts, Verdict

if TYPE_CHECKING:
    from filterd.resolver import Resolver

_KEYED_BYTES = 1 << 16
_SUBJECT = re.compile(rb"Subject: .*")


class Context:
    label: Label
    expected: float
    verdict: Verdict
    convoy: Convoy | None = None
    waited = 0.0  # seconds, for the rest of the convoy

    def __init__(
        self,
        message: Message,
        config: Config,
        model: Model,
        resolver: "Callable[[], Resolver]",
        explain: bool,
    ) -> None:
        self.message, self.config, self.model, self.explain = message, config, model, explain
        self._resolver = resolver
        self.facts: Facts = MappingProxyType({})
        self.tokens: list[str] = []
        self.failures: dict[str, str] = {}
        self.key = message_key(message.raw)

    @cached_property
    def features(self) -> Features:
        return Features(self.message, self.tokens)

    @property
    def resolver(self) -> "Resolver":
        return self._resolver()

    @cached_property
    def recipients_by_user(self) -> dict[str | None, list[str]]:
        groups: dict[str | None, list[str]] = {}
        for recipient in self.message.envelope.recipients:
            groups.setdefault(self.config.users.identify(recipient), []).append(recipient)
        return groups

    @cached_property
    def users(self) -> Sequence[str | None]:
        return list(self.recipients_by_user) or [None]

    def arguments(self, names: Sequence[str], plugin: Plugin, user: str | None) -> dict[str, Any]:
        model = self.model.arrays.get(plugin.name, {})
        own = {"settings": plugin.settings, "state": plugin.state, "model": model, "user": user}
        return {name: own[name] if name in own else getattr(self, name) for name in names}


def message_key(raw: bytes) -> int:
    """Knows a message again without parsing it, by its subject and the end of its body.

    Other headers are left out, since a retry has a new Received, and may have a new signature or Message-ID.
    """
    subject, tail = _SUBJECT.search(raw, 0, _KEYED_BYTES), raw[-_KEYED_BYTES:]
    body = tail.partition(b"\r\n\r\n")[2] or tail.partition(b"\n\n")[2]
    return xxh3_64_intdigest(body, seed=xxh3_64_intdigest(subject[0] if subject else b"")) >> 1
