"""The real door in a thread, which starts far faster than a server, and a client that can break the rules."""

import asyncio
import re
import socket
import threading
from contextlib import AsyncExitStack

import uvloop

from filterd import Vote, hook
from filterd.config import load_config
from filterd.pipeline import Pipeline
from filterd.plugins import ON_BY_DEFAULT
from filterd.server import sockets
from filterd.server.service import Service
from filterd.smtp import door
from tests.running import Installation, mail

NO_PLUGINS = dict.fromkeys(ON_BY_DEFAULT, False)
LUNCH = mail()
_OURS = re.compile(rb"(?im)^(?:x-spam-status|x-spam-flag|x-filterd-id)[ \t]*:.*\n(?:[ \t].*\n)*")


def without_our_headers(raw):
    head, blank, body = raw.partition(b"\r\n\r\n")
    return _OURS.sub(b"", head + blank) + body


class ByName:
    """Gives mail for "7@example.org" seven points."""

    def __init__(self):
        self.envelopes = []

    @hook
    def screen(self, message):
        self.envelopes.append(message.envelope)
        named = [(to, to.partition("@")[0]) for to in message.envelope.recipients]
        return [Vote(float(name), recipients=frozenset([to])) for to, name in named if name.isdigit()]


class Proxy:
    def __init__(self, folder, **config):
        self.site = Installation(folder, **{"plugins": NO_PLUGINS, **config})
        self.config, self.plugin = load_config(self.site.config_file), ByName()
        self.service = Service(Pipeline(self.config, {"by_name": self.plugin}))
        self.service.may_learn = True
        self.config.state.mkdir(parents=True)
        self.endpoints = {name: at for name, at in self.config.listeners().items() if name != "http"}
        self._clients, self._stack, self._loop = [], AsyncExitStack(), uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.troubles = []
        self._loop.set_exception_handler(lambda _, context: self.troubles.append(context))
        for name, endpoint in self.endpoints.items():
            door.prepare(self.config, name)
            serving = door.serving(self.service, name, sockets.listen(name, endpoint))
            self.run(self._stack.enter_async_context(serving)).result()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def connect(self, name="smtp", **options):
        at = self.endpoints[name]
        self._clients.append(Client(at.path or (at.host, at.port), **options))
        return self._clients[-1]

    def stop(self):
        for client in self._clients:
            client.close()
        self.run(self._stack.aclose()).result(20)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        assert not self.troubles


class Client:
    """Each reply is one string, with "\\n" between its lines. A closed connection gives ""."""

    def __init__(self, address, *, first=b"", hello=True):
        if isinstance(address, str):
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect(address)
        else:
            self.socket = socket.create_connection(address)
        self.socket.settimeout(60)
        self.file = self.socket.makefile("rb")
        self.socket.sendall(first)
        self.greeting = self.reply()
        self.offers = self.ask("EHLO client.example.net") if hello and self.greeting[:3] == "220" else ""

    def reply(self):
        lines = [self.file.readline()]
        while lines[-1][3:4] == b"-":
            lines.append(self.file.readline())
        return b"".join(lines).decode("ascii").replace("\r\n", "\n").removesuffix("\n")

    def ask(self, command):
        self.socket.sendall(command.encode(errors="surrogateescape") + b"\r\n")
        return self.reply()

    def begin(self, *recipients, sender="<sender@example.net>"):
        """The answer to DATA, or the first refusal."""
        to = [f"RCPT TO:{r if r[0] == '<' else f'<{r}>'}" for r in recipients or ["reader@example.org"]]
        for command in [f"MAIL FROM:{sender}", *to, "DATA"]:
            if (reply := self.ask(command))[:1] not in ("2", "3"):
                break
        return reply

    def send(self, *recipients, raw=LUNCH, **options):
        """The answer to the message, or the first refusal."""
        if not (reply := self.begin(*recipients, **options)).startswith("354"):
            self.ask("RSET")
            return reply
        self.socket.sendall((b"\r\n" + raw).replace(b"\r\n.", b"\r\n..")[2:] + b".\r\n")
        return self.reply()

    def secure(self, context):
        self.socket = context.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self.file = self.socket.makefile("rb")

    def close(self):
        self.file.close()
        self.socket.close()
