"""Describes an attachment by its content, whatever its name and label claim. Nothing is unpacked."""

import hashlib
import re
import struct

import msgspec

from filterd.message.bounds import MAX_NAME, MAX_PARTS, MAX_ZIP_NAMES, clip, varied
from filterd.message.decoding import to_text

_MARKUP = rb"(?i:(?:\xef\xbb\xbf)?\s*+(?:<\?xml[^>]*>\s*+|<!--.*?-->\s*+){0,4}+<(?:!doctype\s+)?(?:%s)\b)"
_SIGNATURES = {
    "application/pdf": rb"\s*%PDF-",
    "application/zip": rb"PK(?:\x03\x04|\x05\x06|\x07\x08)",
    "application/x-msdownload": rb"MZ",
    "application/x-executable": rb"\x7fELF",
    "application/x-mach-binary": rb"[\xce\xcf]\xfa\xed\xfe",
    "application/x-ms-shortcut": rb"L\0\0\0\x01\x14\x02\0",
    "application/x-ole-storage": rb"\xd0\xcf\x11\xe0",
    "application/onenote": rb"\xe4\x52\x5c\x7b\x8c\xd8",
    "application/rtf": rb"\{\\rt",
    "application/vnd.rar": rb"Rar!\x1a\x07",
    "application/x-7z-compressed": rb"7z\xbc\xaf\x27\x1c",
    "application/gzip": rb"\x1f\x8b",
    "application/x-bzip2": rb"BZh\d1AY",
    "application/x-xz": rb"\xfd7zXZ",
    "application/vnd.ms-cab-compressed": rb"MSCF\0",
    "application/vnd.ms-tnef": rb"\x78\x9f\x3e\x22",
    "application/x-vhd": rb"conectix|vhdxfile",
    "application/x-tar": rb".{257}ustar",
    "application/x-iso9660-image": rb".{32769}(?:CD001|BEA01)",
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/svg+xml": _MARKUP % b"svg",
    "text/html": _MARKUP % b"html|head|body|script|meta|iframe|form|div|table|title|style|a|p",
    "text/x-shellscript": rb"#! ?/",
    "text/calendar": rb"BEGIN:VCALENDAR",
}
_ANY_SIGNATURE = b"|".join(b"(%s)" % signature for signature in _SIGNATURES.values())
_SNIFFED = 64 * 1024
_ZIP_ENTRY = struct.Struct("<8xH18xHHH12x")  # APPNOTE 4.3.12: flags, and three lengths


class Attachment(msgspec.Struct, frozen=True):
    """A file in a message. `real_type` is empty if the content is of no known kind."""

    name: str
    declared_type: str
    real_type: str
    size: int
    sha256: str
    zip_names: tuple[str, ...] = ()
    encrypted: bool = False  # a zip that needs a password


def extension(name: str) -> str:
    return name.rpartition(".")[2].lower()


def examine(name: str, declared_type: str, content: bytes) -> Attachment:
    signature = re.match(_ANY_SIGNATURE, content[:_SNIFFED], re.DOTALL)
    real_type = list(_SIGNATURES)[signature.lastindex - 1] if signature and signature.lastindex else ""
    entries = _zip_entries(content) if real_type == "application/zip" or extension(name) == "zip" else {}
    names = tuple(varied(list(entries), extension, MAX_ZIP_NAMES))
    sha256 = hashlib.sha256(content).hexdigest()
    return Attachment(name, declared_type, real_type, len(content), sha256, names, any(entries.values()))


def _zip_entries(content: bytes) -> dict[str, bool]:
    """Each name, and whether it is encrypted. zipfile has no bound, and refuses a damaged archive whole."""
    entries: dict[str, bool] = {}
    at = len(content)
    for _ in range(MAX_PARTS):
        at = content.rfind(b"PK\x01\x02", 0, at)
        if at < 0:
            break
        if (name_at := at + _ZIP_ENTRY.size) <= len(content):
            flags, length, extra, comment = _ZIP_ENTRY.unpack_from(content, at)
            if length <= 8 * MAX_NAME and content.startswith(b"PK", name_at + length + extra + comment):
                entries[clip(to_text(content[name_at : name_at + length]), MAX_NAME)] = bool(flags & 1)
    return dict(reversed(entries.items()))
