"""Makes a small message that reads like a large one, for the label log and the history to keep."""

import html
import re
from collections.abc import Iterator
from urllib.parse import quote

import pybase64

from filterd.message.attachments import Attachment
from filterd.message.bounds import MAX_SCANNED, MAX_TEXT, MAX_URLS, clip, varied
from filterd.message.content import Content
from filterd.message.mime import Part
from filterd.message.urls import Url

_KEPT = 4096  # of each end of a file: the start tells its type, and the end lists a zip's names
_MIME_FIELD = re.compile(
    rb"^content-(?:type|transfer-encoding|disposition)[ \t]*:.*\n?(?:[ \t].*\n?)*", re.I | re.M
)
_TAGS = {"link": '<a href="{}">{}</a>', "image": '<img src="{}">{}', "form": '<form action="{}">{}</form>'}


def without_bulk(raw: bytes, parts: list[Part]) -> bytes:
    """The message with the middle of each file cut out. Most large mail needs no more."""
    pieces, start = [], 0
    for part in parts:
        if not part.is_shown and part.end - part.start > 3 * _KEPT:
            # Whole lines go, so that base64 stays in step.
            cut = raw.rfind(b"\n", part.start, part.start + _KEPT) + 1 or part.start + _KEPT
            pieces.append(raw[start:cut])
            start = raw.find(b"\n", part.end - _KEPT, part.end) + 1 or part.end
    return b"".join([*pieces, raw[start:]])


def rewritten(head: bytes, content: Content, attachments: tuple[Attachment, ...]) -> bytes:
    """A new message made from the reading: its headers, its text and links, and empty files of its names."""
    head = _MIME_FIELD.sub(b"", head).rstrip(b"\n") + b"\nContent-Type: multipart/mixed; boundary=part\n"
    scale = 1
    while True:
        parts = [_text_part(content, scale), *map(_file_part, attachments[: 2 * len(attachments) // scale])]
        message = head.lstrip() + "".join(f"\n--part\n{part}" for part in parts).encode() + b"\n--part--\n"
        if len(message) <= MAX_SCANNED:
            return message
        scale *= 2


def _text_part(content: Content, scale: int) -> str:
    text, media_type = clip(content.text, MAX_TEXT // scale), "text/plain"
    if content.html:
        urls = varied(content.urls, lambda url: url.registered_domain, MAX_URLS // scale)
        hidden = html.escape(clip(content.hidden_text, MAX_TEXT // scale), quote=False)
        text = f"<div hidden>{hidden}</div>{''.join(_with_links(text, urls))}".replace("\n", "<br>")
        media_type = "text/html"
    encoded = pybase64.encodebytes(text.encode()).decode()
    return f"Content-Type: {media_type}; charset=utf-8\nContent-Transfer-Encoding: base64\n\n{encoded}"


def _with_links(text: str, urls: list[Url]) -> Iterator[str]:
    """The text as HTML, with each link around the words that it had."""
    start = 0
    for url in urls:
        if url.kind == "text" and url.url.removeprefix("http://") in text:
            continue
        at = text.find(url.text, start)
        words, at = (url.text, at) if at >= 0 else ("", start)
        yield html.escape(text[start:at], quote=False)
        yield _TAGS.get(url.kind, _TAGS["link"]).format(html.escape(url.url), html.escape(words))
        start = at + len(words)
    yield html.escape(text[start:], quote=False)


def _file_part(file: Attachment) -> str:
    disposition = f"attachment; filename*=utf-8''{quote(file.name)}"
    return f"Content-Type: {file.declared_type}\nContent-Disposition: {disposition}\n\n "
