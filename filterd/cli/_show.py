"""What several commands print or parse alike."""

import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import click
import msgspec

from filterd.config import Config
from filterd.settings import parse_duration
from filterd.text import printable
from filterd.verdict import JUNK_LINE, Verdict

json_option = click.option("--json", "as_json", is_flag=True, help="Print lines of JSON.")


def moment(text: str) -> float:
    """A time in ISO 8601, or a duration that counts back from now."""
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        try:
            return time.time() - parse_duration(text)
        except ValueError:
            raise ValueError("write a time such as 2027-01-31T14:00, or an age such as 2h or 7d") from None


since_option = click.option(
    "--since", type=moment, metavar="TIME", help="2027-01-31T14:00, or an age: 2h, 7d."
)
until_option = click.option("--until", type=moment, metavar="TIME", help="The same forms as --since.")


def say_state(config: Config) -> None:
    click.echo(f"State: {config.state}")
    if config.database:
        from filterd.store import address

        click.echo(f"Database: {address.shown(config.database)}")


def summary(counts: Mapping[str, int]) -> str:
    """What a backup, a restore or a move has copied."""
    return (
        f"{counts['labels']} labels, {counts['history']} messages of history and {counts['quarantine']} held"
    )


def print_json_lines(rows: Iterable[Mapping[str, Any]]) -> None:
    for row in rows:
        click.echo(msgspec.json.encode(row))


def explanation(title: str, verdict: Verdict) -> str:
    lines = []
    for result in verdict.results:
        label = click.style(result.label, fg="red" if result.is_spam else "green", bold=True)
        whom = f" for {printable(', '.join(result.recipients))}" if len(verdict.results) > 1 else ""
        summary = f"score {result.shown_score} (junk from {JUNK_LINE}), {result.action}{whom}"
        lines.append(f"{printable(title)}: {label}, {summary}")
        for counted in result.votes:
            vote = "SPAM" if counted.vote.is_spam else "HAM"
            lines.append(
                f"  {counted.points:+6.1f}  {counted.plugin} votes {vote}{' (shadow)' * counted.shadow}"
            )
            lines += [f"            {printable(str(reason))}" for reason in counted.vote.reasons]
        if not result.votes:
            lines.append("  No rule hit, and no learner voted.")
    lines += [f"  {plugin} failed: {printable(cause)}" for plugin, cause in verdict.failures.items()]
    return "\n".join(lines)
