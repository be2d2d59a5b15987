"""Learns what each weighed voter counts for, and puts the sum on the scale of points.

The weights are a small Bayesian logistic regression on the votes that were cast before each label was known.
Every weight starts at 1, so a vote counts as written until the labels show better.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from filterd.learning import trust
from filterd.learning.label import Label
from filterd.learning.model import Array, Arrays
from filterd.learning.settings import LearningSettings
from filterd.verdict import JUNK_LINE

COMBINER = "(combiner)"
POINTS = 2.5  # for each unit of log-odds
USUAL_BUDGET = 0.001  # of ham scores above the junk line, when the weights are calibrated
FIRST_VARIANCE, DRIFT = 0.1, 1e-5  # of a weight: at the start, and added with each label
WARM_UP = 10  # labels of each class, before a weight moves
RECENT = 10  # labels, over which their fairness is judged
CAUTION = 0.2  # points by which each junked ham raises the line
REACH, REACH_FROM = 0.28, 10.0  # the line rises by this share of what spam usually scores above so much
REACH_MEMORY = 25  # spam messages
_HAM, _SPAM, _UNFAIRNESS, _USUAL_SPAM, _RAISED = range(5)


def squash(points: float) -> float:
    """Leaves all up to the junk line as it is, and bends the rest toward twice that. Order is kept."""
    size = abs(points)
    return points if size <= JUNK_LINE else math.copysign(JUNK_LINE * (2 - JUNK_LINE / size), points)


def chance(points: float) -> float:
    return 0.5 + math.tanh(points / POINTS / 2) / 2


class Combiner:
    def __init__(self, voters: Sequence[str], settings: LearningSettings) -> None:
        self._places = {voter: place for place, voter in enumerate(sorted(voters))}
        self._budget = settings.ham_budget
        self.arrays = {
            "shifts": Array(len(voters), "float64"),  # each weight, less 1
            "covariance": Array((len(voters), len(voters)), "float64"),  # less the first one
            "tallies": Array(5, "float64"),
            **trust.ARRAYS,
        }

    def points(self, arrays: Arrays, scores: Mapping[str, float]) -> Mapping[str, float]:
        """Each voter's share of the score. Any other key counts toward the baseline."""
        shares = self._shares(arrays, scores)
        if shares and (baseline := self._baseline(arrays)):
            shares[COMBINER] = baseline
        total = sum(shares.values())
        if abs(total) <= JUNK_LINE:
            return shares
        shrink = squash(total) / total
        return {voter: share * shrink for voter, share in shares.items()}

    def expected(self, arrays: Arrays, scores: Mapping[str, float]) -> float:
        """The chance that a message with these votes is spam."""
        return chance(sum(self._shares(arrays, scores).values()))

    def learn(self, arrays: Arrays, scores: Mapping[str, float], label: Label) -> None:
        tallies, total = arrays["tallies"], sum(self._shares(arrays, scores).values())
        tallies[int(label.spam)] += label.weight
        if min(tallies[_HAM], tallies[_SPAM]) < WARM_UP:
            return
        junked = total + self._baseline(arrays) >= JUNK_LINE
        # Reports are all mistakes, and automatic labels all agree: either would teach the wrong weights.
        # Only a run of labels that people gave whatever the verdict, such as an import, is a fair sample.
        unfair = label.source.automatic or (label.spam != junked and label.spam != (total > 0))
        tallies[_UNFAIRNESS] += (unfair - tallies[_UNFAIRNESS]) / RECENT
        fairness = max(1 - 2 * tallies[_UNFAIRNESS], 0)
        if fairness and not label.source.automatic:
            self._reweigh(arrays, scores, label.spam - chance(total), label.weight * fairness)
        if label.spam and total > 0:
            tallies[_USUAL_SPAM] += label.weight * (total - tallies[_USUAL_SPAM]) / REACH_MEMORY
        elif not label.spam:
            allowed = self._budget * max(fairness, 0.2)  # few of those who lose a message rescue it
            tallies[_RAISED] = max(tallies[_RAISED] + CAUTION * label.weight * (junked - allowed), 0)

    def _reweigh(self, arrays: Arrays, scores: Mapping[str, float], error: float, weight: float) -> None:
        """A step of the extended Kalman filter."""
        votes = np.array([scores.get(voter, 0.0) for voter in self._places]) / POINTS
        identity = np.eye(len(votes))
        reach = (arrays["covariance"] + FIRST_VARIANCE * identity) @ votes
        # Above the true curvature for a gross error, so that one wrong label cannot upset the weights.
        curvature = weight * abs(error) * (1 - abs(error) / 2)
        gain = reach / (1 + curvature * (votes @ reach))
        arrays["shifts"][:] = np.maximum(arrays["shifts"] + gain * weight * error, -1)
        arrays["covariance"][:] += DRIFT * abs(error) * identity - curvature * np.outer(gain, reach)

    def _shares(self, arrays: Arrays, scores: Mapping[str, float]) -> dict[str, float]:
        shifts = arrays["shifts"].tolist()
        return {voter: score * (1 + shifts[self._places[voter]]) for voter, score in scores.items()}

    def _baseline(self, arrays: Arrays) -> float:
        """Moves the junk line to where it keeps the budget."""
        ham, spam, _, usual_spam, raised = arrays["tallies"].tolist()
        if min(ham, spam) < WARM_UP:
            return 0.0
        # As a model grows surer, so do its mistakes.
        line = JUNK_LINE + REACH * max(usual_spam - REACH_FROM, 0) + raised
        return float(JUNK_LINE - line * (USUAL_BUDGET / self._budget) ** 0.25)
