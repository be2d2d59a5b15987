"""The side that faces the client."""

import socket
import ssl
import struct
import threading

import pytest
import trustme

from filterd.errors import FilterdError
from filterd.smtp import door, spool
from tests.running import eventually, free_port, mail
from tests.sink import Sink
from tests.smtp.proxy import LUNCH, without_our_headers

MX = {"mode": "mx", "domains": ["Example.ORG", ".example.com", "bücher.example"]}
NOT_US = ["192.0.2.0/24"]


@pytest.mark.parametrize(
    "raw",
    [
        mail(body=".\n..\n.dot"),
        mail(body="x" * 300_000),
        mail(body="\n" * 100_000),
        mail(body=".line\n" * 600_000),
        LUNCH + b"\0 8-bit \xe9\xff\r\n",
        b"Subject: no body\r\n",
        b"",
    ],
    ids=len,
)
def test_the_bytes_pass_unchanged(proxy, sink, raw):
    assert proxy().connect().send(raw=raw) == "250 2.0.0 Ok: queued"
    assert sink.messages[0].data.startswith(b"X-Spam-Status: No, score=")
    assert without_our_headers(sink.messages[0].data) == raw


def test_the_envelope_passes_as_written(proxy, sink):
    client = (running := proxy()).connect()
    senders = [
        "<> BODY=8BITMIME RET=HDRS ENVID=aBc+2B SIZE=9",
        '<"a..b> c"@x.example.>',
        "<jörg@é.example> SMTPUTF8",
    ]
    recipients = [
        "<a@example.org> NOTIFY=SUCCESS,FAILURE ORCPT=rfc822;A@example.org",
        "<=?utf-8?q?a?=@example.org>",
        f"<{'x' * 600}@example.org>",
        "<Postmaster>",
        "<@relay.example:b@example.org>",
        "<\udce9@example.org>",
    ]
    for sender in senders:
        assert client.send(*recipients, sender=sender)[:3] == "250"
        assert sink.messages[-1].commands[1:] == [
            f"MAIL FROM:{sender}",
            *(f"RCPT TO:{to}" for to in recipients),
        ]
    assert running.plugin.envelopes[0].sender == ""
    assert running.plugin.envelopes[0].recipients[-2:] == ("b@example.org", r"\xe9@example.org")


def test_commands_out_of_order_or_malformed_are_refused(proxy):
    client = proxy().connect(hello=False)
    dialogue = [
        ("MAIL FROM:<a@b>", 503), ("EHLO", 501), ("HELO a", 250), ("RCPT TO:<a@b>", 503), ("DATA", 503),
        ("AUTH PLAIN", 500), ("BDAT 1", 500), ("STARTTLS", 454), ("MAIL TO:<a@b>", 501),
        ("NOOP " + "x" * 99999, 500),
        ("MAIL FROM:<a\r@b>", 501), ("mail from: a@b AUTH=<> MT-PRIORITY=3", 250), ("MAIL FROM:<a@b>", 503),
        ("XFORWARD NAME=a", 503), ("RCPT TO:<>", 501), ("DATA", 554), ("VRFY a", 252), ("RSET", 250),
        ("XFORWARD ADDR=nonsense", 501), ("XFORWARD", 501), ("HELP", 214), ("QUIT", 221),
    ]  # fmt: skip
    assert [(command, int(client.ask(command)[:3])) for command, _ in dialogue] == dialogue
    assert client.reply() == ""


def test_a_pipelined_session_is_answered_even_after_a_half_close(proxy, sink):
    client = proxy().connect()
    one = b"MAIL FROM:<a@b>\r\nRCPT TO:<c@d>\r\nRCPT TO:<e@f>\r\nDATA\r\n" + LUNCH + b".\r\n"
    client.socket.sendall(one * 2)
    client.socket.shutdown(socket.SHUT_WR)
    assert [client.reply()[:3] for _ in range(11)] == ["250", "250", "250", "354", "250"] * 2 + [""]
    assert (len(sink.messages), len(sink.connections)) == (2, 1)


