"""Passes mail to an SMTP or LMTP (RFC 2033) next hop, over connections that are kept for the next message."""

import ssl
import time
from collections.abc import Sequence
from contextlib import suppress

from filterd.config import Config
from filterd.smtp import tls
from filterd.smtp.link import Link
from filterd.smtp.origin import Origin, xforward_commands
from filterd.smtp.paths import MailPath
from filterd.smtp.replies import HopError, Reply

KEEP_SECONDS = 2.0  # an open connection holds one of the next hop's processes
WAIT_SECONDS = 30.0  # for a slow client; then the hop is let go, and asked again when the message is here
MAX_KEPT = 20
PROBE_SECONDS = 2.0
_ABOUT_US = {421, 500, 502, 503, 530}  # replies that fault our session with the hop, and not the message
_NO_UTF8 = Reply(553, "5.6.7 The next hop does not take non-ASCII addresses")  # RFC 6531, 3.5


class Relay:
    def __init__(self, config: Config, own_mark: str) -> None:
        self.settings, self._hostname, self._own_mark = config.smtp, config.hostname, own_mark
        self.is_lmtp = self.settings.deliver.protocol == "lmtp"
        self._tls = tls.client_context(self.settings)
        self._kept: list[Link] = []
        self._extensions: dict[str, list[str]] | None = None
        self._probed = False

    def begin(self, sender: MailPath, origin: Origin) -> "Relaying":
        return Relaying(self, sender, origin)

    async def offers(self, extensions: Sequence[str]) -> list[str]:
        """Those that the hop had when last seen; all, if it has never answered."""
        if not self._probed:
            self._probed = True
            with suppress(HopError):
                self.keep(await self.connect(_in(min(PROBE_SECONDS, self.settings.deliver_timeout))))
        return [name for name in extensions if self._extensions is None or name in self._extensions]

    async def probe(self) -> str:
        link = await self.connect(_in(min(10, self.settings.deliver_timeout)))
        link.quit()
        return f"offers {', '.join(link.extensions) or 'no extension'}"

    def close(self) -> None:
        while link := self.reuse():
            link.quit()

    def reuse(self) -> Link | None:
        self._kept = [link for link in self._kept if link.is_idle]
        return self._kept.pop() if self._kept else None

    def keep(self, link: Link) -> None:
        # Postfix slows down and then drops a session with many errors, which would hit the next sender.
        if link.is_idle and not link.had_refusal and len(self._kept) < MAX_KEPT:
            link.deadline = _in(KEEP_SECONDS)
            self._kept.append(link)
        else:
            link.quit()

    async def connect(self, deadline: float) -> Link:
        link = await Link.connect(self.settings.deliver.endpoint, deadline)
        (greeting,) = await link.replies()
        if greeting.code != 220:
            raise link.fail(f"it greeted with {greeting}")
        if self._own_mark in greeting.text:
            raise link.fail("it is this filterd, so mail would loop")
        await self._hello(link)
        if self._tls:
            await self._secure(link, self._tls)
        self._extensions = link.extensions
        return link

    async def _hello(self, link: Link) -> None:
        (reply,) = await link.ask([f"{'LHLO' if self.is_lmtp else 'EHLO'} {self._hostname}\r\n".encode()])
        if reply.code >= 500 and not self.is_lmtp:  # RFC 5321, 3.2
            (reply,) = await link.ask([f"HELO {self._hostname}\r\n".encode()])
        if reply.code != 250:
            raise link.fail(f"it answered our greeting with {reply}")
        lines = [line.split() for line in reply.text.upper().split("\n")[1:]]
        link.extensions = {words[0]: words[1:] for words in lines if words}

    async def _secure(self, link: Link, context: ssl.SSLContext) -> None:
        if "STARTTLS" in link.extensions and (await link.ask([b"STARTTLS\r\n"]))[0].code == 220:
            await link.start_tls(context, self.settings.deliver.endpoint.host)
            await self._hello(link)  # RFC 3207, 4.2
        elif self.settings.deliver_tls == "verify":
            raise link.fail("it does not offer STARTTLS")


