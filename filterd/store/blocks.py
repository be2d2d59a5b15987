"""Keeps history's searchable text in blocks, which are read many times faster than rows.

A block holds each field of a run of rows as one string, a line a row. Blocks are only a copy: a change to
their rows drops them, rows outside any block are read from the table, and housekeeping fills the gaps.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from filterd.scan import id_at
from filterd.store import labels
from filterd.store.database import Store
from filterd.store.schema import history, history_blocks

ROWS = 5000
SETTLING = 60  # seconds, after which no more rows are expected among those of a moment
END = "z"  # above every id

_row, _block = history.c, history_blocks.c
FIELDS: dict[str, ColumnElement[str]] = {
    "id": _row.id,
    "sender": _row.author + " " + func.coalesce(func.nullif(_row.sender, _row.author), ""),
    "recipient": _row.recipients,
    "subject": _row.subject,
    "fate": _row.action + " " + _row.outcome,
    "rule": " " + _row.tests + " ",
}
_LINES = select(_block.field, _block.lines).where(
    _block.last_id == bindparam("last"), _block.field.in_(bindparam("fields", expanding=True))
)


def fold(text: str) -> bytes:
    """One line, in which letter case does not count."""
    return text.casefold().replace("\n", " ").encode(errors="replace")


def read(connection: Connection, fields: Sequence[str], low: str, high: str) -> Iterator[Mapping[str, bytes]]:
    """Blocks, newest first, that hold at least the ids between `low` and `high`."""
    for after, last, is_stored in reversed(list(_spans(connection))):
        if after >= high or last < low:
            continue
        if is_stored and (block := _stored(connection, last, fields)):
            yield block
        else:
            within = (_row.id > max(after, low)) & (_row.id <= min(last, high))
            yield from from_rows(connection, fields, within)


def from_rows(
    connection: Connection, fields: Sequence[str], clause: ColumnElement[bool]
) -> Iterator[Mapping[str, bytes]]:
    query = select(*(FIELDS[field] for field in fields)).where(clause).order_by(_row.id.desc())
    with connection.execute(query, execution_options={"yield_per": ROWS}) as result:
        for rows in result.partitions(ROWS):
            yield _as_block(fields, rows[::-1])


def drop(connection: Connection, first_id: str, last_id: str) -> None:
    """Call it in the transaction that adds or removes these rows."""
    labels.lock(connection)  # or a block of the old rows could be stored meanwhile
    connection.execute(history_blocks.delete().where(_block.last_id >= first_id, _block.after_id < last_id))


def fill_gap(store: Store, now: float) -> bool:
    """Stores one more block. False if none is due."""
    with store.transaction() as connection:
        labels.lock(connection)
        for after, last, is_stored in _spans(connection):
            if is_stored:
                continue
            within = (_row.id > after) & (_row.id <= min(last, id_at(now - SETTLING)))
            rows = connection.execute(select(*FIELDS.values()).where(within).order_by("id").limit(ROWS)).all()
            if len(rows) == ROWS or (rows and last != END):
                span = {"after_id": after, "last_id": rows[-1].id if len(rows) == ROWS else last}
                block = _as_block(list(FIELDS), rows)
                parts = [{**span, "field": field, "lines": lines} for field, lines in block.items()]
                connection.execute(history_blocks.insert(), parts)
                return True
    return False


def _spans(connection: Connection) -> Iterator[tuple[str, str, bool]]:
    """Cuts all ids into blocks and gaps, oldest first: the id before, the last id, and if it is a block."""
    reached = ""
    stored = select(_block.after_id, _block.last_id).where(_block.field == "id").order_by("last_id")
    for after, last in connection.execute(stored).all():
        if after != reached:
            yield reached, after, False
        yield after, last, True
        reached = last
    yield reached, END, False


def _stored(connection: Connection, last: str, fields: Sequence[str]) -> dict[str, bytes]:
    """One query, so that the fields are of the same rows even while the block is replaced."""
    return dict(connection.execute(_LINES, {"last": last, "fields": fields}).all())


def _as_block(fields: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, bytes]:
    columns = zip(fields, zip(*rows, strict=True), strict=True)
    # No column holds a NUL.
    return {field: fold("\0".join(values)).replace(b"\0", b"\n") for field, values in columns}
