"""Held mail, whole and durable."""

import time
from collections.abc import Sequence
from itertools import islice
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, func, select

from filterd.config import QuarantineSettings
from filterd.errors import FilterdError, TemporaryError
from filterd.scan import Scan
from filterd.store.database import Store
from filterd.store.history import restore_scan
from filterd.store.packing import column_text, pack
from filterd.store.schema import quarantine
from filterd.verdict import Action

_SHOWN = [quarantine.c[name] for name in ("id", "time", "score", "author", "recipients", "subject")]


def hold(store: Store, scan: Scan, settings: QuarantineSettings) -> None:
    """Keeps the message for the recipients whose result is quarantine."""
    results = tuple(result for result in scan.verdict.results if result.action is Action.QUARANTINE)
    recipients = tuple(recipient for result in results for recipient in result.recipients)
    message = scan.message
    row: dict[str, Any] = {
        "id": scan.id,
        "time": message.envelope.arrived,
        "claimed_until": 0,
        "score": results[0].score,
        "author": column_text(message.from_.address or message.envelope.sender or "").lower(),
        "subject": column_text(message.subject),
        "verdict": msgspec.msgpack.encode(replace(scan.verdict, results=results)),
        **_addressed(scan, recipients),
    }
    with store.transaction() as connection:
        if (connection.scalar(select(func.sum(quarantine.c.size))) or 0) + row["size"] > settings.max_size:
            raise TemporaryError("the quarantine is full: raise quarantine.max_size, or clear it")
        connection.execute(quarantine.insert(), row)


def expire(store: Store, settings: QuarantineSettings, now: float) -> None:
    with store.transaction() as connection:
        connection.execute(quarantine.delete().where(quarantine.c.time < now - settings.keep))


def listing(store: Store, limit: int | None, words: str = "", before: str = "") -> list[dict[str, Any]]:
    """Newest first, from below the id `before`. Each word is in an address or the subject, or is its id."""
    query = select(*_SHOWN).order_by(quarantine.c.id.desc())
    query = query.where(quarantine.c.id < column_text(before)) if before else query
    wanted = words.casefold().split()

    def matches(*texts: str) -> bool:
        return all(map(" ".join(texts).casefold().__contains__, wanted))

    with store.transaction() as connection, connection.execute(query) as rows:
        found = islice((row for row in rows if row.id in wanted or matches(*row[3:])), limit)
        return [{**row._asdict(), "recipients": row.recipients.splitlines()} for row in found]


def usage(store: Store) -> tuple[int, int]:
    """How many messages are held, and their bytes."""
    with store.transaction() as connection:
        count, size = connection.execute(select(func.count(), func.sum(quarantine.c.size))).one()
    return count, int(size or 0)


def held_among(store: Store, ids: Sequence[str]) -> set[str]:
    with store.transaction() as connection:
        return set(connection.scalars(select(quarantine.c.id).where(quarantine.c.id.in_(ids))))


def by_id(store: Store, scan_id: str, *, claimed: bool = False) -> Scan | None:
    """The whole message, with the recipients for whom it is held."""
    query = select(quarantine.c.id, quarantine.c.verdict, quarantine.c.packed).where(_named(scan_id))
    with store.transaction() as connection:
        row = connection.execute(query.where(~_unclaimed()) if claimed else query).first()
    return restore_scan(*row) if row else None


def claim(store: Store, scan_id: str, seconds: float) -> Scan:
    """Reserves a message for one caller, who must `settle` it. If that one dies, the claim runs out."""
    reserve = quarantine.update().values(claimed_until=time.time() + seconds)
    with store.transaction() as connection:
        won = connection.execute(reserve.where(_named(scan_id), _unclaimed())).rowcount
    if won and (scan := by_id(store, scan_id)):
        return scan
    raise _unavailable(store, scan_id)


def settle(store: Store, scan: Scan, waiting: Sequence[str]) -> None:
    """Ends a claim. The message stays held for the recipients who are still `waiting`, if any."""
    if not waiting:
        with store.transaction() as connection:
            connection.execute(quarantine.delete().where(_named(scan.id)))
        return
    changes: dict[str, Any] = {"claimed_until": 0}
    if len(waiting) < len(scan.message.envelope.recipients):
        changes |= _addressed(scan, tuple(waiting))
    with store.transaction() as connection:
        connection.execute(quarantine.update().where(_named(scan.id)).values(changes))


def delete(store: Store, scan_id: str) -> None:
    with store.transaction() as connection:
        deleted = connection.execute(quarantine.delete().where(_named(scan_id), _unclaimed())).rowcount
    if not deleted:
        raise _unavailable(store, scan_id)


def _addressed(scan: Scan, recipients: tuple[str, ...]) -> dict[str, Any]:
    message = scan.message
    packed = pack(message.raw, message.digest, replace(message.envelope, recipients=recipients), scan.facts)
    return {
        "recipients": "\n".join(map(column_text, recipients)).lower(),
        "size": len(packed),
        "packed": packed,
    }


def _named(scan_id: str) -> ColumnElement[bool]:
    return quarantine.c.id == column_text(scan_id).strip().lower()


def _unclaimed() -> ColumnElement[bool]:
    return quarantine.c.claimed_until < time.time()


def _unavailable(store: Store, scan_id: str) -> FilterdError:
    if by_id(store, scan_id):
        return FilterdError(f"{scan_id} is being released already")
    return not_held(scan_id)


def not_held(scan_id: str) -> FilterdError:
    return FilterdError(f"{scan_id!r:.60} is not held: it was released or deleted, or it has expired")
