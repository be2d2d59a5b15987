"""`filterd rules`: the editor's tools."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import click
import yaml

from filterd import FileError, load_config, printable
from filterd_plugins.rules.backtest import backtest, samples
from filterd_plugins.rules.drafts import Draft
from filterd_plugins.rules.loader import load_rules
from filterd_plugins.rules.ruleset import Rule, run_examples
from filterd_plugins.rules.schema import schema
from filterd_plugins.rules.spamassassin.importer import Importer

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_PATH = click.Path(path_type=Path)


@click.group("rules")
def command() -> None:
    """Check, list, backtest and import rules."""


@command.command()
@click.argument("files", metavar="[FILE]...", nargs=-1, type=_PATH)
@_json_option
def check(files: tuple[Path, ...], as_json: bool) -> None:
    """Find every fault in the rules, and run their examples.

    Given files or folders, it checks those, even while the live rules are broken.
    """
    config = load_config()
    try:
        rules, faults = Draft(config, files).check() if files else load_rules(config, config.rules), []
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


@command.command("backtest")
@click.argument("file", type=_PATH)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=_PATH)
@click.option("--spam", multiple=True, type=_PATH, help="Mail that is known to be spam.")
@click.option("--ham", multiple=True, type=_PATH, help="Mail that is known to be good.")
@_json_option
def backtest_(
    file: Path, paths: Sequence[Path], spam: Sequence[Path], ham: Sequence[Path], as_json: bool
) -> None:
    """Show what the rules in FILE would have done to mail.

    A PATH is a Maildir, an mbox, a message, a folder of messages, or an index with rows of "spam" or "ham"
    and a path. Mail that has no label counts as what filterd calls it today.
    """
    labelled = [(path, label) for some, label in ((paths, None), (spam, True), (ham, False)) for path in some]
    if not labelled:
        raise click.UsageError("give a PATH of mail after the rule file")
    report = backtest(load_config(), file, (sample for pair in labelled for sample in samples(*pair)))
    for line in [json.dumps(report)] if as_json else _backtest_lines(report):
        click.echo(printable(line))


def _backtest_lines(report: dict[str, Any]) -> Iterator[str]:
    yield f"{'Rule':<40} {'Spam':>7} {'Ham':>7}"
    for row in [*report["rules"], {**report, "name": "(all messages)"}]:
        yield "{name:<40} {spam:>7} {ham:>7}".format(**row)
    yield ""
    yield f"Verdicts that would change: {len(report['changed'])}"
    for change in report["changed"]:
        before, after = ("{action} ({score:.1f})".format(**change[side]) for side in ("before", "after"))
        yield f"{change['label']:<4}  {before} -> {after}  {change['source']}  {change['subject']:.80}"


@command.command("schema")
def schema_() -> None:
    """Print a JSON Schema of rule files, for editors."""
    click.echo(json.dumps(schema(), indent=2))


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


@command.command("import")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=_PATH)
@click.option("-o", "--output", type=click.File("xb", lazy=True), default="-", help="A new file to write.")
def import_(paths: Sequence[Path], output: BinaryIO) -> None:
    """Turn SpamAssassin .cf files, or folders of them, into one rule file.

    It prints the rules, and lists on standard error each line that it could not convert.
    """
    importer = Importer(paths, {rule.name.lower() for rule in load_rules(load_config(), ())})
    entries = importer.entries()
    style: dict[str, Any] = {
        "sort_keys": False,
        "allow_unicode": True,
        "default_flow_style": None,
        "width": 1 << 20,
    }
    output.write(yaml.dump(entries, Dumper=_Dumper, encoding="utf-8", **style))
    for fault in importer.left_out:
        click.echo(printable(str(fault)), err=True)
    click.echo(f"Entries written: {len(entries)}. Lines not converted: {len(importer.left_out)}.", err=True)
