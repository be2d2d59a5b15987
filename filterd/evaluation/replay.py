"""Replays labelled mail through an untrained filter, with the feedback that its users would give."""

import random
from collections import deque
from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple

from filterd.evaluation.corpus import Sample
from filterd.evaluation.simulation import MESSAGES_A_DAY, Simulation
from filterd.learning.label import Label, Source
from filterd.pipeline import Pipeline
from filterd.scan import Scan

IMPORTED = 1000
MISSED_SPAM_REPORTED, JUNKED_HAM_RESCUED, HAM_DISLIKED = 0.5, 0.2, 0.01


class Row(NamedTuple):
    """How one message was judged before its label was known."""

    spam: bool
    score: float
    junked: bool
    shares: dict[str, float] = {}  # noqa: RUF012  (points by voter)
    failed: tuple[str, ...] = ()  # plugins


async def replay(
    pipeline: Pipeline, samples: Iterable[Sample], feedback: str, users: int = 0
) -> AsyncIterator[Row]:
    """With no `users`, each report speaks for everyone."""
    site, dice, addressees = Simulation(pipeline), random.Random(0), random.Random(1)
    waiting: deque[tuple[Scan, bool | None, str | None]] = deque()
    is_realistic = feedback not in ("full", "none")
    for number, (spam, raw) in enumerate(samples):
        user = f"user{addressees.randrange(users)}@example.org" if users else None
        message = site.arrive(raw, user)
        if is_realistic and number < IMPORTED:
            await site.teach(message, {}, Label(spam, Source.IMPORT, created=site.now))
            continue
        scan = await site.scan(message)
        yield (row := _row(spam, scan))
        if feedback == "full":
            await site.teach(message, scan.facts, Label(spam, Source.HTTP, user, created=site.now))
        elif is_realistic:
            waiting.append((scan, _report(row, feedback, dice.random()), user))
            if len(waiting) > MESSAGES_A_DAY:
                old, said, reporter = waiting.popleft()
                if said is not None:
                    label = Label(said, Source.HTTP, reporter, created=site.now)
                    await site.teach(old.message, old.facts, label)
            await site.deliver(scan)


async def hold_out(pipeline: Pipeline, samples: Iterable[Sample], trained: int) -> AsyncIterator[Row]:
    """Learns the first messages, and judges the rest with the model frozen."""
    site = Simulation(pipeline)
    for number, (spam, raw) in enumerate(samples):
        message = site.arrive(raw)
        if number < trained:
            await site.teach(message, {}, Label(spam, Source.IMPORT, created=site.now))
        else:
            yield _row(spam, await site.scan(message))


def _report(row: Row, feedback: str, chance: float) -> bool | None:
    """Whether the reader says that the message is spam. None if they say nothing."""
    if feedback == "silent":
        return None
    if row.spam:
        return True if not row.junked and chance < MISSED_SPAM_REPORTED else None
    if row.junked:
        return False if feedback == "reports" and chance < JUNKED_HAM_RESCUED else None
    return True if chance < HAM_DISLIKED else None


def _row(spam: bool, scan: Scan) -> Row:
    result = scan.verdict.mildest
    shares: dict[str, float] = {}
    for counted in result.votes:
        shares[counted.plugin] = shares.get(counted.plugin, 0.0) + counted.points
    return Row(spam, result.score, result.is_spam, shares, tuple(scan.verdict.failures))
