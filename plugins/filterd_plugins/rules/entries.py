"""The kinds of entry in a rule file, as they are written."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated

import msgspec

from filterd import Action, Node, Settings, convert, suggest
from filterd_plugins.rules.examples import Examples


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,100}", text):
        raise ValueError("use up to 100 ASCII letters, digits, '-', '_' and '.'")
    return text


def _day(text: str) -> date:
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        raise ValueError("write year-month-day, such as 2030-12-31")
    return date.fromisoformat(text)


Name = Annotated[str, _name]
Points = Annotated[float, msgspec.Meta(ge=-1000, le=1000)]


class Limited(Settings):
    """What rules share with allowed and blocked senders."""

    description: str = ""
    recipients: tuple[Node, ...] | None = msgspec.field(default=None, name="for")
    expires: Annotated[date, _day] | None = None
    shadow: bool = False


class RuleEntry(Limited, kw_only=True):
    name: Name
    when: Node
    score: Points | None = None
    action: Action | None = None
    examples: Examples = Examples()

    def __post_init__(self) -> None:
        if self.score is None and not self.action and not self.shadow:
            raise ValueError("give the rule a 'score' or an 'action'; a building block has 'score: 0'")


class AllowEntry(Limited, kw_only=True):
    allow: Node


class BlockEntry(Limited, kw_only=True):
    block: Node
    action: Action = Action.JUNK


class ListEntry(Settings):
    list: Name
    description: str = ""
    entries: tuple[Node, ...] = ()
    file: Path | None = None

    def __post_init__(self) -> None:
        if self.entries and self.file:
            raise ValueError("a list has 'entries' or a 'file': keep one")


class RescoreEntry(Settings):
    rescore: dict[str, Points]


class DisableEntry(Settings):
    disable: tuple[str, ...]


Entry = RuleEntry | AllowEntry | BlockEntry | ListEntry | RescoreEntry | DisableEntry
KINDS: dict[str, type[Entry]] = {
    "when": RuleEntry,
    "allow": AllowEntry,
    "block": BlockEntry,
    "list": ListEntry,
    "rescore": RescoreEntry,
    "disable": DisableEntry,
    "name": RuleEntry,
}


def key_of(node: Node, name: str) -> Node | None:
    pairs = node.value.items() if isinstance(node.value, dict) else ()
    return next((value for key, value in pairs if key.lower() == name), None)


def read_entry(node: Node) -> Entry:
    if not isinstance(node.value, dict) or not node.value:
        raise node.error(
            "an entry starts with 'name:', 'allow:', 'block:', 'list:', 'rescore:' or 'disable:'"
        )
    keys = [key.lower() for key in node.value]
    if kind := next((kind for key, kind in KINDS.items() if key in keys), None):
        return convert(node, kind)
    raise node.error(f"no entry starts with '{keys[0]}'; {suggest(keys[0], KINDS)}")
