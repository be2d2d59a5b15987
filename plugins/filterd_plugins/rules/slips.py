"""Recognises what an editor meant, in tests that do not exist and in values that would never pass."""

import re
from collections.abc import Iterable

from filterd import Node, suggest
from filterd_plugins.rules.fields import FIELDS, Field

_OTHER_NAMES = {
    "matches": "regex regexp re pattern",
    "is": "equals eq in one_of",
    "glob": "starts_with ends_with startswith endswith like wildcard",
    "above": "gt greater_than more_than over",
    "below": "lt less_than under",
    "in_network": "cidr network",
}
_ADDRESS = r"(from|reply_to|to|cc|envelope\.\w+)(\.address)?"
# The tests, the field and the value of each slip, and the advice for it.
_SLIPS = [
    ("is", r"client\.ip", r".*[/*].*", "use 'in_network' for a range, such as 192.0.2.0/24"),
    ("is", _ADDRESS, r"@.*|[^@\s]+\.[a-z]+", "use 'within' for a domain"),
    ("is", _ADDRESS + r"|.*domain|url\.host|attachment(\.\w*name)?", r".*\*.*", "use 'glob' for a wildcard"),
    ("is", r"attachment\.extension|.*domain", r"[.@].*", "leave out its first character"),
    ("within", _ADDRESS, r"\d+(\.\d+){3}(/\d+)?", "write a rule with 'client.ip: {in_network: ...}'"),
    ("matches", r"(?!url).*", r"/.+/i", "leave out the slashes and the i, since case is ignored"),
]
_COMPILED = [(test, re.compile(field), re.compile(value), advice) for test, field, value, advice in _SLIPS]
_BOOLEANS = {"yes", "no", "on", "off"}


def check_value(field: Field, test: str, node: Node) -> None:
    """Raises ValueError with advice."""
    text = str(node.value)
    if (
        node.bare
        and text.lower() in _BOOLEANS
        and not field.name.startswith(("fact.", "attachment.encrypted"))
    ):
        raise ValueError(f"YAML reads a bare {text} as true or false: write '{text}', in quotes")
    for slipped, fields, values, advice in _COMPILED:
        if test == slipped and values.fullmatch(text) and fields.fullmatch(field.name):
            raise ValueError(advice)


def nearest_test(field: Field, test: str, node: Node, tests: Iterable[str]) -> str:
    if node.value is None:
        return "put quotes round text that holds a comma"
    if f"{field.name}.{test}" in FIELDS or test in ("count", "length"):
        return f"write '{field.name}.{test}' as the field"
    if test.startswith(("not", "is_not")):
        return f"write 'not: {{{field.name}: ...}}'"
    meant = (name for name, others in _OTHER_NAMES.items() if test in others.split())
    return suggest(next(meant, test), tests)
