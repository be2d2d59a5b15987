"""Prometheus metrics. Each worker counts in its own memory and saves a file; a scrape adds the files up."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

import msgspec

from filterd.dispatch import Dispatcher
from filterd.scan import Outcome, Scan
from filterd.state import give_to_owner

BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10.0)
_COUNTERS = {
    "messages": ("Messages scanned", ("door", "verdict", "action", "outcome")),
    "stage_seconds": ("Time spent in each stage of the pipeline", ("stage",)),
    "plugin_seconds": ("Time spent in each plugin", ("plugin", "hook")),
    "rule_hits": ("Messages that each rule hit", ("rule",)),
    "plugin_failures": ("Messages on which a plugin failed or was skipped", ("plugin",)),
}
_GAUGES = {"learner_lag_labels": "Labels stored but not yet learned", "database_up": "Whether it answers"}
Counts = dict[tuple[str, ...], float]  # by the metric's name and then its label values


def prepare(state: Path, *, from_zero: bool) -> None:
    folder = state / "metrics"
    folder.mkdir(exist_ok=True)
    give_to_owner(folder)
    for file in folder.iterdir() if from_zero else ():
        file.unlink()


class Metrics:
    def __init__(self, state: Path, dispatcher: Dispatcher) -> None:
        self._file, self._dispatcher = state / "metrics" / os.urandom(8).hex(), dispatcher
        self._counts: Counts = defaultdict(float)
        self._changed = False

    def count(self, scan: Scan, door: str, outcome: Outcome) -> None:
        counts, result, self._changed = self._counts, scan.verdict.mildest, True
        counts["messages", door, result.label.lower(), result.action.value, outcome.value] += 1
        counts["bucket", str(bisect_left(BUCKETS, sum(scan.seconds.values())))] += 1
        for stage, seconds in scan.seconds.items():
            counts["stage_seconds", stage] += seconds
        for rule in scan.verdict.hits:
            counts["rule_hits", rule] += 1
        for plugin in scan.verdict.failures:
            counts["plugin_failures", plugin] += 1

    def save(self) -> None:
        if self._changed:
            self._changed = False
            for call, seconds in zip(self._dispatcher.calls, self._dispatcher.seconds, strict=True):
                self._counts["plugin_seconds", call.plugin.name, call.hook] = seconds
            with suppress(OSError):  # a full disk must not stop mail
                draft = self._file.with_suffix(".new")
                draft.write_bytes(msgspec.msgpack.encode(self._counts))
                draft.replace(self._file)

    def render(self, gauges: Mapping[str, float]) -> bytes:
        from prometheus_client import generate_latest

        totals: Counts = defaultdict(float)
        for file in self._file.parent.iterdir():
            if not file.suffix:
                for key, value in msgspec.msgpack.decode(file.read_bytes(), type=Counts).items():
                    totals[key] += value
        return generate_latest(_Scrape(totals, gauges))


class _Scrape:
    def __init__(self, totals: Counts, gauges: Mapping[str, float]) -> None:
        self.totals, self.gauges = totals, gauges

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

        for name, (text, labels) in _COUNTERS.items():
            family = CounterMetricFamily(f"filterd_{name}", text, labels=labels)
            for key in sorted(key for key in self.totals if key[0] == name):
                family.add_metric(key[1:], self.totals[key])
            yield family
        running = accumulate(self.totals["bucket", str(index)] for index in range(len(BUCKETS) + 1))
        buckets = list(zip([*map(str, BUCKETS), "+Inf"], running, strict=True))
        seconds = sum(value for key, value in self.totals.items() if key[0] == "stage_seconds")
        yield HistogramMetricFamily("filterd_scan_seconds", "Time that a scan took", buckets, seconds)
        for name, value in self.gauges.items():
            yield GaugeMetricFamily(f"filterd_{name}", _GAUGES[name], value)
