"""The load generator and the SMTP sink. Requests are made beforehand, so that both cost little CPU."""

import asyncio
import os
import re
import statistics
import struct
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

CLIENTS = 32  # with fewer, rspamd leaves the cores idle while it waits for Redis and for timeouts
SENDER, RECIPIENT, CLIENT = b"sender@example.net", b"reader@example.org", b"192.0.2.25"
Step = tuple[bytes, Callable[[bytes], object]]  # what to send, and the test that its answer is whole


class Rate(NamedTuple):
    per_second: float
    p99: float
    generator_share: float  # of one core
    idle_share: float  # of all cores


class Protocol(NamedTuple):
    message: Callable[[bytes], list[Step]]
    opening: tuple[Step, ...] = ()
    good: bytes = b""  # in the last answer to each message
    reuse: bool = True


def _whole_http(answer):
    head, found, body = answer.partition(b"\r\n\r\n")
    return found and len(body) >= int(re.search(rb"(?i)content-length: *(\d+)", head)[1])


def http(path=b"/checkv2", *, reuse=False, extra=b"", good=b'"action"'):
    head = b"POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nFrom: %s\r\nRcpt: %s\r\nIP: %s\r\n" % (
        path,
        SENDER,
        RECIPIENT,
        CLIENT,
    )
    # Without the client's name rspamd would look it up, and sit idle until that timed out.
    head += b"Hostname: mail.example.net\r\nHelo: mail.example.net\r\nQueue-Id: 4F00\r\n" + extra
    head += b"" if reuse else b"Connection: close\r\n"
    return Protocol(
        lambda raw: [(b"%sContent-Length: %d\r\n\r\n%s" % (head, len(raw), raw), _whole_http)],
        (),
        good,
        reuse,
    )


def _crlf(raw):
    return raw.replace(b"\r", b"").replace(b"\n", b"\r\n").removesuffix(b"\r\n") + b"\r\n"


def smtp(*, reuse):
    """On a kept connection it pipelines, as Postfix does to a content filter but not to a proxy filter."""
    last_line = re.compile(rb"(?m)^\d{3} .*\r\n\Z").search
    commands = [b"MAIL FROM:<%s>\r\n" % SENDER, b"RCPT TO:<%s>\r\n" % RECIPIENT, b"DATA\r\n"]
    envelope = [(b"".join(commands), lambda answer: answer.count(b"\n") == 3)]
    envelope = envelope if reuse else [(command, last_line) for command in commands]

    def message(raw):
        return [*envelope, ((b"\r\n" + _crlf(raw)).replace(b"\n.", b"\n..")[2:] + b".\r\n", last_line)]

    return Protocol(message, ((b"", last_line), (b"EHLO mail.example.net\r\n", last_line)), b"250 ", reuse)


def spamd():
    def message(raw):
        request = b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (len(raw), raw)
        return [(request, lambda answer: answer.endswith(b"\r\n\r\n"))]

    return Protocol(message, (), b"Spam: ", reuse=False)


def milter():
    """A connection a message, offering to wait for no reply before the end, as Postfix does."""

    def packet(code, data=b""):
        return struct.pack("!I", len(data) + 1) + code + data

    def message(raw):
        head, _, body = _crlf(raw).partition(b"\r\n\r\n")
        fields = (field.partition(b":") for field in re.split(rb"\r\n(?![ \t])", head.replace(b"\0", b"")))
        packets = [
            packet(b"C", b"mail.example.net\0004\0\31%s\0" % CLIENT),
            packet(b"H", b"mail.example.net\0"),
        ]
        packets += [packet(b"M", b"<%s>\0" % SENDER), packet(b"R", b"<%s>\0" % RECIPIENT)]
        packets += [
            packet(b"L", b"%s\0%s\0" % (name, value)) for name, _, value in fields if b" " not in name
        ]
        packets += [packet(b"B", body[at : at + 65535]) for at in range(0, len(body), 65535)]
        ends = tuple(packet(code) for code in (b"c", b"a", b"t"))
        return [
            (
                b"".join([*packets, packet(b"E")]),
                lambda answer: b"X-Filterd-Id" in answer and answer.endswith(ends),
            )
        ]

    negotiation = packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF)), lambda answer: len(answer) >= 17
    return Protocol(message, (negotiation,), b"X-Spam-Status", reuse=False)


class _Client(asyncio.Protocol):
    """Sends messages from `jobs` until they run out, or just one if connections are not kept."""

    def __init__(self, protocol, first, jobs, waits, started):
        self.done = asyncio.get_running_loop().create_future()
        self.script, self.answer = self._script(protocol, first, jobs, waits, started), b""

    def _script(self, protocol, steps, jobs, waits, started):
        yield from protocol.opening
        while steps:
            yield from steps
            assert protocol.good in self.last_answer, self.last_answer[:300]
            waits.append(time.perf_counter() - started)
            steps, started = protocol.reuse and next(jobs, None), time.perf_counter()

    def connection_made(self, transport):
        self.transport = transport
        self._advance()

    def data_received(self, data):
        self.answer += data
        if self.is_whole(self.answer):
            self._advance()

    def _advance(self):
        self.last_answer, self.answer = self.answer, b""
        if step := next(self.script, None):
            request, self.is_whole = step
            self.transport.write(request)
        else:
            self.done.set_result(None)
            self.transport.close()

    def connection_lost(self, error):
        if not self.done.done():
            self.done.set_exception(error or ConnectionError(f"closed after {self.answer[:300]!r}"))


async def drive(port, protocol, messages, clients=CLIENTS):
    jobs, waits, loop = iter([protocol.message(raw) for raw in messages]), [], asyncio.get_running_loop()

    async def client():
        for first in jobs:
            connection = _Client(protocol, first, jobs, waits, time.perf_counter())
            await loop.create_connection(lambda connection=connection: connection, "127.0.0.1", port)
            await connection.done

    started, cpu, idle = time.perf_counter(), time.process_time(), _idle_seconds()
    await asyncio.wait_for(asyncio.gather(*(client() for _ in range(clients))), 600)
    seconds = time.perf_counter() - started
    p99 = statistics.quantiles(waits, n=100, method="inclusive")[-1] if len(waits) > 1 else waits[0]
    shares = (time.process_time() - cpu) / seconds, (_idle_seconds() - idle) / seconds
    return Rate(len(messages) / seconds, p99, *shares)


def _idle_seconds():
    return float(Path("/proc/uptime").read_text().split()[1]) / os.cpu_count()


class Discard(asyncio.Protocol):
    """An SMTP server that takes everything."""

    REPLIES = {b"EHLO": b"250-sink\r\n250-PIPELINING\r\n250 8BITMIME\r\n", b"DATA": b"354 go\r\n"}  # noqa: RUF012

    def connection_made(self, transport):
        self.transport, self.tail, self.in_data = transport, b"", False
        transport.write(b"220 sink\r\n")

    def data_received(self, data):
        if self.in_data:
            self.tail = (self.tail + data[-5:])[-5:]
            if self.tail == b"\r\n.\r\n":
                self.tail, self.in_data = b"", False
                self.transport.write(b"250 taken\r\n")
        else:
            *lines, self.tail = (self.tail + data).split(b"\r\n")
            self.in_data = b"DATA" in lines
            self.transport.write(b"".join([self.REPLIES.get(line[:4], b"250 ok\r\n") for line in lines]))
