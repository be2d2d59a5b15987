import asyncio
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from filterd import Action, Array, Envelope, FilterdError, Manifest, Settings, Vote, hook
from filterd.context import message_key
from filterd.errors import TemporaryError
from filterd.watch import FAILURES_BEFORE_REST


def plugin(manifest=None, **hooks):
    return SimpleNamespace(manifest=manifest, **{name: hook(function) for name, function in hooks.items()})


def voting(*votes):
    return plugin(screen=lambda: votes)


def raises():
    raise KeyError("boom")


async def sleeps():
    await asyncio.sleep(3600)


async def exits():
    raise SystemExit


def cancels():
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    "fault", [raises, sleeps, exits, cancels, lambda: "spam", lambda: Vote.spam(float("nan"))]
)
def test_a_failing_plugin_abstains_and_softens_the_action(make_filter, make_message, fault):
    plugins = {"bad": plugin(screen=fault), "good": voting(Vote.spam(20))}
    verdict = make_filter(plugins, plugin_deadline=0.05, actions={"reject": 10}).check(make_message()).verdict
    assert list(verdict.failures) == ["bad"]
    assert (verdict.mildest.score, verdict.mildest.action) == (20, Action.JUNK)


@pytest.mark.parametrize("stage", ["gather", "screen", "conclude"])
def test_a_failure_defers_if_the_admin_says_so(make_filter, make_message, stage):
    spam_filter = make_filter({"bad": plugin(**{stage: raises})}, plugins={"bad": {"on_failure": "defer"}})
    with pytest.raises(TemporaryError, match="plugin bad failed: KeyError"):
        spam_filter.check(make_message())


def test_a_plugin_that_keeps_failing_is_rested_and_retried(make_filter, make_message, monkeypatch):
    calls = []
    spam_filter = make_filter({"bad": plugin(screen=lambda: calls.append(1) or raises())})
    causes = [spam_filter.check(make_message()).verdict.failures["bad"] for _ in range(10)]
    assert len(calls) == FAILURES_BEFORE_REST
    assert "resting" in causes[-1]
    monkeypatch.setattr("filterd.watch.time", SimpleNamespace(monotonic=lambda: 1e12))
    spam_filter.check(make_message())
    assert len(calls) == FAILURES_BEFORE_REST + 1


def test_gathering_is_concurrent_and_feeds_the_voters(make_filter, make_message):
    both = asyncio.Barrier(2)

    def gatherer(name):
        async def gather():
            await both.wait()
            return {name: 3}

        return plugin(gather=gather)

    voter = plugin(screen=lambda facts: Vote.spam(facts["a"] + facts["b"]))
    scan = make_filter({"a": gatherer("a"), "b": gatherer("b"), "voter": voter}).check(make_message())
    assert scan.verdict.mildest.score == 6


def test_a_heavy_plugin_runs_off_the_loop(make_filter, make_message):
    heavy = plugin(Manifest(heavy=True), gather=lambda: {"thread": threading.get_ident()})
    assert make_filter({"heavy": heavy}).check(make_message()).facts["thread"] != threading.get_ident()


def test_a_heavy_plugin_that_hangs_does_not_keep_a_command_alive(tmp_path, make_message):
    (tmp_path / "stuck.py").write_text(
        "import time\nfrom filterd import Manifest, hook\nmanifest = Manifest(heavy=True)\n"
        "@hook\ndef screen(): time.sleep(3600)\n"
    )
    config = tmp_path / "config.yaml"
    config.write_text("plugin_folders: [.]\nplugin_deadline: 0.1\nplugins: {stuck: {}, rules: false}")
    command = [sys.executable, "-m", "filterd", "--config", config, "check", "-"]
    done = subprocess.run(command, input=make_message(), capture_output=True, timeout=60, check=True)
    assert b"stuck failed: no answer" in done.stdout


def test_a_retry_is_known_again_but_other_mail_with_its_body_is_not(make_message):
    poison = message_key(make_message("Poison"))
    assert message_key(b"Received: on the retry\r\n" + make_message("Poison")) == poison
    assert message_key(make_message("Lunch")) != poison


