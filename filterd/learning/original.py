"""A message's headers as they reached the site, without what filters, delivery and mail stores add.

Mail that is reported from a mailbox has all of these, and mail that is scanned has none. A learner that saw
them would tell the two apart, or copy another filter's verdict, and learn nothing about spam.
"""

import re
from functools import lru_cache

from filterd.message import Message

_VERDICTS = (
    "spam|virus|filterd|milter|bogosity|junk|phish|scan|bayes|amavis|barracuda|ironport|proofpoint|forefront"
    "|mimecast|greylist|quarantine|crm114|pyzor|razor|sophos|kaspersky|exchange-organization|^x-(?:asg|dcc|pmx)-"
    "|authentication-results|received-spf"
)
_DELIVERY = (
    "return-path|(?:x-)?(?:delivered|original|envelope)-to|x-envelope-from|delivery-date|(?:x-)?status|lines"
    "|content-length|x-keywords|x-label|x-uu?idl?|x-imap(?:base)?|x-sieve.*|x-mozilla-.*|x-account-key"
    "|x-evolution.*|x-gmail-labels|x-gm-thrid|x-fetchmail.*|x-getmail.*"
)
_ADDED = re.compile(rf"{_VERDICTS}|^(?:{_DELIVERY})\s*$".encode(), re.IGNORECASE)
_PUBLIC_ADDRESS = re.compile(
    rb"[\[( ](?:(?!(?:0|10|127|169\.254|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.)(?:\d{1,3}\.){3}\d{1,3}"
    rb"|(?:IPv6:)?[23][\da-f]{3}:[\da-f:]{3,34})[\]) ]"
)
_SUBJECT_TAGS = re.compile(
    r"[\[{(*]+[^\[\]{}()*]{0,20}\b(?:spam|junk)\b[^\[\]{}()*]{0,20}[\]})*]+:?\s*|^spam:\s*", re.IGNORECASE
)


def original_head(message: Message) -> bytes:
    """A line for each field, unfolded, with the subject decoded."""
    kept = []
    is_local = True  # the topmost Received lines are the site's own hops (RFC 5321, 4.4)
    for field in message.head.replace(b"\n ", b" ").replace(b"\n\t", b" ").split(b"\n"):
        name = _kept_name(field[: field.find(b":", 0, 80) + 1])
        if name == b"received" and is_local:
            is_local = b" with LMTP" in field or not _PUBLIC_ADDRESS.search(field.partition(b" by ")[0])
            if is_local:
                continue
        if name == b"subject":
            field = field[:8] + b" " + original_subject(message).encode(errors="replace")
        if name:
            kept.append(field)
    return b"\n".join(kept)


def original_subject(message: Message) -> str:
    return _SUBJECT_TAGS.sub("", message.subject[:300]).strip()


@lru_cache(maxsize=4096)
def _kept_name(name_and_colon: bytes) -> bytes:
    name = name_and_colon[:-1].lower()
    return b"" if _ADDED.search(name) else name
