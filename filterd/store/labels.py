"""The label log, of which every model is a replay."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Row, and_, bindparam, func, select, true

from filterd.learning.label import Change, Label, Lesson, Source, judge
from filterd.store.database import Store
from filterd.store.packing import column_text, pack, unpack
from filterd.store.schema import labels, log_state

CHANNEL = "filterd"
LAST = 10**18  # above every number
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


# Every report runs these, and building a statement costs more than running it.
_LOCK = log_state.update().values(revision=log_state.c.revision)
_POSITION = select(*(log_state.c[name] for name in Position._fields))
_KNOWN = select(*_SUMMARY).where(labels.c.digest.in_(bindparam("digests", expanding=True)))
_AFTER = (
    select(labels).where(labels.c.number > bindparam("after")).order_by("number").limit(bindparam("most"))
)
_INSERT, _ADVANCE = labels.insert(), log_state.update()


def lock(connection: Connection) -> None:
    connection.execute(_LOCK)


def position(connection: Connection) -> Position:
    return Position(*connection.execute(_POSITION).one())


def current(store: Store) -> Position:
    with store.transaction() as connection:
        return position(connection)


def announce(connection: Connection) -> None:
    """Wakes the other nodes' learners when the transaction commits."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"NOTIFY {CHANNEL}")


def begin_anew(connection: Connection, last: int, settled_id: str) -> Position:
    """Declares this to be another log, of which no model so far is a replay."""
    _advance(connection, identity=secrets.randbits(63), last=last, settled_id=settled_id)
    return position(connection)


def _advance(connection: Connection, **changes: Any) -> None:
    connection.execute(_ADVANCE, changes)
    announce(connection)


def add(store: Store, lessons: Sequence[Lesson]) -> tuple[list[Change], Position]:
    """The labels are durable when this returns. Reaching the position takes no rebuild that an undo began."""
    lessons = [lesson._replace(label=_storable(lesson.label)) for lesson in lessons]
    rows = [_row(lesson) for lesson in lessons]
    with store.transaction() as connection:
        lock(connection)
        known: dict[bytes, list[Label]] = defaultdict(list)
        for old in connection.execute(_KNOWN, {"digests": [row["digest"] for row in rows]}):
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
                    _displace(connection, digest, label, lesson.label)
            if change in (Change.ADDED, Change.REPLACED):
                known[digest].append(lesson.label)
                new_rows[digest, lesson.label.user] = row
        return changes, _append(connection, list(new_rows.values()))._replace(urgent_revision=0)


def _displace(connection: Connection, digest: bytes, old: Label, new: Label) -> None:
    connection.execute(
        labels.delete().where(labels.c.digest == digest, labels.c.reporter == (old.user or ""))
    )
    if old.spam != new.spam:  # what a confirmed label taught is still true
        _advance(connection, revision=position(connection).revision + 1)


def _append(connection: Connection, rows: Sequence[dict[str, Any]]) -> Position:
    log = position(connection)
    if rows:
        connection.execute(_INSERT, [{**row, "number": n} for n, row in enumerate(rows, log.last + 1)])
        _advance(connection, last=log.last + len(rows))
    return log._replace(last=log.last + len(rows))


def undo(store: Store, selection: Selection) -> tuple[int, Position]:
    with store.transaction() as connection:
        lock(connection)
        count = connection.execute(labels.delete().where(selection.clause())).rowcount
        return count, _outdate_models(connection) if count else position(connection)


def demand_rebuild(store: Store) -> Position:
    with store.transaction() as connection:
        lock(connection)
        return _outdate_models(connection)


def _outdate_models(connection: Connection) -> Position:
    following = position(connection).revision + 1
    _advance(connection, revision=following, urgent_revision=following)
    return position(connection)


def lessons_after(connection: Connection, number: int, limit: int) -> list[tuple[int, Lesson]]:
    rows = connection.execute(_AFTER, {"after": number, "most": limit})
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


def page(store: Store, automatic: bool, reporter: str, before: int, limit: int) -> list[int]:
    """The numbers of a page of the log, newest first. It reads only an index, since the labels are large."""
    sources = [source.value for source in Source if source.automatic == automatic]
    chosen = labels.c.reporter == reporter if reporter else labels.c.source.in_(sources)
    query = select(labels.c.number).where(chosen, labels.c.number < before)
    with store.transaction() as connection:
        return list(connection.scalars(query.order_by(labels.c.number.desc()).limit(limit)))


def by_number(store: Store, number: int) -> Lesson | None:
    with store.transaction() as connection:
        return dict(lessons_after(connection, number - 1, 1)).get(number)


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
