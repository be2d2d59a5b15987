"""Finds URLs, and reads each as the browser that opens it would (WHATWG URL)."""

import re
import string
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

import msgspec

from filterd.message.bounds import MAX_NAME, MAX_URL, MAX_URLS, varied
from filterd.message.domains import MAX_HOST, canonical_host, has_known_suffix, registered_domain

Kind = Literal["link", "image", "form", "text"]

_AUTHORITY = re.compile(r"(?:(?:https?|ftp):[/\\]*|[/\\]{2,}|(?=www\.))([^/\\?#]*)", re.IGNORECASE)
_HOSTLESS = ("javascript:", "data:", "file:", "vbscript:")
_REST = r"[^\s<>\"\x00-\x1f\u3001\u3002\uff08\uff09\uff0c\u300c\u300d\u201c\u201d]+"
# Each pattern opens with a literal, which `re` finds many times faster than a choice of letters.
_AFTER_SCHEME = re.compile(rf"://(?i:(?<=(https)://)|(?<=(http)://)|(?<=(ftp)://)){_REST}")
_INSIDE_BARE_HOST = re.compile(rf"\.(?=\w)(?:(?<=[wW]{{3}}\.)|(?=[a-z]{{2,12}}+/)){_REST}")
_HOST_CHARACTERS = string.ascii_letters + string.digits + ".-"
_CLAIM = re.compile(r"[<(\[]?(https?://)?((?:[\w-]+\.)+[\w-]+)(?:[/?#:]\S*)?[>)\].]?", re.IGNORECASE)
_FILE_ENDINGS = (".zip", ".mov", ".md", ".py", ".sh", ".rs", ".so", ".ps")  # top-level domains too


class Url(msgspec.Struct, frozen=True):
    """`text` is what the reader sees of a link, and `text_domain` the registered domain that it claims."""

    url: str
    host: str
    registered_domain: str
    text: str = ""
    text_domain: str = ""
    kind: Kind = "text"


def make_url(target: str, kind: Kind, text: str = "") -> Url | None:
    """None for what leads to no page: a fragment, a mail address, an embedded image."""
    if not target.isprintable():
        target = re.sub(r"^[\0- ]+|[\t\r\n]", "", target)
    target = target.strip()
    if authority := _AUTHORITY.match(target):
        host, domain = _host(authority[1].rpartition("@")[2][-MAX_URL:])
        if not host:
            return None
        if authority.start(1) == 0 or target[0] in "/\\":
            target = "http://" + target[authority.start(1) :]
    elif kind != "image" and target[:11].lower().startswith(_HOSTLESS):
        host = domain = ""
    else:
        return None
    text = text and " ".join(text.strip()[: 8 * MAX_NAME].split())[:MAX_NAME]
    return Url(target[:MAX_URL], host, domain, text, _claimed_domain(text) if "." in text else "", kind)


@lru_cache(maxsize=4096)
def _host(host_and_port: str) -> tuple[str, str]:
    name = host_and_port.partition("]")[0] if host_and_port[:1] == "[" else host_and_port.partition(":")[0]
    host = canonical_host(unquote(name))
    return host, registered_domain(host)


def _claimed_domain(text: str) -> str:
    claim = _CLAIM.fullmatch(text)
    if not claim:
        return ""
    host, domain = _host(claim[2])
    return domain if claim[1] or (has_known_suffix(host) and not host.endswith(_FILE_ENDINGS)) else ""


def with_scheme(target: str) -> str:
    """Clients take example.com/page for a web address, but not index.html."""
    return f"http://{target}" if _claimed_domain(target[:MAX_NAME]) else ""


def urls_in_text(text: str) -> list[Url]:
    """The addresses that a client would turn into links."""
    found = [(match[1] or match[2] or match[3]) + match[0] for match in _AFTER_SCHEME.finditer(text)]
    for match in _INSIDE_BARE_HOST.finditer(text):
        before = text[max(match.start() - MAX_HOST, 0) : match.start()]
        outside = before.rstrip(_HOST_CHARACTERS)
        if not outside.endswith(("/", "@", "_")):
            found.append(with_scheme(_trimmed(before[len(outside) :].lstrip(".-") + match[0])))
    found = varied(list(dict.fromkeys(found)), lambda target: target[:32], 2 * MAX_URLS)
    return [url for target in found if (url := make_url(_trimmed(target), "text"))]


def _trimmed(target: str) -> str:
    """Without the sentence's punctuation. A bracket stays if the address opened it."""
    closers = ("" if "(" in target else ")") + ("" if "[" in target else "]")
    return target.rstrip(".,;:!?'*»" + closers)
