"""Held mail, whole and durable."""

import msgspec
from msgspec.structs import replace
from sqlalchemy import func, select

from filterd.config import QuarantineSettings
from filterd.errors import TemporaryError
from filterd.scan import Scan
from filterd.store.database import Store
from filterd.store.packing import column_text, pack
from filterd.store.schema import quarantine
from filterd.verdict import Action


def hold(store: Store, scan: Scan, settings: QuarantineSettings) -> None:
    """Keeps the message for the recipients whose result is quarantine."""
    results = tuple(result for result in scan.verdict.results if result.action is Action.QUARANTINE)
    recipients = tuple(recipient for result in results for recipient in result.recipients)
    message = scan.message
    packed = pack(message.raw, replace(message.envelope, recipients=recipients), scan.facts)
    row = {
        "id": scan.id,
        "time": message.envelope.arrived,
        "claimed_until": 0,
        "score": results[0].score,
        "author": column_text(message.from_.address).lower(),
        "recipients": "\n".join(map(column_text, recipients)).lower(),
        "subject": column_text(message.subject),
        "size": len(packed),
        "verdict": msgspec.msgpack.encode(replace(scan.verdict, results=results)),
        "packed": packed,
    }
    with store.transaction() as connection:
        if (connection.scalar(select(func.sum(quarantine.c.size))) or 0) + len(packed) > settings.max_size:
            raise TemporaryError("the quarantine is full: raise quarantine.max_size, or clear it")
        connection.execute(quarantine.insert(), row)


def expire(store: Store, settings: QuarantineSettings, now: float) -> None:
    with store.transaction() as connection:
        connection.execute(quarantine.delete().where(quarantine.c.time < now - settings.keep))
