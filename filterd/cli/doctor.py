"""`filterd doctor`."""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from filterd.cli._permissions import check_permissions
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


class _Findings:
    healthy = True

    @contextmanager
    def check(self, name: str, mend: str = "") -> Iterator[list[str]]:
        """The block raises if the check fails, and else adds what it found to the list."""
        found: list[str] = []
        try:
            yield found
        except (FilterdError, OSError) as error:
            self.healthy = False
            lines = map(printable, f"{error}\n{mend}".strip().split("\n"))
            click.echo("\n      ".join([f"FAIL  {name}:", *lines]))
        else:
            click.echo(printable(f"ok    {name}: {', '.join(found) or 'no problem found'}"))


@click.command("doctor", short_help="Check the setup, and say how to mend each failure.")
def command() -> None:
    """Check the config, rules, permissions, next hop, DNS and lists, and say how to mend each failure."""
    findings = _Findings()
    with findings.check("config", "Mend those lines. docs/configuration.md lists every key.") as found:
        config = load_config()
        found.append(str(find_config() or "the defaults"))
    if findings.healthy:
        _check_surroundings(findings, config)
        _check_site(findings, config)
    sys.exit(0 if findings.healthy else 1)


def _check_surroundings(findings: _Findings, config: Config) -> None:
    with findings.check("permissions") as found:
        found.append(check_permissions(config))
    for door, endpoint in config.listeners().items():
        with findings.check(door) as found:
            found.append(_listener(door, endpoint, config))
    if config.smtp.tls_certificate:
        with findings.check("certificate", "Check smtp.tls_certificate and smtp.tls_key."):
            tls.server_context(config.smtp)
    if config.smtp.listen or config.smtp.deliver.chosen:
        with findings.check("next hop", "Start that mail server, or correct smtp.deliver.") as found:
            found.append(asyncio.run(hop.probe(config)))


def _check_site(findings: _Findings, config: Config) -> None:
    site = None
    with findings.check(
        "rules and plugins", "Mend those lines, or give that plugin `enabled: false`."
    ) as found:
        site = Site(Pipeline(config))
        found += [plugin.name for plugin in site.pipeline.plugins]
    if not site:
        return
    if config.database or os.access(config.state, os.F_OK):
        with findings.check("database", "Check `state` and `database`, or restore a backup.") as found:
            found.append(f"it answers, and {site.lag()} labels wait for the learner")
    for call in site.pipeline.dispatcher.of("diagnose"):
        with findings.check(call.plugin.name):
            _diagnose(site, call)


def _listener(door: str, endpoint: Endpoint, config: Config) -> str:
    is_serving = _is_serving(config)
    if endpoint.path:
        is_taken = Path(endpoint.path).is_socket()
    else:
        try:
            sockets.listen(door, endpoint).close()
            is_taken = False
        except FilterdError as error:
            if not is_serving:
                raise FilterdError(f"{error}\nChoose another address for {door} in the config.") from None
            is_taken = True
    if is_serving and not is_taken:
        raise FilterdError(f"filterd is running, but not on {endpoint}: reload it, and read its log")
    return f"{endpoint}, where filterd {'is running' if is_serving else 'will listen'}"


def _is_serving(config: Config) -> bool:
    if not config.state.is_dir():
        return False
    with learner_lock(config.state) as is_free:
        return not is_free


def _diagnose(site: Site, call: Call) -> None:
    context = site.pipeline.context(Message(b""), site.model())
    answers = asyncio.run(site.pipeline.dispatcher.run([call], context))
    if problems := [*context.failures.values(), *(line for answer in answers for line in answer.value)]:
        raise FilterdError("\n".join(problems))
