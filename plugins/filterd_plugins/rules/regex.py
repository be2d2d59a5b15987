"""Parses a pattern in Perl's syntax into a tree, and refuses what would need backtracking."""

import re
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from filterd import suggest
from filterd_plugins.rules import charsets
from filterd_plugins.rules.charsets import in_any_case, span

MAX_DEPTH = 40
MAX_REPEAT = 1000
MAX_SIZE = 20_000  # characters, with repeats written out; Hyperscan can take minutes to refuse more
TOO_LARGE = "it is too large to run without backtracking: lower its repeat counts, or split it"


class Choice(NamedTuple):
    branches: "tuple[tuple[Tree, ...], ...]"


class Repeat(NamedTuple):
    tree: "Tree"
    least: int
    most: int | None


Tree: TypeAlias = Choice | Repeat | int | str  # an int is a set of characters, a str an assertion

_REFUSED = {
    r"\(\?<?[=!]": "look-ahead and look-behind need backtracking: write a second test under 'not'",
    r"\\[1-9gk]|\(\?P=": "a back-reference needs backtracking: spell the choices out",
    r"\(\?>": "an atomic group needs backtracking: use a plain group",
}
_ASSERTIONS = {"b": r"\b", "B": r"\B", "A": r"\A", "z": r"\z", "Z": r"\Z"}
_CLASSES: dict[str, Callable[[], int]] = {"w": charsets.word, "d": charsets.digit, "s": charsets.space}
_CONTROLS = dict(zip("nrtfvae", "\n\r\t\f\v\a\x1b", strict=True))
_POSIX = {
    "alpha": r"\p{L}",
    "alnum": r"[\p{L}\d]",
    "digit": r"\d",
    "xdigit": "[0-9a-fA-F]",
    "upper": r"\p{Lu}",
    "lower": r"\p{Ll}",
    "space": r"\s",
    "blank": r"[ \t]",
    "punct": r"[!-/:-@\[-`{-~]",
    "ascii": r"[\x00-\x7f]",
    "print": r"\P{C}",
    "word": r"\w",
    "cntrl": r"\p{Cc}",
    "graph": r"[^\p{C}\s]",
}
_COUNTS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


def parse(source: str) -> Choice:
    """Raises ValueError with the reason."""
    parser = _Parser(source)
    tree = parser.choice({"i"}, 0)
    if parser.take(r"\)"):
        raise ValueError(r"a ')' closes nothing: write \) for the character")
    if _size(tree) > MAX_SIZE:
        raise ValueError(TOO_LARGE)
    return tree


def _size(tree: Tree) -> int:
    if isinstance(tree, Choice):
        return sum(_size(item) for branch in tree.branches for item in branch)
    return _size(tree.tree) * max(tree.most or tree.least, 1) if isinstance(tree, Repeat) else 1


def leaves(tree: Tree) -> Iterator[int | str]:
    if isinstance(tree, Choice):
        for branch in tree.branches:
            for item in branch:
                yield from leaves(item)
    elif isinstance(tree, Repeat):
        yield from leaves(tree.tree)
    else:
        yield tree


