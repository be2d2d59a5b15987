"""One lesson: somebody's word that a message is spam or ham."""

import time
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import msgspec

from filterd.message import Message
from filterd.scan import Scan
from filterd.verdict import Facts


class Source(StrEnum):
    CLI = "cli"
    IMPORT = "import"
    HTTP = "http"
    MAIL = "mail"
    SPAMD = "spamd"
    CONSOLE = "console"
    RELEASE = "release"
    CONFIDENT = "confident"  # scored clearly, and nobody objected
    ANSWERED = "answered"  # a local user replied to it
    TRAP = "trap"

    @property
    def automatic(self) -> bool:
        return self in (Source.CONFIDENT, Source.ANSWERED, Source.TRAP)


class Label(msgspec.Struct, frozen=True):
    spam: bool
    source: Source = Source.CLI
    user: str | None = None  # the reporter; None speaks for everyone
    weight: float = 1.0
    created: float = msgspec.field(default_factory=time.time)


class Lesson(NamedTuple):
    message: Message
    facts: Facts
    label: Label
    scan_id: str | None = None  # set if it is the message as history keeps it

    @classmethod
    def of(cls, scan: Scan, label: Label) -> "Lesson":
        return cls(scan.message, scan.facts, label, scan.id)

    def as_reporters(self) -> Message:
        """The part that is kept, addressed to the reporter alone."""
        recipients = (self.label.user,) if self.label.user else ()
        envelope = msgspec.structs.replace(self.message.envelope, recipients=recipients)
        return Message(self.message.scanned, envelope, digest=self.message.digest)


class Change(StrEnum):
    """What a label did to the log."""

    ADDED = "added"
    REPLACED = "replaced"
    REPEATED = "repeated"
    OUTRANKED = "outranked"  # it was automatic, and a person has spoken


def judge(new: Label, others: Sequence[Label]) -> tuple[Change, list[Label]]:
    """What `new` does, given the message's other labels, and which of them it displaces."""
    if new.source.automatic and any(not old.source.automatic for old in others):
        return Change.OUTRANKED, []
    displaced = [old for old in others if old.source.automatic or old.user == new.user]
    for old in displaced:
        if new.source is Source.CONFIDENT or (old.spam == new.spam and _rank(old) >= _rank(new)):
            return Change.REPEATED, []
    return Change.REPLACED if displaced else Change.ADDED, displaced


def _rank(label: Label) -> int:
    return 0 if label.source is Source.CONFIDENT else 1 if label.source.automatic else 2
