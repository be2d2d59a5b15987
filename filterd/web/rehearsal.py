"""Tries the console's rule drafts on kept mail, in a process of its own, since compiling and scanning block.

It stands outside the console's package so that this process starts without importing the web server.
"""

import asyncio
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from filterd.config import Config
from filterd.errors import FilterdError, TemporaryError
from filterd.message import Message
from filterd.pipeline import Pipeline
from filterd.site import Site
from filterd.verdict import Action, Facts, Result
from filterd.yamlfile import Fault, FileError

NEWEST_MESSAGES, NEWEST_LABELS = 5000, 1000
SECONDS = 120


class Change(msgspec.Struct):
    """A message that would get another action."""

    link: str
    author: str
    subject: str
    reported_spam: bool | None
    before: Result
    after: Result

    @property
    def against_report(self) -> bool:
        return self.reported_spam is (self.after.action is Action.ACCEPT)


class Report(msgspec.Struct):
    faults: list[Fault] = []
    tried: int = 0
    changes: list[Change] = []
    old_rules_broken: bool = False  # so the comparison is with the bundled pack alone


async def rehearse(config: Config, rules: tuple[Path, ...], *, backtest: bool) -> Report:
    """The faults of `rules`, or what they would change in place of the config's."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe
    )
    try:
        output, _ = await asyncio.wait_for(
            process.communicate(pickle.dumps((config, rules, backtest))), SECONDS
        )
    except TimeoutError:
        raise TemporaryError(f"trying the rules took more than {SECONDS} seconds") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        raise TemporaryError("trying the rules failed; the server's log has the cause")
    last_line = output.splitlines()[-1]  # plugins may print
    return await asyncio.to_thread(msgspec.json.decode, last_line, type=Report)


def _report(config: Config, rules: tuple[Path, ...], backtest: bool) -> Report:
    try:
        new = Site(Pipeline(replace(config, rules=rules)))
    except FileError as error:
        return Report(error.faults)
    report = Report()
    if backtest:
        try:
            old = Site(Pipeline(config))
        except FileError:
            old, report.old_rules_broken = Site(Pipeline(replace(config, rules=()))), True
        asyncio.run(_compare(old, new, report))
    return report


async def _compare(old: Site, new: Site, report: Report) -> None:
    for link, message, facts, reported_spam in _kept_mail(old):
        report.tried += 1
        before, after = [await site.rescan(message, facts) for site in (old, new)]
        if pair := before.first_change(after):
            results = (replace(result, votes=()) for result in pair)
            report.changes.append(
                Change(link, message.from_.address, message.subject, reported_spam, *results)
            )
    report.changes.sort(key=lambda change: not change.against_report)


def _kept_mail(site: Site) -> Iterator[tuple[str, Message, Facts, bool | None]]:
    """The newest reports, then the rest of the newest history. Each has its page, and what was reported."""
    from filterd.store import labels, search

    reported = set()
    for number in labels.page(site.store, False, "", labels.LAST, NEWEST_LABELS):
        if (lesson := labels.by_number(site.store, number)) and lesson.message.digest not in reported:
            reported.add(lesson.message.digest)
            yield f"/labels/{number}", lesson.message, lesson.facts, lesson.label.spam
    for scan in search.newest(site.store, NEWEST_MESSAGES):
        if scan.message.digest not in reported:
            yield f"/messages/{scan.id}", scan.message, scan.facts, None


if __name__ == "__main__":
    os.nice(10)  # mail comes first
    try:
        answer = msgspec.json.encode(_report(*pickle.load(sys.stdin.buffer)))
    except FilterdError as failure:
        sys.exit(f"cannot try the rules: {failure}")
    sys.stdout.flush()
    sys.stdout.buffer.write(b"\n" + answer)
