"""The JSON API, which openapi.yaml describes."""

import asyncio
from functools import cache
from importlib.resources import files
from ipaddress import ip_address
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import yaml
from aiohttp import web

from filterd.envelope import Envelope
from filterd.errors import FilterdError, TemporaryError
from filterd.learning.label import Source
from filterd.scan import Outcome, Scan
from filterd.server.service import Service
from filterd.stamp import stamp
from filterd.store import labels
from filterd.web.access import Guard, Right
from filterd.web.answers import as_json, parse_query
from filterd.web.upload import read_message

Text = Annotated[str, msgspec.Meta(pattern=r"^[^\s\0][^\0]*$")]


class Query(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A misspelt parameter is refused, since ignoring it could undo too much or teach for everyone."""


class Check(Query):
    sender: str | None = None
    recipient: tuple[Text, ...] = ()
    client_ip: Text | None = None
    client_name: Text | None = None
    helo: Text | None = None


class Report(Query):
    label: Literal["spam", "ham"]
    id: Text | None = None
    user: Text | None = None


class Choice(Query):
    number: Annotated[int, msgspec.Meta(ge=1, le=2**63 - 1)] | None = None
    digest: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{32}\Z")] | None = None
    id: Text | None = None
    reporter: Text | None = None
    since: Annotated[float, msgspec.Meta(ge=0)] | None = None
    until: Annotated[float, msgspec.Meta(ge=0)] | None = None


class Page(Choice):
    limit: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 100


Q = TypeVar("Q", bound=Query)


@cache
def document() -> Any:
    return yaml.safe_load(files("filterd.web").joinpath("openapi.yaml").read_bytes())


class Api:
    def __init__(self, service: Service, guard: Guard) -> None:
        self.service, self.guard = service, guard

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/check", self.check),
            web.post("/api/stamp", self.stamped),
            web.post("/api/labels", self.report),
            web.get("/api/labels", self.list_labels),
            web.delete("/api/labels", self.undo),
            web.get("/openapi.json", self.describe),
            web.get("/healthz", self.health),
            web.get("/readyz", self.readiness),
            web.get("/metrics", self.metrics),
        ]

    async def check(self, request: web.Request) -> web.Response:
        scan = await self._scan(request, explain=True)
        self.service.record(scan, "http", Outcome.TRIAL)
        return as_json({"id": scan.id, **scan.verdict.as_dict()})

    async def stamped(self, request: web.Request) -> web.Response:
        scan = await self._scan(request, explain=False)
        body = stamp(scan, scan.verdict.mildest, self.service.config).apply(scan.message.raw)
        self.service.record(scan, "pipe", Outcome.DELIVERED)
        return web.Response(body=body, content_type="message/rfc822")

    async def _scan(self, request: web.Request, *, explain: bool) -> Scan:
        self.guard.require(request, Right.ASK)
        query = _parse(request, Check)
        try:
            client_ip = query.client_ip and str(ip_address(query.client_ip))
        except ValueError as error:
            raise FilterdError(f"client_ip: {error}") from None
        envelope = Envelope(
            sender=query.sender,
            recipients=query.recipient,
            client_ip=client_ip,
            client_name=query.client_name,
            helo=query.helo,
        )
        if not (raw := await read_message(request)):
            raise FilterdError("send the message as the request's body")
        return await self.service.scan(raw, envelope, explain=explain)

    async def report(self, request: web.Request) -> web.Response:
        self.guard.require(request, Right.TEACH)
        query, raw = _parse(request, Report), await read_message(request)
        if bool(raw) == bool(query.id):
            raise FilterdError("give either an id, or the message as the request's body")
        label = self.service.label(query.label == "spam", Source.HTTP, query.user)
        receipt = await (
            self.service.report_id(query.id, label) if query.id else self.service.report(raw, label)
        )
        return as_json(receipt.as_dict())

    async def list_labels(self, request: web.Request) -> web.Response:
        self.guard.require(request, Right.ADMIN)
        page = _parse(request, Page)
        rows = labels.listing(self.service.store, self._selection(page), newest=page.limit)
        return as_json({"labels": await asyncio.to_thread(list, rows)})

    async def undo(self, request: web.Request) -> web.Response:
        self.guard.require(request, Right.ADMIN)
        if (choice := _parse(request, Choice)) == Choice():
            raise FilterdError("say which labels to undo: by number, digest, id, reporter, since or until")
        count, position = await self.service.undo(self._selection(choice))
        try:
            await self.service.reach(position)
        except TemporaryError:  # a long log is still being replayed
            return as_json({"undone": count}, 202)
        return as_json({"undone": count})

    def _selection(self, choice: Choice) -> labels.Selection:
        return labels.Selection(
            numbers=[choice.number] if choice.number else (),
            digests=[bytes.fromhex(choice.digest)] if choice.digest else (),
            scan_id=choice.id,
            reporter=choice.reporter and self.service.config.users.identify(choice.reporter),
            since=choice.since,
            until=choice.until,
        )

    async def describe(self, _request: web.Request) -> web.Response:
        return as_json(document())

    async def health(self, _request: web.Request) -> web.Response:
        return as_json({"status": "alive"})

    async def readiness(self, _request: web.Request) -> web.Response:
        await asyncio.to_thread(labels.current, self.service.store)
        return as_json({"status": "ready"})

    async def metrics(self, request: web.Request) -> web.Response:
        self.guard.require(request, Right.ASK)
        text_format = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=await self.service.render_metrics(), headers=text_format)


def _parse(request: web.Request, kind: type[Q]) -> Q:
    given = {name: request.query.getall(name) for name in request.query}
    fields = {
        name: values if name == "recipient" or values[1:] else values[0] for name, values in given.items()
    }
    return parse_query(fields, kind)
