import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filterd.smtp import data
from filterd.smtp.data import DataReader, on_the_wire
from filterd.smtp.origin import ATTRIBUTES, parse_xforward, xforward_commands
from filterd.smtp.paths import MailPath
from filterd.smtp.replies import HopError, Reply, ReplyReader

AWKWARD = st.lists(st.sampled_from([b"\r", b"\n", b"\r\n", b".", b"\r\n.", b"a", b"\0\xff"])).map(b"".join)
LINES = st.lists(st.sampled_from([b"", b".", b"..", b".a", b"a."])).map(
    lambda ls: b"".join(x + b"\r\n" for x in ls)
)
STEP = st.integers(1, 9)


def read(wire, step):
    reader, text, position = DataReader(), b"", 0
    while reader.rest is None:
        assert position < len(wire)
        text += reader.feed(wire[position : position + step])
        position += step
    return text, reader.rest + wire[position:]


@settings(max_examples=500)
@given(AWKWARD, STEP)
def test_data_ends_at_the_first_true_end_however_it_is_cut(text, step):
    wire = text + b"\r\n.\r\nQUIT\r\n"
    message, rest = read(wire, step)
    assert (message, rest) == read(wire, len(wire))
    assert rest == (b"\r\n" + wire).partition(b"\r\n.\r\n")[2]
    assert not re.search(rb"\r(?!\n)|(?<!\r)\n", message)


@given(LINES, STEP, STEP, st.integers(0, 20))
def test_what_is_sent_is_read_back(message, size, step, cut):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(data, "SLICE", size)
        slices = list(on_the_wire([message[:cut], memoryview(message)[cut:]]))
    assert [last for _, last in slices] == [False] * (len(slices) - 1) + [True]
    assert read(b"".join(piece for piece, _ in slices), step) == (message, b"")


def test_dots_that_a_client_doubled_after_bare_line_feeds_are_single_again():
    assert read(b"a\n..b\n.c\n.\nd\r\n.\r\n", 3)[0] == b"a\r\n.b\r\n.c\r\n.\r\nd\r\n"


@given(st.lists(st.tuples(st.integers(200, 599), st.text()), max_size=4), STEP)
def test_any_text_makes_exactly_one_reply(replies, step):
    wire, reader = b"".join(Reply(*reply).encoded() for reply in replies), ReplyReader()
    found = [reply for at in range(0, len(wire), step) for reply in reader.feed(wire[at : at + step])]
    assert [reply.code for reply in found] == [code for code, _ in replies]


@pytest.mark.parametrize(
    "wire", [b"hello\r\n", b"250-a\r\n550 b\r\n", b"2500\r\n", b"\r\n", b"250-a\r\n" * 20000], ids=len
)
def test_rubbish_is_no_reply(wire):
    with pytest.raises(HopError):
        ReplyReader().feed(wire)


@given(st.text(st.sampled_from('<>"\\@:% !a.é\udcff\rSIZE=1²')))
def test_a_path_is_refused_or_relayed_as_one_line(text):
    if path := MailPath.parse("TO", f"TO:{text}"):
        assert path.written in text and path.size >= 0
        assert len(path.command("RCPT TO", {"SIZE"}).splitlines()) == 1
        assert not path.is_within({"example.org"})
        path.address.encode()


@pytest.mark.parametrize(
    ("argument", "address", "command"),
    [
        ("<Name <a@b>> SIZE=1", "a@b", "<Name <a@b>> SIZE=1"),
        ("<<a@b>>", "a@b", "<<a@b>>"),
        (r"<a\>b@c>", r"a\>b@c", r"<a\>b@c>"),
        ('"a b"@c SIZE=1', '"a b"@c', '<"a b"@c> SIZE=1'),
        ("\t<a@b>\tSIZE=1", "a@b", "<a@b> SIZE=1"),
    ],
)
def test_a_path_that_postfix_takes_is_taken(argument, address, command):
    path = MailPath.parse("FROM", f"FROM:{argument}")
    assert (path.address, path.command("FROM", {"SIZE"})) == (address, f"FROM:{command}\r\n".encode())


def test_xforward_values_hold_nothing_that_is_special_in_a_header():
    assert xforward_commands({"HELO": "a b\r<é>+"}, ATTRIBUTES) == [b"XFORWARD HELO=a?b????+2B\r\n"]


VALUES = st.text("aZ09.+=[]:-", max_size=85)


@given(st.dictionaries(st.sampled_from(["NAME", "HELO", "IDENT"]), VALUES, min_size=1))
def test_xforward_values_survive_the_trip(origin):
    commands = xforward_commands(origin, ATTRIBUTES)
    assert all(len(command) <= 512 and command[:-2].decode("ascii").isprintable() for command in commands)
    assert {k: v for command in commands for k, v in parse_xforward(command[9:].decode()).items()} == origin


def test_xforward_bytes_that_are_no_text_can_be_stored():
    assert parse_xforward("helo=a+FF\udcfe NAME=[Unavailable]") == {"HELO": r"a\xff\xfe", "NAME": ""}
