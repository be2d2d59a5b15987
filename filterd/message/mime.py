"""Finds a message's parts in one pass, so that no depth of nesting costs more than its length."""

import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from filterd.message.bounds import MAX_NAME, MAX_PARTS, SLICE, clip, slices
from filterd.message.decoding import decode_words, from_base64, from_quoted_printable, to_text
from filterd.message.headers import bounded_head, parse_fields, parse_parameters, split_head

_SNIFFED = 2048
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}")
_META_CHARSET = re.compile(rb"<meta[^<>]*charset=[\"']?([\w-]+)", re.IGNORECASE)
_MARKUP = re.compile(rb"<(?:html|body|table|div|p|br|font|img|a)[\s>]", re.IGNORECASE)
_LONE_CR = re.compile(rb"\r(?!\n)")
_DASHES = re.compile(rb"\n--")
_DASHED_LINES = re.compile(rb"\n--(.+)(?:\s*\n--\1(?=\n)){0,1000}+")  # repeats enclose nothing
_BLANK_OR_DASHED_LINE = re.compile(rb"\n(?:\r?\n|--(.+))")


class Part(msgspec.Struct):
    """A part's headers, and where its body lies in the message."""

    raw: bytes
    start: int
    end: int
    media_type: str
    charset: str
    boundary: bytes
    encoding: str
    name: str
    is_attachment: bool
    parent_type: str
    splits_words: bool

    @property
    def is_shown(self) -> bool:
        return self.media_type.startswith(("text/", "message/")) and not self.is_attachment

    @property
    def is_message(self) -> bool:
        return self.media_type in ("message/rfc822", "message/global") or self.name.lower().endswith(".eml")

    def decode(self, defects: set[str]) -> tuple[bytes, bytes]:
        """The content, and any footer that follows it unencoded."""
        if self.encoding == "base64":
            content, footer, damaged = from_base64(self.raw, self.start, self.end)
            if damaged:
                defects.add("damaged-base64")
            return content, footer
        if self.encoding == "quoted-printable":
            return from_quoted_printable(self.raw, self.start, self.end), b""
        return b"".join(slices(self.raw, b"", self.start, self.end)), b""

    def file(self, defects: set[str]) -> bytes:
        """The content. If it travelled as lines, they end in LF however the message was stored."""
        return self._with_lf(self.decode(defects)[0])

    def _with_lf(self, content: bytes) -> bytes:
        if self.encoding in ("base64", "binary") or b"\r" not in content:
            return content
        return b"".join(map(_crlf_to_lf, slices(content, b"\r")))

    def text(self, defects: set[str]) -> str:
        content, footer = self.decode(defects)
        charset = self.charset
        if (
            not charset
            and self.media_type == "text/html"
            and (meta := _META_CHARSET.search(content[:_SNIFFED]))
        ):
            charset = meta[1].decode().lower().replace("utf-16", "utf-8")  # WHATWG HTML, 13.2.3.2
        text = to_text(self._with_lf(content), charset).removeprefix("\ufeff")
        if self.splits_words:  # RFC 3676, 4.2
            text = text.replace(" \r\n", "").replace(" \n", "")
        return f"{text}\n{to_text(footer)}" if footer else text


def _crlf_to_lf(data: bytes) -> bytes:
    """Deleting one byte is several times faster than replacing two."""
    return data.replace(b"\r\n", b"\n") if _LONE_CR.search(data) else data.replace(b"\r", b"")


def describe(raw: bytes, fields: dict[str, str], start: int, parent_type: str = "") -> Part:
    """The part that these fields announce. Its body runs to the end until a boundary says otherwise."""
    content_type, disposition = fields.get("content-type", ""), fields.get("content-disposition", "")
    kind = _empty_part(content_type, disposition, fields.get("content-transfer-encoding", ""), parent_type)
    return msgspec.structs.replace(kind, raw=raw, start=start, end=len(raw))


