"""The page of who taught what, and its undo."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

from aiohttp import web
from msgspec import Meta, Struct

from filterd.errors import FilterdError, TemporaryError
from filterd.store import labels
from filterd.store.database import Store
from filterd.store.packing import column_text
from filterd.web.console.visit import PAGE_ROWS, Visit

REBUILD_WAIT = 3  # seconds


class Filters(Struct):
    reporter: str = ""
    automatic: bool = False
    before: Annotated[int, Meta(ge=0, le=labels.LAST)] = labels.LAST


async def page(visit: Visit) -> web.Response:
    filters = visit.query(Filters)
    reporter = filters.reporter and visit.service.config.users.identify(column_text(filters.reporter))
    rows = await visit.stored(_rows, filters, reporter)
    return await visit.render("labels", older=visit.older(rows, "number"), rows=rows, filters=filters)


def _rows(store: Store, filters: Filters, reporter: str) -> list[dict[str, Any]]:
    numbers = labels.page(store, filters.automatic, reporter, filters.before, PAGE_ROWS + 1)
    return list(labels.listing(store, labels.Selection(numbers), newest=len(numbers))) if numbers else []


async def undo(visit: Visit) -> web.Response:
    numbers = visit.texts("number")
    if not all(number.isdecimal() and len(number) <= 18 for number in numbers):
        raise FilterdError("a label is named by its number")
    count, position = await visit.service.undo(labels.Selection([int(number) for number in numbers]))
    progress = "are being rebuilt"
    with suppress(TimeoutError, TemporaryError):
        await asyncio.wait_for(visit.service.reach(position), REBUILD_WAIT)
        progress = "are rebuilt"
    return visit.redirect(visit.back, f"Took back {count} label{'s' * (count != 1)}. The models {progress}.")
