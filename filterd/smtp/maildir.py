"""Delivers to one Maildir, whoever the recipient is, with spam in its .Junk folder."""

import asyncio
import os
import time
from collections.abc import Sequence
from pathlib import Path

from filterd.errors import FilterdError
from filterd.smtp.origin import Origin
from filterd.smtp.paths import MailPath
from filterd.smtp.replies import OK, HopError, Reply
from filterd.state import give_to_owner, open_private

JUNK = ".Junk"


class Maildir:
    """Has the methods of both Relay and Relaying: there is no connection or transaction to keep."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def begin(self, sender: MailPath, origin: Origin) -> "Maildir":
        return self

    async def offers(self, extensions: Sequence[str]) -> list[str]:
        return list(extensions)

    async def add(self, recipient: MailPath) -> Reply:
        return OK

    async def send(
        self, recipients: list[MailPath], parts: Sequence[bytes | memoryview], junk: bool
    ) -> list[Reply]:
        try:
            await asyncio.to_thread(self._write, self.folder / JUNK if junk else self.folder, parts)
        except OSError as error:
            raise HopError(f"cannot write: {error.strerror}") from None
        return [OK]

    async def probe(self) -> str:
        self.make()
        return "can be written"

    def close(self) -> None:
        pass

    def make(self) -> None:
        try:
            for box in (self.folder, self.folder / JUNK):
                for name in ("tmp", "new", "cur"):
                    _make_folder(box / name)
        except OSError as error:
            raise FilterdError(f"cannot make the Maildir {self.folder}: {error.strerror}") from None
        if not os.access(self.folder / "new", os.W_OK):
            raise FilterdError(f"cannot write to the Maildir {self.folder}: run filterd as its owner")

    def _write(self, box: Path, parts: Sequence[bytes | memoryview]) -> None:
        if not (box / "tmp").exists():  # a mail client can delete a folder
            self.make()
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        draft = box / "tmp" / f"{seconds}.M{nanoseconds // 1000:06}R{os.urandom(8).hex()}.filterd"
        try:
            with os.fdopen(open_private(draft), "wb") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            draft.rename(box / "new" / draft.name)
        finally:
            draft.unlink(missing_ok=True)
        _sync(box / "new")


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        give_to_owner(folder)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
