"""Finds the real client behind the site's own relays, from the Received lines that they wrote.

A line is believed only if the host that wrote it is trusted. The HELO name in it is still the client's text.
"""

import re
from collections.abc import Sequence
from ipaddress import ip_address
from typing import NamedTuple

from msgspec.structs import replace

from filterd.message import Message
from filterd.settings import Network, in_networks

MAX_LINE = 2000
_MAILBOX = re.compile(r'<(?:"(?:[^"\\]|\\.)*+")?[^<>\s]*+>')
_TOKEN = re.compile(r"\((?:[^()]|\([^()]*+\))*+\)|[^\s(]+")
_LITERAL = r"\[(?:IPv6:)?(?P<ip>[\da-f:.]+)](?::\d+)?"
_CLIENTS = (
    re.compile(
        rf"\((?:[^\s=]*@)?(?:(?P<name>[^\s@=]*)\s+)?{_LITERAL}(?:\s.*)?\)", re.I
    ),  # Postfix, Sendmail, Exim
    re.compile(r"\((?P<ip>[\da-f]*[:.][\da-f:.]+)\)", re.I),  # Exchange
)
_UNNAMED_CLIENT = re.compile(_LITERAL, re.I)  # Exim: from [192.0.2.1] (helo=name)
_HELO = re.compile(r"[(\s]helo[= ]([^\s)]+)", re.I)
_WITH_LOGIN = re.compile(r"(?:e|utf8)smtps?a;?", re.I)  # RFC 3848


class Hop(NamedTuple):
    ip: str
    name: str | None
    helo: str
    logged_in: bool


def with_real_client(message: Message, trusted: Sequence[Network]) -> Message:
    """The message as the first trusted host received it. Unchanged if it began inside the site."""
    envelope = message.envelope
    if envelope.local or (envelope.client_ip and not in_networks(envelope.client_ip, trusted)):
        return message
    for line in message.raw_header_values("received"):
        hop = parse_received(line)
        # Below an unreadable line nothing is vouched for. A user's home address is no mail server's.
        if not hop or hop.logged_in:
            break
        if not in_networks(hop.ip, trusted):
            real = replace(envelope, client_ip=hop.ip, client_name=hop.name, helo=hop.helo, relayed=True)
            return Message(message.raw, real)
    return message


def parse_received(line: str) -> Hop | None:
    """RFC 5321, 4.4. A HELO can imitate any clause, but the relay's own come after it: the last counts."""
    if len(line) > MAX_LINE or line[:5].lower() not in ("from ", "from\t"):
        return None
    tokens = _TOKEN.findall(_MAILBOX.sub("<>", line))
    by = max((index for index, token in enumerate(tokens) if token.lower() == "by"), default=0)
    if by < 2:
        return None
    first, origin = tokens[1], tokens[1:by]
    clients = (pattern.fullmatch(token) for token in reversed(origin) for pattern in _CLIENTS)
    client = next(filter(None, clients), None) or _UNNAMED_CLIENT.fullmatch(first)
    try:
        ip = ip_address(client["ip"] if client else "")
    except ValueError:
        return None
    assert client
    helo = _HELO.search(" ".join(origin))
    name = (client.groupdict().get("name") or (first if helo else "")).rstrip(".").lower()
    words = [token for token in tokens[by + 2 :] if token[0] != "("]
    return Hop(
        str(getattr(ip, "ipv4_mapped", None) or ip),
        name if "." in name and name[0] != "[" else None,
        helo[1] if helo else first,
        len(words) > 1 and words[0].lower() == "with" and bool(_WITH_LOGIN.fullmatch(words[1])),
    )
