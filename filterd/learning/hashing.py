"""Hashes all the n-grams or words of a text at once, with no loop in Python. The high bits are the best."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

Hashes = NDArray[np.uint32]
MAX_BYTES = 1 << 14
_ODD, _HALF_WAY = np.array(0x9E3779B1, np.uint32), np.array(15, np.uint32)  # 2**32 over the golden ratio
_WIDE_ODD = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.full(MAX_BYTES, _ODD, np.uint32).cumprod(dtype=np.uint32)
_INVERSE_POWERS = np.full(MAX_BYTES, pow(int(_ODD), -1, 1 << 32), np.uint32).cumprod(dtype=np.uint32)
_LETTERS = bytes(b if b > 127 or chr(b).isalnum() or b in b"$'-" else 0 for b in range(256)).lower()
_SHAPES = bytes(
    48 if c.isdigit() else 97 if c.islower() else 65 if c.isupper() else c[0]
    for c in (bytes([b]) for b in range(256))
)
_WIDE_CHARACTER = 0xE0  # in UTF-8, the scripts that are written without spaces start here


def grams(text: bytes) -> Hashes:
    """Each run of four bytes."""
    runs: Hashes = np.ndarray(max(len(text) - 3, 0), "<u4", text, strides=1)
    return runs * _ODD


def shapes(text: bytes) -> Hashes:
    """Each run of eight bytes, with letters and digits reduced to their kind: the layout and punctuation."""
    runs: NDArray[np.uint64] = np.ndarray(max(len(text) - 7, 0), "<u8", text.translate(_SHAPES), strides=1)
    return (runs * _WIDE_ODD >> 32).astype(np.uint32)


def words(text: bytes) -> tuple[Hashes, NDArray[np.intp]]:
    """Each word, whatever its case, and where it starts. A Chinese or Thai character is a word."""
    padded = np.frombuffer(b"\0" + text.translate(_LETTERS), np.uint8)
    letters, is_letter = padded[1:], padded > 0
    starts = ((is_letter[1:] > is_letter[:-1]) | (letters >= _WIDE_CHARACTER)).nonzero()[0]
    # A polynomial hash. What lies between words is zero, so each sum may run on to the next start.
    sums = np.add.reduceat(letters * _POWERS[: len(text)], starts, dtype=np.uint32)
    return mix(sums * _INVERSE_POWERS.take(starts)), starts


def spell(text: bytes, starts: NDArray[np.intp]) -> list[str]:
    """The words that `words` found."""
    letters = text.translate(_LETTERS)
    spans = zip(starts, [*starts[1:], len(text)], strict=False)
    return [letters[start:end].rstrip(b"\0").decode(errors="ignore") for start, end in spans]


def strings(texts: Iterable[str]) -> Hashes:
    return np.array([xxh32_intdigest(text.encode(errors="replace")) for text in texts], np.uint32)


def mix(hashes: Hashes) -> Hashes:
    return (hashes ^ (hashes >> _HALF_WAY)) * _ODD


def distinct(hashes: Hashes) -> Hashes:
    """np.unique, at a fraction of its cost. It sorts `hashes` in place."""
    hashes.sort()
    is_new = np.empty(len(hashes), bool)
    is_new[:1] = True
    np.not_equal(hashes[1:], hashes[:-1], out=is_new[1:])
    return hashes.compress(is_new)
