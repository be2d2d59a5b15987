"""Finds messages in history."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from filterd.errors import FilterdError
from filterd.scan import Outcome, Scan, id_at
from filterd.store import blocks
from filterd.store.database import Store
from filterd.store.history import scans
from filterd.store.packing import column_text
from filterd.store.schema import history

MAX_WORDS = 8
_SHOWN = [column for column in history.c if column.name not in ("thread_key", "size")]
_IDS_AT_ONCE = 5000  # a query takes only so many parameters
SCANS_AT_ONCE = 200


class Term(NamedTuple):
    """Text that one of these fields must hold."""

    fields: tuple[str, ...]
    text: bytes


class Search(NamedTuple):
    """Every field that is set must match. Addresses and subjects match by any part, in any letter case."""

    sender: str | None = None  # the envelope's or the From header's
    recipient: str | None = None
    subject: str | None = None
    id: str | None = None  # ours, or the mail server's queue id
    action: str | None = None
    since: float | None = None
    until: float | None = None
    words: str | None = None  # each is in an address or the subject
    outcome: str | None = None
    rule: str | None = None
    before: str | None = None  # the id at which the previous page ended

    def terms(self) -> list[Term]:
        words = sorted((self.words or "").split(), key=len, reverse=True)  # a long word rules out most
        if len(words) > MAX_WORDS:
            raise FilterdError(f"search for at most {MAX_WORDS} words")
        wanted = [
            (("fate",), self.action),
            (("fate",), self.outcome),
            (("rule",), self.rule and f" {self.rule} "),
            (("recipient",), self.recipient),
            (("sender",), self.sender),
            (("subject",), self.subject),
            *((("sender", "recipient", "subject"), word) for word in words),
        ]
        return [Term(fields, blocks.fold(column_text(text))) for fields, text in wanted if text]


def search(store: Store, wanted: Search, limit: int) -> list[dict[str, Any]]:
    """Newest first."""
    found = []
    with store.transaction() as connection:
        ids = list(islice(_matching_ids(connection, wanted), limit))
        for start in range(0, len(ids), _IDS_AT_ONCE):
            query = select(*_SHOWN).where(history.c.id.in_(ids[start : start + _IDS_AT_ONCE]))
            found += [
                _shown(row) for row in connection.execute(query.order_by(history.c.id.desc())).mappings()
            ]
    return found


def newest(store: Store, limit: int) -> Iterator[Scan]:
    """Newest first."""
    with store.transaction() as connection:
        ids = connection.scalars(select(history.c.id).order_by(history.c.id.desc()).limit(limit)).all()
    for start in range(0, len(ids), SCANS_AT_ONCE):
        with store.transaction() as connection:
            found = scans(connection, history.c.id.in_(ids[start : start + SCANS_AT_ONCE]))
        yield from reversed(found)


def delivered(store: Store, after: str, before: str = blocks.END) -> list[Scan]:
    """The first SCANS_AT_ONCE delivered messages whose ids lie between these, oldest first."""
    wanted = (history.c.id > after) & (history.c.id < before) & (history.c.outcome == Outcome.DELIVERED)
    with store.transaction() as connection:
        return scans(connection, wanted, SCANS_AT_ONCE)


def _shown(row: Mapping[Any, Any]) -> dict[str, Any]:
    lists = {"recipients": row["recipients"].splitlines(), "tests": row["tests"].split()}
    return {**row, **lists, "digest": row["digest"].hex()}


def _matching_ids(connection: Connection, wanted: Search) -> Iterator[str]:
    low = id_at(wanted.since or 0)
    high = min(id_at(wanted.until) if wanted.until else blocks.END, column_text(wanted.before or blocks.END))
    terms = wanted.terms()
    fields = sorted({"id"}.union(*(term.fields for term in terms)))
    source: Iterable[Mapping[str, bytes]] = blocks.read(connection, fields, low, high)
    if name := column_text(wanted.id or ""):
        is_named = (history.c.id == name.lower()) | (history.c.queue_id == name)
        source = blocks.from_rows(connection, fields, is_named)
    for block in source:
        yield from (scan_id for scan_id in _matches(block, terms) if low <= scan_id < high)


def _matches(block: Mapping[str, bytes], terms: list[Term]) -> list[str]:
    """The ids of the rows that hold every term, last first. Terms that rule out nothing move to the end."""
    columns = {field: Lines(lines) for field, lines in block.items()}
    passed = np.ones(blocks.ROWS, bool)
    for term in list(terms):
        lacking = passed.copy()
        for field in term.fields:
            if lacking.any():
                lacking[columns[field].holding(term.text)] = False
        if not lacking.any():
            terms.sort(key=term.__eq__)
        passed &= ~lacking
        if not passed.any():
            return []
    ids = block["id"].decode().split("\n")
    return [ids[row] for row in np.flatnonzero(passed[: len(ids)])[::-1].tolist()]


class Lines:
    """Finds text in lines with arrays, which is several times as fast as `bytes.find`."""

    def __init__(self, lines: bytes) -> None:
        self._text = np.frombuffer(lines, np.uint8)

    @cached_property
    def _breaks(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._text == ord("\n"))

    def holding(self, wanted: bytes) -> NDArray[np.intp]:
        """The number of the line of each occurrence."""
        text, last = self._text, len(wanted) - 1
        ends = text[last:]
        starts = np.flatnonzero((text[: len(ends)] == wanted[0]) & (ends == wanted[last]))
        for offset in range(1, last):
            if not starts.size:
                break
            starts = starts[text[offset:].take(starts) == wanted[offset]]
        return np.searchsorted(self._breaks, starts) if starts.size else starts
