"""Compiles phrases or patterns into Hyperscan databases. Hyperscan lets other threads run meanwhile."""

import re
import zlib
from collections.abc import Iterable, Sequence

import hyperscan
from msgspec import Struct

from filterd_plugins.rules import regex
from filterd_plugins.rules.alphabet import BOUNDARY, Alphabet, Piece, pieces

_ADVICE = {
    "empty buffer": "it matches every text, even an empty one: require at least one character",
    "Embedded": "^ and $ can stand only at its ends: use \\n for a line break",
    "never match": "no text can match it",
    "large": regex.TOO_LARGE,
    "limit": regex.TOO_LARGE,
}


class Compiled(Struct, array_like=True):
    """A database in the form that is kept on disk. A match's id is the place of its source."""

    database: bytes
    table: bytes = b""  # the alphabet, compressed; phrases have none, and are matched in UTF-8


class Refusal(Exception):
    """Why some patterns cannot be run, by their places."""

    def __init__(self, causes: dict[int, str]) -> None:
        self.causes = causes


def compile_phrases(phrases: Sequence[str]) -> list[Compiled]:
    spelled = [
        (place, "\\x" + text.encode().hex(" ").replace(" ", "\\x")) for place, text in enumerate(phrases)
    ]
    return [Compiled(_database(spelled))] if phrases else []


def compile_patterns(patterns: Sequence[str]) -> list[Compiled]:
    causes: dict[int, str] = {}
    parts: list[tuple[int, Piece]] = []
    for place, pattern in enumerate(patterns):
        try:
            parts += [(place, piece) for piece in pieces(regex.parse(pattern))]
        except ValueError as error:
            causes[place] = str(error)
    compiled = []
    for alphabet, trees in _grouped(parts):
        try:
            database = _database([(place, alphabet.spell(tree)) for place, tree in trees])
        except Refusal as refusal:
            causes |= refusal.causes
        else:
            compiled.append(Compiled(database, zlib.compress(alphabet.table())))
    if causes:
        raise Refusal(causes)
    return compiled


def _grouped(parts: list[tuple[int, Piece]]) -> Iterable[tuple[Alphabet, list[tuple[int, regex.Choice]]]]:
    """Few groups, each of which fits one alphabet, since each costs a pass over the text."""
    alphabets: list[Alphabet] = []
    groups: list[list[tuple[int, regex.Choice]]] = []
    # Patterns with \b go first: they have only 63 bytes for letters, and the others have 255.
    for place, (tree, sets) in sorted(parts, key=lambda part: BOUNDARY not in part[1].sets):
        tried = [n for n in range(len(groups)) if n < 3 or n == len(groups) - 1]  # all would take long
        at, wider = next(((n, a) for n in tried if (a := alphabets[n].extended(sets))), (-1, None))
        if wider:
            alphabets[at] = wider
        else:
            alphabets.append(Alphabet().extended(sets) or Alphabet())
            groups.append([])
        groups[at].append((place, tree))
    return zip(alphabets, groups, strict=True)


def _database(spelled: list[tuple[int, str]]) -> bytes:
    try:
        return _serialised(spelled)
    except hyperscan.error as error:
        # Its message does not always say which pattern it means.
        causes = {place: cause for place, source in spelled if (cause := _cause(source))}
        raise Refusal(causes or {spelled[-1][0]: f"with the others of its file: {error}"}) from None


def _cause(source: str) -> str:
    try:
        _serialised([(0, source)])
    except hyperscan.error as error:
        plain = re.sub(r" at index \d+|\.$", "", str(error))
        return next((advice for sign, advice in _ADVICE.items() if sign in plain), plain)
    return ""


def _serialised(spelled: list[tuple[int, str]]) -> bytes:
    database = hyperscan.Database()
    database.compile(
        [source.encode() for _, source in spelled],
        [place for place, _ in spelled],
        flags=hyperscan.HS_FLAG_SINGLEMATCH,
    )
    return hyperscan.dumpb(database)
