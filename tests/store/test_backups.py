import gzip
import sqlite3

import pytest
from msgspec.structs import replace

from filterd.config import QuarantineSettings
from filterd.errors import FilterdError
from filterd.store import backups, history, labels, quarantine
from filterd.store.copying import copy
from filterd.store.search import Search, search
from tests.running import mail
from tests.store.made_up import scan_of, write
from tests.web.client import TOKEN, ask, taught


def fill(spam_filter, subject):
    store, held = spam_filter.site.store, scan_of(subject, action="quarantine")
    quarantine.hold(store, held, QuarantineSettings())
    write(store, held)
    spam_filter.learn(mail(subject), spam=True)
    return held


def subjects(store):
    """Of the labels, the history and the held mail."""
    tables = (
        labels.listing(store, labels.Selection()),
        search(store, Search(), 9),
        quarantine.listing(store, 9),
    )
    return [sorted(row["subject"] for row in rows) for rows in tables]


def test_restore_puts_the_labels_back_and_keeps_mail_held_since(make_filter, tmp_path):
    spam_filter, file = make_filter(), tmp_path / "backup"
    site, held = spam_filter.site, fill(spam_filter, "Before")
    backups.write(site.config, file)
    score = spam_filter.check(mail("After")).verdict
    quarantine.delete(site.store, held.id)
    fill(spam_filter, "After")
    spam_filter.run(site.reach(backups.restore(site.config, file)[1]))
    assert subjects(site.store) == [["Before"], ["After", "Before"], ["After", "Before"]]
    assert quarantine.by_id(site.store, held.id).message.raw == held.message.raw
    assert spam_filter.check(mail("After")).verdict == score
    assert file.stat().st_mode & 0o077 == 0
    assert not list(tmp_path.rglob(".filterd-backup*"))


def test_a_backup_is_of_one_moment(make_filter, tmp_path):
    spam_filter = make_filter()
    fill(spam_filter, "Before")
    with spam_filter.site.store.transaction(one_moment=True) as connection:
        before = labels.position(connection)
        fill(spam_filter, "During")
        assert labels.position(connection) == before


def newer(data, scratch):
    scratch.write_bytes(gzip.decompress(data))
    connection = sqlite3.connect(scratch)
    connection.executescript("UPDATE alembic_version SET version_num = '99'")
    connection.close()
    return gzip.compress(scratch.read_bytes())


def test_a_bad_backup_is_refused_and_changes_nothing(make_filter, tmp_path):
    spam_filter, file = make_filter(), tmp_path / "backup"
    fill(spam_filter, "Before")
    backups.write(spam_filter.site.config, file)
    fill(spam_filter, "After")
    good, expected = file.read_bytes(), subjects(spam_filter.site.store)
    for data, complaint in [
        (good[:-1], "is damaged"),
        (good[:900] + b"overwrite" + good[909:], "is damaged"),
        (mail(), "not a backup"),
        (b"", "not a backup"),
        (gzip.compress(mail() * 99), "not a backup"),
        (newer(good, tmp_path / "scratch"), "made by a newer filterd"),
    ]:
        file.write_bytes(data)
        with pytest.raises(FilterdError, match=f"backup .*{complaint}"):
            backups.restore(spam_filter.site.config, file)
    assert subjects(spam_filter.site.store) == expected


def test_a_backup_never_overwrites_the_state_nor_is_made_of_nothing(make_filter, tmp_path):
    spam_filter = make_filter()
    config = spam_filter.site.config
    fill(spam_filter, "One")
    with pytest.raises(FilterdError, match="is not the state"):
        backups.write(config, config.state / "filterd.db")
    with pytest.raises(FilterdError, match="there is no database"):
        backups.write(replace(config, database=None, state=tmp_path / "mistyped"), tmp_path / "backup")


def test_a_move_adds_to_what_the_target_has_and_may_be_repeated(make_filter, tmp_path):
    source, target = make_filter(state=tmp_path / "old", database=None), make_filter()
    moved, _ = fill(source, "Moved"), fill(target, "There")
    for _ in range(2):
        copy(source.site.store, target.site.store, replace_labels=False)
    fill(target, "Later")
    assert subjects(target.site.store) == [["Later", "Moved", "There"]] * 3
    assert history.by_id(target.site.store, moved.id).verdict == moved.verdict


def score(site):
    return ask(site, "POST", "/checkv2", mail("After"))["score"]


def test_backup_and_restore_work_while_it_serves(install, database):
    site = install(database=database, http={"token": TOKEN}, plugins={"authentication": False}).start()
    ask(site, "POST", "/learnspam", mail("Before"))
    before = score(site)
    assert "Wrote 1 labels" in site.run("backup", "file").stdout
    ask(site, "POST", "/learnham", mail("After"))
    assert score(site) != before
    site.run("restore", "file")
    assert (score(site), [label[0] for label in taught(site)]) == (before, ["Before"])


def test_one_command_moves_a_stopped_site_to_postgresql(install, postgres):
    settings = {"http": {"token": TOKEN}, "plugins": {"authentication": False}}
    site = install(**settings).start()
    ask(site, "POST", "/learnspam", mail("After"))
    before = score(site)
    site.configure(database=postgres.new_database(), **settings)
    assert "stop filterd" in site.run("move", check=False).stderr
    site.stop()
    assert "Copied 1 labels, 1 messages" in site.run("move").stdout
    (site.folder / "var/state/filterd.db").unlink()
    assert (score(site.start()), len(taught(site))) == (before, 1)
