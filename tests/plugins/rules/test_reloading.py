import json
import urllib.request

import pytest

from filterd import Config, FilterdError, Message
from filterd_plugins import rules as plugin
from filterd_plugins.rules import compiler, indexes, loader
from tests.running import eventually, mail


def rule(name, pattern):
    return f"- {{name: {name}, when: {{subject: {{matches: {pattern}}}}}, score: 9}}\n"


class Running:
    def __init__(self, folder):
        self.folder = folder / "rules"
        self.folder.mkdir()
        self.config = Config(state=folder, rules=(self.folder,))
        self.state = plugin.setup(self.config, {})

    def save(self, name, text):
        (self.folder / name).write_text(text)
        return self.refresh()

    def refresh(self):
        self.state = plugin.refresh(self.state, self.config, {}) or self.state
        return self.hits()

    def hits(self):
        votes = plugin.screen(Message(mail()), {}, self.state, self.config)
        return [reason.name for vote in votes for reason in vote.reasons]


@pytest.fixture
def running(tmp_path, small_pack):
    return Running(tmp_path)


def test_new_changed_and_deleted_files_are_followed(running):
    assert running.save("a.yaml", rule("one", "lunch")) == ["one"]
    assert plugin.refresh(running.state, running.config, {}) is None
    assert running.save(".a.yaml", "an editor's copy") == ["one"]
    assert running.save("a.yaml", rule("two", "lunch")) == ["two"]
    (running.folder / "a.yaml").unlink()
    assert running.refresh() == []


def test_a_broken_edit_keeps_the_last_good_rules_until_it_is_mended(running):
    running.save("a.yaml", rule("one", "lunch"))
    (running.folder / "a.yaml").write_text("- {list: x, file: x.txt}\n- block: {list: x}")
    for _ in range(2):
        with pytest.raises(FilterdError, match=r"a\.yaml:1: cannot read"):
            running.refresh()
    assert running.hits() == ["one"]
    assert running.save("x.txt", "example.net") == ["blocked-sender"]
    assert running.save("x.txt", "other.example") == []


def test_only_what_changed_is_compiled_and_a_damaged_cache_is_made_anew(running, tmp_path, monkeypatch):
    compiled, real = [], indexes.compile_patterns
    monkeypatch.setattr(
        indexes, "compile_patterns", lambda sources: compiled.append(sources) or real(sources)
    )
    running.save("a.yaml", rule("one", "lunc+h"))
    running.save("b.yaml", rule("two", "lun+ch"))
    assert compiled == [["lunc+h"], ["lun+ch"]]
    for file in (tmp_path / "rule-cache").glob("*.rules"):
        data = file.read_bytes()
        file.write_bytes(data[:200] + b"damage" + data[206:])
    running.state = plugin.setup(running.config, {})
    assert running.hits() == ["one", "two"]
    assert len(compiled) == 4


def test_an_edit_rereads_only_that_file_and_those_that_use_it(running, monkeypatch):
    running.save("a.yaml", rule("one", "lunch"))
    running.save("b.yaml", "- {name: two, when: {rule: one}, score: 1}")
    running.save("c.yaml", "- {name: three, when: {rule: two}, score: 1}")
    assert running.save("d.yaml", rule("four", "lunch")) == ["one", "two", "three", "four"]
    read, real = [], loader.read_yaml
    monkeypatch.setattr(
        loader, "read_yaml", lambda path, faults: read.append(path.stem) or real(path, faults)
    )
    assert running.save("a.yaml", rule("one", "dinner")) == ["four"]
    assert running.save("e.yaml", "- disable: four") == []
    assert running.save("e.yaml", "") == ["four"]
    assert read == ["a", "b", "c", "e", "e"]
    (running.folder / "a.yaml").unlink()
    with pytest.raises(FilterdError, match=r"b\.yaml:1: there is no rule 'one'"):
        running.refresh()


def test_a_list_file_is_still_followed_after_an_edit_elsewhere(running):
    (running.folder / "x.txt").touch()
    running.save("a.yaml", "- {list: x, file: x.txt}")
    running.save("b.yaml", "- block: {list: x}")
    running.save("c.yaml", "")
    assert running.save("x.txt", "example.net") == ["blocked-sender"]


@pytest.mark.parametrize("home_is_usable", [True, False])
def test_the_pack_is_compiled_once(small_pack, tmp_path, monkeypatch, home_is_usable):
    (tmp_path / "pack/pack.yaml").write_text(rule("packed", "lunch"))
    if not home_is_usable:
        (tmp_path / "cache").touch()
    plugin.setup(Config(state=tmp_path), {})
    monkeypatch.setattr(compiler, "_serialised", None)
    assert plugin.setup(Config(state=tmp_path / "fresh" if home_is_usable else tmp_path), {}).listing()


def test_a_server_follows_edits_and_logs_a_broken_one(install):
    site = install(rules=["own.yaml"])
    file = site.folder / "own.yaml"
    file.touch()
    site.start()

    def score():
        with urllib.request.urlopen(f"http://127.0.0.1:{site.ports['http']}/checkv2", mail()) as answer:
            return json.load(answer)["score"]

    file.write_text(rule("one", "lunch"))
    eventually(lambda: score() > 5)
    file.write_text(rule("one", "lunch("))
    eventually(lambda: "own.yaml:1" in site.log)
    assert score() > 5
