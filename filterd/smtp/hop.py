"""The next hop that the config names, for the door and for anyone else with a message to send."""

from contextlib import closing
from itertools import cycle
from pathlib import Path

from xxhash import xxh32_hexdigest

from filterd.config import Config
from filterd.envelope import Envelope
from filterd.errors import FilterdError, TemporaryError
from filterd.smtp.data import with_crlf
from filterd.smtp.maildir import Maildir
from filterd.smtp.paths import MailPath
from filterd.smtp.relay import Relay
from filterd.smtp.replies import HopError


class Refused(FilterdError):
    """The hop did not take a message for the `waiting` recipients. All others have it."""

    def __init__(self, text: str, waiting: tuple[str, ...]) -> None:
        super().__init__(text)
        self.waiting = waiting


def own_mark(config: Config) -> str:
    """Ends our greeting, so that we know ourselves if `deliver` leads back here by another name."""
    return f"filterd {xxh32_hexdigest(f'{config.hostname} {config.state} {config.smtp.listen}'.encode())}"


def open_hop(config: Config) -> Relay | Maildir:
    destination = config.smtp.deliver
    if destination.protocol == "maildir":
        return Maildir(Path(destination.endpoint.path))
    return Relay(config, own_mark(config))


async def deliver(config: Config, raw: bytes, envelope: Envelope) -> None:
    """Returns once the hop has taken `raw`, as it is, for every recipient. Else raises FilterdError."""
    if not envelope.recipients:
        raise FilterdError("the message has no recipient")
    sender, *recipients = map(_path, (envelope.sender or "", *envelope.recipients))
    ascii_only = all(path.written.isascii() for path in (sender, *recipients))
    needs = {"BODY=8BITMIME": not raw.isascii(), "SMTPUTF8": not ascii_only}
    sender = sender._replace(parameters=tuple(name for name, needed in needs.items() if needed))
    try:
        with closing(open_hop(config)) as hop, closing(hop.begin(sender, {})) as onward:
            answers = {recipient: await onward.add(recipient) for recipient in dict.fromkeys(recipients)}
            if accepted := [recipient for recipient, reply in answers.items() if reply.ok]:
                replies = await onward.send(accepted, [with_crlf(raw)], junk=False)
                answers.update(zip(accepted, cycle(replies)))  # only LMTP answers for each
    except HopError as error:
        raise TemporaryError(f"{config.smtp.deliver}: {error}") from None
    if refusals := {recipient.written: reply for recipient, reply in answers.items() if not reply.ok}:
        recipient, reply = next(iter(refusals.items()))
        raise Refused(f"{config.smtp.deliver} refused the message for {recipient}: {reply}", tuple(refusals))


async def probe(config: Config) -> str:
    """A line on the hop's health, without sending mail. Raises FilterdError if it could take none."""
    try:
        return f"{config.smtp.deliver} {await open_hop(config).probe()}"
    except HopError as error:
        raise TemporaryError(f"{config.smtp.deliver}: {error}") from None


def _path(address: str) -> MailPath:
    if MailPath.parse("TO", f"TO:<{address}>") != MailPath(address):
        raise FilterdError(f"SMTP cannot carry the address {address!r}")
    return MailPath(address)
