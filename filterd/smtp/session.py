"""One client's SMTP session (RFC 5321): who may talk, and the answer to each command."""

from contextlib import closing
from ipaddress import IPv4Address, IPv6Address
from typing import TYPE_CHECKING

from aiosmtpd.proxy_protocol import V2_CMD

from filterd import log
from filterd.smtp.connection import Connection
from filterd.smtp.origin import ATTRIBUTES, MAX_VALUE, Origin, parse_xforward, plain_ip
from filterd.smtp.paths import MailPath, storable
from filterd.smtp.replies import OK, TOO_BIG, Reply
from filterd.smtp.spool import Upload
from filterd.smtp.transaction import Transaction

if TYPE_CHECKING:
    from filterd.smtp.door import Door

SPARE_COMMANDS = 1100  # for each message, beside its recipients
STOPPING = Reply(421, "4.3.2 Shutting down, try again later")
_BUSY = Reply(421, "4.3.2 Too many connections, try again later")
_IN_TRANSACTION = Reply(503, "5.5.1 A transaction is in progress")
_NO_TRANSACTION = Reply(503, "5.5.1 Send MAIL first")
_TRIAL_ONLY = Reply(451, "4.3.5 filterd has no next hop, only its trial Maildir: set smtp.deliver")


class Session(Connection):
    def __init__(self, door: "Door") -> None:
        self.door, self.settings = door, door.service.config.smtp
        commands = self.settings.max_recipients + SPARE_COMMANDS
        super().__init__(door.service.config.hostname, door.ident, door.tls, commands)
        self.transaction: Transaction | None = None
        self._client: dict[str, str] = {}  # as we see it ourselves
        self._forwarded: Origin | None = None
        self._trusted = self._behind_mail_server = self._extended = False
        self._stranger = ""  # its address, while that counts against max_per_client

    async def admit(self) -> bool:
        door = self.door
        door.sessions.add(self)
        peer = self.transport.get_extra_info("peername") if self.transport else None
        if isinstance(peer, tuple):
            self._client = {"ADDR": plain_ip(peer[0]), "PORT": str(peer[1])}
        # The permissions of a Unix socket say who may use it.
        self._trusted = door.is_peer(self._client["ADDR"]) if self._client else door.is_unix
        if len(door.sessions) > self.settings.max_connections:
            return self._turn_away(_BUSY)
        if not self._trusted and (door.is_proxied or not door.is_public):
            denied = Reply(554, "5.7.1 Access denied: this address is not among smtp.peers")
            return self._turn_away(self.worded(denied)._replace(code=421 if door.is_filter else 554))
        if door.is_proxied and not await self._read_proxy_header():
            return self._turn_away(Reply(421, "4.5.0 Expected a PROXY header"))
        if not self._trusted and (address := self._client.get("ADDR")):
            if door.strangers[address] >= self.settings.max_per_client:
                return self._turn_away(_BUSY)
            self._stranger = address
            door.strangers[address] += 1
        return True

    async def _read_proxy_header(self) -> bool:
        header = await self.proxy_header()
        self._trusted, self._client = False, {}  # the balancer is trusted, but not those who come through it
        if isinstance(header.src_addr, IPv4Address | IPv6Address) and header.command != V2_CMD.LOCAL:
            self._client = {"ADDR": plain_ip(str(header.src_addr)), "PORT": str(header.src_port)}
        return header.valid

    def _turn_away(self, reply: Reply) -> bool:
        log.event(
            "turned away", "warning", door=self.door.name, client=self._client.get("ADDR"), detail=reply.text
        )
        self.hang_up(reply)
        return False

    def release(self) -> None:
        self._reset()
        self.door.sessions.discard(self)
        if self._stranger:
            self.door.strangers[self._stranger] -= 1
            if not self.door.strangers[self._stranger]:
                del self.door.strangers[self._stranger]

    def worded(self, reply: Reply) -> Reply:
        """After the queue, a 5xx would make Postfix bounce to a sender who may be forged."""
        return reply.deferring() if reply.code >= 500 and self.door.is_filter and not reply.relayed else reply

    def _reset(self) -> None:
        if self.transaction:
            self.transaction.close()
        self.transaction = self._forwarded = None

    async def smtp_HELO(self, argument: str | None) -> None:
        await self._greet(argument, [])

    async def smtp_EHLO(self, argument: str | None) -> None:
        # Postfix would itself bounce what exceeds a size that its content filter announces.
        extensions = ["PIPELINING", "SIZE" if self.door.is_filter else f"SIZE {self.settings.max_size}"]
        self.waiting_since = None
        extensions += await self.door.hop.offers(("8BITMIME", "SMTPUTF8", "DSN"))
        if self.tls_context and not self.is_secure:
            extensions.append("STARTTLS")
        if self._trusted:
            extensions.append(f"XFORWARD {' '.join(ATTRIBUTES)}")
        await self._greet(argument, extensions)

    async def _greet(self, name: str | None, extensions: list[str]) -> None:
        if not name:
            return await self.answer(Reply(501, "5.5.4 Give your host name"))
        self._reset()
        self._client["HELO"], self._extended = storable(name)[:MAX_VALUE], bool(extensions)
        return await self.answer(Reply(250, "\n".join([self.hostname, *extensions])))

    async def smtp_STARTTLS(self, argument: str | None) -> None:
        if argument or self.is_secure or not self.tls_context:
            return await self.answer(
                Reply(501, "5.5.4 No argument") if argument else Reply(454, "4.7.0 No TLS")
            )
        self._reset()
        self._client.pop("HELO", None)  # RFC 3207, 4.2
        return await self.start_tls()

    async def smtp_RSET(self, argument: str | None) -> None:
        self._reset()
        await self.answer(OK, grouped=True)

    async def smtp_VRFY(self, argument: str | None) -> None:
        await self.answer(Reply(252, "2.0.0 Send some mail and see"))

    async def smtp_HELP(self, argument: str | None) -> None:
        await self.answer(Reply(214, "2.0.0 See RFC 5321"))

    async def smtp_QUIT(self, argument: str | None) -> None:
        self.hang_up(Reply(221, "2.0.0 Bye"))

    async def smtp_XFORWARD(self, argument: str | None) -> None:
        await self.answer(self._xforward(argument or ""), grouped=True)

    def _xforward(self, argument: str) -> Reply:
        if not self._trusted:
            return Reply(550, "5.7.0 XFORWARD is for trusted peers only")
        if not self.settings.deliver.chosen:
            self._behind_mail_server = True  # Postfix carries on after a refused XFORWARD
            return _TRIAL_ONLY
        if self.transaction:
            return _IN_TRANSACTION
        try:
            self._forwarded = {**(self._forwarded or {}), **parse_xforward(argument)}
        except ValueError:
            return Reply(501, "5.5.4 Syntax: XFORWARD attribute=value ...")
        return OK

    async def smtp_MAIL(self, argument: str | None) -> None:
        if self.door.is_closing and not self.transaction:
            self.hang_up(STOPPING)
        elif self._behind_mail_server:
            self._turn_away(_TRIAL_ONLY._replace(code=421))
        else:
            await self.answer(self._mail(MailPath.parse("FROM", argument or "")), grouped=True)

    def _mail(self, sender: MailPath | None) -> Reply:
        if "HELO" not in self._client:
            return Reply(503, "5.5.1 Send EHLO first")
        if self.transaction:
            return _IN_TRANSACTION
        if not sender:
            return Reply(501, "5.1.7 Syntax: MAIL FROM:<address>")
        if sender.size > self.settings.max_size:
            return TOO_BIG
        origin = self._forwarded or {
            **self._client,
            "PROTO": "ESMTP" if self._extended else "SMTP",
            # Without this, Postfix takes the mail for local and rewrites its headers.
            "SOURCE": "LOCAL" if self.door.name == "submission" else "REMOTE",
        }
        self.transaction = Transaction(self.door.service, self.door.name, self.door.hop, sender, origin)
        return OK

    async def smtp_RCPT(self, argument: str | None) -> None:
        await self.answer(await self._rcpt(MailPath.parse("TO", argument or "")), grouped=True)

    async def _rcpt(self, recipient: MailPath | None) -> Reply:
        if not self.transaction:
            return _NO_TRANSACTION
        if not recipient or not recipient.written.strip():
            return Reply(501, "5.1.3 Syntax: RCPT TO:<address>")
        if len(self.transaction.recipients) >= self.settings.max_recipients:
            return Reply(452, "4.5.3 Too many recipients")  # RFC 5321, 4.5.3.1.10
        if self.door.domains and not recipient.is_within(self.door.domains):
            return Reply(550, "5.7.1 Relay access denied")
        self.waiting_since = None
        return await self.transaction.add(recipient)

    async def smtp_DATA(self, argument: str | None) -> None:
        if not (transaction := self.transaction):
            return await self.answer(_NO_TRANSACTION)
        if argument:
            return await self.answer(Reply(501, "5.5.4 Syntax: DATA"))
        if not transaction.recipients:  # a pipelining client gets here even when the fault was ours
            refusal = Reply(554, "5.5.1 No valid recipients")
            return await self.answer(refusal.deferring() if transaction.deferred else refusal)
        await self.answer(Reply(354, "End the message with <CRLF>.<CRLF>"))
        try:
            with closing(Upload(self.door.spool)) as upload:
                await self.read_message(upload)
                reply = await transaction.finish(upload, self._protocol(transaction.sender), self.is_open)
        finally:
            self._reset()
        return await self.answer(reply)

    def _protocol(self, sender: MailPath) -> str | None:
        """For the Received line (RFC 3848; 6531, 4.3), unless a mail server in front of us has added one."""
        if not self.door.is_public and self.settings.mode != "mx":
            return None
        if not self._extended and not self.is_secure:
            return "SMTP"
        name = "UTF8SMTP" if "SMTPUTF8" in map(str.upper, sender.parameters) else "ESMTP"
        return f"{name}S" if self.is_secure else name
