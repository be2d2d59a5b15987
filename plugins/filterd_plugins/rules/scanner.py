"""Runs one compiled database over text."""

import re
import threading
import zlib
from bisect import bisect_left

import hyperscan
import numpy as np

from filterd_plugins.rules.compiler import Compiled

SHOWN = 80  # characters of a match
_REST_OF_WORD = re.compile(r"(?<=\w)\w{0,20}\b")


def _note(place: int, _start: int, end: int, _flags: int, ends: dict[int, int]) -> None:
    ends[place] = end


def _to_end_of_word(text: str, at: int) -> int:
    rest = _REST_OF_WORD.match(text, at)
    return rest.end() if rest else at


class Scanner:
    def __init__(self, compiled: Compiled) -> None:
        self._database = hyperscan.loadb(compiled.database, hyperscan.HS_MODE_BLOCK)
        self._database.scratch = hyperscan.Scratch(self._database)
        self._lock = threading.Lock()  # the scratch space serves one scan at a time
        table = compiled.table and zlib.decompress(compiled.table)
        self._table, self._latin = np.frombuffer(table, np.uint8), table[:256] or None

    def scan(self, text: str) -> dict[int, int]:
        """Where the first match of each source ends, by the source's place."""
        if not self._latin or text.isascii():
            data = text.encode("utf-8", "replace").translate(self._latin)
        else:
            code_points = np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")
            data = self._table.take(code_points, mode="clip").tobytes()
        ends: dict[int, int] = {}
        with self._lock:
            self._database.scan(data, _note, 0, ends)  # type: ignore[arg-type]
        return ends

    def excerpt(self, text: str, place: int, end: int) -> str:
        """The shortest match of a pattern that ends there, in whole words.

        Hyperscan reports only ends cheaply, so this searches for the shortest text that still matches.
        """
        before = text[max(end - SHOWN, 0) : end]
        length = bisect_left(range(len(before)), True, 1, key=lambda n: place in self.scan(before[-n:]))
        backwards = text[max(end - 2 * SHOWN, 0) : end][::-1]
        return text[end - _to_end_of_word(backwards, min(length, end)) : _to_end_of_word(text, end)]
