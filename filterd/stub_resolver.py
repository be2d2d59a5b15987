"""Puts one question to the site's DNS servers. It is apart from the cache since dnspython is slow to load."""

import asyncio
import socket
from contextlib import ExitStack
from typing import Any

import dns.asyncquery
import dns.exception
import dns.message
import dns.name
import dns.rcode
import dns.rdatatype
import dns.resolver

from filterd.config import DnsSettings
from filterd.resolver import DnsError, DnsTimeoutError, RecordType
from filterd.settings import Endpoint

MAX_SOCKETS = 800  # dead DNS must leave file descriptors for mail
PAYLOAD = 1232  # the largest answer that no network fragments


class StubResolver:
    def __init__(self, settings: DnsSettings) -> None:
        self.timeout = settings.timeout
        self.servers = list(settings.servers or _system_servers())
        self._sockets = asyncio.Semaphore(MAX_SOCKETS)

    async def query(self, name: str, kind: RecordType) -> tuple[list[str], float]:
        try:
            labels = (name.encode() if name.isascii() else name.encode("idna")).split(b".")
            request = dns.message.make_query(dns.name.Name([*labels, b""]), kind, payload=PAYLOAD)
        except (dns.exception.DNSException, UnicodeError):
            return [], 0
        try:
            async with asyncio.timeout(self.timeout), self._sockets:
                return await self._ask_in_turn(request)
        except TimeoutError:
            raise DnsTimeoutError(f"no DNS server answered for {name} {kind}") from None
        except (DnsError, dns.exception.DNSException) as error:
            raise DnsError(f"DNS failed for {name} {kind}: {error}") from None

    async def _ask_in_turn(self, request: dns.message.Message) -> tuple[list[str], float]:
        """A silent server may have lost a packet, so it gets another turn. One that says no does not."""
        waiting = self.servers[:]
        patience = self.timeout / max(len(waiting), 2)
        failure: Exception = TimeoutError()
        with ExitStack() as stack:
            sockets: dict[Endpoint, socket.socket] = {}  # kept open, so that a late answer still counts
            while waiting:
                server = waiting.pop(0)
                try:
                    if server not in sockets:
                        sockets[server] = stack.enter_context(_new_socket(server))
                    async with asyncio.timeout(patience):
                        answer = _records(await _exchange(request, sockets[server], server))
                except TimeoutError:
                    waiting.append(server)
                except (DnsError, dns.exception.DNSException) as error:
                    failure = error
                except (OSError, EOFError):
                    continue
                else:
                    self.servers.sort(key=lambda other: other != server)
                    return answer
        raise failure


def _system_servers() -> list[Endpoint]:
    try:
        return [Endpoint(str(address), 53) for address in dns.resolver.Resolver().nameservers]
    except dns.resolver.NoResolverConfiguration:
        raise DnsError("/etc/resolv.conf names no DNS server: set dns.servers") from None


def _new_socket(server: Endpoint) -> socket.socket:
    """Each question gets a new port, so that an answer is hard to forge (RFC 5452, 9.2)."""
    return socket.socket(socket.AF_INET6 if ":" in server.host else socket.AF_INET, socket.SOCK_DGRAM)


async def _exchange(
    request: dns.message.Message, udp: socket.socket, server: Endpoint
) -> dns.message.Message:
    udp.setblocking(False)
    udp.connect((server.host, server.port))
    udp.send(request.to_wire())
    wire = await asyncio.get_running_loop().sock_recv(udp, 4096)
    try:
        response = dns.message.from_wire(wire, raise_on_truncation=True)
    except dns.message.Truncated:
        return await dns.asyncquery.tcp(request, server.host, port=server.port)
    if not request.is_response(response):
        raise DnsError("the answer is to another question")
    return response


def _records(response: Any) -> tuple[list[str], float]:
    if response.rcode() not in (dns.rcode.NOERROR, dns.rcode.NXDOMAIN):
        raise DnsError(f"the server said {dns.rcode.to_text(response.rcode())}")
    chain = response.resolve_chaining()
    if chain.answer is None:  # RFC 2308, 5: without an SOA record, an absence is not kept
        dated = any(records.rdtype == dns.rdatatype.SOA for records in response.authority)
        return [], chain.minimum_ttl if dated else 0
    records = sorted(chain.answer, key=lambda record: getattr(record, "preference", 0))
    return [_text(record) for record in records], chain.minimum_ttl


def _text(record: Any) -> str:
    match record.rdtype:
        case dns.rdatatype.TXT:
            return b"".join(record.strings).decode(errors="replace")
        case dns.rdatatype.MX | dns.rdatatype.PTR:
            host = record.exchange if record.rdtype == dns.rdatatype.MX else record.target
            return b".".join(host.labels[:-1]).decode(errors="replace").lower()
    return str(record.address)
