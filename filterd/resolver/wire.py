"""Packs a DNS question and reads its answer (RFC 1035, 4). Pure.

dnspython takes 270 µs of CPU for a TXT question and its answer, where this takes 8, so a message's three
look-ups would cost more than its scan. c-ares refuses names that SPF macros make.
"""

import os
import socket
import struct
from collections.abc import Iterator

TYPES = {"A": 1, "PTR": 12, "MX": 15, "TXT": 16, "AAAA": 28}
_NS, _SOA, _NXDOMAIN = 2, 6, 3
_FAILURES = {1: "FORMERR", 2: "SERVFAIL", 4: "NOTIMP", 5: "REFUSED"}
_ONE_RECURSIVE_QUESTION = struct.pack("!5H", 0x0100, 1, 0, 0, 1)
_EDNS = struct.pack("!BHHIH", 0, 41, 1232, 0, 0)  # RFC 6891: the largest answer that no network fragments
_RECORD = struct.Struct("!HHIH")


def pack_question(name: str, kind: str) -> bytes:
    """Raises ValueError if DNS cannot hold the name."""
    text = name.encode("idna") if not name.isascii() and len(name) <= 253 else name.encode()
    labels = text.split(b".")
    if len(text) > 253 or not all(0 < len(label) < 64 for label in labels):
        raise ValueError("not a DNS name")
    packed = b"".join([len(label).to_bytes() + label for label in labels])
    return os.urandom(2) + _ONE_RECURSIVE_QUESTION + packed + struct.pack("!BHH", 0, TYPES[kind], 1) + _EDNS


def is_truncated(answer: bytes) -> bool:
    return len(answer) > 2 and bool(answer[2] & 0x02)


def read_answer(question: bytes, answer: bytes) -> tuple[list[str], int]:
    """The records, and for how many seconds they hold. Raises ValueError unless DNS could tell."""
    try:
        return _read(question[: -len(_EDNS)], answer)
    except (struct.error, IndexError):
        raise ValueError("the answer is cut short") from None


def _read(question: bytes, answer: bytes) -> tuple[list[str], int]:
    flags, _, answers, authorities = struct.unpack_from("!4H", answer, 2)
    if (code := flags & 15) not in (0, _NXDOMAIN):
        raise ValueError(f"the server said {_FAILURES.get(code, code)}")
    echo = answer[12 : len(question)]
    if answer[:2] != question[:2] or not flags & 0x8000 or echo.lower() != question[12:].lower():
        raise ValueError("the answer is to another question")
    records = list(_records(answer, len(question), answers + authorities))
    wanted = int.from_bytes(question[-4:-2])
    ttls = [ttl for _, ttl, _, _ in records[:answers]]  # the aliases on the way count too
    if found := [(data, start) for kind, _, start, data in records[:answers] if kind == wanted]:
        found = sorted(found) if wanted == TYPES["MX"] else found
        return [_text(wanted, data, answer, start) for data, start in found], min(ttls)
    for kind, ttl, _, data in records[answers:]:
        if kind == _SOA:  # RFC 2308, 5
            return [], min(ttl, int.from_bytes(data[-4:]), *ttls)
    if not code and any(record[0] == _NS for record in records[answers:]):
        raise ValueError("the server is no recursive resolver")
    return [], 0


def _records(answer: bytes, at: int, count: int) -> Iterator[tuple[int, int, int, bytes]]:
    """Each record's type and TTL, where its data starts, and the data."""
    for _ in range(count):
        while 0 < answer[at] < 64:
            at += answer[at] + 1
        at += 2 if answer[at] else 1
        kind, _, ttl, size = _RECORD.unpack_from(answer, at)
        start, at = at + _RECORD.size, at + _RECORD.size + size
        if at > len(answer):
            raise IndexError
        yield kind, ttl, start, answer[start:at]


def _text(kind: int, data: bytes, answer: bytes, start: int) -> str:
    if kind == TYPES["TXT"]:
        strings, at = [], 0
        while at < len(data):
            strings.append(data[at + 1 : (at := at + 1 + data[at])])
        return b"".join(strings).decode(errors="replace")
    if kind in (TYPES["MX"], TYPES["PTR"]):
        return _name(answer, start + 2 if kind == TYPES["MX"] else start)
    return socket.inet_ntop(socket.AF_INET if kind == TYPES["A"] else socket.AF_INET6, data)


def _name(answer: bytes, at: int) -> str:
    labels: list[bytes] = []
    for _ in range(255):  # pointers may form a loop
        if not (size := answer[at]):
            return b".".join(labels).decode(errors="replace").lower()
        if size < 64:
            labels.append(answer[at + 1 : (at := at + 1 + size)])
        else:
            at = (size & 0x3F) << 8 | answer[at + 1]
    raise ValueError("a name in the answer has no end")
