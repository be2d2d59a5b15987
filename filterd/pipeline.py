"""The one way from a message to its verdict, which every door, the learner and `evaluate` take."""

import asyncio
import inspect
import time
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from filterd.config import Config
from filterd.context import Context
from filterd.convoy import Convoy
from filterd.decision import Ballot, decide
from filterd.dispatch import Call, Dispatcher
from filterd.errors import FilterdError, TemporaryError
from filterd.hookspecs import Manifest
from filterd.learning import features
from filterd.learning.combine import COMBINER, Combiner
from filterd.learning.model import Layout, Model
from filterd.message import Message
from filterd.plugins import Plugin, Switches, describe, known_facts, load_plugins
from filterd.scan import Scan, new_id
from filterd.settings import Settings
from filterd.verdict import Action, Facts, Header, Result, Verdict

if TYPE_CHECKING:
    from filterd.resolver import Resolver

LARGE_MESSAGE = 64 << 10  # above this, reading on the loop would hold up other mail


def _reader() -> Plugin:
    """Reading is watched like a plugin, so that a message which crashes a parser does so only once."""
    return Plugin("reader", Manifest(), Switches(), Settings(), {"read": lambda message: message.read()})


class Pipeline:
    def __init__(self, config: Config, extra_plugins: Mapping[str, object] | None = None) -> None:
        self.config = config
        self.plugins = load_plugins(config, extra_plugins)
        self.known_facts = known_facts(self.plugins)
        self._in_shadow = {plugin.name for plugin in self.plugins if plugin.switches.shadow}
        deferring = {plugin.name for plugin in self.plugins if plugin.switches.on_failure == "defer"}
        self._deferring = set() if config.observe else deferring - self._in_shadow
        self.troubles: dict[str, str] = {}  # why a plugin's last refresh failed
        self.dispatcher = Dispatcher([_reader(), *self.plugins], config.plugin_deadline)
        hooks = ("read", "gather", "add_features", "screen", "classify", "conclude", "retrain")
        self.calls = {hook: self.dispatcher.of(hook) for hook in hooks}
        voters = [plugin.name for plugin in self.plugins if plugin.weighed and not plugin.switches.shadow]
        self.combiner = Combiner(voters, config.learning)
        self.layout = self._layout()
        for call in self.dispatcher.of("setup"):
            call.plugin.state = self._call_without_message(call)

    def _layout(self) -> Layout:
        learners = sorted((plugin for plugin in self.plugins if plugin.manifest.arrays), key=lambda p: p.name)
        arrays = {plugin.name: plugin.manifest.arrays for plugin in learners}
        recipes = {
            plugin.name: (plugin.manifest.revision, plugin.settings, plugin.switches.shadow)
            for plugin in self.plugins
            if plugin.weighed or "add_features" in plugin.hooks
        }
        recipe = msgspec.json.encode(
            [features.REVISION, self.config.learning, recipes], enc_hook=str, order="sorted"
        )
        return Layout({**arrays, COMBINER: self.combiner.arrays}, recipe)

    def _call_without_message(self, call: Call) -> Any:
        plugin = call.plugin
        known = {"settings": plugin.settings, "state": plugin.state}
        known |= {"config": self.config, "known_facts": self.known_facts}
        try:
            value = call.function(**{name: known[name] for name in call.arguments})
            return asyncio.run(value) if inspect.iscoroutine(value) else value
        except FilterdError:
            raise
        except Exception as error:
            raise FilterdError(f"plugin {plugin.name} failed in {call.hook}: {describe(error)}") from error

    def refresh(self) -> dict[str, str]:
        """Lets plugins renew their state, and returns the troubles that are new. Blocks."""
        known, troubles, renewed = self.troubles, {}, False
        for call in self.dispatcher.of("refresh"):
            try:
                if (state := self._call_without_message(call)) is not None:
                    call.plugin.state, renewed = state, True
            except FilterdError as error:
                troubles[call.plugin.name] = str(error)
        self.troubles = troubles
        if renewed or troubles != known:
            self.dispatcher.board.refreshed = True
        return {name: cause for name, cause in troubles.items() if known.get(name) != cause}

    @cached_property
    def resolver(self) -> "Resolver":
        from filterd.resolver import Resolver

        return Resolver(self.config.dns)

    def context(self, message: Message, model: Model, *, explain: bool = False) -> Context:
        return Context(message, self.config, model, lambda: self.resolver, explain)

    async def scan(
        self,
        message: Message,
        model: Model,
        *,
        facts: Facts | None = None,
        explain: bool = False,
        convoy: Convoy | None = None,
    ) -> Scan:
        """Given `facts`, none are gathered. Raises TemporaryError if a plugin that is set to defer fails."""
        if message.envelope.local:
            return await self._accept_unread(message, model)
        context = self.context(message, model, explain=explain)
        if convoy:
            context.convoy = convoy
            await convoy.join()
        run, calls, clock = self.dispatcher.run, self.calls, _Stopwatch(context)
        await run(calls["read"], context, off_loop=len(message.raw) > LARGE_MESSAGE)
        if context.failures:  # what could not be read is judged by its envelope alone
            context.message = Message(b"", message.envelope)
        clock.lap("read")
        if facts is None:
            facts = {}
            for answer in await run(calls["gather"], context) if calls["gather"] else ():
                facts |= answer.value
        context.facts = MappingProxyType(facts)
        clock.lap("gather")
        ballots = await self.ballots(calls["screen"], context)
        clock.lap("screen")
        await self.add_features(context)
        ballots += await self.ballots(calls["classify"], context)
        clock.lap("classify")
        context.verdict = self._verdict(ballots, context)
        headers = await self._headers(calls["conclude"], context)
        clock.lap("conclude")
        for name, cause in context.failures.items():
            if name in self._deferring:
                raise TemporaryError(f"plugin {name} failed: {cause}")
        return Scan(new_id(), message, facts, context.verdict, headers, clock.laps)

    async def _accept_unread(self, message: Message, model: Model) -> Scan:
        """No plugin sees what users write, but a user too can forge a plugin's header (RFC 8601, 5)."""
        context = self.context(Message(b"", message.envelope), model)
        context.verdict = Verdict((Result(message.envelope.recipients, 0.0, Action.ACCEPT),))
        guards = [call for call in self.calls["conclude"] if call.plugin.manifest.guards_local]
        return Scan(new_id(), message, {}, context.verdict, await self._headers(guards, context))

    async def _headers(self, calls: Sequence[Call], context: Context) -> list[Header]:
        return [header for answer in await self.dispatcher.run(calls, context) for header in answer.value]

    async def add_features(self, context: Context) -> None:
        for answer in await self.dispatcher.run(self.calls["add_features"], context):
            context.tokens += answer.value

    async def ballots(self, calls: Sequence[Call], context: Context) -> list[Ballot]:
        ballots = []
        for plugin, user, votes in await self.dispatcher.run(calls, context):
            for vote in votes:
                if theirs := user and context.recipients_by_user.get(user):
                    vote = replace(vote, recipients=frozenset(theirs))
                ballots.append(
                    Ballot(plugin.name, vote, plugin.weighed and not vote.as_written, plugin.switches.shadow)
                )
        return ballots

    def _verdict(self, ballots: Sequence[Ballot], context: Context) -> Verdict:
        weigh = partial(self.combiner.points, context.model.arrays[COMBINER])
        # The plugin that failed might have been the one to save the message.
        soften = self.config.observe or not context.failures.keys() <= self._in_shadow
        results = decide(ballots, context.message.envelope.recipients, weigh, self.config.actions, soften)
        return Verdict(results, context.failures)


class _Stopwatch:
    """Leaves out the time that the rest of the convoy took."""

    def __init__(self, context: Context) -> None:
        self.laps: dict[str, float] = {}
        self._context, self._last = context, time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter() - self._context.waited
        self.laps[stage], self._last = now - self._last, now
