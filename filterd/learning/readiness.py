"""How ready the learners are, and what would help."""

import asyncio

from msgspec import Struct

from filterd.site import Site
from filterd.store import labels
from filterd.verdict import CountedVote

SAMPLE = 30  # of the newest labelled messages are tried on the learners
USEFUL, ENOUGH = 20, 200  # labels of each class


class Counts(Struct):
    spam: int
    ham: int
    automatic_spam: int
    automatic_ham: int


class LearnerState(Struct):
    name: str
    state: str  # silent, learning or ready
    detail: str


class Readiness(Struct):
    labels: Counts
    waiting: int  # labels not learned yet
    learners: list[LearnerState]
    advice: list[str]


async def readiness(site: Site) -> Readiness:
    totals = await asyncio.to_thread(labels.counts, site.store)
    counts = Counts(totals[True, False], totals[False, False], totals[True, True], totals[False, True])
    sample = await asyncio.to_thread(labels.newest_lessons, site.store, SAMPLE)
    votes: list[CountedVote] = []
    for lesson in sample:
        votes += (await site.rescan(lesson.as_reporters(), lesson.facts)).verdict.mildest.votes
        await asyncio.sleep(0)  # mail shares this loop
    fewest = min(counts.spam + counts.automatic_spam, counts.ham + counts.automatic_ham)
    learners = [
        _state(
            plugin.name, [vote.points for vote in votes if vote.plugin == plugin.name], len(sample), fewest
        )
        for plugin in site.pipeline.plugins
        if plugin.manifest.arrays
    ]
    waiting = await asyncio.to_thread(site.lag)
    return Readiness(counts, waiting, learners, _advice(counts, waiting))


def _state(name: str, points: list[float], tried: int, fewest: int) -> LearnerState:
    if not points:
        return LearnerState(name, "silent", "abstains: it has nothing to go on yet")
    usual = sum(map(abs, points)) / len(points)
    detail = (
        f"votes on {len(points)} of the {tried} newest labelled messages, with {usual:.1f} points on average"
    )
    return LearnerState(name, "ready" if fewest >= ENOUGH else "learning", detail)


def _advice(counts: Counts, waiting: int) -> list[str]:
    advice = []
    for name, taught, automatic in (
        ("spam", counts.spam, counts.automatic_spam),
        ("ham", counts.ham, counts.automatic_ham),
    ):
        if missing := max(ENOUGH - taught - automatic, USEFUL - taught, 0):
            advice.append(f"Teach it {missing} more {name}: filterd learn --{name} PATH")
    if waiting:
        advice.append(f"{waiting} labels are not learned yet. If that stays so, see the server's log.")
    return advice
