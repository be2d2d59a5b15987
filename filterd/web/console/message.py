"""The page of one message, whether it is kept, held, labelled or only tried."""

import asyncio
from typing import Any

from aiohttp import web

from filterd.envelope import Envelope
from filterd.errors import FilterdError
from filterd.learning.label import Source
from filterd.scan import Scan
from filterd.site import UnknownIdError
from filterd.store import labels, quarantine
from filterd.store.search import Search, search
from filterd.web.console import figures
from filterd.web.console.visit import Visit

# Other facts can quote the text, as a listed link's domain does.
PUBLIC_FACTS = ("spf", "dkim", "dmarc", "dmarc_policy", "virus")


async def find(visit: Visit, scan_id: str) -> tuple[Scan, bool]:
    """The message, already read, and whether it is held."""
    held = await visit.stored(quarantine.by_id, scan_id)
    scan = held or await visit.service.find(scan_id)
    await asyncio.to_thread(scan.message.read)
    return scan, bool(held)


async def kept_page(visit: Visit) -> web.Response:
    then, held = await find(visit, visit.request.match_info["id"])
    now = await visit.service.rescan(then.message, then.facts, explain=True)
    rows = await visit.stored(search, Search(id=then.id), 1)
    return await _show(visit, now, then, may_read=held, held=held, row=next(iter(rows), None))


async def labelled_page(visit: Visit) -> web.Response:
    number = int(visit.request.match_info["number"])
    if not (lesson := await visit.stored(labels.by_number, number)):
        raise UnknownIdError(f"there is no label number {number}")
    return await _show(visit, await visit.service.rescan(lesson.message, lesson.facts, explain=True))


async def try_page(visit: Visit) -> web.Response:
    return await visit.render("try")


async def tried_page(visit: Visit) -> web.Response:
    upload, raw = visit.form.get("file"), visit.text("message").strip().encode(errors="replace")
    if isinstance(upload, web.FileField):
        with upload.file:
            raw = await asyncio.to_thread(upload.file.read)
    if not raw.strip():
        raise FilterdError("paste a message, or choose its file")
    envelope = Envelope(recipients=tuple(visit.text("recipient").split()[:1]))
    return await _show(visit, await visit.service.scan(raw, envelope, explain=True), may_read=True)


async def _show(
    visit: Visit, now: Scan, then: Scan | None = None, *, may_read: bool = False, **kept: Any
) -> web.Response:
    message = now.message
    taught = await asyncio.to_thread(
        list, labels.listing(visit.service.store, labels.Selection(digests=[message.digest]))
    )
    is_reported = any(not Source(label["source"]).automatic for label in taught)
    may_read = may_read or is_reported or visit.service.config.http.show_bodies
    facts = {name: value for name, value in now.facts.items() if may_read or name in PUBLIC_FACTS}
    marks = figures.evidence((then or now).verdict, now.verdict)
    return await visit.render(
        "message",
        now=now,
        then=then,
        message=message,
        taught=taught,
        may_read=may_read,
        facts=facts,
        public=f"{message.subject} {message.header('from')} {facts}",  # a reason may always quote these
        subject=figures.marked(message.subject, marks),
        text=figures.marked(message.text, marks),
        **{"held": False, "row": None, **kept},
    )
