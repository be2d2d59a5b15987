"""Multinomial Naive Bayes over a binary bag of words."""

import math
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from filterd import Array, Arrays, Features, Label, Manifest, Reason, Settings, Vote, features, hook
from filterd_plugins._maturity import maturity

POINTS = 2.5  # for each unit of log-odds a word
_BRIEF = (Reason("How often its words were seen in spam and in ham"),)


class BayesSettings(Settings):
    alpha: Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)] = 0.05


manifest = Manifest(
    settings=BayesSettings,
    arrays={
        "counts": Array((features.SIZE, 2)),  # each of these is by class: ham, spam
        "words": Array(2, "float64"),
        "messages": Array(2, "float64"),
        "vocabulary": Array(1, "int64"),
    },
    revision=2,
)


def log_ratios(model: Arrays, words: features.Slots, alpha: float) -> NDArray[np.float32]:
    """log P(word | spam) - log P(word | ham), or 0 for a word that was never seen."""
    ham, spam = model["counts"].take(words, axis=0).T
    ham_total, spam_total = (model["words"] + alpha * model["vocabulary"]).tolist()
    ratios: NDArray[np.float32] = np.log((spam + alpha) / (ham + alpha)) + math.log(ham_total / spam_total)
    ratios *= ham + spam > 0
    return ratios


def log_odds(model: Arrays, ratios: NDArray[np.float32]) -> float:
    ham, spam = model["messages"].tolist()
    return math.log(spam / ham) + float(ratios.sum())


@hook
def classify(features: Features, model: Arrays, settings: BayesSettings, explain: bool) -> Vote | None:
    if not (grown := maturity(model["messages"])):
        return None
    ratios = log_ratios(model, features.words, settings.alpha)
    # Words are far from independent, so the log-odds say as much about length as about certainty.
    points = POINTS * grown * log_odds(model, ratios) / len(ratios)
    return Vote(points, (explain and features.explain(features.words, ratios, points > 0)) or _BRIEF)


@hook
def retrain(features: Features, label: Label, model: Arrays) -> None:
    if not label.weight:
        return
    ham, spam = model["counts"].take(features.words, axis=0).T
    model["vocabulary"][0] += np.count_nonzero(ham + spam == 0)
    model["counts"][features.words, int(label.spam)] = (spam if label.spam else ham) + label.weight
    model["words"][int(label.spam)] += label.weight * len(features.words)
    model["messages"][int(label.spam)] += label.weight
