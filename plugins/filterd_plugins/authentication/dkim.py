"""Verifies a message's DKIM signatures (RFC 6376), RSA and Ed25519 (RFC 8463).

dkimpy reads the tags and does the RSA. Its own verifier takes a DNS failure for a bad signature, passes text
added after l=, and hashes the body again for each signature, in quadratic time (see `canonical`).
"""

import asyncio
import hashlib
from base64 import b64decode
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from dkim import crypto
from dkim.util import InvalidTagValueList, parse_tag_value
from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey

from filterd import Message, Resolver, registered_domain
from filterd_plugins.authentication import canonical
from filterd_plugins.authentication.results import domain_of

MAX_SIGNATURES = 10
CLOCK_SKEW = 300
RSA_BITS = range(1024, 8193)  # RFC 8301, 3.2
_ALGORITHMS = (b"rsa-sha256", b"rsa-sha1", b"ed25519-sha256")
_FORMS = {b"simple": False, b"relaxed": True}
_MALFORMED = (ValueError, LookupError, InvalidTagValueList, crypto.UnparsableKeyError)


class Signature:
    """One DKIM-Signature field. It is not `valid` if it breaks section 6.1.1."""

    def __init__(self, field: bytes) -> None:
        self.field, self.domain = field, ""
        try:
            self.valid = self._read(parse_tag_value(field.partition(b":")[2]))
        except _MALFORMED:
            self.valid = False

    def _read(self, tags: dict[bytes, bytes]) -> bool:
        self.domain = domain_of(tags[b"d"].decode())
        self.identity = domain_of(tags.get(b"i", tags[b"d"]).decode())
        self.key_name = f"{tags[b's'].decode()}._domainkey.{self.domain}"
        self.key_type, self.hash = tags[b"a"].decode().lower().split("-")
        head, _, body = tags.get(b"c", b"simple").lower().partition(b"/")
        self.relaxed_head, self.relaxed_body = _FORMS[head], _FORMS[body or b"simple"]
        self.names = _listed(tags[b"h"])
        self.data, self.body_hash = b64decode(tags[b"b"]), b64decode(tags[b"bh"])
        self.length = int(tags[b"l"]) if b"l" in tags else None
        self.expires = int(tags[b"x"]) if b"x" in tags else None
        return (
            tags[b"v"] == b"1"
            and tags[b"a"].lower() in _ALGORITHMS
            and b"from" in self.names
            and b"@" not in tags[b"d"]
            and f".{self.identity}".endswith(f".{self.domain}")
        )


class Verifier:
    """Holds what the signatures of one message share."""

    def __init__(self, message: Message, resolver: Resolver) -> None:
        self.message, self.resolver = message, resolver
        signed = message.raw_header_values("dkim-signature")
        self.fields = canonical.split_fields(message.head if signed else b"")
        self._body_hashes: dict[tuple[bool, str], tuple[bytes, int]] = {}
        self._hashing = asyncio.Lock()

    def signatures(self, author: str) -> list[Signature]:
        """The author's come first, so that others cannot push them past the limit."""
        found = map(Signature, self.fields[b"dkim-signature"])
        owner = registered_domain(author)
        return sorted(found, key=lambda each: registered_domain(each.domain) != owner)[:MAX_SIGNATURES]

    async def verify(self, signature: Signature) -> str:
        """The result word (RFC 8601, 2.7.1). Raises DnsError."""
        if not signature.valid:
            return "permerror"
        if signature.expires is not None and signature.expires < self.message.envelope.arrived - CLOCK_SKEW:
            return "policy"
        records = await self.resolver.lookup(signature.key_name, "TXT")
        strict = signature.identity == signature.domain
        keys = (_key(record, signature.key_type, signature.hash, strict) for record in records)
        if not (signed_by_key := next(filter(None, keys), None)):
            return "permerror"
        head = canonical.signed_head(self.fields, signature.names, signature.field, signature.relaxed_head)
        if not signed_by_key(hashlib.new(signature.hash, head), signature.data):
            return "fail"
        digest, length = await self._body_hash(signature.relaxed_body, signature.hash)
        # Sections 8.2 and 8.15: anybody can add text after l=, or another From above the signed one.
        text_added = signature.length is not None and signature.length < length
        if text_added or len(self.fields[b"from"]) > 1:
            return "policy"
        return "pass" if digest == signature.body_hash else "fail"

    async def _body_hash(self, *form: Any) -> tuple[bytes, int]:
        raw = self.message.raw
        async with self._hashing:
            if form not in self._body_hashes:
                self._body_hashes[form] = (
                    await asyncio.to_thread(canonical.body_hash, raw, *form)
                    if len(raw) > canonical.SLICE
                    else canonical.body_hash(raw, *form)
                )
        return self._body_hashes[form]


def _listed(value: bytes) -> list[bytes]:
    return [item.strip() for item in value.lower().split(b":")]


@lru_cache(maxsize=256)
def _key(
    record: str, key_type: str, hash_name: str, same_domain: bool
) -> Callable[[Any, bytes], bool] | None:
    """A test of a hash against a signature, if the record holds a key fit for it (section 3.6.1)."""
    try:
        tags = parse_tag_value(record.encode())
        fit = (
            tags.get(b"v", b"DKIM1") == b"DKIM1"
            and tags.get(b"k", b"rsa").lower() == key_type.encode()
            and hash_name.encode() in _listed(tags.get(b"h", hash_name.encode()))
            and {b"*", b"email"} & set(_listed(tags.get(b"s", b"*")))
            and (same_domain or b"s" not in _listed(tags.get(b"t", b"")))
        )
        return (_rsa if key_type == "rsa" else _ed25519)(b64decode(tags[b"p"])) if fit else None
    except (*_MALFORMED, AssertionError):  # dkimpy asserts on some damaged keys
        return None


def _rsa(data: bytes) -> Callable[[Any, bytes], bool]:
    key = crypto.parse_public_key(data)
    # A huge exponent would hold the loop for seconds.
    if key["modulus"].bit_length() not in RSA_BITS or key["publicExponent"].bit_length() > 64:
        raise ValueError("the key's size is out of bounds")
    return lambda hashed, signed: (
        len(signed) <= len(data) and crypto.RSASSA_PKCS1_v1_5_verify(hashed, signed, key)
    )


def _ed25519(data: bytes) -> Callable[[Any, bytes], bool]:
    key = VerifyKey(data)

    def verify(hashed: Any, signed: bytes) -> bool:
        try:
            return bool(key.verify(hashed.digest(), signed))
        except (BadSignatureError, ValueError):
            return False

    return verify
