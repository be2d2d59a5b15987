"""aiosmtpd's connection, mended so that it loses no mail. All use of its private parts is here.

aiosmtpd reads and dispatches the commands, and speaks STARTTLS and the PROXY protocol. Left alone, it would
answer a fault with a 5xx, cancel a delivery when the client half-closes or a timer runs out, and read a
message line by line.
"""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from contextlib import suppress
from ssl import SSLContext
from typing import cast

import aiosmtpd.smtp
from aiosmtpd.proxy_protocol import ProxyData, get_proxy
from aiosmtpd.smtp import SMTP, TLSSetupException

from filterd.smtp.data import SLICE, DataReader
from filterd.smtp.replies import LOCAL_FAULT, Reply
from filterd.smtp.spool import Upload

MAX_COMMAND = 4096  # RFC 5321's 512, and room for every extension's parameters
_VERBS = "HELO EHLO STARTTLS XFORWARD MAIL RCPT DATA RSET NOOP VRFY HELP QUIT"
_METHODS = {verb: f"smtp_{verb}" for verb in _VERBS.split()}

logging.getLogger("mail.log").setLevel(logging.ERROR)  # it would write a line for each stray command
aiosmtpd.smtp.sanitized_log = lambda *_: None  # costly even with the log off


class _NoHooks:
    def __dir__(self) -> list[str]:
        return []


class Connection(SMTP, ABC):
    line_length_limit = 32 << 10  # of the stream's buffer: a message's lines may be of any length

    def __init__(self, hostname: str, ident: str, tls: SSLContext | None, max_commands: int) -> None:
        self.command_size_limits = defaultdict(lambda: MAX_COMMAND)  # the class shares one among all
        self.command_size_limit = MAX_COMMAND
        loop = asyncio.get_running_loop()
        super().__init__(
            _NoHooks(), hostname=hostname, ident=ident, tls_context=tls, enable_SMTPUTF8=True, loop=loop
        )
        self._smtp_methods = {verb: getattr(self, name) for verb, name in _METHODS.items()}
        self.waiting_since: float | None = loop.time()  # None while the client waits for us
        self._unsent = b""
        self._commands, self._max_commands = 0, max_commands

    def __dir__(self) -> list[str]:
        """aiosmtpd searches this for commands and AUTH methods, slowly, on each connection."""
        return []

    @abstractmethod
    async def admit(self) -> bool:
        """Whether to greet the client."""

    @abstractmethod
    def release(self) -> None:
        """Called once, at the very end."""

    @abstractmethod
    def worded(self, reply: Reply) -> Reply:
        """The last word on every reply."""

    @property
    def is_secure(self) -> bool:
        return self._tls_protocol is not None

    def is_open(self) -> bool:
        return self.transport is not None and not self.transport.is_closing()

    async def proxy_header(self) -> ProxyData:
        return await get_proxy(self._reader)

    async def start_tls(self) -> None:
        try:
            await super().smtp_STARTTLS("")
        except TLSSetupException:  # aiosmtpd's own clean-up fails once the connection is lost
            self.hang_up()

    async def read_message(self, upload: Upload) -> None:
        reader, self._commands = DataReader(), 0
        while reader.rest is None:
            self._reset_timeout()
            if not (chunk := await self._reader.read(SLICE)):
                raise EOFError
            await upload.add(reader.feed(chunk))
        self._buffer[:0] = reader.rest
        self.waiting_since = None

    async def push(self, status: str | bytes) -> None:
        """aiosmtpd's own replies come this way."""
        text = status if isinstance(status, str) else status.decode()
        await self.answer(Reply(int(text[:3]), text[4:]))

    async def answer(self, reply: Reply, *, grouped: bool = False) -> None:
        """A `grouped` reply may wait for those to the commands that came with it (RFC 2920, 3.2)."""
        self._reset_timeout()
        if self._commands % 64 == 63:
            await asyncio.sleep(0)  # a flood of commands must not hold up other clients
        self._unsent += self.worded(reply).encoded()
        self._commands += 1
        if self._commands > self._max_commands:
            self.hang_up(Reply(421, "4.7.0 Too many commands without a message"))
        elif not (grouped and b"\n" in self._buffer):
            self._flush()
            if self._paused:  # type: ignore[attr-defined]
                await self._writer.drain()

    def hang_up(self, reply: Reply | None = None) -> None:
        self._unsent += reply.encoded() if reply else b""
        self._flush()
        if self.transport:
            self.transport.close()
            # Wait neither for a deaf client to read, nor for a silent one to end TLS.
            plain = cast(asyncio.Transport, self._original_transport or self.transport)
            (plain.abort if plain.get_write_buffer_size() else plain.close)()
        self.transport = None  # which ends aiosmtpd's loop

    @property
    def _buffer(self) -> bytearray:
        return self._reader._buffer  # type: ignore[attr-defined,no-any-return]

    def _flush(self) -> None:
        if self._unsent and self.is_open():
            self._writer.write(self._unsent)
        self._unsent = b""

    async def _handle_client(self) -> None:
        try:
            with suppress(OSError, EOFError):
                if await self.admit():
                    await super()._handle_client()
        finally:
            self.release()
            self._smtp_methods = {}  # a cycle that would wait for the garbage collector
            self.hang_up()

    async def handle_exception(self, error: Exception) -> str:
        if isinstance(error, EOFError | OSError) or not self.is_open():
            self.hang_up()
        else:
            logging.getLogger("filterd").error("a bug in filterd deferred a command", exc_info=error)
        return str(LOCAL_FAULT)

    def _reset_timeout(self, duration: float | None = None) -> None:
        """The door looks at all connections in turn, which costs less than a timer for each command."""
        self.waiting_since = self.loop.time()

    def eof_received(self) -> bool:
        """Commands that came before a half-close are still answered."""
        self._reader.feed_eof()
        return not self.is_secure

    def connection_lost(self, error: Exception | None) -> None:
        """Cancels nothing: a delivery under way runs to its end and is logged."""
        if self._original_transport:
            self._original_transport.close()
        asyncio.StreamReaderProtocol.connection_lost(self, None)
        self.transport = None
