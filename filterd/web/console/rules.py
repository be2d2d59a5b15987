"""The page of rules: how often each hits, and how often rightly."""

from pathlib import Path
from typing import Any, Literal

from aiohttp import web
from msgspec import Struct

from filterd.server.service import Service
from filterd.store.statistics import RuleRecord, rule_records
from filterd.verdict import Action
from filterd.web.console.visit import Visit

MAX_SHOWN = 1000


class Filters(Struct):
    q: str = ""
    sort: Literal["hits", "precision", "name"] = "hits"


def _engine(service: Service) -> Any:
    """The state of the bundled `rules` plugin, unless that is off. The core may not import its type."""
    return next((plugin.state for plugin in service.pipeline.plugins if plugin.name == "rules"), None)


def local_files(service: Service) -> list[Path]:
    """What `rules` in the config names, with its folders opened. Nothing else may be edited."""
    return list(engine.sources.local) if (engine := _engine(service)) else []


async def page(visit: Visit) -> web.Response:
    filters, engine = visit.query(Filters), _engine(visit.service)
    rows = await visit.stored(
        lambda store: _rows(engine.listing() if engine else [], rule_records(store), filters)
    )
    return await visit.render(
        "rules",
        rows=rows[:MAX_SHOWN],
        total=len(rows),
        filters=filters,
        files=local_files(visit.service),
        troubles=visit.service.pipeline.troubles,
    )


def _rows(
    rules: list[dict[str, Any]], records: dict[str, RuleRecord], filters: Filters
) -> list[dict[str, Any]]:
    wanted, rows = filters.q.casefold(), []
    # Allowed senders share one name, and so do blocked ones.
    for rule in {rule["name"]: rule for rule in rules}.values():
        if wanted in f"{rule['name']} {rule['description']}".casefold():
            record = records.get(rule["name"], RuleRecord())
            is_for_ham = rule["action"] == Action.ACCEPT if rule["action"] else rule["score"] < 0
            right, wrong = (
                (record.hits - record.spam, record.missed) if is_for_ham else (record.spam, record.junked)
            )
            precision = min(max(right / record.hits, 0), 1) if record.hits else None
            rows.append({**rule, "hits": record.hits, "precision": precision, "wrong": wrong})
    orders = {
        "name": lambda row: row["name"].lower(),
        "hits": lambda row: (-row["hits"], row["bundled"], row["state"] != "active"),
        "precision": lambda row: (not row["hits"], row["precision"], -row["hits"]),
    }
    return sorted(rows, key=orders[filters.sort])
