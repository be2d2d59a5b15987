"""Puts one question to the site's DNS servers, each in turn, until one can tell."""

import asyncio
import socket
from contextlib import ExitStack, closing

from filterd.config import DnsSettings
from filterd.resolver import DnsError, DnsTimeoutError, RecordType, wire
from filterd.settings import Endpoint

MAX_QUESTIONS = 800  # each holds a socket, and dead DNS must leave file descriptors for mail


class StubResolver:
    def __init__(self, settings: DnsSettings) -> None:
        self.timeout = settings.timeout
        self.servers = list(settings.servers or _system_servers())
        self._room = asyncio.Semaphore(MAX_QUESTIONS)

    async def query(self, name: str, kind: RecordType) -> tuple[list[str], float]:
        try:
            question = wire.pack_question(name, kind)
        except ValueError:
            return [], 0
        try:
            async with asyncio.timeout(self.timeout), self._room:
                return await self._ask_in_turn(question)
        except TimeoutError:
            raise DnsTimeoutError(f"no DNS server answered for {name} {kind}") from None
        except ValueError as error:
            raise DnsError(f"DNS failed for {name} {kind}: {error}") from None

    async def _ask_in_turn(self, question: bytes) -> tuple[list[str], float]:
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
                        sockets[server] = _connect(server, stack)
                    answer = await _over_udp(question, sockets[server], patience)
                    if answer is None:
                        waiting.append(server)
                        continue
                    if wire.is_truncated(answer):
                        answer = await _over_tcp(question, server)
                    records = wire.read_answer(question, answer)
                except ValueError as error:
                    failure = error
                except (OSError, EOFError):
                    continue
                else:
                    self.servers.sort(key=server.__ne__)
                    return records
        raise failure


def _system_servers() -> list[Endpoint]:
    import dns.resolver

    try:
        return [Endpoint(str(address), 53) for address in dns.resolver.Resolver().nameservers]
    except dns.resolver.NoResolverConfiguration:
        raise DnsError("/etc/resolv.conf names no DNS server: set dns.servers") from None


def _connect(server: Endpoint, stack: ExitStack) -> socket.socket:
    """Each question gets a new port, so that an answer is hard to forge (RFC 5452, 9.2)."""
    family = socket.AF_INET6 if ":" in server.host else socket.AF_INET
    udp = stack.enter_context(socket.socket(family, socket.SOCK_DGRAM))
    udp.setblocking(False)
    udp.connect((server.host, server.port))
    return udp


async def _over_udp(question: bytes, udp: socket.socket, seconds: float) -> bytes | None:
    udp.send(question)
    try:
        async with asyncio.timeout(seconds):
            return await asyncio.get_running_loop().sock_recv(udp, 4096)
    except TimeoutError:
        return None


async def _over_tcp(question: bytes, server: Endpoint) -> bytes:
    reader, writer = await asyncio.open_connection(server.host, server.port)
    with closing(writer):
        writer.write(len(question).to_bytes(2) + question)
        return await reader.readexactly(int.from_bytes(await reader.readexactly(2)))
