import pytest

from tests.running import Installation
from tests.web.client import TOKEN

LEARNERS = "naive_bayes", "logistic", "near_duplicate", "personal", "sender_history"


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """One server for the tests that can share it. It logs labels, but no learner lets them move a score."""
    site = Installation(
        tmp_path_factory.mktemp("served"),
        http={"token": TOKEN},
        smtp={"max_size": "1 MB"},
        users={"domain": "example.org", "aliases": {"info": "alice"}},
        actions={"tag": 100, "quarantine": 200, "reject": 300},
        rules=["rules.yaml"],
        plugins={name: {"enabled": False} for name in LEARNERS},
    )
    rules = (
        f"- {{name: {word}, description: Says {word}, score: {score},"
        f" when: {{text: {{contains: {word}}}}}}}\n"
        for word, score in {"junkme": 50, "tagme": 150, "holdme": 250, "refuseme": 350}.items()
    )
    (site.folder / "rules.yaml").write_text("".join(rules))
    yield site.start()
    site.stop()
