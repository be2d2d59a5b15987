"""Measures what nodes cost one PostgreSQL database, and how soon a report reaches them all.

python -m tests.bench.nodes CORPUS/index.tsv [NODES]
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filterd.api import Filter
from filterd.envelope import Envelope
from filterd.learning.label import Label, Source
from filterd.learning.model import LIVE, progress_of
from filterd.scan import Outcome, new_id
from filterd.store import history, nodes
from tests.postgres import Postgres
from tests.running import Installation, eventually
from tests.web.client import TOKEN, ask

NODE = {"http": {"token": TOKEN}, "plugins": {"authentication": False, "dns_lists": False}}
TRAINING, REPORTS, IDLE_SECONDS = 2000, 200, 20


def cpu_seconds(server):
    ticks = 0
    for pid in server.pids():
        with suppress(FileNotFoundError):  # each with its ended children
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def cost(server, what, count):
    before, began = cpu_seconds(server), time.monotonic()
    yield
    each = 1000 * (cpu_seconds(server) - before) / count
    print(f"{each:7.2f} ms of database CPU for {what}; {count / (time.monotonic() - began):.0f} a second")


def measure_history(server, spam_filter, mails):
    envelope = Envelope(sender="sender@example.net", recipients=("reader@example.org",))
    scans = [spam_filter.check(raw, envelope) for _, raw in mails[:1000]]
    for size, rounds in ((1, 1), (25, 5)):
        entries = [history.entry(s._replace(id=new_id()), "smtp", Outcome.DELIVERED) for s in scans * rounds]
        batches = [entries[start : start + size] for start in range(0, len(entries), size)]
        with cost(server, f"a message, {size} to a batch", len(entries)), ThreadPoolExecutor(2) as threads:
            list(threads.map(lambda batch: history.write(spam_filter.site.store, batch), batches))
    print(f"{statistics.mean(entry.summary['size'] for entry in entries):7.0f} bytes of history a message")


def measure_reports(server, sites, mails):
    files, delays = [site.folder / "var/state" / LIVE for site in sites], []
    with cost(server, f"a report to {len(sites)} nodes", len(mails)):
        for number, (spam, raw) in enumerate(mails):
            began, taught = time.monotonic(), number % len(sites)
            ask(sites[taught], "POST", "/learnspam" if spam else "/learnham", raw)
            while min(map(progress_of, files)) < progress_of(files[taught]):
                time.sleep(0.002)
            delays.append(1000 * (time.monotonic() - began))
    print(f"A report reaches all in {statistics.median(delays):.0f} ms (median), {max(delays):.0f} at most")


def main(index, count="8"):
    rows = [line.split("\t")[:2] for line in Path(index).read_text().splitlines()]
    rows = rows[:: max(1, len(rows) // (TRAINING + REPORTS))][: TRAINING + REPORTS]
    mails = [(label == "spam", (Path(index).parent / path).read_bytes()) for label, path in rows]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Postgres(fsync="on"))
        url = server.new_database()
        sites = [Installation(folder / str(n), database=url, **NODE) for n in range(int(count))]
        with Filter(sites[0].config_file) as first:
            lessons = first.site.lessons([(raw, Label(spam, Source.IMPORT)) for spam, raw in mails[REPORTS:]])
            asyncio.run(first.site.reach(first.site.log(lessons)[1]))
            measure_history(server, first, mails)
            for site in sites:
                stack.callback(site.start().stop)
            eventually(
                lambda: sum(bool(node.model) for node in nodes.listing(first.site.store)) == len(sites)
            )
        server.sql("VACUUM ANALYZE", url)  # or autovacuum would count as the cost of idling
        with cost(server, "a second of an idle node", IDLE_SECONDS * len(sites)):
            time.sleep(IDLE_SECONDS)
        measure_reports(server, sites, mails[:REPORTS])
        [(connections,)] = server.sql("SELECT count(*) FROM pg_stat_activity WHERE usename = 'filterd'")
        [(packed,)] = server.sql("SELECT length(packed) FROM snapshot", url)
        print(
            f"{connections / len(sites):.1f} connections a node of one worker; a snapshot of {packed} bytes"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
