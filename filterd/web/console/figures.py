"""The geometry of the charts, and the marks in a message's text. Pure. Positions are percentages."""

import math
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import accumulate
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


def evidence(*verdicts: Verdict) -> dict[str, str]:
    """The words that counted, in lower case, each with the side that it counted for."""
    sides: dict[str, str] = {}
    for counted in (
        counted for verdict in verdicts for result in verdict.results for counted in result.votes
    ):
        for reason in counted.vote.reasons:
            if not (counted.shadow or reason.shadow):
                is_spam = reason.points > 0 if reason.points else counted.vote.is_spam
                for words in re.split(", | … ", reason.evidence):
                    sides.setdefault(" ".join(words.lower().split()), "spam" if is_spam else "ham")
    sides.pop("", None)
    return sides


def marked(text: str, sides: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The text in pieces, each with its side, or with "" if it did not count."""
    phrases = sorted(list(sides)[:MAX_MARKED], key=len, reverse=True)
    pattern = "|".join(map(_pattern, phrases)) or "(?!)"
    for place, piece in enumerate(re.split(f"({pattern})", text, flags=re.IGNORECASE)):
        yield piece, sides.get(" ".join(piece.lower().split()), "") if place % 2 else ""


def _pattern(phrase: str) -> str:
    """A short word is marked only where it stands alone, or "in" would light up half the text."""
    pattern = r"\s+".join(map(re.escape, phrase.split()))
    return rf"\b{pattern}\b" if len(phrase) < 5 and phrase.isascii() and phrase.isalnum() else pattern
