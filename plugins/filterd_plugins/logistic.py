"""Logistic regression on hashed n-grams, by AdaGrad steps on the log loss."""

import math

import numpy as np

from filterd import Array, Arrays, Features, Label, Manifest, Reason, Vote, features, hook

manifest = Manifest(
    arrays={"weights": Array(features.SIZE), "squares": Array(features.SIZE), "seen": Array(2)}
)


@hook
def classify(features: Features, model: Arrays) -> Vote | None:
    if model["seen"].min() < 1:
        return None
    odds = float(model["weights"].take(features.indices).sum()) / math.sqrt(len(features.indices) + 1)
    return Vote(odds, (Reason("Its words and headers, weighed against the labelled mail"),))


@hook
def retrain(features: Features, label: Label, model: Arrays) -> None:
    model["seen"][int(label.spam)] += 1
    slots, value = features.indices, 1 / math.sqrt(len(features.indices) + 1)
    for _ in range(3):
        odds = float(model["weights"][slots].sum()) * value
        gradient = label.weight * (0.5 + math.tanh(odds / 2) / 2 - label.spam) * value
        model["squares"][slots] += gradient**2
        model["weights"][slots] -= 0.3 * gradient / (np.sqrt(model["squares"][slots]) + 0.01)
