"""SMTP replies: reading the next hop's, and writing ours. Pure."""

import re
from functools import lru_cache
from typing import NamedTuple

from filterd.errors import TemporaryError

MAX_REPLY = 64 << 10
_LINE = re.compile(rb"([2-5][0-9][0-9])(?:([ -])(.*?))?\r?\n")
_UNPRINTABLE = re.compile(r"[^ -~\n]")


class HopError(TemporaryError):
    """The next hop is down, slow or garbled."""


class Reply(NamedTuple):
    code: int
    text: str  # its lines, joined by "\n"
    relayed: bool = False  # the next hop said it

    @property
    def ok(self) -> bool:
        return self.code < 300

    @lru_cache(maxsize=64)  # noqa: B019  (a few replies make up nearly all)
    def encoded(self) -> bytes:
        """Whatever the text holds, it stays one reply, in lines that fit RFC 5321, 4.5.3.1.5."""
        *first, last = _UNPRINTABLE.sub("?", self.text).split("\n")
        lines = "".join([f"{self.code}-{line[:500]}\r\n" for line in first])
        return f"{lines}{self.code} {last[:500]}\r\n".encode()

    def deferring(self) -> "Reply":
        """This refusal as one that asks for another try."""
        text = re.sub(r"(?m)^5(?=\.\d+\.\d+ )", "4", self.text)
        return self._replace(code=452 if self.code == 552 else 451, text=text)

    def __str__(self) -> str:
        return f"{self.code} {self.text}"[:300]


OK = Reply(250, "2.0.0 Ok")
LOCAL_FAULT = Reply(451, "4.3.0 Local error, try again later")
HOP_FAULT = Reply(451, "4.4.0 The next hop is not available, try again later")
TOO_BIG = Reply(552, "5.3.4 The message is too big")


class ReplyReader:
    """Turns the bytes from a server into replies (RFC 5321, 4.2). Raises HopError on anything else."""

    def __init__(self) -> None:
        self.unfinished = b""

    def feed(self, chunk: bytes) -> list[Reply]:
        data, replies, lines = self.unfinished + chunk, [], []
        start = position = 0
        while (line := _LINE.match(data, position)) and data.startswith(line[1], start):
            lines.append(line[3] or b"")
            position = line.end()
            if line[2] != b"-":
                replies.append(Reply(int(line[1]), b"\n".join(lines).decode(errors="replace"), True))
                start, lines = position, []
        self.unfinished = data[start:]
        if data.find(b"\n", position) >= 0 or len(self.unfinished) > MAX_REPLY:
            raise HopError(f"its reply is not SMTP: {data[position : position + 60]!r}")
        return replies
