"""What the nodes on one PostgreSQL database tell each other: how they are, and the leader's model."""

import time
from typing import NamedTuple

import zstandard
from sqlalchemy import BigInteger, Boolean, Column, Connection, Double, LargeBinary, Table, Text, select

from filterd.store import labels
from filterd.store.database import Store
from filterd.store.schema import metadata

UP_SECONDS = 15
LISTED_SECONDS = 86400

nodes = Table(
    "nodes",
    metadata,
    Column("place", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("seen", Double, nullable=False),
    Column("leads", Boolean, nullable=False),
    Column("rules", Text, nullable=False),
    Column("recipe", Text, nullable=False),
    Column("applied", BigInteger, nullable=False),
    Column("model", Text, nullable=False),
)

# One row, or none.
snapshot = Table(
    "snapshot",
    metadata,
    Column("published", Double, nullable=False),
    Column("recipe", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("identity", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("applied", BigInteger, nullable=False),
    Column("packed", LargeBinary, nullable=False),
)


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
