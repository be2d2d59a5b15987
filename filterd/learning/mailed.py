"""The labels that mail itself carries: forwarded reports, replies and spam traps. Pure."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from filterd.config import Config
from filterd.errors import FilterdError
from filterd.learning.label import Label, Lesson, Source
from filterd.message import Message
from filterd.scan import Scan


class EmptyReportError(FilterdError):
    """Mail to a report address held no attached message. Trying again would not help."""


class Reply(NamedTuple):
    message_id: str
    user: str
    recipients: frozenset[str]


def _among(address: str, addresses: Sequence[str], config: Config) -> bool:
    return any(config.users.identify(address) == config.users.identify(other) for other in addresses)


def reported_class(recipient: str, config: Config) -> bool | None:
    """True for a spam report address, False for a ham one, None for any other."""
    if _among(recipient, config.reports.spam, config):
        return True
    return False if _among(recipient, config.reports.ham, config) else None


def _author(message: Message, config: Config) -> str:
    """Who a local user is. Never empty, since a report that names no user acts on everyone."""
    return config.users.identify(message.envelope.login or message.envelope.sender or "") or "unknown"


def forwarded_reports(message: Message, config: Config) -> list[tuple[bytes, Label]]:
    classes = {reported_class(recipient, config) for recipient in message.envelope.recipients} - {None}
    if len(classes) > 1:
        raise EmptyReportError("send a report to the spam address or the ham address, not both")
    label = Label(bool(classes.pop()), Source.MAIL, _author(message, config))
    return [(attached.raw, label) for attached in message.attached]


def as_reply(message: Message, config: Config) -> Reply | None:
    # A holiday notice answers spam too (RFC 3834, 5).
    by_machine = (message.header("auto-submitted") or "no").lower() != "no" or not message.envelope.sender
    answered_id = re.search(r"<([^<>]+)>", message.header("in-reply-to") or "")
    if by_machine or not answered_id or not config.learning.automatic:
        return None
    recipients = frozenset(map(config.users.identify, message.envelope.recipients))
    return Reply(answered_id[1], _author(message, config), recipients)


def answered(reply: Reply, candidates: Sequence[Scan], config: Config) -> list[Lesson]:
    """A forward names the Message-ID too, so the reply must go back to whoever wrote to this user."""
    identify = config.users.identify
    return [
        Lesson.of(scan, Label(False, Source.ANSWERED, reply.user))
        for scan in candidates
        if reply.user in map(identify, scan.message.envelope.recipients)
        and any(identify(a.address) in reply.recipients for a in (scan.message.from_, *scan.message.reply_to))
    ][:1]


def trapped(scan: Scan, config: Config) -> Lesson | None:
    if config.reports.traps and config.learning.automatic:
        envelope = scan.message.envelope
        # A bounce to a trap only shows that somebody forged its address.
        if envelope.sender != "" and any(
            _among(r, config.reports.traps, config) for r in envelope.recipients
        ):
            return Lesson.of(scan, Label(True, Source.TRAP))
    return None
