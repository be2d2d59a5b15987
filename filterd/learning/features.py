"""Turns a message into hashed features, once, for every learner. Part of the public API.

A feature is a slot: a number below SIZE. A learner keeps arrays of that length and indexes them with
`Features.indices`. The work is bounded, since only the start of each part of a message is read.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from filterd.learning import hashing
from filterd.learning.original import original_head
from filterd.message import Message

REVISION = 2
BITS = 21
SIZE = 1 << BITS
Slots = NDArray[np.intp]


class Features:
    """What learners see of a message. `tokens` are further features, from the `add_features` hook."""

    def __init__(self, message: Message, tokens: Sequence[str] = ()) -> None:
        self._head = original_head(message)[:3000]
        self._body = message.body[:1500].rstrip()
        self._text = message.text[:3000].lower().encode(errors="replace")[:3000]
        self._tokens = tokens

    @cached_property
    def indices(self) -> Slots:
        """The slot of every feature, sorted, each once."""
        grams = [hashing.grams(part, salt) for salt, part in enumerate((self._head, self._body, self._text))]
        return _slots([*grams, self._words, hashing.pairs(self._words), self._token_hashes])

    @cached_property
    def words(self) -> Slots:
        """The bag of words: those of `indices` that are whole words."""
        return _slots([self._words, self._token_hashes])

    @cached_property
    def _words(self) -> hashing.Hashes:
        return hashing.words(self._head + b"\n" + self._text)[0]

    @cached_property
    def _token_hashes(self) -> hashing.Hashes:
        return np.array([xxh32_intdigest(t.encode(errors="replace")) for t in self._tokens], np.uint32)


def _slots(hashes: Sequence[hashing.Hashes]) -> Slots:
    return hashing.distinct(np.concatenate(hashes) >> np.uint32(32 - BITS)).astype(np.intp)


def extract(message: Message, _facts: object, tokens: Sequence[str]) -> Features:
    return Features(message, tokens)
