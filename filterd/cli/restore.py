"""`filterd restore`."""

import asyncio
from pathlib import Path

import click

from filterd.cli._show import say_state
from filterd.cli.backup import summary
from filterd.config import load_config
from filterd.learning import bell
from filterd.pipeline import Pipeline
from filterd.site import Site
from filterd.store import backups


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Put a backup's labels in place of the present ones, and add its history and held mail.

    Mail that has been held since stays. filterd may go on serving.
    """
    site = Site(Pipeline(load_config()))
    say_state(site.config)
    counts, position = backups.restore(site.config, file)
    click.echo(f"Restored {summary(counts)}.")
    bell.ring(site.config.state)
    asyncio.run(site.reach(position))
    click.echo("The models are rebuilt.")
