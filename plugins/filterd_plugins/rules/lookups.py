"""The keys by which texts, domains and networks are looked up among any number of entries."""

import re
import socket
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

_WILDCARD = re.compile(r"^\*?\.|^\*(?=@)|\.$")
_USUAL_PLACE = re.compile(r"[a-z0-9][a-z0-9@._-]*[a-z]")
_NOT_ADDRESS = re.compile(r"[\s,;<>*]")
_MAPPED = 0xFFFF << 32  # RFC 4291, 2.5.5.2: IPv4 as a part of IPv6


def lower(text: str) -> str:
    """Letter case goes, and no look-alike comes: the Kelvin sign is no k, and ß no ss."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.replace("\u212a", "\ufffd").lower()).replace("ς", "σ")


def _ascii_domain(name: str) -> str:
    """An international domain is the same in either form. The IDNA codec would fold look-alikes."""
    local, at, domain = name.rpartition("@")
    labels = (
        label if label.isascii() else "xn--" + label.encode("punycode").decode()
        for label in domain.split(".")
    )
    return local + at + ".".join(labels)


def _place_entry(entry: str) -> str:
    if _USUAL_PLACE.fullmatch(entry):
        return entry
    entry = lower(entry)
    if entry[:1] in "*." or entry[-1] == ".":
        entry = _WILDCARD.sub("", entry)
    if not entry or _NOT_ADDRESS.search(entry) or "/" in entry.rpartition("@")[2]:
        raise ValueError("write one address or domain, such as jo@example.com or example.com")
    return entry if entry.isascii() else _ascii_domain(entry)


def _places(value: str) -> Iterator[str]:
    """The address, its domain, and each domain above that."""
    value = lower(value[-320:]).rstrip(".")
    if not value.isascii():
        value = _ascii_domain(value)
    if "@" in value:
        yield value
        value = value.rpartition("@")[2]
        yield f"@{value}"  # that domain alone
    while value:
        yield value
        value = value.partition(".")[2]


def _ip(text: str) -> int:
    if ":" in text:
        return int.from_bytes(socket.inet_pton(socket.AF_INET6, text))
    return int.from_bytes(socket.inet_pton(socket.AF_INET, text)) | _MAPPED


def _network_entry(entry: str) -> str:
    """The bits of the prefix, below a 1 that marks how many they are."""
    address, slash, length = entry.partition("/")
    width = 128 if ":" in address else 32
    try:
        if 0 <= (free := width - int(length) if slash else 0) <= width:
            return hex((1 << 128 | _ip(address)) >> free)
    except (OSError, ValueError):
        pass
    raise ValueError("write an IP address or a range, such as 192.0.2.0/24")


def _networks(value: str) -> Iterable[str]:
    try:
        marked = 1 << 128 | _ip(value)
    except (OSError, ValueError):
        return ()
    return [hex(marked >> free) for free in range(129 if ":" in value else 33)]


class Lookup(NamedTuple):
    """A value is in a list if one of its keys is the key of an entry."""

    entry_key: Callable[[str], str]  # raises ValueError with the right form
    keys: Callable[[str], Iterable[str]]


LOOKUPS = {
    "is": Lookup(lower, lambda value: (lower(value),)),
    "within": Lookup(_place_entry, _places),
    "in_network": Lookup(_network_entry, _networks),
}
