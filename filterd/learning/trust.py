"""How much a label counts for everyone: the chance that it is right, given the model and its reporter.

People press Junk on mail that they merely dislike. A model that believed each such report would learn more
from them than from real spam, since they surprise it most.
"""

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from filterd.learning.label import Label, Source
from filterd.learning.model import Array, Arrays
from filterd.learning.settings import LearningSettings

USERS = 1 << 16
ARRAYS = {
    "site_noise": Array(2, "float64"),
    "user_noise": Array(USERS, "float64"),
    "attention": Array(3, "int64"),
}
SURE = 0.03  # a label to which the model gave less of a chance contradicts it
SITE_MEMORY, USER_MEMORY = 2000, 10  # labels
MOST_SITE_NOISE, LEAST_USER_NOISE = 0.02, 0.02
NEGLIGIBLE = 0.01
DOUBTFUL = 0.96  # an automatic label to which the model gave less of a chance
CREDIT, MOST_CREDIT = 3, 30  # doubtful automatic labels that a report pays for, and that can be saved up
PATIENCE = 2000  # automatic labels that count after the last report
_IS_LIVE, _PATIENCE, _CREDIT = range(3)


def shared_weight(arrays: Arrays, label: Label, expected: float, settings: LearningSettings) -> float:
    """Notes the label, and weighs it. `expected` is the model's chance of spam."""
    foreseen = expected if label.spam else 1 - expected
    noise = _site_noise(arrays, label, foreseen)
    attention = arrays["attention"]
    if label.source is Source.CONFIDENT:
        return label.weight if _silence_counts(attention, foreseen) else 0.0
    if label.source.automatic:
        return label.weight
    if attention[_IS_LIVE]:  # the first import says nothing of whether people report
        attention[_PATIENCE], attention[_CREDIT] = PATIENCE, min(attention[_CREDIT] + CREDIT, MOST_CREDIT)
    if label.user is None:
        return label.weight * _credibility(foreseen, noise)
    place = xxh32_intdigest(label.user.encode(errors="replace")) % USERS
    own_noise = float(arrays["user_noise"][place])
    credibility = _credibility(foreseen, max(own_noise, LEAST_USER_NOISE))
    arrays["user_noise"][place] += (1 - credibility - own_noise) / USER_MEMORY
    weight = label.weight * settings.user_weight * credibility * (1 - own_noise)
    return weight if weight >= NEGLIGIBLE else 0.0


def _silence_counts(attention: NDArray[np.int64], foreseen: float) -> bool:
    """Silence is evidence only where people do report. Elsewhere the model would be teaching itself."""
    attention[_IS_LIVE] = True
    allowance = _CREDIT if foreseen < DOUBTFUL else _PATIENCE
    if not (attention[_PATIENCE] and attention[allowance]):
        return False
    attention[allowance] -= 1
    return True


def _site_noise(arrays: Arrays, label: Label, foreseen: float) -> float:
    """Of late, how often mail that the model was sure of got this label against it."""
    rates, kind = arrays["site_noise"], int(label.spam)
    noise = min(float(rates[kind]), MOST_SITE_NOISE)
    if foreseen > 1 - SURE:
        rates[1 - kind] -= rates[1 - kind] / SITE_MEMORY
    elif foreseen < SURE and label.user is None:
        rates[kind] += (1 - rates[kind]) / SITE_MEMORY
    return noise


def _credibility(foreseen: float, noise: float) -> float:
    """Bayes' rule, where `noise` is the chance that a label is the wrong way round."""
    right, wrong = foreseen * (1 - noise), (1 - foreseen) * noise
    return right / (right + wrong) if wrong else 1.0
