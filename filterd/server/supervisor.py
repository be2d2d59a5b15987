"""Forks the workers and the learner, and replaces any that dies or hangs.

A reload starts a whole new generation on the same sockets. The old one retires only once the new one is
ready, so no connection is dropped and a bad config changes nothing.
"""

import asyncio
import gc
import os
import signal
import socket
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn

import uvloop

from filterd import log
from filterd.config import Config
from filterd.errors import FilterdError
from filterd.pipeline import Pipeline
from filterd.plugins import describe
from filterd.server import heap, learner, sockets, worker
from filterd.server.child import PATIENCE, STOP_PATIENTLY, TICK
from filterd.server.preparation import prepare
from filterd.settings import Endpoint
from filterd.watch import Notes, Work

SILENT_SECONDS = 60
DRAIN_SECONDS = 80  # inside the 90 that systemd waits
_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}


@dataclass(eq=False)
class Child:
    role: str
    pipeline: Pipeline
    pid: int
    notes: Notes
    started: float = field(default_factory=time.monotonic)
    kill_at: float | None = None  # set once it has been told to stop


class Supervisor:
    def __init__(self, load: Callable[[], Config]) -> None:
        self.load = load
        self.children: list[Child] = []
        self.listeners: dict[Endpoint, socket.socket] = {}
        self.pipeline: Pipeline

    def run(self, announce: Callable[[Config, dict[str, Endpoint]], None]) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        heap.share_among_threads()
        try:
            self._start_generation()
            doors = self._doors(self.pipeline.config)
            announce(
                self.pipeline.config, {name: sockets.bound_endpoint(sock) for name, sock in doors.items()}
            )
            _tell_systemd("READY=1")
            while (received := _next_signal(TICK)) not in (signal.SIGTERM, signal.SIGINT):
                if received == signal.SIGHUP:
                    self._reload()
                self._watch()
                self._refill()
                self._follow_refresh()
        finally:
            _tell_systemd("STOPPING=1")
            self._stop_all()

    def _follow_refresh(self) -> None:
        """Keeps the state that new children inherit current. A child goes first, and caches slow work."""
        board = self.pipeline.dispatcher.board
        if board.refreshed:
            board.refreshed = False
            for plugin, cause in self.pipeline.refresh().items():
                log.event(f"plugin {plugin} keeps its last good state: {cause}", "error")

    def _start_generation(self) -> None:
        pipeline = Pipeline(config := self.load())
        wanted = config.listeners()
        for name, endpoint in wanted.items():
            if list(wanted.values()).count(endpoint) > 1:
                raise FilterdError(f"two doors are set to listen on {endpoint}")
            if endpoint not in self.listeners:
                self.listeners[endpoint] = sockets.listen(name, endpoint)
        prepare(pipeline, first=not self.children)
        gc.freeze()  # or the collector would copy every shared page into every child
        gc.set_threshold(5000)  # a few scans in flight hold more objects than the usual 700
        self._await_ready(self._spawn("worker", pipeline))  # alone, so that a fault is reported once
        self._await_ready(*(self._spawn("worker", pipeline) for _ in range(config.workers - 1)))
        self.pipeline = pipeline
        log.configure(config.log_format)
        self._refill()

    def _reload(self) -> None:
        _tell_systemd(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        gc.unfreeze()
        try:
            self._start_generation()
            log.event("reloaded the config")
        except Exception as error:
            log.event(f"reload failed, so the old config stays: {describe(error)}", "error")
        for child in self.children:
            if child.pipeline is not self.pipeline and not child.kill_at:
                self._dismiss(child, STOP_PATIENTLY, PATIENCE + DRAIN_SECONDS)
        for endpoint in set(self.listeners) - set(self.pipeline.config.listeners().values()):
            self.listeners.pop(endpoint).close()
        _tell_systemd("READY=1")

    def _doors(self, config: Config) -> dict[str, socket.socket]:
        return {name: self.listeners[endpoint] for name, endpoint in config.listeners().items()}

    def _spawn(self, role: str, pipeline: Pipeline) -> Child:
        notes, supervisor = Notes(), os.getpid()
        if not (pid := os.fork()):
            pipeline.dispatcher.notes = notes
            doors = self._doors(pipeline.config) if role == "worker" else {}
            for listener in set(self.listeners.values()) - set(doors.values()):
                listener.close()
            main = partial(worker.work, listeners=doors) if role == "worker" else learner.learn
            _be_child(main(pipeline, supervisor), pipeline.config)
        self.children.append(child := Child(role, pipeline, pid, notes))
        return child

    def _await_ready(self, *children: Child) -> None:
        while not all(child.notes.last_beat for child in children):
            time.sleep(0.005)
            self._watch()
            if any(child not in self.children for child in children):
                raise FilterdError("a worker could not start")

    def _refill(self) -> None:
        serving = [c.role for c in self.children if c.pipeline is self.pipeline and not c.kill_at]
        for role, count in (("worker", self.pipeline.config.workers), ("learner", 1)):
            for _ in range(count - serving.count(role)):
                try:
                    self._spawn(role, self.pipeline)
                except OSError as error:
                    log.event(f"cannot start a {role}: {error.strerror}", "error")

    def _watch(self) -> None:
        now = time.monotonic()
        for child in self.children[:]:
            pid, status = os.waitpid(child.pid, os.WNOHANG)
            if pid:
                self.children.remove(child)
                if not child.kill_at and (child.notes.last_beat or child.role == "learner"):
                    _blame(child, f"died (status {os.waitstatus_to_exitcode(status)})", child.notes.busy())
                if now - child.started < TICK and not child.kill_at:
                    time.sleep(TICK)  # it may die at once again
            elif child.kill_at and now > child.kill_at:
                os.kill(child.pid, signal.SIGKILL)
            else:
                self._end_if_hung(child, now)

    def _end_if_hung(self, child: Child, now: float) -> None:
        calls, busy = child.pipeline.dispatcher.calls, child.notes.busy()
        hung = [work for work in busy if work.seconds > 2 * calls[work.call].deadline]
        # Outside a plugin the wait is long, since the disk may only be slow.
        if (
            any(work.lane == 0 for work in hung)
            or now - (child.notes.last_beat or child.started) > SILENT_SECONDS
        ):
            _blame(child, "hung", hung or busy)
            self._dismiss(child, signal.SIGKILL, 0)
        elif hung and not child.kill_at:  # only a thread hangs, so the loop can finish its mail
            _blame(child, "hung", hung)
            self._dismiss(child, signal.SIGTERM, DRAIN_SECONDS)

    def _dismiss(self, child: Child, how: signal.Signals, seconds: float) -> None:
        child.kill_at = time.monotonic() + seconds
        os.kill(child.pid, how)

    def _stop_all(self) -> None:
        for listener in self.listeners.values():
            listener.close()
        for role in ("worker", "learner"):  # reports in flight still need the learner
            for child in self.children:
                if child.role == role:
                    self._dismiss(child, signal.SIGTERM, DRAIN_SECONDS)
            while any(child.role == role for child in self.children):
                _next_signal(0.05)
                self._watch()


def _blame(child: Child, event: str, suspects: list[Work]) -> None:
    dispatcher, culprits = child.pipeline.dispatcher, []
    for work in suspects:
        call = dispatcher.calls[work.call]
        dispatcher.board.bar(call.plugin.name, work.message_key)
        dispatcher.count_failure(call)
        culprits.append(f" in plugin {call.plugin.name} ({call.hook})")
    log.event(f"{child.role} {child.pid} {event}{','.join(culprits)}, and is replaced", "error")


def _be_child(main: Coroutine[Any, Any, None], config: Config) -> NoReturn:
    status = 1
    try:
        for number in (signal.SIGINT, signal.SIGHUP):  # a terminal sends these to the whole group
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [STOP_PATIENTLY])
        log.configure(config.log_format)
        asyncio.set_event_loop(loop := uvloop.new_event_loop())
        loop.run_until_complete(main)
        status = 0
    except BaseException as error:
        log.event(describe(error.exceptions[0] if isinstance(error, ExceptionGroup) else error), "error")
    finally:
        os._exit(status)  # without waiting for a thread that a plugin has hung


def _next_signal(seconds: float) -> int | None:
    received = signal.sigtimedwait(_SIGNALS, seconds)
    return received.si_signo if received else None


def _tell_systemd(state: str) -> None:
    """See sd_notify(3)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
