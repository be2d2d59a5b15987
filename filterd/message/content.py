"""Puts together what a message's shown parts say."""

from collections.abc import Iterator

import msgspec

from filterd.message.bounds import (
    MAX_HTML,
    MAX_TEXT,
    MAX_URLS,
    SLICE,
    clip,
    clip_pieces,
    ends,
    lines,
    share,
    slices,
    varied,
)
from filterd.message.letters import tidy
from filterd.message.mime import Part
from filterd.message.urls import Url, urls_in_text


class Content(msgspec.Struct, frozen=True):
    text: str = ""
    hidden_text: str = ""
    html: str = ""
    urls: tuple[Url, ...] = ()


def read_part(part: Part, defects: set[str]) -> Content:
    source = part.text(defects)
    if part.media_type == "text/html":
        from filterd.message.page import render  # the HTML parser is slow to import

        html = clip(source.replace("\r", "") if "\r" in source else source, MAX_HTML)
        rendered = render(source, defects)
    else:
        html, rendered = "", ((tidy(piece.splitlines()), "", []) for piece in _plain_slices(source))
    texts, all_hidden = [], ""
    urls: list[Url] = []
    for text, hidden_text, linked in rendered:
        texts += [text] if text else []
        all_hidden = ends(lines(all_hidden, hidden_text), MAX_TEXT)
        targets = {url.url for url in linked}
        urls = _bounded(
            [*urls, *linked, *(url for url in urls_in_text(text) if url.url not in targets)], defects
        )
    return Content(_joined(texts, defects), all_hidden, html, tuple(urls))


def _joined(texts: list[str], defects: set[str]) -> str:
    if sum(map(len, texts)) + len(texts) - 1 <= MAX_TEXT:
        return "\n".join(texts)
    defects.add("too-much-text")
    return clip_pieces(texts, MAX_TEXT)


def _plain_slices(text: str) -> Iterator[str]:
    for piece in slices(text, "\n"):
        yield from slices(piece, "") if len(piece) > 2 * SLICE else [piece]  # one endless line


def _bounded(urls: list[Url], defects: set[str]) -> list[Url]:
    urls = list(dict.fromkeys(urls))
    if len(urls) > MAX_URLS:
        defects.add("too-many-urls")
    return varied(urls, lambda url: url.registered_domain, MAX_URLS)


def merge(contents: list[Content], defects: set[str]) -> Content:
    """HTML comes first, as clients prefer it. A plain alternative follows only if its words differ."""
    if len(contents) == 1:
        return contents[0]
    contents = sorted(contents, key=lambda content: not content.html)
    texts: dict[str, str] = {}
    for content in contents:
        texts.setdefault(content.text.replace("\n", " "), content.text)
    linked = {url.url for content in contents for url in content.urls if url.kind != "text"}
    urls = [
        url for content in contents for url in content.urls if url.kind != "text" or url.url not in linked
    ]
    return Content(
        share(list(texts.values()), MAX_TEXT),
        share([content.hidden_text for content in contents], MAX_TEXT),
        share([content.html for content in contents], MAX_HTML),
        tuple(_bounded(urls, defects)),
    )
