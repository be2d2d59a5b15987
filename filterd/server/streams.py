"""What the milter and spamd doors share: who may connect, how many, for how long, and how they stop."""

import asyncio
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache, partial
from typing import cast

from filterd import log
from filterd.errors import FilterdError
from filterd.server.service import Service
from filterd.server.sockets import BACKLOG
from filterd.settings import Network, in_networks

MAX_CONNECTIONS = 1000  # for each door of each worker
DRAIN_SECONDS = 75
GRACE_SECONDS = 1  # at a stop, for a client that has connected and is about to speak


class ProtocolError(FilterdError):
    """The client broke the protocol, or a limit."""


class Connection(asyncio.Protocol, ABC):
    """One client. It costs no timer, and a task only while a message is being answered."""

    idle_seconds: float
    transport: asyncio.Transport

    def __init__(self, server: "Server") -> None:
        self.server, self.service = server, server.service
        self.buffer = bytearray()
        self.ended = False  # the client will send no more, but may still read
        self.last_active = time.monotonic()
        self.task: asyncio.Task[None] | None = None

    @abstractmethod
    def advance(self) -> None:
        """Takes what it can from the buffer. Never called while a message is being answered."""

    @abstractmethod
    def is_receiving(self) -> bool:
        """Whether a part of a message has come."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        if refusal := self.server.refusal(transport.get_extra_info("peername")):
            self.drop(refusal)
        else:
            self.server.connections.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.task:
            self.server.connections.discard(self)

    def data_received(self, data: bytes) -> None:
        self.buffer += data
        self.last_active = time.monotonic()
        if self.task:
            self.transport.pause_reading()
        else:
            self._go_on()

    def eof_received(self) -> bool:
        self.ended = True
        if not self.task:
            self._go_on()
        return True  # spamc and Exim half-close, and then read

    def drop(self, cause: str) -> None:
        log.event("connection dropped", "warning", door=self.server.name, detail=cause)
        self.transport.abort()

    def acknowledge(self) -> None:
        """With no reply to carry it, Linux delays an ACK by 40 ms, and Postfix's next write waits."""
        client = self.transport.get_extra_info("socket")
        if client.family != socket.AF_UNIX:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def answer(self, reply: Coroutine[None, None, bytes]) -> None:
        """Sends the reply once it is ready, and then advances again."""
        self.task = self.server.loop.create_task(self._answer(reply))

    async def _answer(self, reply: Coroutine[None, None, bytes]) -> None:
        try:
            data = await reply
        finally:
            self.task, self.last_active = None, time.monotonic()
        if self.transport.is_closing():
            self.server.connections.discard(self)
            return
        self.transport.write(data)
        if not self.ended:
            self.transport.resume_reading()
        self._go_on()

    def _go_on(self) -> None:
        try:
            self.advance()
        except ProtocolError as error:
            self.drop(str(error))
        if self.ended and not self.task:
            self.transport.close()


class Server:
    def __init__(self, service: Service, name: str, peers: Sequence[Network]) -> None:
        self.service, self.name = service, name
        self.loop = asyncio.get_running_loop()
        self.connections: set[Connection] = set()
        self._is_peer = lru_cache(maxsize=256)(partial(in_networks, networks=peers))

    def refusal(self, address: object) -> str | None:
        """A Unix socket has no address: its file's permissions decide."""
        if isinstance(address, tuple) and not self._is_peer(address[0]):
            return f"{address[0]} is not in {self.name}.peers"
        if address is None:
            return "the client has gone"
        return f"{MAX_CONNECTIONS} connections are open" if len(self.connections) >= MAX_CONNECTIONS else None

    @asynccontextmanager
    async def serving(
        self, kind: Callable[["Server"], Connection], listener: socket.socket
    ) -> AsyncIterator[None]:
        accepting = await self.loop.create_server(partial(kind, self), sock=listener, backlog=BACKLOG)
        sweeping = self.loop.create_task(self._drop_the_idle())
        try:
            yield
        finally:
            accepting.close()
            await self._drain()
            sweeping.cancel()

    def _waiting(self) -> list[tuple[Connection, float]]:
        """The connections whose client is to act next, and for how long it has not."""
        now = time.monotonic()
        return [(each, now - each.last_active) for each in self.connections if not each.task]

    async def _drop_the_idle(self) -> None:
        while True:
            await asyncio.sleep(1)
            for connection, silence in self._waiting():
                if silence > connection.idle_seconds:
                    connection.drop(f"silent for {connection.idle_seconds} seconds")

    async def _drain(self) -> None:
        """On a reload, clients leave in their own time. On a stop, only their messages are finished."""
        deadline = time.monotonic() + DRAIN_SECONDS
        await asyncio.sleep(0.02)  # a connection that was just accepted has yet to be counted
        while self.connections and time.monotonic() < deadline:
            if self.service.patient:
                deadline = time.monotonic() + DRAIN_SECONDS
            else:
                for connection, silence in self._waiting():
                    if silence > GRACE_SECONDS and not connection.is_receiving():
                        connection.transport.close()
            await asyncio.sleep(0.05)
        for connection in list(self.connections):
            connection.drop("filterd is stopping")
