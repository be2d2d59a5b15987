"""What plugins say of a message, and what filterd concludes."""

import math
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec import Struct

JUNK_LINE = 5.0
Facts = Mapping[str, Any]


class Action(StrEnum):
    """From the mildest to the harshest."""

    ACCEPT = "accept"
    JUNK = "junk"
    QUARANTINE = "quarantine"
    REJECT = "reject"


class Reason(Struct, frozen=True, array_like=True):
    """One ground for a vote. A `name` is listed in the X-Spam-Status header and counted in statistics."""

    text: str
    name: str = ""
    points: float | None = None
    evidence: str = ""  # the part of the message that counted
    shadow: bool = False

    def __str__(self) -> str:
        points = "" if self.points is None else f" ({self.points:+.1f})"
        label = f"{self.name}{points}{' (shadow)' if self.shadow else ''}".strip()
        evidence = f' "{self.evidence}"' if self.evidence else ""
        return ": ".join(filter(None, (label, f"{self.text}{evidence}".strip())))


class Vote(Struct, frozen=True, array_like=True):
    """A plugin's opinion: SPAM when `score` is above zero, else HAM."""

    score: float
    reasons: tuple[Reason, ...] = ()
    action: Action | None = None  # decides outright
    recipients: frozenset[str] | None = None  # as the envelope spells them; None is everyone
    as_written: bool = False  # the points count as they are, though the plugin's other votes are weighed
    rescues: bool = False  # counts only as far as it takes to keep the weighed votes from junking

    def __post_init__(self) -> None:
        if not math.isfinite(self.score):
            raise ValueError(f"a vote's score must be a finite number, not {self.score}")

    @classmethod
    def spam(cls, strength: float, *reasons: Reason | str, action: Action | None = None) -> "Vote":
        return cls(abs(float(strength)), _as_reasons(reasons), action and Action(action))

    @classmethod
    def ham(cls, strength: float, *reasons: Reason | str, action: Action | None = None) -> "Vote":
        return cls(-abs(float(strength)), _as_reasons(reasons), action and Action(action))

    @property
    def is_spam(self) -> bool:
        return self.action is not Action.ACCEPT if self.action else self.score > 0


def _as_reasons(reasons: Iterable[Reason | str]) -> tuple[Reason, ...]:
    return tuple(reason if isinstance(reason, Reason) else Reason(str(reason)) for reason in reasons)


class CountedVote(Struct, frozen=True, array_like=True):
    """A vote with the points that it added to the score."""

    plugin: str
    vote: Vote
    points: float
    shadow: bool = False

    def as_dict(self) -> dict[str, Any]:
        return {
            "plugin": self.plugin,
            "vote": "SPAM" if self.vote.is_spam else "HAM",
            "score": round(self.points, 4),
            "reasons": [str(reason) for reason in self.vote.reasons],
            **({"shadow": True} if self.shadow else {}),
        }


class Result(Struct, frozen=True, array_like=True):
    """The outcome for the recipients who got the same votes. The votes' points add up to the score."""

    recipients: tuple[str, ...]
    score: float
    action: Action
    votes: tuple[CountedVote, ...] = ()
    tag_subject: bool = False

    @property
    def is_spam(self) -> bool:
        return self.action is not Action.ACCEPT

    @property
    def label(self) -> str:
        return "SPAM" if self.is_spam else "HAM"

    @property
    def shown_score(self) -> str:
        """To one decimal place, but never rounded up to the junk line."""
        return f"{self.score if self.is_spam else min(self.score, JUNK_LINE - 0.1):z.1f}"

    def vote_of(self, plugin: str) -> Vote | None:
        return next((counted.vote for counted in self.votes if counted.plugin == plugin), None)

    @property
    def tests(self) -> list[str]:
        """The names of the reasons that counted."""
        reasons = (reason for counted in self.votes if not counted.shadow for reason in counted.vote.reasons)
        return [reason.name for reason in reasons if reason.name and not reason.shadow]


class Header(NamedTuple):
    """A header for filterd to add. Incoming ones of that name go if `replaces` is true of their value."""

    name: str
    value: str
    replaces: Callable[[str], bool] | None = None


class Verdict(Struct, frozen=True, array_like=True):
    results: tuple[Result, ...]
    failures: dict[str, str] = {}

    @property
    def mildest(self) -> Result:
        """The answer of a door that can carry only one."""
        if len(self.results) == 1:
            return self.results[0]
        return min(self.results, key=lambda result: (list(Action).index(result.action), result.score))

    @property
    def hits(self) -> set[str]:
        """The names of all reasons, for any recipient, shadow ones too."""
        votes = (counted.vote for result in self.results for counted in result.votes)
        return {reason.name for vote in votes for reason in vote.reasons if reason.name}

    def as_dict(self) -> dict[str, Any]:
        result = self.mildest
        by_recipient = {
            recipient: {"verdict": each.label, "score": each.score, "action": each.action.value}
            for each in self.results
            for recipient in each.recipients
        }
        return {
            "verdict": result.label,
            "score": result.score,
            "action": result.action.value,
            "votes": [counted.as_dict() for counted in result.votes],
            "failures": self.failures,
            "recipients": by_recipient,
        }
