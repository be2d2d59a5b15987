from unittest.mock import Mock

import pytest
from aiohttp.test_utils import make_mocked_request

from filterd.config import Config, HttpSettings
from filterd.web import access
from filterd.web.access import MAX_GUESSES, Guard, Right, teach_token
from filterd.web.answers import Refusal
from tests.running import mail
from tests.web.client import ADMIN, call


@pytest.fixture
def config(tmp_path):
    return Config(state=tmp_path, http=HttpSettings(token="secret"))


def status(guard, right, peer="192.0.2.1", method="POST", **headers):
    transport = Mock(get_extra_info={"peername": (peer, 1) if peer else ""}.get)
    headers = {"Host": "localhost:8025"} | {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        guard.require(make_mocked_request(method, "/", headers, transport=transport), right)
    except Refusal as refusal:
        return refusal.status
    return 200


@pytest.mark.parametrize("peer", ["127.0.0.1", "::1", "::ffff:127.0.0.1", ""])
def test_this_machine_may_ask_but_not_teach(config, peer):
    assert [status(Guard(config), right, peer) for right in Right] == [200, 401, 401]


def test_what_each_token_may_do(config):
    guard = Guard(config)
    assert [status(guard, right) for right in Right] == [401, 401, 401]
    assert [status(guard, right, Password="sécret") for right in Right] == [403, 403, 403]
    assert [status(guard, right, Password=teach_token(config)) for right in Right] == [403, 200, 403]
    assert [status(guard, right, Password="secret") for right in Right] == [200, 200, 200]
    assert [status(guard, right, Authorization="bearer secret") for right in Right] == [200, 200, 200]


@pytest.mark.parametrize(
    "marks",
    [
        {"Origin": "null"},
        {"X_Forwarded_For": "127.0.0.1"},
        {"Forwarded": "for=192.0.2.1"},
        {"X_Real_IP": "192.0.2.1"},
        {"method": "GET", "Host": "rebound.example:8025"},
        {"method": "GET", "Host": "[bad:port"},
    ],
)
def test_web_pages_and_proxies_are_not_this_machine(config, marks):
    assert status(Guard(config), Right.ASK, "127.0.0.1", **marks) == 401
    assert status(Guard(config), Right.ASK, "127.0.0.1", Password="secret", **marks) == 200


def test_guesses_are_limited_for_the_guesser_alone(config, monkeypatch):
    guard = Guard(config)
    assert {status(guard, Right.ADMIN, Password="stale") for _ in range(50)} == {403}
    for number in range(MAX_GUESSES):
        assert status(guard, Right.ADMIN, f"2001:db8::{number}", Password=str(number)) == 403
    assert status(guard, Right.ADMIN, "2001:db8::ff", Password="secret") == 429
    assert status(guard, Right.TEACH, "2001:db8::ff", Password=teach_token(config)) == 200
    assert status(guard, Right.ADMIN, Password="secret") == 200
    monkeypatch.setattr(access, "GUESS_SECONDS", 0)
    assert status(guard, Right.ADMIN, "2001:db8::ff", Password="secret") == 200


def test_each_route_asks_for_its_right(served):
    teaching = {"Password": (served.folder / "var/state/teach-token").read_text().strip()}
    page = {"Origin": "https://example.net"}
    expected = {
        ("POST", "/checkv2"): [401, 403, 200],
        ("POST", "/api/check"): [401, 403, 200],
        ("GET", "/metrics"): [401, 403, 200],
        ("POST", "/learnspam"): [401, 200, 200],
        ("POST", "/learnham"): [401, 200, 200],
        ("POST", "/api/labels?label=ham"): [401, 200, 200],
        ("GET", "/api/labels"): [401, 403, 200],
        ("DELETE", "/api/labels?reporter=nobody"): [401, 403, 200],
    }
    for route, statuses in expected.items():
        assert [
            call(served, *route, mail("Rights"), page | token)[0] for token in ({}, teaching, ADMIN)
        ] == statuses
