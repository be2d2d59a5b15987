"""Builds an envelope from the words of a mail server that only asks filterd for a verdict."""

from collections.abc import Iterable

from filterd.envelope import Envelope
from filterd.smtp.origin import plain_ip


def envelope_as_told(
    sender: str | None,
    recipients: Iterable[str],
    *,
    ip: str | None = None,
    name: str | None = None,
    helo: str | None = None,
    login: str | None = None,
    queue_id: str | None = None,
) -> Envelope:
    return Envelope(
        sender=sender and bare(sender),
        recipients=tuple(filter(None, map(bare, recipients))),
        client_ip=_ip(ip) if ip else None,
        client_name=name if name and name != "unknown" and name[0] != "[" else None,
        helo=helo or None,
        login=login or None,
        queue_id=queue_id or None,
    )


def bare(address: str) -> str:
    return address.strip().removeprefix("<").removesuffix(">")


def _ip(text: str) -> str | None:
    """None for what a mail server says of a local sender, such as "unknown"."""
    try:
        return plain_ip(text.strip("[]"))
    except ValueError:
        return None
