"""Peers, limits and stopping, for the milter and spamd doors."""

import asyncio
import signal
import socket
import time
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import pytest

from filterd.server import streams
from filterd.settings import LOOPBACK
from tests.doors import MilterClient, dictated, mail_packets, spamd_request
from tests.running import eventually, mail


class Echo(streams.Connection):
    idle_seconds = 0.2

    def is_receiving(self):
        return False

    def advance(self):
        self.transport.write(bytes(self.buffer))
        self.buffer.clear()


@asynccontextmanager
async def echoing(peers=LOOPBACK, path=None):
    """Gives a function that connects, and returns the reader and what was echoed."""
    address, family = (str(path), socket.AF_UNIX) if path else (("127.0.0.1", 0), socket.AF_INET)
    listener, writers = socket.create_server(address, family=family), []

    async def connect():
        client = socket.socket(family)
        client.connect(listener.getsockname())
        client.sendall(b"?")
        reader, writer = await asyncio.open_connection(sock=client)
        writers.append(writer)
        with suppress(ConnectionError):
            return reader, await reader.read(1)
        return reader, b""

    async with streams.Server(SimpleNamespace(patient=False), "milter", peers).serving(Echo, listener):
        yield connect
        for writer in writers:
            writer.close()


async def test_only_peers_are_served_but_a_unix_socket_has_none(tmp_path, capfd):
    async with echoing(peers=()) as connect:
        assert (await connect())[1] == b""
    assert "127.0.0.1 is not in milter.peers" in capfd.readouterr().err
    async with echoing(peers=(), path=tmp_path / "s") as connect:
        assert (await connect())[1] == b"?"


async def test_connections_are_capped_and_silent_ones_make_room(monkeypatch):
    monkeypatch.setattr(streams, "MAX_CONNECTIONS", 1)
    async with echoing() as connect:
        silent, echoed = await connect()
        assert (echoed, (await connect())[1]) == (b"?", b"")
        assert await silent.read() == b""
        assert (await connect())[1] == b"?"


@pytest.fixture
def site(tmp_path):
    with dictated(tmp_path, "postfix-milter", spamd={}) as site:
        yield site


def test_a_reload_drops_no_connection_and_a_stop_finishes_the_mail_in_flight(site):
    packets, request = mail_packets(mail("slow")), spamd_request("CHECK", mail("junk"))
    with MilterClient(site.port) as old:
        before = set(site.children())
        site.process.send_signal(signal.SIGHUP)
        eventually(lambda: before - set(site.children()))
        time.sleep(1.5 * streams.GRACE_SECONDS)
        assert old.send(mail())[0] == b"a"
    with (
        MilterClient(site.port) as idle,
        MilterClient(site.port) as busy,
        socket.create_connection(("127.0.0.1", site.ports["spamd"])) as spamc,
    ):
        spamc.sendall(request[:-9])
        busy.socket.sendall(packets[:-9])
        assert idle.send(mail())[0] == b"a"
        site.process.terminate()
        assert idle.file.read() == b""
        spamc.sendall(request[-9:])
        busy.socket.sendall(packets[-9:])
        assert b"True" in spamc.recv(100)
        assert busy.verdict()[0] == b"a"
    assert site.process.wait(20) == 0
