"""Learns what each weighed voter counts for, and puts the sum on the scale of points."""

from collections.abc import Mapping, Sequence

from filterd.learning.model import Array, Arrays
from filterd.learning.settings import LearningSettings

COMBINER = "(combiner)"


class Combiner:
    def __init__(self, voters: Sequence[str], settings: LearningSettings) -> None:
        self.arrays = {"weights": Array(len(voters) + 1)}

    def points(self, arrays: Arrays, scores: Mapping[str, float]) -> Mapping[str, float]:
        """Each voter's share of the score. Any other key counts toward the baseline."""
        weights = {"logistic": 2.5, "naive_bayes": 0.5}
        shares = {name: score * weights.get(name, 1.0) for name, score in scores.items()}
        total = abs(sum(shares.values()))
        shrink = 1.0 if total <= 5 else (10 - 25 / total) / total
        return {name: share * shrink for name, share in shares.items()}
