"""The first and last step of the commands that change what filterd has learned."""

import asyncio

import click

from filterd.cli._show import say_state
from filterd.config import load_config
from filterd.learning import bell
from filterd.pipeline import Pipeline
from filterd.site import Site
from filterd.store.labels import Position


def open_site() -> Site:
    """Says which state is about to change."""
    site = Site(Pipeline(load_config()))
    say_state(site.config)
    return site


def await_rebuild(site: Site, position: Position) -> None:
    bell.ring(site.config.state)
    asyncio.run(site.reach(position))
    click.echo("The models are rebuilt.")
