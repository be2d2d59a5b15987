"""`filterd check`."""

import asyncio
import gc
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click
import msgspec

from filterd.api import Filter
from filterd.cli._show import explanation
from filterd.config import cores
from filterd.convoy import Convoy
from filterd.envelope import Envelope
from filterd.errors import FilterdError
from filterd.mailboxes import Mail, batches, mail_files, read_mail
from filterd.server.told import envelope_as_told
from filterd.site import Site


@click.command("check")
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each message.")
@click.option("--explain", is_flag=True, help="List the words that counted, even for much mail.")
@click.option(
    "--pipe", is_flag=True, help="Copy standard input to output with headers added. Exits 75 on failure."
)
@click.option("--from", "sender", metavar="ADDRESS", help="The envelope sender.")
@click.option("--to", "recipients", metavar="ADDRESS", multiple=True, help="An envelope recipient.")
@click.option("--ip", type=ip_address, metavar="ADDRESS", help="The SMTP client's address.")
@click.option("--helo", metavar="NAME", help="The SMTP client's HELO name.")
def command(paths: Sequence[str], as_json: bool, explain: bool, pipe: bool, ip: object, **told: Any) -> None:
    """Score mail and say why. A PATH is a message, an mbox, a Maildir, a folder of messages, or -."""
    envelope = envelope_as_told(ip=str(ip) if ip else None, **told)
    if pipe:
        from filterd.cli._pipe import filter_stream

        if set(paths) - {"-"}:
            raise click.UsageError("--pipe reads standard input, and takes no PATH")
        sys.exit(filter_stream(envelope))
    if not paths:
        raise click.UsageError("give a PATH, or - for standard input")
    faults: list[str] = []
    mail = batches(_readable(paths, faults), lambda message: len(message.raw))
    first = list(islice(mail, 2))
    few = len(first) < 2  # then it is explained in full, and checked in this process
    with Filter() as spam_filter:
        checker = _Checker(spam_filter.site, envelope, as_json, explain or few)
    gc.freeze()  # so that neither forked processes nor the exit walk through every library
    for text in map(checker, first) if few else _on_all_cores(checker, chain(first, mail)):
        click.echo(text, nl=False)
    if faults:
        raise FilterdError("\n".join(faults))
    if not first:
        click.echo("filterd: no message was found", err=True)


def _readable(paths: Iterable[Path | str], faults: list[str]) -> Iterator[Mail]:
    """One file that cannot be read must not hide the verdicts of the others."""
    for path in paths:
        try:
            is_folder = path != "-" and Path(path).is_dir()
            yield from _readable(mail_files(Path(path)), faults) if is_folder else read_mail(path)
        except FilterdError as error:
            faults.append(str(error))
        except OSError as error:
            faults.append(f"cannot read {error.filename}: {error.strerror}")


@dataclass
class _Checker:
    site: Site
    envelope: Envelope
    as_json: bool
    explain: bool

    def __call__(self, batch: Sequence[Mail]) -> str:
        return asyncio.run(self._check(batch))

    async def _check(self, batch: Sequence[Mail]) -> str:
        calls = self.site.pipeline.dispatcher.calls
        if any(call.is_async or call.plugin.manifest.heavy for call in calls):  # a queue would eat their time
            return "".join([await self._report(mail) for mail in batch])
        self.site.convoy = Convoy()
        return "".join(await asyncio.gather(*map(self._report, batch)))

    async def _report(self, mail: Mail) -> str:
        verdict = (await self.site.scan(mail.raw, self.envelope, explain=self.explain)).verdict
        if self.as_json:
            return msgspec.json.encode({"source": mail.source, **verdict.as_dict()}).decode() + "\n"
        return explanation(mail.source, verdict) + "\n"


_checker: _Checker  # forked processes inherit it, since it cannot be pickled


def _check_batch(batch: Sequence[Mail]) -> str:
    return _checker(batch)


def _on_all_cores(checker: _Checker, mail: Iterator[list[Mail]]) -> Iterator[str]:
    from concurrent.futures import Future, ProcessPoolExecutor
    from multiprocessing import get_context

    global _checker
    _checker = checker
    under_way: deque[Future[str]] = deque()
    with ProcessPoolExecutor(cores(), get_context("fork")) as pool:
        for batch in mail:
            under_way.append(pool.submit(_check_batch, batch))
            if len(under_way) > 2 * cores():  # so that memory does not grow with the mailbox
                yield under_way.popleft().result()
        yield from (future.result() for future in under_way)