class Relaying:
    """One message's way to the hop. The transaction there is opened by the first recipient, and opened again
    whenever it does not match the copy to send. Nothing is ever repeated once DATA has been sent."""

    def __init__(self, relay: Relay, sender: MailPath, origin: Origin) -> None:
        self._relay, self._sender, self._origin = relay, sender, origin
        self._link: Link | None = None
        self._accepted: list[MailPath] | None = None  # in the open transaction, if there is one
        self._sender_refused: Reply | None = None

    async def add(self, recipient: MailPath) -> Reply:
        """The hop's answer to this recipient, or its refusal of the sender."""
        if self._sender_refused:  # or each recipient would cost the hop a connection
            return self._sender_refused
        deadline, link = _in(self._relay.settings.deliver_timeout), self._link
        if link and link.is_idle and self._accepted is not None:
            link.deadline = deadline
            (reply,) = await self._ask(link, [], [recipient])
        else:
            link, (reply,) = await self._open([recipient], deadline)
        link.deadline = _in(WAIT_SECONDS)
        return reply

    async def send(
        self, recipients: list[MailPath], parts: Sequence[bytes | memoryview], junk: bool
    ) -> list[Reply]:
        """The hop's answers to one copy. It has taken the copy for everyone only if all are positive."""
        deadline, link = _in(self._relay.settings.deliver_timeout), self._link
        if not (link and link.is_idle and self._accepted == recipients):
            link, replies = await self._open(recipients, deadline)
            if refusal := next((reply for reply in replies if not reply.ok), None):
                raise HopError(f"it refused the envelope: {refusal}")
        link.deadline, self._accepted = deadline, None
        (reply,) = await link.ask([b"DATA\r\n"])
        if reply.code != 354:
            return [_checked(link, reply, positive=())]
        replies = await link.send_text(parts, len(recipients) if self._relay.is_lmtp else 1)
        link.in_transaction = False
        return [_checked(link, reply, positive=(250,)) for reply in replies]

    def close(self) -> None:
        if self._link:
            self._relay.keep(self._link)
        self._link, self._accepted = None, None

    async def _open(self, recipients: list[MailPath], deadline: float) -> tuple[Link, list[Reply]]:
        self.close()
        if link := self._relay.reuse():
            with suppress(HopError):  # the hop may have tired of a kept connection
                return link, await self._start(link, recipients, deadline)
            if _in(0) >= deadline:
                raise HopError(link.failure)
        link = await self._relay.connect(deadline)
        return link, await self._start(link, recipients, deadline)

    async def _start(self, link: Link, recipients: list[MailPath], deadline: float) -> list[Reply]:
        self._link, link.deadline = link, deadline
        if not _fits(self._sender, link):
            return [_NO_UTF8] * len(recipients)
        if link.in_transaction and not (await link.ask([b"RSET\r\n"]))[0].ok:
            raise link.fail("it refused RSET")
        link.in_transaction = True
        opening = xforward_commands(self._origin, link.extensions.get("XFORWARD", ()))
        return await self._ask(
            link, [*opening, self._sender.command("MAIL FROM", link.extensions)], recipients
        )

    async def _ask(self, link: Link, opening: list[bytes], recipients: list[MailPath]) -> list[Reply]:
        if not all(_fits(recipient, link) for recipient in recipients):
            return [_NO_UTF8] * len(recipients)
        replies = await link.ask([*opening, *(to.command("RCPT TO", link.extensions) for to in recipients)])
        # XFORWARD only informs the hop's log, so its replies do not count.
        if opening and not (to_sender := _checked(link, replies[len(opening) - 1], positive=(250,))).ok:
            self._sender_refused = to_sender
            return [to_sender] * len(recipients)
        replies = [_checked(link, reply, positive=(250, 251, 252)) for reply in replies[len(opening) :]]
        accepted = [to for to, reply in zip(recipients, replies, strict=True) if reply.ok]
        self._accepted = (self._accepted or []) + accepted
        return replies


def _in(seconds: float) -> float:
    return time.monotonic() + seconds


def _fits(path: MailPath, link: Link) -> bool:
    return path.written.isascii() or "SMTPUTF8" in link.extensions


def _checked(link: Link, reply: Reply, positive: tuple[int, ...]) -> Reply:
    if reply.code in _ABOUT_US or (reply.code < 400 and reply.code not in positive):
        raise link.fail(f"it answered {reply}")
    link.had_refusal |= not reply.ok
    return reply
