"""Votes with the nearest reported messages, so that one report stops a campaign's copies and variants.

A message's fingerprint is a 1-bit MinHash of its words (Li and König, 2010). Two texts that share a fraction
J of their words differ in about 64 * (1 - J) of the 128 bits.
"""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from filterd import (
    JUNK_LINE,
    Action,
    Array,
    Arrays,
    Features,
    Label,
    Manifest,
    Message,
    Reason,
    Settings,
    Source,
    Vote,
    hook,
)

BITS = 128
COPY, ABOUT = 3, 10  # within so many bits, it is the same message again; or about as near
TOKEN = 0.1  # the points of a vote that decides outright
REPORTS, KNOWN_HAM = 1 << 13, 1 << 15  # the newest of each are kept
FEW_WORDS, MANY_WORDS = 12, 128
EVERYONE = 0
_MULTIPLIERS = np.array([[xxh32_intdigest(b"%d" % bit) | 1] for bit in range(BITS)], np.uint32)
Fingerprint = NDArray[np.uint64]


class NearDuplicateSettings(Settings):
    distance: Annotated[int, msgspec.Meta(ge=0, le=32)] = 22
    agreeing_users: Annotated[int, msgspec.Meta(ge=1)] = 3


manifest = Manifest(
    settings=NearDuplicateSettings,
    arrays={
        "written": Array(2, "int64"),  # reports, known ham
        "fingerprints": Array((2, REPORTS), "uint64"),
        "reporters": Array(REPORTS, "uint64"),
        "senders": Array(REPORTS, "uint64"),
        "points": Array(REPORTS),  # above zero for spam
        "ham_fingerprints": Array((2, KNOWN_HAM), "uint64"),
        "ham_senders": Array(KNOWN_HAM, "uint64"),
    },
)


class Neighbour(NamedTuple):
    """Sorts the nearest first, and among copies the newest."""

    distance: int
    age: int
    reporter: int
    points: float


def fingerprint(message: Message, features: Features) -> Fingerprint:
    words = features.text_words[:MANY_WORDS].astype(np.uint32)
    words *= words | 0x9E3779B1
    least = (_MULTIPLIERS * words).min(axis=1, initial=0xFFFFFFFF)
    bits: Fingerprint = np.packbits(np.bitwise_count(least) & 1).view(np.uint64)
    if len(words) >= FEW_WORDS:
        return bits
    # Many people write "see attached". So short a text matches only if it comes from the same sender.
    return bits ^ np.uint64(_key(message.from_.address))


@hook
def classify(
    message: Message, features: Features, model: Arrays, user: str | None, settings: NearDuplicateSettings
) -> Vote | None:
    if not model["written"][0]:
        return None
    own, sender = fingerprint(message, features), _key(message.from_.address)
    near = _neighbours(model, own, sender, COPY if _borrows_words(message) else settings.distance)
    if not (chosen := _choose(near, _key(user), settings.agreeing_users)):
        return None
    report, whose = chosen
    likeness = "A copy of" if report.distance <= COPY else "Much like"
    if report.points < 0:
        reason = Reason(f"{likeness} a message that {whose} reported as ham", "reported-ham")
        return Vote(report.points, (reason,), as_written=True, rescues=True)
    if report.distance and _is_routine(model, own, sender, report.distance):
        return None
    reason = Reason(f"{likeness} a message that {whose} reported as spam", "reported-spam")
    return Vote(report.points, (reason,), Action.JUNK, as_written=True)


@hook
def retrain(message: Message, features: Features, label: Label, expected: float, model: Arrays) -> None:
    was_foreseen = abs(label.spam - expected) < 0.05
    is_report = not (label.source.automatic or (label.source is Source.IMPORT and was_foreseen))
    if label.spam and not is_report:
        return
    own, sender = fingerprint(message, features), _key(message.from_.address)
    if is_report:
        place = _next_place(model, 0, REPORTS)
        model["fingerprints"][:, place], model["senders"][place] = own, sender
        model["reporters"][place] = _key(label.user)
        model["points"][place] = TOKEN if label.spam else -JUNK_LINE
    known = model["ham_fingerprints"]
    if not label.spam and (label.user is None or not is_report):
        place = _next_place(model, 1, KNOWN_HAM)
        known[:, place], model["ham_senders"][place] = own, sender
    elif label.spam and not was_foreseen:  # its copies are known ham no longer
        known[:, (_distances(known, model["written"][1], own) == 0).nonzero()[0]] = 0


def _borrows_words(message: Message) -> bool:
    """A reply quotes another message, and a list's posts share its footer. That makes neither a variant."""
    is_post = "mailto:" in (message.header("list-post") or "").lower()
    return is_post or bool(message.header("in-reply-to") or message.header("references"))


def _neighbours(model: Arrays, own: Fingerprint, sender: int, reach: int) -> list[Neighbour]:
    written = int(model["written"][0])
    distances = _distances(model["fingerprints"], written, own)
    if not len(places := (distances <= reach).nonzero()[0]):
        return []
    # A forger can copy a rescued message's words, so it vouches only for its own sender.
    places = places[(model["points"][places] > 0) | (model["senders"][places] == sender)]
    columns = distances[places], (written - 1 - places) % REPORTS, model["reporters"][places]
    rows = zip(*(column.tolist() for column in (*columns, model["points"][places])), strict=True)
    return sorted(map(Neighbour._make, rows))


def _choose(near: Sequence[Neighbour], user: int, agreeing: int) -> tuple[Neighbour, str] | None:
    """The report that speaks for a user: their own, an admin's, or that of several who agree."""
    nearest = {neighbour.reporter: neighbour for neighbour in reversed(near)}
    if EVERYONE != user in nearest:
        return nearest[user], "you"
    if EVERYONE in nearest:
        return nearest[EVERYONE], "an admin"
    spam = [each for each in nearest.values() if each.points > 0]
    ham = [each for each in nearest.values() if each.points < 0]
    most = spam if len(spam) > len(ham) else ham
    return (min(most), f"{len(most)} users") if len(most) >= agreeing else None


def _is_routine(model: Arrays, own: Fingerprint, sender: int, reported: int) -> bool:
    """Whether known ham is nearer than the report, or the same sender's is about as near."""
    distances = _distances(model["ham_fingerprints"], model["written"][1], own)
    alike = (distances <= reported + ABOUT).nonzero()[0]
    return bool((distances[alike] < reported).any() or sender in model["ham_senders"][alike])


def _distances(table: NDArray[Any], written: int, own: Fingerprint) -> NDArray[np.uint8]:
    halves = np.bitwise_count(table[:, :written] ^ own[:, None])
    return np.asarray(halves[0] + halves[1])


def _next_place(model: Arrays, ring: int, size: int) -> int:
    model["written"][ring] += 1
    return int(model["written"][ring] - 1) % size


def _key(address: str | None) -> int:
    return EVERYONE if address is None else xxh3_64_intdigest(address.lower().encode(errors="replace"))
