"""The first page: how much mail came, how well it was judged, and what needs attention."""

import time
from typing import Literal

from aiohttp import web
from msgspec import Struct

from filterd.learning.readiness import readiness
from filterd.pipeline import Pipeline
from filterd.store import nodes, quarantine, statistics
from filterd.store.search import Search, search
from filterd.store.statistics import HOUR
from filterd.web.console import figures
from filterd.web.console.visit import Visit

COLUMN_HOURS = {1: 1, 7: 4, 14: 8}  # by the days shown
LATEST = 6


class Period(Struct):
    days: Literal[1, 7, 14] = 1


async def page(visit: Visit) -> web.Response:
    days = visit.query(Period).days
    start = (int(time.time() // HOUR) + 1 - 24 * days) * HOUR
    hours = await visit.stored(statistics.hours, start)
    corrections = await visit.stored(statistics.corrections, start)
    held, held_bytes = await visit.stored(quarantine.usage)
    return await visit.render(
        "overview",
        days=days,
        chart=figures.chart(hours, start, COLUMN_HOURS[days] * HOUR, 24 * days // COLUMN_HOURS[days]),
        milliseconds=sum(hour.milliseconds for hour in hours),
        missed=sum(correction.spam for correction in corrections),
        junked=sum(not correction.spam for correction in corrections),
        held=held,
        held_share=held_bytes / visit.service.config.quarantine.max_size,
        failed=await visit.stored(statistics.failures, start),
        failing=_failing(visit.service.pipeline),
        readiness=await readiness(visit.service),
        troubles=visit.service.pipeline.troubles,
        nodes=await visit.stored(nodes.listing),
        latest=await visit.stored(search, Search(), LATEST),
    )


def _failing(pipeline: Pipeline) -> list[tuple[str, str, int]]:
    """Each plugin and hook whose last calls failed, with how many."""
    dispatcher = pipeline.dispatcher
    return [
        (call.plugin.name, call.hook, failures)
        for call in dispatcher.calls
        if (failures := dispatcher.board.failures_in_a_row(call.number))
    ]
