"""The base of every group of settings, and the kinds of value that one can hold."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Annotated, Any, NamedTuple, dataclass_transform

import msgspec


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
