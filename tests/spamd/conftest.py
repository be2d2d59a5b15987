import pytest

from tests.doors import dictated


@pytest.fixture(scope="session")
def spamd(tmp_path_factory):
    with dictated(tmp_path_factory.mktemp("spamd"), "exim") as site:
        yield site
