"""What the nodes on one PostgreSQL database tell each other: how they are, who leads, and its model."""

import time
from collections.abc import Callable, Generator
from typing import NamedTuple

import zstandard
from sqlalchemy import Connection, select

from filterd.store import labels
from filterd.store.database import Store
from filterd.store.schema import nodes, snapshot

UP_SECONDS = 15
LISTED_SECONDS = 86400
LEASE_SECONDS = 10  # a leader that is silent for this long loses its session, and so its lock
# The leader asks too, which shows each side that the other is alive.
_LEADS = "SELECT %s OR pg_try_advisory_lock('log_state'::regclass::oid::bigint)"


class Node(NamedTuple):
    place: str  # the machine and the state folder
    name: str
    seen: float
    leads: bool
    rules: str
    recipe: str  # the same where plugins and their settings are
    applied: int
    model: str  # a checksum; empty while the model is being built

    @property
    def up(self) -> bool:
        return time.time() - self.seen < UP_SECONDS


class Offer(NamedTuple):
    """Describes the snapshot."""

    published: float
    recipe: str
    model: str
    identity: int
    revision: int
    applied: int


_OFFER = select(*(snapshot.c[name] for name in Offer._fields))


def contend(store: Store, seconds: float, wake: Callable[[], object]) -> Generator[bool, None, None]:
    """Every `seconds`, whether this node leads. Meanwhile it calls `wake` when the log changes."""
    with store.session() as session:
        session.execute(f"SET idle_session_timeout = '{LEASE_SECONDS}s'; LISTEN {labels.CHANNEL}")
        leads = False
        while True:
            yield (leads := session.execute(_LEADS, [leads]).fetchone()[0])
            for _ in session.notifies(timeout=seconds):
                wake()


def listing(store: Store) -> list[Node]:
    with store.transaction() as connection:
        return [Node(*row) for row in connection.execute(select(nodes).order_by("name", "place"))]


def report(store: Store, node: Node) -> None:
    with store.transaction() as connection:
        if not connection.execute(nodes.update().where(nodes.c.place == node.place), node._asdict()).rowcount:
            connection.execute(nodes.insert(), node._asdict())
        if node.leads:
            connection.execute(
                nodes.update().where(nodes.c.leads, nodes.c.place != node.place), {"leads": False}
            )
            connection.execute(nodes.delete().where(nodes.c.seen < node.seen - LISTED_SECONDS))


def offer(connection: Connection) -> Offer | None:
    row = connection.execute(_OFFER).first()
    return Offer(*row) if row else None


def publish(store: Store, offered: Offer, model: bytes) -> None:
    packed = zstandard.compress(model, 1)
    with store.transaction() as connection:
        connection.exec_driver_sql("LOCK snapshot IN EXCLUSIVE MODE")  # a deposed leader may be at it too
        connection.execute(snapshot.delete())
        connection.execute(snapshot.insert(), {**offered._asdict(), "packed": packed})
        labels.announce(connection)


def fetch(connection: Connection, offered: Offer) -> bytes:
    """Nothing if that snapshot has gone, or is damaged."""
    packed = connection.scalar(select(snapshot.c.packed).where(snapshot.c.published == offered.published))
    try:
        return zstandard.decompress(packed or b"")
    except zstandard.ZstdError:
        return b""
