import pytest

from filterd import Envelope, FileError, Message
from filterd_plugins.rules import files
from filterd_plugins.rules.conditions import Reading
from filterd_plugins.rules.examples import Example
from filterd_plugins.rules.loader import load
from filterd_plugins.rules.ruleset import RuleSet

FACTS = ("spf", "listed", "age", "sender_forged", "envelope_forged")
PACK = "- {name: packed, description: From the pack, when: {subject: packed}, score: 2}\n"


@pytest.fixture
def small_pack(tmp_path, monkeypatch):
    """One rule in place of the bundled pack, so that these tests do not depend on its contents."""
    (tmp_path / "pack").mkdir()
    (tmp_path / "pack/pack.yaml").write_text(PACK)
    monkeypatch.setattr(files, "PACK", tmp_path / "pack")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def rules_of(tmp_path, small_pack):
    def make(text):
        (tmp_path / "local.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return RuleSet(load(files.Sources([tmp_path / "local.yaml"]), FACTS, tmp_path).rules)

    return make


@pytest.fixture
def faults_of(rules_of):
    def find(text):
        with pytest.raises(FileError) as raised:
            rules_of(text)
        return [(fault.line, fault.cause) for fault in raised.value.faults]

    return find


@pytest.fixture
def evidence(rules_of):
    """Tries one condition, in flow style, on an example. Gives the matched text, or None for a miss."""

    def attempt(when, facts=None, envelope=None, more="", **example):
        rules = rules_of(f"- {{name: tried, score: 1, when: {when}}}\n{more}")
        reading = Reading(Message(Example(**example).message().raw, Envelope(**envelope or {})), facts or {})
        return next(
            (rule.reason(reading).evidence for rule in rules.hits(reading) if rule.name == "tried"), None
        )

    return attempt
