"""`filterd move`."""

import click
from msgspec.structs import replace

from filterd.cli._show import summary
from filterd.cli._site import await_rebuild, open_site
from filterd.errors import FilterdError
from filterd.learning.learner import learner_lock
from filterd.state import DATABASE
from filterd.store.copying import copy
from filterd.store.database import Store


@click.command("move", short_help="Move the database from SQLite to PostgreSQL.")
def command() -> None:
    """Copy the state folder's SQLite database into the PostgreSQL database that the config names."""
    site = open_site()
    config = site.config
    if not config.database:
        raise FilterdError("set `database: postgresql://…` in the config first")
    if not (old := config.state / DATABASE).exists():
        raise FilterdError(f"there is nothing to move: {old} does not exist")
    with learner_lock(config.state) as is_stopped:
        if not is_stopped:
            raise FilterdError(
                "stop filterd on this node first, or mail that it holds meanwhile stays behind"
            )
        counts, position = copy(Store(replace(config, database=None)), site.store, replace_labels=False)
    click.echo(f"Copied {summary(counts)}. {old} is no longer used.")
    await_rebuild(site, position)
