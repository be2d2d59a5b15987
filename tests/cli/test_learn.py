import json
import re

import pytest

from filterd import Filter
from filterd.importing import bulk
from filterd.mailboxes import Mail
from tests.running import mail
from tests.web.client import ask


def save(site, **messages):
    for name, raw in messages.items():
        (site.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (site.folder / name).write_bytes(raw)


def mbox(word, count):
    return b"".join(
        b"From a Mon Oct  5 09:00:00 2026\n" + mail(f"{word} {n}", f"{word} " * 9) for n in range(count)
    )


def listed(site):
    return [json.loads(line) for line in site.run("labels", "list", "--json").stdout.splitlines()]


def test_classes_are_mixed_in_proportion_and_in_the_model_on_return(install):
    site = install()
    save(site, good=mbox("agenda", 40), probe=mail("pills", "pills " * 9))
    done = site.run("learn", "--spam", "-", "--ham", "good", stdin=mbox("pills", 20))
    assert (
        f"State: {site.folder}/var/state" in done.stdout and "60 added, 0 replaced, 0 repeated" in done.stdout
    )
    assert [row["label"] for row in listed(site)] == ["ham", "spam", "ham"] * 20
    assert json.loads(site.run("check", "probe", "--json").stdout)["score"] > 0

    again = site.run("learn", "--spam", "good", "--spam", "-", stdin=mbox("pills", 21))
    assert "1 added, 40 replaced, 20 repeated" in again.stdout


def test_a_running_server_takes_a_report_by_message_or_id(install):
    site = install().start()
    raw = mail("Watches", "Replica watches at prices that you will not believe, with free shipping")
    save(site, good=mbox("agenda", 20), bad=mbox("pills", 20), missed=raw)
    site.run("learn", "--ham", "good", "--spam", "bad")
    scan_id = ask(site, "POST", "/api/check", raw, {})["id"]
    shown = site.run("learn", "--spam", scan_id).stdout
    before, after = map(float, re.search(r"label added; score (\S+) before, (\S+) after", shown).groups())
    assert before < after == pytest.approx(ask(site, "POST", "/checkv2", raw, {})["score"], abs=0.1)
    assert "spam label repeated" in site.run("learn", "--spam", "missed").stdout
    assert "ham label added" in site.run("learn", "--ham-id", scan_id, "--user", "Bob+x@example.org").stdout
    assert listed(site)[-1]["reporter"] == "bob@example.org"


def test_a_maildir_tree_is_learned_by_its_folders(install):
    site = install()
    names = "cur/1:2,S new/2 .Archive/cur/3 .Junk/new/4 Spam/cur/5 cur/6:2,ST tmp/7 .Trash/cur/8"
    save(site, **{f"Maildir/{name}": mail(str(number)) for number, name in enumerate(names.split(), 1)})
    site.run("learn", "Maildir")
    labels = {row["subject"]: row["label"] for row in listed(site)}
    assert labels == {"1": "ham", "2": "ham", "3": "ham", "4": "spam", "5": "spam"}


def test_a_message_given_as_both_is_refused_and_the_rest_is_learned(install):
    site = install()
    save(site, one=mail("Both"), copy=b"X-Spam-Flag: YES\n" + mail("Both"), other=mail("Other"), empty=b"")
    done = site.run("learn", "--spam", "one", "--ham", "copy", "--ham", "other", "--ham", "empty")
    assert "refused copy: it is given as both" in done.stderr and "refused empty" in done.stderr
    assert [row["subject"] for row in listed(site)] == ["Other"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--spam one --ham one", "both spam and ham"),
        ("--spam one --ham ./one", "both spam and ham"),
        ("--spam one --spam one --ham missing", "cannot read missing"),
        ("one", "--spam or --ham"),
        ("--spam-id 0123", "no message with the id"),
    ],
)
def test_faults_are_named_and_teach_nothing(install, arguments, cause):
    site = install()
    save(site, one=mail())
    done = site.run("learn", *arguments.split(), check=False)
    assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr
    with Filter(site.config_file) as spam_filter:
        assert spam_filter.learn(mail(), spam=True).change == "added"


def test_an_interrupted_import_logs_only_the_rest(install, monkeypatch):
    monkeypatch.setattr("filterd.mailboxes.BATCH", 4)
    messages = [Mail(str(number), mail(str(number))) for number in range(10)]

    def cut_short():
        yield from messages[:6]
        raise KeyboardInterrupt

    with Filter(install().config_file) as spam_filter:
        site, piles = spam_filter.site, [bulk.Pile(True, lambda: messages)]
        with pytest.raises(KeyboardInterrupt):
            bulk.log_wanted(
                site, [bulk.Pile(True, cut_short)], bulk.survey(site, piles, None, int).wanted, None
            )
        found = bulk.survey(site, piles, None, int)
        assert (found.repeated, bulk.log_wanted(site, piles, found.wanted, None)) == (4, {"added": 6})
