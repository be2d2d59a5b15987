"""What a verdict changes in a message, for every door. Pure.

    marks = stamp(scan, result, config)
    marks.apply(raw)                      # for a door that passes the bytes on
    marks.headers, marks.drops(name, value), marks.subject(old)    # for one that only instructs a mail server

Changes are spliced into the original bytes: a message is never serialised again.
"""

import re
from base64 import b64encode
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from filterd.config import Config
from filterd.message.message import TAG_HEADER
from filterd.scan import Scan
from filterd.verdict import JUNK_LINE, Header, Result

OUR_NAMES = frozenset({"x-spam-status", "x-spam-flag", "x-filterd-status", "x-filterd-flag", "x-filterd-id"})
WIDTH = 76  # RFC 2047, 2
MAX_WORD = 800  # with its name, inside the 998 of RFC 5322, 2.1.1
MAX_VALUE = 8000
MAX_NAMES = 100

_NAME = re.compile(r"[!-9;-~]{1,100}")
_MBOX_LINES = re.compile(rb"(?:>?From (?![ \t]*:).*\n)*")
_HEAD_START = re.compile(rb"(?:\xef\xbb\xbf)?[!-9;-~]+[ \t]*:")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_FIELD_END = re.compile(rb"\n(?![ \t])")


class Stamp(NamedTuple):
    headers: tuple[tuple[str, str], ...] = ()  # to go on top, in order; values are ASCII, folded with "\n "
    removes: frozenset[str] = frozenset()  # lower-case names
    replaces: tuple[tuple[str, Callable[[str], bool]], ...] = ()  # names that go only with some values
    tag: str = ""  # for the subject

    def drops(self, name: str, value: str) -> bool:
        """Whether an incoming header must go."""
        name = name.strip().lower()
        for replaced, test in self.replaces:
            with suppress(Exception):  # a plugin's fault must not stop the mail
                if name == replaced and test(" ".join(value.split())):
                    return True
        return name in self.removes

    def subject(self, old: str | None) -> str | None:
        """The tagged subject, or None if it stays as it is."""
        old = (old or "").lstrip()
        return f"{self.tag} {old}".rstrip() if self.tag and not old.startswith(self.tag) else None

    def apply(self, raw: bytes) -> bytes:
        """The stamped message, with the line ends that it came with. A file's BOM stays first."""
        mark = BOM_UTF8 if raw.startswith(BOM_UTF8) else b""
        head, rest = self.splice(raw[len(mark) :])
        return b"".join((mark, head, rest))

    def splice(self, raw: bytes) -> tuple[bytes, memoryview]:
        """The stamped message as its new start, and the rest of `raw` without a copy."""
        start, end = head_span(raw)
        newline = b"\n" if (at := raw.find(b"\n", start)) >= 0 and raw[at - 1 : at] != b"\r" else b"\r\n"
        head, headers = b"\n" + raw[start:end], self.headers
        if self.tag and not _fields_named(frozenset({"subject"})).search(head):
            headers += (("Subject", self.tag),)
        added = "".join([f"{name}: {value}\n" for name, value in headers]).encode().replace(b"\n", newline)
        if added and start == end < len(raw) and not raw.startswith((b"\n", b"\r\n"), start):
            added += newline  # or the text would read as a part of our last header
        return b"".join((raw[:start], added, *self._edited(head))), memoryview(raw)[end:]

    def _edited(self, head: bytes) -> Iterator[bytes]:
        """The pieces of a header block that stay. `head` starts with a line end, which is left out."""
        names = self.removes.union([name for name, _ in self.replaces], ["subject"] if self.tag else [])
        position = 1
        for field in _fields_named(names).finditer(head) if names else ():
            end = found.end() if (found := _FIELD_END.search(head, field.end())) else len(head)
            name, value = field[1].decode().lower(), head[field.end() : end]
            if self.drops(name, value.decode(errors="replace")):
                yield head[position : field.start(1)]
                position = end
            elif name == "subject" and self.subject(value.decode(errors="replace")):
                space = b"" if value[:1].isspace() else b" "
                yield b"%s %s%s" % (head[position : field.end()], self.tag.encode(), space)
                position = field.end()
        yield head[position:]


