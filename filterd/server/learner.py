"""The learner process: follows the label log, and does the housekeeping unless another node leads."""

import asyncio
import time
from contextlib import suppress

from filterd.errors import FilterdError
from filterd.learning import bell
from filterd.learning.learner import Learner, learner_lock
from filterd.pipeline import Pipeline
from filterd.server.child import until_stopped
from filterd.server.member import Member
from filterd.server.outage import Outage
from filterd.store import housekeeping
from filterd.store.database import Store


async def learn(pipeline: Pipeline, supervisor: int) -> None:
    stopping, rung = asyncio.Event(), asyncio.Event()

    def stop(_patient: bool) -> None:
        stopping.set()
        rung.set()

    life = asyncio.create_task(until_stopped(pipeline, supervisor, stop))
    while not stopping.is_set():
        with learner_lock(pipeline.config.state) as is_learner:
            if is_learner:
                await _follow(Learner(pipeline, Store(pipeline.config)), stopping, rung)
        await asyncio.sleep(0.05)  # a command, or the learner from before a reload, has the lock
    life.cancel()


async def _follow(learner: Learner, stopping: asyncio.Event, rung: asyncio.Event) -> None:
    bell.listen(learner.folder, rung)
    member = Member(learner) if learner.store.shared else None
    chores = [asyncio.create_task(_keep_house(learner, member, rung))]
    chores += [asyncio.create_task(member.run(rung))] if member else []
    outage = Outage("learning waits", FilterdError, OSError)
    while not stopping.is_set():
        rung.clear()
        busy = False
        with outage:
            busy = await learner.step()
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await (asyncio.sleep(0) if busy else rung.wait())
    for chore in chores:
        chore.cancel()
    learner.snapshot()


async def _keep_house(learner: Learner, member: Member | None, rung: asyncio.Event) -> None:
    config = learner.pipeline.config
    pause = max(min(30, config.learning.automatic_after, config.history.keep, config.quarantine.keep), 0.5)
    outage = Outage("housekeeping waits", Exception)
    while True:
        await asyncio.sleep(pause)
        if member and not member.leads:
            continue
        with outage:
            while await asyncio.to_thread(housekeeping.step, learner.store, config, time.time()):
                rung.set()
