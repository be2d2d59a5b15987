"""Opens the database and brings its schema up to date. Any failure of it is a TemporaryError."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from filterd.config import Config
from filterd.errors import FilterdError, TemporaryError
from filterd.state import DATABASE, open_private, prepare_state
from filterd.store import address
from filterd.store.schema import REVISION

BUSY_SECONDS = 5
_UPGRADE_LOCK = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'filterd')})"
_upgrading = threading.Lock()  # Alembic keeps its context in a module


class Store:
    """Its functions block, so a server calls them in a thread. Make it after forking."""

    def __init__(self, config: Config) -> None:
        prepare_state(config.state)
        self.shared = bool(config.database)  # with other nodes
        self.name = address.shown(config.database) if config.database else str(config.state / DATABASE)
        self.engine = _postgres(config.database) if config.database else _sqlite(config.state / DATABASE)
        self._migrated = False

    @contextmanager
    def transaction(self, *, one_moment: bool = False) -> Iterator[Connection]:
        """With `one_moment`, every read sees the database as the first one did."""
        with self._guard():
            if not self._migrated:
                self._migrate()
            with self.engine.begin() as connection:
                if one_moment:
                    isolate = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ" if self.shared else "BEGIN"
                    connection.exec_driver_sql(isolate)
                yield connection

    @contextmanager
    def session(self) -> Iterator[Any]:
        """A psycopg connection outside any transaction, for locks and notifications."""
        import psycopg

        with self._guard(psycopg.Error):
            lent = self.engine.raw_connection()
            session: Any = lent.driver_connection
            try:
                session.autocommit = True
                yield session
            finally:
                lent.invalidate()  # its locks must not go back to the pool

    def format(self) -> int:
        """The revision of the tables, or 0 if there are none."""
        with self._guard(), self.engine.connect() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return 0
            return int(connection.scalar(text("SELECT version_num FROM alembic_version")) or 0)

    def scrub(self) -> None:
        """Clears deleted rows out of SQLite's write-ahead log. It wipes its own pages."""
        if not self.shared:
            with self.transaction() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _guard(self, *more: type[Exception]) -> Iterator[None]:
        failures: tuple[type[Exception], ...] = (DBAPIError, PoolTimeout, *more)
        try:
            yield
        except failures as error:
            self._migrated = False  # what comes back may be another database
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise TemporaryError(f"the database {self.name} failed: {cause}") from error

    def _migrate(self) -> None:
        if (found := self.format()) > int(REVISION):
            raise FilterdError(f"the database was made by a newer filterd (format {found}): upgrade")
        if found < int(REVISION):
            with _upgrading, self.engine.begin() as connection:
                # Another process or node may be upgrading too.
                connection.exec_driver_sql(_UPGRADE_LOCK if self.shared else "BEGIN IMMEDIATE")
                _upgrade(connection)
        self._migrated = True


def _postgres(setting: str) -> Engine:
    try:
        from filterd.store import postgres
    except ImportError:
        raise FilterdError("`database` needs psycopg: install filterd with its `postgres` extra") from None
    return postgres.engine(address.parse(setting))


def _sqlite(path: Path) -> Engine:
    if not path.exists():  # SQLite gives its side files the owner and mode of this one
        os.close(open_private(path))
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": BUSY_SECONDS})

    @event.listens_for(engine, "connect")
    def tune(connection: Any, _record: Any) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON")

    return engine


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config as AlembicConfig

    alembic = AlembicConfig(attributes={"connection": connection})
    alembic.set_main_option("script_location", "filterd.store:migrations")
    command.upgrade(alembic, "head")
