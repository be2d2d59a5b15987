"""A text file of entries. For look-ups it becomes sorted hashes, which load at once."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from filterd import Node
from filterd_plugins.rules.cache import Cache
from filterd_plugins.rules.lookups import LOOKUPS

MAX_BYTES = 256 << 20
_COMMENT = re.compile(r"#(?<!\S#).*")
_MANY_LINES = re.compile(r"(?s:.{1,65536}).*")


def _read_text(path: Path, named_at: Node) -> str:
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise named_at.error(f"{path} must be a plain file of up to {MAX_BYTES >> 20} MB")
        text = path.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise named_at.error(f"cannot read {path}: {error.strerror}") from None
    if damage := [at for at in (text.find("\ufffd"), text.find("\0")) if at >= 0]:
        line = text.count("\n", 0, min(damage)) + 1
        raise Node(None, str(path), line).error("this is not UTF-8: save the file as UTF-8 text")
    return text


class ListFile:
    def __init__(self, path: Path, named_at: Node, cache: Cache) -> None:
        self._path, self._text, self._cache = path, _read_text(path, named_at), cache
        self._digest = xxh3_128_hexdigest(self._text.encode())
        self._finders: dict[str, Callable[[str], bool]] = {}

    def nodes(self) -> Iterator[Node]:
        lines = enumerate(_COMMENT.sub("", self._text).split("\n"), 1)
        return (Node(entry, str(self._path), number) for number, line in lines if (entry := line.strip()))

    def finder(self, test: str) -> Callable[[str], bool]:
        """Tells whether a value passes that test with any entry."""
        if test not in self._finders:
            use = partial(_finder, LOOKUPS[test].keys)
            self._finders[test] = self._cache.get(
                [test, self._digest], bytes, partial(self._hashes, test), use
            )
        return self._finders[test]

    def _hashes(self, test: str) -> bytes:
        entry_key = LOOKUPS[test].entry_key
        # Piece by piece, so that the thread which scans mail gets its turns.
        pieces = (_COMMENT.sub("", piece[0]).split("\n") for piece in _MANY_LINES.finditer(self._text))
        keys = map(entry_key, filter(None, map(str.strip, chain.from_iterable(pieces))))
        try:
            return np.sort(np.fromiter(map(xxh3_64_intdigest, map(str.encode, keys)), np.uint64)).tobytes()
        except ValueError:
            for node in self.nodes():
                try:
                    entry_key(str(node.value))
                except ValueError as error:
                    raise node.error(f"'{test}' cannot take '{node.value!s:.80}': {error}") from None
            raise


def _finder(keys_of: Callable[[str], Iterable[str]], packed: bytes) -> Callable[[str], bool]:
    hashes = memoryview(packed).cast("Q")

    def finds(value: str) -> bool:
        for key in keys_of(value):
            wanted = xxh3_64_intdigest(key.encode(errors="replace"))
            if (at := bisect_left(hashes, wanted)) < len(hashes) and hashes[at] == wanted:
                return True
        return False

    return finds
