"""Writes labels in a second process, while this one learns them or watches the server do so."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

from filterd.errors import FilterdError
from filterd.site import Site
from filterd.store import labels

T = TypeVar("T")


def learn_while(site: Site, write_labels: Callable[[], T], progress: Callable[[int], None]) -> T:
    """Returns once the model has every label. `progress` is told how many of the new ones it has."""
    first = labels.current(site.store).last
    site.store.close()  # a connection must not cross a fork
    results, sender = multiprocessing.Pipe(duplex=False)
    writer = multiprocessing.get_context("fork").Process(
        target=_write, args=(write_labels, sender), daemon=True
    )
    writer.start()
    sender.close()
    finished = False
    while not finished:
        finished = results.poll(0.2)
        asyncio.run(site.reach(labels.current(site.store), lambda last: progress(max(last - first, 0))))
    try:
        result: T | Exception = results.recv()
    except EOFError:
        raise FilterdError("the import was cut short; run it again to resume") from None
    if isinstance(result, Exception):
        raise result
    return result


def _write(write_labels: Callable[[], object], sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and ends this process
    threading.Thread(target=_die_with_parent, daemon=True).start()
    try:
        sender.send(write_labels())
    except (FilterdError, OSError) as error:
        sender.send(error)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
