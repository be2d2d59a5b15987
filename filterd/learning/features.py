"""Turns a message into hashed features, once, for every learner. Part of the public API.

A feature is a slot: a number below SIZE. A learner keeps arrays of that length, and indexes them with
`Features.indices`. Only the start of the headers and of the text is read, so the work is bounded.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from filterd.learning import hashing
from filterd.learning.hashing import Hashes
from filterd.learning.original import original_head, original_subject
from filterd.message import Message
from filterd.message.message import lazy
from filterd.verdict import Reason

REVISION = 3
SIZE = 1 << 20
Slots = NDArray[np.intp]

_HALF = SIZE // 2  # the lower half of the slots is for the headers, the upper for the content
_SHIFT = np.uint32(32 - _HALF.bit_length() + 1)
_HEAD_BYTES, _TEXT_BYTES, _GRAM_BYTES, _URL_BYTES = 3500, 6000, 1200, 500
_TRAIT_COPIES = np.arange(1, 9, 2, dtype=np.uint32)[:, None]  # so that n-grams do not drown the few traits
_SHOWN = 8


class Features:
    """What learners see of a message. `tokens` are further traits, from the `add_features` hook."""

    def __init__(self, message: Message, tokens: Sequence[str] = ()) -> None:
        self._message = message
        self._head = original_head(message)[:_HEAD_BYTES]
        text = f"{original_subject(message)}\n{message.text[:_TEXT_BYTES]}"
        self._text = text.encode(errors="replace")[:_TEXT_BYTES]
        self._traits = [*_traits(message, text), *tokens]
        self._trait_hashes = np.array(
            [xxh32_intdigest(trait.encode(errors="replace")) for trait in self._traits], np.uint32
        )
        self._text_words, self._text_starts = hashing.words(self._text)
        words, self._head_starts = hashing.words(self._head)
        lines = (np.frombuffer(b"\n" + self._head, np.uint8) == ord("\n")).nonzero()[0]
        # A header's words are keyed by its name, which is the first word of its line.
        self._name_places = self._head_starts.searchsorted(lines)
        self._lines = lines.searchsorted(self._head_starts, "right") - 1
        self._names = hashing.mix(np.append(words, np.uint32(0)).take(self._name_places))
        self._head_words = words + self._names.take(self._lines)

    @lazy
    def indices(self) -> Slots:
        """The slot of every feature, sorted, each once."""
        return np.concatenate(self.views)

    @lazy
    def views(self) -> tuple[Slots, Slots]:
        """`indices` in two parts: the features of the headers, and those of the content."""
        traits = (self._trait_hashes * _TRAIT_COPIES).ravel()
        opening = self._text[:_GRAM_BYTES]
        urls = " ".join([url.url for url in self._message.urls[:30]])[:_URL_BYTES].encode(errors="replace")
        head = [hashing.grams(self._head), self._head_words, hashing.pairs(self._names)]
        content = [hashing.grams(opening.lower()), hashing.shapes(opening), hashing.mix(hashing.grams(urls))]
        content += [self._text_words, hashing.pairs(self._text_words)]
        return _slots(traits, *head), _slots(traits, *content) + _HALF

    @lazy
    def words(self) -> Slots:
        """The bag of words: those of `indices` that stand for a whole word or a trait."""
        return np.concatenate([_slots(self._trait_hashes, self._head_words), self.text_words])

    @lazy
    def text_words(self) -> Slots:
        """Those of `words` that are in the subject or the text."""
        return _slots(self._text_words) + _HALF

    def explain(self, slots: Slots, pulls: NDArray[np.floating], spam: bool) -> tuple[Reason, ...]:
        """Names the features that pull hardest toward a class. `pulls` has a number for each of `slots`."""
        toward = dict(zip(slots.tolist(), (pulls if spam else -pulls).tolist(), strict=True))
        reasons = []
        for kind, named in self._named().items():
            ranked = sorted(((toward.get(slot, 0.0), name) for slot, name in named.items()), reverse=True)
            if names := [name for pull, name in ranked[:_SHOWN] if pull > 0]:
                text = f"{kind} that point to {'spam' if spam else 'ham'}"
                reasons.append(Reason(text, evidence=", ".join(names)))
        return tuple(reasons)

    def _named(self) -> dict[str, dict[int, str]]:
        head = hashing.spell(self._head, self._head_starts)
        places = self._name_places.take(self._lines)
        keyed = [
            f"{head[at]}: {word}".removesuffix(f": {head[at]}") for at, word in zip(places, head, strict=True)
        ]
        kinds = {
            "Words": ((self._text_words >> _SHIFT) + _HALF, hashing.spell(self._text, self._text_starts)),
            "Headers": (self._head_words >> _SHIFT, keyed),
            "Traits": (self._trait_hashes >> _SHIFT, self._traits),
        }
        return {
            kind: {slot: name[:60] for slot, name in zip(slots.tolist(), names, strict=True)}
            for kind, (slots, names) in kinds.items()
        }


def _slots(*hashes: Hashes) -> Slots:
    return hashing.distinct(np.concatenate(hashes) >> _SHIFT).astype(np.intp)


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
        *[f"about {_rounded(count)} {name}" for name, count in counts.items()],
        "HTML" if message.html else "no HTML",
        f"sent by {message.from_.address.lower()}",
        *[f"attached {file.name.rpartition('.')[2].lower()} file" for file in islice(message.attachments, 4)],
    ]


def _rounded(count: int) -> int:
    """To its two highest bits: 1, 2, 3, 4, 6, 8, 12 and so on."""
    dropped = max(count.bit_length() - 2, 0)
    return count >> dropped << dropped
