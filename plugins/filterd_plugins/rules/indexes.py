"""Answers all tests of one kind on one field in a single pass, however many rules there are."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, Generic, TypeVar

from filterd import Fault, FileError, Node, fold
from filterd_plugins.rules.cache import Cache
from filterd_plugins.rules.compiler import Compiled, Refusal, compile_patterns, compile_phrases
from filterd_plugins.rules.conditions import Condition, Reading
from filterd_plugins.rules.fields import Field
from filterd_plugins.rules.lookups import LOOKUPS
from filterd_plugins.rules.scanner import Scanner

MAX_PATTERN = 16_000
_SHORT = 200  # characters; hosts, names and links recur, and whole texts do not
_REMEMBERED = 512  # short values, for each index
_WHOLE = r"(?s)\A"
_GLOB = re.compile(r"\*+|\[!?[^]]+]|.", re.DOTALL)
Match = tuple[Scanner, int, int, Node]  # the place of a source, where it ends in the text, and its entry
M = TypeVar("M")  # what an index notes of a match, to show it later


class Index(ABC, Generic[M]):
    def __init__(self, field: Field) -> None:
        self.field = field
        self._remembered = lru_cache(_REMEMBERED)(self._passed)

    @abstractmethod
    def add(self, test: Condition, entry: str, node: Node) -> None:
        """Raises ValueError if the entry has the wrong form."""

    def compile(self, cache: Cache) -> None:
        """Follows the last `add`."""

    @abstractmethod
    def _passed(self, value: str, fold: Callable[[str], str] = fold) -> dict[Condition, M]:
        """The tests that one value passes."""

    def search(self, reading: Reading) -> dict[Condition, int]:
        """The tests that pass, each with the mask of its items. `reading` keeps them."""
        found = reading.found[self] = {}
        for value, mask in reading.values(self.field):
            if len(value) <= _SHORT:
                passed = self._remembered(value)
            else:
                passed = reading.passed[self, id(value)] = self._passed(value, reading.fold)
            for test in passed:
                found[test] = found[test] | mask if test in found else mask
        return found

    def evidence(self, reading: Reading, test: Condition, items: int) -> Iterator[str]:
        """From the first of these items that passed."""
        for value, mask in reading.values(self.field):
            if mask & items:
                passed = self._remembered(value) if len(value) <= _SHORT else reading.passed[self, id(value)]
                if test in passed:
                    yield self._show(value, passed[test])
                    return

    def _show(self, value: str, match: M) -> str:
        return self.field.show(value)


class KeyIndex(Index[None]):
    def __init__(self, field: Field, kind: str) -> None:
        super().__init__(field)
        self._entry_key, self._keys = LOOKUPS[kind]
        self._tests: dict[str, list[Condition]] = {}

    def add(self, test: Condition, entry: str, node: Node) -> None:
        self._tests.setdefault(self._entry_key(entry), []).append(test)

    def _passed(self, value: str, fold: Callable[[str], str] = fold) -> dict[Condition, None]:
        keys = self._tests.keys() & self._keys(value)
        return {test: None for key in keys for test in self._tests[key]}


class TextIndex(Index[Match]):
    """Patterns on a field as it is, or phrases or patterns on its folded form."""

    def __init__(
        self, field: Field, compiler: Callable[[Sequence[str]], list[Compiled]], folds: bool
    ) -> None:
        super().__init__(field)
        self._compiler, self._folds = compiler, folds
        self._uses: dict[str, list[tuple[Condition, Node]]] = {}

    def add(self, test: Condition, entry: str, node: Node) -> None:
        if not 0 < len(entry) <= MAX_PATTERN:
            raise ValueError(f"it must hold from 1 to {MAX_PATTERN:,} visible characters")
        self._uses.setdefault(entry, []).append((test, node))

    def compile(self, cache: Cache) -> None:
        sources = self._sources = sorted(self._uses)
        self._by_place = [self._uses[source] for source in sources]
        try:
            self._scanners: list[Scanner] = cache.get(
                [self._compiler.__name__, sources],
                list[Compiled],
                partial(self._compiler, sources),
                lambda databases: [*map(Scanner, databases)],
            )
        except Refusal as refusal:
            raise FileError(
                Fault(node.file, node.line, f"the pattern '{node.value!s:.80}' is refused: {cause}")
                for place, cause in refusal.causes.items()
                for _, node in self._by_place[place]
            ) from None

    def _passed(self, value: str, fold: Callable[[str], str] = fold) -> dict[Condition, Match]:
        passed: dict[Condition, Match] = {}
        text = fold(value) if self._folds else value
        for scanner in self._scanners:
            for place, end in scanner.scan(text).items():
                for test, node in self._by_place[place]:
                    passed.setdefault(test, (scanner, place, end, node))
        return passed

    def _show(self, value: str, match: Match) -> str:
        scanner, place, end, node = match
        if self._folds:
            return _as_shown(str(node.value), value)
        return value if self._sources[place].startswith(_WHOLE) else scanner.excerpt(value, place, end)


def _as_shown(phrase: str, text: str) -> str:
    """A phrase as the text spells it, or as the rule does if the text disguises it."""
    start = text.lower().find(phrase.lower())
    shown = text[start : start + len(phrase)]
    return shown if start >= 0 and shown.lower() == phrase.lower() else phrase


def _whole_words(phrase: str) -> str:
    """Chinese, Japanese and Thai put no spaces round a word."""
    folded = fold(phrase)
    edges = (folded[:1], folded[-1:])
    start, end = (r"\b" * (c.isalnum() and not re.match("[\u0e00-\u0eff\u2e80-\u9fff]", c)) for c in edges)
    return start + re.escape(folded) + end


def _glob(glob: str) -> str:
    def translated(token: re.Match[str]) -> str:
        if token[0][0] == "[" and len(token[0]) > 1:
            return token[0].replace("\\", r"\\").replace("[!", "[^")
        if token[0] in "iksIKS":  # in a pattern, these would match their look-alikes too
            return f"(?-i:[{token[0]}{token[0].swapcase()}])"
        return {"*": ".*", "?": "."}.get(token[0][0]) or re.escape(token[0])

    return _WHOLE + _GLOB.sub(translated, glob) + r"\z"


# For each test that an index answers: the kind of index, and what it makes of an entry.
INDEXED: dict[str, tuple[str, Callable[[str], str]]] = {
    **{kind: (kind, str) for kind in LOOKUPS},
    "contains": ("phrases", fold),
    "words": ("words", _whole_words),
    "matches": ("patterns", str),
    "glob": ("patterns", _glob),
}


def new_index(field: Field, kind: str) -> Index[Any]:
    if kind in LOOKUPS:
        return KeyIndex(field, kind)
    return TextIndex(field, compile_phrases if kind == "phrases" else compile_patterns, kind != "patterns")
