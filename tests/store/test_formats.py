"""What an earlier release stored stays readable."""

import shutil

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from filterd.store import backups, history, labels, quarantine
from filterd.store.schema import REVISION, metadata
from filterd.store.search import Search, search
from tests.store.old_state import ENVELOPE, HELD, MAILS, STATES


def test_the_migrations_make_the_tables_that_the_code_describes(make_filter):
    store = make_filter().site.store
    with store.transaction() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, metadata) == [], "write a migration"
    assert store.format() == int(REVISION)


@pytest.mark.parametrize("kept", sorted(STATES.iterdir()), ids=lambda folder: folder.name)
def test_an_old_state_or_backup_opens_whole(make_filter, database, kept, tmp_path):
    if not database:
        shutil.copytree(kept / "state", tmp_path / "state")
    spam_filter = make_filter()
    site, store = spam_filter.site, spam_filter.site.store
    if database:
        spam_filter.run(site.reach(backups.restore(site.config, kept / "backup.gz")[1]))
    lessons = labels.newest_lessons(store, 99)[::-1]
    assert [(lesson.label.spam, lesson.message.raw) for lesson in lessons] == MAILS
    assert [lesson.label.user for lesson in lessons] == [None, "reader@example.org"] * 4
    scans = [history.by_id(store, row["id"]) for row in search(store, Search(), 99)]
    assert [scan.message.envelope.client_ip for scan in scans] == [ENVELOPE.client_ip] * len(MAILS)
    [held] = quarantine.listing(store, None)
    assert quarantine.by_id(store, held["id"]).message.raw == HELD
    spam, ham = (spam_filter.check(raw).verdict.mildest.score for _, raw in (MAILS[0], MAILS[4]))
    assert site.model().applied == len(MAILS)
    assert spam > ham
