"""A message's headers as they reached the site, without what filters, delivery and mail stores add."""

import re

from filterd.message import Message

_ADDED = re.compile(
    rb"\n(?:x-(?:spam|filterd|miltered|rspamd|bogosity|virus)[\w-]*|status|content-length|lines"
    rb"|return-path|delivered-to|x-original-to):.*",
    re.IGNORECASE,
)


def original_head(message: Message) -> bytes:
    return _ADDED.sub(b"", b"\n" + message.head.replace(b"\n ", b" ").replace(b"\n\t", b" "))
