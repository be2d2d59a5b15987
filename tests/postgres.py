"""A private PostgreSQL server. Import the fixtures that you use.

`postgres` is a server that tests share, and `own_postgres` one that a test may stop or freeze. Their
`new_database()` gives the URL of an empty database. A test with `database`, or with this module's
`make_filter`, runs once on SQLite and once on PostgreSQL.
"""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

import psycopg
import pytest

from tests.running import free_port

PASSWORD = "s3cret-word"
PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path())  # Debian keeps them off the path


class Postgres:
    def __init__(self, listen="127.0.0.1", prefix=(), **settings):
        """`prefix` goes before the command that starts it."""
        self.folder, self.port, self._numbers = Path(tempfile.mkdtemp(prefix="pg.")), free_port(), count()
        self._prefix = [*prefix]
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(self.folder, "postgres")
            self._prefix += ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
        self._run("initdb", "--no-sync", "--username=admin", "--auth=trust", "--encoding=UTF8", "--locale=C")
        where = {"listen_addresses": listen, "port": self.port, "unix_socket_directories": self.folder}
        lines = [f"{name} = '{value}'\n" for name, value in {"fsync": "off", **where, **settings}.items()]
        (self.folder / "postgresql.auto.conf").write_text("".join(lines))
        (self.folder / "pg_hba.conf").write_text(
            "local all admin trust\nhost all filterd all scram-sha-256\n"
        )
        self.start()
        self.sql(f"CREATE USER filterd PASSWORD '{PASSWORD}'")

    def _run(self, name, *arguments):
        command = [*self._prefix, PROGRAMS / name, "-D", self.folder, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def start(self):
        self._run("pg_ctl", "start", "--log", self.folder / "log")

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def pids(self):
        first = int((self.folder / "postmaster.pid").read_text().split()[0])
        return [first, *map(int, Path(f"/proc/{first}/task/{first}/children").read_text().split())]

    @contextmanager
    def frozen(self):
        os.kill(self.pids()[0], signal.SIGSTOP)  # first, so that it starts no more
        try:
            self._signal(signal.SIGSTOP)
            yield
        finally:
            self._signal(signal.SIGCONT)

    def _signal(self, number):
        for pid in self.pids():
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def sql(self, statement, url="/postgres"):
        """Runs it as the superuser, in the database of that URL."""
        where = {"host": self.folder, "port": self.port, "user": "admin", "dbname": url.rpartition("/")[2]}
        with psycopg.connect(**where, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, host="127.0.0.1"):
        name = f"site{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} OWNER filterd")
        return f"postgresql://filterd:{PASSWORD}@{host}:{self.port}/{name}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if (self.folder / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)


def _server(program):
    program(str(PROGRAMS / "initdb"))
    with Postgres() as server:
        yield server


postgres = pytest.fixture(scope="session", name="postgres")(_server)
own_postgres = pytest.fixture(name="own_postgres")(_server)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture
def make_filter(make_filter, database):
    """Without the largest learners, whose arrays would be written twice for each label."""
    small = dict.fromkeys(["logistic", "naive_bayes", "personal", "sender_history"], False)
    return partial(make_filter, database=database, plugins=small)
