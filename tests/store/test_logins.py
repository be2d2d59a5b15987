import pytest
from msgspec.structs import replace

from filterd.config import HttpSettings
from filterd.store.logins import LIFETIMES, Logins


@pytest.fixture
def site(make_filter):
    return make_filter().site


def test_a_secret_works_as_its_own_kind_until_it_is_spent(site):
    logins = Logins(site.store, site.config)
    link = logins.issue("link")
    assert not logins.is_valid("session", link)
    assert [logins.spend("link", link) for _ in range(2)] == [True, False]


def test_time_or_a_new_token_ends_a_session(site, monkeypatch):
    logins = Logins(site.store, site.config)
    session = logins.issue("session")
    assert logins.is_valid("session", session)
    assert not Logins(site.store, replace(site.config, http=HttpSettings(token="x"))).is_valid(
        "session", session
    )
    monkeypatch.setitem(LIFETIMES, "session", -1)
    assert not logins.is_valid("session", logins.issue("session"))


def test_attempts_are_counted_for_each_client_across_processes_and_lapse(site):
    def attempt(client, seconds=60):
        return bool(Logins(site.store, site.config).admit_attempt(client, 2, seconds))

    assert [attempt(client) for client in "aaab"] == [True, True, False, True]
    assert all(attempt("c", -1) for _ in range(3))
