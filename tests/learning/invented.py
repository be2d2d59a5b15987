"""Made-up mail of two classes, and an in-memory site to teach it to."""

import asyncio
import random

from filterd import Label, Source
from filterd.config import config_from
from filterd.evaluation.simulation import Simulation
from filterd.pipeline import Pipeline
from filterd.yamlfile import Node
from tests.running import mail

COMMON = "the a of to and in for you your our we is it this that with on now please today".split()  # noqa: SIM905
HAM = "meeting agenda minutes patch review budget draft lunch server release notes thanks schedule".split()  # noqa: SIM905
SPAM = "cheap pills winner casino bonus prize viagra loan discount unbeatable jackpot replica cash".split()  # noqa: SIM905


def words(dice, topic, count=60):
    rare = [f"{topic[0]}{dice.randrange(2000)}" for _ in range(count // 3)]
    chosen = dice.choices(topic, k=count // 3) + dice.choices(COMMON, k=count // 3) + rare
    return dice.sample(chosen, len(chosen))


def invent(spam, number, *, changed=0, copy=0, sender=None, **headers):
    """The same arguments give the same message. A `copy` has its own id, and `changed` words replaced."""
    dice = random.Random(f"{spam} {number}")
    topic = SPAM if spam else HAM
    subject, text = " ".join(words(dice, topic, 6)), words(dice, topic)
    text[:changed] = [f"changed{copy}x{place}" for place in range(changed)]
    sender = sender or f"person{dice.randrange(30)}@{'example.net' if spam else 'example.com'}"
    return mail(subject, " ".join(text), sender, Message_ID=f"<{number}.{copy}@example.net>", **headers)


class Site:
    def __init__(self, state, modules=None, **config):
        self.pipeline = Pipeline(config_from(Node.of({"state": state, **config})), modules)
        self.simulation = Simulation(self.pipeline)

    def teach(self, raw, spam, user=None, source=Source.CLI, to=None):
        message = self.simulation.arrive(raw, to or user)
        asyncio.run(self.simulation.teach(message, {}, Label(spam, source, user)))

    def train(self, each):
        for number in range(each):
            for spam in False, True:
                self.teach(invent(spam, number), spam, source=Source.IMPORT)
        return self

    def verdict(self, raw, user=None, explain=False):
        message = self.simulation.arrive(raw, user)
        return asyncio.run(self.pipeline.scan(message, self.simulation.model, explain=explain)).verdict

    def check(self, raw, user=None, explain=False):
        verdict = self.verdict(raw, user, explain)
        assert not verdict.failures
        return verdict.mildest

    def votes(self, raw, user=None, explain=False):
        return {counted.plugin: counted for counted in self.check(raw, user, explain).votes}
