"""The arguments of MAIL and RCPT. A copy is parsed; what is relayed is what the client wrote. Pure."""

import re
from collections.abc import Container
from typing import NamedTuple

# As lenient as Postfix, which hands a proxy filter its client's own words: "<Name <a@b>>", no brackets, tabs.
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_BRACKETED = rf'<((?:{_QUOTED}|\\.|[^<>"\\])*(?:<[^<>]*>)?|[^<>]*)>'
_ARGUMENT = re.compile(rf"(?i:(FROM|TO)) ?: *(?:{_BRACKETED}|((?:{_QUOTED})?[^<> ]+))((?: +[^ ]+)*)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
# Wider than RFC 5321, 4.1.2, but with nothing that another parser could take for a route or a second address.
_PLAIN_MAILBOX = re.compile(r'(?:[^ "(),:;<>@\[\]\\%!]+|"(?:[^"\\@%!]|\\[^@%!])*")@([^@]+)')
_EXTENSION_OF = {
    "BODY": "8BITMIME",
    "RET": "DSN",
    "ENVID": "DSN",
    "NOTIFY": "DSN",
    "ORCPT": "DSN",
    "AUTH": "",
}


class MailPath(NamedTuple):
    written: str  # between the angle brackets; bytes that are no UTF-8 are held as surrogates
    parameters: tuple[str, ...] = ()

    @classmethod
    def parse(cls, keyword: str, argument: str) -> "MailPath | None":
        argument = argument.replace("\t", " ")
        match = None if _CONTROL.search(argument) else _ARGUMENT.fullmatch(argument)
        if not match or match[1].upper() != keyword:
            return None
        return cls(match[2] or match[3] or "", tuple(filter(None, match[4].split(" "))))

    @property
    def address(self) -> str:
        """As rules and history see it, without a source route (RFC 5321, 4.1.1.3)."""
        text = storable(self.written)
        text = text[text.rfind("<") + 1 : -1] if text.endswith(">") else text
        return text.partition(":")[2] or text if text.startswith("@") else text

    @property
    def size(self) -> int:
        """What the client declared (RFC 1870), or 0."""
        sizes = [text[5:] for text in self.parameters if text[:5].upper() == "SIZE="]
        return int(sizes[0]) if sizes and sizes[0].isdecimal() else 0

    def command(self, verb: str, extensions: Container[str]) -> bytes:
        """For a server that has these extensions: it would refuse the parameters of others."""
        line = f"{verb}:<{self.written}>"
        for parameter in self.parameters:
            keyword = parameter.partition("=")[0].upper()
            if _EXTENSION_OF.get(keyword, keyword) in extensions:
                line += f" {parameter}"
        return f"{line}\r\n".encode(errors="surrogateescape")

    def is_within(self, domains: Container[str]) -> bool:
        """Whether this recipient can only mean a mailbox in one of the domains."""
        if not (mailbox := _PLAIN_MAILBOX.fullmatch(storable(self.written))):
            return self.written.lower() == "postmaster"  # RFC 5321, 4.5.1
        domain = domain_key(mailbox[1])
        if not re.fullmatch(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*", domain):
            return False
        return domain in domains or any(
            domain[dot.start() :] in domains for dot in re.finditer(r"\.", domain)
        )


def storable(text: str) -> str:
    """Text from the wire, with the bytes that are no UTF-8 written out as escapes."""
    return text if text.isascii() else text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def domain_key(domain: str) -> str:
    """One spelling of a domain. Python's "idna" codec would merge distinct ones, such as ß and ss."""
    labels = domain.lower().removesuffix(".").split(".") if len(domain) <= 255 else []
    return ".".join(text if text.isascii() else f"xn--{text.encode('punycode').decode()}" for text in labels)
