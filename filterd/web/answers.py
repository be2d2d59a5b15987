"""How the HTTP door answers, in success and in failure."""

import logging
from collections.abc import Mapping

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from filterd import log
from filterd.errors import FilterdError, TemporaryError
from filterd.site import UnknownIdError


class Refusal(FilterdError):
    def __init__(self, status: int, cause: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(cause)
        self.status, self.headers = status, headers


def as_json(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException:
        raise
    except Refusal as refusal:
        return _failure(refusal.status, refusal, refusal.headers)
    except UnknownIdError as error:
        return _failure(404, error)
    except (TemporaryError, OSError) as error:
        log.event(f"cannot answer {request.path}: {error}", "warning")
        return _failure(503, error, {"Retry-After": "5"})
    except FilterdError as error:
        return _failure(400, error)
    except Exception:
        logging.getLogger("filterd").exception("cannot answer %s", request.path)
        return _failure(503, "a fault in filterd; its log has the cause")


def _failure(status: int, cause: object, headers: Mapping[str, str] | None = None) -> web.Response:
    return as_json({"error": str(cause)}, status, headers)
