"""The one reading of a message. No bytes make it raise, and each field is computed once, when first used."""

import re
from collections.abc import Callable
from itertools import chain
from typing import Any, Generic, TypeVar

import msgspec
import xxhash

from filterd.envelope import Envelope
from filterd.message import bounds, mime, shrinking
from filterd.message.addresses import Address, parse_addresses
from filterd.message.attachments import Attachment, examine, extension
from filterd.message.content import Content, merge, read_part
from filterd.message.decoding import decode_words
from filterd.message.headers import bounded_head, message_start, parse_fields, split_head
from filterd.message.letters import obfuscated_words
from filterd.message.urls import Url

T = TypeVar("T")

TAG_HEADER = "X-Filterd-Tag"  # says what filterd put before the subject
_IDENTIFYING = ("message-id", "date", "from", "to", "cc", "reply-to")
_SUBJECT_TAGS = re.compile(
    r"(?:(?:\[[^]]*]|\{[^}]*}|\([^)]*\)|\*+[^*]*\*+|\W*(?:spam|junk)\b[^\w\s]*)\s*)*", re.IGNORECASE
)
_QUOTED_FROM = re.compile(rb"\n>>*From ")
_CONTENT_FIELDS = ("subject", "text", "hidden_text", "html", "urls", "attachments", "obfuscated_words")
_HEADER_FIELDS = ("from_", "reply_to", "to", "cc", "headers", "envelope")


