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
from filterd_plugins.rules.conditions import AnyOf, Condition, Shared
from filterd_plugins.rules.entries import key_of
from filterd_plugins.rules.files import Sources, stamp
from filterd_plugins.rules.language import Entries, Parser
from filterd_plugins.rules.listfile import ListFile
from filterd_plugins.rules.lookups import LOOKUPS
from filterd_plugins.rules.ruleset import Rule, run_examples
from filterd_plugins.rules.units import Files, Unit, Written, still_good

T = TypeVar("T")
MAX_CHAIN = 12  # rules that use rules that use rules
NEVER = AnyOf([])  # stands in for what is faulty, so that one fault is reported once


class Loaded(NamedTuple):
    rules: Sequence[Rule]
    units: Sequence[Unit]


def load(sources: Sources, known_facts: Collection[str], state: Path, earlier: Sequence[Unit] = ()) -> Loaded:
    """Raises a FileError with every fault. Only the examples of the user's own rules are run."""
    return _Loader(sources, known_facts, state).load(earlier)


def load_rules(config: Config, paths: Sequence[Path]) -> Sequence[Rule]:
    """The bundled rules and those in `paths`, for a command."""
    return load(Sources(paths), known_facts(load_plugins(config)), config.state).rules


def _cached_tree(path: Path, cache: Cache) -> Node:
    key = source, name = path.read_bytes(), str(path)
    tree: Node = cache.get(key, Node, partial(parse_yaml, source, name), lambda tree: tree)
    return tree


