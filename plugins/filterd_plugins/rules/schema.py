"""The JSON Schema of a rule file, with which editors complete and validate it."""

from typing import Any

from filterd import Action
from filterd_plugins.rules.comparisons import NUMERIC, RELATIONS
from filterd_plugins.rules.examples import ExampleEnvelope, ExampleFile
from filterd_plugins.rules.fields import FIELDS, GROUPS
from filterd_plugins.rules.indexes import INDEXED

Schema = dict[str, Any]
_TEXT = {"type": "string"}
_SCALAR = {"type": ["string", "number", "boolean"]}
_POINTS = {"type": "number", "minimum": -1000, "maximum": 1000, "description": "Points; 5 is the junk line"}
_NAME = {"type": "string", "pattern": "^[A-Za-z0-9_.-]{1,100}$"}
_ACTION = {"enum": [action.value for action in Action], "description": "Decides outright"}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _some(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _object(properties: Schema, *required: str, **more: Any) -> Schema:
    closed = {"type": "object", "properties": properties, "additionalProperties": False, **more}
    return closed | ({"required": list(required)} if required else {})


def _mapping(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def _condition() -> Schema:
    nested = dict.fromkeys(
        ["all", "any", "not", "of", *(f"same_{group}" for group in GROUPS)], _ref("conditions")
    )
    counting = {"at_least": {"type": "integer", "minimum": 1}, "rule": _some(_NAME)}
    return _object(
        nested | counting | dict.fromkeys(FIELDS, _ref("tests")),
        patternProperties={r"^(header|raw_header|fact|attached)\..|\.(count|length|first)$": _ref("tests")},
        dependencies={"at_least": ["of"], "of": ["at_least"]},
        minProperties=1,
    )


def _tests() -> Schema:
    tests = {
        **dict.fromkeys(INDEXED, _ref("values")),
        **dict.fromkeys(NUMERIC, {"type": ["number", "string"]}),  # noqa: RUF024
        **dict.fromkeys(RELATIONS, {**_TEXT, "examples": list(FIELDS)}),  # noqa: RUF024
        "exists": {"type": "boolean"},
    }
    return {"anyOf": [_object(tests, minProperties=1), _ref("values")]}


def _example() -> Schema:
    texts = _some(_SCALAR)
    return _object(
        {
            **dict.fromkeys(["subject", "from", "reply_to", "to", "cc", "text", "html", "raw"], _SCALAR),
            "headers": _mapping(texts),
            "facts": _mapping(texts),
            "envelope": _object(dict.fromkeys(ExampleEnvelope.__struct_fields__, texts)),
            "attachments": _some(_object(dict.fromkeys(ExampleFile.__struct_fields__, texts), "name")),
        }
    )


def _entries() -> list[Schema]:
    limited = {
        "description": _TEXT,
        "for": {**_some(_TEXT), "description": "Only for these recipients or domains"},
        "expires": {"description": "The last day on which it applies", "pattern": r"^\d{4}-\d\d-\d\d$"},
        "shadow": {"type": "boolean", "description": "Record hits, with no effect"},
    }
    examples = _object(dict.fromkeys(["hits", "misses"], _some(_ref("example"))))
    rule = {
        "name": _NAME,
        "when": _ref("conditions"),
        "score": _POINTS,
        "action": _ACTION,
        "examples": examples,
    }
    effect = [{"required": [key]} for key in ("score", "action", "shadow")]
    return [
        _object(rule | limited, "name", "when", anyOf=effect),
        _object({"allow": _ref("values"), **limited}, "allow"),
        _object({"block": _ref("values"), "action": _ACTION, **limited}, "block"),
        _object({"list": _NAME, "description": _TEXT, "entries": _some(_SCALAR), "file": _TEXT}, "list"),
        _object({"rescore": _mapping(_POINTS)}, "rescore"),
        _object({"disable": _some(_NAME)}, "disable"),
    ]


def schema() -> Schema:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "filterd rule file",
        "type": ["array", "null"],
        "items": {"anyOf": _entries()},
        "definitions": {
            "condition": _condition(),
            "conditions": _some(_ref("condition")),
            "tests": _tests(),
            "values": _some({"anyOf": [_SCALAR, _object({"list": _NAME}, "list")]}),
            "example": _example(),
        },
    }
