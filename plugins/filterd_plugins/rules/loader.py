"""Loads rule files into a RuleSet: resolves names, compiles, runs examples, and gathers every fault."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from filterd import (
    Action,
    Config,
    Fault,
    FileError,
    FilterdError,
    Node,
    collect,
    convert,
    known_facts,
    load_plugins,
    parse_yaml,
    read_yaml,
    suggest,
)
from filterd_plugins.rules import entries
from filterd_plugins.rules.cache import Cache
from filterd_plugins.rules.conditions import AnyOf, Condition, Reading, Shared
from filterd_plugins.rules.examples import Example
from filterd_plugins.rules.files import Sources
from filterd_plugins.rules.language import Entries, Parser
from filterd_plugins.rules.listfile import ListFile
from filterd_plugins.rules.lookups import LOOKUPS
from filterd_plugins.rules.ruleset import Rule, RuleSet

T = TypeVar("T")
MAX_CHAIN = 12  # rules that use rules that use rules
NEVER = AnyOf([])  # stands in for what is faulty, so that one fault is reported once


class _Written(NamedTuple):
    node: Node
    entry: entries.Entry | None  # None if it is faulty
    parser: Parser
    bundled: bool


def load(sources: Sources, known_facts: Collection[str], state: Path) -> RuleSet:
    """Raises a FileError with every fault. Only the examples of the user's own rules are run."""
    rules = _Loader(sources, known_facts, Cache(state)).load()
    run_examples(rule for rule in rules if not rule.bundled)
    return RuleSet(rules)


def load_rules(config: Config, paths: Sequence[Path]) -> Sequence[Rule]:
    """The bundled rules and those in `paths`, for a command."""
    return load(Sources(paths), known_facts(load_plugins(config)), config.state).rules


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


def key_of(node: Node, name: str) -> Node | None:
    pairs = node.value.items() if isinstance(node.value, dict) else ()
    return next((value for key, value in pairs if key.lower() == name), None)


def _tree(path: Path) -> Node:
    try:
        return read_yaml(path)
    except FileError:
        raise
    except FilterdError as error:
        raise Node(None, str(path)).error(str(error)) from None


def _cached_tree(path: Path, cache: Cache) -> Node:
    key = source, name = path.read_bytes(), str(path)
    tree: Node = cache.get(key, Node, partial(parse_yaml, source, name), lambda tree: tree)
    return tree


