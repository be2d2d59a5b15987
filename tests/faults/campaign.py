"""Runs faults against flowing mail, and then compares what was acknowledged with what arrived."""

import json
import random
import re
from collections import Counter
from dataclasses import dataclass

from filterd.config import load_config
from filterd.store import quarantine
from filterd.store.database import Store
from tests.faults import harms
from tests.faults.traffic import Traffic, message, recipients
from tests.running import eventually

_ADDED = re.compile(rb"(?:X-(?:Spam-Status|Spam-Flag|Filterd-Id|Seen|Digest): .*\r\n(?: .*\r\n)*)*")


@dataclass
class Findings:
    counts: dict  # what happened, and is allowed
    wrongs: dict  # examples of each thing that must not happen

    def __str__(self):
        rows = self.counts | {
            name: f"{len(found)} {found[:5] or ''}".strip() for name, found in self.wrongs.items()
        }
        return "\n".join(f"{name:48}{value}" for name, value in rows.items())

    @property
    def is_clean(self):
        return not any(self.wrongs.values())


def planned(stage, faults=0, seed=1):
    """Every kind of fault once, and then more up to a number, of which the hop's replies are a third."""
    chance = random.Random(seed)
    of_the_hop, others = harms.possible(stage)
    plan = chance.sample(of_the_hop + others, len(of_the_hop + others))
    while len(plan) < faults:
        plan += chance.sample(others + chance.sample(of_the_hop, 7), len(others) + 7)
    return plan[: faults or None]


def run(stage, plan, messages, seed=1, seconds=(1,), say=lambda text: None):
    """Spreads the faults over at least so many messages. Each that lasts does so for one of `seconds`."""
    chance = random.Random(seed)
    with Traffic(stage.site) as traffic:
        for done, harm in enumerate(plan, 1):
            _await_mail(traffic, done * messages // (len(plan) + 1))
            say(f"{done:4} {len(traffic.acknowledged):7} messages: {harm.__name__}")
            harm(harms.Scene(stage, traffic, chance, chance.choice(seconds)))
        _await_mail(traffic, messages)
        reported = len(traffic.reported)
        eventually(lambda: len(traffic.reported) > reported or _await_mail(traffic, 0), 90)
    return audit(stage, traffic, len(plan))


def _await_mail(traffic, total):
    """Mail must flow again after each fault, with no help."""
    total = max(total, len(traffic.acknowledged) + 10)
    while (now := len(traffic.acknowledged)) < total:
        eventually(lambda now=now: len(traffic.acknowledged) > now, 90)


def audit(stage, traffic, faults):
    copies, altered = Counter(), []
    for raw, given_to in _arrivals(stage):
        number = int(re.search(rb"Subject: (\d+) |$", raw)[1] or -1)
        if raw[_ADDED.match(raw).end() :] != message(number) or set(given_to) - set(recipients(number)):
            altered.append(number)
        copies.update((number, recipient) for recipient in given_to)
    labels = stage.site.run("labels", "list", "--json").stdout.splitlines()
    taught = Counter(int(json.loads(label)["subject"].split()[0]) for label in labels)
    counts = {
        "Faults": faults,
        "Messages acknowledged": len(traffic.acknowledged),
        "Reports acknowledged": len(traffic.reported),
        "4xx replies": sum(code.startswith("4") for code in traffic.answers),
        "Messages that some recipient got twice or more": len({n for (n, _), c in copies.items() if c > 1}),
    }
    wrongs = {
        "Messages lost": [n for n in traffic.acknowledged if not all(copies[n, to] for to in recipients(n))],
        "Messages altered or cut short": altered,
        "Copies beyond the sender's attempts": [n for (n, _), c in copies.items() if c > traffic.attempts[n]],
        "5xx replies": traffic.refusals,
        "Reports lost": [number for number in traffic.reported if not taught[number]],
        "Reports stored twice": [number for number, times in taught.items() if times > 1],
        "Scores that differ from a replay of the labels": _differences_from_a_replay(stage, traffic),
        "Tracebacks in the log": re.findall(r".*Traceback.*", stage.site.log),
    }
    return Findings(counts, wrongs)


def _arrivals(stage):
    for mail in stage.smtp.messages + stage.lmtp.messages:
        yield mail.data, mail.recipients
    store = Store(load_config(stage.site.config_file))
    for row in quarantine.listing(store, None):
        yield quarantine.by_id(store, row["id"]).message.raw, row["recipients"]
    store.close()


def _differences_from_a_replay(stage, traffic):
    """A label that a dying learner skipped, or applied twice, would show here."""
    folder = stage.site.folder / "probes"
    folder.mkdir()
    for number in traffic.reported[-20:] + traffic.acknowledged[-20:]:
        (folder / f"{number}.eml").write_bytes(message(number))
    live = stage.site.run("check", folder, "--json").stdout.splitlines()
    stage.site.run("labels", "rebuild")
    replayed = stage.site.run("check", folder, "--json").stdout.splitlines()
    pairs = zip(map(json.loads, live), map(json.loads, replayed), strict=True)
    return [one["source"] for one, other in pairs if one["votes"] != other["votes"]]
