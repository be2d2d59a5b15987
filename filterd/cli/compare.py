"""`filterd compare`: where filterd, in observe mode, and the current filter disagree."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import click

from filterd.cli._show import json_option, print_json_lines, since_option
from filterd.config import load_config
from filterd.mailboxes import read_mail
from filterd.message import Message
from filterd.scan import id_at
from filterd.store import search
from filterd.store.database import Store
from filterd.text import printable

_SAYS_SPAM = re.compile(r"(yes|true|spam|add header|rewrite subject|reject)\b", re.IGNORECASE)
_THEIR_HEADERS = ("x-spam-flag", "x-spam-status", "x-spam", "x-rspamd-action", "x-bogosity")
_LINE = "{source}  filterd {filterd:4} other {other:4}  {from}  {subject}"
Judged = tuple[str, Message, bool]  # where it is, and whether filterd called it spam


@click.command("compare", short_help="List where filterd and your current filter disagree.")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@since_option
@json_option
def command(paths: Sequence[str], since: float | None, as_json: bool) -> None:
    """List the mail on which filterd and your current filter disagree.

    It reads history, which shows the other verdict if that filter runs first. If it runs after filterd,
    give PATHs of delivered mail, which carries both verdicts.
    """
    if paths and since:
        raise click.UsageError("--since applies to history, so it takes no PATH")
    totals: Counter[tuple[bool, bool]] = Counter()
    other_spoke = False
    for source, message, ours in _delivered(paths) if paths else _remembered(since or 0):
        said = list(filter(None, map(message.header, _THEIR_HEADERS)))
        theirs, other_spoke = any(map(_SAYS_SPAM.match, said)), other_spoke or bool(said)
        totals[ours, theirs] += 1
        if ours != theirs:
            row = {"source": source, "filterd": _word(ours), "other": _word(theirs)}
            row |= {"from": message.from_.address, "subject": message.subject}
            if as_json:
                print_json_lines([row])
            else:
                click.echo(printable(_LINE.format(**row)))
    agreed = totals[True, True] + totals[False, False]
    differed = (
        f"Only filterd called {totals[True, False]} spam, and only the other filter {totals[False, True]}."
    )
    click.echo(f"They agree on {agreed} of {totals.total()} messages. {differed}", err=as_json)
    if not other_spoke:
        hint = "Is `observe` on?" if paths else "If it runs after filterd, give the PATH of delivered mail."
        click.echo(f"No message has the verdicts of both filterd and the other filter. {hint}", err=True)


def _word(is_spam: bool) -> str:
    return "SPAM" if is_spam else "HAM"


def _delivered(paths: Sequence[str]) -> Iterator[Judged]:
    for source, raw in (mail for path in paths for mail in read_mail(path)):
        message = Message(raw)
        if status := message.header("x-filterd-status"):
            yield source, message, bool(_SAYS_SPAM.match(status))


def _remembered(since: float) -> Iterator[Judged]:
    store, last = Store(load_config()), id_at(since)
    while scans := search.delivered(store, last):
        yield from ((scan.id, scan.message, scan.verdict.mildest.is_spam) for scan in scans)
        last = scans[-1].id
