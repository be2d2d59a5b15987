"""Connections to PostgreSQL, on which neither side waits long for a peer that is dead or frozen."""

import threading
from typing import Any

import psycopg
from sqlalchemy import URL, Engine, create_engine, event

ANSWER_SECONDS = 3  # to connect, or to answer the ping before each transaction
STATEMENT_SECONDS = 30
_TCP = {"keepalives_idle": 5, "keepalives_interval": 2, "keepalives_count": 3, "tcp_user_timeout": 10_000}
_SESSION = f"""
    SET statement_timeout = '{STATEMENT_SECONDS}s';
    SET lock_timeout = '5s';
    SET idle_in_transaction_session_timeout = '15s';  -- or a node that vanishes would keep its locks
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""


class _Impatient(psycopg.Connection[Any]):
    """A frozen server's kernel still answers TCP, and its own timeouts are frozen with it."""

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        if timeout is not None:
            return super().wait(gen, interval, timeout)
        try:
            return super().wait(gen, interval, ANSWER_SECONDS if self.autocommit else STATEMENT_SECONDS + 1)
        except psycopg.errors._WaitTimeout:
            self.close()
            raise psycopg.OperationalError("it does not answer") from None


class _Dialler:
    """While the server is away one thread tries it, and the others fail at once: mail needs threads too."""

    def __init__(self) -> None:
        self._failure, self._turn = "", threading.Lock()

    def connect(self, _dialect: Any, _record: Any, _arguments: Any, options: dict[str, Any]) -> _Impatient:
        if not self._failure:
            return self._open(options)
        if not self._turn.acquire(timeout=0.1):
            raise psycopg.OperationalError(self._failure)
        try:
            return self._open(options)
        finally:
            self._turn.release()

    def _open(self, options: dict[str, Any]) -> _Impatient:
        defaults: dict[str, Any] = {"connect_timeout": ANSWER_SECONDS, "application_name": "filterd", **_TCP}
        try:
            connection = _Impatient.connect(**defaults | options, autocommit=True, client_encoding="utf8")
            connection.execute(_SESSION)
        except psycopg.Error as error:
            self._failure = str(error)
            raise
        self._failure, connection.autocommit = "", False
        return connection


def engine(url: URL) -> Engine:
    made = create_engine(url, pool_pre_ping=True, pool_size=2, pool_timeout=ANSWER_SECONDS)
    event.listen(made, "do_connect", _Dialler().connect)
    return made
