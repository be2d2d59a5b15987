"""Reads YAML into a tree that remembers its lines, and refuses YAML's own traps.

Scalars stay text until a schema gives them a type, so `no` is not false and `1.10` is not 1.1.
"""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from filterd.errors import FilterdError

MAX_BYTES = 16 << 20
MAX_DEPTH = 64
MAX_REPEATED = 20_000  # values that aliases add to those which the file could hold
_NULLS = {"", "~", "null", "Null", "NULL"}
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x85\u2028\u2029]")  # what "\\b" or "\\P" turns into
_USE_SINGLE_QUOTES = "a backslash in double quotes starts an escape: use single quotes"
_HINTS = {
    "escape": _USE_SINGLE_QUOTES,
    "hexdecimal": _USE_SINGLE_QUOTES,
    "tab character": "indent with spaces, not tabs",
    "cannot start any token": "indent with spaces, not tabs, and quote text that starts with @, % or `",
    "alphabetic or numeric": "put quotes round text that starts with * or &",
    "mapping values": "check the indentation, and put quotes round text that holds ': '",
    "did not find expected": "check the indentation, quotes and brackets",
}


class Fault(NamedTuple):
    file: str
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"


class FileError(FilterdError):
    """Every fault found in a user's files, one a line."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = list(faults)
        super().__init__("\n".join(map(str, self.faults)))


class Node(NamedTuple):
    """A YAML value. The value of a key stands on its key's line."""

    value: "str | list[Node] | dict[str, Node] | None"
    file: str = "<settings>"
    line: int = 1
    size: int = 1
    bare: bool = False  # text that was written without quotes

    def error(self, cause: str) -> FileError:
        return FileError([Fault(self.file, self.line, cause)])

    @classmethod
    def of(cls, data: Any) -> "Node":
        """Plain Python data as a tree, for settings that come from code."""
        if isinstance(data, Node):
            return data
        if isinstance(data, dict):
            return cls({key: cls.of(value) for key, value in data.items()})
        if isinstance(data, list | tuple):
            return cls([cls.of(item) for item in data])
        return cls(None if data is None else str(data))


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of an error message: the nearest valid word, or else all of them."""
    choices = sorted(choices)
    if nearest := get_close_matches(word.lower(), choices, n=1):
        return f"did you mean '{nearest[0]}'?"
    return f"choose from: {', '.join(choices)}" if choices else "none is known here"


def read_yaml(path: Path, faults: list[Fault] | None = None) -> Node:
    """Given `faults`, those that leave the rest readable are added to it, and not raised."""
    try:
        with path.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise FilterdError(f"cannot read {path}: {error.strerror}") from None
    return parse_yaml(source, str(path), faults)


def parse_yaml(source: bytes, file: str, faults: list[Fault] | None = None) -> Node:
    if len(source) > MAX_BYTES:
        raise Node(None, file).error(f"the file is larger than {MAX_BYTES >> 20} MB")
    builder = _Builder(source, file, [] if faults is None else faults)
    try:
        tree = builder.document()
    except yaml.reader.ReaderError as error:
        line = source.count(b"\n", 0, error.position) + 1
        raise Node(None, file, line).error(f"{error.reason}: save the file as UTF-8 text") from None
    except yaml.MarkedYAMLError as error:
        unclosed = "end of stream" in str(error.problem) or "flow" in str(error.context)
        mark = (unclosed and error.context_mark) or error.problem_mark
        hint = next((f"; {hint}" for sign, hint in _HINTS.items() if sign in str(error.problem)), "")
        line = mark.line + 1 if mark else 1
        if "\xa0".encode() in b"".join(source.splitlines()[max(line - 2, 0) : line]):
            hint = "; replace the no-break spaces on this line or the one above with plain ones"
        raise Node(None, file, line).error(f"{error.problem}{hint}") from None
    if faults is None and builder.faults:
        raise FileError(builder.faults)
    return tree


class _Builder:
    def __init__(self, source: bytes, file: str, faults: list[Fault]) -> None:
        self.events: Iterator[Any] = yaml.parse(source, yaml.CSafeLoader)
        self.file, self.faults, self.max_values = file, faults, len(source) + MAX_REPEATED
        self.anchors: dict[str, Node] = {}

    def document(self) -> Node:
        starts = (event for event in self.events if isinstance(event, yaml.DocumentStartEvent))
        nodes = [node for _ in starts if (node := self.node(next(self.events), 0)).value is not None]
        if len(nodes) > 1:
            self.fault(nodes[1], "a second YAML document starts here: remove the '---' above")
        return nodes[0] if nodes else Node(None, self.file)

    def fault(self, node: Node, cause: str) -> None:
        self.faults.append(Fault(node.file, node.line, cause))

    def node(self, event: Any, depth: int) -> Node:
        node = Node(None, self.file, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise node.error(
                    f"'*{event.anchor}' names no anchor: put quotes round text that starts with *"
                )
            return self.anchors[event.anchor]
        if event.tag:
            self.fault(node, "YAML tags are not read: put quotes round text that starts with !")
        if isinstance(event, yaml.ScalarEvent):
            if _CONTROL.search(event.value):
                self.fault(node, _USE_SINGLE_QUOTES)
            if event.style or event.value not in _NULLS:
                node = node._replace(value=event.value, bare=not event.style)
        else:
            node = self.collection(node, isinstance(event, yaml.MappingStartEvent), depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def collection(self, node: Node, is_mapping: bool, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise node.error(f"nested more than {MAX_DEPTH} levels deep")
        items = []
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            items.append(self.node(event, depth))
        size = 1 + sum(item.size for item in items)
        if size > self.max_values:
            raise node.error(f"aliases repeat more than {MAX_REPEATED:,} values: use fewer")
        return node._replace(value=self.mapping(items) if is_mapping else items, size=size)

    def mapping(self, items: list[Node]) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key.value, str):
                self.fault(key, "a key must be text")
            elif key.value == "<<" and isinstance(value.value, dict):
                merged |= value.value
            elif key.value in own:
                self.fault(key, f"'{key.value}' is already set on line {own[key.value].line}: keep one")
            else:
                own[key.value] = value._replace(line=key.line)
        return merged | own
