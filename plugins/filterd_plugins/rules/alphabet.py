"""Gives a group of patterns an alphabet of their own, in which every character is one byte.

Hyperscan's \\b knows only ASCII, and its Unicode classes take 50 ms each to compile. So characters that no
pattern tells apart share a byte, and the letters of any script get bytes that Hyperscan takes for letters.
"""

import string
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from filterd_plugins.rules import charsets
from filterd_plugins.rules.regex import Choice, Repeat, Tree, leaves

_NEWLINE = charsets.span("\n")
_ASCII = charsets.span("\0", "\x7f")
BOUNDARY = 0  # the empty set, which stands among the sets of a pattern that has \b
_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode()
_OTHER_BYTES = bytes(byte for byte in range(256) if byte not in _WORD_BYTES + b"\n")


class Alphabet:
    def __init__(self, classes: list[int] | None = None, sets: frozenset[int] = frozenset()) -> None:
        self.classes = classes or [~_NEWLINE]  # each character but the newline is in exactly one
        self.sets = sets  # each is a union of classes
        self._spelled: dict[int, str] = {}

    def extended(self, sets: frozenset[int]) -> "Alphabet | None":
        """An alphabet that can spell these sets too, if the bytes suffice."""
        if sets <= self.sets:
            return self
        classes = self.classes
        for chars in sets - self.sets:
            classes = [part for whole in classes for part in (whole & chars, whole & ~chars) if part]
            if len(classes) > 255:
                return None
        wider = Alphabet(classes, self.sets | sets)
        return wider if all(len(some) <= len(room) for some, room in wider._shares()) else None

    def _shares(self) -> list[tuple[list[int], bytes]]:
        """Groups of classes, each with the bytes that may stand for them."""
        if BOUNDARY not in self.sets:
            return [(self.classes, _WORD_BYTES + _OTHER_BYTES)]
        word = charsets.word()
        return [
            ([chars for chars in self.classes if chars & word], _WORD_BYTES),
            ([chars for chars in self.classes if not chars & word], _OTHER_BYTES),
        ]

    @cached_property
    def codes(self) -> dict[int, int]:
        """The class that each byte stands for. ASCII keeps its own bytes, unless other classes need them."""
        codes = {ord("\n"): _NEWLINE}
        for classes, room in self._shares():
            spare, foreign = [], []
            for chars in classes:
                low = chars & _ASCII
                own = [byte for byte in room if low >> byte & 1]
                codes |= dict.fromkeys(own, chars)
                spare += own[:-1]
                foreign += [] if own else [chars]
            codes |= zip([*(byte for byte in room if byte > 127), *spare], foreign, strict=False)
        return codes

    def table(self) -> bytes:
        """The byte of each code point. The last one stands for all higher code points too."""
        size = max(256, *(chars.bit_length() + 1 for chars in self.classes))
        bytes_of = {chars: byte for byte, chars in self.codes.items()}
        table = np.full(size, next(byte for chars, byte in bytes_of.items() if chars < 0), np.uint8)
        for chars, byte in bytes_of.items():
            if chars > 0:
                bits = np.frombuffer(chars.to_bytes(chars.bit_length() // 8 + 1, "little"), np.uint8)
                table[np.unpackbits(bits, bitorder="little").nonzero()] = byte
        kept = [byte for byte, chars in self.codes.items() if chars & _ASCII]
        table[kept] = kept
        return table.tobytes()

    def spell(self, tree: Tree) -> str:
        """The pattern for Hyperscan."""
        if isinstance(tree, Choice):
            spelled = ("".join(map(self.spell, branch)) for branch in tree.branches)
            return f"(?:{'|'.join(spelled)})"
        if isinstance(tree, Repeat):
            most = "" if tree.most is None else tree.most
            return f"(?:{self.spell(tree.tree)}){{{tree.least},{most}}}"
        if isinstance(tree, str):
            return tree
        if tree not in self._spelled:
            members = "".join(f"\\x{byte:02x}" for byte, chars in self.codes.items() if chars & tree)
            self._spelled[tree] = f"[{members}]" if members else r"[^\x00-\xff]"
        return self._spelled[tree]


class Piece(NamedTuple):
    tree: Choice
    sets: frozenset[int]


def pieces(tree: Choice) -> Iterator[Piece]:
    """The pattern, or if it tells too many letters apart for one alphabet, parts of its alternatives."""
    found = set(leaves(tree))
    sets = frozenset(leaf for leaf in found if isinstance(leaf, int))
    if found & {r"\b", r"\B"}:
        sets |= {BOUNDARY, charsets.word()}
    if Alphabet().extended(sets):
        yield Piece(tree, sets)
        return
    for half in _halves(tree):
        yield from pieces(half)


def _halves(tree: Choice) -> list[Choice]:
    if middle := len(tree.branches) // 2:
        return [Choice(tree.branches[:middle]), Choice(tree.branches[middle:])]
    items = tree.branches[0]
    groups = [(len(set(leaves(item))), at, item) for at, item in enumerate(items) if isinstance(item, Choice)]
    size, at, widest = max(groups, default=(0, 0, tree))
    if size < 16:
        raise ValueError("it tells more than 62 letters apart in one run: split it into several patterns")
    return [Choice(((*items[:at], half, *items[at + 1 :]),)) for half in _halves(widest)]
