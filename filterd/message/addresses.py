"""Reads address headers (RFC 5322, 3.4), and malformed ones as a client would show them."""

import re

import msgspec

from filterd.message.bounds import MAX_ADDRESSES
from filterd.message.decoding import decode_words
from filterd.message.domains import registered_domain

_TOKEN = re.compile(
    r"""(?P<quoted>(?<!\\)"(?:[^"\\]|\\.)*+"(?!@))
      | (?P<comment>\((?:[^()]|\([^()]*+\))*+\))
      | (?P<angle><[^<>]*+>?)
      | (?P<end>[,;])
      | (?P<word>(?:=\?[^?\s]*\?.\?[^?]*\?=|"[^"]*+"(?=@)|@\[[^][]*+]|[^\s"(<,;:])++:?|:)""",
    re.VERBOSE,
)
_ANGLED = re.compile(r"<[^\s<>@]++@[^\s<>]++>")
_USUAL = re.compile(r'(?:(?:"([^"\\]*)"|([^"(<,;:@]*+))\s*<([^\s<>:]+)>|([^\s"(<,;:]+@[\w.-]+))')


class Address(msgspec.Struct, frozen=True):
    """One mailbox. What is absent is an empty string."""

    name: str = ""
    address: str = ""
    domain: str = ""
    registered_domain: str = ""

    @staticmethod
    def parse(text: str) -> "Address":
        """The first mailbox in an undecoded header value. "Doe, Jo <jo@example.com>" is one mailbox."""
        found = parse_addresses(text)
        for index, mailbox in enumerate(found):
            if mailbox.domain and not index:
                return mailbox
            if mailbox.domain:
                names = filter(
                    None, [*(earlier.name or earlier.address for earlier in found[:index]), mailbox.name]
                )
                return msgspec.structs.replace(mailbox, name=", ".join(names))
        return found[0] if found else Address()


def parse_addresses(value: str) -> list[Address]:
    """Structure is read before encoded words are decoded, so that a name cannot pose as the address."""
    if usual := _USUAL.fullmatch(value):
        return [_address(usual[1] or usual[2] or "", usual[3] or usual[4])]
    mailboxes: list[list[tuple[str | None, str]]] = [[]]
    has_groups = ";" in value
    for token in _TOKEN.finditer(value):
        if token.lastgroup == "end":
            mailboxes.append([])
        elif has_groups and token[0].endswith(":"):
            mailboxes[-1].clear()
        else:
            mailboxes[-1].append((token.lastgroup, token[0]))
    return [_mailbox(tokens) for tokens in mailboxes if tokens][:MAX_ADDRESSES]


def _mailbox(tokens: list[tuple[str | None, str]]) -> Address:
    angles = [token for token in tokens if token[0] == "angle"]
    bare = [token for token in tokens if token[0] == "word" and "@" in token[1] and "=?" not in token[1]]
    commented = [("angle", found) for _, text in tokens if text[0] == "(" for found in _ANGLED.findall(text)]
    usable = [token for token in angles if "@" in token[1]] or bare or commented
    chosen = (usable or angles or [(None, "")])[-1]
    words = [
        re.sub(r"\\(.)", r"\1", text[1:-1]) if kind == "quoted" else text
        for kind, text in tokens
        if kind != "comment" and (kind, text) != chosen
    ]
    comments = [text[1:-1] for kind, text in tokens if kind == "comment" and chosen not in commented]
    address = re.sub(r"^@[^:]*:", "", chosen[1].strip("<> \t"))  # RFC 5322, 4.4: an obsolete route
    return _address(" ".join(words or comments), address)


def _address(name: str, address: str) -> Address:
    local, at, domain = address.rpartition("@")
    domain = domain.lower().strip(". ") if at else ""
    address = f"{local}@{domain}" if at else address
    return Address(decode_words(name).strip(), address, domain, registered_domain(domain))
