from contextlib import ExitStack

import pytest

from filterd import Filter
from filterd.config import config_from
from filterd.yamlfile import Node
from tests.dns_server import DnsServer


@pytest.fixture
def zone():
    with DnsServer(ttl=0) as server:
        yield server


@pytest.fixture
def online(tmp_path, zone):
    """Makes a Filter with these plugins' settings, whose DNS server is `zone`."""
    with ExitStack() as filters:

        def make(plugins, timeout=5, **config):
            dns = {"servers": zone.address, "timeout": timeout}
            usual = {
                "state": tmp_path / "state",
                "hostname": "mx.example.org",
                "dns": dns,
                "plugins": plugins,
            }
            return filters.enter_context(Filter(config_from(Node.of(usual | config))))

        yield make
