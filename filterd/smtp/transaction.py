"""One message, from MAIL to the answer after its final dot.

The answer is 250 only when every recipient's copy is with the next hop or in quarantine. Any mix of
successes and failures is a 451, since a duplicate is better than a loss.
"""

import logging
import re
from collections.abc import Callable, Set
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from filterd import log
from filterd.envelope import Envelope
from filterd.errors import FilterdError
from filterd.learning.mailed import EmptyReportError
from filterd.scan import Outcome, Scan
from filterd.server.service import Service
from filterd.smtp.maildir import Maildir
from filterd.smtp.origin import Origin, received
from filterd.smtp.paths import MailPath
from filterd.smtp.relay import Relay
from filterd.smtp.replies import HOP_FAULT, LOCAL_FAULT, OK, HopError, Reply
from filterd.smtp.spool import Upload
from filterd.stamp import Stamp, head_span, stamp
from filterd.verdict import Action

MAX_HOPS = 50  # as in Postfix
_RECEIVED = re.compile(rb"\n(?i:received)[ \t]*:")
_LOOP = Reply(554, "5.4.6 Too many hops: this looks like a mail loop")  # RFC 5321, 6.3
_MIXED = Reply(451, "4.3.0 The next hop did not take the message for every recipient, try again later")


class Copy(NamedTuple):
    marks: Stamp
    junk: bool
    recipients: list[MailPath]


class Transaction:
    def __init__(
        self, service: Service, door: str, hop: Relay | Maildir, sender: MailPath, origin: Origin
    ) -> None:
        self.sender = sender
        self.recipients: list[MailPath] = []
        self.deferred = False  # whether some recipient was told to try again
        self._service, self._door, self._config = service, door, service.config
        self._onward = hop.begin(sender, origin)
        self._hop_failed = False
        self._envelope = Envelope(
            sender=sender.address,
            client_ip=origin.get("ADDR") or None,
            client_name=origin.get("NAME") or None,
            helo=origin.get("HELO") or None,
            queue_id=origin.get("IDENT") or None,
            submitted=door == "submission",
        )

    async def add(self, recipient: MailPath) -> Reply:
        try:
            if self._service.takes(recipient.address, self._envelope):
                reply = OK
            else:  # a hop that has stalled once must not be waited for a thousand times
                reply = HOP_FAULT if self._hop_failed else await self._onward.add(recipient)
        except HopError as error:
            self._hop_failed, reply = True, HOP_FAULT
            self._log_unscanned(reply, self._cause(error))
        if reply.ok:
            self.recipients.append(recipient)
        self.deferred |= reply.code // 100 == 4
        return reply

    async def finish(self, upload: Upload, protocol: str | None, client_waits: Callable[[], bool]) -> Reply:
        """Scans, delivers and writes one log line. With a `protocol`, it adds a Received line."""
        addresses = tuple(dict.fromkeys([recipient.address for recipient in self.recipients]))
        self._envelope = replace(self._envelope, recipients=addresses)
        try:
            raw = await upload.read()
            if refusal := upload.refusal or (_LOOP if _loops(raw) else None):
                return self._log_unscanned(refusal, refusal.text)
            scan = await self._service.scan(raw, self._envelope)
        except Exception as error:
            return self._log_unscanned(LOCAL_FAULT, self._cause(error))
        try:
            if not client_waits():  # it will send the message again
                raise FilterdError("the client left before the answer")
            outcome, reply, detail = await self._dispose(scan, raw, protocol)
        except Exception as error:
            reply = HOP_FAULT if isinstance(error, HopError) else LOCAL_FAULT
            outcome, detail = Outcome.DEFERRED, self._cause(error)
        self._service.record(scan, self._door, outcome, detail)
        return reply

    def close(self) -> None:
        self._onward.close()

    async def _dispose(
        self, scan: Scan, raw: bytes, protocol: str | None
    ) -> tuple[Outcome, Reply, str | None]:
        may_refuse = self._config.smtp.mode != "filter"
        if may_refuse and all(result.action is Action.REJECT for result in scan.verdict.results):
            return Outcome.REJECTED, Reply(550, f"5.7.1 The message was refused as spam (id {scan.id})"), None
        try:
            kept = await self._service.keep(scan)
        except EmptyReportError as error:
            if may_refuse:
                return Outcome.REJECTED, Reply(550, f"5.6.0 Not a report: {error}"), str(error)
            kept = set()  # it goes on as ordinary mail
        replies = await self._send(self._copies(scan, kept, protocol), raw)
        if not replies:
            outcome = Outcome.DELIVERED if self._envelope.local else Outcome.HELD
            return outcome, Reply(250, f"2.0.0 Ok: id {scan.id}"), None
        worst = max(replies, key=lambda reply: (reply.code // 100 == 4, reply.code))
        if worst.ok:
            return Outcome.DELIVERED, worst, None if worst is OK else str(worst)
        if kept or any(reply.ok for reply in replies):
            return Outcome.DEFERRED, _MIXED, f"taken for only some recipients: {worst}"
        return Outcome.REJECTED if worst.code >= 500 else Outcome.DEFERRED, worst, str(worst)

    def _copies(self, scan: Scan, kept: Set[str], protocol: str | None) -> list[Copy]:
        """One for each distinct stamp. A recipient who would have rejected the message gets it as junk."""
        trace = received(self._envelope, self._config.hostname, protocol, scan.id) if protocol else None
        copies: dict[object, Copy] = {}
        copy_of: dict[str, Copy] = {}
        for result in scan.verdict.results:
            marks = stamp(scan, result, self._config)
            marks = marks._replace(headers=(*marks.headers, ("Received", trace))) if trace else marks
            copy = Copy(marks, result.is_spam and not self._config.observe, [])
            copy_of |= dict.fromkeys(result.recipients, copies.setdefault((marks.headers, marks.tag), copy))
        for recipient in self.recipients:
            if recipient.address not in kept:
                copy_of[recipient.address].recipients.append(recipient)
        return [copy for copy in copies.values() if copy.recipients]

    async def _send(self, copies: list[Copy], raw: bytes) -> list[Reply]:
        replies: list[Reply] = []
        for marks, junk, recipients in copies:
            replies += await self._onward.send(recipients, marks.splice(raw), junk)
            if any(reply.code // 100 == 4 for reply in replies):
                break  # the client will try again, so further copies would only be duplicates
        return replies

    def _cause(self, error: Exception) -> str:
        if isinstance(error, HopError):
            return f"{self._config.smtp.deliver}: {error}"
        if not isinstance(error, FilterdError | OSError):
            logging.getLogger("filterd").error("a bug in filterd deferred a message", exc_info=error)
        return str(error)

    def _log_unscanned(self, reply: Reply, detail: str) -> Reply:
        envelope = self._envelope
        log.event(
            "rejected" if reply.code >= 500 and self._config.smtp.mode != "filter" else "deferred",
            "warning",
            door=self._door,
            client=envelope.client_ip,
            sender=envelope.sender,
            recipients=",".join(envelope.recipients) or None,
            queue_id=envelope.queue_id,
            detail=detail,
        )
        return reply


def _loops(raw: bytes) -> bool:
    start, end = head_span(raw)
    return any(islice(_RECEIVED.finditer(b"\n" + raw[start:end]), MAX_HOPS, None))
