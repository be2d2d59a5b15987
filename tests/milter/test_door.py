import socket
import time

import pytest

from tests.doors import MilterClient, dictated, exchange, mail_packets, options
from tests.running import mail

HUGE_HEAD = b"A: %s\n" % (b"b" * 99_000) * 30 + b"\n"
REPORTS = {"spam": ["spam@example.org"]}


@pytest.fixture
def site(tmp_path):
    with dictated(tmp_path, "postfix-milter") as site:
        yield site


def test_packets_sent_ahead_are_answered_in_order_even_after_a_half_close(site):
    subjects = "slow junk", "refuse", "hold", "crash", "fine"
    with MilterClient(site.port) as client:
        for subject in subjects:
            client.socket.sendall(mail_packets(mail(subject)))
            time.sleep(0.02)
        client.socket.shutdown(socket.SHUT_WR)
        assert b"".join(client.verdict()[0] for _ in subjects) == b"aydta"
        assert client.file.read() == b""
    assert b"552 5.3.4" in exchange(site.port, options() + mail_packets(HUGE_HEAD))
    with MilterClient(site.port) as client:
        assert client.send(mail(), recipients=[])[0] == b"a"


def test_an_observing_milter_only_adds_headers(tmp_path):
    with (
        dictated(tmp_path, "postfix-milter", observe=True, reports=REPORTS) as site,
        MilterClient(site.port) as client,
    ):
        client.socket.sendall(mail_packets(mail("refuse", X_Spam_Flag="YES")))
        changes = list(iter(client.reply, (b"a", b"")))
        assert all(letter == b"i" and data[4:].startswith(b"X-Filterd-") for letter, data in changes)
        assert b"X-Filterd-Status\0 Yes" in changes[-1][1]
        assert client.send(HUGE_HEAD) == (b"a", b"")
        assert client.send(mail("No attachment"), recipients=[b"spam@example.org"], login=b"bob")[0] == b"a"
