"""Finds the rules that hit a message, and turns them into votes. Pure."""

import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime
from functools import partial
from itertools import islice
from typing import Any

from msgspec import Struct

from filterd import Action, Facts, Message, Node, Reason, Vote, collect, convert
from filterd_plugins.rules.conditions import ALWAYS, MAX_PIECES, Condition, Reading
from filterd_plugins.rules.examples import Example, Examples
from filterd_plugins.rules.fields import Read
from filterd_plugins.rules.indexes import Index
from filterd_plugins.rules.lookups import LOOKUPS

MAX_EVIDENCE = 120
# The fields that prove nothing when a fact says that they are forged.
_FORGEABLE = {
    "sender_forged": ("from.", "header.from.", "raw_header.from.", "headers."),
    "envelope_forged": ("envelope.sender.", "header.return-path.", "raw_header.return-path."),
}
Identify = Callable[[str], str]


class Rule(Struct, frozen=True, eq=False, kw_only=True):
    name: str
    description: str
    condition: Condition
    node: Node
    bundled: bool
    score: float = 0.0
    action: Action | None = None
    recipients: frozenset[str] | None = None
    expires: date | None = None
    shadow: bool = False
    rescored: bool = False
    disabled: bool = False
    examples: Examples = Examples()

    @property
    def is_shown(self) -> bool:
        return bool(self.score or self.action or self.shadow) and not self.disabled

    @property
    def is_lenient(self) -> bool:
        return self.action is Action.ACCEPT if self.action else self.score < 0

    def has_expired(self, moment: float) -> bool:
        return self.expires is not None and datetime.fromtimestamp(moment, UTC).date() > self.expires

    def scope(self, recipients: Sequence[str], identify: Identify) -> frozenset[str] | None:
        """Those of the recipients to whom it applies; None is everyone."""
        if self.recipients is None:
            return None
        wanted = self.recipients | {identify(e) for e in self.recipients if "@" in e and "+" not in e}
        places = LOOKUPS["within"].keys
        return frozenset(r for r in recipients if not wanted.isdisjoint([*places(r), *places(identify(r))]))

    def as_dict(self) -> dict[str, Any]:
        states = {
            "disabled": self.disabled,
            "expired": self.has_expired(time.time()),
            "shadow": self.shadow,
            "building block": not self.is_shown,
            "rescored": self.rescored,
        }
        return {
            "name": self.name,
            "description": self.description,
            "score": self.score,
            "action": self.action,
            "state": next((state for state, holds in states.items() if holds), "active"),
            "shadow": self.shadow,
            "bundled": self.bundled,
            "for": self.recipients and sorted(self.recipients),
            "expires": self.expires and self.expires.isoformat(),
            "file": self.node.file,
            "line": self.node.line,
        }

    def reason(self, reading: Reading) -> Reason:
        pieces = dict.fromkeys(islice(self.condition.evidence(reading, ALWAYS), MAX_PIECES))
        evidence = " … ".join(" ".join(piece[:MAX_EVIDENCE].split()) for piece in pieces if piece.strip())
        text = f"{self.description} [{self.action}]".strip() if self.action else self.description
        points = self.score if self.score or not self.action else None
        return Reason(text, self.name, points, evidence[:MAX_EVIDENCE], self.shadow)


def run_examples(rules: Iterable[Rule]) -> None:
    collect(
        partial(_run_example, rule, node, expected)
        for rule in rules
        for expected, nodes in ((True, rule.examples.hits), (False, rule.examples.misses))
        for node in nodes
    )


def _run_example(rule: Rule, node: Node, expected: bool) -> None:
    example = convert(node, Example)
    reading = Reading(example.message(), example.facts)
    if bool(rule.condition.holds(reading)) != expected:
        on = "" if expected or not (text := rule.reason(reading).evidence) else f' on "{text}"'
        outcome = "hit this example, but misses it" if expected else f"miss this example, but hits it{on}"
        raise node.error(f"rule '{rule.name}' should {outcome}: change the rule or the example")


class RuleSet:
    def __init__(
        self, rules: Sequence[Rule], wanted: Callable[[Rule], bool] = lambda rule: rule.is_shown
    ) -> None:
        self.rules = rules
        self._untriggered: list[int] = []
        self._triggered: dict[Condition, list[int]] = {}
        self._indexes: dict[Read | None, dict[Index[Any], None]] = {}  # by what a message must have
        for place, rule in enumerate(rules):
            if not wanted(rule):
                continue
            if rule.condition.triggers is None:
                self._untriggered.append(place)
            for test in rule.condition.triggers or ():
                self._triggered.setdefault(test, []).append(place)
                self._indexes.setdefault(test.index.field.needs, {})[test.index] = None

    def hits(self, reading: Reading) -> list[Rule]:
        """Tries only the rules that can hold, so that its time does not grow with their number."""
        places = set(self._untriggered)
        message, facts = reading.message, reading.facts
        for needs, indexes in self._indexes.items():
            for index in indexes if not needs or needs(message, facts) else ():
                for test in index.search(reading):
                    if test in self._triggered:
                        places.update(self._triggered[test])
        hits = [rule for place in sorted(places) if (rule := self.rules[place]).condition.holds(reading)]
        if not hits:
            return hits
        if forged := tuple(name for fact, names in _FORGEABLE.items() if facts.get(fact) for name in names):
            honest = Reading(message, facts, forged)
            hits = [rule for rule in hits if not rule.is_lenient or rule.condition.holds(honest)]
        return [rule for rule in hits if not rule.has_expired(message.envelope.arrived)]

    def votes(self, message: Message, facts: Facts, identify: Identify) -> list[Vote]:
        """Hits share a vote if they count in the same way, and for the same recipients."""
        reading = Reading(message, facts)
        groups: dict[tuple[bool, Action | None, frozenset[str] | None], list[Reason]] = {}
        for rule in self.hits(reading):
            scope = rule.scope(message.envelope.recipients, identify)
            if scope is None or scope:
                as_written = not rule.bundled or rule.rescored or bool(rule.action)
                key = as_written, None if rule.shadow else rule.action, scope
                groups.setdefault(key, []).append(rule.reason(reading))
        return [
            Vote(
                sum(r.points or 0.0 for r in reasons if not r.shadow),
                tuple(reasons),
                action,
                scope,
                as_written,
            )
            for (as_written, action, scope), reasons in groups.items()
        ]