class lazy(Generic[T]):
    """functools.cached_property without Python 3.11's lock, by which one large message would stall all."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.name = compute, compute.__name__
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self.name] = self.compute(instance)
        return value


def _end_of_text(raw: bytes, start: int) -> int:
    """Where the trailing white space begins."""
    for end in range(len(raw), start, -1024):
        at = max(end - 1024, start)
        if kept := raw[at:end].rstrip():
            return at + len(kept)
    return start


class Message:
    """A message as its reader sees it."""

    raw: bytes
    envelope: Envelope
    _depth: int
    _defects: set[str]

    def __init__(
        self, raw: bytes, envelope: Envelope | None = None, *, digest: bytes = b"", _depth: int = 0
    ) -> None:
        """Give the original's `digest` with its `scanned` bytes, whose own digest may differ."""
        self.__dict__.update(raw=raw, envelope=envelope or Envelope(), _depth=_depth, _defects=set())
        if digest:
            self.__dict__["digest"] = digest

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"cannot set {name}: every plugin shares this Message")

    def read(self) -> "Message":
        """Does all the work that grows with the message's size. After it, every field is cheap."""
        _ = self.defects, self.digest, self.scanned
        for message in self.attached:
            message.read()
        return self

    @lazy
    def _source(self) -> bytes:
        """The bytes that are read. Lines end in CR alone only if there is no LF."""
        return self.raw if b"\n" in self.raw else self.raw.replace(b"\r", b"\n")

    @lazy
    def _offsets(self) -> tuple[int, int, int]:
        """Where the head starts, the head ends and the body starts."""
        start = message_start(self._source)
        return start, *split_head(self._source, start, len(self._source))

    @lazy
    def head(self) -> bytes:
        """The raw header block, with LF line ends."""
        start, end, _ = self._offsets
        head = self._source[start:end].replace(b"\r", b"")
        if len(head) > bounds.MAX_HEAD:
            self._defects.add("too-many-headers")
        return bounded_head(head)

    @lazy
    def body(self) -> bytes:
        """The start of the raw body, with LF line ends."""
        start = self._offsets[2]
        return self._source[start : start + 2 * bounds.MAX_BODY].replace(b"\r", b"")[: bounds.MAX_BODY]

    @lazy
    def _fields(self) -> list[tuple[str, str]]:
        return parse_fields(self.head)

    @lazy
    def _first(self) -> dict[str, str]:
        return dict(reversed(self._fields))

    @lazy
    def _values(self) -> dict[str, list[str]]:
        values: dict[str, list[str]] = {}
        for name, value in self._fields:
            values.setdefault(name, []).append(value)
        return values

    @lazy
    def headers(self) -> tuple[tuple[str, str], ...]:
        """Each lower-case name with its decoded value, in order."""
        return tuple([(f[0], decode_words(f[1])) if "=?" in f[1] else f for f in self._fields])

    def header(self, name: str) -> str | None:
        value = self._first.get(name.lower())
        return value and decode_words(value)

    def header_values(self, name: str) -> tuple[str, ...]:
        return tuple(map(decode_words, self._values.get(name.lower(), ())))

    def raw_header_values(self, name: str) -> tuple[str, ...]:
        """Unfolded, with encoded words left as they are."""
        return tuple(self._values.get(name.lower(), ()))

    @lazy
    def subject(self) -> str:
        return (self.header("subject") or "").strip()

    @lazy
    def from_(self) -> Address:
        return Address.parse(self._first.get("from", ""))

    @lazy
    def reply_to(self) -> tuple[Address, ...]:
        return self._addresses("reply-to")

    @lazy
    def to(self) -> tuple[Address, ...]:
        return self._addresses("to")

    @lazy
    def cc(self) -> tuple[Address, ...]:
        return self._addresses("cc")

    def _addresses(self, name: str) -> tuple[Address, ...]:
        return tuple(parse_addresses(",".join(self._values[name]))) if name in self._first else ()

    @lazy
    def _root(self) -> mime.Part:
        return mime.describe(self._source, self._first, self._offsets[2])

    @lazy
    def _parts(self) -> list[mime.Part]:
        return mime.leaves(self._root, self._defects)

    @lazy
    def _opened(self) -> dict[int, "Message"]:
        """The attached messages, by where their parts start."""
        parts = [part for part in self._parts if part.is_message]
        limit = bounds.MAX_ATTACHED[self._depth]
        if len(parts) > limit:
            self._defects.add("too-many-messages")
        return {
            part.start: Message(part.decode(self._defects)[0], _depth=self._depth + 1)
            for part in parts[:limit]
        }

    @lazy
    def attached(self) -> tuple["Message", ...]:
        return tuple(self._opened.values())

    @lazy
    def _content(self) -> Content:
        contents = []
        for part in self._parts:
            if part.is_message and part.parent_type == "multipart/report":
                continue  # what a bounce returns is not its sender's words
            if part.is_shown:
                inner = self._opened.get(part.start) if part.is_message else None
                contents.append(inner._content if inner else read_part(part, self._defects))
        return merge(contents, self._defects)

    @property
    def text(self) -> str:
        """What the reader sees, a line for each line or block."""
        return self._content.text

    @property
    def hidden_text(self) -> str:
        return self._content.hidden_text

    @property
    def html(self) -> str:
        return self._content.html

    @property
    def urls(self) -> tuple[Url, ...]:
        return self._content.urls

    @lazy
    def obfuscated_words(self) -> tuple[str, ...]:
        """Disguised words in the subject, the sender's name and the text."""
        return obfuscated_words(f"{self.subject}\n{self.from_.name}\n{self.text}")

    @lazy
    def _files(self) -> list[mime.Part]:
        parts = [part for part in self._parts if part.name or part.is_message or not part.is_shown]
        if len(parts) > bounds.MAX_ATTACHMENTS:
            self._defects.add("too-many-attachments")
        return bounds.varied(parts, lambda part: extension(part.name), bounds.MAX_ATTACHMENTS)

    @lazy
    def attachments(self) -> tuple[Attachment, ...]:
        return tuple(examine(part.name, part.media_type, part.file(self._defects)) for part in self._files)

    @lazy
    def defects(self) -> frozenset[str]:
        """The damage that was read past, and the bounds that were reached."""
        _ = self._content, self.attachments, self.attached
        return frozenset(self._defects)

    @lazy
    def digest(self) -> bytes:
        """The message's identity, which delivery, storage and subject tags leave unchanged."""
        subject = self.subject
        for tag in self.header_values(TAG_HEADER):
            subject = subject.removeprefix(tag).lstrip()
        subject = _SUBJECT_TAGS.sub("", subject, count=1)
        identity = "\0".join([subject, *(self._first.get(name, "") for name in _IDENTIFYING)])
        digest = xxhash.xxh3_128("".join(identity.split()).encode() + b"\0")
        start = self._offsets[2]
        pieces = bounds.slices(self._source, b"\n", start, _end_of_text(self._source, start))
        for piece in chain([b"\n" + next(pieces)], pieces):
            unquoted = _QUOTED_FROM.sub(b"\nFrom ", piece) if b">" in piece else piece
            digest.update(unquoted.replace(b"\r", b""))
        return digest.digest()

    @lazy
    def scanned(self) -> bytes:
        """What is worth storing: the message, or a small one that reads much like it."""
        if len(self.raw) <= bounds.MAX_SCANNED:
            return self.raw
        smaller = shrinking.without_bulk(self._source, self._parts)
        if len(smaller) <= bounds.MAX_SCANNED:
            return smaller
        return shrinking.rewritten(self.head, self._content, self.attachments)

    def as_dict(self) -> dict[str, Any]:
        """Every field, ready for JSON."""
        fields = {name.rstrip("_"): getattr(self, name) for name in _CONTENT_FIELDS + _HEADER_FIELDS}
        return {
            **msgspec.json.decode(msgspec.json.encode(fields)),
            "attached": [message.as_dict() for message in self.attached],
            "defects": sorted(self.defects),
            "size": len(self.raw),
            "digest": self.digest.hex(),
        }
