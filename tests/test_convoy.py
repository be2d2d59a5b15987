import asyncio
import time
from types import SimpleNamespace

import pytest

from filterd import hook
from filterd.convoy import Convoy


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(time, "perf_counter", lambda: clock.now)
    return clock


@pytest.fixture
def scan_all(make_filter, make_message, clock):
    """Scans a message for each subject, starting each so many turns of the loop after the first."""

    def scan_all(starts, **hooks):
        plugin = SimpleNamespace(**{name: hook(function) for name, function in hooks.items()})
        spam_filter = make_filter({"mine": plugin})
        spam_filter.site.convoy = Convoy()

        async def scan(subject, turns):
            for _ in range(turns):
                await asyncio.sleep(0)
            return await spam_filter.site.scan(make_message(subject))

        async def together():
            return await asyncio.gather(*(scan(*start) for start in starts.items()))

        return spam_filter.run(together())

    return scan_all


def test_messages_keep_step_and_latecomers_form_the_next_convoy(scan_all):
    calls = []
    scan_all(
        {"a": 0, "b": 0, "c": 2, "d": 3},
        screen=lambda message: calls.append(message.subject),
        classify=lambda message: calls.append(message.subject.upper()),
    )
    assert "".join(calls) == "abABcdCD"


def test_a_message_that_waits_for_a_plugin_holds_up_no_other(scan_all):
    others_done = asyncio.Event()

    async def gather(message):
        if message.subject == "slow":
            await others_done.wait()

    scans = scan_all({"slow": 0, "late": 3}, gather=gather, conclude=lambda: others_done.set())
    assert [scan.verdict.failures for scan in scans] == [{}, {}]


def test_a_scan_is_not_charged_the_time_of_the_others(scan_all, clock):
    def screen(message):
        clock.now += int(message.subject)

    assert [sum(scan.seconds.values()) for scan in scan_all({"1": 0, "20": 0}, screen=screen)] == [1, 20]


def test_a_scan_stops_waiting_when_other_work_fills_the_turns(make_filter, make_message, clock):
    spam_filter = make_filter(
        {"mine": SimpleNamespace(screen=hook(lambda: None), classify=hook(lambda: None))}
    )
    spam_filter.site.convoy = Convoy()

    async def slow_turns():
        scanning, turns = asyncio.create_task(spam_filter.site.scan(make_message())), 0
        while not scanning.done():
            clock.now, turns = clock.now + 0.01, turns + 1
            await asyncio.sleep(0)
        return turns

    assert spam_filter.run(slow_turns()) == 3  # to start, to join, and one step
