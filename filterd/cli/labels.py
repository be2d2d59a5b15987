"""`filterd labels`."""

import asyncio
from collections.abc import Sequence

import click

from filterd.cli._show import json_option, print_json_lines, since_option, until_option
from filterd.cli._site import await_rebuild, open_site
from filterd.config import load_config
from filterd.errors import FilterdError
from filterd.mailboxes import read_mail
from filterd.message import Message
from filterd.store import labels
from filterd.store.database import Store
from filterd.text import local_time, printable

_reporter_option = click.option("--reporter", "--user", metavar="USER", help="Only this user's labels.")


@click.group("labels")
def command() -> None:
    """See what filterd was taught, and take it back."""


@command.command("list")
@json_option
@_reporter_option
@since_option
@until_option
def list_labels(as_json: bool, reporter: str | None, since: float | None, until: float | None) -> None:
    """Print the label log, oldest first."""
    config = load_config()
    selection = labels.Selection(
        reporter=reporter and config.users.identify(reporter), since=since, until=until
    )
    rows = labels.listing(Store(config), selection)
    if as_json:
        return print_json_lines(rows)
    for row in rows:
        who = f"{row['source']} {row['reporter'] or ''}"
        what = f"{row['from']}  {row['subject']}"
        click.echo(
            printable(f"{row['number']:>6}  {local_time(row['time'])}  {row['label']:4}  {who:10}  {what}")
        )
    return None


@command.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--id", "scan_id", metavar="ID", help="The labels of the message with this X-Filterd-Id.")
@click.option("--number", "numbers", type=int, multiple=True, help="A label's number in `labels list`.")
@_reporter_option
@since_option
@until_option
def undo(
    paths: Sequence[str],
    scan_id: str | None,
    numbers: Sequence[int],
    reporter: str | None,
    since: float | None,
    until: float | None,
) -> None:
    """Take back the labels that match everything given, and rebuild the models without them."""
    site = open_site()
    digests = [Message(mail.raw).digest for path in paths for mail in read_mail(path)]
    if paths and not digests:
        raise FilterdError("no message was found there")
    if scan_id and not any(labels.listing(site.store, labels.Selection(scan_id=scan_id))):
        digests, scan_id = [*digests, asyncio.run(site.find(scan_id)).message.digest], None
    user = site.config.users.identify(reporter) if reporter else None
    selection = labels.Selection(numbers, digests, scan_id or None, user, since, until)
    if not (numbers or digests or scan_id or user or since or until):
        raise click.UsageError("say which labels: a PATH, --id, --number, --reporter, --since or --until")
    count, position = asyncio.run(site.undo(selection))
    click.echo(f"Took back {count} label{'s' * (count != 1)}.")
    if count:
        await_rebuild(site, position)


@command.command()
def rebuild() -> None:
    """Replay the whole log into fresh models. Mail is scanned with the old ones meanwhile."""
    site = open_site()
    await_rebuild(site, labels.demand_rebuild(site.store))
