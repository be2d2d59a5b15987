"""`filterd rules`: the editor's tools."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from filterd import Config, FileError, known_facts, load_config, load_plugins, printable
from filterd_plugins.rules.files import Sources
from filterd_plugins.rules.loader import load, run_examples
from filterd_plugins.rules.ruleset import Rule

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_PATH = click.Path(path_type=Path)


def load_rules(config: Config, paths: Sequence[Path]) -> Sequence[Rule]:
    return load(Sources(paths), known_facts(load_plugins(config)), config.state).rules


@click.group("rules")
def command() -> None:
    """Check, list, backtest and import rules."""


@command.command()
@click.argument("files", metavar="[FILE]...", nargs=-1, type=_PATH)
@_json_option
def check(files: tuple[Path, ...], as_json: bool) -> None:
    """Find every fault in the rules, and run their examples.

    Given files or folders, it checks them in place of those that the config names.
    """
    config = load_config()
    try:
        rules, faults = load_rules(config, files or config.rules), []
        run_examples(rule for rule in rules if rule.bundled)
    except FileError as error:
        rules, faults = [], error.faults
    examples = sum(len(rule.examples.hits) + len(rule.examples.misses) for rule in rules)
    own = [rule for rule in rules if not rule.bundled]
    if as_json:
        found = [fault._asdict() for fault in faults]
        click.echo(json.dumps({"ok": not faults, "rules": len(rules), "examples": examples, "faults": found}))
    elif faults:
        click.echo("\n".join(printable(str(fault)) for fault in faults))
    else:
        click.echo(
            f"No faults. Rules: {len(rules) - len(own)} bundled, {len(own)} yours. Examples: {examples}."
        )
    sys.exit(bool(faults))


@command.command("list")
@_json_option
def list_(as_json: bool) -> None:
    """Show each rule with its points, state and place. As JSON, a line for each."""
    config = load_config()
    for rule in map(Rule.as_dict, load_rules(config, config.rules)):
        place = f"{Path(rule['file']).name}:{rule['line']}"
        effect = rule["action"] or f"{rule['score']:+.1f}"
        line = f"{rule['name']:<36} {effect:>10}  {rule['state']:<14} {place:<24} {rule['description']}"
        click.echo(json.dumps(rule) if as_json else printable(line))
