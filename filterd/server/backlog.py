"""What a worker has yet to write about mail that has gone. It waits here while the database is away."""

import asyncio
from collections import deque
from collections.abc import Callable
from itertools import islice

from filterd import log
from filterd.store import history
from filterd.store.database import Store

MAX_BYTES = 64 << 20
BATCH = 1000
Chore = Callable[[], object]  # may be run twice


class Backlog:
    def __init__(self) -> None:
        self._entries: deque[history.Entry] = deque()
        self._chores: deque[tuple[Chore, int]] = deque()
        self._bytes = self._dropped = 0
        self._in_doubt = 0  # so many entries were in a write that failed, perhaps after its commit

    def add(self, work: history.Entry | Chore, size: int) -> None:
        if self._bytes + size > MAX_BYTES:
            self._dropped += 1
            return
        self._bytes += size
        if isinstance(work, history.Entry):
            self._entries.append(work)
        else:
            self._chores.append((work, size))

    async def flush(self, store: Store) -> None:
        for _ in range(len(self._entries) // BATCH + 1 + bool(self._in_doubt)):
            await self._write_batch(store)
        while self._chores:
            await asyncio.to_thread(self._chores[0][0])
            size = self._chores.popleft()[1]
            self._bytes -= size
        if self._dropped:
            log.event(f"{self._dropped} messages are missing from history, which waited too long", "warning")
            self._dropped = 0

    async def _write_batch(self, store: Store) -> None:
        if not (batch := list(islice(self._entries, self._in_doubt or BATCH))):
            return
        first = batch[0].summary["id"]
        if not self._in_doubt or await asyncio.to_thread(history.by_id, store, first) is None:
            self._in_doubt = len(batch)
            await asyncio.to_thread(history.write, store, batch)
        self._in_doubt = 0
        self._bytes -= sum(self._entries.popleft().summary["size"] for _ in batch)
