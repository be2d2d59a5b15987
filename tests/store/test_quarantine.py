import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from filterd.config import QuarantineSettings
from filterd.errors import FilterdError, TemporaryError
from filterd.store import quarantine
from tests.store.made_up import scan_of


@pytest.fixture
def store(make_filter):
    return make_filter().site.store


def hold(store, *arguments, **details):
    quarantine.hold(store, scan := scan_of(*arguments, action="quarantine", **details), QuarantineSettings())
    return scan


def test_one_of_many_claims_wins_and_a_claimed_message_cannot_be_deleted(store):
    held = hold(store)
    with ThreadPoolExecutor(4) as threads:
        claims = [threads.submit(quarantine.claim, store, held.id, 60) for _ in range(8)]
    assert sum(not claim.exception() for claim in claims) == 1
    with pytest.raises(FilterdError, match="being released"):
        quarantine.delete(store, held.id)


def test_the_claim_of_a_process_that_died_runs_out(store):
    held = hold(store)
    quarantine.claim(store, held.id, -1)
    assert quarantine.claim(store, held.id, 60).message.raw == held.message.raw


def test_a_full_quarantine_defers_and_drops_nothing(store):
    held = hold(store)
    settings = QuarantineSettings(max_size=quarantine.usage(store)[1] + 10)
    with pytest.raises(TemporaryError, match="full"):
        quarantine.hold(store, scan_of(action="quarantine"), settings)
    assert [row["id"] for row in quarantine.listing(store, None)] == [held.id]


def test_listing_searches_and_pages_and_old_mail_expires(store):
    _, second, _ = (hold(store, subject, age=age) for subject, age in [("ÉTÉ", 300), ("b", 200), ("c", 100)])

    def subjects(*arguments):
        return [row["subject"] for row in quarantine.listing(store, *arguments)]

    assert subjects(2) == ["c", "b"]
    assert subjects(2, "", second.id) == subjects(2, "été READER@") == ["ÉTÉ"]
    quarantine.expire(store, QuarantineSettings(keep=250), time.time())
    assert subjects(None) == ["c", "b"]
