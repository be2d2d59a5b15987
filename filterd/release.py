"""Sends held mail on. Only one caller sends it, and it stays held until the next hop has it."""

import asyncio

from filterd import log
from filterd.errors import FilterdError, TemporaryError
from filterd.learning.label import Lesson, Source
from filterd.scan import Scan
from filterd.site import Site
from filterd.smtp import hop
from filterd.stamp import stamp
from filterd.store import quarantine
from filterd.store.search import Search, search
from filterd.verdict import Action, CountedVote, Reason, Result, Verdict, Vote

CLAIM_MARGIN = 120  # seconds beyond the delivery's own deadline
_VOTE = CountedVote("quarantine", Vote(0.0, (Reason("Released by the admin", "released"),), Action.ACCEPT), 0)


async def release(site: Site, scan_id: str) -> None:
    """Delivers a held message to its recipients, and teaches it as ham once any of them has it."""
    seconds = 2 * site.config.smtp.deliver_timeout + CLAIM_MARGIN
    held = await asyncio.to_thread(quarantine.claim, site.store, scan_id, seconds)
    waiting = recipients = held.message.envelope.recipients
    troubles = []
    try:
        await _deliver(site, held)
        waiting = ()
    except FilterdError as error:
        waiting = error.waiting if isinstance(error, hop.Refused) else waiting
        troubles.append(f"is still held for {', '.join(waiting):.200}: {error}")
    finally:
        await asyncio.to_thread(quarantine.settle, site.store, held, waiting)
    if served := [recipient for recipient in recipients if recipient not in waiting]:
        log.event("released", id=held.id, recipients=",".join(served))
        try:
            await site.teach(Lesson.of(held, site.label(False, Source.RELEASE)))
        except TemporaryError as error:
            troubles.append(f"is not learned yet: {error}")
    if troubles:
        done = f"was delivered to {', '.join(served):.200}, but " if served else ""
        raise FilterdError(f"{held.id} {done}{'; it '.join(troubles)}")


async def _deliver(site: Site, held: Scan) -> None:
    config = site.config
    if not config.smtp.deliver.chosen and not await asyncio.to_thread(_came_by_smtp, site, held):
        raise FilterdError("release needs a next hop: set smtp.deliver, such as smtp://127.0.0.1:10026")
    # Plugins' headers are not kept, and they decide which forged ones must go.
    headers = (await site.rescan(held.message, held.facts)).headers
    scan = _accepted(held._replace(headers=headers))
    stamped = await asyncio.to_thread(stamp(scan, scan.verdict.mildest, config).apply, held.message.raw)
    await hop.deliver(config, stamped, held.message.envelope)


def _came_by_smtp(site: Site, held: Scan) -> bool:
    """Mail from a real mail server's milter must not end in the Maildir that is for trying filterd out."""
    doors = {row["door"] for row in search(site.store, Search(id=held.id), 1)}
    return doors == {"smtp"} if doors else not site.config.milter.listen


async def unless_released(site: Site, scan: Scan) -> Scan:
    """Accepts spam that is being released just now, since the next hop may ask filterd about it again."""
    if any(result.is_spam for result in scan.verdict.results) and (
        name := scan.message.header("x-filterd-id")
    ):
        is_released = await asyncio.to_thread(_is_being_released, site, name, scan)
        return _accepted(scan) if is_released else scan
    return scan


def _is_being_released(site: Site, scan_id: str, scan: Scan) -> bool:
    try:
        held = quarantine.by_id(site.store, scan_id, claimed=True)
    except TemporaryError:  # no release is under way without the database
        return False
    return held is not None and held.message.digest == scan.message.digest


def _accepted(scan: Scan) -> Scan:
    result = Result(scan.message.envelope.recipients, 0.0, Action.ACCEPT, (_VOTE,))
    return scan._replace(verdict=Verdict((result,)))
