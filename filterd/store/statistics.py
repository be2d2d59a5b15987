"""Totals of mail, rule hits and failures, kept as history is written, and what reports say of them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, TextClause, func, select, text

from filterd.learning.label import Source
from filterd.scan import Outcome
from filterd.store.database import Store
from filterd.store.schema import history, labels, plugin_failures, rule_hits, traffic
from filterd.verdict import Action

HOUR, DAY = 3600, 86400
_UNCOUNTED = (Outcome.TRIAL, Outcome.DEFERRED)  # what is deferred comes again


class Hour(NamedTuple):
    start: int
    action: str
    messages: int
    milliseconds: float


class Correction(NamedTuple):
    """A message whose verdict the last person to report it disagreed with."""

    spam: bool
    tests: list[str]


class RuleRecord(NamedTuple):
    hits: int = 0
    spam: int = 0  # by a report where there is one, else by the verdict
    missed: int = 0  # accepted, and reported as spam
    junked: int = 0  # judged spam, and reported as ham


def count(connection: Connection, scans: Sequence[tuple[Mapping[str, Any], Sequence[str]]]) -> None:
    """Adds new history rows, each with the plugins that failed on it, to the totals."""
    hours, days, faults = (defaultdict[tuple[int, str], list[float]](list) for _ in range(3))
    for row, failed in scans:
        hour, day = int(row["time"] // HOUR), int(row["time"] // DAY)
        for plugin in failed:
            faults[hour, plugin].append(0)
        if row["outcome"] not in _UNCOUNTED:
            hours[hour, row["action"]].append(row["milliseconds"])
            for name in row["tests"].split():
                days[day, name].append(row["action"] != Action.ACCEPT)
    for table, groups in ((traffic, hours), (rule_hits, days), (plugin_failures, faults)):
        # In one order, or two writers could wait for each other.
        if rows := [(*key, len(values), sum(values)) for key, values in sorted(groups.items())]:
            names = table.c.keys()
            connection.execute(_addition(table), [dict(zip(names, row, strict=False)) for row in rows])


@cache
def _addition(table: Table) -> TextClause:
    """SQLite and PostgreSQL spell this alike, though SQLAlchemy builds it for only one at a time."""
    names = table.c.keys()
    sums = ", ".join(f"{name} = {table.name}.{name} + excluded.{name}" for name in names[2:])
    values = ", ".join(f":{name}" for name in names)
    key = ", ".join(names[:2])
    return text(f"INSERT INTO {table.name} VALUES ({values}) ON CONFLICT ({key}) DO UPDATE SET {sums}")


def expire(connection: Connection, before: float) -> None:
    for table in (traffic, plugin_failures):
        connection.execute(table.delete().where(table.c.hour < int(before // HOUR)))
    connection.execute(rule_hits.delete().where(rule_hits.c.day < int(before // DAY)))


def hours(store: Store, since: float) -> list[Hour]:
    with store.transaction() as connection:
        rows = connection.execute(select(traffic).where(traffic.c.hour >= int(since // HOUR)))
        return [Hour(hour * HOUR, *rest) for hour, *rest in rows]


def failures(store: Store, since: float) -> list[tuple[str, int]]:
    """On how many messages each plugin has failed."""
    columns = plugin_failures.c
    query = select(columns.plugin, func.sum(columns.messages)).where(columns.hour >= int(since // HOUR))
    with store.transaction() as connection:
        return [(plugin, int(total)) for plugin, total in connection.execute(query.group_by("plugin"))]


def corrections(store: Store, since: float) -> list[Correction]:
    """Of the counted mail that has arrived since then."""
    query = (
        select(history.c.id, history.c.action, history.c.tests, labels.c.spam)
        .join_from(labels, history, history.c.id == labels.c.scan_id)
        .where(labels.c.source.in_([source.value for source in Source if not source.automatic]))
        .where(labels.c.created >= since, history.c.time >= since, history.c.outcome.not_in(_UNCOUNTED))
        .order_by(labels.c.created)
    )
    with store.transaction() as connection:
        last_words = {scan_id: rest for scan_id, *rest in connection.execute(query).all()}
    return [
        Correction(spam, tests.split())
        for action, tests, spam in last_words.values()
        if spam == (action == Action.ACCEPT)
    ]


def rule_records(store: Store) -> dict[str, RuleRecord]:
    """For as long as history is kept."""
    mistakes = Counter((name, spam) for spam, tests in corrections(store, 0) for name in tests)
    query = select(rule_hits.c.name, func.sum(rule_hits.c.hits), func.sum(rule_hits.c.spam)).group_by("name")
    with store.transaction() as connection:
        totals = connection.execute(query).all()
    records = {}
    for name, hits, spam in totals:
        missed, junked = mistakes[name, True], mistakes[name, False]
        records[name] = RuleRecord(int(hits), int(spam) + missed - junked, missed, junked)
    return records
