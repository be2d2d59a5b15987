"""Times each page and search of the console over a large history of made-up mail.

python -m tests.bench.console [--rows 1000000] [--folder KEEP_IT_HERE] [--database URL]
"""

import argparse
import asyncio
import itertools
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from aiohttp.test_utils import TestClient, TestServer

from filterd.config import load_config
from filterd.envelope import Envelope
from filterd.learning.label import Label, Lesson, Source
from filterd.message import Message
from filterd.pipeline import Pipeline
from filterd.scan import Outcome, Scan, id_at
from filterd.server.service import Service
from filterd.store import blocks, history, labels, quarantine
from filterd.store.search import Search, search
from filterd.verdict import Action, CountedVote, Reason, Result, Verdict, Vote
from filterd.web.door import make_app
from tests.running import Installation, mail

TARGET_MS = 300
SPAN = 13 * 86400
BATCH = 1000
chance = random.Random(1)
WORDS = [
    "".join(chance.choices("eeettaaooiinnsshhrrdlcumwfgypbvk", k=chance.randint(2, 9))) for _ in range(20_000)
]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(count):
    return chance.choices(WORDS, cum_weights=ZIPF, k=count)


def made_up(moment, number, rules):
    """One sender in two writes to `east` only, and the other to `west` only."""
    side, other = ("east", "west") if number % 2 else ("west", "east")
    author = "{}.{}@{}-{}.example".format(*words(3), side)
    sender = author if number % 3 else f"bounce-{number:x}@{words(1)[0]}.example"
    recipient = f"{words(1)[0]}@{other}.example.org"
    envelope = Envelope(sender=sender, recipients=(recipient,), queue_id=f"Q{number:09X}", arrived=moment)
    message = Message(
        mail(" ".join(words(7)), " ".join(words(12)), author, Message_ID=f"<{number}@x>"), envelope
    )
    action = Action.QUARANTINE if number % 200 == 0 else Action.JUNK if number % 5 < 2 else Action.ACCEPT
    reasons = tuple(
        Reason("", name, 1.0) for name in chance.sample(rules, 1 if action is Action.ACCEPT else 4)
    )
    score = -4.0 if action is Action.ACCEPT else 8.0
    result = Result((recipient,), score, action, (CountedVote("rules", Vote(score, reasons), score),))
    return Scan(f"{id_at(moment)}{chance.getrandbits(56):014x}", message, {}, Verdict((result,)))


def fill(service, rows):
    store, start, writing = service.store, time.time() - SPAN, 0.0
    (engine,) = (plugin.state for plugin in service.pipeline.plugins if plugin.name == "rules")
    rules = [rule["name"] for rule in engine.listing()]
    for first in range(0, rows, BATCH):
        scans = [made_up(start + SPAN * n / rows, n, rules) for n in range(first, min(first + BATCH, rows))]
        for scan in scans:
            scan.message.read()
        began = time.process_time()
        history.write(store, [history.entry(scan, "smtp", Outcome.DELIVERED) for scan in scans])
        writing += time.process_time() - began
        reported = chance.sample(scans, len(scans) // 200)
        labels.add(
            store, [Lesson(s.message, {}, Label(chance.random() < 0.5, Source.HTTP), s.id) for s in reported]
        )
        for scan in scans[::200]:
            quarantine.hold(store, scan, service.config.quarantine)
    began = time.process_time()
    while blocks.fill_gap(store, time.time()):
        pass
    blocking = time.process_time() - began
    print(f"CPU a message: {1e6 * writing / rows:.0f} µs to write, {1e6 * blocking / rows:.0f} µs for blocks")


def pages(service):
    (old,) = search(service.store, Search(until=time.time() - SPAN * 0.9), 1)
    return {
        "overview": "/",
        "overview, 14 days": "/?days=14",
        "history": "/history",
        "history, an old page": f"/history?before={old['id']}",
        "a common word": f"/history?q={WORDS[0]}",
        "a rare address": f"/history?q={old['author']}",
        "a queue id": f"/history?q={old['queue_id']}",
        "no match": "/history?q=estate-agents",
        "no match, one letter": "/history?q=ж",
        "no match, all but one letter in every row": "/history?q=.exampxe",
        "no match, common words together": "/history?q=@east.+@west.",
        "no match, four common words": "/history?q=.example+example.org+@east.+@west.",
        "no match, common sender and recipient": "/history?sender=-east.&recipient=@east.",
        "no match, verdict": "/history?action=reject",
        "no match, rule": "/history?rule=no-such-rule",
        "a message": f"/messages/{old['id']}",
        "quarantine": "/quarantine",
        "quarantine, no match": "/quarantine?q=estate-agents",
        "rules": "/rules",
        "rule editor": "/rules/edit",
        "labels": "/labels",
        "try": "/try",
    }


async def measure(service):
    """The slowest page's median."""
    medians = []
    async with TestClient(TestServer(make_app(service)), headers={"Password": "bench"}) as client:
        print(f"{'median of 5, ms':44}{'wall':>6}{'CPU':>6}")
        for name, place in pages(service).items():
            times = []
            for _ in range(5):
                wall, cpu = time.perf_counter(), time.process_time()
                async with client.get(place, raise_for_status=True) as response:
                    await response.read()
                times.append((time.perf_counter() - wall, time.process_time() - cpu))
            wall, cpu = (1000 * statistics.median(column) for column in zip(*times, strict=True))
            print(f"{name:44}{wall:6.0f}{cpu:6.0f}")
            medians.append(wall)
    return max(medians)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--folder", type=Path, help="keep the state here, and use it again if it is there")
    parser.add_argument("--database", help="an empty PostgreSQL database")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"http": {"token": "bench"}, "rules": ["local.yaml"], "database": options.database}
        installation = Installation(options.folder or scratch, **settings)
        (installation.folder / "local.yaml").write_text("- block: pest.example\n")
        service = Service(Pipeline(load_config(installation.config_file)))
        if not search(service.store, Search(), 1):
            fill(service, options.rows)
        installation.run("labels", "rebuild")
        if (slowest := asyncio.run(measure(service))) > TARGET_MS:
            sys.exit(f"The slowest page took {slowest:.0f} ms, and the target is {TARGET_MS}.")


if __name__ == "__main__":
    main()
