"""What the rows of a replay add up to. Pure. Rates are percentages, and None where a class is missing."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filterd.evaluation.replay import Row


class Voter(NamedTuple):
    votes: float | None  # the messages that it voted on
    share: float | None  # of all the points that were cast, for or against
    roca: float | None  # the 1-ROCA of its points alone


class Figures(NamedTuple):
    ham_delivered: int
    ham_junked: int
    spam_missed: int
    spam_junked: int
    rates: dict[str, float | None]
    voters: dict[str, Voter]


def measure(rows: Sequence[Row]) -> Figures:
    spam = np.array([row.spam for row in rows], bool)
    junked = np.array([row.junked for row in rows], bool)
    scores = np.array([row.score for row in rows])
    delivered, lost, missed, caught = np.bincount(2 * spam + junked, minlength=4).tolist()
    rates = {
        "1-ROCA": area_above_roc(scores, spam),
        "ham junked": _percent(lost, lost + delivered),
        "spam missed": _percent(missed, missed + caught),
        "missed at 0.1% junked": _missed_at(0.001, scores, spam),
        "precision": _percent(caught, caught + lost),
        "recall": _percent(caught, caught + missed),
    }
    return Figures(delivered, lost, missed, caught, rates, _voters(rows, spam))


def area_above_roc(scores: NDArray[np.float64], spam: NDArray[np.bool]) -> float | None:
    """The chance that a ham scores above a spam, with a tie as half."""
    ham = np.sort(scores[~spam])
    beaten = (ham.searchsorted(scores[spam], "left") + ham.searchsorted(scores[spam], "right")).sum() / 2
    pairs = len(ham) * int(spam.sum())
    return _percent(pairs - beaten, pairs)


def _missed_at(budget: float, scores: NDArray[np.float64], spam: NDArray[np.bool]) -> float | None:
    ham = np.sort(scores[~spam])
    if not len(ham):
        return None
    line = ham[math.ceil(len(ham) * (1 - budget)) - 1]
    return _percent((scores[spam] <= line).sum(), spam.sum())


def _voters(rows: Sequence[Row], spam: NDArray[np.bool]) -> dict[str, Voter]:
    names = sorted({name for row in rows for name in row.shares})
    points = {name: np.array([row.shares.get(name, 0.0) for row in rows]) for name in names}
    total = sum(np.abs(own).sum() for own in points.values())
    return {
        name: Voter(
            _percent(sum(name in row.shares for row in rows), len(rows)),
            _percent(np.abs(own).sum(), total),
            area_above_roc(own, spam),
        )
        for name, own in points.items()
    }


def _percent(part: float, whole: float) -> float | None:
    return float(100 * part / whole) if whole else None
