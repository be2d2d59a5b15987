"""`filterd doctor`."""

import asyncio
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial

import click

from filterd.config import Config, find_config, load_config
from filterd.dispatch import Call
from filterd.errors import FilterdError
from filterd.learning.learner import learner_lock
from filterd.message import Message
from filterd.pipeline import Pipeline
from filterd.server import sockets
from filterd.settings import Endpoint
from filterd.site import Site
from filterd.smtp import hop, tls
from filterd.text import printable

LOW_DISK = 500 << 20


@click.command("doctor")
def command() -> None:
    """Check the config, rules, permissions, next hop, DNS and lists, and say how to mend each failure."""
    healthy = True
    for name, check, mend in _checks():
        try:
            click.echo(f"ok    {name}: {printable(check())}")
        except (FilterdError, OSError) as error:
            healthy = False
            click.echo(
                "\n      ".join([f"FAIL  {name}:", *map(printable, f"{error}\n{mend}".strip().split("\n"))])
            )
    sys.exit(0 if healthy else 1)


def _checks() -> Iterator[tuple[str, Callable[[], str], str]]:
    """Each check's name, its test, and what to do if it fails. A test raises, or says what it found."""
    configs: list[Config] = []
    sites: list[Site] = []

    def read_config() -> str:
        configs.append(load_config())
        return str(find_config() or "the defaults")

    def start_plugins() -> str:
        sites.append(Site(Pipeline(configs[0])))
        return ", ".join(plugin.name for plugin in sites[0].pipeline.plugins)

    yield "config", read_config, "Mend those lines. docs/configuration.md lists every key."
    for config in configs:
        yield "rules and plugins", start_plugins, "Mend those lines, or set `enabled: false` for that plugin."
        yield "permissions", partial(_permissions, config), ""
        for door, endpoint in config.listeners().items():
            yield (
                door,
                partial(_listener, door, endpoint, config),
                f"Choose another address for {door} in the config.",
            )
        if config.smtp.tls_certificate:
            yield "certificate", partial(_certificate, config), "Check smtp.tls_certificate and smtp.tls_key."
        if config.smtp.listen or config.smtp.deliver.chosen:
            yield "next hop", partial(_next_hop, config), "Start that mail server, or correct smtp.deliver."
    for site in sites:
        if site.config.database or site.config.state.is_dir():
            yield "database", partial(_database, site), "Check `state` and `database`, or restore a backup."
        for call in site.pipeline.dispatcher.of("diagnose"):
            yield call.plugin.name, partial(_diagnose, site, call), ""


def _permissions(config: Config) -> str:
    state = config.state
    nearest = next(folder for folder in (state, *state.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise FilterdError(f"cannot write in {nearest}: run filterd as its owner, or choose another `state`")
    if shutil.disk_usage(nearest).free < LOW_DISK:
        raise FilterdError(
            f"{nearest} has under {LOW_DISK >> 20} MB free: make room, or lower history.max_size"
        )
    if nearest != state:
        return f"{state} will be made at the first start"
    owner = state.stat()
    if any(path.lstat().st_uid != owner.st_uid for path in state.iterdir()):
        raise FilterdError(f"some files in {state} have another owner: chown -R {owner.st_uid} {state}")
    if owner.st_mode & 0o007:
        raise FilterdError(f"every user can look into {state}: chmod 700 {state}")
    if config.http.token and (path := find_config()) and path.stat().st_mode & 0o004:
        raise FilterdError(f"every user can read http.token in {path}: chmod o-r {path}")
    return f"{state} is private to its owner"


def _listener(door: str, endpoint: Endpoint, config: Config) -> str:
    if _is_serving(config):
        return f"{endpoint}, where filterd is running"
    if endpoint.path:
        return f"it will make the socket {endpoint.path}"
    sockets.listen(door, endpoint).close()
    return f"{endpoint} is free"


def _is_serving(config: Config) -> bool:
    if not config.state.is_dir():
        return False
    with learner_lock(config.state) as is_free:
        return not is_free


def _certificate(config: Config) -> str:
    tls.server_context(config.smtp)
    return str(config.smtp.tls_certificate)


def _next_hop(config: Config) -> str:
    return asyncio.run(hop.probe(config))


def _database(site: Site) -> str:
    return f"it answers, and {site.lag()} labels wait for the learner"


def _diagnose(site: Site, call: Call) -> str:
    context = site.pipeline.context(Message(b""), site.model())
    answers = asyncio.run(site.pipeline.dispatcher.run([call], context))
    if problems := [*context.failures.values(), *(line for answer in answers for line in answer.value)]:
        raise FilterdError("\n".join(problems))
    return "no problem found"
