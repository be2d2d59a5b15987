import time

import pytest

from filterd.config import HistorySettings
from filterd.learning.label import Label, Lesson, Source
from filterd.scan import Outcome
from filterd.store import history, labels, statistics
from filterd.store.statistics import RuleRecord
from tests.store.made_up import scan_of, write


@pytest.fixture
def store(make_filter):
    return make_filter().site.store


def test_totals_add_up_over_batches_and_leave_out_trials_and_retries(store):
    for outcome in (Outcome.DELIVERED, Outcome.HELD, Outcome.TRIAL, Outcome.DEFERRED):
        write(store, scan_of(rules=["a"]), scan_of(action="junk", rules=["a", "b"]), outcome=outcome)
    hours = statistics.hours(store, 0)
    assert sum(hour.messages for hour in hours if hour.action == "junk") == 2
    assert sum(hour.milliseconds for hour in hours) == pytest.approx(8)
    assert statistics.rule_records(store) == {"a": RuleRecord(4, 2), "b": RuleRecord(2, 2)}


def test_the_last_report_from_a_person_corrects_the_verdict(store):
    junked, missed, agreed, guessed = write(
        store,
        scan_of("1", action="junk", rules=["a"]),
        *(scan_of(subject, rules=["b"]) for subject in "234"),
    )
    for scan, label in [
        (junked, Label(False, Source.RELEASE)),
        (missed, Label(True, Source.HTTP, "x")),
        (missed, Label(True, Source.HTTP, "y")),
        (agreed, Label(True, Source.HTTP, "x")),
        (agreed, Label(False, Source.CONSOLE)),
        (guessed, Label(True, Source.TRAP)),
    ]:
        labels.add(store, [Lesson(scan.message, {}, label, scan.id)])
    assert statistics.corrections(store, 0) == [(False, ["a"]), (True, ["b"])]
    assert statistics.rule_records(store) == {
        "a": RuleRecord(1, 0, junked=1),
        "b": RuleRecord(3, 1, missed=1),
    }


def test_totals_expire_with_history(store):
    write(store, scan_of(age=20 * 86400, rules=["old"]), scan_of(rules=["new"]))
    history.trim(store, HistorySettings(), time.time())
    assert (len(statistics.hours(store, 0)), list(statistics.rule_records(store))) == (1, ["new"])
