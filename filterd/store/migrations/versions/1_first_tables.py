"""The first tables. Like every migration, it describes its own moment, and never changes."""

import secrets
from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text

revision, down_revision = "1", None
_NUMBER = BigInteger().with_variant(Integer, "sqlite")  # SQLite's own row id

# Each table's primary key, and its columns.
_TABLES: dict[str, tuple[list[str], dict[str, Any]]] = {
    "log_state": (
        [],
        {
            "revision": BigInteger,
            "urgent_revision": BigInteger,
            "settled_id": Text,
            "last": BigInteger,
            "identity": BigInteger,
        },
    ),
    "labels": (
        ["number"],
        {
            "number": _NUMBER,
            "digest": LargeBinary,
            "reporter": Text,
            "spam": Boolean,
            "source": Text,
            "weight": Double,
            "created": Double,
            "scan_id": Text,
            "author": Text,
            "subject": Text,
            "size": Integer,
            "packed": LargeBinary,
        },
    ),
    "history": (
        ["id"],
        {
            "id": Text,
            "time": Double,
            "door": Text,
            "outcome": Text,
            "action": Text,
            "score": Double,
            "digest": LargeBinary,
            "thread_key": BigInteger,
            "queue_id": Text,
            "sender": Text,
            "author": Text,
            "recipients": Text,
            "subject": Text,
            "tests": Text,
            "milliseconds": Double,
            "size": Integer,
        },
    ),
    "history_details": (["id"], {"id": Text, "verdict": LargeBinary, "packed": LargeBinary}),
    "history_blocks": (
        ["last_id", "field"],
        {"last_id": Text, "field": Text, "after_id": Text, "lines": LargeBinary},
    ),
    "traffic": (
        ["hour", "action"],
        {"hour": BigInteger, "action": Text, "messages": BigInteger, "milliseconds": Double},
    ),
    "rule_hits": (["day", "name"], {"day": BigInteger, "name": Text, "hits": BigInteger, "spam": BigInteger}),
    "plugin_failures": (["hour", "plugin"], {"hour": BigInteger, "plugin": Text, "messages": BigInteger}),
    "logins": (["key"], {"key": Text, "kind": Text, "expires": Double}),
    "quarantine": (
        ["id"],
        {
            "id": Text,
            "time": Double,
            "claimed_until": Double,
            "score": Double,
            "author": Text,
            "recipients": Text,
            "subject": Text,
            "size": BigInteger,
            "verdict": LargeBinary,
            "packed": LargeBinary,
        },
    ),
    "nodes": (
        ["place"],
        {
            "place": Text,
            "name": Text,
            "seen": Double,
            "leads": Boolean,
            "rules": Text,
            "recipe": Text,
            "applied": BigInteger,
            "model": Text,
        },
    ),
    "snapshot": (
        [],
        {
            "published": Double,
            "recipe": Text,
            "model": Text,
            "identity": BigInteger,
            "revision": BigInteger,
            "applied": BigInteger,
            "packed": LargeBinary,
        },
    ),
}
_NULLABLE = ("labels.scan_id", "history.queue_id")


def upgrade() -> None:
    for table, (key, types) in _TABLES.items():
        columns = [
            Column(
                name,
                kind,
                primary_key=name in key,
                nullable=f"{table}.{name}" in _NULLABLE,
                autoincrement=False,
            )
            for name, kind in types.items()
        ]
        op.create_table(table, *columns)
    op.create_index("labels_by_message", "labels", ["digest", "reporter"], unique=True)
    op.create_index("labels_by_reporter", "labels", ["reporter", "number"])
    op.create_index("labels_by_source", "labels", ["source", "spam", "created", "scan_id"])
    op.create_index("ix_history_digest", "history", ["digest"])
    op.create_index("ix_history_queue_id", "history", ["queue_id"])
    op.create_index("ix_history_thread_key", "history", ["thread_key"])
    op.create_index("ix_logins_kind", "logins", ["kind"])
    op.create_index("quarantine_by_time", "quarantine", ["time", "size"])
    op.execute(f"INSERT INTO log_state VALUES (0, 0, '', 0, {secrets.randbits(63)})")
