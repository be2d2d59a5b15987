"""`filterd status`."""

import click
import msgspec

from filterd.api import Filter
from filterd.cli._show import json_option, print_json_lines, say_state
from filterd.learning.readiness import readiness


@click.command("status")
@json_option
def command(as_json: bool) -> None:
    """Say how ready each model is, and what would help."""
    with Filter() as spam_filter:
        found = spam_filter.run(readiness(spam_filter.site))
    if as_json:
        print_json_lines([msgspec.to_builtins(found)])
        return
    say_state(spam_filter.site.config)
    counts = found.labels
    automatic = f"{counts.automatic_spam} spam and {counts.automatic_ham} ham automatic"
    click.echo(f"Labels: {counts.spam} spam and {counts.ham} ham from people; {automatic}\n")
    for learner in found.learners:
        click.echo(f"{learner.name:16}{learner.state:10}{learner.detail}")
    click.echo("\n".join(["", *(found.advice or ["It has enough labels. Keep reporting its mistakes."])]))
