"""The tests that no index answers: numbers, existence, and one field against another."""

import operator
import re
from collections.abc import Callable

from filterd import fold
from filterd_plugins.rules.conditions import ALWAYS, Passes, Reading
from filterd_plugins.rules.fields import Field
from filterd_plugins.rules.lookups import lower

NUMERIC = {"above": operator.gt, "below": operator.lt, "at_least": operator.ge, "at_most": operator.le}
RELATIONS = ("same_as", "differs_from", "mentions")
_NUMBER = re.compile(r"([-+]?[0-9]*\.?[0-9]+) ?(?:([kmg])i?b?|b)?", re.IGNORECASE)
_SCALES = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


def parse_number(text: str) -> float:
    if not (match := _NUMBER.fullmatch(text)):
        raise ValueError("write a number such as 2.5, or a size such as 500 KB")
    return float(match[1]) * _SCALES[(match[2] or "").lower()]


def numeric(field: Field, test: str, limit: float) -> Passes:
    compare = NUMERIC[test]

    def passes(value: str, _: Reading) -> int:
        try:
            return ALWAYS if compare(float(value), limit) else 0
        except ValueError:
            return 0

    return Passes(field, passes)


def exists(field: Field) -> Passes:
    is_header = field.is_header
    return Passes(field, lambda value, _: ALWAYS if value or is_header else 0)


def listed(field: Field, finds: Callable[[str], bool]) -> Passes:
    return Passes(field, lambda value, _: ALWAYS if finds(value) else 0)


def related(field: Field, relation: str, other: Field) -> Passes:
    paired = field.group is not None and field.group == other.group

    def passes(value: str, reading: Reading) -> int:
        if not value:
            return 0
        theirs, present = reading.forms(other, fold if relation == "mentions" else lower)
        if relation == "mentions":
            ours, equal = reading.fold(value), 0
            for text, mask in theirs.items():
                equal |= mask if text in ours else 0
        else:
            equal = theirs.get(lower(value), 0)
        if not paired:
            equal, present = equal and ALWAYS, present and ALWAYS
        return present & ~equal if relation == "differs_from" else equal

    return Passes(field, passes)
