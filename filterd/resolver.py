"""The shared async DNS resolver."""

from filterd.config import DnsSettings


class Resolver:
    def __init__(self, settings: DnsSettings) -> None:
        self.settings = settings
