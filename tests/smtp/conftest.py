import pytest

from tests.sink import Sink
from tests.smtp.proxy import Proxy


@pytest.fixture
def sink():
    with Sink() as sink:
        yield sink


@pytest.fixture
def proxy(tmp_path, sink):
    """Starts a Proxy from `smtp` keys, in front of `sink` unless they name another hop."""
    started = []

    def start(config=None, **smtp):
        smtp = {key: value for key, value in {"deliver": sink.url, **smtp}.items() if value is not None}
        started.append(Proxy(tmp_path / f"site{len(started)}", smtp=smtp, **(config or {})))
        return started[-1]

    yield start
    for each in started:
        each.stop()
