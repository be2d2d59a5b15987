"""The lists of mail, history and quarantine, and what their buttons do to one message or many."""

import time
from typing import Annotated, Any

from aiohttp import web
from msgspec import Meta, Struct

from filterd.errors import FilterdError
from filterd.learning.label import Lesson, Source
from filterd.release import release
from filterd.scan import Outcome
from filterd.store import labels, quarantine
from filterd.store.database import Store
from filterd.store.search import Search, search
from filterd.verdict import Action
from filterd.web.answers import Refusal
from filterd.web.console.message import find
from filterd.web.console.visit import PAGE_ROWS, Visit

_DONE = {"spam": "Taught as spam", "ham": "Taught as ham", "release": "Released", "delete": "Deleted"}


class Filters(Struct):
    q: str = ""
    sender: str = ""
    recipient: str = ""
    subject: str = ""
    rule: str = ""
    action: Action | None = None
    outcome: Outcome | None = None
    hours: Annotated[int, Meta(ge=0, le=10**6)] = 0
    before: str = ""


async def history_page(visit: Visit) -> web.Response:
    filters = visit.query(Filters)
    rows = await visit.stored(_history_rows, filters)
    older = visit.older(rows, "id")
    return await visit.render("history", rows=rows, older=older, filters=filters)


def _history_rows(store: Store, filters: Filters) -> list[dict[str, Any]]:
    since = time.time() - 3600 * filters.hours if filters.hours else None
    wanted = Search(filters.sender, filters.recipient, filters.subject, None, filters.action, since)
    wanted = wanted._replace(outcome=filters.outcome, rule=filters.rule, before=filters.before)
    rows = search(store, wanted._replace(id=filters.q), PAGE_ROWS + 1) if filters.q else []
    rows = rows or search(store, wanted._replace(words=filters.q), PAGE_ROWS + 1)
    ids = [row["id"] for row in rows]
    held, reports = quarantine.held_among(store, ids), _reports(store, rows)
    return [{**row, "held": row["id"] in held, "report": reports.get(row["digest"])} for row in rows]


def _reports(store: Store, rows: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The last report of each message, by its digest."""
    selection = labels.Selection(digests=[bytes.fromhex(row["digest"]) for row in rows], automatic=False)
    return {label["digest"]: label for label in labels.listing(store, selection)} if rows else {}


async def quarantine_page(visit: Visit) -> web.Response:
    filters = visit.query(Filters)
    rows = await visit.stored(quarantine.listing, PAGE_ROWS + 1, filters.q, filters.before)
    older, usage = visit.older(rows, "id"), await visit.stored(quarantine.usage)
    return await visit.render("quarantine", rows=rows, older=older, filters=filters, usage=usage)


async def act(visit: Visit) -> web.Response:
    """One failure does not stop the others."""
    deed, ids, failures, news = visit.text("do"), visit.texts("id"), [], ""
    if deed not in _DONE:
        raise FilterdError(f"choose one of {', '.join(_DONE)}")
    for scan_id in ids:
        try:
            news = await _act_on(visit, deed, scan_id)
        except FilterdError as error:
            failures.append(str(error))
    done = f"{_DONE[deed]}: {len(ids) - len(failures)} of {len(ids)} messages."
    if failures:
        raise Refusal(409, "\n".join([done, *failures] if ids[1:] else failures))
    return visit.redirect(visit.back, done if ids[1:] else f"{_DONE[deed]}. {news}")


async def _act_on(visit: Visit, deed: str, scan_id: str) -> str:
    """Returns what else there is to say."""
    service = visit.service
    if deed == "release":
        await release(service, scan_id)
        return "It was delivered, and taught as ham."
    if deed == "delete":
        await visit.stored(quarantine.delete, scan_id)
        return ""
    scan, _ = await find(visit, scan_id)
    label = service.label(deed == "spam", Source.CONSOLE)
    receipt = await service.teach(Lesson.of(scan, label))
    return f"Its score went from {receipt.before.shown_score} to {receipt.after.shown_score}."
