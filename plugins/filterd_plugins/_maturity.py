"""How far a learner may be believed, given how many messages of each class it has seen."""

from typing import Any

from numpy.typing import NDArray

HALF_GROWN = 4  # messages of the rarer class


def maturity(seen: NDArray[Any]) -> float:
    """From 0, when a class is missing, toward 1. After one ham and much spam, everything looks like spam."""
    fewest = min(seen.tolist())
    return float(fewest / (fewest + HALF_GROWN))
