"""The forms in which DKIM hashes a message (RFC 6376, 3.4).

dkimpy's relaxed form is quadratic: 16,000 spaces hold it for half a second. On prose it is 10x slower.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

SLICE = 64 << 10  # a thread gives way to the event loop only between calls
_FIELD = re.compile(rb"^([!-9;-~]+)[ \t]*:.*(?:\n[ \t].*)*", re.MULTILINE)
_SPACES = re.compile(rb"  +")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_SIGNATURE_DATA = re.compile(rb"(\A[^:]*+:|;)(\s*+b\s*+=)[^;]*")
Fields = dict[bytes, list[bytes]]


def split_fields(head: bytes) -> Fields:
    """Each whole field of a block with LF line ends, by lower-case name."""
    fields: Fields = defaultdict(list)
    for field in _FIELD.finditer(head):
        fields[field[1].lower()].append(field[0])
    return fields


def signed_head(fields: Fields, names: Iterable[bytes], signature: bytes, relaxed: bool) -> bytes:
    """Section 3.7. Each mention of a name takes the lowest field of that name that is left."""
    left = {name: reversed(same) for name, same in fields.items()}
    left[b"dkim-signature"] = reversed([f for f in fields[b"dkim-signature"] if f is not signature])
    chosen = [field for name in names if name in left and (field := next(left[name], None))]
    chosen.append(_SIGNATURE_DATA.sub(rb"\1\2", signature))
    return b"\n".join(map(_relaxed_field, chosen) if relaxed else chosen).replace(b"\n", b"\r\n")


def _relaxed_field(field: bytes) -> bytes:
    name, _, value = field.partition(b":")
    return name.rstrip().lower() + b":" + _squeezed(value.replace(b"\n", b"")).strip(b" ")


def _squeezed(text: bytes) -> bytes:
    return _SPACES.sub(b" ", text.replace(b"\t", b" "))


def body_hash(raw: bytes, relaxed: bool, algorithm: str) -> tuple[bytes, int]:
    """The digest and the length of a message's canonical body."""
    digest, length = hashlib.new(algorithm), 0
    for piece in _without_last_blank_lines(_slices(raw, relaxed)):
        piece = piece.replace(b"\n", b"\r\n")
        digest.update(piece)
        length += len(piece)
    if length or not relaxed:
        digest.update(b"\r\n")
        length += 2
    return digest.digest(), length


def _slices(raw: bytes, relaxed: bool) -> Iterator[bytes]:
    """The body with LF line ends. A space or CR that ends a slice waits to see what follows it."""
    blank_line = _BLANK_LINE.search(raw)
    held = b""
    for start in range(blank_line.end() if blank_line else len(raw), len(raw), SLICE):
        text = (held + raw[start : start + SLICE]).replace(b"\r\n", b"\n")
        if relaxed:
            text = _squeezed(text).replace(b" \n", b"\n")
        settled = text.removesuffix(b"\r").removesuffix(b" " if relaxed else b"")
        held = text[len(settled) :]
        yield settled
    yield held.rstrip(b" ")


def _without_last_blank_lines(slices: Iterable[bytes]) -> Iterator[bytes]:
    line_ends = 0
    for piece in slices:
        if text := piece.rstrip(b"\n"):
            yield from (b"\n" * min(SLICE, left) for left in range(line_ends, 0, -SLICE))
            yield text
            line_ends = 0
        line_ends += len(piece) - len(text)
