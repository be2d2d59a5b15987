"""The HTTP door: rspamd's protocol, the JSON API and the console on one listener."""

import asyncio
import logging
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from filterd.config import Config
from filterd.server.service import Service
from filterd.server.sockets import BACKLOG
from filterd.settings import Endpoint
from filterd.web import console
from filterd.web.access import TOKEN_FILE, Guard, admin_token, teach_token
from filterd.web.answers import errors_as_json
from filterd.web.api import Api
from filterd.web.rspamd import Rspamd

IDLE_SECONDS = 75
MAX_HEADERS = 1100  # a mail server sends one for each recipient


def prepare(config: Config, name: str) -> None:
    admin_token(config)
    teach_token(config)
    console.prepare()


def describe(config: Config, name: str, endpoint: Endpoint) -> list[str]:
    place = str(endpoint) if endpoint.path else f"http://{endpoint}/"
    token = "is http.token" if config.http.token else f"is in {config.state / TOKEN_FILE}"
    return [f"Console and HTTP API on {place} (the token {token})"]


def make_app(service: Service) -> web.Application:
    app = web.Application(middlewares=[errors_as_json], client_max_size=service.config.smtp.max_size)
    guard = Guard(service.config)
    app.add_routes([*Rspamd(service, guard).routes(), *Api(service, guard).routes()])
    console.add_console(app, service, guard)
    return app


@asynccontextmanager
async def serving(service: Service, name: str, listener: socket.socket) -> AsyncIterator[None]:
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    app, traffic = make_app(service), _Traffic()
    app.middlewares.insert(0, traffic.count)
    runner = web.AppRunner(
        app, access_log=None, keepalive_timeout=IDLE_SECONDS, max_headers=MAX_HEADERS, auto_decompress=False
    )
    await runner.setup()
    site = web.SockSite(runner, listener, backlog=BACKLOG)
    await site.start()
    try:
        yield
    finally:
        await site.stop()
        traffic.closing, deadline = True, time.monotonic() + IDLE_SECONDS
        while time.monotonic() < deadline:
            await asyncio.sleep(0.05)
            if not (traffic.in_flight or (service.patient and runner.server and runner.server.connections)):
                break
        await runner.cleanup()


class _Traffic:
    """aiohttp's own shutdown stops reading at once, which would cut off a message that is still arriving."""

    def __init__(self) -> None:
        self.in_flight, self.closing = 0, False

    @web.middleware
    async def count(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.in_flight += 1
        try:
            response = await handler(request)
        finally:
            self.in_flight -= 1
        if self.closing:
            response.force_close()
        return response


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A malformed request gets its 400, and deserves no traceback in the log."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
