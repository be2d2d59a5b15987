from pathlib import Path

import pytest
import yaml

from filterd import Message
from filterd_plugins.rules.conditions import Reading
from filterd_plugins.rules.spamassassin.importer import Importer
from tests.plugins.rules.agreement import measure
from tests.running import mail

DEBIAN = Path("/usr/share/spamassassin")


@pytest.fixture
def imported(tmp_path, rules_of):
    def convert(text):
        (tmp_path / "a.cf").write_text(text)
        importer = Importer([tmp_path / "a.cf"], {"packed"})
        return rules_of(yaml.safe_dump(importer.entries())), importer.left_out

    return convert


@pytest.mark.parametrize(
    ("text", "hit", "miss"),
    [
        (r"body R /\bRolex\b/", {"body": "A Rolex"}, {"body": "a rolex"}),
        (r"body R m{cheap pills\#1}i # note", {"body": "CHEAP\npills#1"}, {"body": "cheap pills"}),
        (r"body R /caf\xc3[\xa8\xa9]/", {"subject": "café"}, {"subject": "cafe"}),
        (r"body R /(?!viagra)v.agra/", {"body": "v1agra"}, {"body": "viagra"}),
        ("body R /<A>b/\nreplace_tag A [a4]\nreplace_rules R", {"body": "4b"}, {"body": "<A>b"}),
        (r"rawbody R /<blink>/", {"body": "<blink>x", "Content_Type": "text/html"}, {"body": "blink"}),
        (r"uri R m,^https://bad\.,", {"body": "https://bad.example/"}, {"body": "https://good.example/"}),
        (r"header R From:addr =~ /^jo@/", {"sender": "X <jo@a.org>"}, {"sender": '"jo@a.org" <x@a.org>'}),
        (r"header R X-Mailer !~ /mutt/", {}, {"X_Mailer": "mutt"}),
        (r"header R X-Mailer =~ /^none$/ [if-unset: none]", {}, {"X_Mailer": "mutt"}),
        (r"header R exists:X-Mailer", {"X_Mailer": "mutt"}, {}),
        ("body __A /aa/\nbody __B /bb/\nmeta R __A && !__B", {"body": "aa"}, {"body": "aa bb"}),
        ("body __A /aa/\nbody __B /bb/\nmeta R (__A + __B + __A) > 2", {"body": "aa bb"}, {"body": "aa"}),
        (
            "whitelist_from *@a.org b@b.org\nunwhitelist_from b@b.org",
            {"sender": "x@a.org"},
            {"sender": "b@b.org"},
        ),
        ("blocklist_subject [ad]", {"subject": "An [AD] here"}, {"subject": "a d"}),
    ],
)
def test_a_converted_rule_hits_as_it_did(imported, text, hit, miss):
    rules, left_out = imported(text)
    assert [len(rules.hits(Reading(Message(mail(**parts)), {}))) for parts in (hit, miss)] == [1, 0]
    assert left_out == []


def test_scores_and_descriptions_come_along(imported):
    rules, _ = imported(
        "score A 2.5 1 1 1\nbody A /a/\ndescribe A An a\nscore A (1)\nbody B /b/\ntflags B nice"
    )
    assert [(rule.score, rule.description) for rule in rules.rules[1:]] == [(3.5, "An a"), (-1, "")]


def test_each_line_that_is_not_converted_is_listed(imported):
    lines = [r"body A /(a)\1/", "score A 1", "meta B A && C", "body C /c/", "body D eval:f()", "use_bayes 1"]
    lines += ["body PACKED /p/", "score C high", "meta E C > 3", "meta F (", "body G", "blocklist_from"]
    rules, left_out = imported("\n".join(lines))
    assert [rule.name for rule in rules.rules] == ["packed", "C"]
    assert [fault.line for fault in left_out] == [1, 2, 3, *range(5, 13)]


def test_imported_rules_agree_with_spamassassin(program, corpus, tmp_path):
    program("spamassassin")
    (tmp_path / "cf").mkdir()
    for name in ("10_default_prefs", "10_hasbase", "20_aux_tlds", "20_phrases", "20_ratware", "20_uri_tests"):
        (tmp_path / f"cf/{name}.cf").write_bytes((DEBIAN / f"{name}.cf").read_bytes())
    folder = corpus("spamassassin")
    messages = [folder / row.split("\t")[1] for row in (folder / "index.tsv").read_text().splitlines()[::200]]
    names, rules, both, differences = measure(tmp_path / "cf", messages, tmp_path)
    assert len(rules) >= 0.8 * len(names)
    assert both >= 0.95 * (both + differences.total()) > 100
