"""How a message, its envelope and its facts are stored together."""

import threading
from typing import Any

import msgspec
import zstandard

from filterd.envelope import Envelope
from filterd.message import Message
from filterd.verdict import Facts

MAX_TEXT = 300
_DECODER = msgspec.msgpack.Decoder(tuple[bytes, bytes, Envelope, dict[str, Any]])


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(1)  # costly to make, and unsafe to share


_own = _PerThread()


def pack(raw: bytes, digest: bytes, envelope: Envelope, facts: Facts) -> bytes:
    """The digest is kept because `raw` may be only the scanned part of a large message."""
    return _own.compressor.compress(msgspec.msgpack.encode((raw, digest, envelope, dict(facts))))


def unpack(packed: bytes) -> tuple[Message, Facts]:
    raw, digest, envelope, facts = _DECODER.decode(zstandard.decompress(packed))
    return Message(raw, envelope, digest=digest), facts


def column_text(text: str) -> str:
    """Short, and without NUL, which PostgreSQL refuses."""
    return text[:MAX_TEXT].replace("\0", "\ufffd")
