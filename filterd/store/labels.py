"""The label log, of which every model is a replay."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Row, and_, func, select, true

from filterd.learning.label import Change, Label, Lesson, Source, judge
from filterd.store.database import Store
from filterd.store.packing import column_text, pack, unpack
from filterd.store.schema import labels, log_state

CHANNEL = "filterd"
_SUMMARY = [column for column in labels.c if column.name != "packed"]
_AUTOMATIC = labels.c.source.in_([source for source in Source if source.automatic])


class Position(NamedTuple):
    """How far the log has come. A model is current once it has reached all of this."""

    last: int
    revision: int
    urgent_revision: int
    identity: int


class Selection(NamedTuple):
    """Picks labels. Every field that is set must match."""

    numbers: Sequence[int] = ()
    digests: Sequence[bytes] = ()
    scan_id: str | None = None
    reporter: str | None = None
    since: float | None = None
    until: float | None = None
    automatic: bool | None = None

    def clause(self) -> ColumnElement[bool]:
        tests: list[ColumnElement[bool]] = [true()]
        tests += [labels.c.number.in_(self.numbers)] if self.numbers else []
        tests += [labels.c.digest.in_(self.digests)] if self.digests else []
        tests += [labels.c.scan_id == column_text(self.scan_id)] if self.scan_id is not None else []
        tests += [labels.c.reporter == column_text(self.reporter)] if self.reporter is not None else []
        tests += [labels.c.created >= self.since] if self.since is not None else []
        tests += [labels.c.created < self.until] if self.until is not None else []
        tests += [_AUTOMATIC if self.automatic else ~_AUTOMATIC] if self.automatic is not None else []
        return and_(*tests)


def lock(connection: Connection) -> None:
    connection.execute(log_state.update().values(revision=log_state.c.revision))


def position(connection: Connection) -> Position:
    return Position(*connection.execute(select(*(log_state.c[name] for name in Position._fields))).one())


def announce(connection: Connection) -> None:
    """Wakes the other nodes' learners when the transaction commits."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"NOTIFY {CHANNEL}")


def begin_anew(connection: Connection, last: int, settled_id: str) -> Position:
    """Declares this to be another log, of which no model so far is a replay."""
    _advance(connection, identity=secrets.randbits(63), last=last, settled_id=settled_id)
    return position(connection)


def _advance(connection: Connection, **changes: Any) -> None:
    connection.execute(log_state.update().values(changes))
    announce(connection)


def add(store: Store, lessons: Sequence[Lesson]) -> tuple[list[Change], Position]:
    """The labels are durable when this returns."""
    lessons = [lesson._replace(label=_storable(lesson.label)) for lesson in lessons]
    rows = [_row(lesson) for lesson in lessons]
    with store.transaction() as connection:
        lock(connection)
        known: dict[bytes, list[Label]] = defaultdict(list)
        for old in connection.execute(
            select(*_SUMMARY).where(labels.c.digest.in_([r["digest"] for r in rows]))
        ):
            known[old.digest].append(_label(old))
        changes: list[Change] = []
        new_rows: dict[tuple[bytes, str | None], dict[str, Any]] = {}
        for lesson, row in zip(lessons, rows, strict=True):
            digest = row["digest"]
            change, displaced = judge(lesson.label, known[digest])
            changes.append(change)
            for label in displaced:
                known[digest].remove(label)
                if not new_rows.pop((digest, label.user), None):
                    _remove(
                        connection, Selection(digests=[digest], reporter=label.user or "").clause(), False
                    )
            if change in (Change.ADDED, Change.REPLACED):
                known[digest].append(lesson.label)
                new_rows[digest, lesson.label.user] = row
        if new_rows:
            _append(connection, list(new_rows.values()))
        return changes, position(connection)


