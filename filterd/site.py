"""One installation: its pipeline, its live model and its store. Scanning alone never opens the database."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from filterd.convoy import Convoy
from filterd.envelope import Envelope
from filterd.errors import FilterdError, TemporaryError
from filterd.learning import bell
from filterd.learning.label import Change, Label, Lesson, Source
from filterd.learning.model import LIVE, LiveModel, progress_of
from filterd.message import Message
from filterd.pipeline import LARGE_MESSAGE, Pipeline
from filterd.relays import with_real_client
from filterd.scan import Scan, id_at
from filterd.state import DATABASE, prepare_state
from filterd.verdict import Facts, Result

if TYPE_CHECKING:
    from filterd.store.database import Store
    from filterd.store.labels import Position, Selection

LEARNER_PATIENCE = 30.0  # seconds without progress
HISTORY_DELAY = 0.25  # a scan reaches history within about this many seconds


class UnknownIdError(FilterdError):
    pass


class Receipt(NamedTuple):
    """The answer to a report: how the message scores for the reporter, before and after."""

    change: Change
    before: Result
    after: Result

    def as_dict(self) -> dict[str, Any]:
        scores = {"score_before": self.before.score, "score_after": self.after.score}
        return {"change": self.change.value, **scores, "verdict": self.after.label}


class Site:
    may_learn = True  # whether this process applies labels itself when no learner runs
    convoy: Convoy | None = None  # for a process that scans many messages at once

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.config = pipeline, pipeline.config
        self.model = LiveModel(self.config.state / LIVE, pipeline.layout)

    @cached_property
    def store(self) -> "Store":
        from filterd.store.database import Store

        return Store(self.config)

    async def scan(self, raw: bytes, envelope: Envelope | None = None, *, explain: bool = False) -> Scan:
        message = with_real_client(Message(raw, envelope), self.config.trusted_relays)
        return await self.pipeline.scan(message, self.model(), explain=explain, convoy=self.convoy)

    async def rescan(self, message: Message, facts: Facts, *, explain: bool = False) -> Scan:
        """Scores a kept message with today's rules and model, and the facts of its own day."""
        return await self.pipeline.scan(message, self.model(), facts=facts, explain=explain)

    async def find(self, scan_id: str) -> Scan:
        from filterd.store import history

        for delay in (0, HISTORY_DELAY, HISTORY_DELAY, 2 * HISTORY_DELAY):
            await asyncio.sleep(delay)
            if scan := await asyncio.to_thread(history.by_id, self.store, scan_id):
                return scan
        raise UnknownIdError(f"history has no message with the id {scan_id!r:.60}")

    def label(self, spam: bool, source: Source, user: str | None = None) -> Label:
        return Label(spam, source, self.config.users.identify(user) if user else None)

    def lessons(self, reports: Sequence[tuple[bytes, Label]]) -> list[Lesson]:
        """Mail that history knows is learned as it was scanned, with its envelope and facts. Blocks."""
        from filterd.store import history

        messages = [Message(raw) for raw, _ in reports]
        digests = [message.digest for message in messages]
        kept = history.by_digest(self.store, digests)
        latest = id_at(time.time() + 1)
        ids = {message.digest: message.header("x-filterd-id") or "" for message in messages}
        # Mail that was scanned a moment ago is still on its way there.
        while any(id_at(time.time() - 2 * HISTORY_DELAY) < ids[d] < latest for d in ids.keys() - kept.keys()):
            time.sleep(HISTORY_DELAY / 5)
            kept = history.by_digest(self.store, digests)
        return [
            Lesson.of(scan, label) if (scan := kept.get(message.digest)) else Lesson(message, {}, label)
            for message, (_, label) in zip(messages, reports, strict=True)
        ]

    async def report(self, raw: bytes, label: Label) -> Receipt:
        if not raw.strip():
            raise FilterdError("the message is empty")
        return await self.teach((await asyncio.to_thread(self.lessons, [(raw, label)]))[0])

    async def report_id(self, scan_id: str, label: Label) -> Receipt:
        scan = await self.find(scan_id)
        return await self.teach(Lesson.of(scan, label))

    async def teach(self, lesson: Lesson) -> Receipt:
        """Returns once the label is durable and every worker of this node uses it."""
        if len(lesson.message.raw) > LARGE_MESSAGE:  # cutting it down must not hold up other mail
            await asyncio.to_thread(lesson.as_reporters)
        as_theirs = lesson.as_reporters()
        before = await self.rescan(as_theirs, lesson.facts)
        changes, position = await asyncio.to_thread(self.log, [lesson])
        await self.reach(position)
        after = await self.rescan(as_theirs, lesson.facts)
        return Receipt(changes[0], before.verdict.mildest, after.verdict.mildest)

    def log(self, lessons: Sequence[Lesson]) -> "tuple[list[Change], Position]":
        """Makes labels durable, without waiting for the learner. Blocks."""
        from filterd.store import labels

        written = labels.add(self.store, lessons)
        bell.ring(self.config.state)
        return written

    def lag(self) -> int:
        """How many labels the live model has yet to learn. Blocks."""
        from filterd.store import labels

        applied, _, identity = progress_of(self.config.state / LIVE)
        return labels.count_after(
            self.store, applied if identity == labels.current(self.store).identity else 0
        )

    async def undo(self, selection: "Selection") -> "tuple[int, Position]":
        """Takes labels back. `reach` the position to wait for the rebuild."""
        from filterd.store import labels

        removed = await asyncio.to_thread(labels.undo, self.store, selection)
        bell.ring(self.config.state)
        return removed

    async def reach(self, position: "Position", progress: Callable[[int], None] = lambda _: None) -> None:
        """Waits until the live model has come this far. `progress` gets the last label's number."""
        from filterd.learning.learner import learner_lock
        from filterd.store import labels

        seen, since = None, time.monotonic()
        while True:
            applied, revision, identity = now = progress_of(self.config.state / LIVE)
            rebuilding = revision < position.urgent_revision or identity != position.identity
            if applied >= position.last and not rebuilding:
                return None
            if self.may_learn:
                with learner_lock(self.config.state) as is_learner:
                    if is_learner:
                        return await self._learn_here(progress)
            if now != seen:
                seen, since = now, time.monotonic()
                progress(applied)
            waited = time.monotonic() - since
            if waited > LEARNER_PATIENCE:
                if not (rebuilding and self.may_learn):
                    raise TemporaryError("the label is stored, but the learner has not reached it yet")
                # The database may have gone, or been restored, and then this would never end.
                position, since = await asyncio.to_thread(labels.current, self.store), time.monotonic()
            await asyncio.sleep(min(0.002 + waited / 4, 0.1))

    async def rebuild_if_outdated(self) -> None:
        """After a change of plugins or features, replays the labels, unless a server is doing so."""
        if self.model.is_blank and (self.config.database or (self.config.state / DATABASE).exists()):
            from filterd.learning.learner import learner_lock

            prepare_state(self.config.state)
            with learner_lock(self.config.state) as is_learner:
                if is_learner:
                    await self._learn_here(lambda _: None)

    async def _learn_here(self, progress: Callable[[int], None]) -> None:
        from filterd.learning.learner import Learner

        learner = Learner(self.pipeline, self.store)
        try:
            while await learner.step():
                progress(learner.applied)
                await asyncio.sleep(0)  # Ctrl-C lands here, between lessons
        except asyncio.CancelledError:
            learner.snapshot()
            raise
        learner.snapshot()
