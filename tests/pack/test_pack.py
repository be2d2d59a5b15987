import pytest

from filterd.config import config_from
from filterd.yamlfile import Node
from filterd_plugins.rules import setup
from filterd_plugins.rules.ruleset import run_examples
from tests.bench.first_day import measure, untrained
from tests.pack.honest_mail import HONEST, link, mail

JUNK_LINE = 5


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.fixture(scope="module")
def rules(state):
    return [rule for rule in setup(config_from(Node.of({"state": state})), {}).rules.rules if rule.bundled]


@pytest.fixture(scope="module")
def first_day(state):
    with untrained(state) as spam_filter:
        yield spam_filter


def test_no_rule_but_gtube_decides_alone(rules):
    assert [rule.name for rule in rules if rule.action or rule.score >= JUNK_LINE] == ["gtube"]


def test_no_rule_gives_a_bonus_that_spam_could_claim(rules):
    assert [rule.name for rule in rules if rule.score < 0] == []


def test_every_rule_is_described_and_passes_examples_of_both_kinds(rules):
    assert [r.name for r in rules if not (r.description and r.examples.hits and r.examples.misses)] == []
    run_examples(rules)


@pytest.mark.parametrize("kind", HONEST)
def test_honest_mail_stays_well_below_the_line(first_day, kind):
    result = first_day.check(HONEST[kind]).verdict.mildest
    assert result.score <= 3.5, result.tests


@pytest.mark.parametrize("kind", HONEST)
def test_honest_mail_that_is_not_signed_is_still_delivered(first_day, kind):
    result = first_day.check(HONEST[kind].replace(b"DKIM-Signature:", b"Comments:")).verdict.mildest
    assert not result.is_spam, result.tests


@pytest.mark.parametrize(
    ("sender", "subject", "content"),
    [
        ("PayPal <desk@example.net>", "Notice", link("Confirm your identity", "https://example.com/")),
        ("Bank <a@gmail.com>", "Ihr Konto wurde gesperrt", link("Weiter", "https://konto.pages.dev/")),
        ("Gifts <a@kwzrtplm.top>", "Vous avez gagné", link("Ici", "https://example.com/")),
        ("Desk <a@example.net>", "Vеrify yоur accоunt nоw", link("Go", "https://example.com/")),
    ],
)
def test_a_lure_with_independent_signs_is_junked(first_day, sender, subject, content):
    assert first_day.check(mail(sender, subject, content)).verdict.mildest.score >= JUNK_LINE


@pytest.mark.parametrize("name", ["spamassassin", "bounces"])
def test_ham_limits(first_day, corpus, name):
    tallies = measure(first_day, corpus(name), thirds=(0, 1), ham_only=True)
    assert tallies["ham"].size > 400
    assert tallies["ham"].junked <= 0.005 * tallies["ham"].size
    assert tallies["HTML ham"].junked <= 0.01 * tallies["HTML ham"].size
