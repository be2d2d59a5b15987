"""Recent mail, kept so that it can be explained and reported."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, func, select
from xxhash import xxh3_64_intdigest

from filterd.config import HistorySettings
from filterd.scan import Outcome, Scan, id_at
from filterd.store import blocks, statistics
from filterd.store.database import Store
from filterd.store.packing import column_text, pack, unpack
from filterd.store.schema import history, history_details
from filterd.verdict import Verdict

ROW_OVERHEAD = 800  # bytes: the searchable columns and their indexes
_DELETED_AT_ONCE = 5000  # so that other writers get their turn
_VERDICT = msgspec.msgpack.Decoder(Verdict)
_FIRST_SCANS = (
    select(func.min(history.c.id), history.c.digest)
    .where(history.c.digest.in_(bindparam("digests", expanding=True)), history.c.outcome != Outcome.TRIAL)
    .group_by("digest")
)


class Entry(NamedTuple):
    summary: dict[str, Any]
    details: dict[str, Any]
    failed: tuple[str, ...]  # plugins


def entry(scan: Scan, door: str, outcome: Outcome) -> Entry:
    message, envelope, result = scan.message, scan.message.envelope, scan.verdict.mildest
    packed = pack(message.scanned, message.digest, envelope, scan.facts)
    verdict = msgspec.msgpack.encode(scan.verdict)
    summary = {
        "id": scan.id,
        "time": envelope.arrived,
        "door": door,
        "outcome": outcome.value,
        "action": result.action.value,
        "score": result.score,
        "digest": message.digest,
        "thread_key": thread_key(message.header("message-id") or ""),
        "queue_id": envelope.queue_id and column_text(envelope.queue_id),
        "sender": column_text(envelope.sender or "").lower(),
        "author": column_text(message.from_.address).lower(),
        "recipients": "\n".join(map(column_text, envelope.recipients)).lower(),
        "subject": column_text(message.subject),
        "tests": " ".join(sorted(map(column_text, scan.verdict.hits))),
        "milliseconds": 1000 * sum(scan.seconds.values()),
        "size": len(packed) + len(verdict) + ROW_OVERHEAD,
    }
    return Entry(summary, {"id": scan.id, "verdict": verdict, "packed": packed}, tuple(scan.verdict.failures))


def thread_key(message_id: str) -> int:
    return xxh3_64_intdigest(message_id.strip().strip("<>").encode()) >> 1


def write(store: Store, entries: Sequence[Entry]) -> None:
    summaries = [entry.summary for entry in entries]
    ids = [summary["id"] for summary in summaries]
    with store.transaction() as connection:
        if min(ids) < id_at(time.time() - blocks.SETTLING / 2):  # these waited for the database
            blocks.drop(connection, min(ids), max(ids))
        connection.execute(history.insert(), summaries)
        connection.execute(history_details.insert(), [entry.details for entry in entries])
        statistics.count(connection, [(entry.summary, entry.failed) for entry in entries])


def restore_scan(scan_id: str, verdict: bytes, packed: bytes) -> Scan:
    return Scan(scan_id, *unpack(packed), _VERDICT.decode(verdict))


def scans(connection: Connection, clause: ColumnElement[bool], limit: int | None = None) -> list[Scan]:
    """The kept scans whose `history` rows match, oldest first."""
    query = select(history_details).join(history, history.c.id == history_details.c.id).where(clause)
    return [restore_scan(*row) for row in connection.execute(query.order_by(history.c.id).limit(limit))]


def by_id(store: Store, scan_id: str) -> Scan | None:
    with store.transaction() as connection:
        return next(iter(scans(connection, history.c.id == column_text(scan_id).strip().lower())), None)


def by_digest(store: Store, digests: Sequence[bytes]) -> dict[bytes, Scan]:
    """The first time that each of these messages came through a mail server."""
    with store.transaction() as connection:
        firsts = dict(connection.execute(_FIRST_SCANS, {"digests": digests}).all())
        found = scans(connection, history.c.id.in_(firsts)) if firsts else []
    return {firsts[scan.id]: scan for scan in found}


def by_message_id(store: Store, message_id: str) -> list[Scan]:
    delivered = (history.c.thread_key == thread_key(message_id)) & (history.c.outcome == Outcome.DELIVERED)
    with store.transaction() as connection:
        return scans(connection, delivered, 50)


def remove(connection: Connection, clause: ColumnElement[bool]) -> int:
    first, last = connection.execute(
        select(func.min(history.c.id), func.max(history.c.id)).where(clause)
    ).one()
    if first:
        blocks.drop(connection, first, last)
    connection.execute(
        history_details.delete().where(history_details.c.id.in_(select(history.c.id).where(clause)))
    )
    return connection.execute(history.delete().where(clause)).rowcount


def trim(store: Store, settings: HistorySettings, now: float) -> bool:
    """Drops a batch of what is too old or over the size cap. True if more is to go."""
    with store.transaction() as connection:
        excess = (connection.scalar(select(func.sum(history.c.size))) or 0) - settings.max_size
        expired_before, doomed = id_at(now - settings.keep), []
        oldest = select(history.c.id, history.c.size).order_by("id").limit(_DELETED_AT_ONCE)
        for scan_id, size in connection.execute(oldest).all():
            if excess > 0 or scan_id < expired_before:
                doomed.append(scan_id)
                excess -= size
        if doomed:
            remove(connection, history.c.id <= doomed[-1])
        statistics.expire(connection, now - settings.keep)
    return len(doomed) == _DELETED_AT_ONCE
