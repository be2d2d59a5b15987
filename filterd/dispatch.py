"""Calls the plugins' hooks, so that one which raises, stalls or returns nonsense cannot affect another.

pluggy's own caller never awaits, and drops every answer when one plugin raises.
"""

import asyncio
import inspect
import logging
import time
import types
from collections.abc import Callable, Coroutine, Generator, Iterable, Sequence
from concurrent.futures import Future
from functools import cached_property
from queue import SimpleQueue
from threading import Thread
from typing import Any, NamedTuple

import msgspec

from filterd.context import Context
from filterd.errors import FilterdError
from filterd.plugins import Plugin, describe
from filterd.verdict import Header, Vote
from filterd.watch import LANES, Board, Notes

log = logging.getLogger("filterd")
READ_DEADLINE = 60.0  # several of the largest messages may be waiting their turn
Job = Callable[[int], None]  # is given its thread's lane


def _list_of(kind: type) -> Callable[[Any], list[Any]]:
    def check(answer: Any) -> list[Any]:
        items = [answer] if isinstance(answer, kind) or not isinstance(answer, Iterable) else list(answer)
        if not all(isinstance(item, kind) for item in items):
            raise TypeError(f"it must return a {kind.__name__}, a list of them or None, not {answer!r:.60}")
        return items

    return check


def _votes(answer: Any) -> list[Vote]:
    # The round trip proves that history can store the vote and read it again.
    return _VOTE_LIST.decode(_encode([answer] if type(answer) is Vote else _list_of(Vote)(answer)))


def _facts(answer: Any) -> dict[str, Any]:
    # As JSON, so that a fact is the same when its label is replayed.
    return msgspec.json.decode(msgspec.json.encode(dict(answer)), type=dict[str, Any])


_encode = msgspec.msgpack.Encoder(enc_hook=float).encode
_VOTE_LIST = msgspec.msgpack.Decoder(list[Vote])
_CHECKS: dict[str, Callable[[Any], Any]] = {
    "gather": _facts,
    "add_features": _list_of(str),
    "screen": _votes,
    "classify": _votes,
    "conclude": _list_of(Header),
    "diagnose": _list_of(str),
}


class Call(NamedTuple):
    """One plugin's implementation of one hook."""

    number: int
    plugin: Plugin
    hook: str
    function: Callable[..., Any]
    arguments: tuple[str, ...]
    is_async: bool
    deadline: float


class Answer(NamedTuple):
    plugin: Plugin
    user: str | None  # set when the hook ran for one user
    value: Any


