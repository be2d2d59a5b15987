"""Runs one compiled database over text."""

import re
import threading
import zlib
from bisect import bisect_left
from functools import cached_property, lru_cache

import hyperscan
import numpy as np

from filterd_plugins.rules.compiler import Compiled

SHOWN = 80  # characters of a match
_ASCII = bytes(range(128))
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
        self._packed = compiled.table
        start = zlib.decompressobj().decompress(compiled.table, 256)
        self._recoded = None if start[:128] in (_ASCII, b"") else start  # None if ASCII stands for itself
        self._shortest = lru_cache(256)(self._search_shortest)  # spam comes in runs

    @cached_property
    def _table(self) -> np.ndarray:
        return np.frombuffer(zlib.decompress(self._packed), np.uint8)

    def _spelled(self, text: str) -> bytes:
        if text.isascii() or not self._packed:
            data = text.encode("utf-8", "replace")
            return data.translate(self._recoded) if self._recoded else data
        code_points = np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")
        return self._table.take(code_points, mode="clip").tobytes()

    def scan(self, text: str) -> dict[int, int]:
        """Where the first match of each source ends, by the source's place."""
        return self._ends(self._spelled(text))

    def _ends(self, data: bytes) -> dict[int, int]:
        ends: dict[int, int] = {}
        with self._lock:
            self._database.scan(data, _note, 0, ends)  # type: ignore[arg-type]
        return ends

    def excerpt(self, text: str, place: int, end: int) -> str:
        """The shortest match of a pattern that ends there, in whole words."""
        length = self._shortest(text[max(end - SHOWN, 0) : end], place)
        backwards = text[max(end - 2 * SHOWN, 0) : end][::-1]
        return text[end - _to_end_of_word(backwards, min(length, end)) : _to_end_of_word(text, end)]

    def _search_shortest(self, before: str, place: int) -> int:
        """Hyperscan reports only ends cheaply, so this searches for the shortest text that still matches."""
        data = self._spelled(before)
        return bisect_left(range(len(data)), True, 1, key=lambda n: place in self._ends(data[-n:]))
