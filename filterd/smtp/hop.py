"""The next hop that the config names, for the door and for anyone else with a message to send."""

from contextlib import closing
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
    addresses = (envelope.sender or "", *envelope.recipients)
    paths = [MailPath.parse("TO", f"TO:<{address}>") for address in addresses]
    sender, *recipients = [MailPath(path.written) if path else MailPath("") for path in paths]
    if not recipients or [path.written for path in (sender, *recipients)] != list(addresses):
        raise FilterdError("the message has no recipient, or an address that SMTP cannot carry")
    needs = {"BODY=8BITMIME": not raw.isascii(), "SMTPUTF8": not "".join(addresses).isascii()}
    sender = sender._replace(parameters=tuple(name for name, needed in needs.items() if needed))
    try:
        with closing(open_hop(config)) as hop, closing(hop.begin(sender, {})) as onward:
            replies = await onward.send(recipients, [with_crlf(raw)], junk=False)
    except HopError as error:
        raise TemporaryError(f"{config.smtp.deliver}: {error}") from None
    if refusal := next((reply for reply in replies if not reply.ok), None):
        raise FilterdError(f"{config.smtp.deliver} refused the message: {refusal}")


async def probe(config: Config) -> str:
    """A line on the hop's health, without sending mail. Raises FilterdError if it could take none."""
    try:
        return f"{config.smtp.deliver} {await open_hop(config).probe()}"
    except HopError as error:
        raise TemporaryError(f"{config.smtp.deliver}: {error}") from None