class _Parser:
    def __init__(self, source: str) -> None:
        self.source, self.at = source, 0

    def take(self, pattern: str) -> re.Match[str] | None:
        if match := re.compile(pattern, re.DOTALL).match(self.source, self.at):
            self.at = match.end()
        return match

    def choice(self, flags: set[str], depth: int) -> Choice:
        if depth > MAX_DEPTH:
            raise ValueError(f"groups are nested more than {MAX_DEPTH} deep")
        branches: list[list[Tree]] = [[]]
        while token := self.take(r"\(\?#[^)]*\)|\(\?([imsxu-]+)\)|[^)]"):
            if token[1]:
                flags = _switched(flags, token[1])
            elif token[0] == "|":
                branches.append([])
            elif "x" in flags and token[0] == "#":
                self.take(r"[^\n]*")
            elif len(token[0]) == 1 and not ("x" in flags and token[0].isspace()):
                branches[-1].append(self.repeated(self.atom(token[0], flags, depth), flags))
        return Choice(tuple(map(tuple, branches)))

    def repeated(self, tree: Tree, flags: set[str]) -> Tree:
        count = self.take(r"\s*" * ("x" in flags) + r"(?:([*+?])|\{(?=,?\d)(\d*)(,?)(\d*)})([?+]?)")
        if not count:
            return tree
        if count[5] == "+":
            raise ValueError("a possessive repeat needs backtracking: drop the second '+'")
        least, most = _COUNTS.get(count[1]) or (int(count[2] or 0), int(count[4]) if count[4] else None)
        most = most if count[1] or count[3] else least
        if not least <= (MAX_REPEAT if most is None else most) <= MAX_REPEAT:
            raise ValueError(f"a repeat's counts must rise, and stay within {MAX_REPEAT:,}")
        return Repeat(tree, least, most)

    def atom(self, char: str, flags: set[str], depth: int) -> Tree:
        for sign, reason in _REFUSED.items() if char in "(\\" else ():
            if re.compile(sign).match(self.source, self.at - 1):
                raise ValueError(reason)
        if char == "(":
            return self.group(flags, depth)
        if char in "*+?":
            raise ValueError(f"'{char}' has nothing to repeat: write \\{char} for the character, or use glob")
        if char in "^$":
            return f"(?m:{char})" if "m" in flags else char
        if char == ".":
            return -1 if "s" in flags else ~span("\n")
        if char == "[":
            return self.bracket(flags)
        if char == "\\" and (letter := self.take("[bBAzZ]")):
            return _ASSERTIONS[letter[0]]
        member = self.escape() if char == "\\" else char
        if isinstance(member, int):
            return member
        return in_any_case(span(member)) if "i" in flags else span(member)

    def group(self, flags: set[str], depth: int) -> Choice:
        opening = self.take(r"\?([imsxu-]*):|\?P?<\w+>|(?!\?)")
        if not opening:
            raise ValueError("this kind of '(?' group is not known: use (?:...)")
        tree = self.choice(_switched(flags, opening[1] or ""), depth + 1)
        if not self.take(r"\)"):
            raise ValueError(r"a '(' is never closed: write \( for the character")
        return tree

    def bracket(self, flags: set[str]) -> int:
        negated, written, classes = self.take(r"\^"), 0, 0
        while not ((written or classes) and self.take("]")):
            first = self.member()
            if isinstance(first, int):
                classes |= first
                continue
            last = self.member() if self.take(r"-(?!]|\\[wWdDsSpP]|\[:)") else first
            if isinstance(last, int) or last < first:
                raise ValueError("a range in [...] runs backwards: put a plain '-' last")
            written |= span(first, last)
        chars = classes | (in_any_case(written) if "i" in flags else written)
        return ~chars if negated else chars

    def member(self) -> int | str:
        token = self.take(r"\[:(\^?\w+):]|.")
        if not token:
            raise ValueError(r"a '[' is never closed: write \[ for the character")
        if token[1] and token[1] not in _POSIX:
            raise ValueError(f"there is no class [:{token[1]}:]; {suggest(token[1], _POSIX)}")
        if token[1]:
            return int(next(leaves(parse(_POSIX[token[1]]))))
        return self.escape() if token[0] == "\\" else token[0]

    def escape(self) -> int | str:
        """What follows a backslash: a set, or one character."""
        if code := self.take(
            r"(?i:x\{([0-9a-f]{1,5})}|x([0-9a-f]{1,2}))|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})"
        ):
            return chr(min(int(code[code.lastindex or 0], 16), sys.maxunicode))
        if octal := self.take("0[0-7]{0,2}|[1-3][0-7]{2}"):
            return chr(int(octal[0], 8))
        if named := self.take(r"([pP])(?:\{(\w+)}|([A-Z]))|([wWdDsS])"):
            chars = (
                _CLASSES[named[4].lower()]() if named[4] else charsets.named((named[2] or named[3]).lower())
            )
            return ~chars if named[0][0].isupper() else chars
        char = self.take("[^a-zA-Z0-9]|[nrtfvae]")
        if not char:
            raise ValueError(
                f"'\\{self.source[self.at : self.at + 1]}' is no escape: write \\\\ for a backslash"
            )
        return _CONTROLS.get(char[0], char[0])


def _switched(flags: set[str], switches: str) -> set[str]:
    on, _, off = switches.partition("-")
    return (flags | set(on)) - set(off)
