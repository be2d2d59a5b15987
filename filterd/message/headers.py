"""Finds a header block, and splits it into fields and their parameters."""

import re
from contextlib import suppress
from urllib.parse import unquote_to_bytes

from filterd.message.bounds import MAX_HEAD, MAX_HEADER, slices
from filterd.message.decoding import decode_words, to_text

_LEAD_IN = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*\n(?=[!-9;-~]+:|From ))?(?:>?From (?![ \t]*:).*\n)*")
_FIELD_START = re.compile(rb"[!-9;-~]+[ \t]*:")
_FIELD_END = re.compile(rb"\n(?![ \t])")
_STRAY_LINE = re.compile(rb"\n(?![!-9;-~]+[ \t]*:|[\w*-]+=)(?=\S)")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_WHOLE_FIELDS = re.compile(rb".*(?=\n[^ \t])", re.DOTALL)
_FIELD = re.compile(r"\n([!-9;-~]++)[ \t]*+:[ \t]*+(?:\n[ \t]++)*+(.*+(?:\n[ \t].*+)*+)")
_PARAMETER = re.compile(r'[;\s]([\w-]+)(?:\*(\d{1,4}))?(\*?)\s*=\s*(?:"((?:[^"\\]++|\\.)*+)"?|([^;]*))')
_LEGACY_CHARSET = re.compile(rb'(?im)^content-type:.*?charset="?(?!utf|iso-2022)([\w-]+)')
_ESSENTIAL = (
    b"content-type content-transfer-encoding content-disposition from subject to cc reply-to date message-id"
).split()


def message_start(raw: bytes) -> int:
    """Where the message begins, past what saving it may have put first: a BOM, an mbox From line."""
    match = _LEAD_IN.match(raw)
    return match.end() if match else 0


def split_head(raw: bytes, start: int, end: int) -> tuple[int, int]:
    """Where the header block ends and the body starts. Text that opens with no field is all body."""
    if not _FIELD_START.match(raw, start, end):
        blank = 1 if raw.startswith(b"\n", start) else 2 * raw.startswith(b"\r\n", start)
        return start, min(start + blank, end)
    blank_line = _BLANK_LINE.search(raw, start, end)
    head_end, body_start = (blank_line.start() + 1, blank_line.end()) if blank_line else (end, end)
    # If the block ends in prose, the sender left out the blank line. Stray text would spoil base64, though.
    ends_in_prose = _STRAY_LINE.match(raw, raw.rfind(b"\n", start, head_end - 1), head_end)
    is_encoded = ends_in_prose and blank_line and b"base64" in raw[start:head_end].lower()
    if ends_in_prose and not is_encoded and (stray := _STRAY_LINE.search(raw, start, head_end)):
        return stray.end(), stray.end()
    return head_end, body_start


def bounded_head(head: bytes) -> bytes:
    """The block with LF line ends. Of an oversized one: its start, and the fields that a client uses."""
    head = head.replace(b"\r", b"")
    if len(head) <= MAX_HEAD:
        return head
    whole_fields = _WHOLE_FIELDS.match(head, 0, MAX_HEAD // 2)
    kept = whole_fields[0] if whole_fields else b""
    lower = b"\n" + head.lower()
    found = sorted(lower.find(b"\n%s:" % name, len(kept)) for name in _ESSENTIAL)
    return b"\n".join(filter(None, [kept, *(_squeezed_field(head, at) for at in found if at >= 0)])) + b"\n"


def _squeezed_field(head: bytes, start: int) -> bytes:
    end = _FIELD_END.search(head, start)
    pieces = slices(head[start : end.start() if end else None], b" ")
    field = b" ".join(filter(None, (b" ".join(piece.split()) for piece in pieces)))
    half = MAX_HEADER // 2
    return field if len(field) <= MAX_HEADER else field[:half] + field[-half:]


def parse_fields(head: bytes) -> list[tuple[str, str]]:
    """Lower-case names with unfolded values, encoded words intact. A line that is no field is skipped."""
    text = _head_text(head)
    return [(name.lower(), value.replace("\n", "").rstrip()) for name, value in _FIELD.findall("\n" + text)]


def _head_text(head: bytes) -> str:
    """Clients read a line that is not UTF-8 in the charset of the body."""
    with suppress(UnicodeError):
        return head.decode()
    head = head.replace(b"\n ", b" ").replace(b"\n\t", b"\t")
    declared = _LEGACY_CHARSET.search(head)
    lines = []
    for line in head.split(b"\n"):
        try:
            lines.append(line.decode())
        except UnicodeError:
            lines.append(to_text(line, declared[1].decode() if declared else ""))
    return "\n".join(lines)


def parse_parameters(value: str) -> dict[str, str]:
    """The parameters of a Content-Type or Content-Disposition, with RFC 2231's pieces put together."""
    plain: dict[str, str] = {}
    extended: dict[str, dict[int, tuple[str, bool]]] = {}
    for name, number, star, quoted, bare in _PARAMETER.findall(value):
        text = re.sub(r'\\(["\\])', r"\1", quoted) if "\\" in quoted else quoted or bare.strip()
        if number or star:
            extended.setdefault(name.lower(), {})[int(number or 0)] = text, bool(star)
        else:
            plain.setdefault(name.lower(), text)
    return plain | {name: _join_pieces(pieces) for name, pieces in extended.items()}


def _join_pieces(pieces: dict[int, tuple[str, bool]]) -> str:
    charset, data = "", b""
    for _, (text, encoded) in sorted(pieces.items()):
        if encoded and not data and text.count("'") >= 2:
            charset, _, text = text.split("'", 2)
        data += unquote_to_bytes(text) if encoded else text.encode()
    return decode_words(to_text(data, charset))
