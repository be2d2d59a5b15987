"""Undoes MIME's encodings as forgivingly as a mail client does."""

import binascii
import re
from collections.abc import Iterable, Iterator
from encodings import normalize_encoding
from encodings.aliases import aliases
from functools import lru_cache

import pybase64

from filterd.message.bounds import SLICE, slices

# Clients read these labels as a wider charset (WHATWG Encoding, 4.2).
_WIDER = {
    "ascii": "",
    "latin_1": "cp1252",
    "iso8859_9": "cp1254",
    "iso8859_11": "cp874",
    "tis_620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "big5": "cp950",
    "iso2022_jp": "iso2022_jp_ext",
}
_LABELS = (
    {codec: codec for codec in (*aliases.values(), "koi8_u", "cp874")}
    | aliases
    | {"windows_874": "cp874", "windows_31j": "cp932", "iso_8859_8_i": "iso8859_8"}
)
_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(set(range(256)) - set(_BASE64 + b"="))
_FOOTER = re.compile(
    rb"(?:=|\n\r?(?=\n)|(?=\n(?:--|__)))\s{0,8}\n(?!(?:[A-Za-z0-9+/=]{4})++\r?(?:\n|$))(?=[^\n]{0,80}\S)"
)
_LONGEST_FOOTER = 4096
_MAX_RUNS = SLICE // 16  # in a slice
_LOOSE_SOFT_BREAK = re.compile(rb"=[ \t]++(?=\r?\n)")  # RFC 2045, 6.7 (3)
_WORD = r"=\?([^?\s]*)\?([bBqQ])\?([^?]*)\?="
_ENCODED_WORD = re.compile(_WORD)
_ENCODED_RUN = re.compile(rf"{_WORD}(?:\s*{_WORD})*")


@lru_cache(maxsize=256)
def _codec(label: str) -> str:
    """Only known names reach Python's codec registry, which remembers every name that it is asked."""
    codec = _LABELS.get(normalize_encoding(label.lower()).removeprefix("x_"), "")
    return "" if codec.endswith(("_codec", "rot_13", "mbcs")) else _WIDER.get(codec, codec)


def to_text(data: bytes, charset: str = "") -> str:
    """Text with no usable label is UTF-8 if it can be (RFC 6532), and else Windows-1252."""
    codec = _codec(charset[:40])
    if codec == "utf_7":  # the one codec that lets lone surrogates through
        return data.decode(codec, "replace").encode(errors="replace").decode()
    try:
        return data.decode(codec or "utf-8")
    except (UnicodeError, RuntimeError):  # the ISO 2022 codecs report some bad escapes as the latter
        if codec == "iso2022_jp_ext":
            return _windows_jis(data)
        return data.decode(codec or "cp1252", "replace")


def _windows_jis(data: bytes) -> str:
    """Windows writes NEC's characters, such as ① and ㈱, which only a browser's decoder knows."""
    import turbohtml.detect  # noqa: F401 (registers the codec)

    # That decoder refuses two escapes in a row, which joined encoded words have (WHATWG Encoding, 12.2.1).
    return data.replace(b"\x1b(B\x1b", b"\x1b").decode("whatwg-iso-2022-jp", "replace")


def from_base64(data: bytes, start: int, end: int) -> tuple[bytes, bytes, bool]:
    """The content, any plain footer that a mailing list put after it, and whether there was damage."""
    try:
        return b"".join(_sound_base64(slices(data, b"", start, end))), b"", False
    except binascii.Error:
        footer = _FOOTER.search(data, max(end - _LONGEST_FOOTER, start), end)
    cut = footer.end() if footer else end
    return b"".join(_damaged_base64(slices(data, b"", start, cut))), data[cut:end], True


def _sound_base64(pieces: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for piece in pieces:
        piece = rest + piece.replace(b"\n", b"").replace(b"\r", b"")
        whole = len(piece.rstrip()) // 4 * 4
        yield pybase64.b64decode(piece[:whole], validate=True)
        rest = piece[whole : whole + 4]
    if rest.strip():
        raise binascii.Error


def _damaged_base64(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Some senders pad every line, and so start afresh after each "="."""
    rest = b""
    for piece in pieces:
        *runs, last = (rest + piece.translate(None, _NOT_BASE64)).split(b"=", _MAX_RUNS)
        last = last.replace(b"=", b"")
        whole = len(last) // 4 * 4
        yield b"".join([_unpadded_base64(run) for run in (*runs, last[:whole]) if run])
        rest = last[whole:]
    yield _unpadded_base64(rest)


def _unpadded_base64(run: bytes) -> bytes:
    return binascii.a2b_base64(run[:-1] if len(run) % 4 == 1 else run + b"==")


def from_quoted_printable(data: bytes, start: int, end: int) -> bytes:
    pieces = slices(data, b"=", start, end)
    return b"".join([binascii.a2b_qp(_LOOSE_SOFT_BREAK.sub(b"=", piece)) for piece in pieces])


def decode_words(value: str) -> str:
    """Decodes a header's encoded words (RFC 2047). The result is one line."""
    if "=?" not in value:
        return value
    return _ENCODED_RUN.sub(_decode_run, value).replace("\r", " ").replace("\n", " ")


def _decode_run(run: re.Match[str]) -> str:
    """Neighbours in one charset are joined as bytes, since senders cut characters in two."""
    pieces: list[tuple[str, bytearray]] = []
    for label, encoding, text in _ENCODED_WORD.findall(run[0]):
        charset = label.partition("*")[0].lower()  # RFC 2231, 5
        data = text.encode("ascii" if text.isascii() else _codec(charset[:40]) or "utf-8", "replace")
        data = from_base64(data, 0, len(data))[0] if encoding in "bB" else binascii.a2b_qp(data, header=True)
        if not pieces or pieces[-1][0] != charset or data.startswith((b"\xff\xfe", b"\xfe\xff")):
            pieces.append((charset, bytearray()))
        pieces[-1][1].extend(data)
    return "".join(to_text(bytes(data), charset) for charset, data in pieces)
