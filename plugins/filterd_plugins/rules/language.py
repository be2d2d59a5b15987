"""Turns the YAML under `when` into conditions, and reports each fault with its line."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Annotated, Any

from filterd import Node, collect, convert
from filterd_plugins.rules import comparisons, slips
from filterd_plugins.rules.conditions import All, AnyOf, AtLeast, Condition, Indexed, Not, Some, Test
from filterd_plugins.rules.fields import GROUPS, Field, find_field
from filterd_plugins.rules.indexes import INDEXED, Index, new_index
from filterd_plugins.rules.listfile import ListFile
from filterd_plugins.rules.lookups import LOOKUPS

MAX_COMPILED_ENTRIES = 20_000
TESTS = (*INDEXED, *comparisons.NUMERIC, "exists", *comparisons.RELATIONS)
Entries = Sequence[Node] | ListFile
_Number = Annotated[float, comparisons.parse_number]


def _keyword(key: str) -> str:
    return key.lower().replace("-", "_")


def _items(node: Node, name: str) -> list[Node]:
    items = node.value if isinstance(node.value, list) else [] if node.value is None else [node]
    if not items:
        raise node.error(f"'{name}' is empty: give it a value, and put quotes round text that starts with #")
    return items


def _joined(kind: type[All | AnyOf], jobs: Iterable[Callable[[], Condition]]) -> Condition:
    parts = collect(jobs)
    return parts[0] if len(parts) == 1 else kind(parts)


class Parser:
    """Reads the conditions of files that are compiled together, and gathers their indexes."""

    def __init__(
        self,
        known_facts: Collection[str] | None,
        find_rule: Callable[[Node], Condition],
        find_list: Callable[[Node], Entries],
    ) -> None:
        self._known_facts, self._find_rule, self._find_list = known_facts, find_rule, find_list
        self.indexes: dict[tuple[str, str], Index[Any]] = {}

    def condition(self, node: Node, group: str | None = None) -> Condition:
        """Inside `same_url` or `same_attachment`, `group` names the fields that are read from one item."""
        if isinstance(node.value, list) and node.value:
            return _joined(All, (partial(self.condition, item, group) for item in node.value))
        if not isinstance(node.value, dict) or not node.value:
            raise node.error("a condition belongs here, such as 'subject: {contains: rolex}'")
        keys = {_keyword(key): value for key, value in node.value.items()}
        clauses = [(key, value) for key, value in node.value.items() if _keyword(key) != "of"]
        if ("of" in keys) != ("at_least" in keys):
            raise node.error("write 'at_least: 2' and 'of: [...]' side by side")
        return _joined(All, (partial(self._clause, *clause, keys.get("of"), group) for clause in clauses))

    def _clause(self, key: str, node: Node, of: Node | None, group: str | None) -> Condition:
        word = _keyword(key)
        if word == "all":
            return self.condition(node, group)
        if word == "any":
            return _joined(AnyOf, self._alternatives(node, word, group))
        if word == "not":
            return Not(_joined(AnyOf, (partial(self.condition, item, group) for item in _items(node, word))))
        if word == "at_least" and of:
            needed, parts = convert(node, int, word), collect(self._alternatives(of, "of", group))
            if not 1 <= needed <= len(parts):
                raise node.error(f"'at_least' must be from 1 to {len(parts)}, the number of its conditions")
            return AtLeast(needed, parts)
        if word == "rule":
            return _joined(AnyOf, (partial(self._find_rule, item) for item in _items(node, word)))
        if word.startswith("same_") and (inner := word.removeprefix("same_")) in GROUPS:
            return Some(self._field(inner, node), self.condition(node, inner))
        return self._tests(self._field(key, node), node, group)

    def _alternatives(self, node: Node, name: str, group: str | None) -> list[Callable[[], Condition]]:
        if isinstance(node.value, dict) and len(node.value) > 1:
            raise node.error(f"'{name}' takes a list: start each of its conditions with '- '")
        return [partial(self.condition, item, group) for item in _items(node, name)]

    def _field(self, name: str, node: Node) -> Field:
        try:
            return find_field(name, self._known_facts)
        except ValueError as error:
            raise node.error(str(error)) from None

    def _tests(self, field: Field, node: Node, group: str | None) -> Condition:
        tests = node.value if isinstance(node.value, dict) and "list" not in node.value else {"is": node}
        if not tests or node.value is None:
            raise node.error(f"'{field.name}' needs a test, such as {{contains: rolex}}")
        negated = [v for key, v in tests.items() if _keyword(key) == "exists" and not convert(v, bool, key)]
        if negated and len(tests) > 1:
            raise node.error("no other test can pass beside 'exists: false': keep one")
        condition = _joined(All, (partial(self._test, field, _keyword(key), v) for key, v in tests.items()))
        if group is None or group != field.group:
            if isinstance(condition, Test):
                condition.alone = True
            else:
                condition = Some(field, condition)
        return Not(condition) if negated else condition

    def _test(self, field: Field, test: str, node: Node) -> Condition:
        if test in INDEXED:
            return self.among(field, test, _items(node, test))
        if test in comparisons.NUMERIC:
            return comparisons.numeric(field, test, convert(node, _Number, test))
        if test in comparisons.RELATIONS:
            return comparisons.related(field, test, self._field(convert(node, str, test), node))
        if test == "exists":
            return comparisons.exists(field)
        raise node.error(f"there is no test '{test}'; {slips.nearest_test(field, test, node, TESTS)}")

    def among(self, field: Field, test: str, items: Sequence[Node]) -> Condition:
        """Passes on a value that fits any item. An item is an entry, or names a list."""
        sources = collect(partial(self._entries, item) for item in items)
        parts: list[Condition] = []
        entries: list[Node] = []
        for item, source in zip(items, sources, strict=True):
            if isinstance(source, ListFile) and test in LOOKUPS:
                parts.append(comparisons.listed(field, source.finder(test)))
                continue
            entries += (
                islice(source.nodes(), MAX_COMPILED_ENTRIES + 1) if isinstance(source, ListFile) else source
            )
            if test not in LOOKUPS and len(entries) > MAX_COMPILED_ENTRIES:
                raise item.error(
                    f"'{test}' takes up to {MAX_COMPILED_ENTRIES:,} entries: use 'is' or 'within'"
                )
        if entries or not parts:
            parts.append(self._indexed(field, test, entries))
        return parts[0] if len(parts) == 1 else AnyOf(parts)

    def _entries(self, item: Node) -> Entries:
        if isinstance(item.value, dict) and list(item.value) == ["list"]:
            return self._find_list(item.value["list"])
        return [item]

    def _indexed(self, field: Field, test: str, entries: Sequence[Node]) -> Condition:
        kind, prepare = INDEXED[test]
        if (field.name, kind) not in self.indexes:
            self.indexes[field.name, kind] = new_index(field, kind)
        condition = Indexed(self.indexes[field.name, kind])

        def add(node: Node) -> None:
            if not isinstance(node.value, str):
                raise node.error(f"'{test}' needs text or {{list: NAME}} here: put single quotes round text")
            try:
                slips.check_value(field, test, node)
                condition.index.add(condition, prepare(node.value), node)
            except ValueError as error:
                raise node.error(f"'{test}' cannot take '{node.value:.80}': {error}") from None

        collect(partial(add, node) for node in entries)
        return condition

    def sender(self, node: Node, name: str) -> Condition:
        """The condition of an `allow` or `block` entry."""
        items = _items(node, name)
        globs = [
            i
            for i in items
            if isinstance(i.value, str) and re.search(r"[*?]", re.sub(r"^\*[@.]", "", i.value))
        ]
        places = [item for item in items if item not in globs] if globs else items
        # A glob without an @ is meant for the domain.
        globs = [glob if "@" in str(glob.value) else glob._replace(value=f"*@{glob.value}") for glob in globs]
        options: list[Condition] = []
        for who in ("from", "envelope.sender"):
            field, domain = find_field(who, ()), find_field(f"{who}.domain", ())
            tests = [
                self.among(field, t, entries)
                for t, entries in (("within", places), ("glob", globs))
                if entries
            ]
            # "From: example.com" would pass for that domain, and no authentication could refute it.
            options.append(Some(field, All([AnyOf(tests), comparisons.exists(domain)])))
        return AnyOf(options)
