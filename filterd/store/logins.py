"""The console's sessions, one-time links and login attempts, which every worker and node shares."""

import hmac
import secrets
import time
from typing import Literal

from sqlalchemy import ColumnElement, func, literal, select

from filterd.config import Config
from filterd.store.database import Store
from filterd.store.schema import logins

Kind = Literal["session", "link"]
LIFETIMES: dict[Kind, int] = {"session": 12 * 3600, "link": 10 * 60}


class Logins:
    """Its methods block."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store = store
        self._salt = (config.http.token or "").encode()  # so that a new token ends every session

    def issue(self, kind: Kind) -> str:
        secret, now = secrets.token_urlsafe(24), time.time()
        with self._store.transaction() as connection:
            connection.execute(
                logins.insert().values(key=self._key(secret), kind=kind, expires=now + LIFETIMES[kind])
            )
        return secret

    def is_valid(self, kind: Kind, secret: str) -> bool:
        if not secret:  # so that the login page needs no database
            return False
        with self._store.transaction() as connection:
            return bool(connection.scalar(select(func.count()).where(self._live(kind, secret))))

    def spend(self, kind: Kind, secret: str) -> bool:
        """Makes it invalid. True for just one caller, if it was valid."""
        if not self.is_valid(kind, secret):  # a stranger's guess must not take the write lock
            return False
        with self._store.transaction() as connection:
            return bool(connection.execute(logins.delete().where(self._live(kind, secret))).rowcount)

    def admit_attempt(self, client: str, most: int, seconds: float) -> str | None:
        """Counts an attempt before it is judged, and returns its key. None if there have been too many."""
        key, kind, now = secrets.token_hex(16), f"attempt from {client}", time.time()
        earlier = select(func.count()).where(logins.c.kind == kind).scalar_subquery()
        attempt = select(literal(key), literal(kind), literal(now + seconds)).where(earlier < most)
        with self._store.transaction() as connection:
            connection.execute(logins.delete().where(logins.c.expires < now))
            counting = logins.insert().from_select(list(logins.c), attempt).returning(logins.c.key)
            return key if connection.scalar(counting) else None

    def excuse_attempt(self, key: str) -> None:
        with self._store.transaction() as connection:
            connection.execute(logins.delete().where(logins.c.key == key))

    def _live(self, kind: Kind, secret: str) -> ColumnElement[bool]:
        return (
            (logins.c.key == self._key(secret)) & (logins.c.kind == kind) & (logins.c.expires > time.time())
        )

    def _key(self, secret: str) -> str:
        return hmac.digest(self._salt, secret.encode(errors="replace"), "sha256").hex()