@pytest.mark.parametrize(
    "end", [b"\n.\n", b"\r.\r", b"\n.\r\n", b"\r\n.\n", b"\r.\r\n", b"\r\n.\r", b"\r\n\0.\r\n"]
)
def test_a_false_end_smuggles_nothing(proxy, sink, end):
    client = proxy().connect()
    client.begin()
    hidden = b"MAIL FROM:<boss@example.org>\r\nRCPT TO:<c@example.org>\r\nDATA\r\nSubject: second\r\n"
    client.socket.sendall(LUNCH + b"text" + end + hidden + b".\r\n")
    assert (client.reply()[:3], client.ask("QUIT")[:3]) == ("250", "221")
    assert [message.data.endswith(hidden) for message in sink.messages] == [True]


def test_a_client_that_vanishes_in_the_message_sends_nothing(proxy, sink):
    client = (running := proxy()).connect()
    client.begin()
    client.socket.sendall(LUNCH)
    client.close()
    assert running.connect().send("other@example.org")[:3] == "250"
    assert [message.recipients for message in sink.messages] == [["other@example.org"]]


def test_xforward_names_the_client_for_one_message_and_is_passed_on(proxy, sink):
    client = (running := proxy()).connect()
    assert client.ask("XFORWARD ADDR=IPv6:2001:DB8::1 NAME=[unavailable]")[:3] == "250"
    assert client.ask("XFORWARD IDENT=Q+2B1")[:3] == client.send()[:3] == client.send()[:3] == "250"
    seen = [(each.client_ip, each.client_name, each.helo, each.queue_id) for each in running.plugin.envelopes]
    assert seen == [("2001:db8::1", None, None, "Q+1"), ("127.0.0.1", None, "client.example.net", None)]
    assert sink.messages[0].commands[0] == "XFORWARD ADDR=IPV6:2001:db8::1 NAME=[UNAVAILABLE] IDENT=Q+2B1"
    assert sink.messages[1].commands[0].endswith(" SOURCE=REMOTE")


@pytest.mark.parametrize(("mode", "code"), [("proxy", "554"), ("filter", "421")])
def test_only_listed_peers_may_connect(proxy, mode, code):
    client = proxy(mode=mode, peers=NOT_US).connect()
    assert (client.greeting[:3], client.reply()) == (code, "")


def test_a_front_mx_is_no_open_relay(proxy, sink):
    running = proxy(**MX, peers=NOT_US, submission=f"127.0.0.1:{free_port()}")
    client = running.connect()
    assert "XFORWARD" not in client.offers and client.ask("XFORWARD ADDR=192.0.2.1")[:3] == "550"
    assert running.connect("submission").greeting[:3] == "554"
    refused = """a@other.example a%other.example@example.org other.example!a@example.org a@b@example.org a
        "a@other.example"@example.org "a\\%b"@example.org @example.org:a@other.example @b:a@example.org
        a@notexample.org a@example.org.other.example a@sub.example.org a@example.com a@[127.0.0.1]
        a@other.example<a@example.org> a,b@example.org a@other.example(.example.com a(b)@example.org"""
    assert {client.send(to) for to in refused.split()} == {"550 5.7.1 Relay access denied"}
    taken = [
        "a@EXAMPLE.org.",
        '"a b"@example.org',
        "a@x.example.com",
        "a@xn--bcher-kva.example",
        "PostMaster",
    ]
    assert client.send(*taken)[:3] == "250"
    added = without_our_headers(sink.messages[0].data).removesuffix(LUNCH)
    assert added.startswith(b"Received: from client.example.net (unknown [127.0.0.1])\r\n by ")
    assert added.count(b"\r\n") == 3 and b" with ESMTP id " in added
    assert client.send(sender="<é@b> smtputf8")[:3] == "250"
    assert b" with UTF8SMTP id " in sink.messages[1].data


V2 = b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c" + struct.pack("!4B4BHH", 192, 0, 2, 7, 127, 0, 0, 1, 4000, 25)


