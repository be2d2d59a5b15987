"""A worker process: every door, on one event loop."""

import asyncio
import socket
import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack
from importlib import import_module
from types import ModuleType

from filterd.pipeline import Pipeline
from filterd.server.child import until_stopped
from filterd.server.service import Service

# Each of these modules has:
#   prepare(config, name)              runs before the fork, and raises FilterdError if it cannot serve;
#   describe(config, name, endpoint)   the lines to print at the start;
#   serving(service, name, listener)   an async context manager that accepts connections. On exit it stops
#                                      accepting and finishes the work in flight.
_DOORS = {
    "smtp": "filterd.smtp.door",
    "submission": "filterd.smtp.door",
    "http": "filterd.web.door",
    "milter": "filterd.milter.door",
    "spamd": "filterd.spamd.door",
}


def door(name: str) -> ModuleType:
    return import_module(_DOORS[name])


async def work(pipeline: Pipeline, supervisor: int, listeners: Mapping[str, socket.socket]) -> None:
    sys.setswitchinterval(
        0.0005
    )  # or the loop waits 5 ms at each system call while a thread reads large mail
    service, stopping, drained = Service(pipeline), asyncio.Event(), asyncio.Event()

    def stop(patient: bool) -> None:
        service.patient = patient
        stopping.set()

    doors = {name: AsyncExitStack() for name in listeners}
    for name, stack in doors.items():
        await stack.enter_async_context(door(name).serving(service, name, listeners[name]))
    async with asyncio.TaskGroup() as tasks:
        life = tasks.create_task(until_stopped(pipeline, supervisor, stop))
        writer = tasks.create_task(service.write_history(drained))
        await stopping.wait()
        await asyncio.gather(*(stack.aclose() for stack in doors.values()))
        drained.set()
        await writer
        life.cancel()