@lru_cache(maxsize=256)
def _empty_part(content_type: str, disposition: str, encoding: str, parent_type: str) -> Part:
    named = _MEDIA_TYPE.search(content_type.partition(";")[0])
    default = "message/rfc822" if parent_type == "multipart/digest" else "text/plain"  # RFC 2046, 5.1.5
    media_type = named[0].lower() if named else default
    parameters = parse_parameters(content_type)
    name = (disposition and parse_parameters(disposition).get("filename")) or parameters.get("name", "")
    encoding = encoding.lower()
    return Part(
        b"",
        0,
        0,
        media_type,
        parameters.get("charset", ""),
        parameters.get("boundary", "").encode().strip() if media_type.startswith("multipart/") else b"",
        next((known for known in ("base64", "quoted-printable", "binary") if known in encoding), ""),
        name and clip(" ".join(decode_words(name).split()), MAX_NAME),
        disposition[:10].lower() == "attachment",
        parent_type,
        parameters.get("delsp", "").lower() == "yes",
    )


def leaves(root: Part, defects: set[str]) -> list[Part]:
    """The parts that have content."""
    parts = []
    for part in _walk(root, defects) if root.boundary else [root]:
        if part.media_type.startswith("multipart/"):
            defects.add("unused-boundary")
            part = msgspec.structs.replace(part, media_type=_apparent_type(part))
        if part.start < part.end or part.name:
            parts.append(part)
    return parts


def _apparent_type(part: Part) -> str:
    """A body of tags is HTML, unless it names an encoding of its own, which would garble its links."""
    start = part.raw[part.start : min(part.start + _SNIFFED, part.end)]
    is_html = _MARKUP.search(start) and b"quoted-printable" not in start.lower()
    return "text/html" if is_html else "text/plain"


def _walk(root: Part, defects: set[str]) -> Iterator[Part]:
    """Each line of dashes is looked up among the open multiparts (RFC 2046, 5.1.1)."""
    raw = root.raw
    containers = {root.boundary: root}  # outermost first
    part: Part | None = root
    at, count = max(root.start - 1, 0), 0
    while line := _dashed_lines(raw, at):
        at = line.end()
        boundary = _boundary(line[1], containers)
        if not boundary:
            continue
        closes = boundary != line[1].strip()
        if part and (closes or part.boundary != boundary):
            part.end = max(part.start, line.start() - (raw[line.start() - 1] == ord("\r")))
            yield part
        while next(reversed(containers)) != boundary:
            containers.popitem()
        part = None if closes else _next_part(raw, at + 1, containers)
        count += 1
        if count == MAX_PARTS and at < len(raw) - SLICE:
            defects.add("too-many-parts")  # all from here to the last slice counts as one plain part
            part, at = describe(raw, {}, at), len(raw) - SLICE
        if part and part.boundary:
            containers.setdefault(part.boundary, part)
    if part:
        defects.add("unclosed-boundary")
        yield part


def _dashed_lines(raw: bytes, at: int) -> re.Match[bytes] | None:
    while (dash := raw.find(b"-", at + 1)) > 0:  # leaps over base64, which has none
        if dashes := _DASHES.search(raw, dash - 1, dash + SLICE + 2):
            return _DASHED_LINES.search(raw, dashes.start())
        at = dash + SLICE
    return None


def _next_part(raw: bytes, start: int, containers: dict[bytes, Part]) -> Part:
    start = min(start, len(raw))
    end = len(raw)
    for line in _BLANK_OR_DASHED_LINE.finditer(raw, start - 1):
        if line[1] is None or _boundary(line[1], containers):
            end = line.end() if line[1] is None else line.start() + 1
            break
    head_end, body_start = split_head(raw, start, end)
    head = bounded_head(raw[start:head_end])
    parent = next(reversed(containers.values()))
    return describe(raw, dict(reversed(parse_fields(head))), body_start, parent.media_type)


def _boundary(line: bytes, containers: dict[bytes, Part]) -> bytes:
    """The open boundary that a line names, after its first two dashes."""
    name = line.strip()
    name = name if name in containers else name.removesuffix(b"--")
    return name if name in containers else b""
