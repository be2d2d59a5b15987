"""`filterd console`."""

import click

from filterd.cli._show import say_state
from filterd.config import Config, load_config
from filterd.errors import FilterdError
from filterd.store.database import Store
from filterd.store.logins import LIFETIMES, Logins


@click.command("console")
@click.option("--url", metavar="URL", help="Where browsers reach the console, if through a proxy or tunnel.")
def command(url: str | None) -> None:
    """Print a link that logs in to the web console once."""
    config = load_config()
    url = (url or _own_url(config)).rstrip("/")
    key = Logins(Store(config), config).issue("link")
    say_state(config)
    click.echo(f"This link works once, within {LIFETIMES['link'] // 60} minutes:\n{url}/login?key={key}")


def _own_url(config: Config) -> str:
    if not (endpoint := config.http.listen):
        raise FilterdError("the console is off: set http.listen")
    if endpoint.path:
        raise FilterdError(f"the console listens on {endpoint}: give your proxy's address with --url")
    is_any_address = endpoint.host in ("0.0.0.0", "::")
    return f"http://{endpoint._replace(host=config.hostname) if is_any_address else endpoint}"
