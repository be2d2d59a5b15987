"""The geometry of the charts, and the marks in a message's text. Pure. Positions are percentages."""

import math
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import accumulate, islice
from typing import NamedTuple

from filterd.store.statistics import Hour
from filterd.verdict import JUNK_LINE, Action, CountedVote, Result, Verdict

MAX_MARKED = 64  # different pieces of evidence


class Column(NamedTuple):
    start: float
    ham: int
    spam: int


class Chart(NamedTuple):
    columns: list[Column]
    top: int  # a round number that no column exceeds


class Bar(NamedTuple):
    counted: CountedVote
    left: float
    width: float


class Waterfall(NamedTuple):
    """Each bar starts where the one before it ended, so the last ends at the score."""

    bars: list[Bar]
    zero: float
    junk_line: float
    score: float


class Mark(NamedTuple):
    side: str  # spam or ham
    whole: bool  # a learner counts whole words, and a rule may hit inside one


def when(moment: float, form: str = "%b %d %H:%M") -> str:
    return datetime.fromtimestamp(moment).strftime(form)


def chart(hours: Iterable[Hour], start: int, step: int, count: int) -> Chart:
    totals = [[0, 0] for _ in range(count)]
    for hour in hours:
        if 0 <= (place := (hour.start - start) // step) < count:
            totals[place][hour.action != Action.ACCEPT] += hour.messages
    tallest = max(2, *map(sum, totals))
    unit = 10 ** int(math.log10(tallest))
    top = next(factor * unit for factor in (1, 2, 4, 6, 8, 10) if factor * unit >= tallest)
    return Chart([Column(start + place * step, *pair) for place, pair in enumerate(totals)], top)


def waterfall(result: Result) -> Waterfall:
    sums = list(accumulate((counted.points for counted in result.votes), initial=0.0))
    low, high = min(sums) - 0.5, max(*sums, JUNK_LINE) + 0.5

    def place(points: float) -> float:
        return round(100 * (points - low) / (high - low), 2)

    bars = [
        Bar(counted, place(min(before, after)), round(abs(place(after) - place(before)), 2))
        for counted, before, after in zip(result.votes, sums, sums[1:], strict=False)
    ]
    return Waterfall(bars, place(0), place(JUNK_LINE), place(sums[-1]))


def evidence(*verdicts: Verdict) -> dict[str, Mark]:
    """The phrases that counted, in lower case."""
    marks: dict[str, Mark] = {}
    votes = (counted for verdict in verdicts for result in verdict.results for counted in result.votes)
    for counted in votes:
        for reason in counted.vote.reasons:
            if not (counted.shadow or reason.shadow):
                is_spam = reason.points > 0 if reason.points else counted.vote.is_spam
                for phrase in filter(str.strip, re.split(", | … ", reason.evidence)):
                    marks.setdefault(_plain(phrase), Mark("spam" if is_spam else "ham", not reason.name))
    return dict(islice(marks.items(), MAX_MARKED))


def marked(text: str, marks: dict[str, Mark]) -> Iterator[tuple[str, str]]:
    """The text in pieces, each with its side, or with "" if it did not count."""
    patterns = [_pattern(phrase, marks[phrase]) for phrase in sorted(marks, key=len, reverse=True)]
    for place, piece in enumerate(re.split(f"({'|'.join(patterns) or '(?!)'})", text, flags=re.IGNORECASE)):
        mark = marks.get(_plain(piece)) if place % 2 else None
        yield piece, mark.side if mark else ""


def _plain(phrase: str) -> str:
    return " ".join(phrase.lower().split())


def _pattern(phrase: str, mark: Mark) -> str:
    pattern = r"\s+".join(map(re.escape, phrase.split()))
    # Other scripts may have no gaps between their words.
    return rf"\b{pattern}\b" if mark.whole and phrase.isascii() and phrase.isalnum() else pattern
