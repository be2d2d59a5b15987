"""`filterd quarantine`."""

from collections.abc import Callable, Sequence

import click

from filterd.api import Filter
from filterd.cli._show import explanation, json_option, print_json_lines, say_state
from filterd.config import Config, load_config
from filterd.errors import FilterdError
from filterd.release import release
from filterd.store import quarantine
from filterd.store.database import Store
from filterd.text import local_time, printable

_ids_argument = click.argument("ids", nargs=-1, required=True, metavar="ID...")


@click.group("quarantine")
def command() -> None:
    """See held mail, and release or delete it."""


@command.command("list")
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option("--limit", type=click.IntRange(1), help="Only the newest so many.")
@json_option
def list_held(words: Sequence[str], limit: int | None, as_json: bool) -> None:
    """List held mail, newest first. Each WORD must be in an address or the subject."""
    config = load_config()
    rows = quarantine.listing(Store(config), limit, " ".join(words))
    if as_json:
        print_json_lines({**row, "expires": row["time"] + config.quarantine.keep} for row in rows)
        return
    for row in rows:
        what = f"{row['author']} -> {','.join(row['recipients'])}  {row['subject']}"
        click.echo(printable(f"{row['id']}  {local_time(row['time'])} {row['score']:6.1f}  {what}"))
    if not rows:
        click.echo("No held message matches." if words else "Nothing is held.", err=True)


@command.command()
@click.argument("scan_id", metavar="ID")
@click.option("--raw", is_flag=True, help="Print the message's own bytes.")
@json_option
def show(scan_id: str, raw: bool, as_json: bool) -> None:
    """Print a held message's text, and why it is held."""
    config = load_config()
    if not (held := quarantine.by_id(Store(config), scan_id)):
        raise quarantine.not_held(scan_id)
    message, envelope = held.message, held.message.envelope
    about = {
        "id": held.id,
        "time": local_time(envelope.arrived),
        "expires": local_time(envelope.arrived + config.quarantine.keep),
        "sender": envelope.sender,
        "to": ", ".join(envelope.recipients),
        "from": message.header("from"),
        "subject": message.subject,
        "files": ", ".join(file.name for file in message.attachments),
    }
    if raw:
        click.echo(message.raw, nl=False)
    elif as_json:
        print_json_lines([{**about, **held.verdict.as_dict(), "text": message.text}])
    else:
        head = [printable(f"{name}: {value}") for name, value in about.items() if value]
        text = map(printable, message.text.splitlines())
        click.echo("\n".join([*head, "", explanation("Held", held.verdict), "", *text]))


@command.command("release")
@_ids_argument
@json_option
def release_held(ids: Sequence[str], as_json: bool) -> None:
    """Deliver held mail to its recipients, and teach it as ham."""
    with Filter() as spam_filter:
        site = spam_filter.site
        _for_each(site.config, ids, lambda each: spam_filter.run(release(site, each)), "released", as_json)


@command.command()
@_ids_argument
@json_option
def delete(ids: Sequence[str], as_json: bool) -> None:
    """Delete held mail for good."""
    config = load_config()
    store = Store(config)
    _for_each(config, ids, lambda each: quarantine.delete(store, each), "deleted", as_json)


def _for_each(
    config: Config, ids: Sequence[str], act: Callable[[str], None], done: str, as_json: bool
) -> None:
    """One failure does not stop the others."""
    failures = []
    if not as_json:
        say_state(config)
    for scan_id in ids:
        try:
            act(scan_id)
        except FilterdError as error:
            failures.append(str(error))
            continue
        if as_json:
            print_json_lines([{"id": scan_id, "outcome": done}])
        else:
            click.echo(f"{done.capitalize()} {scan_id}.")
    if failures:
        raise FilterdError("\n".join(failures))
