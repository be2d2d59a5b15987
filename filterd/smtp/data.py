"""The text of a message on the wire (RFC 5321, 4.5.2). Pure.

Only CRLF.CRLF ends a message. A bare CR or LF becomes CRLF on the way in, and a dot after it is doubled on
the way out, so no server behind us can find an end that we did not.
"""

import re
from collections.abc import Iterable, Iterator

SLICE = 256 << 10  # the most that is worked on without letting other mail through
_END = b"\r\n.\r\n"
_UNDECIDED = re.compile(rb"(?:\r?\n(?:\.\r?)?|\r)\Z")
# A client that sends bare LF doubles the dots after it too.
_ADDED_DOT = re.compile(rb"\n\.(?:(?<=\r\n\.)|(?=\.))")
_LEADING_DOT = re.compile(rb"\n\.")  # `re` finds two bytes several times faster than `bytes.replace`
_DOT_LINE = re.compile(rb"\n\.\r\n(?<=\r\n\.\r\n)")


class DataReader:
    """Takes what follows DATA in chunks of any size, and holds back at most four bytes."""

    def __init__(self) -> None:
        self.rest: bytes | None = None  # once the message has ended, the bytes that came after it
        self._held = b"\r\n"  # DATA's own line end, so that the first line is like any other
        self._started = False

    def feed(self, chunk: bytes) -> bytes:
        """The next piece of the message."""
        data = self._held + chunk
        if end := _DOT_LINE.search(data):
            cut, self.rest = end.start() + 1, data[end.end() :]
        else:
            undecided = _UNDECIDED.search(data, max(len(data) - 4, 0))
            cut = undecided.start() if undecided else len(data)
            self._held = data[cut:]
        piece = with_crlf(_ADDED_DOT.sub(b"\n", data[:cut]))
        if piece and not self._started:
            self._started, piece = True, piece[2:]
        return piece


def with_crlf(text: bytes) -> bytes:
    if text.replace(b"\r", b"").replace(b"\n", b"\r\n") == text:  # the fastest test
        return text
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\n", b"\r\n")


def on_the_wire(parts: Iterable[bytes | memoryview]) -> Iterator[tuple[bytes, bool]]:
    """A message with CRLF line ends as slices to send, each with whether it is the last."""
    pending, last_byte = b"", b"\n"
    for part in parts:
        for start in range(0, len(part), SLICE):
            if len(pending) >= SLICE:
                yield pending, False
                pending = b""
            piece = part[start : start + SLICE]
            pending += b"." if last_byte == b"\n" and piece[:1] == b"." else b""
            pending += _LEADING_DOT.sub(b"\n..", piece)
            last_byte = pending[-1:]
    yield pending + (_END[2:] if last_byte == b"\n" else _END), True
