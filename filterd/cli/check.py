"""`filterd check`."""

import asyncio
import os
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import click
import msgspec

from filterd.api import Filter
from filterd.cli._show import explanation
from filterd.config import cores
from filterd.envelope import Envelope
from filterd.mailboxes import Mail, read_mail
from filterd.site import Site

FEW = 100  # messages: no more than these are explained in full, and checked in one process


@click.command("check")
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each message.")
@click.option("--explain", is_flag=True, help=f"List the words that counted, even for over {FEW} messages.")
@click.option(
    "--pipe", is_flag=True, help="Copy standard input to output with headers added. Exits 75 on failure."
)
@click.option("--from", "sender", metavar="ADDRESS", help="The envelope sender.")
@click.option("--to", "recipients", metavar="ADDRESS", multiple=True, help="An envelope recipient.")
@click.option("--ip", "client_ip", metavar="ADDRESS", help="The SMTP client's address.")
@click.option("--helo", metavar="NAME", help="The SMTP client's HELO name.")
def command(paths: Sequence[str], as_json: bool, explain: bool, pipe: bool, **envelope: Any) -> None:
    """Score mail and say why. A PATH is a message, an mbox, a Maildir, a folder of messages, or -."""
    if pipe:
        from filterd.cli._pipe import filter_stream

        if set(paths) - {"-"}:
            raise click.UsageError("--pipe reads standard input, and takes no PATH")
        sys.exit(filter_stream(Envelope(**envelope)))
    if not paths:
        raise click.UsageError("give a PATH, or - for standard input")
    mail = chain.from_iterable(map(read_mail, paths))
    first = list(islice(mail, FEW + 1))
    with Filter() as spam_filter:
        checker = _Checker(spam_filter.site, Envelope(**envelope), as_json, explain or len(first) <= FEW)
    for text in [checker(first)] if len(first) <= FEW else _on_all_cores(checker, chain(first, mail)):
        click.echo(text, nl=False)
    if not first:
        click.echo("filterd: no message was found", err=True)


class _Checker(NamedTuple):
    site: Site
    envelope: Envelope
    as_json: bool
    explain: bool

    def __call__(self, batch: Sequence[Mail]) -> str:
        return asyncio.run(self._check(batch))

    async def _check(self, batch: Sequence[Mail]) -> str:
        lines = []
        for source, raw in batch:
            verdict = (await self.site.scan(raw, self.envelope, explain=self.explain)).verdict
            source = os.fsencode(source).decode(errors="replace")
            if self.as_json:
                lines.append(msgspec.json.encode({"source": source, **verdict.as_dict()}).decode())
            else:
                lines.append(explanation(source, verdict))
        return "".join(f"{line}\n" for line in lines)


_checker: _Checker  # forked processes inherit it, since it cannot be pickled


def _check_batch(batch: Sequence[Mail]) -> str:
    return _checker(batch)


def _on_all_cores(checker: _Checker, mail: Iterator[Mail]) -> Iterator[str]:
    from concurrent.futures import Future, ProcessPoolExecutor
    from multiprocessing import get_context

    global _checker
    _checker = checker
    under_way: deque[Future[str]] = deque()
    with ProcessPoolExecutor(cores(), get_context("fork")) as pool:
        while batch := list(islice(mail, FEW)):
            under_way.append(pool.submit(_check_batch, batch))
            if len(under_way) > 2 * cores():  # so that memory does not grow with the mailbox
                yield under_way.popleft().result()
        yield from (future.result() for future in under_way)
