"""Copies what a site keeps from one database to another: the work of a backup, a restore and a move."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Table, select
from sqlalchemy.dialects import postgresql, sqlite

from filterd.store import labels, schema
from filterd.store.database import Store

# The labels are copied apart. The rest is made again by itself, or ends with its process.
_MERGED = [
    table
    for table in schema.metadata.tables.values()
    if table.name not in ("log_state", "labels", "history_blocks", "logins", "nodes", "snapshot")
]


def copy(source: Store, target: Store, *, replace_labels: bool) -> tuple[dict[str, int], labels.Position]:
    """Adds one moment of `source` to `target`, all or nothing. Returns how many rows each table gave.

    Rows that the target has already stay, so held mail is never dropped.
    """
    with target.transaction() as writer, source.transaction(one_moment=True) as reader:
        counts = {table.name: _merge(writer, table, _batches(reader, table)) for table in _MERGED}
        labels.lock(writer)  # late, since reports wait for it
        writer.execute(schema.history_blocks.delete())
        if replace_labels:
            writer.execute(schema.labels.delete())
        offset = 0 if replace_labels else labels.position(writer).last
        renumbered = (
            [{**row, "number": row["number"] + offset} for row in rows]
            for rows in _batches(reader, schema.labels)
        )
        counts["labels"] = _merge(writer, schema.labels, renumbered)
        state = reader.execute(select(schema.log_state)).one()
        return counts, labels.begin_anew(writer, state.last + offset, state.settled_id)


def _batches(reader: Connection, table: Table) -> Iterator[list[dict[str, Any]]]:
    size = schema.rows_at_once(table)
    with reader.execute(select(table), execution_options={"yield_per": size}) as result:
        for rows in result.mappings().partitions(size):
            yield list(map(dict, rows))


def _merge(writer: Connection, table: Table, batches: Iterator[list[dict[str, Any]]]) -> int:
    insert = sqlite.insert(table) if writer.dialect.name == "sqlite" else postgresql.insert(table)
    count = 0
    for rows in batches:
        writer.execute(insert.on_conflict_do_nothing(), rows)
        count += len(rows)
    return count
