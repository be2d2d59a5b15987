"""Host names: their canonical form, and the part that someone registered."""

import ipaddress
import re
import socket
from contextlib import suppress
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

from filterd.message.letters import INVISIBLE

MAX_HOST = 253  # RFC 1035, 2.3.4


@cache
def _suffixes(*, punycode: bool) -> PublicSuffixList:
    """Encoding the list's international names takes most of its load time, so that waits for a need."""
    return PublicSuffixList(accept_encoded_idn=punycode)


def registered_domain(host: str) -> str:
    """example.co.uk for www.example.co.uk. An IP address, a public suffix or a lone label is itself."""
    return _registered_domain(host[-MAX_HOST:])


@lru_cache(maxsize=8192)
def _registered_domain(host: str) -> str:
    host = host.lower().strip(".")
    if ":" in host or host.rpartition(".")[2].rstrip("]").isdigit():
        return host
    return _suffixes(punycode="xn--" in host).privatesuffix(host) or host


def has_known_suffix(host: str) -> bool:
    return _suffixes(punycode="xn--" in host).privatesuffix(host, accept_unknown=False) is not None


def canonical_host(host: str) -> str:
    """The host that a browser would contact (WHATWG URL, 3.5): ASCII, with IP addresses in usual form."""
    host = host.lower().strip(".")
    with suppress(ValueError, OSError):
        if not host.isascii():
            host = re.sub(f"[{INVISIBLE}]", "", host)[-MAX_HOST:].encode("idna").decode()
        if host.startswith("["):
            return str(ipaddress.IPv6Address(host.strip("[]")))
        if host[:1].isdigit():
            return socket.inet_ntoa(socket.inet_aton(host))
    return host[-MAX_HOST:]
