"""Reads what spamc and Exim send: a line with a verb, headers, a blank line and a message. No I/O."""

import re
import zlib

from filterd.envelope import Envelope
from filterd.server.streams import ProtocolError
from filterd.server.told import envelope_as_told

MAX_HEAD = 256 << 10  # Exim's rspamd variant sends a line for each recipient
_VERBS = b"CHECK|SYMBOLS|REPORT|REPORT_IFSPAM|PROCESS|HEADERS|TELL|PING|SKIP"
_FIRST_LINE = re.compile(rb"(?:(%s) SPAMC|CHECK RSPAMC)/(\d\.\d)\r?\n" % _VERBS)
_BLANK_LINE = re.compile(rb"\n\r?\n")
# Exim writes these above the message, where no sender can.
_EXIM_ENVELOPE = re.compile(rb"From .*\n(?:X-Envelope-From: (.*)\n)?X-Envelope-To: (.*)\n")


class DataError(ProtocolError):
    """The request was well formed, but its message cannot be taken."""


class Request:
    """Fed the connection's buffer until it is whole."""

    def __init__(self, max_size: int) -> None:
        self.max_size = max_size
        self.verb = self.version = ""
        self.headers: dict[str, list[str]] = {}
        self.body = b""
        self._searched = self._body_start = 0

    def header(self, name: str) -> str | None:
        return self.headers[name][0] if name in self.headers else None

    def receive(self, buffer: bytearray, ended: bool) -> bool:
        """Whether the request is whole. Without a Content-length, the message ends with the stream."""
        if not self._body_start:
            self._read_head(buffer)
        if self.verb in ("PING", "SKIP"):
            return True
        if not self._body_start:
            if ended or len(buffer) > MAX_HEAD:
                raise ProtocolError("the request's headers do not end")
            return False
        stated, arrived = self.header("content-length"), len(buffer) - self._body_start
        if stated is not None and not (stated.isascii() and stated.isdigit() and len(stated) < 20):
            raise ProtocolError("Content-length is not a number")
        length = arrived if stated is None else int(stated)
        self._check_size(length)
        if not ended and (stated is None or arrived < length):
            return False
        end = self._body_start + length
        if arrived < length or buffer[end:].strip():
            raise ProtocolError(f"Content-length is {length}, but {arrived} bytes came")
        self.body = bytes(memoryview(buffer)[self._body_start : end])
        return True

    def _read_head(self, buffer: bytearray) -> None:
        if not self.verb:
            line = _FIRST_LINE.match(buffer)
            if not line and (b"\n" in buffer or len(buffer) > 100):
                raise ProtocolError("the first line is no spamd request")
            if not line:
                return
            self.verb, self.version = (line[1] or b"RSPAMC").decode(), line[2].decode()
        blank = _BLANK_LINE.search(buffer, self._searched, MAX_HEAD)
        self._searched = max(len(buffer) - 2, 0)
        if blank:
            self._body_start = blank.end()
            for field in buffer[: blank.start()].decode(errors="replace").split("\n")[1:]:
                name, _, value = field.partition(":")
                self.headers.setdefault(name.strip().lower(), []).append(value.strip())

    def _check_size(self, size: int) -> None:
        if size > self.max_size:
            raise DataError(f"the message is over smtp.max_size, {self.max_size} bytes")

    def inflate(self) -> None:
        """Undoes `Compress`, never making more than the limit. Blocks."""
        if (self.header("compress") or "").lower() != "zlib":
            raise ProtocolError("only zlib compression is known")
        inflater = zlib.decompressobj()
        try:
            self.body = inflater.decompress(self.body, self.max_size + 1)
        except zlib.error as error:
            raise DataError(f"the compressed message is damaged: {error}") from None
        self._check_size(len(self.body))
        if not inflater.eof or inflater.unused_data:
            raise DataError("the compressed message does not end where the request does")

    def mail(self) -> tuple[bytes, Envelope]:
        """The message and its envelope. Anyone can claim any `User`, so it is never taken for a login."""
        raw, header = self.body, self.header
        from_exim = self.verb == "RSPAMC" or (self.verb, self.version) == ("REPORT", "1.2")
        if exim := from_exim and _EXIM_ENVELOPE.match(raw):
            raw = raw[exim.end() :].replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")  # Exim drops each CR
        if self.verb == "RSPAMC":
            client = {"ip": header("ip"), "name": header("hostname"), "helo": header("helo")}
            recipients = self.headers.get("rcpt", [])
            return raw, envelope_as_told(header("from"), recipients, queue_id=header("queue-id"), **client)
        if exim:
            sender, listed = (field.decode(errors="replace") for field in exim.groups(b""))
            return raw, envelope_as_told(sender, listed.split(", "))
        return raw, envelope_as_told(None, self.headers.get("user", [])[:1])
