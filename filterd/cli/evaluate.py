"""`filterd evaluate`."""

import asyncio
import re
import sys
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from msgspec.structs import replace

from filterd.cli._show import json_option, print_json_lines
from filterd.config import load_config
from filterd.errors import FilterdError
from filterd.evaluation import charts, corpus
from filterd.evaluation.figures import Figures, measure
from filterd.evaluation.replay import IMPORTED, Row, hold_out, replay
from filterd.pipeline import Pipeline

FEEDBACK = ("full", "reports", "spam-only", "silent", "none")


def _split(text: str) -> tuple[int, int]:
    """Where training and validation end, in percent."""
    parts = [int(part) for part in re.split("[/,:]", text) if part.strip().isdecimal()]
    if len(parts) != 3 or sum(parts) != 100 or not (parts[0] and parts[2]):
        raise ValueError("give the percentages to train, validate and test on, such as 60/20/20")
    return parts[0], parts[0] + parts[1]


@click.command("evaluate")
@click.argument("index", type=Path, required=False)
@click.option("--ham", multiple=True, type=Path, metavar="PATH", help="Good mail, in place of an INDEX.")
@click.option("--spam", multiple=True, type=Path, metavar="PATH", help="Spam, likewise.")
@click.option("--feedback", type=click.Choice(FEEDBACK), help="Which labels follow. Default: full.")
@click.option("--users", type=click.IntRange(0), default=0, help="Spread the mail over this many users.")
@click.option("--split", type=_split, metavar="60/20/20", help="Train, validate and test; no feedback.")
@click.option("--limit", type=click.IntRange(1), help="Stop after this many messages.")
@click.option("--scores", type=Path, metavar="FILE", help="Write label, score and verdict rows.")
@click.option("--charts", "folder", type=Path, metavar="FOLDER", help="Write roc.svg and learning.svg.")
@json_option
def command(
    index: Path | None,
    ham: Sequence[Path],
    spam: Sequence[Path],
    feedback: str | None,
    users: int,
    split: tuple[int, int] | None,
    limit: int | None,
    scores: Path | None,
    folder: Path | None,
    as_json: bool,
) -> None:
    """Measure accuracy on labelled mail. It starts untrained, and leaves the live state alone.

    INDEX has a row for each message, in order of arrival: "spam" or "ham", a tab and a path. Each message is
    judged before its label is known.

    \b
    full       every label follows at once
    reports    the first 1,000 are imported; then some mistakes are reported, a day late
    spam-only  as reports, but junked ham is never rescued
    silent     as reports, but nobody reports anything
    none       no label at all
    """
    if bool(index) == bool(ham or spam):
        raise click.UsageError("give either an INDEX, or --ham and --spam")
    if split and (feedback or users):
        raise click.UsageError("--split tests a frozen model, so it takes neither --feedback nor --users")
    # A place that cannot be written is better found now than after a long replay.
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    if scores:
        scores.open("a").close()
    mail = corpus.from_index(index) if index else corpus.from_folders(ham, spam)
    mail = corpus.Corpus(islice(mail.samples, limit), min(mail.size, limit or mail.size))
    parts = _run(mail, feedback or "full", users, split)
    _write([row for rows in parts.values() for row in rows], scores, folder)
    (_print_json if as_json else _print)({title: measure(rows) for title, rows in parts.items() if rows})


def _run(
    mail: corpus.Corpus, feedback: str, users: int, split: tuple[int, int] | None
) -> dict[str, list[Row]]:
    trained = mail.size * split[0] // 100 if split else 0 if feedback in ("full", "none") else IMPORTED
    if mail.size <= trained:
        imported = f", as the first {trained:,} are only learned" if trained else ""
        raise FilterdError(f"there is no message to judge{imported}")
    with TemporaryDirectory() as state:
        pipeline = Pipeline(replace(load_config(), state=Path(state)))
        if not split:
            replayed = replay(pipeline, mail.samples, feedback, users)
            return {f"feedback {feedback}": asyncio.run(_collect(replayed, mail.size - trained))}
        rows = asyncio.run(_collect(hold_out(pipeline, mail.samples, trained), mail.size - trained))
    validated = mail.size * split[1] // 100 - trained
    return {"validation": rows[:validated], "test": rows[validated:]}


async def _collect(replayed: AsyncIterator[Row], count: int) -> list[Row]:
    rows = []
    hidden = not sys.stderr.isatty()
    with click.progressbar(length=count, file=sys.stderr, hidden=hidden, update_min_steps=100) as bar:
        async for row in replayed:
            rows.append(row)
            bar.update(1)
    for plugin, failures in Counter(plugin for row in rows for plugin in row.failed).items():
        click.echo(f"filterd: plugin {plugin} failed on {failures:,} messages", err=True)
    return rows


def _write(rows: Sequence[Row], scores: Path | None, folder: Path | None) -> None:
    if scores:
        lines = (
            f"{'spam' if r.spam else 'ham'}\t{r.score!r}\t{'SPAM' if r.junked else 'HAM'}\n" for r in rows
        )
        scores.write_text("".join(lines))
    if folder:
        (folder / "roc.svg").write_text(charts.roc_curve(rows))
        (folder / "learning.svg").write_text(charts.learning_curve(rows))


def _print_json(parts: Mapping[str, Figures]) -> None:
    print_json_lines(
        {"part": title, **figures._asdict(), "voters": {k: v._asdict() for k, v in figures.voters.items()}}
        for title, figures in parts.items()
    )


def _print(parts: Mapping[str, Figures]) -> None:
    click.echo("\n\n".join("\n".join(_lines(title, figures)) for title, figures in parts.items()))


def _lines(title: str, figures: Figures) -> list[str]:
    voters = [_columns(name, *map(_shown, voter)) for name, voter in figures.voters.items()]
    return [
        f"{title.capitalize()}: {sum(figures[:4]):,} messages judged",
        *(_columns(name, _shown(rate)) for name, rate in figures.rates.items()),
        "",
        _columns("confusion matrix", "delivered", "junked"),
        _columns("ham", f"{figures.ham_delivered:,}", f"{figures.ham_junked:,}"),
        _columns("spam", f"{figures.spam_missed:,}", f"{figures.spam_junked:,}"),
        *(["", _columns("voter", "voted on", "share", "own 1-ROCA"), *voters] if voters else []),
    ]


def _columns(name: str, *cells: str) -> str:
    return f"  {name:<22}" + "".join(f"{cell:>12}" for cell in cells)


def _shown(rate: float | None) -> str:
    return "n/a" if rate is None else f"{rate:.4f}%"
