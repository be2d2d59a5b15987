"""A DNS server on loopback, over UDP and TCP, that can be slow, silent or broken."""

import asyncio
import socket
import struct
import threading

import dns.name
import dns.rdata
import dns.rdatatype
import uvloop

from tests.running import free_port

SILENCE, SERVFAIL, NXDOMAIN, REFUSED = None, 2, 3, 5
_SOA = dns.rdata.from_text("IN", "SOA", "ns.test. admin.test. 1 60 60 60 3600").to_wire()


def _wire_name(name):
    return dns.name.Name([*filter(None, name.encode().split(b".")), b""]).to_wire()


def _wire_data(kind, value):
    if kind == "TXT":
        data = value if isinstance(value, bytes) else value.encode()
        pieces = [data[at : at + 255] for at in range(0, len(data) or 1, 255)]
        return b"".join(bytes([len(piece)]) + piece for piece in pieces)
    if kind == "MX":
        return value[0].to_bytes(2) + _wire_name(value[1])
    return _wire_name(value) if kind in ("PTR", "CNAME") else dns.rdata.from_text("IN", kind, value).to_wire()


class DnsServer(asyncio.DatagramProtocol):
    """Answers on a thread of its own, as a recursive resolver would. A name's first label may be `*`."""

    def __init__(self, delay=0.0, ttl=300):
        self.delay, self.ttl, self.dead = delay, ttl, False
        self.records, self.aliases, self.faults, self.asked = {}, {}, {}, []
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"

    def add(self, name, kind, *values):
        name = name.lower().rstrip(".")
        self.records.setdefault(name, {}).setdefault(kind, []).extend(_wire_data(kind, v) for v in values)
        if kind == "CNAME":
            self.aliases[name] = values[0].lower().rstrip(".")

    def fail(self, name, how=SERVFAIL):
        """For every type of which the name has no record."""
        self.faults[name.lower()] = how

    def __enter__(self):
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen("127.0.0.1", self.port), self._loop).result()
        return self

    async def _listen(self, *place):
        self._udp, _ = await self._loop.create_datagram_endpoint(lambda: self, place)
        self._udp.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        self._tcp = await asyncio.start_server(self._serve_tcp, *place)

    def __exit__(self, *_):
        for step in (self._udp.close, self._tcp.close, self._loop.stop):
            self._loop.call_soon_threadsafe(step)
        self._thread.join()
        self._loop.close()

    def datagram_received(self, query, peer):
        if answer := self._answer(query, limit=1232):
            self._loop.call_later(self.delay, self._udp.sendto, answer, peer)

    async def _serve_tcp(self, reader, writer):
        query = await reader.readexactly(int.from_bytes(await reader.readexactly(2)))
        answer = self._answer(query, limit=65535) or b""
        writer.write(len(answer).to_bytes(2) + answer)
        writer.close()

    def _answer(self, query, limit):
        """Packed by hand, so that the benchmark's server takes little of the machine."""
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1 : at + 1 + size].decode(errors="replace").lower())
            at += size + 1
        name, kind = ".".join(labels), dns.rdatatype.to_text(int.from_bytes(query[at + 1 : at + 3]))
        self.asked.append((name, kind))
        code, answers = self._resolve(name, kind, b"\xc0\x0c")
        if self.dead or code is SILENCE:
            return None
        flags, authority = 0x8180 | code, [] if answers else [self._record(b"\0", "SOA", _SOA)]
        if at + 5 + sum(map(len, answers)) > limit:
            flags, answers = flags | 0x200, []
        head = query[:2] + struct.pack("!5H", flags, 1, len(answers), len(authority), 0)
        return b"".join([head, query[12 : at + 5], *answers, *authority])

    def _resolve(self, name, kind, owner, depth=0):
        own = self.records.get(name) or self.records.get(f"*.{name.partition('.')[2]}")
        if target := self.aliases.get(name):
            code, rest = (
                self._resolve(target, kind, _wire_name(target), depth + 1) if depth < 8 else (SERVFAIL, [])
            )
            return code, [self._record(owner, "CNAME", own["CNAME"][0]), *rest]
        if own and own.get(kind):
            return 0, [self._record(owner, kind, data) for data in own[kind]]
        return self.faults.get(name, 0 if own else NXDOMAIN), []

    def _record(self, owner, kind, data):
        return owner + struct.pack("!HHIH", dns.rdatatype.from_text(kind), 1, self.ttl, len(data)) + data
