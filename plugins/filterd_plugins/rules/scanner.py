"""Runs one compiled database over text."""

import re
import threading
import zlib

import hyperscan
import numpy as np

from filterd_plugins.rules.compiler import Compiled

SHOWN = 80  # characters of a match
_REST_OF_WORD = re.compile(r"(?<=\w)\w{0,12}\b")


def _note(place: int, _start: int, end: int, _flags: int, ends: dict[int, int]) -> None:
    ends[place] = end


def _loaded(serialised: bytes) -> hyperscan.Database:
    database = hyperscan.loadb(serialised, hyperscan.HS_MODE_BLOCK)
    database.scratch = hyperscan.Scratch(database)
    return database


class Scanner:
    def __init__(self, compiled: Compiled) -> None:
        self._forwards = _loaded(compiled.forwards)
        self._backwards = _loaded(compiled.backwards) if compiled.backwards else None
        table = compiled.table and zlib.decompress(compiled.table)
        self._table, self._latin = np.frombuffer(table, np.uint8), table[:256]
        self._lock = threading.Lock()  # a database's scratch space serves one scan at a time

    def _encoded(self, text: str) -> bytes:
        if not self._latin:
            return text.encode(errors="replace")
        if text.isascii():
            return text.encode().translate(self._latin)
        code_points = np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")
        return self._table.take(code_points, mode="clip").tobytes()

    def scan(self, text: str, ends: dict[int, int]) -> None:
        """Notes where the first match of each source ends."""
        data = self._encoded(text)
        with self._lock:
            self._forwards.scan(data, _note, 0, ends)  # type: ignore[arg-type]

    def excerpt(self, text: str, place: int, end: int) -> str:
        """The text of a pattern's match. Hyperscan reports its earliest end, which may be inside a word."""
        before = text[max(end - SHOWN, 0) : end]
        lengths: dict[int, int] = {}
        if self._backwards:
            with self._lock:
                self._backwards.scan(self._encoded(before[::-1]), _note, 0, lengths)  # type: ignore[arg-type]
        rest = _REST_OF_WORD.match(text, end)
        return before[-lengths.get(place, SHOWN) :] + (rest[0] if rest else "")