class Dispatcher:
    def __init__(self, plugins: Sequence[Plugin], deadline: float) -> None:
        hooks = [(plugin, hook, function) for plugin in plugins for hook, function in plugin.hooks.items()]
        self.calls = [
            Call(
                number,
                plugin,
                hook,
                function,
                tuple(inspect.signature(function).parameters),
                inspect.iscoroutinefunction(function),
                READ_DEADLINE if hook == "read" else deadline,
            )
            for number, (plugin, hook, function) in enumerate(hooks)
        ]
        self.board, self.notes = Board(len(self.calls)), Notes()
        self.seconds = [0.0] * len(self.calls)

    def of(self, hook: str) -> list[Call]:
        return [call for call in self.calls if call.hook == hook]

    async def run(self, calls: Sequence[Call], context: Context, *, off_loop: bool = False) -> list[Answer]:
        """The answers that are not None, in the plugins' order. Failures go to `context.failures`."""
        answers: list[Answer] = []
        waiting: dict[asyncio.Future[Any], tuple[Call, int]] = {}
        for call in calls:
            if excuse := self.board.excuse(call.number, call.plugin.name, context.key):
                context.failures.setdefault(call.plugin.name, excuse)
                continue
            for user in context.users if "user" in call.arguments else (None,):
                if call.is_async or off_loop or call.plugin.manifest.heavy:
                    waiting[self._start(call, context, user)] = call, len(answers)
                    answers.append(Answer(call.plugin, user, None))
                elif (value := self._settle(call, context, self._call(call, context, user, 0))) is not None:
                    answers.append(Answer(call.plugin, user, value))
            if context.convoy and not waiting:
                context.waited += await context.convoy.keep_step(context.waited)
        if not waiting:
            return answers
        await self._wait(waiting, context, answers)
        return [answer for answer in answers if answer.value is not None]

    async def _wait(
        self, waiting: "dict[asyncio.Future[Any], tuple[Call, int]]", context: Context, answers: list[Answer]
    ) -> None:
        try:
            await asyncio.wait(waiting, timeout=max(call.deadline for call, _ in waiting.values()))
            for future, (call, place) in waiting.items():
                answered = future.done() and not future.cancelled()
                outcome = future.result() if answered else FilterdError(f"no answer in {call.deadline:g} s")
                answers[place] = answers[place]._replace(value=self._settle(call, context, outcome))
        finally:
            for future in waiting:
                future.cancel()

    def _settle(self, call: Call, context: Context, outcome: Any) -> Any:
        if not isinstance(outcome, BaseException):
            self.board.succeeded(call.number)
            return outcome
        self.count_failure(call)
        cause = context.failures[call.plugin.name] = describe(outcome)
        log.error("plugin %s failed in %s: %s", call.plugin.name, call.hook, cause)
        return None

    def count_failure(self, call: Call) -> None:
        if call.hook != "read":  # to rest the reader would let all mail pass
            self.board.failed(call.number)

    def _start(self, call: Call, context: Context, user: str | None) -> "asyncio.Future[Any]":
        if call.is_async:
            return asyncio.create_task(self._call_async(call, context, user))
        future: Future[Any] = Future()

        def job(lane: int) -> None:
            if future.set_running_or_notify_cancel():
                future.set_result(self._call(call, context, user, lane))

        self._jobs.put(job)
        return asyncio.wrap_future(future)

    @cached_property
    def _jobs(self) -> SimpleQueue[Job]:
        """Python joins a ThreadPoolExecutor's threads at exit, so a hung hook would keep a command alive."""
        jobs: SimpleQueue[Job] = SimpleQueue()
        for lane in range(1, LANES):
            Thread(target=_work, args=(jobs, lane), daemon=True).start()
        return jobs

    def _call(self, call: Call, context: Context, user: str | None, lane: int) -> Any:
        """The hook's checked answer, or what it raised."""
        self.notes.enter(lane, call.number, context.key)
        try:
            return _checked(call, call.function(**context.arguments(call.arguments, call.plugin, user)))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            return error
        finally:
            self.seconds[call.number] += self.notes.leave(lane)

    async def _call_async(self, call: Call, context: Context, user: str | None) -> Any:
        started = time.monotonic()
        try:
            coroutine = call.function(**context.arguments(call.arguments, call.plugin, user))
            return _checked(call, await self._noting_each_step(coroutine, call.number, context.key))
        except (Exception, SystemExit) as error:
            return error
        finally:
            self.seconds[call.number] += time.monotonic() - started

    @types.coroutine
    def _noting_each_step(
        self, coroutine: Coroutine[Any, Any, Any], call: int, key: int
    ) -> Generator[Any, Any, Any]:
        """Awaits `coroutine`. Other messages run between its steps, so each step needs its own note."""
        resume: Callable[[Any], Any] = coroutine.send
        value: Any = None
        while True:
            self.notes.enter(0, call, key)
            try:
                awaited = resume(value)
            except StopIteration as stop:
                return stop.value
            finally:
                self.notes.leave(0)
            try:
                resume, value = coroutine.send, (yield awaited)
            except BaseException as error:
                resume, value = coroutine.throw, error


def _work(jobs: SimpleQueue[Job], lane: int) -> None:
    while True:
        jobs.get()(lane)


def _checked(call: Call, answer: Any) -> Any:
    check = _CHECKS.get(call.hook)
    return None if answer is None or not check else check(answer)
