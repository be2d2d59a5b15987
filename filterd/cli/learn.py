"""`filterd learn`."""

import asyncio
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

import click
from xxhash import xxh3_64_hexdigest

from filterd.cli._site import open_site
from filterd.errors import FilterdError
from filterd.importing import bulk, imap
from filterd.importing.bulk import Pile
from filterd.importing.folders import Folder, Role, maildir_folders
from filterd.importing.overlap import learn_while
from filterd.learning.label import Change, Source
from filterd.mailboxes import read_mail
from filterd.site import Receipt, Site
from filterd.state import prepare_state
from filterd.text import printable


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
    paths = [(is_spam, name) for is_spam, name in named if not _is_id(name)]
    ids = [(True, name) for name in spam_id] + [(False, name) for name in ham_id]
    ids += [(is_spam, name) for is_spam, name in named if _is_id(name)]
    if not (paths or ids or accounts):
        raise click.UsageError("give --spam, --ham, an id or an account")
    if user is not None and not user.strip():
        raise click.UsageError("--user is empty; leave it out to teach for everyone")
    if both := {*spam, *spam_id} & {*ham, *ham_id}:
        raise FilterdError(f"{min(both)} is given as both spam and ham")
    site = open_site()
    prepare_state(site.config.state)
    with ExitStack() as stack:
        piles = [_pile(is_spam, path, site, stack) for is_spam, path in paths]
        piles += [pile for account in accounts for pile in _account(account, password_file, site, stack)]
        if piles or accounts:
            _learn(site, piles, user)
    for is_spam, scan_id in ids:
        _report(site, scan_id, is_spam, site.report_id(scan_id, site.label(is_spam, Source.CLI, user)))


def _is_id(name: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-fA-F]{25}", name)) and not Path(name).exists()


def _pile(spam: bool, path: str, site: Site, stack: ExitStack) -> Pile:
    if path != "-" and not Path(path).is_fifo():
        return Pile(spam, partial(read_mail, path))
    # A pipe can be read only once.
    copy = stack.enter_context(tempfile.NamedTemporaryFile(dir=site.config.state))  # noqa: SIM115
    with click.open_file(path, "rb") as pipe:
        shutil.copyfileobj(pipe, copy)
    copy.flush()
    return Pile(spam, lambda: (mail._replace(source=path) for mail in read_mail(copy.name)))


def _account(account: str, password_file: Path | None, site: Site, stack: ExitStack) -> Iterator[Pile]:
    is_imap = account.lower().startswith(("imap://", "imaps://"))
    for folder in (
        _download(account, password_file, site, stack) if is_imap else maildir_folders(Path(account))
    ):
        click.echo(f"{folder.role:>8}  {printable(folder.name)}")
        if folder.role is not Role.SKIPPED:
            yield Pile(folder.role is Role.SPAM, folder.mail)


def _download(url: str, password_file: Path | None, site: Site, stack: ExitStack) -> Iterator[Folder]:
    account = imap.Account.parse(url)
    if password_file:
        password = password_file.read_text(encoding="utf-8-sig").partition("\n")[0]
    else:
        password = os.environ.get("FILTERD_IMAP_PASSWORD") or click.prompt(
            f"Password of {account}", hide_input=True, err=True
        )
    copy = site.config.state / f"import-{xxh3_64_hexdigest(str(account).encode())}"
    # After a failure the copy stays, for the next run to go on from.
    stack.push(lambda failure, *_: None if failure else shutil.rmtree(copy, ignore_errors=True))
    return imap.download(account, password, copy, _Progress("Fetched").advance)


def _learn(site: Site, piles: Sequence[Pile], user: str | None) -> None:
    first = list(islice(((pile.spam, mail) for pile in piles for mail in pile.read()), 2))
    if not first:
        raise FilterdError("found no message to learn")
    if len(first) > 1:
        return _import(site, piles, user)
    spam, (source, raw) = first[0]
    return _report(site, source, spam, site.report(raw, site.label(spam, Source.CLI, user)))


def _report(site: Site, source: str, spam: bool, report: Coroutine[None, None, Receipt]) -> None:
    asyncio.run(site.rebuild_if_outdated())  # or the score before would be an untrained model's
    receipt = asyncio.run(report)
    scores = f"score {receipt.before.shown_score} before, {receipt.after.shown_score} after"
    click.echo(f"{printable(source)}: {'spam' if spam else 'ham'} label {receipt.change}; {scores}")


def _import(site: Site, piles: Sequence[Pile], user: str | None) -> None:
    found = bulk.survey(site, piles, user, _Progress("Read").advance)
    for cause, sources in ("given as both spam and ham", found.disputed), ("empty", found.empty):
        for source in sources:
            click.echo(f"filterd: refused {printable(source)}: it is {cause}", err=True)
    if not (found.wanted or found.repeated):
        raise FilterdError("no message is left to learn")
    write_labels = partial(bulk.log_wanted, site, piles, found.wanted, user)
    changes = learn_while(site, write_labels, _Progress("Learned", len(found.wanted)).show)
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
