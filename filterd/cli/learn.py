"""`filterd learn`."""

import asyncio
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from filterd.cli._show import say_state
from filterd.config import load_config
from filterd.errors import FilterdError
from filterd.learning.label import Change, Source
from filterd.mailboxes import read_mail
from filterd.pipeline import Pipeline
from filterd.site import Receipt, Site
from filterd.state import prepare_state
from filterd.text import printable

if TYPE_CHECKING:
    from filterd.importing.bulk import Pile

_ID = re.compile(r"[0-9a-f]{25}", re.IGNORECASE)


@click.command("learn")
@click.argument("accounts", nargs=-1, metavar="[ACCOUNT]...")
@click.option("--spam", multiple=True, metavar="PATH", help="A message, an mbox, a folder, or - for stdin.")
@click.option("--ham", multiple=True, metavar="PATH", help="The same, for good mail.")
@click.option("--spam-id", multiple=True, metavar="ID", help="The X-Filterd-Id of a message in history.")
@click.option("--ham-id", multiple=True, metavar="ID", help="The same, for good mail.")
@click.option("--user", metavar="ADDRESS", help="Whose report this is. Without it, it acts on everyone.")
@click.option("--password-file", type=Path, metavar="FILE", help="Holds the IMAP password.")
def command(
    accounts: Sequence[str],
    spam: Sequence[str],
    ham: Sequence[str],
    spam_id: Sequence[str],
    ham_id: Sequence[str],
    user: str | None,
    password_file: Path | None,
) -> None:
    """Teach filterd what is spam and what is not. Options can be repeated.

    An ACCOUNT is a whole Maildir tree, or imaps://USER@HOST. Its Junk folder is spam; Trash, Drafts and Sent
    are skipped; the rest is ham. The IMAP password comes from --password-file, $FILTERD_IMAP_PASSWORD or a
    prompt. If an import is interrupted, run it again.
    """
    named = [(True, name) for name in spam] + [(False, name) for name in ham]
    paths = [(is_spam, name) for is_spam, name in named if Path(name).exists() or not _ID.fullmatch(name)]
    ids = [(True, name) for name in spam_id] + [(False, name) for name in ham_id]
    ids += [pair for pair in named if _ID.fullmatch(pair[1]) and not Path(pair[1]).exists()]
    if not (paths or ids or accounts):
        raise click.UsageError("give --spam, --ham, an id or an account")
    if both := {name for is_spam, name in ids + paths if is_spam} & {n for s, n in ids + paths if not s}:
        raise FilterdError(f"{min(both)} is given as both spam and ham")
    site = Site(Pipeline(load_config()))
    prepare_state(site.config.state)
    say_state(site.config)
    asyncio.run(site.rebuild_if_outdated())
    with ExitStack() as stack:
        piles = [_pile(is_spam, path, site, stack) for is_spam, path in paths]
        piles += [pile for account in accounts for pile in _account(account, password_file, site, stack)]
        if piles or accounts:
            _learn(site, piles, user)
    for is_spam, scan_id in ids:
        _show(scan_id, is_spam, asyncio.run(site.report_id(scan_id, site.label(is_spam, Source.CLI, user))))


def _pile(spam: bool, path: str, site: Site, stack: ExitStack) -> "Pile":
    from filterd.importing.bulk import Pile

    if path != "-" and not Path(path).is_fifo():
        return Pile(spam, partial(read_mail, path))
    # A pipe can be read only once.
    copy = stack.enter_context(tempfile.NamedTemporaryFile(dir=site.config.state, buffering=0))  # noqa: SIM115
    with click.open_file(path, "rb") as pipe:
        shutil.copyfileobj(pipe, copy)
    return Pile(spam, lambda: (mail._replace(source=path) for mail in read_mail(copy.name)))


def _account(account: str, password_file: Path | None, site: Site, stack: ExitStack) -> Iterator["Pile"]:
    from filterd.importing.bulk import Pile
    from filterd.importing.folders import Role, maildir_folders

    folders = maildir_folders(Path(account))
    for folder in folders:
        click.echo(f"{folder.role:>8}  {printable(folder.name)}")
        if folder.role is not Role.SKIPPED:
            yield Pile(folder.role is Role.SPAM, folder.mail)


def _learn(site: Site, piles: Sequence["Pile"], user: str | None) -> None:
    first = list(islice(((pile.spam, mail) for pile in piles for mail in pile.read()), 2))
    if not first:
        raise FilterdError("found no message to learn")
    if len(first) > 1:
        return _import(site, piles, user)
    spam, (source, raw) = first[0]
    return _show(source, spam, asyncio.run(site.report(raw, site.label(spam, Source.CLI, user))))


def _show(source: str, spam: bool, receipt: Receipt) -> None:
    scores = f"score {receipt.before.shown_score} before, {receipt.after.shown_score} after"
    click.echo(f"{printable(source)}: {'spam' if spam else 'ham'} label {receipt.change}; {scores}")


def _import(site: Site, piles: Sequence["Pile"], user: str | None) -> None:
    from filterd.importing import bulk
    from filterd.store import labels

    found = bulk.survey(site, piles, user, _Progress("Read").advance)
    for cause, sources in ("given as both spam and ham", found.disputed), ("empty", found.empty):
        for source in sources:
            click.echo(f"filterd: refused {printable(source)}: it is {cause}", err=True)
    if not (found.wanted or found.repeated):
        raise FilterdError("no message is left to learn")
    changes = bulk.log_all(site, piles, found.wanted, user)
    with site.store.transaction() as connection:
        position = labels.position(connection)
    asyncio.run(site.reach(position))
    changes[Change.REPEATED] += found.repeated
    counts = ", ".join(f"{changes[each]} {each}" for each in (Change.ADDED, Change.REPLACED, Change.REPEATED))
    click.echo(f"Learned {changes.total()} messages: {counts}.")


class _Progress:
    """A line on standard error every second, which a terminal overwrites."""

    def __init__(self, verb: str, total: int | None = None) -> None:
        self.verb, self.total, self.done, self.shown = verb, total, 0, time.monotonic()

    def advance(self) -> None:
        self.show(self.done + 1)

    def show(self, done: int) -> None:
        self.done = done
        if time.monotonic() - self.shown >= 1:
            self.shown = time.monotonic()
            line = f"{self.verb} {done}{f' of {self.total}' if self.total else ''} messages"
            click.echo(f"{line:<40}\r" if sys.stderr.isatty() else f"{line}\n", err=True, nl=False)
