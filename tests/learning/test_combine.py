import random

import numpy as np
import pytest

from filterd import JUNK_LINE, Label, Source
from filterd.learning.combine import Combiner, squash
from filterd.learning.settings import LearningSettings


class Panel:
    def __init__(self, **settings):
        self.combiner = Combiner(["rules", "strong"], LearningSettings(**settings))
        self.arrays = {name: np.zeros(*array) for name, array in self.combiner.arrays.items()}

    def points(self, **scores):
        return self.combiner.points(self.arrays, scores)

    def score(self, **scores):
        return sum(self.points(**scores).values())

    def learn(self, count, votes, source=Source.IMPORT):
        for number in range(count):
            self.combiner.learn(self.arrays, votes(number % 2), Label(bool(number % 2), source))
        return self


def strong(spam):
    return {"strong": 20.0 if spam else -20.0}


def test_untrained_points_count_as_written_up_to_the_junk_line():
    assert [Panel().score(rules=points) for points in (-2.5, 4.9, 5.0)] == [-2.5, 4.9, 5.0]
    assert Panel().points() == {}


def test_the_squash_keeps_order_and_stays_within_ten():
    squashed = [squash(points) for points in np.linspace(-1000, 1000, 20001)]
    assert (np.diff(squashed) > 0).all()
    assert -10 < squashed[0] < squashed[-1] < 10


def test_a_voter_that_says_nothing_useful_loses_its_weight():
    dice = random.Random(0)
    panel = Panel().learn(
        1000, lambda spam: {"strong": dice.gauss(12 * spam - 6, 4), "rules": dice.gauss(0, 9)}
    )
    shares = panel.points(strong=1, rules=1)
    assert 0 <= shares["rules"] < 0.2 < 0.8 < shares["strong"]


def test_automatic_labels_teach_no_weights():
    panel = Panel().learn(200, lambda spam: {"strong": 6 * spam - 3}, Source.CONFIDENT)
    assert panel.points(strong=1)["strong"] == 1


def test_a_stream_of_missed_spam_does_not_silence_a_voter():
    panel, chances = Panel().learn(200, strong), []
    for _ in range(500):
        panel.combiner.learn(panel.arrays, {"strong": -1.0}, Label(True, Source.HTTP))
        chances.append(panel.combiner.expected(panel.arrays, {"strong": 5.0}))
    assert chances[10] == chances[-1] > 0.75


def test_junked_ham_raises_the_line():
    panel = Panel().learn(200, strong)
    before = panel.points(strong=0.0)
    panel.combiner.learn(panel.arrays, {"strong": 12.0}, Label(False))
    assert sum(panel.points(strong=0.0).values()) < sum(before.values())


def test_a_smaller_budget_junks_less():
    scores = [Panel(ham_budget=each).learn(200, strong).score(strong=9) for each in (0.0001, 0.001, 0.01)]
    assert scores[0] < JUNK_LINE < scores[1] < scores[2]
    assert Panel().learn(200, strong).score(strong=20) == pytest.approx(8.5, abs=0.5)
