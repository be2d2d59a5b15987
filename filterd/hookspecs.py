"""The hooks that a plugin can implement, in the order they run, and what it can declare.

A hook names only the arguments that it wants, and may be plain or async.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pluggy

from filterd.config import Config
from filterd.learning.features import Features
from filterd.learning.label import Label
from filterd.learning.model import Array, Arrays
from filterd.message import Message
from filterd.settings import Settings
from filterd.verdict import Facts, Header, Verdict, Vote

if TYPE_CHECKING:
    import click

    from filterd.resolver import Resolver

hook = pluggy.HookimplMarker("filterd")
_spec = pluggy.HookspecMarker("filterd")
Votes = Vote | Sequence[Vote] | None


@dataclass(frozen=True)
class Manifest:
    """What a plugin declares, as its module's `manifest`. All of it is optional."""

    settings: type[Settings] = Settings
    facts: Mapping[str, str] = field(default_factory=dict)  # what it gathers: a description by name
    arrays: Mapping[str, Array] = field(default_factory=dict)  # its model, which starts as zeros
    revision: int = 1  # a change rebuilds the models from the label log
    weighed: bool = False  # its weight is learned from labels; a plugin with arrays is always weighed
    heavy: bool = False  # its plain hooks run off the event loop
    guards_local: bool = False  # its `conclude` may remove forged headers from local users' mail
    commands: "Callable[[], Iterable[click.Command]] | None" = None


@_spec
def setup(settings: Any, config: Config, known_facts: Mapping[str, str]) -> Any:
    """Runs once, before the workers are forked. The other hooks get what it returns as `state`."""


@_spec
def refresh(settings: Any, state: Any, config: Config, known_facts: Mapping[str, str]) -> Any:
    """Runs twice a second in a server, off the loop. Returns a new `state`, or None to keep the old."""


@_spec
def gather(message: Message, resolver: "Resolver", settings: Any, state: Any, config: Config) -> Facts | None:
    """Returns facts about the message. All plugins gather at once, under one deadline."""


@_spec
def add_features(message: Message, facts: Facts, settings: Any, state: Any) -> Iterable[str] | None:
    """Returns more tokens for the learners. It runs again whenever a label is learned."""


@_spec
def screen(
    message: Message, facts: Facts, user: str | None, settings: Any, state: Any, config: Config
) -> Votes:
    """Votes by rule, or decides outright. If it names `user`, it runs once for each recipient's user."""


@_spec
def classify(
    message: Message,
    facts: Facts,
    features: Features,
    model: Arrays,
    user: str | None,
    explain: bool,
    settings: Any,
    state: Any,
    config: Config,
) -> Votes:
    """Votes from a model. `explain` is true when a person will read the reasons."""


@_spec
def conclude(
    message: Message, facts: Facts, verdict: Verdict, settings: Any, state: Any, config: Config
) -> Header | Iterable[Header] | None:
    """Sees the final verdict, and may return headers to add."""


@_spec
def retrain(
    message: Message,
    facts: Facts,
    features: Features,
    label: Label,
    expected: float,
    model: Arrays,
    settings: Any,
    state: Any,
    config: Config,
) -> None:
    """Learns one label by changing `model` in place. The same labels must give the same arrays."""


@_spec
def diagnose(resolver: "Resolver", settings: Any, state: Any, config: Config) -> Iterable[str] | None:
    """Runs in `filterd doctor`. Returns each problem that it finds, with how to mend it."""
