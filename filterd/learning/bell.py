"""Wakes the learner when a label has been written. It also looks by itself, so a lost ring is harmless."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from filterd.state import give_to_owner

_NAME = "learner.bell"


def ring(state: Path) -> None:
    flags = os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW  # root rings too, in another user's folder
    with suppress(OSError), os.fdopen(os.open(state / _NAME, flags), "wb", 0) as pipe:
        pipe.write(b"\0")


def listen(state: Path, rung: asyncio.Event) -> None:
    path = state / _NAME
    if not path.is_fifo():
        path.unlink(missing_ok=True)
        os.mkfifo(path, 0o600)
        give_to_owner(path)
    pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)  # open for writing too, or it would read as ended

    def answer() -> None:
        os.read(pipe, 4096)
        rung.set()

    asyncio.get_running_loop().add_reader(pipe, answer)
