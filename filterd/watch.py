"""Shared memory in which each process notes the plugin and message that it is working on.

A timeout cannot stop code that blocks. So the supervisor reads these notes, replaces a process that dies or
hangs, and bars that plugin from that message. The same memory rests a hook that keeps failing.
"""

import mmap
import time
from typing import Any, NamedTuple

OFF_LOOP_THREADS = 4
LANES = 1 + OFF_LOOP_THREADS  # lane 0 is the event loop
FAILURES_BEFORE_REST = 5
REST_SECONDS = 30
_BARS_KEPT = 1024


def _shared(count: int, kind: str = "d") -> "memoryview[Any]":
    return memoryview(mmap.mmap(-1, 8 * count)).cast(kind)  # type: ignore[call-overload, no-any-return]


class Board:
    """What all the processes of one config share. Make it before forking."""

    def __init__(self, calls: int) -> None:
        self._failures, self._resting_until = _shared(calls), _shared(calls)
        self._bars, self._bar_count = _shared(_BARS_KEPT, "q"), _shared(1, "q")
        self._refreshed = _shared(1, "q")

    @property
    def refreshed(self) -> bool:
        """Whether some process has renewed a plugin's state, or failed to, since this was cleared."""
        return bool(self._refreshed[0])

    @refreshed.setter
    def refreshed(self, value: bool) -> None:
        self._refreshed[0] = value

    def excuse(self, call: int, plugin: str, message_key: int) -> str | None:
        """Why this call must not be made, if so."""
        if self._bar_count[0] and hash((plugin, message_key)) in self._bars[: self._bar_count[0]].tolist():
            return "skipped: it hung or crashed on this message before"
        if self._failures[call] >= FAILURES_BEFORE_REST:
            if time.monotonic() < self._resting_until[call]:
                return f"resting after {FAILURES_BEFORE_REST} failures in a row"
            self._resting_until[call] = time.monotonic() + REST_SECONDS  # this call alone is the retry
        return None

    def succeeded(self, call: int) -> None:
        if self._failures[call]:
            self._failures[call] = 0

    def failed(self, call: int) -> None:
        self._failures[call] += 1
        self._resting_until[call] = time.monotonic() + REST_SECONDS

    def failures_in_a_row(self, call: int) -> int:
        return int(self._failures[call])

    def bar(self, plugin: str, message_key: int) -> None:
        self._bars[self._bar_count[0] % _BARS_KEPT] = hash((plugin, message_key))
        self._bar_count[0] += 1


class Work(NamedTuple):
    lane: int
    call: int
    message_key: int
    seconds: float


class Notes:
    """What one process is doing. Make it before forking that process."""

    def __init__(self) -> None:
        self._since, self._call, self._message = _shared(LANES), _shared(LANES, "q"), _shared(LANES, "q")
        self._heartbeat = _shared(1)

    def beat(self) -> None:
        self._heartbeat[0] = time.monotonic()

    @property
    def last_beat(self) -> float:
        """Zero until the process is ready."""
        return float(self._heartbeat[0])

    def enter(self, lane: int, call: int, message_key: int) -> None:
        self._call[lane], self._message[lane], self._since[lane] = call, message_key, time.monotonic()

    def leave(self, lane: int) -> float:
        """Returns how long it took."""
        since, self._since[lane] = self._since[lane], 0
        return time.monotonic() - float(since)

    def busy(self) -> list[Work]:
        """The lanes that are inside a plugin."""
        now, lanes = time.monotonic(), enumerate(self._since.tolist())
        return [
            Work(lane, self._call[lane], self._message[lane], now - since) for lane, since in lanes if since
        ]
