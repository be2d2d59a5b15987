"""The milter door, for Postfix and Sendmail. The mail server keeps the message; any fault is a tempfail."""

import socket
from contextlib import AbstractAsyncContextManager

from filterd import log
from filterd.config import Config
from filterd.envelope import Envelope
from filterd.errors import FilterdError
from filterd.learning.mailed import EmptyReportError
from filterd.milter import changes, codec
from filterd.plugins import describe as describe_error
from filterd.scan import Outcome, Scan
from filterd.server.service import Service
from filterd.server.streams import Connection, Server
from filterd.settings import Endpoint
from filterd.stamp import stamp
from filterd.verdict import Action


def prepare(config: Config, name: str) -> None:
    pass


def describe(config: Config, name: str, endpoint: Endpoint) -> list[str]:
    return [f"Milter on {endpoint}"]


def serving(service: Service, name: str, listener: socket.socket) -> AbstractAsyncContextManager[None]:
    return Server(service, name, service.config.milter.peers).serving(Milter, listener)


class _Refusal(FilterdError):
    """Its text is the SMTP reply."""


class Milter(Connection):
    idle_seconds = 7210  # libmilter's: the mail server is silent all through a slow client's upload

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self.session = codec.Session(self.service.config.smtp.max_size)

    def is_receiving(self) -> bool:
        return bool(self.buffer or self.session.mail.head)

    def advance(self) -> None:
        replies, whole = self.session.receive(self.buffer)
        if replies:
            self.transport.write(replies)
        if whole:
            self.answer(self._judge(*whole))
        elif self.session.is_over:
            self.transport.close()
        elif not replies and self.session.mail.sender is not None:
            self.acknowledge()

    async def _judge(self, mail: codec.Mail, envelope: Envelope) -> bytes:
        scan, detail = None, "only its start was scanned: it is over smtp.max_size" if mail.is_cut else None
        try:
            if len(mail.head) > codec.MAX_HEAD:
                raise _Refusal(f"552 5.3.4 The headers are over the limit of {codec.MAX_HEAD >> 20} MB")
            scan = changes.enforceable(await self.service.scan(mail.finish(), envelope), mail)
            reply, outcome = await self._act(scan, mail)
        except Exception as error:
            (reply, outcome), detail = self._after(error), describe_error(error)
        if scan:
            self.service.record(scan, "milter", outcome, detail)
        else:
            log.event(outcome.value, "warning", door="milter", queue_id=envelope.queue_id, detail=detail)
        return reply

    def _after(self, error: Exception) -> tuple[bytes, Outcome]:
        if self.service.config.observe:  # an observer stands in no mail's way
            return codec.ACCEPT, Outcome.DELIVERED
        if isinstance(error, EmptyReportError):
            return codec.refuse(f"550 5.6.0 {error}"), Outcome.REJECTED
        if isinstance(error, _Refusal):
            return codec.refuse(str(error)), Outcome.REJECTED
        return codec.TEMPFAIL, Outcome.DEFERRED

    async def _act(self, scan: Scan, mail: codec.Mail) -> tuple[bytes, Outcome]:
        result, envelope = scan.verdict.mildest, scan.message.envelope
        if self.transport.is_closing():
            raise ConnectionError("the mail server did not wait for the verdict")
        if result.action is Action.REJECT:
            return codec.refuse(f"550 5.7.1 Refused as spam, id {scan.id}"), Outcome.REJECTED
        if mail.is_cut and any(self.service.takes(each, envelope) for each in envelope.recipients):
            raise _Refusal("552 5.3.4 The report is too large: attach fewer messages")
        edits = changes.header_changes(mail, stamp(scan, result, self.service.config))
        if kept := await self.service.keep(scan):
            if kept.issuperset(envelope.recipients):
                return codec.DISCARD, Outcome.DELIVERED if envelope.local else Outcome.HELD
            edits += changes.recipient_changes(mail, kept)
        return b"".join([*edits, codec.ACCEPT]), Outcome.DELIVERED
