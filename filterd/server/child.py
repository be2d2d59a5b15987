"""What every child of the supervisor does: beat, refresh its plugins, and stop when told to or orphaned."""

import asyncio
import os
import signal
from collections.abc import Callable
from itertools import count

from filterd.pipeline import Pipeline
from filterd.server import heap

TICK, TICKS_TO_TRIM = 0.5, 4
STOP_PATIENTLY = signal.SIGUSR1  # a reload: others have taken over, so there is no hurry
PATIENCE = 800  # seconds after which a reload becomes an ordinary stop


async def until_stopped(pipeline: Pipeline, supervisor: int, on_stop: Callable[[bool], None]) -> None:
    """Runs for the life of the process. `on_stop` is told whether to be patient."""
    loop = asyncio.get_running_loop()

    def retire() -> None:
        on_stop(True)
        loop.call_later(PATIENCE, on_stop, False)

    loop.add_signal_handler(signal.SIGTERM, on_stop, False)
    loop.add_signal_handler(STOP_PATIENTLY, retire)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    refreshing: asyncio.Future[object] | None = None
    for tick in count(1):
        pipeline.dispatcher.notes.beat()
        await asyncio.sleep(TICK)
        if os.getppid() != supervisor:
            on_stop(False)
        if not refreshing or refreshing.done():
            refreshing = loop.run_in_executor(None, pipeline.refresh)
        if tick % TICKS_TO_TRIM == 0:
            loop.run_in_executor(None, heap.trim)
