import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from filterd.config import HistorySettings
from filterd.errors import FilterdError
from filterd.scan import Outcome
from filterd.settings.users import Users
from filterd.store import blocks, history, schema
from filterd.store.forgetting import forget
from filterd.store.search import Lines, Search, delivered, newest, search
from tests.store.made_up import scan_of, write


@pytest.fixture
def store(make_filter):
    return make_filter().site.store


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "ROWS", 4)


def fill_gaps(store):
    while blocks.fill_gap(store, time.time()):
        pass


def subjects(store, limit=100, **wanted):
    return [row["subject"] for row in search(store, Search(**wanted), limit)]


def block_text(store):
    with store.transaction() as connection:
        return b"\n".join(connection.scalars(select(schema.history_blocks.c.lines)))


def numbered(store, count=10):
    return write(store, *(scan_of(f"n{n}", f"u{n}@example.net", age=1000 - 10 * n) for n in range(count)))


@given(st.lists(st.text("abé", max_size=6), min_size=1), st.text("abé", min_size=1, max_size=5))
def test_lines_are_found_as_in_finds_them(lines, wanted):
    found = Lines("\n".join(lines).encode()).holding(wanted.encode())
    assert set(found.tolist()) == {number for number, line in enumerate(lines) if wanted in line}


@pytest.mark.parametrize("in_blocks", [False, True])
def test_each_filter_finds_its_mail(store, in_blocks):
    sale, street, _, _ = write(
        store,
        scan_of("СКИДКА 100%", "Shop@Ads.example", age=900, action="junk", rules=["sale", "loud"]),
        scan_of("Straße_1", age=800, sender="bounce@list.example", queue_id="4Xy7"),
        scan_of("=?utf-8?q?Two=0Alines=00?=", age=700, recipients=("x@example.org", "Y@example.org")),
        scan_of("Lunch", age=600, rules=["sale-2"]),
    )
    if in_blocks:
        fill_gaps(store)
    assert bool(block_text(store)) == in_blocks
    for wanted in [
        {"subject": "скидка"},
        {"subject": "%"},
        {"sender": "SHOP@ads"},
        {"rule": "sale"},
        {"action": "junk"},
        {"words": "100 ads.example reader"},
        {"id": sale.id.upper()},
        {"until": time.time() - 850},
        {"before": street.id},
    ]:
        assert subjects(store, **wanted) == ["СКИДКА 100%"], wanted
    for wanted in [{"subject": "STRASSE"}, {"subject": "_"}, {"sender": "list.ex"}, {"id": "4Xy7"}]:
        assert subjects(store, **wanted) == ["Straße_1"], wanted
    assert len(subjects(store, recipient="y@example")) == 1
    assert subjects(store, since=time.time() - 650) == subjects(store, subject="lunch") == ["Lunch"]
    assert subjects(store, words="скидка lunch") == subjects(store, outcome="held") == []


def test_pages_run_across_blocks_and_the_rows_after_them(store):
    scans = numbered(store)
    fill_gaps(store)
    assert subjects(store, 3, words="n") == ["n9", "n8", "n7"]
    assert subjects(store, 5, words="n", before=scans[7].id) == ["n6", "n5", "n4", "n3", "n2"]


def test_a_row_that_is_written_late_is_found(store):
    numbered(store)
    fill_gaps(store)
    write(store, scan_of("late", age=985))
    for _ in range(2):
        assert subjects(store)[-4:] == ["n2", "late", "n1", "n0"]
        fill_gaps(store)
    assert b"late" in block_text(store)


def test_fresh_mail_is_in_no_block(store):
    write(store, *(scan_of(age=1) for _ in range(9)))
    fill_gaps(store)
    assert (block_text(store), len(subjects(store))) == (b"", 9)


def test_forgetting_and_expiry_leave_no_address_in_a_block(store):
    numbered(store)
    fill_gaps(store)
    assert b"u5@" in block_text(store) and b"u0@" in block_text(store)
    forget(store, "u5@example.net", Users())
    history.trim(store, HistorySettings(keep=995), time.time())
    for _ in range(2):
        assert b"u5@" not in block_text(store) and b"u0@" not in block_text(store)
        assert subjects(store, words="@") == [f"n{n}" for n in (9, 8, 7, 6, 4, 3, 2, 1)]
        fill_gaps(store)


def test_too_many_words_are_refused(store):
    with pytest.raises(FilterdError, match="at most 8 words"):
        subjects(store, words="a b c d e f g h i")


def test_whole_scans_come_in_order_across_batches(store, monkeypatch):
    monkeypatch.setattr("filterd.store.search.SCANS_AT_ONCE", 2)
    ids = [scan.id for scan in write(store, *(scan_of(age=age) for age in (60, 50, 30, 20, 10)))]
    (trial,) = write(store, scan_of(age=40), outcome=Outcome.TRIAL)
    assert [scan.id for scan in newest(store, 5)] == [ids[4], ids[3], ids[2], trial.id, ids[1]]
    assert [scan.id for scan in delivered(store, ids[0])] == ids[1:3]
    assert [scan.id for scan in delivered(store, ids[2], ids[4])] == [ids[3]]
