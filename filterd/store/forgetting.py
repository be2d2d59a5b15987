"""Removes what is kept of one person."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import Column, select

from filterd.settings.users import Users
from filterd.store import history, labels, schema
from filterd.store.database import Store
from filterd.store.packing import unpack


class Forgotten(NamedTuple):
    labels: int
    history: int
    held: int
    held_for_others: int
    position: labels.Position


def forget(store: Store, address: str, users: Users) -> Forgotten:
    """Mail held for somebody else stays, since it has not been delivered."""
    person = users.identify(address)

    def is_person(candidate: str | None) -> bool:
        return bool(candidate) and users.identify(candidate or "") == person

    def concerns(packed: bytes) -> bool:
        message, _ = unpack(packed)
        named = (each.address for each in (message.from_, *message.to, *message.cc, *message.reply_to))
        return any(map(is_person, (message.envelope.sender, *message.envelope.recipients, *named)))

    def only_theirs(packed: bytes) -> bool:
        return all(map(is_person, unpack(packed)[0].envelope.recipients))

    label_count, _ = labels.undo(store, labels.Selection(reporter=person))
    for numbers in _matching(store, schema.labels.c.number, concerns):
        label_count += labels.undo(store, labels.Selection(numbers=numbers))[0]
    position = labels.demand_rebuild(store)  # models also hold what a full log has dropped
    history_count = held = 0
    for ids in _matching(store, schema.history_details.c.id, concerns):
        with store.transaction() as connection:
            history_count += history.remove(connection, schema.history.c.id.in_(ids))
    for ids in _matching(store, schema.quarantine.c.id, only_theirs):
        with store.transaction() as connection:
            held += connection.execute(
                schema.quarantine.delete().where(schema.quarantine.c.id.in_(ids))
            ).rowcount
    held_for_others = sum(map(len, _matching(store, schema.quarantine.c.id, concerns)))
    store.scrub()
    return Forgotten(label_count, history_count, held, held_for_others, position)


def _matching(store: Store, key: Column[Any], test: Callable[[bytes], bool]) -> Iterator[list[Any]]:
    """The keys of the rows whose packed message passes, in batches."""
    page = first_page = select(key, key.table.c.packed).order_by(key).limit(schema.rows_at_once(key.table))
    while True:
        with store.transaction() as connection:
            passed = {row_key: test(packed) for row_key, packed in connection.execute(page)}
        if not passed:
            return
        if keys := [row_key for row_key in passed if passed[row_key]]:
            yield keys
        page = first_page.where(key > list(passed)[-1])
