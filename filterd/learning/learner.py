"""Keeps a state folder's live model a replay of the label log. Whoever holds the lock is its one writer.

The live file is never trusted after its writer has gone, since that may have died within a lesson: each
learner starts from the snapshot, catches up in private memory, and then swaps its copy in.
"""

import asyncio
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from filterd.learning import trainer
from filterd.learning.label import Lesson
from filterd.learning.model import LIVE, SNAPSHOT, Model
from filterd.pipeline import Pipeline
from filterd.state import open_private
from filterd.store import labels, nodes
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
        for draft in self.folder.glob(".model.*"):  # of a writer that was killed
            draft.unlink()
        self.recipe = f"{pipeline.layout.signature:016x}"
        self.live: Model | None = None
        self.building = Model.from_snapshot(self.folder / SNAPSHOT, pipeline.layout)
        self.between_lessons = asyncio.Lock()
        self.last_offer: nodes.Offer | None = None  # the leader's snapshot that has been dealt with
        self._saved = self.building.checksum() if self.building else None
        self._built_at = self._saved_at = time.monotonic()
        self._version = ""

    async def step(self) -> bool:
        """Learns one batch. False once the live model is current."""
        async with self.between_lessons:
            with self.store.transaction() as connection:
                offer = nodes.offer(connection) if self.store.shared else None
                log = labels.position(connection)
                self._consider(connection, offer, log)
                self._plan(log)
                behind = [model for model in (self.live, self.building) if model and model.applied < log.last]
                batches = [labels.lessons_after(connection, model.applied, BATCH) for model in behind]
            for model, batch in zip(behind, batches, strict=True):
                await self._learn(model, batch, log.last)
            if self.building and self.building.applied == log.last:
                self.live, self.building = self.building.publish(self.folder / LIVE), None
                self._built_at, self._version = time.monotonic(), ""
                self.snapshot()
            elif time.monotonic() - self._saved_at > (SNAPSHOT_SECONDS if self.live else CATCHING_UP_SECONDS):
                self.snapshot()
            return bool(self.building) or self.applied < log.last

    def _consider(self, connection: Connection, offer: nodes.Offer | None, log: labels.Position) -> None:
        """Takes up each new snapshot of the leader's; at the start, only one that saves work."""
        if not offer or offer == self.last_offer:
            return
        own = self.building or self.live
        is_ahead = not self.last_offer and own and _is_usable(own, log) and own.applied > offer.applied
        is_other = offer.recipe == self.recipe and offer.model != self.version()
        if is_other and _is_usable(offer, log) and not is_ahead:
            model = Model.from_bytes(nodes.fetch(connection, offer), self.pipeline.layout)
            self.building = model if model and _version(model) == offer.model else self.building
        self.last_offer = offer

    def _plan(self, log: labels.Position) -> None:
        if self.live and not _is_replay(self.live, log):
            self.live = None
        newest = self.building or self.live
        quick = log.last <= QUICK_REBUILD
        overdue = not self.building and time.monotonic() - self._built_at > LAZY_REBUILD_SECONDS
        if (
            not newest
            or not _is_usable(newest, log)
            or (newest.revision < log.revision and (quick or overdue))
        ):
            self.building = Model.blank(self.pipeline.layout, log.revision, log.identity)
            self.live = None if quick else self.live

    async def _learn(self, model: Model, batch: list[tuple[int, Lesson]], last: int) -> None:
        self._version = ""
        prepared = await trainer.prepare(self.pipeline, model, [lesson for _, lesson in batch])
        for (number, _), lesson in zip(batch, prepared, strict=True):
            if number <= last:
                await trainer.learn(self.pipeline, lesson)
                model.applied = number
        if len(batch) < BATCH or batch[-1][0] > last:
            model.applied = last  # the newest labels may have been dropped

    @property
    def applied(self) -> int:
        newest = self.building or self.live
        return newest.applied if newest else 0

    def version(self) -> str:
        """The same for live models that are the same. Empty while another is being built."""
        if self.building or not self.live:
            return ""
        self._version = self._version or _version(self.live)
        return self._version

    def snapshot(self) -> None:
        model, self._saved_at = self.live or self.building, time.monotonic()
        if model and self._saved != (checksum := model.checksum()):
            model.save(self.folder / SNAPSHOT)
            self._saved = checksum


def _is_replay(model: Model | nodes.Offer, log: labels.Position) -> bool:
    """A model that is ahead of its log belongs to a database that has been put back in time."""
    return model.identity == log.identity and model.applied <= log.last and model.revision <= log.revision


def _is_usable(model: Model | nodes.Offer, log: labels.Position) -> bool:
    return _is_replay(model, log) and model.revision >= log.urgent_revision


def _version(model: Model) -> str:
    return f"{model.checksum():016x}"[:12]
