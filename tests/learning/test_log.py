"""The label log, and the promise that a model is a replay of it."""

# ruff: noqa: F811  (fixtures are imported)

import time
from itertools import chain
from threading import current_thread
from types import SimpleNamespace

import pytest

from filterd import Array, Envelope, FilterdError, Label, Manifest, Source, Vote, hook
from filterd.config import HistorySettings
from filterd.learning import learner
from filterd.learning.label import Change, judge
from filterd.learning.model import LIVE, SNAPSHOT
from filterd.message import shrinking
from filterd.scan import Outcome
from filterd.store import history, housekeeping, labels
from filterd.store.forgetting import forget
from tests.postgres import database, make_filter, postgres  # noqa: F401
from tests.running import mail


@hook
def retrain(label, model):
    model["seen"][int(label.spam)] += 1


def counter(revision=1):
    return {
        "counter": SimpleNamespace(
            manifest=Manifest(arrays={"seen": Array(2)}, revision=revision), retrain=retrain
        )
    }


def seen(spam_filter):
    return spam_filter.site.model().arrays["counter"]["seen"].tolist()


def listed(spam_filter):
    return list(labels.listing(spam_filter.site.store, labels.Selection()))


def remember(spam_filter, raw, outcome=Outcome.DELIVERED, **envelope):
    scan = spam_filter.check(raw, Envelope(**envelope))
    history.write(spam_filter.site.store, [history.entry(scan, "smtp", outcome)])
    return scan


def test_a_repeat_changes_nothing_and_a_change_replaces(make_filter):
    spam_filter, raw = make_filter(counter()), mail()
    delivered = b"Return-Path: <a@example.net>\nX-Spam-Flag: YES\n" + raw.replace(b"\r\n", b"\n")
    changes = [
        spam_filter.learn(each, spam=spam).change
        for each, spam in [(raw, True), (delivered, False), (raw, False)]
    ]
    assert changes == [Change.ADDED, Change.REPLACED, Change.REPEATED]
    assert seen(spam_filter) == [1, 0]
    assert [row["label"] for row in listed(spam_filter)] == ["ham"]


def test_confirming_an_automatic_label_causes_no_rebuild(make_filter):
    spam_filter = make_filter(counter())
    site = spam_filter.site
    spam_filter.run(site.report(mail(), Label(True, Source.CONFIDENT)))
    before = site.model()
    changes = [spam_filter.learn(mail(), spam=True, user="kim").change for _ in range(2)]
    assert changes == [Change.REPLACED, Change.REPEATED]
    assert site.model().revision == before.revision
    assert [row["reporter"] for row in listed(spam_filter)] == ["kim"]


def test_a_report_is_acknowledged_while_an_undo_is_replayed(make_filter, monkeypatch):
    monkeypatch.setattr(learner, "QUICK_REBUILD", 0)
    monkeypatch.setattr(learner, "BATCH", 2)
    monkeypatch.setattr("filterd.site.LEARNER_PATIENCE", 0)
    spam_filter = make_filter(counter())
    site, run = spam_filter.site, spam_filter.run
    run(site.reach(site.log(site.lessons([(mail(f"Number {n}"), Label(True)) for n in range(9)]))[1]))
    following, site.may_learn = learner.Learner(site.pipeline, site.store), False
    run(following.step())
    labels.undo(site.store, labels.Selection(numbers=[1]))
    _, position = site.log(site.lessons([(mail("Meanwhile"), Label(False))]))
    assert run(following.step())
    run(site.reach(position))
    assert seen(spam_filter) == [1, 9]
    while run(following.step()):
        pass
    assert seen(spam_filter) == [1, 8]


def test_a_large_report_is_cut_down_off_the_loop(make_filter, monkeypatch):
    threads = []
    monkeypatch.setattr(shrinking, "without_bulk", lambda *_: threads.append(current_thread()) or mail())
    make_filter().learn(mail(body="word\n" * 400_000), spam=True)
    assert threads
    assert current_thread() not in threads


def test_the_draft_of_a_killed_learner_is_cleared_away(make_filter):
    spam_filter = make_filter()
    spam_filter.learn(mail("One"), spam=True)
    (draft := spam_filter.site.config.state / f".{LIVE}.abc").touch()
    spam_filter.learn(mail("Two"), spam=True)
    assert not draft.exists()


