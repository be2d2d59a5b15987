"""The config file: its keys, their defaults, and where it is found."""

import os
import re
import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from filterd.learning.settings import LearningSettings
from filterd.settings import LOOPBACK, Count, Duration, Endpoint, Network, Settings, Size
from filterd.settings.conversion import convert
from filterd.settings.users import Users
from filterd.smtp.settings import SmtpSettings
from filterd.verdict import JUNK_LINE
from filterd.yamlfile import Node, read_yaml

USUAL_PLACES = (Path("/etc/filterd/config.yaml"), Path("config.yaml"))


def _threshold(text: str) -> float:
    with suppress(ValueError):
        if (score := float(text)) >= JUNK_LINE:
            return score
    raise ValueError(f"write a score of {JUNK_LINE:g} or more, since mail below that is not spam")


Threshold = Annotated[float, _threshold]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Actions(Settings):
    """The scores from which spam gets more than headers."""

    tag: Threshold | None = None
    quarantine: Threshold | None = None
    reject: Threshold | None = None
    subject_tag: Annotated[str, msgspec.Meta(pattern=r"^[ -~]{1,40}\Z")] = "[SPAM]"


class HttpSettings(Settings):
    listen: Endpoint | None = Endpoint("127.0.0.1", 8025)
    token: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    show_bodies: bool = False


class MilterSettings(Settings):
    listen: Endpoint | None = None
    peers: tuple[Network, ...] = LOOPBACK


class SpamdSettings(Settings):
    listen: Endpoint | None = None
    peers: tuple[Network, ...] = LOOPBACK
    tell: bool = False  # TELL teaches with no authentication


def _name_server(text: str) -> Endpoint:
    with suppress(ValueError):
        return Endpoint(str(ip_address(text)), 53)
    endpoint = Endpoint.parse(text)
    return endpoint._replace(host=str(ip_address(endpoint.host)))


class DnsSettings(Settings):
    servers: tuple[Annotated[Endpoint, _name_server], ...] = ()  # none means the system's
    timeout: Duration = 2.0


class ReportAddresses(Settings):
    spam: tuple[str, ...] = ()
    ham: tuple[str, ...] = ()
    traps: tuple[str, ...] = ()


class HistorySettings(Settings):
    keep: Duration = 14 * 86400
    max_size: Size = 2 << 30


class LabelSettings(Settings):
    max_size: Size = 1 << 30


class QuarantineSettings(Settings):
    keep: Duration = 30 * 86400
    max_size: Size = 5 << 30


def _host_name(text: str) -> str:
    """It goes into EHLO and headers as it is (RFC 6531, 3.7.1)."""
    if not re.fullmatch(r"[\w.-]{1,255}", text, re.ASCII):
        raise ValueError("write a host name in ASCII, such as mx.example.org")
    return text


class Config(Settings):
    state: Path = Path("var/state")
    database: str | None = None
    workers: Annotated[Count, msgspec.Meta(le=256)] = msgspec.field(default_factory=cores)
    hostname: Annotated[str, _host_name] = msgspec.field(default_factory=socket.gethostname)
    log_format: Literal["text", "json"] = "text"
    observe: bool = False
    rules: tuple[Path, ...] = ()
    actions: Actions = Actions()
    trusted_relays: tuple[Network, ...] = LOOPBACK
    users: Users = Users()
    reports: ReportAddresses = ReportAddresses()
    smtp: SmtpSettings = SmtpSettings()
    http: HttpSettings = HttpSettings()
    milter: MilterSettings = MilterSettings()
    spamd: SpamdSettings = SpamdSettings()
    dns: DnsSettings = DnsSettings()
    learning: LearningSettings = LearningSettings()
    labels: LabelSettings = LabelSettings()
    history: HistorySettings = HistorySettings()
    quarantine: QuarantineSettings = QuarantineSettings()
    plugin_deadline: Duration = 5.0
    plugin_folders: tuple[Path, ...] = ()
    plugins: dict[str, Node] = {}  # noqa: RUF012  (each plugin's own class types its part)

    def listeners(self) -> dict[str, Endpoint]:
        """Where each door that is on listens."""
        doors = {
            "smtp": self.smtp.listen,
            "submission": self.smtp.submission,
            "http": self.http.listen,
            "milter": self.milter.listen,
            "spamd": self.spamd.listen,
        }
        return {door: endpoint for door, endpoint in doors.items() if endpoint}


def find_config(chosen: Path | str | None = None) -> Path | None:
    if named := chosen or os.environ.get("FILTERD_CONFIG"):
        return Path(named)
    return next((place for place in USUAL_PLACES if place.exists()), None)


def load_config(chosen: Path | str | None = None) -> Config:
    path = find_config(chosen)
    tree = read_yaml(path) if path else Node(None)
    return config_from(tree)


def config_from(tree: Node) -> Config:
    config = convert(tree, Config)
    folder = Path(tree.file).absolute().parent
    # Defaults, like written paths, are relative to the file.
    return msgspec.structs.replace(config, state=folder / config.state, smtp=config.smtp.relative_to(folder))
