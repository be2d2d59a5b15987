"""`filterd backup`."""

from pathlib import Path

import click

from filterd.cli._show import say_state, summary
from filterd.config import load_config
from filterd.store import backups


@click.command("backup", short_help="Save the state to one private file.")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Write the labels, history and held mail to one private file. filterd may go on serving."""
    say_state(config := load_config())
    click.echo(f"Wrote {summary(backups.write(config, file))} to {file}.")