class _Loader:
    def __init__(self, sources: Sources, known_facts: Collection[str], state: Path) -> None:
        self.sources, self.known_facts = sources, known_facts
        self.cache, self.pack_cache = Cache(state), Cache(state, common=True)
        self.faults: list[Fault] = []
        self.parsers: dict[Unit, Parser] = {}  # of the units that are read anew
        self.named: dict[str, dict[str, Written]] = {"name": {}, "list": {}}
        self.list_files: dict[Path, ListFile] = {}
        self.using: list[Written] = []  # the rules that are being read, each for the one before
        self.unread = False  # whether a name may be in a file that could not be read

    def attempt(self, job: Callable[..., T], *arguments: Any) -> T | None:
        try:
            return job(*arguments)
        except FileError as error:
            self.faults += error.faults
            return None

    def load(self, earlier: Sequence[Unit]) -> Loaded:
        wanted = [tuple(self.sources.bundled), *((file,) for file in self.sources.local)]
        kept = still_good(earlier, wanted)
        units = [kept.get(files) or self.read(files, files is wanted[0]) for files in wanted]
        everything = [written for unit in units for written in unit.written]
        for written in everything:
            self.attempt(self.register, written)
        for unit in self.parsers:
            unit.rules = [rule for written in unit.written if (rule := self.attempt(self.rule, written))]
        for unit, parser in self.parsers.items():
            for index in parser.indexes.values():
                self.attempt(index.compile, self.pack_cache if unit.bundled else self.cache)
        for unit in units:
            self.sources.stamps |= unit.stamps
        changes = self.changes(everything)
        if self.faults:
            raise FileError(sorted(set(self.faults)))
        run_examples(rule for unit in self.parsers if not unit.bundled for rule in unit.rules)
        rules = (rule for unit in units for rule in unit.rules)
        return Loaded([replace(rule, **changes.get(rule.name.lower(), {})) for rule in rules], units)

    def read(self, files: Files, bundled: bool) -> Unit:
        unit = Unit(files, bundled, {} if bundled else {file: self.sources.stamps[file] for file in files})
        facts = None if bundled else self.known_facts
        self.parsers[unit] = Parser(facts, self.find_rule, partial(self.find_list, unit))
        for file in files:
            nodes = self.attempt(self.nodes, file, bundled)
            self.unread |= nodes is None
            unit.written += (
                Written(node, self.attempt(entries.read_entry, node), unit) for node in nodes or ()
            )
        return unit

    def nodes(self, file: Path, bundled: bool) -> list[Node]:
        try:
            tree = _cached_tree(file, self.pack_cache) if bundled else read_yaml(file, self.faults)
        except FileError:
            raise
        except FilterdError as error:
            raise Node(None, str(file)).error(str(error)) from None
        if isinstance(tree.value, str | dict):
            raise tree.error("a rule file is a list: start each entry with '- ', as in '- name: my-rule'")
        return tree.value or []

    def register(self, written: Written) -> None:
        for key, known in self.named.items():
            name = key_of(written.node, key)
            if name and (first := known.setdefault(str(name.value).lower(), written)) is not written:
                place = f"{first.node.file}:{first.node.line}"
                advice = ", or change that rule with 'rescore' or 'disable'" * (
                    first.unit.bundled and key == "name"
                )
                raise name.error(f"the name '{name.value}' is taken at {place}: choose another{advice}")

    def look_up(self, key: str, name: str, node: Node) -> Written | None:
        known = self.named[key]
        if name.lower() not in known and not self.unread:
            kind = "list" if key == "list" else "rule"
            raise node.error(f"there is no {kind} '{name}'; {suggest(name, known)}")
        return known.get(name.lower())

    def find_list(self, user: Unit, node: Node) -> Entries:
        written = self.look_up("list", convert(node, str, "list"), node)
        if not written or not isinstance(entry := written.entry, entries.ListEntry):
            return []
        user.uses.add(written.unit)
        if not (file := entry.file):
            return entry.entries
        user.stamps[file] = self.sources.stamps.setdefault(file, stamp(file))
        if file not in self.list_files:
            self.list_files[file] = ListFile(file, key_of(written.node, "file") or node, self.cache)
        return self.list_files[file]

    def find_rule(self, node: Node) -> Condition:
        written, user = self.look_up("name", convert(node, str, "rule"), node), self.using[-1]
        if not written:
            return NEVER
        if written in self.using:
            names = (
                key_of(each.node, "name") for each in [*self.using[self.using.index(written) :], written]
            )
            circle = " -> ".join(str(name.value) for name in names if name)
            raise node.error(f"rules use each other in a circle ({circle}): remove one step")
        condition = self.condition(written) if len(self.using) < MAX_CHAIN else NEVER
        user.chain = max(user.chain, written.chain + 1)
        user.unit.uses.add(written.unit)
        if max(written.chain, len(self.using)) >= MAX_CHAIN:
            raise node.error(f"more than {MAX_CHAIN} rules use each other in a chain: merge some")
        return condition

    def condition(self, written: Written) -> Condition:
        if not written.condition:
            self.using.append(written)
            when, read = key_of(written.node, "when"), self.parsers[written.unit].condition
            try:
                written.condition = Shared((when and self.attempt(read, when)) or NEVER)
            except RecursionError:
                raise written.node.error("this rule is nested too deeply: flatten it") from None
            finally:
                self.using.pop()
        return written.condition

    def rule(self, written: Written) -> Rule | None:
        node, entry, parser = written.node, written.entry, self.parsers[written.unit]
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
            condition, description = self.condition(written), ""
        else:
            self.check_rest(written)
            return None
        scope = key_of(node, "for")
        return Rule(
            description=" ".join(entry.description.split()) or description,
            condition=condition,
            node=node,
            bundled=written.unit.bundled,
            recipients=scope and _recipients(scope, entry.recipients),
            expires=entry.expires,
            shadow=entry.shadow,
            **own,
        )

    def check_rest(self, written: Written) -> None:
        """Finds the faults in a list that nothing uses, and in the condition of a faulty rule."""
        if isinstance(written.entry, entries.ListEntry):
            self.find_list(written.unit, written.node._replace(value=written.entry.list))
        elif not written.entry:
            self.condition(written)

    def changes(self, everything: Iterable[Written]) -> dict[str, dict[str, Any]]:
        """What `rescore` and `disable` entries replace in each rule."""
        changes: dict[str, dict[str, Any]] = {}
        for written in everything:
            node, entry = written.node, written.entry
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
