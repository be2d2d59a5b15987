"""rspamd's protocol, as rspamc, Haraka, maddy and OpenSMTPD's filter speak it."""

from typing import Any

from aiohttp import web

from filterd import log
from filterd.config import Config
from filterd.envelope import Envelope
from filterd.errors import TemporaryError
from filterd.learning.label import Source
from filterd.scan import Outcome, Scan
from filterd.server.service import Service
from filterd.server.told import envelope_as_told
from filterd.stamp import stamp
from filterd.verdict import JUNK_LINE, Action, Result
from filterd.web.access import Guard, Right
from filterd.web.answers import as_json
from filterd.web.upload import read_message

# Mail servers take an HTTP error for an absent filter, and most then let the message through.
_TRY_LATER = {
    "action": "soft reject",
    "score": 0.0,
    "required_score": JUNK_LINE,
    "symbols": {},
    "messages": {"smtp_message": "Try again later"},
    "milter": {},
}


class Rspamd:
    def __init__(self, service: Service, guard: Guard) -> None:
        self.service, self.guard = service, guard

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/checkv2", self.check),
            web.post("/learnspam", self.learn),
            web.post("/learnham", self.learn),
        ]

    async def check(self, request: web.Request) -> web.Response:
        self.guard.require(request, Right.ASK)
        raw, envelope = await read_message(request), envelope_of(request)
        try:
            scan = await self.service.scan(raw, envelope)
        except TemporaryError as error:
            log.event("deferred", "warning", door="http", queue_id=envelope.queue_id, detail=str(error))
            return as_json(_TRY_LATER)
        answer = as_json(check_answer(scan, self.service.config))
        if not (envelope.queue_id or "Rcpt" in request.headers):
            outcome = Outcome.TRIAL
        else:
            outcome = Outcome.REJECTED if scan.verdict.mildest.action is Action.REJECT else Outcome.DELIVERED
        self.service.record(scan, "http", outcome)
        return answer

    async def learn(self, request: web.Request) -> web.Response:
        self.guard.require(request, Right.TEACH)
        user = _header(request, "Deliver-To") or _header(request, "User")
        label = self.service.label(request.path == "/learnspam", Source.HTTP, user)
        raw, scan_id = await read_message(request), _header(request, "X-Filterd-Id")
        if scan_id and not raw:
            receipt = await self.service.report_id(scan_id, label)
        else:
            receipt = await self.service.report(raw, label)
        return as_json({"success": True, **receipt.as_dict()})


def envelope_of(request: web.BaseRequest) -> Envelope:
    listed = request.headers.getall("Rcpt" if "Rcpt" in request.headers else "Deliver-To", ())
    # Commas part recipients, unless one may be quoted (RFC 5321, 4.1.2).
    recipients = [each for value in listed for each in ([value] if '"' in value else value.split(","))]
    return envelope_as_told(
        _header(request, "From"),
        map(_text, recipients),
        ip=_header(request, "IP"),
        name=_header(request, "Hostname"),
        helo=_header(request, "Helo"),
        login=_header(request, "User"),
        queue_id=_header(request, "Queue-Id"),
    )


def check_answer(scan: Scan, config: Config) -> dict[str, Any]:
    message, result = scan.message, scan.verdict.mildest
    marks = stamp(scan, result, config)
    # Plain strings, since OpenSMTPD's filter skips rspamd's other forms.
    added: dict[str, Any] = {}
    for name, value in marks.headers:
        added[name] = value if name not in added else [v for n, v in marks.headers if n == name]
    # These clients remove by name, and 0 means every header of that name.
    removed = dict.fromkeys(marks.removes, 0)
    for name, _ in marks.replaces:
        if any(marks.drops(name, value) for value in message.raw_header_values(name)):
            removed[name] = 0
    answer: dict[str, Any] = {
        "is_skipped": False,
        "score": result.score,
        "required_score": JUNK_LINE,
        "action": "add header" if result.is_spam and not config.observe else "no action",
        "symbols": _symbols(result),
        "messages": {},
        "time_real": sum(scan.seconds.values()),
        "milter": {"add_headers": added, "remove_headers": removed},
    }
    if result.action is Action.REJECT:
        answer |= {"action": "reject", "messages": {"smtp_message": f"Refused as spam, id {scan.id}"}}
    elif marks.tag and (subject := marks.subject(next(iter(message.raw_header_values("subject")), None))):
        answer |= {"action": "rewrite subject", "subject": subject}
    return answer


def _symbols(result: Result) -> dict[str, dict[str, Any]]:
    """Each named reason, and each plugin with the rest of its points, so that they add up to the score."""
    points: dict[str, float] = {}
    texts: dict[str, str] = {}
    for counted in result.votes:
        if counted.shadow:
            continue
        reasons = [reason for reason in counted.vote.reasons if not reason.shadow]
        named = [reason for reason in reasons if reason.name]
        for reason in named:
            points[reason.name] = points.get(reason.name, 0.0) + (reason.points or 0.0)
            texts[reason.name] = reason.text
        rest = counted.points - sum([reason.points or 0.0 for reason in named])
        if not named or abs(rest) > 0.005:
            plugin = counted.plugin.upper()
            points[plugin] = points.get(plugin, 0.0) + rest
            texts[plugin] = "; ".join([reason.text for reason in reasons if not reason.name])
    return {name: {"name": name, "score": points[name], "description": texts[name]} for name in points}


def _header(request: web.BaseRequest, name: str) -> str | None:
    value = request.headers.get(name)
    return value and _text(value)


def _text(value: str) -> str:
    """aiohttp keeps bytes that are not UTF-8 as surrogates, which could not be stored."""
    return value if value.isascii() else value.encode(errors="surrogateescape").decode(errors="replace")
