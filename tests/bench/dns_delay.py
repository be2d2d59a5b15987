"""Measures how much of the rate that slow DNS allows the SMTP door keeps.

    python -m tests.bench.dns_delay [--checks all|list] [--delay 0.2] [--connections 200]

Each connection sends as a client and a domain of its own, and no answer may be cached, so every message waits
for DNS once. With `all` it asks for an SPF record, a DKIM key and a DMARC policy; with `list`, a block list.
"""

import argparse
import asyncio
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import uvloop

from tests.dns_server import DnsServer
from tests.running import Installation, free_port, mail
from tests.signing import KEY_RECORD, signed

WARM_UP = 3
BODY = "The minutes of Monday's meeting are below; tell me by Friday what is missing.\n" * 40
CHECKS = {
    "all": ({"authentication": {}}, b"dkim=pass"),
    "list": ({"dns_lists": {"lists": {"listed": {"zone": "list.example"}}}}, b"listed"),
}


class NextHop(asyncio.Protocol):
    """Takes all mail, and notes when each message came and whether it shows the check's result."""

    def __init__(self, arrivals, proof):
        self.arrivals, self.proof, self.buffer, self.end = arrivals, proof, b"", b"\r\n"

    def connection_made(self, transport):
        self.reply = transport.write
        self.reply(b"220 next hop\r\n")

    def data_received(self, data):
        self.buffer += data
        while self.end in self.buffer:
            unit, _, self.buffer = self.buffer.partition(self.end)
            if self.end != b"\r\n":
                self.arrivals.append((time.monotonic(), self.proof in unit))
            self.end = b"\r\n.\r\n" if unit == b"DATA" else b"\r\n"
            self.reply(b"354 Go on\r\n" if unit == b"DATA" else b"250 Ok\r\n")


async def send_forever(port, number, zone):
    domain, ip = f"sender{number}.example", f"198.18.{number // 250}.{number % 250 + 1}"
    zone.add(domain, "TXT", f"v=spf1 ip4:{ip} -all")
    zone.add(f"_dmarc.{domain}", "TXT", "v=DMARC1; p=reject")
    zone.add(f"ed._domainkey.{domain}", "TXT", KEY_RECORD)
    zone.add(".".join([*reversed(ip.split(".")), "list.example"]), "A", "127.0.0.2")
    raw = signed(mail(body=BODY, sender=f"jo@{domain}"), domain, canonicalize=(b"relaxed", b"relaxed"))
    opening = f"XFORWARD ADDR={ip}\r\nMAIL FROM:<jo@{domain}>\r\nRCPT TO:<reader@example.org>\r\nDATA\r\n"
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def say(data, replies=1):
        writer.write(data)
        while replies:
            line = await reader.readline()
            assert line[:1] in (b"2", b"3"), line
            replies -= line[3:4] == b" "

    try:
        await say(b"")
        await say(b"EHLO bench.example\r\n")
        while True:
            await say(opening.encode(), replies=4)
            await say(raw + b".\r\n")
    finally:
        writer.close()


def cpu_seconds(site):
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in site.children())
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")


async def measure(site, zone, hop_port, options):
    arrivals, proof = [], CHECKS[options.checks][1]
    await asyncio.get_running_loop().create_server(lambda: NextHop(arrivals, proof), "127.0.0.1", hop_port)
    senders = asyncio.gather(*(send_forever(site.ports["smtp"], n, zone) for n in range(options.connections)))
    await asyncio.wait([senders], timeout=WARM_UP)
    start, cpu = time.monotonic(), cpu_seconds(site)
    await asyncio.wait([senders], timeout=options.seconds)
    seconds, cpu = time.monotonic() - start, cpu_seconds(site) - cpu
    checked = [proven for moment, proven in arrivals if moment >= start]
    senders.cancel()
    with suppress(asyncio.CancelledError):
        await senders  # raises if a message was refused
    rate, allowed = len(checked) / seconds, options.connections / options.delay
    print(f"{rate:.0f} messages/s of the {allowed:.0f} that the delay allows: {rate / allowed:.0%}")
    print(f"{cpu / len(checked) * 1000:.2f} ms of filterd's CPU a message; {checked.count(False)} unchecked")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", choices=CHECKS, default="all")
    for name, default in {"delay": 0.2, "connections": 200, "seconds": 10.0, "workers": 2}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options, hop_port = parser.parse_args(), free_port()
    with tempfile.TemporaryDirectory() as folder, DnsServer(options.delay, ttl=0) as zone:
        site = Installation(
            folder,
            workers=options.workers,
            smtp={"deliver": f"smtp://127.0.0.1:{hop_port}"},
            dns={"servers": [zone.address]},
            plugins=CHECKS[options.checks][0],
        ).start()
        try:
            uvloop.run(measure(site, zone, hop_port, options))
        finally:
            site.stop()


if __name__ == "__main__":
    main()
