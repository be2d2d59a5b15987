"""`filterd move`."""

import asyncio

import click
from msgspec.structs import replace

from filterd.cli._show import say_state
from filterd.cli.backup import summary
from filterd.config import load_config
from filterd.errors import FilterdError
from filterd.learning.learner import learner_lock
from filterd.pipeline import Pipeline
from filterd.site import Site
from filterd.state import DATABASE
from filterd.store.copying import copy
from filterd.store.database import Store


@click.command("move")
def command() -> None:
    """Copy the state folder's SQLite database into the PostgreSQL database that the config names."""
    site = Site(Pipeline(config := load_config()))
    if not config.database:
        raise FilterdError("set `database: postgresql://…` in the config first")
    if not (old := config.state / DATABASE).exists():
        raise FilterdError(f"there is nothing to move: {old} does not exist")
    say_state(config)
    with learner_lock(config.state) as is_stopped:
        if not is_stopped:
            raise FilterdError(
                "stop filterd on this node first, or mail that it holds meanwhile stays behind"
            )
        counts, position = copy(Store(replace(config, database=None)), site.store, replace_labels=False)
    click.echo(f"Copied {summary(counts)}. {old} is no longer used.")
    asyncio.run(site.reach(position))
    click.echo("The models are rebuilt.")
