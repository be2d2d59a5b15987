"""Finds a message's parts in one pass, so that no depth of nesting costs more than its length."""

import re
from collections import deque
from collections.abc import Iterator

import msgspec

from filterd.message.bounds import MAX_NAME, MAX_PARTS, clip
from filterd.message.decoding import decode_words, from_base64, from_quoted_printable, to_text
from filterd.message.headers import bounded_head, parse_fields, parse_parameters, split_head

_MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}")
_META_CHARSET = re.compile(rb"<meta[^<>]*charset=[\"']?([\w-]+)", re.IGNORECASE)
_DASHED_LINE = re.compile(rb"\n--(.*)")


class Part(msgspec.Struct):
    """A part's headers, and where its body lies in the message."""

    raw: bytes
    head: bytes
    start: int
    end: int
    media_type: str
    charset: str
    boundary: bytes
    encoding: str
    name: str
    is_attachment: bool
    parent_type: str

    @property
    def is_shown(self) -> bool:
        return self.media_type.startswith(("text/", "message/")) and not self.is_attachment

    @property
    def is_message(self) -> bool:
        return self.media_type in ("message/rfc822", "message/global") or self.name.lower().endswith(".eml")

    def decode(self, defects: set[str]) -> tuple[bytes, bytes]:
        """The content, and any footer that follows it unencoded."""
        body = self.raw[self.start : self.end]
        if self.encoding == "base64":
            content, footer, damaged = from_base64(body)
            if damaged:
                defects.add("damaged-base64")
            return content, footer
        if self.encoding != "binary" and not self.is_message and b"\r" in body:
            body = body.replace(b"\r\n", b"\n")
        return from_quoted_printable(body) if self.encoding == "quoted-printable" else body, b""

    def text(self, defects: set[str]) -> str:
        content, footer = self.decode(defects)
        charset = self.charset
        if not charset and self.media_type == "text/html" and (meta := _META_CHARSET.search(content[:2048])):
            charset = meta[1].decode().lower().replace("utf-16", "utf-8")  # WHATWG HTML, 13.2.3.2
        text = to_text(content, charset).removeprefix("\ufeff")
        return f"{text}\n{to_text(footer)}" if footer else text


def describe(raw: bytes, head: bytes, fields: dict[str, str], start: int, parent_type: str = "") -> Part:
    """The part that these fields announce. Its body runs to the end until a boundary says otherwise."""
    content_type, disposition = fields.get("content-type", ""), fields.get("content-disposition", "")
    named = _MEDIA_TYPE.search(content_type.partition(";")[0])
    default = "message/rfc822" if parent_type == "multipart/digest" else "text/plain"  # RFC 2046, 5.1.5
    media_type = named[0].lower() if named else default
    parameters = parse_parameters(content_type)
    name = (disposition and parse_parameters(disposition).get("filename")) or parameters.get("name", "")
    encoding = fields.get("content-transfer-encoding", "").lower()
    return Part(
        raw,
        head,
        start,
        len(raw),
        media_type,
        parameters.get("charset", ""),
        parameters.get("boundary", "").encode().strip() if media_type.startswith("multipart/") else b"",
        next((known for known in ("base64", "quoted-printable", "binary") if known in encoding), ""),
        name and clip(" ".join(decode_words(name).split()), MAX_NAME),
        disposition[:10].lower() == "attachment",
        parent_type,
    )


def leaves(root: Part, defects: set[str]) -> list[Part]:
    """The parts that have content. Of too many, the first and the last."""
    first: list[Part] = []
    last: deque[Part] = deque(maxlen=MAX_PARTS // 2)
    for part in _walk(root, defects) if root.boundary else [root]:
        if part.media_type.startswith("multipart/"):
            defects.add("unused-boundary")
            part = msgspec.structs.replace(part, media_type="text/plain")
        if len(last) == last.maxlen:
            defects.add("too-many-parts")
        if part.start < part.end or part.name:
            (first if len(first) < MAX_PARTS // 2 else last).append(part)
    return [*first, *last]


def _walk(root: Part, defects: set[str]) -> Iterator[Part]:
    """Each line of dashes is looked up among the open multiparts (RFC 2046, 5.1.1)."""
    raw = root.raw
    containers = {root.boundary: root}  # outermost first
    part: Part | None = root
    for line in _DASHED_LINE.finditer(raw, max(root.start - 1, 0)):
        boundary = line[1].strip()
        closes = boundary not in containers
        if closes and not (boundary.endswith(b"--") and (boundary := boundary[:-2]) in containers):
            continue
        if part and (closes or part.boundary != boundary):
            part.end = max(part.start, line.start() - (raw[line.start() - 1] == ord("\r")))
            yield part
        while next(reversed(containers)) != boundary:
            containers.popitem()
        part = None if closes else _next_part(raw, line.end() + 1, containers[boundary].media_type)
        if part and part.boundary:
            containers.setdefault(part.boundary, part)
    if part:
        defects.add("unclosed-boundary")
        yield part


def _next_part(raw: bytes, start: int, parent_type: str) -> Part:
    start = min(start, len(raw))
    dashes = raw.find(b"\n--", start - 1)
    head_end, body_start = split_head(raw, start, len(raw) if dashes < 0 else max(dashes + 1, start))
    head = bounded_head(raw[start:head_end])
    return describe(raw, head, dict(reversed(parse_fields(head))), body_start, parent_type)
