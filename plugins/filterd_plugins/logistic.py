"""Logistic regression over hashed features, by AdaGrad steps on the log loss.

The headers and the content each get a model of their own, which must tell the classes apart unaided. Trained
together, the headers would explain the easy mail and leave the content unlearned. After each step, some
earlier hard messages are rehearsed, so that a run of one class does not wash out the other.
"""

import math
import random

import numpy as np
from numpy.typing import NDArray

from filterd import Array, Arrays, Features, Label, Manifest, Reason, Vote, features, hook
from filterd_plugins._maturity import maturity

Floats = NDArray[np.float32]

POINTS = 1.25  # for each view's unit of log-odds
STEP, DAMPING, MEMORY = 0.4, 0.03, 0.98  # MEMORY below 1 keeps the steps from dying away over the years
LEARNED = 5.0  # the margin, in log-odds, above which a message teaches nothing
HANDICAP = 2.0  # is taken off the margin for a step, so that a narrow success teaches too
SHRINK = 0.04  # of the weights behind an outright mistake, so that stale and accidental ones fade
KEPT, KEPT_SLOTS, REHEARSED = 128, 4096, 4
LEAN, LEAST_LEAN, MOST_LEAN = 1.5, -1.0, 4.0  # the least is too little to junk a message by itself
OUTGROWN = 300  # messages of the rarer class, by which the lean has halved
WEIGHT, SQUARES, IN_HAM, IN_SPAM = range(4)
_BRIEF = (Reason("Its headers and content, weighed against the labelled mail"),)

manifest = Manifest(
    arrays={
        "table": Array((features.SIZE, 4)),
        "seen": Array(2, "float64"),  # by class
        "counted": Array((2, 2), "float64"),  # this and the rest by view, then class
        "kept": Array((2, 2), "int64"),
        "kept_slots": Array((2, 2, KEPT, KEPT_SLOTS), "int32"),
        "kept_lengths": Array((2, 2, KEPT), "int32"),
        "kept_weights": Array((2, 2, KEPT)),
    },
    revision=4,
)


def gradient(odds: float, values: Floats, spam: bool) -> Floats:
    """Of the log loss by the weights, where `odds` is the weights times the values."""
    return values * np.float32(0.5 + math.tanh(odds / 2) / 2 - spam)


def _look_up(model: Arrays, view: int, slots: features.Slots) -> tuple[Floats, Floats, float]:
    """The slots' rows, their values and the log-odds.

    A feature's value grows with how one-sided it has been (Wang and Manning's NBSVM). The whole has length 1.
    """
    rows = model["table"].take(slots, axis=0)
    ham, spam = model["counted"][view].tolist()
    balance = math.sqrt((ham + 1) / (spam + 1))
    ratios = (rows[:, IN_SPAM] * balance + 1) / (rows[:, IN_HAM] / balance + 1)
    values: Floats = np.minimum(np.abs(np.log(ratios)), 4)
    values += 0.4
    values /= math.sqrt(values.dot(values))
    return rows, values, float(values.dot(rows[:, WEIGHT]))


def _lean(seen: NDArray[np.float64]) -> float:
    """The log-odds by which a young model favours the class it has seen more of, whatever the message."""
    ham, spam = seen.tolist()
    lean = min(max(LEAN * math.log(spam / ham), LEAST_LEAN), MOST_LEAN)
    return float(lean * OUTGROWN / (OUTGROWN + min(ham, spam)))


@hook
def classify(features: Features, model: Arrays, explain: bool) -> Vote | None:
    if not (grown := maturity(model["seen"])):
        return None
    views = [_look_up(model, view, slots) for view, slots in enumerate(features.views)]
    lean = _lean(model["seen"])
    points = POINTS * grown * sum(odds - lean for _, _, odds in views)
    if not explain:
        return Vote(points, _BRIEF)
    pulls = np.concatenate([rows[:, WEIGHT] * values for rows, values, _ in views])
    return Vote(points, features.explain(features.indices, pulls, points > 0) or _BRIEF)


@hook
def retrain(features: Features, label: Label, model: Arrays) -> None:
    if not label.weight:
        return
    kind = int(label.spam)
    model["seen"][kind] += label.weight
    for view, slots in enumerate(features.views):
        if _step(model, view, slots, label.spam, label.weight, is_new=True):
            model["counted"][view, kind] += label.weight
            _keep(model, (view, kind), slots, label.weight)
            _rehearse(model, view, not label.spam)


def _step(model: Arrays, view: int, slots: features.Slots, spam: bool, weight: float, is_new: bool) -> bool:
    """Returns whether there was anything to learn."""
    rows, values, odds = _look_up(model, view, slots)
    if (odds if spam else -odds) >= LEARNED:
        return False
    slope = gradient(odds - HANDICAP if spam else odds + HANDICAP, values, spam)
    rows[:, SQUARES] = squares = rows[:, SQUARES] * MEMORY + slope * slope
    shrunk = rows[:, WEIGHT] * (1 - SHRINK * weight * math.sqrt(slope.dot(slope)))
    rows[:, WEIGHT] = shrunk - STEP * weight * slope / (np.sqrt(squares) + DAMPING)
    if is_new:
        rows[:, IN_HAM + spam] += weight
    # NumPy scatters single items several times faster than rows.
    model["table"].view(np.complex128).put(slots, rows.view(np.complex128))
    return True


def _keep(model: Arrays, shelf: tuple[int, int], slots: features.Slots, weight: float) -> None:
    place = (*shelf, model["kept"][shelf] % KEPT)
    length = min(len(slots), KEPT_SLOTS)
    model["kept_slots"][place][:length] = slots[:length]
    model["kept_lengths"][place], model["kept_weights"][place] = length, weight
    model["kept"][shelf] += 1


def _rehearse(model: Arrays, view: int, spam: bool) -> None:
    """Takes the classes in turn, and recent messages more often than old ones."""
    dice = random.Random(float(model["seen"].sum()))
    for turn in range(REHEARSED):
        kind = (spam + turn) % 2
        if kept := int(model["kept"][view, kind]):
            place = view, kind, (kept - 1 - int(min(kept, KEPT) * dice.random() ** 3)) % KEPT
            slots = model["kept_slots"][place][: model["kept_lengths"][place]].astype(np.intp)
            _step(model, view, slots, bool(kind), float(model["kept_weights"][place]), is_new=False)
