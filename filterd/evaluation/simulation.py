"""A site that lives in memory, on a simulated clock. It scans and learns with the server's own code."""

import time
from collections import defaultdict, deque

from filterd.envelope import Envelope
from filterd.learning import trainer
from filterd.learning.label import Change, Label, Lesson, judge
from filterd.learning.model import Model
from filterd.learning.policy import confident_label
from filterd.message import Message
from filterd.pipeline import Pipeline
from filterd.relays import with_real_client
from filterd.scan import Scan
from filterd.verdict import Facts

DAY = 86400
MESSAGES_A_DAY = 100


class Simulation:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.model = pipeline, Model.blank(pipeline.layout)
        self.now = float(int(time.time()))
        self._labels: dict[bytes, list[Label]] = defaultdict(list)
        self._unsettled: deque[Scan] = deque()

    def arrive(self, raw: bytes, user: str | None = None) -> Message:
        """Moves the clock on to the next message."""
        self.now += DAY / MESSAGES_A_DAY
        envelope = Envelope(recipients=(user,) if user else (), arrived=self.now)
        return with_real_client(Message(raw, envelope), self.pipeline.config.trusted_relays)

    async def scan(self, message: Message) -> Scan:
        return await self.pipeline.scan(message, self.model)

    async def teach(self, message: Message, facts: Facts, label: Label) -> None:
        """Follows the label log's rules, except that no rebuild takes a replaced label out of the model."""
        known = self._labels[message.digest]
        change, displaced = judge(label, known)
        if change in (Change.ADDED, Change.REPLACED):
            known[:] = [*(old for old in known if old not in displaced), label]
            kept = message if message.scanned == message.raw else Message(message.scanned, message.envelope)
            (lesson,) = await trainer.prepare(self.pipeline, self.model, [Lesson(kept, facts, label)])
            await trainer.learn(self.pipeline, lesson)

    async def deliver(self, scan: Scan) -> None:
        """Delivered mail may become an automatic label, once its reader has had time to report it."""
        settings = self.pipeline.config.learning
        if not settings.automatic:
            return
        self._unsettled.append(scan)
        due = self.now - settings.automatic_after
        while self._unsettled and self._unsettled[0].message.envelope.arrived <= due:
            old = self._unsettled.popleft()
            if label := confident_label(old.verdict, self.now):
                await self.teach(old.message, old.facts, label)
