"""Turns a message into hashed features, once, for every learner. Part of the public API.

A feature is a slot: a number below SIZE. A learner keeps arrays of that length, and indexes them with
`Features.indices`. Only the start of the headers and the ends of the text are read, so the work is bounded.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from filterd.learning import hashing
from filterd.learning.hashing import Hashes
from filterd.learning.original import original_head, original_subject
from filterd.message import Message
from filterd.verdict import Reason

REVISION = 8  # of the features, the combiner and the trainer: a change rebuilds every model
SIZE = 1 << 20
Slots = NDArray[np.intp]

# The slots lie in four quarters, so that one sort puts every kind of feature in a slice of its own.
_HEAD_GRAMS, _HEAD_WORDS, _TEXT_WORDS, _TEXT_GRAMS = _QUARTERS = np.arange(
    0, SIZE, SIZE // 4, dtype=np.uint32
)
_SHIFT = np.uint32(32 - (SIZE // 4 - 1).bit_length())
_HEAD_BYTES, _TEXT_BYTES, _OPENING_BYTES, _CLOSING_BYTES, _URL_BYTES = 3500, 6000, 600, 400, 500
_TRAIT_COPIES = np.arange(3, 11, 2, dtype=np.uint32)[:, None]  # so that n-grams do not drown the few traits
_SHOWN = 8


class Features:
    """What learners see of a message. `tokens` are further traits, from the `add_features` hook."""

    indices: Slots  # the slot of every feature, sorted, each once
    views: tuple[Slots, Slots]  # `indices` in two parts: of the headers, and of the content
    words: Slots  # the bag of words: those of `indices` that stand for a whole word or a trait
    text_words: Slots  # those of `words` that are in the subject or the text

    def __init__(self, message: Message, tokens: Sequence[str] = ()) -> None:
        head = original_head(message)[:_HEAD_BYTES]
        text = f"{original_subject(message)}\n{message.text[:_TEXT_BYTES]}"
        content = text.encode(errors="replace")[:_TEXT_BYTES]
        closing = message.text[-_CLOSING_BYTES:].encode(errors="replace")[-_CLOSING_BYTES:]
        urls = " ".join([url.url for url in message.urls[:30]])[:_URL_BYTES].encode(errors="replace")
        self._words = words = _Words(head, content)
        self._traits = [*_traits(message, text), *tokens]
        self._trait_hashes = hashing.strings(self._traits)
        traits, opening = (self._trait_hashes * _TRAIT_COPIES).ravel(), content[:_OPENING_BYTES]
        self.indices = _slots(
            [hashing.grams(head)],
            [words.of_head, self._trait_hashes],
            [words.of_text],
            [hashing.grams((opening + closing).lower() + urls), hashing.shapes(opening), traits],
        )
        _, first_word, middle, last_word = self.indices.searchsorted(_QUARTERS).tolist()
        self.indices.flags.writeable = False  # every learner shares it
        self.views = self.indices[:middle], self.indices[middle:]
        self.words, self.text_words = self.indices[first_word:last_word], self.indices[middle:last_word]

    def explain(self, slots: Slots, pulls: NDArray[np.floating], spam: bool) -> tuple[Reason, ...]:
        """Names the features that pull hardest toward a class. `pulls` has a number for each of `slots`."""
        toward = dict(zip(slots.tolist(), (pulls if spam else -pulls).tolist(), strict=True))
        head_words, text_words = self._words.spelled()
        reasons = []
        for kind, quarter, hashes, names in (
            ("Words", _TEXT_WORDS, self._words.of_text, text_words),
            ("Headers", _HEAD_WORDS, self._words.of_head, head_words),
            ("Traits", _HEAD_WORDS, self._trait_hashes, self._traits),
        ):
            named = dict(zip(((hashes >> _SHIFT) + quarter).tolist(), names, strict=True))
            ranked = sorted(((toward.get(slot, 0.0), name) for slot, name in named.items()), reverse=True)
            if strongest := [name[:60] for pull, name in ranked[:_SHOWN] if pull > 0]:
                text = f"{kind} that point to {'spam' if spam else 'ham'}"
                reasons.append(Reason(text, evidence=", ".join(strongest)))
        return tuple(reasons)


class _Words:
    """The hashes of a message's words. A header's are keyed by its name, the first word of its line."""

    def __init__(self, head: bytes, text: bytes) -> None:
        self._source = b"%b\n%b\n$" % (head, text)  # a last word, which a line that has none can point at
        hashes, self._starts = hashing.words(self._source)
        lines = (np.frombuffer(b"\n%b\n" % head, np.uint8) == ord("\n")).nonzero()[0]
        self._firsts = firsts = self._starts.searchsorted(lines)
        names = hashing.mix(hashes.take(firsts[:-1]))
        self.of_head = hashes[: firsts[-1]] + names.repeat(firsts[1:] - firsts[:-1])
        self.of_text = hashes[firsts[-1] : -1]

    def spelled(self) -> tuple[list[str], list[str]]:
        words = hashing.spell(self._source, self._starts)
        lines = [words[start:end] for start, end in pairwise(self._firsts)]
        keyed = [f"{line[0]}: {word}" if at else word for line in lines for at, word in enumerate(line)]
        return keyed, words[self._firsts[-1] : -1]


def _slots(*quarters: Sequence[Hashes]) -> Slots:
    slots = np.concatenate([hashes for quarter in quarters for hashes in quarter]) >> _SHIFT
    slots += _QUARTERS.repeat([sum(map(len, quarter)) for quarter in quarters])
    return hashing.distinct(slots).astype(np.intp)


def _traits(message: Message, text: str) -> list[str]:
    counts = {
        "bytes of body": len(message.body.rstrip()),
        "characters of text": len(message.text),
        "characters of subject": text.index("\n"),
        "links": len(message.urls),
        "exclamation marks": text.count("!"),
        "dollar signs": text.count("$"),
    }
    return [
        *[f"{name}: about {_rounded(count)}" for name, count in counts.items()],
        "HTML" if message.html else "no HTML",
        f"sent by {message.from_.address.lower()}" if message.from_.address else "no sender",
        *[f"attached {file.name.rpartition('.')[2].lower()} file" for file in message.attachments[:4]],
    ]


def _rounded(count: int) -> int:
    """To its two highest bits: 1, 2, 3, 4, 6, 8, 12 and so on."""
    dropped = max(count.bit_length() - 2, 0)
    return count >> dropped << dropped
