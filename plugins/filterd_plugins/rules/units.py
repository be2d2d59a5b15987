"""What loading makes of each file. It is kept, so that an edit costs the time of the edited file alone."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from filterd import Node
from filterd_plugins.rules.conditions import Condition
from filterd_plugins.rules.entries import Entry
from filterd_plugins.rules.files import Stamp, is_stale
from filterd_plugins.rules.ruleset import Rule

Files = tuple[Path, ...]


@dataclass(eq=False)
class Unit:
    """Files that are compiled together: the bundled pack, or one of the user's."""

    files: Files
    bundled: bool
    stamps: dict[Path, Stamp]  # of the user's file, and of the list files that it reads
    uses: set["Unit"] = field(default_factory=set)  # those whose rules or lists it names
    written: list["Written"] = field(default_factory=list)
    rules: Sequence[Rule] = ()


@dataclass(eq=False)
class Written:
    node: Node
    entry: Entry | None  # None if it is faulty
    unit: Unit
    condition: Condition | None = None
    chain: int = 1  # the longest chain of rules that starts here


def still_good(earlier: Iterable[Unit], wanted: Collection[Files]) -> dict[Files, Unit]:
    """The wanted units that are unchanged, as is all that they use."""
    good = {unit for unit in earlier if unit.files in wanted and not is_stale(unit.stamps)}
    while spoiled := {unit for unit in good if not unit.uses <= good}:
        good -= spoiled
    return {unit.files: unit for unit in good}
