"""Hashes all the n-grams or words of a text at once, with no loop in Python. The high bits are the best."""

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]
MAX_BYTES = 1 << 14
_ODD = 0x9E3779B1  # 2**32 over the golden ratio
_POWERS = np.full(MAX_BYTES + 1, _ODD, np.uint32).cumprod(dtype=np.uint32)
_INVERSE_POWERS = np.full(MAX_BYTES + 1, pow(_ODD, -1, 1 << 32), np.uint32).cumprod(dtype=np.uint32)
_LETTERS = bytes(b if b > 127 or chr(b).isalnum() or b in b"$'-" else 0 for b in range(256)).lower()
_WIDE_CHARACTER = 0xE0  # in UTF-8, scripts written without spaces start here


def grams(text: bytes, salt: int) -> Hashes:
    """Each run of four bytes."""
    runs: Hashes = np.ndarray(max(len(text) - 3, 0), "<u4", text, strides=1)
    return runs * np.uint32(_ODD + 2 * salt * 0x1234567)


def words(text: bytes) -> tuple[Hashes, NDArray[np.intp]]:
    """Each word, whatever its case, and where it starts. A Chinese or Thai character is a word."""
    letters = np.frombuffer(b"\0" + text.translate(_LETTERS), np.uint8)
    starts = ((letters[1:] > 0) & (letters[:-1] == 0) | (letters[1:] >= _WIDE_CHARACTER)).nonzero()[0]
    sums = np.add.reduceat(letters[1:] * _POWERS[: len(text)], starts, dtype=np.uint32)
    return mix(sums * _INVERSE_POWERS[starts]), starts


def pairs(hashes: Hashes) -> Hashes:
    return mix(hashes[:-1]) + hashes[1:]


def mix(hashes: Hashes) -> Hashes:
    return (hashes ^ (hashes >> 15)) * np.uint32(_ODD)


def distinct(hashes: Hashes) -> Hashes:
    """np.unique, at a fraction of its cost."""
    ordered = np.sort(hashes)
    is_new = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    return ordered[is_new]
