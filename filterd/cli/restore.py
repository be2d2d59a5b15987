"""`filterd restore`."""

from pathlib import Path

import click

from filterd.cli._show import summary
from filterd.cli._site import await_rebuild, open_site
from filterd.store import backups


@click.command("restore", short_help="Put a backup back.")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Put a backup's labels in place of the present ones, and add its history and held mail.

    Mail that has been held since stays. filterd may go on serving.
    """
    site = open_site()
    counts, position = backups.restore(site.config, file)
    click.echo(f"Restored {summary(counts)}.")
    await_rebuild(site, position)
