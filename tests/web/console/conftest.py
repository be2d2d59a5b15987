import pytest

from tests.running import Installation
from tests.sink import Sink
from tests.web.client import TOKEN
from tests.web.conftest import LEARNERS
from tests.web.console.admin import RULES, Admin

QUOTING_PLUGIN = """
from filterd import Manifest, hook
manifest = Manifest(facts={"link": "The first link"})
@hook
def gather(message):
    return {"link": message.urls[0].url} if message.urls else None
"""


@pytest.fixture(scope="session")
def console(tmp_path_factory):
    """Two workers, with their next hop as `sink`. No learner lets one test's labels move another's scores."""
    with Sink() as sink:
        site = Installation(
            tmp_path_factory.mktemp("console"),
            workers=2,
            http={"token": TOKEN},
            smtp={"deliver": sink.url},
            rules=["rules"],
            plugin_folders=["."],
            plugins={"linked": {}} | {name: {"enabled": False} for name in LEARNERS},
        )
        (site.folder / "linked.py").write_text(QUOTING_PLUGIN)
        site.sink, site.rules = sink, site.folder / "rules"
        site.rules.mkdir()
        (site.rules / "local.yaml").write_text(RULES)
        (site.rules / "scratch.yaml").touch()
        yield site.start()
        site.stop()


@pytest.fixture
def admin(console):
    return Admin(console).log_in()


@pytest.fixture
def scratch(console):
    """A rule file that a test may change."""
    yield (file := console.rules / "scratch.yaml")
    file.write_text("")
