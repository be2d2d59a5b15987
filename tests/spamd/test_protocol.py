import zlib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filterd.server.streams import ProtocolError
from filterd.spamd.request import Request
from tests.doors import dictated, exchange, header, spamd_request
from tests.running import mail

JUNK = b"SPAMD/1.1 0 EX_OK\r\nSpam: True ; 7.2 / 5.0\r\n\r\n"


def read(data, piece):
    request, buffer = Request(1000), bytearray()
    for at in range(0, len(data), piece):
        buffer += data[at : at + piece]
        if request.receive(buffer, at + piece >= len(data)):
            return request
    raise AssertionError("the request neither ended nor failed")


@given(st.binary(max_size=300), st.integers(1, 100))
def test_a_request_reads_the_same_however_it_is_cut(raw, piece):
    request = read(spamd_request("PROCESS", raw, USER="ann", X_Unknown="1"), piece)
    assert (request.verb, request.header("user"), request.body) == ("PROCESS", "ann", raw)


@given(
    st.lists(st.sampled_from([b"\r\n", b"\n", b"Content-length:", b"2", b"-"]) | st.binary()),
    st.integers(1, 9),
)
def test_any_bytes_give_a_request_or_a_protocol_error(pieces, piece):
    with suppress(ProtocolError):
        assert not read(b"CHECK SPAMC/1.5\r\n" + b"".join(pieces), piece).mail()[1].local


@pytest.mark.parametrize(
    ("data", "half_close", "reply"),
    [
        (spamd_request("CHECK", mail("junk")), False, JUNK),
        (spamd_request("CHECK", mail("junk")) + b"\r\n", True, JUNK),
        (b"CHECK SPAMC/1.0\n\n" + mail("junk"), True, JUNK),
        (spamd_request("CHECK", zlib.compress(mail("junk")), Compress="zlib"), True, JUNK),
        (spamd_request("CHECK", mail("nearly")), True, JUNK.replace(b"True ; 7.2", b"False ; 4.9")),
        (spamd_request("CHECK", mail("hold")), True, JUNK.replace(b"7.2", b"250.0")),
        (spamd_request("CHECK", b""), True, JUNK.replace(b"True ; 7.2", b"False ; 0.0")),
        (b"PING SPAMC/1.5\r\n\r\n", False, b"SPAMD/1.5 0 PONG\r\n"),
        (b"SKIP SPAMC/1.5\r\n\r\n", False, b""),
        (b"", True, b""),
    ],
    ids=range(10),
)
def test_replies(spamd, data, half_close, reply):
    assert exchange(spamd.port, data, half_close) == reply


@pytest.mark.parametrize(
    ("data", "start"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", b"76 the first line"),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", b"76 Content-length"),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 50_000, b"76 the request's headers"),
        (spamd_request("PROCESS", mail())[:-1], b"76 Content-length"),
        (spamd_request("PROCESS", mail()) + b"more", b"76 Content-length"),
        (spamd_request("CHECK", mail(), Compress="lzma"), b"76 only zlib"),
        (spamd_request("CHECK", mail(), Compress="zlib"), b"65 the compressed"),
        (spamd_request("PROCESS", zlib.compress(mail())[:-9], Compress="zlib"), b"65 the compressed"),
        (spamd_request("CHECK", zlib.compress(bytes(9 << 20)), Compress="zlib"), b"65 the message is over"),
        (spamd_request("PROCESS", bytes(9 << 20)), b"65 the message is over"),
        (spamd_request("TELL", mail(), Message_class="spam", Set="local"), b"69 TELL is off"),
        (spamd_request("CHECK", mail("crash")), b"75 "),
    ],
    ids=range(12),
)
def test_refusals_name_their_cause(spamd, data, start):
    assert exchange(spamd.port, data).startswith(b"SPAMD/1.0 " + start)


def test_a_report_is_short_and_holds_mail_only_as_text(spamd):
    subject = "junk =?utf-8?q?=0A=0AX-Evil:_1=00=1B=C3=A9?= " + "long " * 500
    report = (
        exchange(spamd.port, spamd_request("REPORT", mail(subject))).partition(b"\r\n\r\n")[2].decode("ascii")
    )
    assert all(line.isprintable() and len(line) <= 200 for line in report.split("\n"))
    assert "X-Evil" in report and "\nX-Evil" not in report


def test_user_is_a_recipient_and_never_a_login(spamd):
    reply = exchange(spamd.port, spamd_request("CHECK", mail("junk:ann"), User="ann@example.org"))
    assert reply == JUNK
    assert b"True" in exchange(spamd.port, spamd_request("CHECK", mail("junk"), "RSPAMC/1.3", User="ann"))


def test_an_observer_gives_a_client_nothing_to_act_on(tmp_path):
    raw = mail("refuse", X_Spam_Flag="NO")
    with dictated(tmp_path, "exim", observe=True) as site:
        head, _, stamped = exchange(site.port, spamd_request("PROCESS", raw)).partition(b"\r\n\r\n")
    assert head.endswith(b"Spam: False ; 0.0 / 5.0") and stamped.endswith(raw)
    assert header(stamped, "X-Filterd-Status")[0].startswith("Yes, score=350.0")