def stamp(scan: Scan, result: Result, config: Config) -> Stamp:
    removes = frozenset() if config.observe else OUR_NAMES
    extra = [_renamed(header) if config.observe else header for header in scan.headers]
    extra = [
        header for header in extra if _NAME.fullmatch(header.name) and header.name.lower() not in OUR_NAMES
    ]
    replaces = tuple((header.name.lower(), header.replaces) for header in extra if header.replaces)
    if scan.message.envelope.local:
        return Stamp((), removes, replaces)
    prefix = "X-Filterd" if config.observe else "X-Spam"
    headers = [(f"{prefix}-Status", _status(f"{prefix}-Status", result, scan.verdict.failures))]
    if result.is_spam:
        headers.append((f"{prefix}-Flag", "YES"))
    headers.append(("X-Filterd-Id", scan.id))
    headers += [(header.name, folded(header.name, header.value)) for header in extra]
    tagged = result.tag_subject and not config.observe
    marks = Stamp(tuple(headers), removes, replaces, config.actions.subject_tag if tagged else "")
    if tagged and marks.subject(next(iter(scan.message.raw_header_values("subject")), None)):
        return marks._replace(headers=(*headers, (TAG_HEADER, marks.tag.strip())))
    return marks


def head_span(raw: bytes) -> tuple[int, int]:
    """Where a mail server would take the header block to start and end, past an mbox From line."""
    start = lines.end() if (lines := _MBOX_LINES.match(raw)) else 0
    if not _HEAD_START.match(raw, start):
        return start, start
    blank_line = _BLANK_LINE.search(raw, start)
    return start, blank_line.start() + 1 if blank_line else len(raw)


def folded(name: str, text: str) -> str:
    """Any text as the value of a header."""
    words: list[str] = []
    for plain, run in groupby(text[:MAX_VALUE].split(), _is_plain):
        joined = " ".join(run)
        words += joined.split() if plain else _encoded(joined)
    return _fold(name, [f" {word}" for word in words])


def _renamed(header: Header) -> Header:
    """An observer's headers must not sway the filter that it runs beside."""
    return Header(f"X-Filterd-{header.name.removeprefix('X-').removeprefix('Filterd-')}", header.value)


def _status(name: str, result: Result, failures: Iterable[str]) -> str:
    answer = "Yes" if result.is_spam else "No"
    start = f" {answer}, score={result.shown_score} required={JUNK_LINE:.1f} tests="
    pieces = _listed(start, result.tests or ["none"])
    return _fold(name, pieces + _listed(" failed=", failures) if failures else pieces)


def _listed(start: str, names: Iterable[str]) -> list[str]:
    """A list with commas, as pieces between which a line may break."""
    pieces: list[str] = []
    for name in list(dict.fromkeys(names))[:MAX_NAMES]:
        name = name[:100]
        pieces += [f"{name},"] if _is_plain(name) else [*(f" {word}" for word in _encoded(name)), " ,"]
    pieces[-1] = pieces[-1][:-1].rstrip()
    pieces[0] = start + pieces[0]
    return pieces


def _is_plain(word: str) -> bool:
    return word.isascii() and word.isprintable() and len(word) <= MAX_WORD and " " not in word


def _encoded(text: str) -> list[str]:
    """Encoded words (RFC 2047) of whole characters, with nothing in them that could end a line."""
    text = "".join(char if char.isprintable() else "?" for char in text)
    return [
        f"=?utf-8?b?{b64encode(text[at : at + 11].encode()).decode()}?=" for at in range(0, len(text), 11)
    ]


def _fold(name: str, pieces: Iterable[str]) -> str:
    value, used = "", len(name) + 1
    for piece in pieces:
        if value and piece and used + len(piece) > WIDTH:
            value, used, piece = value + "\n", 0, f" {piece.lstrip()}"
        value, used = value + piece, used + len(piece)
    return value.lstrip()


@lru_cache(maxsize=64)
def _fields_named(names: frozenset[str]) -> re.Pattern[bytes]:
    return re.compile(rb"\n(?i:(%s))[ \t]*:" % "|".join(map(re.escape, sorted(names))).encode())
