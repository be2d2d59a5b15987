"""Sets of characters as integers: bit N stands for code point N, and a negative integer is a complement."""

import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np

from filterd import suggest

_ASSIGNED = 0x33480  # no letter, digit or symbol lies beyond
_CASED = 0x1E944
_SCRIPTS = str.split(
    "latin greek cyrillic armenian hebrew arabic devanagari bengali tamil thai georgian hangul ethiopic "
    "cherokee hiragana katakana han"
)


def span(first: str, last: str = "") -> int:
    return (2 << ord(last or first)) - (1 << ord(first))


def _where(flags: Iterable[bool]) -> int:
    return int.from_bytes(np.packbits(np.fromiter(flags, bool), bitorder="little").tobytes(), "little")


@cache
def _categories() -> list[str]:
    return list(map(unicodedata.category, map(chr, range(_ASSIGNED))))


@cache
def named(*names: str) -> int:
    """The characters of some Unicode categories, or of a script."""
    if wanted := {category for category in set(_categories()) if category.lower().startswith(names)}:
        return _where(map(wanted.__contains__, _categories()))
    if names[0] not in _SCRIPTS:
        raise ValueError(f"'{names[0]}' is no Unicode category or script; {suggest(names[0], _SCRIPTS)}")
    # The standard library knows no scripts, but each letter's name starts with its own.
    prefix = "CJK" if names[0] == "han" else names[0].upper()
    return _where(unicodedata.name(chr(code), "").startswith(prefix) for code in range(_ASSIGNED))


@cache
def word() -> int:
    """Marks count, as the vowels of Indic scripts are marks (UTS 18, annex C); emoji's selectors do not."""
    return named("l", "m", "n", "pc") & ~span("\ufe00", "\ufe0f")


def digit() -> int:
    return named("nd")


def space() -> int:
    return named("z") | span("\t", "\r") | span("\x85")


@cache
def _case_groups() -> list[int]:
    groups: dict[str, int] = {}
    for char in map(chr, range(_CASED)):
        if (upper := char.upper()) != char.lower():
            key = (upper if len(upper) == 1 else char).lower()[0]
            groups[key] = groups.get(key, 0) | span(char)
    return list(groups.values())


@cache
def in_any_case(chars: int) -> int:
    return chars | sum(group for group in _case_groups() if group & chars)
