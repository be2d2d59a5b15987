"""What a check found, and the Authentication-Results header that carries it (RFC 8601)."""

import re
from contextlib import suppress
from typing import NamedTuple

_RESULTS = {"none", "pass", "fail", "softfail", "neutral", "policy", "temperror", "permerror"}
_IDENTITIES = {
    "spf": ("smtp.mailfrom", "smtp.helo"),
    "dkim": ("header.d", "header.i"),
    "dmarc": ("header.from",),
}
_PIECE = re.compile(r'\\.|"(?:[^"\\]|\\.)*+"|[^\\"();]+|.', re.DOTALL)
_PAIR = re.compile(r'(?<![\w.-])([\w.-]++)(?:\s*+/\s*+1)?\s*+=\s*+((?:"(?:[^"\\]|\\.)*+"|[^\s"])*+)')
_AUTHSERV_ID = re.compile(r'(?:\s|\([^()\\]*+\))*+"?([^\s;()"]+)')
_HOST = re.compile(r"[\w.-]{1,253}", re.ASCII)


class Check(NamedTuple):
    method: str
    result: str
    domain: str = ""
    is_helo: bool = False  # SPF checked the HELO name, for want of a sender

    def __str__(self) -> str:
        """A domain is the sender's text, so it is left out unless it is a plain name."""
        identity = f" {_IDENTITIES[self.method][self.is_helo]}={self.domain}"
        return f"{self.method}={self.result}{identity if _HOST.fullmatch(self.domain) else ''}"


def domain_of(address: str) -> str:
    """The domain of an address, or a domain itself, as DNS spells it."""
    domain = address.rpartition("@")[2].strip('<>" ').lower().removesuffix(".")
    with suppress(UnicodeError):
        return domain if domain.isascii() or len(domain) > 253 else domain.encode("idna").decode()
    return domain


def authserv_id(value: str) -> str:
    """Who claims to have written the header. Empty if that is missing, buried in comments or encoded."""
    name = _AUTHSERV_ID.match(value)
    return name[1].replace("\\", "").lower().rstrip(".") if name and "=?" not in name[1] else ""


def parse_results(value: str) -> list[Check]:
    """Leaves out what has a version other than 1 (section 2.6)."""
    head, *clauses = _clauses(value.lower())
    checks = []
    for clause in clauses if head.split()[1:] in ([], ["1"]) else ():
        first = _PAIR.match(clause.lstrip())
        method, result = first.groups() if first else ("", "")
        if method in _IDENTITIES and result in _RESULTS:
            properties = dict(_PAIR.findall(clause))
            named = [name for name in _IDENTITIES[method] if domain_of(properties.get(name, ""))]
            domain = domain_of(properties[named[0]]) if named else ""
            checks.append(Check(method, result, domain, named == ["smtp.helo"]))
    return checks


def _clauses(value: str) -> list[str]:
    """Splits at the semicolons outside quotes, and drops comments, which nest."""
    clauses: list[list[str]] = [[]]
    depth = 0
    for piece in _PIECE.findall(value):
        if piece == "(":
            depth += 1
            clauses[-1].append(" ")
        elif depth:
            depth -= piece == ")"
        elif piece == ";":
            clauses.append([])
        else:
            clauses[-1].append(piece)
    return ["".join(pieces) for pieces in clauses]
