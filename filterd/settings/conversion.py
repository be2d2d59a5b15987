"""Gives a YAML tree the types that a class declares, and reports each fault with its line."""

import os
import re
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cache, partial
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

import msgspec

from filterd.settings import Endpoint
from filterd.yamlfile import Fault, FileError, Node, suggest

T = TypeVar("T")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WANTED: dict[Any, str] = {int: "a whole number", float: "a number, such as 2.5"}


def convert(node: Node, kind: type[T], name: str = "") -> T:
    """The value of `node` as a `kind`. Raises a FileError with every fault below it."""
    return cast(T, _convert(node, kind, name))


def collect(jobs: Iterable[Callable[[], T]]) -> list[T]:
    """Runs every job, even after one fails, so that the user sees all faults at once."""
    values: list[T] = []
    faults: list[Fault] = []
    for job in jobs:
        try:
            values.append(job())
        except FileError as error:
            faults += error.faults
    if faults:
        raise FileError(faults)
    return values


def _convert(node: Node, kind: Any, name: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Node:
        return node
    if origin in (Union, UnionType) and NoneType in arguments:
        is_off = arguments[0] is Endpoint and _BOOLEANS.get(str(node.value).lower()) is False
        return None if node.value is None or is_off else _convert(node, arguments[0], name)
    if origin in (tuple, list, frozenset):
        items = node.value if isinstance(node.value, list) else [] if node.value is None else [node]
        return origin(collect(partial(_convert, item, arguments[0], name) for item in items))
    if origin is dict:
        entries = _entries(node, name)
        jobs = (partial(_convert, value, arguments[1], key) for key, value in entries.items())
        return dict(zip(entries, collect(jobs), strict=True))
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return _group(node, kind, name)
    if not isinstance(node.value, str):
        raise node.error(f"'{name}' needs {'a value' if node.value is None else 'one value, not several'}")
    try:
        return _scalar(node.value, kind, node.file)
    except ValueError as error:
        raise node.error(f"'{name}' cannot be '{node.value}': {error}") from None


def _entries(node: Node, name: str) -> dict[str, Node]:
    if isinstance(node.value, str | list):
        place = f"'{name}'" if name else "this"
        raise node.error(f"{place} must hold 'key: value' pairs, with a space after each colon")
    return node.value or {}


@cache
def _fields(kind: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(kind)}


def _group(node: Node, kind: type[msgspec.Struct], name: str) -> Any:
    fields, values = _fields(kind), {}

    def read(key: str, value: Node) -> None:
        field = fields.get(key.lower().replace("-", "_"))
        if not field:
            raise value.error(f"unknown key '{key}'; {suggest(key, fields)}")
        if field.name in values:
            raise value.error(f"'{key}' is set twice: keep one")
        values[field.name] = _convert(value, field.type, key)

    collect(partial(read, key, value) for key, value in _entries(node, name).items())
    if missing := [key for key, field in fields.items() if field.required and field.name not in values]:
        raise node.error(f"'{missing[0]}' is missing")
    try:
        return kind(**values)
    except ValueError as error:
        raise node.error(str(error)) from None


def _scalar(text: str, kind: Any, file: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated and callable(arguments[1]):
        return arguments[1](text)
    if kind is Path:
        # Path.expanduser raises for an unknown user.
        return Path(file).absolute().parent / os.path.expanduser(text)  # noqa: PTH111
    if kind is Endpoint:
        return Endpoint.parse(text, Path(file).absolute().parent)
    if kind is bool:
        return _choose(text, _BOOLEANS)
    if origin is Literal:
        return _choose(text, {str(choice).lower(): choice for choice in arguments})
    if isinstance(kind, type) and issubclass(kind, Enum):
        return _choose(text, {str(choice.value).lower(): choice for choice in kind})
    plain = arguments[0] if origin is Annotated else kind
    if plain in _WANTED:
        if not re.fullmatch(
            r"[-+]?[0-9]+" if plain is int else r"[-+]?[0-9]*\.?[0-9]+(e[-+]?[0-9]{1,2})?", text
        ):
            raise ValueError(f"write {_WANTED[plain]}")
        return msgspec.convert(plain(text), kind)
    return msgspec.convert(text, kind, strict=False)


def _choose(text: str, choices: dict[str, T]) -> T:
    if text.lower() not in choices:
        raise ValueError(suggest(text, choices))
    return choices[text.lower()]
