"""A learner's part in a site of several nodes. PostgreSQL chooses the leader, and wakes every node.

Each node replays the log for itself. Replays can still differ: a node may have missed a label that has since
been dropped, or rebuilt at another moment. So nodes compare checksums, and the leader's snapshot settles it.
"""

import asyncio
import socket
import time
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import version

from xxhash import xxh3_64

from filterd import log
from filterd.config import Config
from filterd.errors import FilterdError
from filterd.learning.learner import SNAPSHOT_SECONDS, Learner
from filterd.server.outage import Outage
from filterd.store import nodes
from filterd.store.nodes import Node, Offer

BEAT_SECONDS = 1.0
SETTLING_SECONDS = 5  # between the snapshots that mend a difference
_RELEASE = version("filterd")


class Member:
    def __init__(self, learner: Learner) -> None:
        self.learner, self.store, self.config = learner, learner.store, learner.pipeline.config
        self.leads = self._stopped = False
        self._rules = ""

    async def run(self, rung: asyncio.Event) -> None:
        loop = asyncio.get_running_loop()
        listening = loop.run_in_executor(None, self._listen, lambda: loop.call_soon_threadsafe(rung.set))
        outage = Outage("the other nodes cannot hear from this one", Exception)
        try:
            while True:
                with outage:
                    await self._beat()
                await asyncio.sleep(BEAT_SECONDS)
        finally:
            self._stopped = True
            listening.cancel()

    def _listen(self, wake: Callable[[], object]) -> None:
        while not self._stopped:
            with suppress(FilterdError), closing(nodes.contend(self.store, BEAT_SECONDS, wake)) as rounds:
                while not self._stopped:
                    self._lead(next(rounds))
            self._lead(False)
            time.sleep(BEAT_SECONDS / 2)

    def _lead(self, leads: bool) -> None:
        if leads != self.leads:
            log.event("this node leads" if leads else "this node no longer leads")
        self.leads = leads

    async def _beat(self) -> None:
        offered, others = await asyncio.to_thread(self._look)
        async with self.learner.between_lessons:
            own, model, due = self._describe(), self.learner.live, None
            if own.leads and own.model and model:
                ours = Offer(own.seen, own.recipe, own.model, model.identity, model.revision, own.applied)
                if _is_due(ours, offered, any(_disputes(node, own) for node in others)):
                    due = ours, bytes(model.memory)
        await asyncio.to_thread(nodes.report, self.store, own)
        if due:
            await asyncio.to_thread(nodes.publish, self.store, *due)
            self.learner.last_offer = due[0]

    def _look(self) -> tuple[Offer | None, list[Node]]:
        if not self.learner.pipeline.troubles:  # or else the files are not the rules that run
            self._rules = rules_version(self.config)
        if not self.leads:
            return None, []
        with self.store.transaction() as connection:
            offered = nodes.offer(connection)
        return offered, nodes.listing(self.store)

    def _describe(self) -> Node:
        learner = self.learner
        place = f"{socket.gethostname()}:{self.config.state}"
        state = (self._rules, learner.recipe, learner.applied, learner.version())
        return Node(place, self.config.hostname, time.time(), self.leads, *state)


def _disputes(node: Node, own: Node) -> bool:
    """Whether it has another model, though it should have the same."""
    is_peer = (node.rules, node.recipe, node.applied) == (own.rules, own.recipe, own.applied)
    return is_peer and node.up and node.place != own.place and node.model not in ("", own.model)


def _is_due(ours: Offer, offered: Offer | None, disputed: bool) -> bool:
    if not offered or (offered.recipe, offered.identity) != (ours.recipe, ours.identity):
        return True
    age = abs(ours.published - offered.published)
    if disputed or offered.revision != ours.revision:
        return age > SETTLING_SECONDS
    return age > SNAPSHOT_SECONDS and offered.model != ours.model


def rules_version(config: Config) -> str:
    """The release, which fixes the bundled rules, and a hash of the user's rule files."""
    digest = xxh3_64()
    for path in config.rules:
        for file in sorted(path.glob("[!.#~]*.[yY]*[mM][lL]")) if path.is_dir() else [path]:
            digest.update(file.read_bytes())
    return f"{_RELEASE}+{digest.hexdigest()[:8]}"
