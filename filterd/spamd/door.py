"""The spamd door, for spamc and Exim: one request and one reply on each connection."""

import asyncio
import os
import socket
from contextlib import AbstractAsyncContextManager

from filterd import log
from filterd.config import Config
from filterd.learning.label import Change, Source
from filterd.message import Message
from filterd.plugins import describe as describe_error
from filterd.scan import Outcome
from filterd.server.service import Service
from filterd.server.streams import Connection, ProtocolError, Server
from filterd.settings import Endpoint
from filterd.spamd import replies
from filterd.spamd.request import DataError, Request
from filterd.store.labels import Selection


def prepare(config: Config, name: str) -> None:
    pass


def describe(config: Config, name: str, endpoint: Endpoint) -> list[str]:
    return [f"spamd on {endpoint}{', with TELL' if config.spamd.tell else ''}"]


def serving(service: Service, name: str, listener: socket.socket) -> AbstractAsyncContextManager[None]:
    return Server(service, name, service.config.spamd.peers).serving(Spamd, listener)


class Spamd(Connection):
    idle_seconds = 60

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self.request = Request(self.service.config.smtp.max_size)
        self.taken = self.refused = False

    def is_receiving(self) -> bool:
        return bool(self.buffer)

    def advance(self) -> None:
        if self.taken:
            self.transport.close()
        elif self.buffer and not self.refused:
            try:
                self.taken = self.request.receive(self.buffer, self.ended)
            except ProtocolError as error:
                # Closing on a client that still sends would reset the connection, and lose it the reply.
                self.refused = True
                self.transport.write(_failure(error))
                self.transport.write_eof()
            if self.taken:
                self.answer(self._reply(self.request))
        if self.taken or self.refused:
            self.buffer.clear()

    async def _reply(self, request: Request) -> bytes:
        if request.verb in ("PING", "SKIP"):
            return replies.PONG if request.verb == "PING" else b""
        if request.verb == "TELL" and not self.service.config.spamd.tell:
            return replies.failure(os.EX_UNAVAILABLE, "TELL is off: set spamd.tell to allow it")
        try:
            if "compress" in request.headers:
                await asyncio.to_thread(request.inflate)
            if request.verb == "TELL":
                return replies.told(await self._tell(request))
            scan = await self.service.scan(*request.mail())
            reply = replies.verdict(request, scan, self.service.config)
        except Exception as error:
            return _failure(error)
        self.service.record(scan, "spamd", Outcome.DELIVERED)
        return reply

    async def _tell(self, request: Request) -> str | None:
        """What was done. A report always names a user, since one without would speak for everyone."""
        sets, removes = ("local" in (request.header(name) or "").lower() for name in ("set", "remove"))
        kind = (request.header("message-class") or "").lower()
        if sets and (removes or kind not in ("spam", "ham")):
            raise ProtocolError("Set needs a Message-class of spam or ham, and no Remove")
        if not request.body.strip():
            raise DataError("the message is empty")
        user = self.service.config.users.identify(request.header("user") or "") or "unknown"
        if sets:
            receipt = await self.service.report(
                request.body, self.service.label(kind == "spam", Source.SPAMD, user)
            )
            return None if receipt.change is Change.REPEATED else "DidSet"
        if not removes:
            return None
        digest = await asyncio.to_thread(lambda: Message(request.body).digest)
        count, position = await self.service.undo(Selection(digests=[digest], reporter=user))
        await self.service.reach(position)
        return "DidRemove" if count else None


def _failure(error: Exception) -> bytes:
    if not isinstance(error, ProtocolError):
        log.event("deferred", "warning", door="spamd", detail=describe_error(error))
        return replies.failure(os.EX_TEMPFAIL, "EX_TEMPFAIL")
    log.event("request refused", "warning", door="spamd", detail=str(error))
    return replies.failure(os.EX_DATAERR if isinstance(error, DataError) else os.EX_PROTOCOL, str(error))
