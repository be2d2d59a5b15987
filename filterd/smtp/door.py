"""The SMTP door: the listeners "smtp" and "submission", from their start to their last message."""

import asyncio
import socket
import ssl
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache, partial
from weakref import WeakKeyDictionary

from filterd.config import Config
from filterd.server.service import Service
from filterd.server.sockets import BACKLOG
from filterd.settings import Endpoint, in_networks
from filterd.smtp import tls
from filterd.smtp.hop import open_hop, own_mark
from filterd.smtp.maildir import JUNK, Maildir
from filterd.smtp.replies import Reply
from filterd.smtp.session import STOPPING, Session
from filterd.smtp.settings import SmtpSettings
from filterd.smtp.spool import Spool

IDLE_WHEN_CLOSING = 10
_IDLE = Reply(421, "4.4.2 Idle for too long")

# Loaded before the fork, so that a worker can be replaced while a certificate is being renewed.
_certificates: dict[SmtpSettings, ssl.SSLContext | None] = {}
_spools: WeakKeyDictionary[Service, Spool] = WeakKeyDictionary()  # both listeners share a worker's room


def prepare(config: Config, name: str) -> None:
    _certificates[config.smtp] = tls.server_context(config.smtp)
    if isinstance(hop := open_hop(config), Maildir):
        hop.make()


def describe(config: Config, name: str, endpoint: Endpoint) -> list[str]:
    settings = config.smtp
    if name == "submission":
        return [f"SMTP for local users' mail on {endpoint}"]
    junk = f", with spam in {JUNK}" if settings.deliver.protocol == "maildir" and not config.observe else ""
    lines = [f"SMTP on {endpoint} (mode {settings.mode}), delivering to {settings.deliver}{junk}"]
    if not endpoint.path and not settings.proxy_protocol:
        target = endpoint._replace(
            host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(endpoint.host, endpoint.host)
        )
        domain = min(settings.domains, default="localhost").lstrip(".")
        lines.append(
            rf"Try it with: printf 'Subject: Hello\r\n\r\nA test.\r\n' | curl -sS 'smtp://{target}'"
            f" --mail-from postmaster@{domain} --mail-rcpt postmaster@{domain} -T -"
        )
    return lines


class Door:
    """What the sessions of one listener share."""

    def __init__(self, service: Service, name: str, is_unix: bool) -> None:
        config, settings = service.config, service.config.smtp
        self.service, self.name, self.is_unix = service, name, is_unix
        self.is_public = settings.is_public and name == "smtp"
        self.is_proxied = settings.proxy_protocol and name == "smtp"
        self.is_filter = settings.mode == "filter"
        self.domains = settings.domains if name == "smtp" else frozenset()
        self.is_peer = lru_cache(maxsize=1024)(partial(in_networks, networks=settings.peers))
        self.ident = f"ESMTP {own_mark(config)}"
        self.tls = _certificates.get(settings)
        self.hop = open_hop(config)
        self.spool = _spools.setdefault(service, Spool(config.state, settings))
        self.sessions: set[Session] = set()
        self.strangers: Counter[str] = Counter()
        self.stopped = False

    @property
    def is_closing(self) -> bool:
        """Whether no further message may begin."""
        return self.stopped and not self.service.patient

    async def watch(self) -> None:
        """Ends the sessions that have idled too long. Returns when the door has stopped and none is left."""
        while True:
            await asyncio.sleep(0.1)
            now, closing = asyncio.get_running_loop().time(), self.is_closing
            limit = self.service.config.smtp.idle_timeout
            limit = min(limit, IDLE_WHEN_CLOSING) if closing else limit
            for session in list(self.sessions):
                since = session.waiting_since
                if since is not None and (now - since > limit or (closing and not session.transaction)):
                    session.hang_up(STOPPING if closing else _IDLE)
            if self.stopped and not self.sessions:
                return


@asynccontextmanager
async def serving(service: Service, name: str, listener: socket.socket) -> AsyncIterator[None]:
    loop = asyncio.get_running_loop()
    door = Door(service, name, listener.family == socket.AF_UNIX)
    # Unlike create_unix_server, this leaves a socket's file in place for the other workers.
    server = await loop.create_server(partial(Session, door), sock=listener, backlog=BACKLOG)
    watching = loop.create_task(door.watch())
    try:
        yield
    finally:
        server.close()
        door.stopped = True
        await watching
        door.hop.close()
