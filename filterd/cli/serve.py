"""`filterd serve`."""

import shlex

import click

from filterd.config import USUAL_PLACES, Config, find_config, load_config
from filterd.settings import Endpoint


@click.command("serve")
def command() -> None:
    """Run the filter. SIGHUP reloads it; SIGTERM stops it once the mail in flight is done."""
    from filterd.server.supervisor import Supervisor

    Supervisor(load_config).run(_announce)


def _announce(config: Config, endpoints: dict[str, Endpoint]) -> None:
    from filterd.server.worker import door

    path = find_config()
    option = f" --config {shlex.quote(str(path))}" if path and path not in USUAL_PLACES else ""
    lines = [f"Config: {path or 'the defaults'}", f"State: {config.state}"]
    lines += [
        line for name, endpoint in endpoints.items() for line in door(name).describe(config, name, endpoint)
    ]
    lines += [f"Teach it with: filterd learn{option} --spam PATH --ham PATH"]
    click.echo(
        "\n".join([*lines, f"filterd is ready, with {config.workers} worker{'s' * (config.workers > 1)}."])
    )
