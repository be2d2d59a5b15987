"""Opens the database and brings its schema up to date. Any failure of it is a TemporaryError."""

import os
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
from filterd.store.schema import REVISION

BUSY_SECONDS = 5


class Store:
    """Its functions block, so a server calls them in a thread. Make it after forking."""

    def __init__(self, config: Config) -> None:
        prepare_state(config.state)
        self.engine = _sqlite(config.state / DATABASE)
        self._migrated = False

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            if not self._migrated:
                self._migrate()
            with self.engine.begin() as connection:
                yield connection
        except (DBAPIError, PoolTimeout) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise TemporaryError(f"the database {self.engine.url.database} failed: {cause}") from error

    def scrub(self) -> None:
        """Clears deleted rows out of the write-ahead log. The database wipes its own pages."""
        with self.transaction() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> None:
        with self.engine.begin() as connection:
            found = _revision(connection)
            if found > int(REVISION):
                raise FilterdError(f"the database was made by a newer filterd (format {found}): upgrade")
            if found < int(REVISION):
                _upgrade(connection)
        self._migrated = True


def _sqlite(path: Path) -> Engine:
    if not path.exists():  # SQLite gives its side files the owner and mode of this one
        os.close(open_private(path))
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": BUSY_SECONDS})

    @event.listens_for(engine, "connect")
    def tune(connection: Any, _record: Any) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON")

    return engine


def _revision(connection: Connection) -> int:
    if not inspect(connection).has_table("alembic_version"):
        return 0
    return int(connection.scalar(text("SELECT version_num FROM alembic_version")) or 0)


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config as AlembicConfig

    connection.exec_driver_sql("BEGIN IMMEDIATE")  # another process may be upgrading too
    alembic = AlembicConfig(attributes={"connection": connection})
    alembic.set_main_option("script_location", "filterd.store:migrations")
    command.upgrade(alembic, "head")
