"""Who a message came from, as XFORWARD (Postfix's XFORWARD_README) and a Received line say it. Pure."""

import re
from collections.abc import Collection, Mapping
from email.utils import formatdate
from functools import lru_cache
from ipaddress import ip_address

from filterd.envelope import Envelope

ATTRIBUTES = ("NAME", "ADDR", "PORT", "PROTO", "HELO", "IDENT", "SOURCE")
UNKNOWN = "[UNAVAILABLE]"
MAX_VALUE = 255
MAX_COMMAND = 510
_ESCAPE = re.compile(rb"\+([0-9A-Fa-f]{2})")  # xtext: RFC 3461, 4
_NOT_IN_A_VALUE = re.compile(r'[^!-~]|[<>()\\";@]')  # XFORWARD_README, note 1
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9._:\[\]-]")

Origin = Mapping[str, str]  # by attribute; an unknown one is empty or missing


def parse_xforward(argument: str) -> Origin:
    """Raises ValueError."""
    origin = {}
    for pair in argument.encode(errors="surrogateescape").split() or [b""]:
        key, equals, xtext = pair.partition(b"=")
        name = key.decode().upper()
        if not equals or name not in ATTRIBUTES:
            raise ValueError(f"bad attribute {name}")
        value = _ESCAPE.sub(lambda code: bytes([int(code[1], 16)]), xtext).decode(errors="backslashreplace")
        if value.upper() in (UNKNOWN, "[TEMPUNAVAIL]"):
            value = ""
        origin[name] = plain_ip(value) if name == "ADDR" and value else value[:MAX_VALUE]
    return origin


@lru_cache(maxsize=1024)
def plain_ip(text: str) -> str:
    """Without a prefix, a zone or an IPv6 wrapping. Raises ValueError."""
    address = ip_address(text.lower().removeprefix("ipv6:").partition("%")[0])
    return str(getattr(address, "ipv4_mapped", None) or address)


def xforward_commands(origin: Origin, wanted: Collection[str]) -> list[bytes]:
    commands: list[bytes] = []
    for name, value in origin.items():
        if name in wanted:
            text = f"IPV6:{value}" if name == "ADDR" and ":" in value else value
            xtext = _NOT_IN_A_VALUE.sub("?", text).replace("+", "+2B").replace("=", "+3D")
            pair = f" {name}={xtext if 0 < len(xtext) <= MAX_VALUE else UNKNOWN}".encode()
            if not commands or len(commands[-1]) + len(pair) > MAX_COMMAND:
                commands.append(b"XFORWARD")
            commands[-1] += pair
    return [command + b"\r\n" for command in commands]


def received(envelope: Envelope, hostname: str, protocol: str, scan_id: str) -> str:
    """The value of our trace line (RFC 5321, 4.4). It names no recipient, since copies are shared."""
    helo, name, host = (
        _NOT_IN_A_NAME.sub("_", text or "unknown") for text in (envelope.helo, envelope.client_name, hostname)
    )
    ip = envelope.client_ip or ""
    client = f" ({name} [{'IPv6:' * (':' in ip)}{ip}])" if ip else ""
    date = formatdate(envelope.arrived, localtime=True)
    return f"from {helo}{client}\n by {host} (filterd) with {protocol} id {scan_id};\n {date}"
