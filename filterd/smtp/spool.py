"""Holds messages while they arrive, in bounded memory: large ones wait in unnamed files and take turns."""

import asyncio
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from filterd import log
from filterd.smtp.replies import TOO_BIG, Reply
from filterd.smtp.settings import SmtpSettings

SMALL = 64 << 10  # never goes to disk
LARGE = 2 << 20  # always does
MEMORY = 32 << 20  # for those between
TURN_SECONDS = 30
NO_ROOM = Reply(452, "4.3.1 Too much mail in flight, try again later")


class Spool:
    """One worker's room for messages."""

    def __init__(self, folder: Path, settings: SmtpSettings) -> None:
        self.folder, self.settings = folder, settings
        self.in_memory = self.on_disk = 0
        self.read_back = 0  # bytes of spooled messages that are being scanned or delivered
        self._queue = asyncio.Lock()

    async def wait_for_room(self, size: int) -> bool:
        """First come, first served. False if it takes too long."""
        with suppress(TimeoutError):
            async with asyncio.timeout(TURN_SECONDS), self._queue:
                while self.read_back + size > self.settings.max_size:
                    await asyncio.sleep(0.01)
                return True
        return False


class Upload:
    """One message. Once it has a `refusal`, the rest of it is counted and thrown away."""

    def __init__(self, spool: Spool) -> None:
        self.size = 0
        self.refusal: Reply | None = None
        self._spool = spool
        self._pieces: list[bytes] = []
        self._file: IO[bytes] | None = None
        self._in_memory = self._on_disk = self._read_back = 0

    async def add(self, piece: bytes) -> None:
        spool = self._spool
        self.size += len(piece)
        if self.size > spool.settings.max_size:
            self._refuse(TOO_BIG)
        elif not self.refusal:
            self._pieces.append(piece)
            self._account(self._in_memory + len(piece), self._on_disk)
            if self._in_memory > SMALL and (self.size > LARGE or spool.in_memory > MEMORY):
                await self._spill()

    async def read(self) -> bytes:
        """The whole message, unless there is a refusal afterwards."""
        if self._file:
            if await self._spool.wait_for_room(self.size):
                self._read_back = self.size
                self._spool.read_back += self.size
            else:
                self._refuse(NO_ROOM)
        pieces, self._pieces = self._pieces, []
        return await asyncio.to_thread(self._load, pieces) if self._file else b"".join(pieces)

    def close(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
        self._spool.read_back -= self._read_back
        self._pieces, self._file, self._read_back = [], None, 0
        self._account(0, 0)

    def _refuse(self, refusal: Reply) -> None:
        self.refusal = refusal
        self.close()

    def _account(self, in_memory: int, on_disk: int) -> None:
        self._spool.in_memory += in_memory - self._in_memory
        self._spool.on_disk += on_disk - self._on_disk
        self._in_memory, self._on_disk = in_memory, on_disk

    async def _spill(self) -> None:
        pieces, self._pieces = self._pieces, []
        self._account(0, self.size)
        if self._spool.on_disk > self._spool.settings.max_spool:
            return self._refuse(NO_ROOM)
        try:
            await asyncio.to_thread(self._store, pieces)
        except OSError as error:
            log.event(f"cannot spool a message in {self._spool.folder}: {error.strerror}", "error")
            self._refuse(NO_ROOM)
        return None

    def _store(self, pieces: list[bytes]) -> IO[bytes]:
        self._file = self._file or tempfile.TemporaryFile(dir=self._spool.folder)  # noqa: SIM115
        self._file.write(b"".join(pieces))
        return self._file

    def _load(self, pieces: list[bytes]) -> bytes:
        file = self._store(pieces)
        file.seek(0)
        return file.read(self.size)
