"""Multinomial Naive Bayes over a binary bag of words."""

import math

import numpy as np

from filterd import Array, Arrays, Features, Label, Manifest, Vote, features, hook

ALPHA = 0.05
manifest = Manifest(
    arrays={
        "counts": Array((features.SIZE, 2)),
        "messages": Array(2, "float64"),
        "totals": Array(3, "float64"),
    }
)


@hook
def classify(features: Features, model: Arrays) -> Vote | None:
    if model["messages"].min() < 1:
        return None
    counts = model["counts"].take(features.words, axis=0)
    counts = np.log(counts[counts.any(axis=1)] + ALPHA).sum(axis=0)
    ham, spam, known = model["totals"]
    odds = (
        counts[1] - counts[0] + len(features.words) * math.log((ham + ALPHA * known) / (spam + ALPHA * known))
    )
    return Vote.spam(odds / 100, "Its words") if odds > 0 else Vote.ham(odds / 100, "Its words")


@hook
def retrain(features: Features, label: Label, model: Arrays) -> None:
    model["totals"][2] += (~model["counts"][features.words].any(axis=1)).sum()
    model["counts"][features.words, int(label.spam)] += label.weight
    model["totals"][int(label.spam)] += label.weight * len(features.words)
    model["messages"][int(label.spam)] += label.weight
