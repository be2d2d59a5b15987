"""Labelled mail in the order of its replay, read as it is needed."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from filterd.errors import FilterdError
from filterd.importing.bulk import interleave
from filterd.mailboxes import read_index, read_mail


class Sample(NamedTuple):
    spam: bool
    raw: bytes


class Corpus(NamedTuple):
    samples: Iterable[Sample]
    size: int


def from_index(index: Path) -> Corpus:
    rows = read_index(index / "index.tsv" if index.is_dir() else index)
    return Corpus((Sample(spam, path.read_bytes()) for spam, path in rows), len(rows))


def from_folders(ham: Sequence[Path], spam: Sequence[Path]) -> Corpus:
    """Each class keeps its order, and the two are spread evenly over the replay."""

    def samples(is_spam: bool) -> Iterator[Sample]:
        paths = spam if is_spam else ham
        return (Sample(is_spam, mail.raw) for path in paths for mail in read_mail(path))

    if unrepeatable := [path for path in (*ham, *spam) if str(path) == "-" or path.is_fifo()]:
        raise FilterdError(f"{unrepeatable[0]} can be read only once: save the mail to a file first")
    piles = [(samples(is_spam), sum(1 for _ in samples(is_spam))) for is_spam in (False, True)]
    return Corpus(interleave(*piles), sum(size for _, size in piles))