def _append(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    last = position(connection).last
    connection.execute(labels.insert(), [{**row, "number": n} for n, row in enumerate(rows, last + 1)])
    _advance(connection, last=last + len(rows))


def undo(store: Store, selection: Selection) -> tuple[int, Position]:
    with store.transaction() as connection:
        lock(connection)
        return _remove(connection, selection.clause(), True), position(connection)


def demand_rebuild(store: Store) -> Position:
    with store.transaction() as connection:
        _revise(connection, True)
        return position(connection)


def _remove(connection: Connection, clause: ColumnElement[bool], urgent: bool) -> int:
    if count := connection.execute(labels.delete().where(clause)).rowcount:
        _revise(connection, urgent)
    return count


def _revise(connection: Connection, urgent: bool) -> None:
    following = log_state.c.revision + 1
    _advance(connection, revision=following, **{"urgent_revision": following} if urgent else {})


def lessons_after(connection: Connection, number: int, limit: int) -> list[tuple[int, Lesson]]:
    rows = connection.execute(select(labels).where(labels.c.number > number).order_by("number").limit(limit))
    return [(row.number, _lesson(row)) for row in rows]


def newest_lessons(store: Store, limit: int) -> list[Lesson]:
    with store.transaction() as connection:
        rows = connection.execute(select(labels).order_by(labels.c.number.desc()).limit(limit)).all()
    return list(map(_lesson, rows))


def listing(store: Store, selection: Selection, *, newest: int | None = None) -> Iterator[dict[str, Any]]:
    """Oldest first, or else the `newest` few, newest first."""
    query = select(*_SUMMARY).where(selection.clause())
    query = query.order_by(labels.c.number.desc()).limit(newest) if newest else query.order_by("number")
    with store.transaction() as connection:
        rows = connection.execute(query).all()  # the caller may be slow, and a transaction must not be
    for row in rows:
        yield {
            "number": row.number,
            "label": "spam" if row.spam else "ham",
            "reporter": row.reporter or None,
            "source": row.source,
            "weight": row.weight,
            "time": row.created,
            "id": row.scan_id,
            "digest": row.digest.hex(),
            "from": row.author,
            "subject": row.subject,
        }


def count_after(store: Store, number: int) -> int:
    with store.transaction() as connection:
        return connection.scalar(select(func.count()).where(labels.c.number > number)) or 0


def counts(store: Store) -> dict[tuple[bool, bool], int]:
    """The number of labels by (is spam, is automatic)."""
    totals = {(spam, automatic): 0 for spam in (False, True) for automatic in (False, True)}
    with store.transaction() as connection:
        query = select(labels.c.spam, labels.c.source, func.count()).group_by("spam", "source")
        for spam, source, count in connection.execute(query):
            totals[spam, Source(source).automatic] += count
    return totals


def trim(store: Store, max_size: int) -> None:
    """Drops the oldest labels of a full log, automatic ones first. Models keep them until a rebuild."""
    with store.transaction() as connection:
        if (connection.scalar(select(func.sum(labels.c.size))) or 0) <= max_size:
            return
        newer = func.sum(labels.c.size).over(order_by=(_AUTOMATIC, labels.c.number.desc())).label("newer")
        ranked = select(labels.c.number, newer).subquery()
        connection.execute(
            labels.delete().where(
                labels.c.number.in_(select(ranked.c.number).where(ranked.c.newer > max_size))
            )
        )


def _storable(label: Label) -> Label:
    return replace(label, user=column_text(label.user)) if label.user else label


def _row(lesson: Lesson) -> dict[str, Any]:
    message, label = lesson.message, lesson.label
    packed = pack(message.scanned, message.digest, message.envelope, lesson.facts)
    return {
        "digest": message.digest,
        "reporter": label.user or "",
        "spam": label.spam,
        "source": label.source.value,
        "weight": label.weight,
        "created": label.created,
        "scan_id": lesson.scan_id,
        "author": column_text(message.from_.address),
        "subject": column_text(message.subject),
        "size": len(packed),
        "packed": packed,
    }


def _label(row: Row[Any]) -> Label:
    return Label(row.spam, Source(row.source), row.reporter or None, row.weight, row.created)


def _lesson(row: Row[Any]) -> Lesson:
    return Lesson(*unpack(row.packed), _label(row), row.scan_id)
