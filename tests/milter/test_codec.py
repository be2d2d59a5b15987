import struct
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filterd.milter import codec
from filterd.milter.changes import header_changes
from filterd.server.streams import ProtocolError
from filterd.stamp import Stamp
from tests.doors import client_packets, mail_packets, options, packet
from tests.running import mail


def feed(data, piece=1 << 30, max_size=1 << 20):
    """The replies, and each message with its envelope."""
    session, buffer, replies, messages = codec.Session(max_size), bytearray(), b"", []
    for at in range(0, len(data), piece):
        buffer += data[at : at + piece]
        while True:
            said, whole = session.receive(buffer)
            replies += said
            if not whole:
                break
            messages.append(whole)
    return replies, messages


def test_it_asks_for_no_replies_and_leading_space_and_then_is_silent():
    replies, _ = feed(options() + client_packets() + mail_packets(mail()) + packet(b"A"))
    assert replies == options(0x1FF3C0, actions=0x19)


def test_a_server_that_offers_no_shortcuts_gets_a_reply_to_each_step_but_macros_and_abort():
    steps = [packet(b"M", b"<>"), packet(b"T"), packet(b"L", b"To", b"a"), packet(b"N"), packet(b"U", b"X")]
    unanswered = packet(b"D", b"Ci", b"1") + packet(b"E", data=b"end") + packet(b"A")
    replies, [(sent, envelope)] = feed(options(0, 2) + b"".join(steps) + unanswered)
    assert replies == options(0, 2, 0x19) + codec.CONTINUE * len(steps)
    assert (sent.finish(), envelope.sender) == (b"To: a\r\n\r\nend", "")


VALUES = st.lists(st.binary(max_size=20).map(lambda line: line.translate(None, b"\0\r\n")), min_size=1)


@given(st.lists(VALUES.map(b"\r\n\t".join), min_size=1, max_size=5), VALUES, st.integers(1, 300))
def test_a_message_is_rebuilt_byte_for_byte_however_the_stream_is_cut(values, lines, piece):
    raw = b"".join(b"Name:%s\r\n" % value for value in values) + b"\r\n" + b"\r\n".join(lines)
    _, messages = feed(options() + mail_packets(raw) * 2, piece)
    assert [sent.finish() for sent, _ in messages] == [raw, raw]


@given(st.lists(st.tuples(st.sampled_from(b"ABCDEHKLMNOQRTUZ"), st.binary(max_size=16))), st.binary())
def test_any_packets_give_sound_messages_or_a_protocol_error(packets, rest):
    with suppress(ProtocolError):
        data = b"".join(packet(bytes([letter]), data=content) for letter, content in packets)
        for sent, _ in feed(options() + data + rest)[1]:
            assert b"\r\n" in sent.finish()


@pytest.mark.parametrize(
    "data",
    [
        b"EHLO example.net\r\n",
        bytes(5),
        packet(b"O"),
        options(actions=1),
        options() + packet(b"Z"),
        options() + packet(b"R", b"<a@b>") * (codec.MAX_RECIPIENTS + 1),
        options() + struct.pack(">I", codec.MAX_PACKET + 1) + b"B",
    ],
    ids=range(7),
)
def test_what_is_not_the_protocol_is_refused_at_once(data):
    with pytest.raises(ProtocolError):
        feed(data)


@pytest.mark.parametrize("between", [packet(b"E"), packet(b"A"), packet(b"K")])
def test_a_login_and_recipients_end_with_their_message(between):
    first = packet(b"D", b"M{auth_authen}", b"ann") + packet(b"M", b"<a@x>") + packet(b"R", b"<b@x>")
    envelope = feed(options() + first + between + packet(b"M", b"<c@x>") + packet(b"E"))[1][-1][1]
    assert (envelope.login, envelope.sender, envelope.recipients) == (None, "c@x", ())


@pytest.mark.parametrize(
    ("packets", "ip", "name"),
    [
        (client_packets(), "192.0.2.7", "mail.example.net"),
        (client_packets(b"IPv6:2001:DB8::1", b"[IPv6:2001:db8::1]"), "2001:db8::1", None),
        (packet(b"C", data=b"localhost\0U"), None, "localhost"),
        (packet(b"D", b"C_", b"a [192.0.2.7] (may be forged)") + client_packets(), "192.0.2.7", None),
        (packet(b"D", b"C{client_addr}", b"192.0.2.9", b"{client_name}", b"unknown"), "192.0.2.9", None),
        (client_packets() + packet(b"K"), None, None),
    ],
)
def test_the_client(packets, ip, name):
    envelope = feed(options() + packets + mail_packets(mail()))[1][0][1]
    assert (envelope.client_ip, envelope.client_name, envelope.queue_id) == (ip, name, "QUEUED1")


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(codec, "MAX_HEAD", 10_000)
    [(sent, _)] = feed(options() + mail_packets(b"A: b\n" * 5000 + b"\n" + b"x" * 200_000), max_size=1000)[1]
    assert (len(sent.body), sent.is_cut) == (1000, True)
    assert 10_000 < len(sent.head) < 10_010


def test_changes_come_in_an_order_that_keeps_indexes_true():
    [(sent, _)] = feed(options() + mail_packets(b"X-A: 1\nSubject: \xe9\nx-a: 2\n\n"))[1]
    sent.finish()
    marks = Stamp((("X-A", "3"), ("X-B", "4")), frozenset({"x-a"}), tag="[S]")
    assert header_changes(sent, marks) == [
        packet(b"m", b"x-a", b"", data=b"\0\0\0\2"),
        packet(b"m", b"Subject", b" [S] \xe9", data=b"\0\0\0\1"),
        packet(b"m", b"X-A", b"", data=b"\0\0\0\1"),
        packet(b"i", b"X-B", b" 4", data=b"\0\0\0\0"),
        packet(b"i", b"X-A", b" 3", data=b"\0\0\0\0"),
    ]
