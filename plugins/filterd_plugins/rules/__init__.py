"""The rule engine: votes by the bundled pack and the user's YAML rules, and follows edits to them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from filterd import Config, Facts, FilterdError, Manifest, Message, Vote, hook
from filterd_plugins.rules.files import Sources
from filterd_plugins.rules.loader import load
from filterd_plugins.rules.ruleset import RuleSet
from filterd_plugins.rules.units import Unit

if TYPE_CHECKING:
    import click


def _commands() -> "Iterable[click.Command]":
    from filterd_plugins.rules.cli import command

    return [command]


manifest = Manifest(weighed=True, commands=_commands)


@dataclass
class State:
    rules: RuleSet
    units: Sequence[Unit]
    sources: Sources  # as the last attempt to load saw them
    trouble: str = ""  # why that attempt failed

    def listing(self) -> list[dict[str, Any]]:
        """The running rules, for the console."""
        return [rule.as_dict() for rule in self.rules.rules]


@hook
def setup(config: Config, known_facts: Mapping[str, str]) -> State:
    sources = Sources(config.rules)
    rules, units = load(sources, known_facts, config.state)
    return State(RuleSet(rules), units, sources)


@hook
def refresh(state: State, config: Config, known_facts: Mapping[str, str]) -> State | None:
    if state.sources.changed():
        state.sources = Sources(config.rules)
        try:
            rules, units = load(state.sources, known_facts, config.state, state.units)
        except FilterdError as error:
            state.trouble = str(error)
        else:
            # A file that has changed again may have been read half written.
            return None if state.sources.changed() else State(RuleSet(rules), units, state.sources)
    if state.trouble:
        raise FilterdError(state.trouble)
    return None


@hook
def screen(message: Message, facts: Facts, state: State, config: Config) -> list[Vote]:
    return state.rules.votes(message, facts, config.users.identify)
