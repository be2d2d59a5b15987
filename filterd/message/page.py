"""Renders HTML to the text that shows, the text that does not, and the URLs."""

import re
from collections.abc import Iterator
from typing import cast

import turbohtml
from turbohtml import Comment, Document, Element

from filterd.message.bounds import MAX_TAGS, MAX_TEXT, MAX_URL, slices
from filterd.message.letters import tidy
from filterd.message.styles import remove_hidden
from filterd.message.urls import Kind, Url, make_url, with_scheme

_BLOCKS = (
    "address,article,aside,blockquote,body,br,button,caption,center,dd,div,dl,dt,fieldset,figcaption,footer,"
    "form,h1,h2,h3,h4,h5,h6,header,hr,html,li,main,nav,ol,option,p,pre,section,table,tbody,td,textarea,th,tr,ul"
)
_INLINE = f":not({_BLOCKS}),[hidden]"
_TARGETS: dict[str, tuple[str, Kind]] = {
    "a": ("href", "link"),
    "area": ("href", "link"),
    "iframe": ("src", "link"),
    "img": ("src", "image"),
    "input": ("src", "image"),
    "form": ("action", "form"),
}
_CURSOR = "\ue000"  # a private-use character: where the parser puts it shows what a slice left open
_MAX_REOPENED = 32
_TAGS_AT_ONCE = 8192
_RUN_OF_TAGS = re.compile(rf"[^<]*+(?:<[^<]*+){{1,{_TAGS_AT_ONCE}}}+")
_NOT_A_LINK = re.compile(r"<(?!/?a[\s>])[^<>]*>")


def render(html: str, defects: set[str]) -> Iterator[tuple[str, str, list[Url]]]:
    """Visible text, hidden text and URLs, slice by slice, so that no tree is ever large."""
    sheet, base, reopen = "", "", ""
    pieces = [piece for large in slices(html, "<") for piece in _with_few_tags(large)]
    tags = 0
    for number, piece in enumerate(pieces, 1):
        more = number < len(pieces)
        if more and (tags := tags + piece.count("<")) > MAX_TAGS:
            defects.add("too-many-tags")
            piece, reopen, sheet = _NOT_A_LINK.sub("", piece), "", ""
        page = turbohtml.parse(reopen + piece + _CURSOR * more, positions=False)
        reopen = _left_open(page) if more else ""
        for node in page.select("style,base[href]"):
            sheet, base = (sheet + node.text)[-MAX_TEXT:], base or (node.attr("href") or "")[:MAX_URL]
        page.remove("style,script,title,template,noembed,noframes")
        linked = page.select(",".join(_TARGETS))
        hidden = tidy(remove_hidden(page, sheet))
        urls = [url for link in dict.fromkeys(map(_link, linked)) if (url := _url(*link, base))]
        yield _text(page).replace(_CURSOR, ""), hidden.replace(_CURSOR, ""), urls


def _with_few_tags(html: str) -> list[str]:
    """One tag can make a dozen elements, since the parser reopens unclosed formatting in each block."""
    has_few = len(html) <= _TAGS_AT_ONCE or html.count("<") <= _TAGS_AT_ONCE
    return [html] if has_few else _RUN_OF_TAGS.findall(html)


def _text(page: Document) -> str:
    """With inline tags and comments gone, neighbouring texts merge, and each that is left is a line."""
    page.strip_tags(_INLINE)
    body = page.select_one("body")
    if not body:
        return ""
    for comment in cast("list[Comment]", body.xpath("//comment()")):
        comment.extract()
    body.normalize()
    return tidy(body.strings)


def _link(element: Element) -> tuple[str | None, Kind, str]:
    attribute, kind = _TARGETS[tag := element.tag]
    return element.attr(attribute), kind, element.text if tag == "a" else ""


def _url(target: str | None, kind: Kind, text: str, base: str) -> Url | None:
    if target is None:
        return None
    url = make_url(target, kind, text)
    if url or ":" in target or target.startswith("#"):
        return url
    return make_url(f"{base.rstrip('/')}/{target.lstrip('/')}" if base else with_scheme(target), kind, text)


def _left_open(page: Document) -> str:
    """Start tags that put the next slice where this one ended."""
    node: turbohtml.Node = page
    tags = []
    while len(node):
        node = node[len(node) - 1] if len(node) > 2 or not _only_in_head(node) else node[0]
        if isinstance(node, Element):
            kept = [name for name in ("style", "class", "id", "hidden", "bgcolor") if name in node.attrs]
            written = (f'{name}="{turbohtml.escape((node.attr(name) or "")[:1024])}"' for name in kept)
            tags.append(f"<{node.tag[:100]} {' '.join(written)}>")
    in_comment = isinstance(node, Comment) and node.data.endswith(_CURSOR)
    return "".join(tags[:_MAX_REOPENED]) + "<!--" * in_comment


def _only_in_head(node: turbohtml.Node) -> bool:
    return isinstance(node, Element) and node.tag == "html" and not len(node[len(node) - 1])
