import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import filterd.store
from filterd.config import Config
from filterd.errors import FilterdError, TemporaryError
from filterd.scan import Outcome
from filterd.server import backlog
from filterd.store import history, labels, postgres
from filterd.store.database import Store
from filterd.store.search import Search, search
from tests.running import free_port
from tests.store.made_up import scan_of


def position(store):
    with store.transaction() as connection:
        return labels.position(connection)


@pytest.fixture
def store(database, tmp_path):
    with closing(Store(Config(state=tmp_path, database=database))) as made:
        yield made


def test_several_processes_may_make_the_tables_at_once(install, database):
    site = install(database=database)
    with ThreadPoolExecutor(3) as threads:
        assert [done.stdout for done in threads.map(site.run, ["labels"] * 3, ["list"] * 3)] == [""] * 3


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://kim:hush@127.0.0.1:{}/mail",
        "postgres://kim:hush/hush%zz@127.0.0.1:{}/mail",
        "postgresql://kim:hush@hush@127.0.0.1:{}/mail",
        "postgresql://kim:hush/mail",
        "postgresql://kim@127.0.0.1:{}/mail?password=hush&unknown=1",
        "mysql://kim:hush@127.0.0.1:{}/mail",
        "host=127.0.0.1 password=hush",
    ],
)
def test_no_error_shows_the_password(tmp_path, url):
    with pytest.raises(FilterdError, match="database") as raised:
        position(Store(Config(state=tmp_path, database=url.format(free_port()))))
    assert "hush" not in str(raised.value)


def test_a_missing_driver_is_named(tmp_path, monkeypatch):
    monkeypatch.delattr(filterd.store, "postgres")
    monkeypatch.delitem(sys.modules, "filterd.store.postgres")
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(FilterdError, match="`postgres` extra"):
        Store(Config(state=tmp_path, database="postgresql://127.0.0.1/mail"))


def test_a_frozen_or_restarted_server_fails_clearly_and_is_used_again(own_postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(postgres, "ANSWER_SECONDS", 2)
    with closing(Store(Config(state=tmp_path, database=own_postgres.new_database()))) as store:
        before = position(store)
        with own_postgres.frozen(), pytest.raises(TemporaryError, match=r"site0 failed: .*timeout"):
            position(store)
        assert position(store) == before
        own_postgres.stop()
        own_postgres.start()
        assert position(store) == before


def queue(waiting, count):
    for _ in range(count):
        entry = history.entry(scan_of(), "smtp", Outcome.DELIVERED)
        waiting.add(entry, entry.summary["size"])


@pytest.mark.parametrize("committed", [True, False])
def test_history_is_written_once_after_a_write_whose_answer_was_lost(store, monkeypatch, committed):
    def lose_the_answer(*arguments, write=history.write):
        if committed:
            write(*arguments)
        raise TemporaryError("the connection broke")

    queue(waiting := backlog.Backlog(), 2)
    with monkeypatch.context() as patch, pytest.raises(TemporaryError):
        patch.setattr(history, "write", lose_the_answer)
        asyncio.run(waiting.flush(store))
    queue(waiting, 1)
    asyncio.run(waiting.flush(store))
    assert len(search(store, Search(), 9)) == 3


def test_history_that_waits_is_bounded_in_bytes(store, monkeypatch, capfd):
    monkeypatch.setattr(backlog, "MAX_BYTES", 3 * history.ROW_OVERHEAD)
    waiting = backlog.Backlog()
    for _ in range(2):
        queue(waiting, 5)
        asyncio.run(waiting.flush(store))
    assert len(search(store, Search(), 9)) == 4
    assert "3 messages are missing from history" in capfd.readouterr().err
