"""Gives a YAML tree the types that a class declares, and reports each fault with its line."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import cache, lru_cache, partial
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from pathlib import Path
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypeVar,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
)

import msgspec

from filterd.yamlfile import Fault, FileError, Node, suggest

T = TypeVar("T")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WANTED: dict[Any, str] = {int: "a whole number", float: "a number, such as 2.5"}


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(msgspec.field,))
class _KeywordOnly(msgspec.StructMeta):
    """msgspec does not let a subclass inherit `kw_only`."""

    def __new__(cls, name: str, bases: Any, namespace: Any, **options: Any) -> Any:
        return super().__new__(cls, name, bases, namespace, **{"kw_only": True, "frozen": True, **options})


class Settings(msgspec.Struct, metaclass=_KeywordOnly):
    """A group of settings. A subclass may raise ValueError in `__post_init__` to refuse a combination."""


class Endpoint(NamedTuple):
    """A TCP address, or a Unix socket when `path` is set."""

    host: str = ""
    port: int = 0
    path: str = ""

    @classmethod
    def parse(cls, text: str, folder: Path = Path()) -> "Endpoint":
        if text.startswith(("unix:", "/")):
            return cls(path=str(folder / text.removeprefix("unix:")))
        match = re.fullmatch(r"(?:(?:\[([\w:.%]+)\]|([\w.-]+)):)?([0-9]{1,5})", text)
        if not match or int(match[3]) > 65535:
            raise ValueError("write host:port, [IPv6]:port or unix:PATH")
        return cls(match[1] or match[2] or "127.0.0.1", int(match[3]))

    @property
    def is_local(self) -> bool:
        """Whether only this machine can reach it."""
        try:
            return bool(self.path) or ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    def __str__(self) -> str:
        if self.path:
            return f"unix:{self.path}"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _quantity(text: str, units: Mapping[str, float], example: str) -> float:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([a-z]*)", text.lower())
    if not match or match[2] not in units or not float(match[1]):
        raise ValueError(f"write an amount above zero, such as {example}")
    return float(match[1]) * units[match[2]]


def parse_size(text: str) -> int:
    scales = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
    units = {letter + end: scale for letter, scale in scales.items() for end in ("", "b", "ib")}
    return int(_quantity(text, {"": 1, "b": 1, **units}, "500 KB or 50 MB"))


def parse_duration(text: str) -> float:
    scales = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
    units = {name: scale for unit, scale in scales.items() for name in (unit[0], unit, unit + "s")}
    return _quantity(text, {"": 1, "ms": 0.001, "min": 60, **units}, "30s, 5m, 12h or 14d")


# A function in an annotation reads the value from its text.
Size = Annotated[int, parse_size]
Duration = Annotated[float, parse_duration]
Network = Annotated[IPv4Network | IPv6Network, ip_network]
Count = Annotated[int, msgspec.Meta(ge=1)]
LOOPBACK = (ip_network("127.0.0.0/8"), ip_network("::1"))


def in_networks(address: str, networks: Iterable[Network]) -> bool:
    ip = _parsed_ip(address[:100])
    return ip is not None and any(ip in network for network in networks)


@lru_cache(maxsize=4096)
def _parsed_ip(address: str) -> IPv4Address | IPv6Address | None:
    try:
        ip = ip_address(address)
    except ValueError:
        return None
    return getattr(ip, "ipv4_mapped", None) or ip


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
        return _scalar(node.value, kind, Path(node.file).absolute().parent)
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


def _scalar(text: str, kind: Any, folder: Path) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated and callable(arguments[1]):
        return arguments[1](text)
    if kind is Path:
        return folder / os.path.expanduser(text)  # noqa: PTH111  (Path raises for an unknown user)
    if kind is Endpoint:
        return Endpoint.parse(text, folder)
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