def test_any_text_may_name_a_reporter(make_filter):
    site, user = make_filter().site, "nul\0" + "".join(map(str, range(3000)))
    changes = [site.log(site.lessons([(mail(), Label(True, user=user))]))[0] for _ in range(2)]
    assert changes == [[Change.ADDED], [Change.REPEATED]]
    assert labels.undo(site.store, labels.Selection(reporter=user))[0] == 1


def test_a_person_outranks_an_automatic_label():
    person, automatic = Label(False, Source.HTTP, "kim"), Label(True, Source.CONFIDENT)
    assert judge(automatic, [person]) == (Change.OUTRANKED, [])
    assert judge(person, [automatic]) == (Change.REPLACED, [automatic])
    assert judge(Label(True, Source.HTTP, "lee"), [person]) == (Change.ADDED, [])


def test_undo_gives_the_model_of_a_log_without_those_labels(make_filter, tmp_path):
    undone, clean = (
        make_filter(state=tmp_path / "undone", plugins={}),
        make_filter(state=tmp_path / "clean", database=None, plugins={}),
    )
    honest = [
        (mail(f"Subject {n}", "cheap pills" if n % 2 else "meeting notes"), Label(bool(n % 2)))
        for n in range(12)
    ]
    false = [(mail(f"False {n}", "meeting notes"), Label(True, user="rogue@example.org")) for n in range(12)]
    for each, reports in ((undone, list(chain(*zip(honest, false, strict=True)))), (clean, honest)):
        each.run(each.site.reach(each.site.log(each.site.lessons(reports))[1]))
    count, position = undone.run(undone.site.undo(labels.Selection(reporter="rogue@example.org")))
    undone.run(undone.site.reach(position))
    probe = mail("New", "meeting notes")
    assert count == 12
    assert undone.check(probe).verdict == clean.check(probe).verdict


def test_a_changed_plugin_is_rebuilt_from_the_log(make_filter):
    make_filter().learn(mail(), spam=True)
    assert seen(make_filter(counter())) == [0, 1]
    assert seen(make_filter(counter(revision=2))) == [0, 1]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-9] + b"overwrite", lambda _: b""]
)
def test_a_damaged_snapshot_is_rebuilt(make_filter, damage):
    spam_filter = make_filter(counter())
    spam_filter.learn(mail("One"), spam=True)
    snapshot = spam_filter.site.config.state / SNAPSHOT
    snapshot.write_bytes(damage(snapshot.read_bytes()))
    spam_filter.learn(mail("Two"), spam=True)
    assert seen(spam_filter) == [0, 2]
    assert b"overwrite" not in snapshot.read_bytes()


def test_a_model_is_never_taken_for_the_replay_of_another_database(make_filter, tmp_path):
    ours, other = make_filter(counter()), make_filter(counter(), state=tmp_path / "other", database=None)
    other.learn(mail("Theirs"), spam=False)
    ours.learn(mail("One"), spam=True)
    for name in (LIVE, SNAPSHOT):
        (other.site.config.state / name).replace(ours.site.config.state / name)
    ours = make_filter(counter())
    ours.learn(mail("One"), spam=True)
    assert seen(ours) == [0, 1]


def test_dropping_the_newest_label_of_a_full_log_causes_no_rebuild(make_filter):
    spam_filter = make_filter(counter())
    spam_filter.learn(mail("One"), spam=True)
    labels.trim(spam_filter.site.store, 1)
    _, position = spam_filter.site.log(spam_filter.site.lessons([(mail("Unlearned"), Label(True))]))
    labels.trim(spam_filter.site.store, 1)
    spam_filter.run(spam_filter.site.reach(position))
    assert (seen(spam_filter), spam_filter.site.model().applied) == ([0, 1], 2)


def test_newer_formats_are_refused(make_filter):
    spam_filter = make_filter()
    spam_filter.learn(mail(), spam=True)
    state = spam_filter.site.config.state
    with spam_filter.site.store.transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(FilterdError, match="database was made by a newer filterd"):
        make_filter().learn(mail(), spam=False)
    with (state / LIVE).open("r+b") as model:
        model.seek(8)
        model.write(b"\x63")
    with pytest.raises(FilterdError, match="made by a newer filterd"):
        make_filter()


