"""`filterd forget`."""

import asyncio
import shutil

import click

from filterd.cli._site import open_site
from filterd.store.forgetting import forget


@click.command("forget", short_help="Remove what is kept of one person.")
@click.argument("address")
def command(address: str) -> None:
    """Remove one person's reports and the mail kept from or to them, and rebuild the models without it."""
    if not address.strip(" <>"):
        raise click.UsageError("give an address or a login")
    site = open_site()
    gone = forget(site.store, address, site.config.users)
    # What an interrupted IMAP import left may hold their mail.
    for copy in site.config.state.glob("import-*/"):
        shutil.rmtree(copy)
    asyncio.run(site.reach(gone.position))
    click.echo(f"Removed {gone.labels} labels, {gone.history} messages from history and {gone.held} held.")
    if gone.held_for_others:
        click.echo(f"{gone.held_for_others} held for other people stay: see `filterd quarantine list`.")
