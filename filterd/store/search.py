"""Finds messages in history."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, and_, or_, select, true

from filterd.scan import id_at
from filterd.store.database import Store
from filterd.store.packing import column_text
from filterd.store.schema import history

_SHOWN = [column for column in history.c if column.name not in ("digest", "thread_key", "size")]


class Search(NamedTuple):
    """Every field that is set must match. Addresses and subjects match by any part, in any letter case."""

    sender: str | None = None  # the envelope's or the From header's
    recipient: str | None = None
    subject: str | None = None
    id: str | None = None  # ours, or the mail server's queue id
    action: str | None = None
    since: float | None = None
    until: float | None = None

    def clause(self) -> ColumnElement[bool]:
        columns = history.c
        tests: list[ColumnElement[bool]] = [true()]
        for text, places in (
            (self.sender, (columns.sender, columns.author)),
            (self.recipient, (columns.recipients,)),
            (self.subject, (columns.subject,)),
        ):
            if text:
                tests.append(or_(*(place.icontains(column_text(text), autoescape=True) for place in places)))
        tests += [(columns.id == self.id.lower()) | (columns.queue_id == self.id)] if self.id else []
        tests += [columns.action == self.action] if self.action else []
        tests += [columns.id >= id_at(self.since)] if self.since else []
        tests += [columns.id < id_at(self.until)] if self.until else []
        return and_(*tests)


def search(store: Store, wanted: Search, limit: int) -> list[dict[str, Any]]:
    """Newest first."""
    query = select(*_SHOWN).where(wanted.clause()).order_by(history.c.id.desc()).limit(limit)
    with store.transaction() as connection:
        rows = connection.execute(query).mappings()
        return [
            {**row, "recipients": row["recipients"].splitlines(), "tests": row["tests"].split()}
            for row in rows
        ]
