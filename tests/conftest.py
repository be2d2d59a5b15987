import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.running import Installation

# The tests start filterd hundreds of times, and would compile every library each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("quick")


def unavailable(reason):
    """Skips the test, except in CI, where every test must run."""
    (pytest.fail if os.environ.get("FILTERD_TEST_EVERYTHING") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def corpus():
    """Gives the folder of a labelled corpus, which holds an index.tsv."""

    def find(name):
        folder = Path(os.environ.get("FILTERD_CORPORA", "corpora")) / name
        if not (folder / "index.tsv").exists():
            unavailable(f"needs the {name} corpus in the folder that FILTERD_CORPORA names")
        return folder

    return find


@pytest.fixture(scope="session")
def program():
    """Gives the path of an installed program."""

    def find(name, *, root=False):
        path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
        if not path:
            unavailable(f"needs {name}")
        if root and os.geteuid():
            unavailable(f"needs root to start {name}")
        return path

    return find


@pytest.fixture
def install(tmp_path):
    """Makes an Installation from config keys. `install(...).start()` serves until the test ends."""
    made = []

    def make(**config):
        made.append(Installation(tmp_path / f"site{len(made)}", **config))
        return made[-1]

    yield make
    for installation in made:
        installation.stop()
