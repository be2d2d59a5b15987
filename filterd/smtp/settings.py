"""The `smtp` section of the config."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from msgspec.structs import replace

from filterd.settings import LOOPBACK, Count, Duration, Endpoint, Network, Settings, Size
from filterd.smtp.paths import domain_key

TRIAL_MAILDIR = "var/mail"
_USUAL_PORTS = {"smtp": 25, "lmtp": 24}


class Destination(NamedTuple):
    """Where mail goes next. A Maildir's folder is its endpoint's path."""

    protocol: str
    endpoint: Endpoint
    chosen: bool = True  # false of the trial Maildir, even when a copied config names it

    @classmethod
    def parse(cls, text: str) -> "Destination":
        protocol, _, place = text.partition(":")
        protocol, place = protocol.lower(), place.removeprefix("//")
        if protocol == "maildir" and place:
            return cls(protocol, Endpoint(path=place), Path(place) != Path(TRIAL_MAILDIR))
        if protocol not in _USUAL_PORTS or not place:
            raise ValueError("write smtp://HOST:PORT, lmtp://HOST:PORT, lmtp://unix:PATH or maildir:FOLDER")
        if not place.startswith(("unix:", "/")) and not re.search(r"(^|:)\d+$", place := place.rstrip("/")):
            place += f":{_USUAL_PORTS[protocol]}"
        return cls(protocol, Endpoint.parse(place))

    def __str__(self) -> str:
        if self.protocol == "maildir":
            return f"the Maildir {self.endpoint.path}"
        return f"{self.protocol}://{self.endpoint}"


def _domain(text: str) -> str:
    if not re.fullmatch(r"\.?[a-z0-9_-]+(\.[a-z0-9_-]+)*", key := domain_key(text)):
        raise ValueError("write a domain, such as example.org, or .example.org for its subdomains")
    return key


def _peers(text: str) -> Network:
    if not (network := ip_network(text)).prefixlen:
        raise ValueError("anyone could relay: list your own servers, or use mode mx, which anyone may reach")
    return network


class SmtpSettings(Settings):
    listen: Endpoint | None = Endpoint("127.0.0.1", 10025)
    submission: Endpoint | None = None
    mode: Literal["proxy", "filter", "mx"] = "proxy"
    peers: tuple[Annotated[IPv4Network | IPv6Network, _peers], ...] = LOOPBACK
    domains: frozenset[Annotated[str, _domain]] = frozenset()
    proxy_protocol: bool = False
    tls_certificate: Path | None = None
    tls_key: Path | None = None  # unless the certificate's file holds it
    deliver: Annotated[Destination, Destination.parse] = Destination.parse(f"maildir:{TRIAL_MAILDIR}")
    deliver_tls: Literal["offered", "verify", "off"] = "offered"
    deliver_ca: Path | None = None
    deliver_timeout: Duration = 60.0  # inside the 100 seconds of Postfix's smtpd_proxy_timeout
    max_size: Size = 50 << 20
    max_recipients: Count = 1000
    max_connections: Count = 2000
    max_per_client: Count = 50
    max_spool: Size = 2 << 30
    idle_timeout: Duration = 300.0  # RFC 5321, 4.5.3.2.7

    def __post_init__(self) -> None:
        if self.is_public and not self.domains:
            what = "mode mx" if self.mode == "mx" else "proxy_protocol"
            raise ValueError(f"{what} needs 'domains', the domains to accept mail for, or anyone could relay")
        listeners = list(filter(None, (self.listen, self.submission)))
        if not self.deliver.chosen and (self.proxy_protocol or not all(at.is_local for at in listeners)):
            raise ValueError(
                f"set 'deliver' to the next hop: the Maildir {TRIAL_MAILDIR} takes mail from loopback only"
            )
        if self.deliver.endpoint in listeners:
            raise ValueError(f"'deliver' is {self.deliver}, where filterd itself listens, so mail would loop")
        if self.tls_key and not self.tls_certificate:
            raise ValueError("'tls_key' needs 'tls_certificate'")
        if self.deliver_ca and self.deliver_tls != "verify":
            raise ValueError("'deliver_ca' needs 'deliver_tls: verify'")
        if self.deliver_tls == "verify" and self.deliver.endpoint.path:
            raise ValueError("'deliver_tls: verify' needs a host in 'deliver'")
        if self.max_spool < self.max_size:
            raise ValueError("'max_spool' must be at least 'max_size'")

    @property
    def is_public(self) -> bool:
        """Whether strangers reach the main listener, with no mail server in front."""
        return self.mode == "mx" or self.proxy_protocol

    def relative_to(self, folder: Path) -> "SmtpSettings":
        """These settings with their paths resolved against the config file's folder."""
        if not (path := self.deliver.endpoint.path):
            return self
        endpoint = Endpoint(path=str(folder / Path(path).expanduser()))
        return replace(self, deliver=self.deliver._replace(endpoint=endpoint))
