import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from filterd_plugins.rules.fields import FIELDS
from filterd_plugins.rules.files import PACK
from filterd_plugins.rules.language import TESTS
from filterd_plugins.rules.schema import schema
from tests import test_docs
from tests.running import mail

ROOT = Path(__file__).parents[3]
REFERENCE = (ROOT / "docs/rule-reference.md").read_text()
DOCUMENTED = "\n".join(re.findall(r"```yaml\n(.*?)```", REFERENCE, re.DOTALL))
LUNCH = "- {name: lunch, when: {subject: {contains: lunch}}, score: %d}\n"


@pytest.fixture
def site(install):
    site = install(rules=["own.yaml"])
    (site.folder / "own.yaml").touch()
    return site


def test_the_reference_and_the_commented_start_hold_good_rules(site):
    start = (ROOT / "rules/local.yaml").read_text()
    assert yaml.safe_load(start) is None
    for text in (DOCUMENTED, re.sub(r"(?m)^# ", "", start.partition("\n\n")[2])):
        (site.folder / "own.yaml").write_text(text)
        assert re.search(r"No faults.* [1-9]\d* yours", site.run("rules", "check").stdout)


def test_the_tutorial_runs(tmp_path):
    test_docs.test_the_examples_run("rules.md", tmp_path)


def test_the_reference_names_every_test_and_field():
    assert [name for name in (*TESTS, *FIELDS) if f"{name.rpartition('.')[2]}`" not in REFERENCE] == []


def test_check_takes_a_file_while_the_live_rules_are_broken(site):
    (site.folder / "own.yaml").write_text("\n- {name: a, when: {fact.spf: fail}, score: 1}")
    (site.folder / "draft.yaml").write_text(LUNCH % 1)
    done = site.run("rules", "check", "--json", check=False)
    [fault] = json.loads(done.stdout)["faults"]
    assert (done.returncode, fault["line"]) == (1, 2)
    assert "no enabled plugin gathers" in fault["cause"]
    assert json.loads(site.run("rules", "check", "draft.yaml", "--json").stdout)["ok"]


def test_a_draft_may_use_the_lists_of_a_live_file(site):
    (site.folder / "own.yaml").write_text("- {list: pests, entries: [pest.example]}")
    (site.folder / "draft.yaml").write_text("- block: {list: pests}")
    assert "No faults" in site.run("rules", "check", "draft.yaml").stdout


def test_list_shows_each_rules_state(site):
    (site.folder / "own.yaml").write_text(LUNCH % 1 + "- disable: gtube")
    rows = map(json.loads, site.run("rules", "list", "--json").stdout.splitlines())
    states = {row["name"]: row["state"] for row in rows}
    assert (states["gtube"], states["lunch"]) == ("disabled", "active")


@pytest.mark.parametrize("source", ["mail", "index.tsv"])
def test_backtest_compares_a_draft_with_the_live_file_that_it_would_replace(site, source):
    messages = {"mail/cur/1": "Lunch", "mail/cur/2": "Notes", "mail/.Junk/cur/3": "Free lunch"}
    for name, subject in messages.items():
        (site.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (site.folder / name).write_bytes(mail(subject))
    (site.folder / "index.tsv").write_text("ham\tmail/cur/1\nham\tmail/cur/2\nspam\tmail/.Junk/cur/3\n")
    (site.folder / "own.yaml").write_text(LUNCH % -20)
    (site.folder / "draft.yaml").write_text(LUNCH % 20)
    report = json.loads(site.run("rules", "backtest", "draft.yaml", source, "--json").stdout)
    assert (report["spam"], report["ham"]) == (1, 2)
    assert report["rules"] == [{"name": "lunch", "line": 1, "spam": 1, "ham": 1}]
    changes = [(row["subject"], row["label"], row["after"]["action"]) for row in report["changed"]]
    assert changes == [("Lunch", "ham", "junk"), ("Free lunch", "spam", "junk")]


def test_the_schema_accepts_good_files_and_refuses_slips():
    jsonschema.Draft7Validator.check_schema(schema())
    validator = jsonschema.Draft7Validator(schema())
    for text in (DOCUMENTED, *(file.read_text() for file in PACK.glob("*.yaml"))):
        validator.validate(yaml.load(text, yaml.CSafeLoader))
    for right, wrong in [("subject", "subjct"), ("contains", "contians"), ("score", "scor"), ("1}", "high}")]:
        assert not validator.is_valid(yaml.safe_load((LUNCH % 1).replace(right, wrong)))
