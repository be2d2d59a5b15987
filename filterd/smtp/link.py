"""One connection to an SMTP or LMTP server. On any doubt it closes itself and raises HopError."""

import asyncio
import os
import ssl
import time
from collections.abc import Iterable, Sequence

from filterd.settings import Endpoint
from filterd.smtp.data import on_the_wire
from filterd.smtp.replies import HopError, Reply, ReplyReader

TICK = 0.25  # how often the deadline is looked at: a timer for each command would cost more


class Link(asyncio.Protocol):
    def __init__(self, deadline: float) -> None:
        self.deadline = deadline  # by time.monotonic; a link that is not in use just closes then
        self.extensions: dict[str, list[str]] = {}
        self.in_transaction = self.had_refusal = False
        self.failure: str | None = None
        self._loop = asyncio.get_running_loop()
        self._reader = ReplyReader()
        self._replies: list[Reply] = []
        self._expected = 1  # the greeting
        self._congested = self._in_text = False
        self._waiter: asyncio.Future[None] | None = None
        self._transport: asyncio.Transport

    @classmethod
    async def connect(cls, endpoint: Endpoint, deadline: float) -> "Link":
        link, loop = cls(deadline), asyncio.get_running_loop()
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                if endpoint.path:
                    await loop.create_unix_connection(lambda: link, endpoint.path)
                else:
                    await loop.create_connection(lambda: link, endpoint.host, endpoint.port)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise HopError(f"cannot connect: {str(cause) or 'timed out'}") from None
        return link

    async def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        try:
            async with asyncio.timeout(self.deadline - time.monotonic()):
                secured = await self._loop.start_tls(
                    self._transport, self, context, server_hostname=host or None
                )
        except OSError as error:
            raise self.fail(f"TLS failed: {str(error) or 'timed out'}") from None
        self._transport = secured or self._transport

    async def ask(self, commands: Sequence[bytes]) -> list[Reply]:
        """A reply for each command, in one round trip if the server can pipeline (RFC 2920)."""
        if len(commands) > 1 and "PIPELINING" not in self.extensions:
            return [(await self.ask([command]))[0] for command in commands]
        self._write(b"".join(commands), len(commands))
        return await self.replies()

    async def send_text(self, parts: Iterable[bytes | memoryview], replies: int) -> list[Reply]:
        for piece, is_last in on_the_wire(parts):
            self._in_text = not is_last
            self._write(piece, replies if is_last else 0)
            if not is_last:
                await asyncio.sleep(0)
                while self._congested:
                    await self._wait()
        return await self.replies()

    async def replies(self) -> list[Reply]:
        while len(self._replies) < self._expected:
            await self._wait()
        replies, self._replies, self._expected = self._replies, [], 0
        return replies

    @property
    def is_idle(self) -> bool:
        """Whether it is open, and every command has had its answer."""
        return not (self.failure or self._expected or self._in_text or self._transport.is_closing())

    def quit(self) -> None:
        if self.is_idle:
            self.failure = "closed"
            self._transport.write(b"QUIT\r\n")
            self._transport.close()
        self.fail("closed")

    def fail(self, cause: str) -> HopError:
        """Closes at once. A server discards a message whose final dot it has not seen."""
        if not self.failure:
            self.failure = cause
            self._transport.abort()
            self._wake()
        return HopError(self.failure)

    def _write(self, data: bytes, replies: int) -> None:
        if self.failure or self._transport.is_closing():
            raise self.fail("it closed the connection")
        self._expected = replies
        self._transport.write(data)

    async def _wait(self) -> None:
        if self.failure:
            raise HopError(self.failure)
        self._waiter = self._loop.create_future()
        await self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _watch(self) -> None:
        if time.monotonic() < self.deadline and not self.failure:
            self._loop.call_later(TICK, self._watch)
        elif self._waiter and not self._waiter.done():
            self.fail("it did not answer in time")
        else:
            self.quit()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport
        self._loop.call_later(TICK, self._watch)

    def data_received(self, data: bytes) -> None:
        try:
            self._replies += self._reader.feed(data)
            # A spare reply could later pass for the answer to the final dot.
            if len(self._replies) + bool(self._reader.unfinished) > self._expected:
                raise HopError(f"it spoke out of turn: {data[:60]!r}")
        except HopError as error:
            self._replies = []
            self.fail(str(error))
        if len(self._replies) == self._expected:
            self._wake()

    def connection_lost(self, error: Exception | None) -> None:
        self.fail("it closed the connection")

    def pause_writing(self) -> None:
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False
        self._wake()
