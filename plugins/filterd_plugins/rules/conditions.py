"""Conditions, and how they are tried on a message.

A condition gives the mask of the items on which it holds; for the message as a whole that is ALWAYS or 0.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import or_
from typing import TYPE_CHECKING, Any

from filterd import Facts, Message, fold
from filterd_plugins.rules.fields import Field, Values

if TYPE_CHECKING:
    from filterd_plugins.rules.indexes import Index

ALWAYS = -1
MAX_PIECES = 4  # of evidence for one rule


class Reading:
    """What has been worked out about one message. Fields whose names start as in `hidden` have no values."""

    def __init__(self, message: Message, facts: Facts, hidden: tuple[str, ...] = ()) -> None:
        self.message, self.facts, self.hidden = message, facts, hidden
        self.found: dict[Index[Any], dict[Condition, int]] = {}
        self.passed: dict[tuple[Index[Any], int], dict[Condition, Any]] = {}  # by the id of a long value
        self.settled: dict[Condition, int] = {}
        self.shown: dict[Condition, list[str]] = {}
        self._values: dict[str, Values] = {}
        self._folded: dict[str, str] = {}
        self._forms: dict[tuple[str, Callable[[str], str]], tuple[dict[str, int], int]] = {}

    def values(self, field: Field) -> Values:
        values = self._values.get(field.name)
        if values is None:
            hidden = self.hidden and f"{field.name}.".startswith(self.hidden)
            values = self._values[field.name] = () if hidden else field.values(self.message, self.facts)
        return values

    def fold(self, text: str) -> str:
        folded = self._folded.get(text)
        if folded is None:
            folded = self._folded[text] = fold(text)
        return folded

    def forms(self, field: Field, form: Callable[[str], str]) -> tuple[dict[str, int], int]:
        """A field's values in another form, without the empty one, and the mask of all their items."""
        if (key := (field.name, form)) not in self._forms:
            forms: dict[str, int] = {}
            for value, mask in self.values(field):
                if text := form(value):
                    forms[text] = forms.get(text, 0) | mask
            self._forms[key] = forms, reduce(or_, forms.values(), 0)
        return self._forms[key]


class Condition(ABC):
    # Indexed tests of which one must pass for this to hold, or None if it can hold without any.
    triggers: "Collection[Indexed] | None" = None

    @abstractmethod
    def holds(self, reading: Reading) -> int: ...

    def evidence(self, reading: Reading, items: int) -> Iterator[str]:
        """The text that made it hold on these items."""
        return iter(())


class Test(Condition):
    """One test of one field."""

    alone = False  # true makes it hold for the message, as `Some` would, and spares that call


class Indexed(Test):
    """A test that an index answers, together with all others of its kind on that field."""

    def __init__(self, index: "Index[Any]") -> None:
        self.index, self.triggers = index, (self,)

    def holds(self, reading: Reading) -> int:
        found = reading.found.get(self.index)
        if found is None:
            found = self.index.search(reading)
        if self not in found:
            return 0
        return ALWAYS if self.alone else found[self]

    def evidence(self, reading: Reading, items: int) -> Iterator[str]:
        return self.index.evidence(reading, self, items)


class Passes(Test):
    """A test that gives, for one value, the mask of the items on which that value would pass."""

    def __init__(self, field: Field, test: Callable[[str, Reading], int]) -> None:
        self.field, self.test = field, test

    def holds(self, reading: Reading) -> int:
        passed = 0
        for value, mask in reading.values(self.field):
            passed |= mask & self.test(value, reading)
        return ALWAYS if passed and self.alone else passed

    def evidence(self, reading: Reading, items: int) -> Iterator[str]:
        for value, mask in reading.values(self.field):
            if mask & items & self.test(value, reading):
                yield self.field.show(value)
                return


class Some(Condition):
    """Holds for the message if its part holds on some item of the field."""

    def __init__(self, field: Field, part: Condition) -> None:
        self.field, self.part, self.triggers = field, part, part.triggers

    def holds(self, reading: Reading) -> int:
        mask = self.part.holds(reading)
        if mask < 0:  # after a `not`, it has bits for items that do not exist
            mask &= reduce(or_, (items for _, items in reading.values(self.field)), 0)
        return mask and ALWAYS

    def evidence(self, reading: Reading, items: int) -> Iterator[str]:
        mask = self.part.holds(reading)
        return self.part.evidence(reading, mask & -mask)  # the first item alone


class Not(Condition):
    def __init__(self, part: Condition) -> None:
        self.part = part

    def holds(self, reading: Reading) -> int:
        return ~self.part.holds(reading)


def _cost(triggers: Collection[Indexed]) -> tuple[int, int]:
    """Every message is searched with the indexes of all triggers, and few tests pass less often than many."""
    return len({test.index for test in triggers}), len(triggers)


class AtLeast(Condition):
    def __init__(self, needed: int, parts: Sequence[Condition]) -> None:
        self.needed, self.parts = needed, parts
        # Of any so many parts, one must hold.
        enough = len(parts) - needed + 1
        known = sorted((part.triggers for part in parts if part.triggers is not None), key=_cost)
        if len(known) >= enough:
            self.triggers = {test for tests in known[:enough] for test in tests}

    def holds(self, reading: Reading) -> int:
        reached = [ALWAYS] + [0] * self.needed  # the items on which so many parts hold
        for part in self.parts:
            if mask := part.holds(reading):
                for count in range(self.needed, 0, -1):
                    reached[count] |= reached[count - 1] & mask
        return reached[-1]

    def evidence(self, reading: Reading, items: int) -> Iterator[str]:
        for part in self.parts:
            if part.holds(reading) & items:
                yield from part.evidence(reading, items)


class All(AtLeast):
    def __init__(self, parts: Sequence[Condition]) -> None:
        super().__init__(len(parts), parts)
        self._cheap_first = sorted(parts, key=lambda part: part.triggers is None)

    def holds(self, reading: Reading) -> int:
        mask = ALWAYS
        for part in self._cheap_first:
            if not (mask := mask & part.holds(reading)):
                break
        return mask

    def evidence(self, reading: Reading, items: int) -> Iterator[str]:
        for part in self.parts:
            yield from part.evidence(reading, items)


class AnyOf(AtLeast):
    def __init__(self, parts: Sequence[Condition]) -> None:
        super().__init__(1, parts)

    def holds(self, reading: Reading) -> int:
        mask = 0
        for part in self.parts:
            if (mask := mask | part.holds(reading)) == ALWAYS:
                break
        return mask


class Shared(Condition):
    """A rule's whole condition, which is tried once however many rules use it."""

    def __init__(self, part: Condition) -> None:
        self.part, self.triggers = part, part.triggers

    def holds(self, reading: Reading) -> int:
        mask = reading.settled.get(self)
        if mask is None:
            mask = reading.settled[self] = self.part.holds(reading)
        return mask

    def evidence(self, reading: Reading, items: int) -> Iterator[str]:
        if self not in reading.shown:  # or a chain of rules that each name the next often would take ages
            reading.shown[self] = list(islice(self.part.evidence(reading, ALWAYS), MAX_PIECES))
        return iter(reading.shown[self])
