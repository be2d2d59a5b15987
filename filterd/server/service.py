"""All that a door needs: it speaks its protocol, and asks this for everything else.

    scan = await service.scan(raw, envelope)
    kept = await service.keep(scan)       # the recipients that filterd has taken care of itself
    ...                                   # pass it on for the others
    service.record(scan, door, outcome)

Any exception from these means "try again later".
"""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from filterd import log
from filterd.convoy import Convoy
from filterd.envelope import Envelope
from filterd.errors import FilterdError, TemporaryError
from filterd.learning import mailed
from filterd.pipeline import Pipeline
from filterd.release import unless_released
from filterd.scan import Outcome, Scan
from filterd.server.backlog import Backlog
from filterd.server.metrics import Metrics
from filterd.server.outage import Outage
from filterd.site import HISTORY_DELAY, Site
from filterd.store import history, quarantine
from filterd.verdict import Action


class Service(Site):
    may_learn = False

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__(pipeline)
        self.patient = False  # on a reload, connections may stay until their clients end them
        self.metrics = Metrics(self.config.state, pipeline.dispatcher)
        self.convoy, self._backlog = Convoy(), Backlog()

    async def scan(self, raw: bytes, envelope: Envelope | None = None, *, explain: bool = False) -> Scan:
        return await unless_released(self, await super().scan(raw, envelope, explain=explain))

    def takes(self, recipient: str, envelope: Envelope) -> bool:
        """Whether this is a report address, whose mail ends here and not at the next hop."""
        return envelope.local and mailed.reported_class(recipient, self.config) is not None

    async def keep(self, scan: Scan) -> set[str]:
        """Stores, durably, what is quarantined or reported. Returns the recipients who must get no copy."""
        envelope = scan.message.envelope
        kept = {recipient for recipient in envelope.recipients if self.takes(recipient, envelope)}
        if kept:
            reports = await asyncio.to_thread(mailed.forwarded_reports, scan.message, self.config)
            if not reports:
                raise mailed.EmptyReportError("forward the message as an attachment to report it")
            _, position = await asyncio.to_thread(lambda: self.log(self.lessons(reports)))
            await self.reach(position)
        quarantined = [result for result in scan.verdict.results if result.action is Action.QUARANTINE]
        if held := [recipient for result in quarantined for recipient in result.recipients]:
            await asyncio.to_thread(quarantine.hold, self.store, scan, self.config.quarantine)
        return kept.union(held)

    def record(self, scan: Scan, door: str, outcome: Outcome, detail: str | None = None) -> None:
        """Writes the message's one log line, and queues its history. Never raises: the mail has gone."""
        try:
            _log_line(scan, door, outcome, detail)
            self.metrics.count(scan, door, outcome)
            self._remember(scan, door, outcome)
        except Exception:
            logging.getLogger("filterd").exception("cannot record %s", scan.id)

    def _remember(self, scan: Scan, door: str, outcome: Outcome) -> None:
        message = scan.message
        if message.envelope.local:  # what users write is not kept
            if outcome is Outcome.DELIVERED and (reply := mailed.as_reply(message, self.config)):
                self._backlog.add(partial(self._label_answered, reply), history.ROW_OVERHEAD)
            return
        if "reader" not in scan.verdict.failures:
            entry = history.entry(scan, door, outcome)
            self._backlog.add(entry, entry.summary["size"])
        if outcome not in (Outcome.DEFERRED, Outcome.TRIAL) and (lesson := mailed.trapped(scan, self.config)):
            self._backlog.add(partial(self.log, [lesson]), len(message.raw))

    def _label_answered(self, reply: mailed.Reply) -> None:
        if lessons := mailed.answered(
            reply, history.by_message_id(self.store, reply.message_id), self.config
        ):
            self.log(lessons)

    async def render_metrics(self) -> bytes:
        self.metrics.save()
        return await asyncio.to_thread(lambda: self.metrics.render(self._gauges()))

    def _gauges(self) -> dict[str, float]:
        try:
            return {"database_up": 1, "learner_lag_labels": self.lag()}
        except TemporaryError:
            return {"database_up": 0}

    async def write_history(self, stopped: asyncio.Event) -> None:
        """Runs until `stopped`, and once more after."""
        outage, last = Outage("history waits", FilterdError, OSError), False
        while not last:
            with suppress(TimeoutError):
                await asyncio.wait_for(stopped.wait(), HISTORY_DELAY * (8 if outage.cause else 1))
            last = stopped.is_set()
            self.metrics.save()
            with outage:
                await self._backlog.flush(self.store)


def _log_line(scan: Scan, door: str, outcome: Outcome, detail: str | None) -> None:
    envelope, result = scan.message.envelope, scan.verdict.mildest
    log.event(
        outcome.value,
        id=scan.id,
        door=door,
        verdict="LOCAL" if envelope.local else result.label,
        score=float(result.shown_score),
        action=result.action.value,
        client=envelope.client_ip,
        sender=envelope.sender,
        recipients=",".join(envelope.recipients),
        queue_id=envelope.queue_id,
        size=len(scan.message.raw),
        tests=",".join(result.tests) or None,
        failed=",".join(scan.verdict.failures) or None,
        ms=round(1000 * sum(scan.seconds.values()), 1),
        detail=detail,
    )
