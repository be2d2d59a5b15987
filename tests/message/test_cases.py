"""Small messages of kinds that other filters have misread."""

import json
from pathlib import Path

import pytest

from filterd.message import Message

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_bytes())


@pytest.mark.parametrize("name", EXPECTED)
def test_case_is_read_right(name):
    expected, message = EXPECTED[name], Message((CASES / name).read_bytes())
    text = " ".join(message.text.split())
    assert message.subject == expected.get("subject", message.subject)
    assert all(wanted in text for wanted in expected.get("text", ()))
    assert not any(unwanted in text for unwanted in expected.get("not_text", ()))
    assert all(any(url.url.endswith(end) for url in message.urls) for end in expected.get("urls", ()))
    assert [file.name for file in message.attachments] == expected.get("attachments", [])


@pytest.mark.parametrize("name", EXPECTED)
def test_the_way_a_message_was_saved_changes_nothing(name):
    plain = (CASES / name).read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    saved = b"\xef\xbb\xbfFrom a@example.com Sat Jan  2 10:00:00 2027\n" + plain
    one, other = Message(plain), Message(saved.replace(b"\n", b"\r\n"))
    unequal = {"size": 0, "envelope": None}
    assert one.as_dict() | unequal == other.as_dict() | unequal
    assert (one.head, one.body) == (other.head, other.body)
