"""Keeps a state folder's live model a replay of the label log. Whoever holds the lock is its one writer.

The live file is never trusted after its writer has gone, since that may have died within a lesson: each
learner starts from the snapshot, catches up in private memory, and then swaps its copy in.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filterd.learning import trainer
from filterd.learning.model import LIVE, SNAPSHOT, Model
from filterd.pipeline import Pipeline
from filterd.state import open_private
from filterd.store import labels
from filterd.store.database import Store

BATCH = 50
SNAPSHOT_SECONDS = 300
CATCHING_UP_SECONDS = 10  # between snapshots, so that an interrupted import resumes
QUICK_REBUILD = 500  # so few labels are replayed before a changed one is acknowledged
LAZY_REBUILD_SECONDS = 3600  # in a longer log a changed label acts at once, and the old one goes this soon


@contextmanager
def learner_lock(state: Path) -> Iterator[bool]:
    """True if this process is now the learner."""
    with os.fdopen(open_private(state / "learner.lock")) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
        else:
            yield True


class Learner:
    def __init__(self, pipeline: Pipeline, store: Store) -> None:
        self.pipeline, self.store, self.folder = pipeline, store, pipeline.config.state
        self.live: Model | None = None
        self.building = Model.from_snapshot(self.folder / SNAPSHOT, pipeline.layout)
        self._saved = (self.building.applied, self.building.revision) if self.building else None
        self._built_at = self._saved_at = time.monotonic()

    async def step(self) -> bool:
        """Learns one batch. False once the live model is current."""
        with self.store.transaction() as connection:
            self._plan(labels.position(connection))
        busy = bool(self.live and await self._learn_batch(self.live))
        if self.building and not await self._learn_batch(self.building):
            self.live, self.building = self.building.publish(self.folder / LIVE), None
            self._built_at = time.monotonic()
            self.snapshot()
        elif time.monotonic() - self._saved_at > (SNAPSHOT_SECONDS if self.live else CATCHING_UP_SECONDS):
            self.snapshot()
        return busy or bool(self.building)

    def _plan(self, log: labels.Position) -> None:
        newest = self.building or self.live
        if newest and newest.revision == log.revision and newest.applied <= log.last:
            return
        quick = log.last <= QUICK_REBUILD
        overdue = not self.building and time.monotonic() - self._built_at > LAZY_REBUILD_SECONDS
        # A model that is ahead of the log belongs to a database that has been replaced.
        unusable = (
            not newest
            or not log.urgent_revision <= newest.revision <= log.revision
            or newest.applied > log.last
        )
        if unusable or quick or overdue:
            self.building = Model.blank(self.pipeline.layout, log.revision)
            self.live = None if quick else self.live

    async def _learn_batch(self, model: Model) -> bool:
        with self.store.transaction() as connection:
            batch = labels.lessons_after(connection, model.applied, BATCH)
        for number, (message, facts, label, _) in batch:
            await trainer.learn(self.pipeline, model, message, facts, label)
            model.applied = number
        return bool(batch)

    @property
    def applied(self) -> int:
        newest = self.building or self.live
        return newest.applied if newest else 0

    def snapshot(self) -> None:
        model, self._saved_at = self.live or self.building, time.monotonic()
        if model and self._saved != (model.applied, model.revision):
            model.save(self.folder / SNAPSHOT)
            self._saved = model.applied, model.revision
