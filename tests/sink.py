"""An SMTP or LMTP server for tests, which keeps what it is sent and misbehaves on request.

    with Sink() as sink:                      # or Sink(lmtp=True), Sink(path=...), Sink(tls=context)
        install(smtp={"deliver": sink.url})
        sink.script["RCPT"] = "550 5.1.1 No such user"
        sink.wait(1)[0].data

The steps are CONNECT, each verb, and DOT (the end of the message; in LMTP, once for each recipient). A step's
script is a reply, STALL, DIE, GARBLE, or a function from the command's argument (at DOT in LMTP, the
recipient) to one of these. None means the usual answer. `messages` holds only what was answered with a 250.
"""

import re
import socket
import threading
from contextlib import suppress
from typing import NamedTuple

from tests.running import eventually, free_port

STALL, DIE, GARBLE = "stall", "die", "\x16\x03 this is not SMTP"
EXTENSIONS = (
    "PIPELINING",
    "SIZE",
    "8BITMIME",
    "SMTPUTF8",
    "DSN",
    "XFORWARD NAME ADDR PORT PROTO HELO IDENT SOURCE",
)


class Mail(NamedTuple):
    sender: str
    recipients: list[str]
    data: bytes
    commands: list[str]  # XFORWARD, MAIL and RCPT, as they came
    secure: bool


class Sink:
    def __init__(
        self, *, lmtp=False, host="127.0.0.1", port=None, path=None, tls=None, extensions=EXTENSIONS
    ):
        self.lmtp, self.tls, self.extensions = lmtp, tls, extensions
        self.script, self.messages, self.connections = {}, [], []
        self.port = port or free_port()
        self._address = str(path) if path else (host, self.port)
        self._family = socket.AF_UNIX if path else socket.AF_INET6 if ":" in host else socket.AF_INET
        place = f"unix:{path}" if path else f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        self.url = f"{'lmtp' if lmtp else 'smtp'}://{place}"

    def start(self):
        self._listener = socket.create_server(self._address, family=self._family, backlog=512)
        threading.Thread(target=self._accept, args=[self._listener], daemon=True).start()
        return self

    def stop(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.drop_connections()

    def drop_connections(self):
        for connection in self.connections:
            with suppress(OSError):
                connection.socket.shutdown(socket.SHUT_RDWR)

    def wait(self, count=1, seconds=30):
        """The messages, once there are at least so many."""
        eventually(lambda: len(self.messages) >= count, seconds)
        return self.messages

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                self.connections.append(connection := _Connection(self, listener.accept()[0]))
                threading.Thread(target=connection.run, daemon=True).start()


class _Connection:
    def __init__(self, sink, accepted):
        self.sink, self.socket, self.secure = sink, accepted, False
        if accepted.family != socket.AF_UNIX:
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.file = accepted.makefile("rb")
        self.reset()

    def reset(self):
        self.sender, self.recipients, self.commands = None, [], []

    def run(self):
        with suppress(OSError, EOFError):
            self.send(self.choose("CONNECT", "", "220 sink ready"))
            while line := self.file.readline():
                self.obey(line.decode(errors="surrogateescape").removesuffix("\r\n"))
        self.file.close()
        self.socket.close()

    def choose(self, step, argument, usual):
        script = self.sink.script.get(step)
        reply = (script(argument) if callable(script) else script) or usual
        if reply == STALL:
            self.file.read()
        if reply in (STALL, DIE):
            raise EOFError
        return reply

    def send(self, reply):
        self.socket.sendall(f"{reply}\r\n".encode())

    def usual(self, verb):
        if verb == ("LHLO" if self.sink.lmtp else "EHLO"):
            offered = [*self.sink.extensions, *["STARTTLS"] * bool(self.sink.tls and not self.secure)]
            return "".join(f"250-{line}\r\n" for line in ["sink", *offered]) + "250 HELP"
        in_order = {"MAIL": self.sender is None, "RCPT": self.sender is not None, "DATA": self.recipients}
        if not in_order.get(verb, True):
            return "503 5.5.1 Out of order"
        if verb in ("HELO", "XFORWARD", "MAIL", "RCPT", "RSET", "NOOP"):
            return "250 2.0.0 Ok"
        return {"DATA": "354 Go on", "STARTTLS": "220 Go on", "QUIT": "221 Bye"}.get(verb, "500 5.5.2 What?")

    def obey(self, line):
        verb, _, argument = line.partition(" ")
        verb = verb.upper()
        self.send(reply := self.choose(verb, argument, self.usual(verb)))
        if verb == "QUIT":
            raise EOFError
        if verb == "DATA" and reply.startswith("354"):
            self.take_message()
        elif verb == "STARTTLS" and reply.startswith("220"):
            self.socket, self.secure = self.sink.tls.wrap_socket(self.socket, server_side=True), True
            self.file = self.socket.makefile("rb")
        elif verb in ("RSET", "EHLO", "LHLO", "HELO"):
            self.reset()
        elif verb in ("XFORWARD", "MAIL", "RCPT") and reply.startswith("2"):
            self.commands.append(line)
            address = re.search(r"<(.*?)>(?: |$)|$", argument)[1]
            self.sender = address if verb == "MAIL" else self.sender
            self.recipients += [address] * (verb == "RCPT")

    def take_message(self):
        """As lenient as the worst server: a dot between bare line feeds ends the message too."""
        lines = []
        while (line := self.file.readline()) not in (b".\r\n", b".\n"):
            if not line:
                raise EOFError
            lines.append(line.removeprefix(b"."))
        mail = Mail(self.sender, [], b"".join(lines), self.commands, self.secure)
        groups = [[recipient] for recipient in self.recipients] if self.sink.lmtp else [self.recipients]
        for group in groups:
            reply = self.choose("DOT", group[0], "250 2.0.0 Ok: queued")
            if reply.startswith("250"):
                mail.recipients.extend(group)
                if len(mail.recipients) == len(group):
                    self.sink.messages.append(mail)
            self.send(reply)
        self.reset()