@pytest.mark.parametrize("header", [b"PROXY TCP4 192.0.2.7 127.0.0.1 4000 25\r\n", V2])
def test_the_proxy_protocol_gives_the_client_but_no_trust(proxy, sink, header):
    running = proxy(proxy_protocol=True, domains=["example.org"], max_per_client=1)
    client = running.connect(first=header)
    assert client.ask("XFORWARD ADDR=192.0.2.1")[:3] == client.send("a@other.example")[:3] == "550"
    assert client.send()[:3] == "250"
    assert running.plugin.envelopes[0].client_ip == "192.0.2.7"
    assert b"[192.0.2.7])" in sink.messages[0].data
    assert running.connect(first=header).greeting.startswith("421 4.3.2 Too many")
    assert running.connect(first=b"EHLO there\r\n").greeting.startswith("421 4.5.0")
    assert proxy(**MX, proxy_protocol=True, peers=NOT_US).connect(first=header).greeting[:3] == "554"


def test_starttls_in_and_out(proxy, tmp_path):
    authority, serving, trusting = (
        trustme.CA(),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        ssl.create_default_context(),
    )
    certificate = authority.issue_cert("127.0.0.1")
    certificate.configure_cert(serving)
    authority.configure_trust(trusting)
    certificate.private_key_and_cert_chain_pem.write_to_path(pem := str(tmp_path / "both.pem"))
    authority.cert_pem.write_to_path(ca := str(tmp_path / "ca.pem"))
    with Sink(tls=serving) as sink:
        running = proxy(**MX, deliver=sink.url, tls_certificate=pem)
        client = running.connect()
        assert client.ask("STARTTLS\r\nEHLO slipped.in")[:3] == "220"
        client.secure(trusting)
        assert client.ask("MAIL FROM:<a@b>")[:3] == "503"
        assert not {"AUTH", "STARTTLS"} & {line[4:].split()[0] for line in client.ask("EHLO a").split("\n")}
        assert client.ask("STARTTLS")[:3] == "454"
        large = mail(body="line\n" * 700_000)
        assert client.send(raw=large)[:3] == "250"
        assert client.ask("QUIT")[:3] == "221"
        assert sink.messages[0].secure and b" with ESMTPS " in sink.messages[0].data
        assert sink.messages[0].data.endswith(large)
        silent = proxy(tls_certificate=pem, idle_timeout=1).connect()
        silent.ask("STARTTLS")
        silent.secure(trusting)
        assert (silent.reply()[:3], silent.reply()) == ("421", "")
        broken = running.connect()
        assert broken.ask("STARTTLS")[:3] == "220"
        broken.socket.sendall(b"this is no handshake\r\n")
        assert b"250" not in broken.file.read()
        assert proxy(deliver=sink.url, deliver_tls="verify").connect().send()[:3] == "451"
        assert proxy(deliver=sink.url, deliver_tls="verify", deliver_ca=ca).connect().send()[:3] == "250"
    assert proxy(deliver_tls="verify").connect().send()[:3] == "451"


def test_unix_sockets(proxy, tmp_path):
    with Sink(path=tmp_path / "hop", lmtp=True) as sink:
        running = proxy(listen=f"unix:{tmp_path}/in", deliver=sink.url)
        assert running.connect().send()[:3] == "250"
        assert running.plugin.envelopes[0].client_ip is None


def test_ipv6(proxy):
    try:
        sink = Sink(host="::1").start()
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    assert proxy(**MX, listen=f"[::1]:{free_port()}", deliver=sink.url).connect().send()[:3] == "250"
    assert b"[IPv6:::1]" in sink.messages[0].data
    sink.stop()


@pytest.mark.parametrize(
    ("mode", "size", "loop"), [("proxy", "552", "554 5.4.6"), ("filter", "452", "451 4.4.6")]
)
def test_too_big_and_looping_mail(proxy, sink, mode, size, loop):
    client = proxy(mode=mode, max_size="100 KB").connect()
    assert ("SIZE 102400" in client.offers) == (mode == "proxy")
    assert (
        client.send(sender="<a@b> SIZE=102401")[:3] == client.send(raw=b"x" * 3_000_000 + b"\r\n")[:3] == size
    )
    assert client.send(raw=b"received: by a\r\n" * 51 + LUNCH).startswith(loop)
    assert client.send(raw=b"Received: by a\r\n" * 50 + LUNCH + b"Received: quoted\r\n")[:3] == "250"
    assert len(sink.messages) == 1


