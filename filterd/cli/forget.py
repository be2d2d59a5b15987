"""`filterd forget`."""

import asyncio
import shutil

import click

from filterd.cli._show import say_state
from filterd.config import load_config
from filterd.pipeline import Pipeline
from filterd.site import Site
from filterd.store.forgetting import forget


@click.command("forget")
@click.argument("address")
def command(address: str) -> None:
    """Remove one person's reports and the mail kept from or to them, and rebuild the models without it."""
    if not address.strip(" <>"):
        raise click.UsageError("give an address or a login")
    site = Site(Pipeline(load_config()))
    say_state(site.config)
    gone = forget(site.store, address, site.config.users)
    for copy in site.config.state.glob(
        "import-*/"
    ):  # of an interrupted IMAP import, which may hold their mail
        shutil.rmtree(copy)
    asyncio.run(site.reach(gone.position))
    click.echo(f"Removed {gone.labels} labels, {gone.history} messages from history and {gone.held} held.")
    if gone.held_for_others:
        click.echo(f"{gone.held_for_others} held for other people stay: see `filterd quarantine list`.")