def test_a_report_is_learned_with_the_facts_of_its_scan(make_filter):
    learned = []
    plugin = SimpleNamespace(
        gather=hook(lambda message: {"client": message.envelope.client_ip}),
        retrain=hook(lambda facts: learned.append(facts["client"])),
    )
    spam_filter = make_filter({"plugin": plugin})
    remember(spam_filter, mail(), client_ip="192.0.2.7")
    spam_filter.learn(b"Received: by the mailbox\r\n" + mail(), spam=True)
    assert learned == ["192.0.2.7"]


def test_only_delivered_unreported_mail_is_labelled_automatically(make_filter, monkeypatch):
    monkeypatch.setattr(housekeeping, "confident_label", lambda *_: Label(True, Source.CONFIDENT))
    spam_filter = make_filter({"votes": SimpleNamespace(screen=hook(lambda: Vote.spam(9)))})
    site = spam_filter.site
    for outcome in Outcome:
        remember(spam_filter, mail(outcome.value), outcome)
    remember(spam_filter, mail("rescued"))
    spam_filter.learn(mail("rescued"), spam=False)
    assert not housekeeping.step(site.store, site.config, time.time() + 3600)
    while housekeeping.step(site.store, site.config, time.time() + 90000):
        pass
    assert [(row["subject"], row["label"]) for row in listed(spam_filter)] == [
        ("rescued", "ham"),
        ("delivered", "spam"),
    ]


def test_mail_that_keeps_falling_due_does_not_put_off_expiry(make_filter):
    spam_filter = make_filter()
    site, scan = spam_filter.site, remember(spam_filter, mail())
    assert not housekeeping.step(site.store, site.config, time.time() + 15 * 86400)
    assert not history.by_id(site.store, scan.id)


def test_a_full_log_drops_automatic_labels_first(make_filter):
    spam_filter = make_filter()
    site, sources = (
        spam_filter.site,
        [Source.CLI, Source.CONFIDENT, Source.TRAP, Source.CLI, Source.CONFIDENT],
    )
    site.log(site.lessons([(mail(f"Number {n}"), Label(True, source)) for n, source in enumerate(sources)]))
    with site.store.transaction() as connection:
        size = connection.exec_driver_sql("SELECT max(size) FROM labels").scalar()
    labels.trim(site.store, 3 * size)
    assert [row["subject"] for row in listed(spam_filter)] == ["Number 0", "Number 3", "Number 4"]


def test_history_keeps_to_its_age_and_size(make_filter):
    spam_filter = make_filter()
    store, ids = spam_filter.site.store, sorted(remember(spam_filter, mail()).id for _ in range(5))
    history.trim(store, HistorySettings(max_size=2000), time.time())
    assert [bool(history.by_id(store, each)) for each in ids] == [False, False, False, True, True]
    history.trim(store, HistorySettings(), time.time() + 15 * 86400)
    assert not history.by_id(store, ids[-1])


def test_forget_leaves_no_trace_of_a_person(make_filter):
    spam_filter = make_filter(counter())
    site = spam_filter.site
    remember(spam_filter, mail("Theirs"), recipients=("Secret+x@example.org",))
    spam_filter.learn(mail("From them", sender="secret@example.org"), spam=False)
    spam_filter.learn(mail("By them"), spam=True, user="secret@example.org")
    spam_filter.learn(mail("Other"), spam=True)
    gone = forget(site.store, "secret@example.org", site.config.users)
    spam_filter.run(site.reach(gone.position))
    assert (gone.labels, gone.history, seen(spam_filter)) == (2, 1, [0, 1])
    for file in site.config.state.glob("filterd.db*"):
        assert b"secret" not in file.read_bytes().lower()
        assert file.stat().st_mode & 0o077 == 0


def test_forget_reaches_what_only_the_models_still_hold(make_filter):
    spam_filter = make_filter(counter())
    site = spam_filter.site
    spam_filter.learn(mail(), spam=True, user="secret@example.org")
    labels.trim(site.store, 1)
    spam_filter.run(site.reach(forget(site.store, "secret@example.org", site.config.users).position))
    assert seen(spam_filter) == [0, 0]