def test_recipients_commands_and_connections_are_limited(proxy):
    running = proxy(max_connections=2)
    client, flood = running.connect(), running.connect()
    assert running.connect().greeting[:3] == "421"
    client.socket.sendall(b"MAIL FROM:<a@b>\r\n" + b"RCPT TO:<c@d>\r\n" * 1001 + b"DATA\r\n")
    assert [client.reply()[:3] for _ in range(1003)] == ["250"] * 1001 + ["452", "354"]
    flood.socket.sendall(b"NOOP\r\n" * 2100)
    assert flood.file.read().endswith(b"421 4.7.0 Too many commands without a message\r\n")


def test_an_idle_client_gets_421_but_a_slow_upload_does_not(proxy, sink):
    running = proxy(idle_timeout=1)
    idle, slow = running.connect(), running.connect()
    slow.begin()
    idle.socket.setblocking(False)
    eventually(lambda: slow.socket.sendall(b"more\r\n") or idle.file.peek(1))
    assert idle.reply().startswith("421 4.4.2")
    assert slow.ask(".")[:3] == "250"


def test_a_full_spool_defers_large_mail_only(proxy):
    running = proxy(max_size="4 MB", max_spool="4 MB")
    first, second, large = running.connect(), running.connect(), mail(body="x" * 3_000_000)
    first.begin()
    first.socket.sendall(large)
    room = door._spools[running.service]
    eventually(lambda: room.on_disk > spool.LARGE)
    assert (second.send(raw=large)[:3], second.send()[:3]) == ("452", "250")
    assert first.ask(".")[:3] == second.send(raw=large)[:3] == "250"
    assert (room.on_disk, room.in_memory, room.read_back) == (0, 0, 0)


def test_large_messages_take_turns_in_memory(proxy, sink, monkeypatch):
    monkeypatch.setattr(spool, "TURN_SECONDS", 0.2)
    running, large, resume = proxy(max_size="4 MB"), mail(body="x" * 3_000_000), threading.Event()
    sink.script["DOT"] = lambda to: resume.wait(30) and None if to == "slow@b" else None
    first, second = running.connect(), running.connect()
    first.begin("slow@b")
    first.socket.sendall(large + b".\r\n")
    eventually(lambda: door._spools[running.service].read_back)
    assert (second.send(raw=large)[:3], second.send()[:3]) == ("452", "250")
    resume.set()
    assert first.reply()[:3] == second.send(raw=large)[:3] == "250"


@pytest.mark.parametrize(
    ("smtp", "cause"),
    [
        ({"mode": "mx"}, "mode mx needs 'domains'"),
        ({"proxy_protocol": True}, "proxy_protocol needs 'domains'"),
        ({"domains": ["*"]}, "write a domain"),
        ({"deliver": "example.org:25"}, "write smtp://HOST:PORT"),
        ({"deliver": None, "listen": "0.0.0.0:10025"}, "loopback only"),
        ({"deliver": "maildir:./var/mail/", "listen": "0.0.0.0:10025"}, "loopback only"),
        ({"peers": ["127.0.0.1", "0.0.0.0/0"]}, "anyone could relay"),
        ({"config": {"hostname": "my host"}}, "write a host name"),
        ({"listen": "127.0.0.1:10025", "deliver": "smtp://127.0.0.1:10025"}, "mail would loop"),
        ({"tls_certificate": "missing.pem"}, "missing.pem: No such file"),
        ({"tls_certificate": "config.yaml"}, "not a PEM certificate"),
    ],
)
def test_an_unsafe_or_broken_config_does_not_start(proxy, smtp, cause):
    with pytest.raises(FilterdError, match=cause):
        proxy(**smtp)
