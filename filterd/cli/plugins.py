"""`filterd plugins`."""

import keyword
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from filterd.cli._show import json_option, print_json_lines
from filterd.cli._templates import recipe, write_files
from filterd.config import Config, load_config
from filterd.errors import FilterdError
from filterd.plugins import Origin, available_plugins, load_plugin, plugin_sections
from filterd.text import printable


@click.group("plugins")
def command() -> None:
    """List plugins, or start a new one."""


@command.command("list")
@json_option
def list_plugins(as_json: bool) -> None:
    """Show each plugin's state, version, hooks and origin. One that is off is not imported."""
    config = load_config()
    origins = available_plugins(config)
    rows = [_row(name, origins, config) for name in {**plugin_sections(config, origins), **origins}]
    if as_json:
        print_json_lines(rows)
        return
    table = [("PLUGIN", "STATE", "VERSION", "ORIGIN", "HOOKS")]
    table += [
        (r["name"], r["state"], r["version"], r["origin"], r["error"] or " ".join(r["hooks"])) for r in rows
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        click.echo(printable("  ".join(map(str.ljust, line, widths)).rstrip()))


def _row(name: str, origins: dict[str, Origin], config: Config) -> dict[str, Any]:
    row: dict[str, Any] = {
        "name": name,
        "state": "off",
        "version": "",
        "origin": "",
        "hooks": [],
        "error": None,
    }
    if isinstance(origin := origins.get(name), Path):
        row["origin"] = str(origin)
    elif origin and origin.dist:
        row |= {"origin": origin.dist.name, "version": origin.dist.version}
    try:
        section = plugin_sections(config, origins).get(name)
        if section and (plugin := load_plugin(name, section, origins)):
            row |= {"state": "shadow" if plugin.switches.shadow else "on", "hooks": list(plugin.hooks)}
    except FilterdError as error:
        row |= {"state": "broken", "error": str(error)}
    return row


@command.command()
@click.argument("name")
def new(name: str) -> None:
    """Write a package in ./NAME with a typed plugin, its settings and a test."""
    module = name.replace("-", "_").lower()
    if not re.fullmatch(r"[a-z]([a-z0-9_]*[a-z0-9])?", module):
        raise FilterdError(
            f"'{name}' cannot name a package: start with a letter; use letters, digits, - and _"
        )
    taken = (spec := find_spec(module)) and spec.origin
    if taken or keyword.iskeyword(module) or name in available_plugins(Config()):
        raise FilterdError(f"the name '{name}' is taken by Python, a package or a plugin: choose another")
    write_files(recipe("plugin"), Path(name), {"$name": name, "$module": module})
    click.echo(f"Test it with: pytest {name}\nInstall it beside filterd with: uv pip install -e ./{name}")
    click.echo(f"Then add `{name}: {{}}` under `plugins` in config.yaml.")