def test_a_shadow_vote_is_recorded_but_not_counted(make_filter, make_message):
    new = voting(Vote.spam(9, action=Action.REJECT))
    result = (
        make_filter({"new": new}, plugins={"new": {"shadow": True}}).check(make_message()).verdict.mildest
    )
    assert (result.score, result.action, result.vote_of("new").score) == (0, Action.ACCEPT, 9)


@pytest.mark.parametrize(
    ("ordered", "action", "score"),
    [
        (["junk"], "junk", 5),
        (["junk", "quarantine"], "quarantine", 5),
        (["quarantine", "reject"], "reject", 5),
        (["reject", "accept"], "accept", 0),
    ],
)
def test_outright_actions_rank_and_the_score_agrees(make_filter, make_message, ordered, action, score):
    votes = voting(Vote.spam(3), *(Vote.spam(0, action=each) for each in ordered))
    result = make_filter({"votes": votes}).check(make_message()).verdict.mildest
    assert (result.action, result.score) == (action, score)
    assert sum(counted.points for counted in result.votes) == score


def test_each_user_gets_a_result_that_names_no_other(make_filter, make_message):
    picky = plugin(screen=lambda user: Vote.spam(6) if user == "a@example.org" else None)
    envelope = Envelope(recipients=("A+x@example.org", "b@example.org", "a@example.org"))
    verdict = make_filter({"picky": picky}).check(make_message(), envelope).verdict
    assert {result.recipients: result.label for result in verdict.results} == {
        ("A+x@example.org", "a@example.org"): "SPAM",
        ("b@example.org",): "HAM",
    }
    assert verdict.mildest.label == "HAM"


def test_only_a_login_makes_mail_local(make_filter, make_message):
    spam_filter = make_filter({"votes": voting(Vote.spam(9))})
    assert not spam_filter.check(make_message(), Envelope(login="kim")).verdict.mildest.is_spam
    assert spam_filter.check(make_message(), Envelope(sender="kim@example.org")).verdict.mildest.is_spam


def test_no_plugin_sees_what_a_local_user_wrote(make_filter, make_message):
    seen = []
    guard = plugin(Manifest(guards_local=True), conclude=lambda message: seen.append(message.raw))
    other = plugin(conclude=lambda: seen.append("other"))
    make_filter({"guard": guard, "other": other}).check(make_message(), Envelope(login="kim"))
    assert seen == [b""]


def test_a_voter_cannot_change_its_model(make_filter, make_message):
    learner = plugin(Manifest(arrays={"a": Array(1)}), classify=lambda model: model["a"].fill(1))
    assert "read-only" in make_filter({"learner": learner}).check(make_message()).verdict.failures["learner"]


class Limits(Settings):
    limit: int = 1


@pytest.mark.parametrize(
    ("module", "settings", "cause"),
    [
        (plugin(screeen=lambda: None), {}, "no hook 'screeen'; did you mean 'screen'"),
        (plugin(screen=lambda mesage: None), {}, "no argument 'mesage'; did you mean 'message'"),
        (plugin(Manifest(settings=Limits)), {"limt": 2}, "did you mean 'limit'"),
        (plugin({"heavy": True}), {}, "write manifest = Manifest"),
        (plugin(Manifest(settings=Limits())), {}, "a subclass of Settings"),
        (plugin(Manifest(settings=dict)), {}, "a subclass of Settings"),
        (plugin(setup=raises), {}, "failed in setup: KeyError"),
        (SimpleNamespace(screen=lambda message: None), {}, "screen lacks @hook"),
    ],
)
def test_a_slip_fails_at_the_start(make_filter, module, settings, cause):
    with pytest.raises(FilterdError, match=cause):
        make_filter({"mine": module}, plugins={"mine": settings})


def test_a_message_that_breaks_the_features_does_not_stop_learning(make_filter, make_message, monkeypatch):
    learned = []
    learner = plugin(Manifest(arrays={"a": Array(1)}), retrain=lambda features: learned.append(features))
    spam_filter = make_filter({"learner": learner})
    monkeypatch.setattr("filterd.context.Features", lambda message, _: int(message.subject))
    for subject in ("1", "broken", "3"):
        spam_filter.learn(make_message(subject), spam=True)
    assert set(learned) == {1, 3}