class _Loader:
    def __init__(self, sources: Sources, known_facts: Collection[str], cache: Cache) -> None:
        self.sources, self.known_facts, self.cache = sources, known_facts, cache
        self.faults: list[Fault] = []
        self.written: list[_Written] = []
        self.named: dict[str, dict[str, _Written]] = {"name": {}, "list": {}}
        self.conditions: dict[str, Condition] = {}
        self.list_files: dict[Path, ListFile] = {}
        self.chains: dict[str, int] = {}  # the longest chain of rules from each
        self.using: list[str] = []  # the rules that are being read, each for the one before
        self.unread = False  # whether a name may be in a file that could not be read

    def attempt(self, job: Callable[..., T], *arguments: Any) -> T | None:
        try:
            return job(*arguments)
        except FileError as error:
            self.faults += error.faults
            return None

    def load(self) -> list[Rule]:
        # Each local file has databases of its own, so that an edit recompiles little.
        parsers = [
            self.read(self.sources.bundled, True),
            *(self.read([f], False) for f in self.sources.local),
        ]
        rules = [rule for written in self.written if (rule := self.attempt(self.rule, written))]
        for parser in parsers:
            for index in parser.indexes.values():
                self.attempt(index.compile, self.cache)
        changes = self.changes()
        if self.faults:
            raise FileError(sorted(set(self.faults)))
        return [replace(rule, **changes.get(rule.name.lower(), {})) for rule in rules]

    def read(self, files: Iterable[Path], bundled: bool) -> Parser:
        parser = Parser(None if bundled else self.known_facts, self.find_rule, self.find_list)
        for file in files:
            nodes = self.attempt(self.nodes, file)
            self.unread |= nodes is None
            for node in nodes or ():
                self.written.append(_Written(node, self.attempt(entries.read_entry, node), parser, bundled))
                self.attempt(self.register, self.written[-1])
        return parser

    def nodes(self, file: Path) -> list[Node]:
        tree = _cached_tree(file, self.cache) if file in self.sources.bundled else _tree(file)
        if isinstance(tree.value, str | dict):
            raise tree.error("a rule file is a list: start each entry with '- ', as in '- name: my-rule'")
        return tree.value or []

    def register(self, written: _Written) -> None:
        for key, known in self.named.items():
            name = key_of(written.node, key)
            if name and (first := known.setdefault(str(name.value).lower(), written)) is not written:
                place = f"{first.node.file}:{first.node.line}"
                advice = ", or change that rule with 'rescore' or 'disable'" * (
                    first.bundled and key == "name"
                )
                raise name.error(f"the name '{name.value}' is taken at {place}: choose another{advice}")

    def look_up(self, key: str, name: str, node: Node) -> _Written | None:
        known = self.named[key]
        if name.lower() not in known and not self.unread:
            kind = "list" if key == "list" else "rule"
            raise node.error(f"there is no {kind} '{name}'; {suggest(name, known)}")
        return known.get(name.lower())

    def find_list(self, node: Node) -> Entries:
        written = self.look_up("list", convert(node, str, "list"), node)
        if not written or not isinstance(entry := written.entry, entries.ListEntry):
            return []
        if entry.file and entry.file not in self.list_files:
            self.sources.watch(entry.file)
            self.list_files[entry.file] = ListFile(
                entry.file, key_of(written.node, "file") or node, self.cache
            )
        return self.list_files[entry.file] if entry.file else entry.entries

    def find_rule(self, node: Node) -> Condition:
        name = convert(node, str, "rule").lower()
        if name in self.using:
            circle = " -> ".join([*self.using[self.using.index(name) :], name])
            raise node.error(f"rules use each other in a circle ({circle}): remove one step")
        written = self.look_up("name", name, node)
        condition = self.condition(name, written) if written and len(self.using) < MAX_CHAIN else NEVER
        user, chain = self.using[-1], self.chains.get(name, 1) + 1
        self.chains[user] = max(self.chains[user], chain)
        if max(chain, len(self.using) + 1) > MAX_CHAIN:
            raise node.error(f"more than {MAX_CHAIN} rules use each other in a chain: merge some")
        return condition

    def condition(self, name: str, written: _Written) -> Condition:
        if name not in self.conditions:
            self.using.append(name)
            self.chains[name] = 1
            when = key_of(written.node, "when")
            self.conditions[name] = Shared((when and self.attempt(written.parser.condition, when)) or NEVER)
            self.using.pop()
        return self.conditions[name]

    def rule(self, written: _Written) -> Rule | None:
        node, entry, parser, bundled = written
        own: dict[str, Any]
        if isinstance(entry, entries.AllowEntry):
            own = {"name": "allowed-sender", "action": Action.ACCEPT}
            condition, description = parser.sender(entry.allow, "allow"), "The sender is on an allow list"
        elif isinstance(entry, entries.BlockEntry):
            own = {"name": "blocked-sender", "action": entry.action}
            condition, description = parser.sender(entry.block, "block"), "The sender is on a block list"
        elif isinstance(entry, entries.RuleEntry):
            own = {"name": entry.name, "action": entry.action, "score": entry.score or 0.0}
            own["examples"] = entry.examples
            condition, description = self.condition(entry.name.lower(), written), ""
        else:
            self.check_rest(written)
            return None
        scope = key_of(node, "for")
        return Rule(
            description=" ".join(entry.description.split()) or description,
            condition=condition,
            node=node,
            bundled=bundled,
            recipients=scope and _recipients(scope, entry.recipients),
            expires=entry.expires,
            shadow=entry.shadow,
            **own,
        )

    def check_rest(self, written: _Written) -> None:
        """Finds the faults in a list that nothing uses, and in the condition of a faulty rule."""
        if isinstance(written.entry, entries.ListEntry):
            self.find_list(written.node._replace(value=written.entry.list))
        elif not written.entry:
            self.condition(str((key_of(written.node, "name") or written.node).value).lower(), written)

    def changes(self) -> dict[str, dict[str, Any]]:
        """What `rescore` and `disable` entries replace in each rule."""
        changes: dict[str, dict[str, Any]] = {}
        for node, entry, _, _ in self.written:
            wanted: dict[str, dict[str, Any]] = {}
            if isinstance(entry, entries.RescoreEntry):
                wanted = {n: {"score": s, "action": None, "rescored": True} for n, s in entry.rescore.items()}
            elif isinstance(entry, entries.DisableEntry):
                wanted = {name: {"disabled": True} for name in entry.disable}
            for name, change in wanted.items():
                self.attempt(self.look_up, "name", name, node)
                changes.setdefault(name.lower(), {}).update(change)
        return changes


def _recipients(scope: Node, nodes: tuple[Node, ...] | None) -> frozenset[str]:
    def key(node: Node) -> str:
        try:
            return LOOKUPS["within"].entry_key(convert(node, str, "for"))
        except ValueError as error:
            raise node.error(f"'for' cannot take '{node.value}': {error}") from None

    if not nodes:
        raise scope.error("'for' is empty: name a recipient or a domain, or remove it")
    return frozenset(collect(partial(key, node) for node in nodes))
