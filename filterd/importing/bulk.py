"""Teaches many messages at once.

The mail is read twice: first to count it and to find what needs no label, then to log the rest. The label
log itself says how far an interrupted import came.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from filterd.learning.label import Change, Label, Source
from filterd.mailboxes import Mail, batches
from filterd.message import Message
from filterd.site import Site
from filterd.store import labels

T = TypeVar("T")


class Pile(NamedTuple):
    """Mail of one class, which can be read again and again."""

    spam: bool
    read: Callable[[], Iterable[Mail]]


class Survey(NamedTuple):
    wanted: dict[bytes, bool]  # whether each message to label is spam, by its digest
    repeated: int
    disputed: list[str]  # where the messages lie that were given as both spam and ham
    empty: list[str]


def survey(site: Site, piles: Sequence[Pile], user: str | None, advance: Callable[[], None]) -> Survey:
    classes: dict[bytes, bool] = {}
    copies: Counter[bytes] = Counter()
    disputed, empty = {}, []
    for pile in piles:
        for source, raw in pile.read():
            advance()
            if not raw or raw.isspace():
                empty.append(source)
                continue
            digest = Message(raw).digest
            copies[digest] += 1
            if classes.setdefault(digest, pile.spam) != pile.spam:
                disputed[digest] = source
    for digest in disputed:
        del classes[digest], copies[digest]
    wanted = dict(classes.items() - _labelled(site, classes, user))
    return Survey(wanted, copies.total() - len(wanted), list(disputed.values()), empty)


def _labelled(site: Site, digests: Iterable[bytes], user: str | None) -> Iterator[tuple[bytes, bool]]:
    reporter = site.config.users.identify(user) if user else ""
    for some in batches(digests, len):
        for row in labels.listing(
            site.store, labels.Selection(digests=some, reporter=reporter, automatic=False)
        ):
            yield bytes.fromhex(row["digest"]), row["label"] == "spam"


def interleave(*streams: tuple[Iterable[T], int]) -> Iterator[T]:
    """Spreads each stream, given with its length, evenly over the whole."""

    def placed(items: Iterable[T], length: int) -> Iterator[tuple[float, T]]:
        return (((number + 0.5) / length, item) for number, item in enumerate(islice(items, length)))

    merged = heapq.merge(*(placed(*stream) for stream in streams), key=lambda pair: pair[0])
    return (item for _, item in merged)


def log_wanted(
    site: Site, piles: Sequence[Pile], wanted: dict[bytes, bool], user: str | None
) -> Counter[Change]:
    """Mixes the classes: an online learner that saw one and then the other would believe the last."""
    lengths, waiting = Counter(wanted.values()), dict(wanted)

    def of_class(spam: bool) -> Iterator[tuple[bytes, Label]]:
        for raw in (mail.raw for pile in piles if pile.spam == spam for mail in pile.read()):
            if waiting.pop(Message(raw).digest, None) == spam:
                yield raw, site.label(spam, Source.IMPORT, user)

    changes: Counter[Change] = Counter()
    mixed = interleave(*((of_class(spam), lengths[spam]) for spam in (False, True)))
    for reports in batches(mixed, lambda report: len(report[0])):
        changes.update(site.log(site.lessons(reports))[0])
    return changes
