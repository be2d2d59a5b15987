"""Sets of entries in which a value is looked up in constant time: texts, domains and networks."""

import re
import socket
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from filterd import Node

_WILDCARD = re.compile(r"^\*?\.|^\*(?=@)|\.$")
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


def _network_entry(entry: str) -> int:
    """The bits of the prefix, below a 1 that marks how many they are."""
    address, slash, length = entry.partition("/")
    width = 128 if ":" in address else 32
    try:
        if 0 <= (free := width - int(length) if slash else 0) <= width:
            return (1 << 128 | _ip(address)) >> free
    except (OSError, ValueError):
        pass
    raise ValueError("write an IP address or a range, such as 192.0.2.0/24")


def _networks(value: str) -> Iterable[int]:
    try:
        marked = 1 << 128 | _ip(value)
    except (OSError, ValueError):
        return ()
    return [marked >> free for free in range(129 if ":" in value else 33)]


class Lookup(NamedTuple):
    """A value is in a list if one of its keys is the key of an entry."""

    entry_key: Callable[[str], str | int]  # raises ValueError with the right form
    keys: Callable[[str], Iterable[str | int]]


LOOKUPS = {
    "is": Lookup(lower, lambda value: (lower(value),)),
    "within": Lookup(_place_entry, _places),
    "in_network": Lookup(_network_entry, _networks),
}


class ListFile:
    """The entries of a text file."""

    def __init__(self, name: str, text: str) -> None:
        self._name, self._text = name, text
        self._keys: dict[str, set[str | int]] = {}

    def _entries(self) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(re.finditer(".*\n?", self._text), 1):
            entry = line[0]
            if entry := (re.split(r"(?:^|\s)#", entry)[0] if "#" in entry else entry).strip():
                yield number, entry

    def nodes(self) -> Iterator[Node]:
        return (Node(entry, self._name, number) for number, entry in self._entries())

    def keys(self, test: str) -> set[str | int]:
        if test not in self._keys:
            keys, entry_key = set(), LOOKUPS[test].entry_key
            for number, entry in self._entries():
                try:
                    keys.add(entry_key(entry))
                except ValueError as error:
                    raise Node(entry, self._name, number).error(f"'{entry[:80]}': {error}") from None
            self._keys[test] = keys
        return self._keys[test]
