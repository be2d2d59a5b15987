"""`filterd history`."""

from typing import Any

import click

from filterd.cli._show import json_option, print_json_lines, since_option, until_option
from filterd.config import load_config
from filterd.store.database import Store
from filterd.store.search import Search, search
from filterd.text import local_time, printable
from filterd.verdict import Action


@click.command("history")
@click.option("--sender", "--from", metavar="TEXT", help="Part of the envelope sender or the From address.")
@click.option("--recipient", "--to", metavar="TEXT", help="Part of a recipient.")
@click.option("--subject", metavar="TEXT", help="Part of the subject.")
@click.option("--id", metavar="ID", help="An X-Filterd-Id, or the mail server's queue id.")
@click.option("--action", type=click.Choice([action.value for action in Action], case_sensitive=False))
@since_option
@until_option
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True)
@json_option
def command(limit: int, as_json: bool, **wanted: Any) -> None:
    """Search recent mail, newest first."""
    rows = search(Store(load_config()), Search(**wanted), limit)
    if as_json:
        print_json_lines(rows)
        return
    for row in rows:
        fate = f"{row['score']:6.1f} {row['action']:10} {row['outcome']:9}"
        route = f"{row['author'] or row['sender']} -> {','.join(row['recipients'])}"
        click.echo(printable(f"{row['id']}  {local_time(row['time'])} {fate} {route}  {row['subject']}"))
    if not rows:
        click.echo("No message matches.", err=True)
