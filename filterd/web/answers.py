"""How the HTTP door answers, in success and in failure."""

import logging
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from filterd import log
from filterd.errors import FilterdError, TemporaryError
from filterd.site import UnknownIdError

T = TypeVar("T")


class Refusal(FilterdError):
    def __init__(self, status: int, cause: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(cause)
        self.status, self.headers = status, headers


def as_json(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


class Failure(NamedTuple):
    status: int
    cause: str
    headers: Mapping[str, str] = {}


def failure(request: web.Request, error: Exception) -> Failure:
    """What the client is told, by the API and the console alike. What is not its fault is logged."""
    if isinstance(error, Refusal):
        return Failure(error.status, str(error), error.headers or {})
    if isinstance(error, TemporaryError | OSError):
        log.event(f"cannot answer {request.path}: {error}", "warning")
        return Failure(503, str(error), {"Retry-After": "5"})
    if isinstance(error, FilterdError):
        return Failure(404 if isinstance(error, UnknownIdError) else 400, str(error))
    logging.getLogger("filterd").error("cannot answer %s", request.path, exc_info=error)
    return Failure(503, "a fault in filterd; its log has the cause")


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException:
        raise
    except Exception as error:
        status, cause, headers = failure(request, error)
        return as_json({"error": cause}, status, headers)


def parse_query(fields: Mapping[str, object], kind: type[T]) -> T:
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise FilterdError(f"bad query: {error}") from None
