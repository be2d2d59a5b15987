"""Reads the message that a request carries."""

import asyncio

import zstandard
from aiohttp import web

from filterd.web.answers import Refusal

UPLOAD_SECONDS = 300


async def read_message(request: web.Request) -> bytes:
    limit = request.client_max_size
    if (request.content_length or 0) > limit:
        raise _too_large(limit)
    raw = request.content.read_nowait() if request.content.is_eof() else await _wait_for_body(request)
    # Compression is rspamd's own name for the header.
    coding = request.headers.get("Compression") or request.headers.get("Content-Encoding") or "identity"
    if coding.lower() != "identity":
        raw = await asyncio.to_thread(_decompress, raw, coding, limit)
    if len(raw) > limit:
        raise _too_large(limit)
    return raw


async def _wait_for_body(request: web.Request) -> bytes:
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise _too_large(request.client_max_size) from None
    except TimeoutError:
        raise Refusal(408, f"the message did not arrive within {UPLOAD_SECONDS} seconds") from None
    except (web.RequestPayloadError, ConnectionError):
        raise Refusal(400, "the body is cut short or its chunks are damaged") from None


def _decompress(packed: bytes, coding: str, limit: int) -> bytes:
    if coding.lower() != "zstd":
        raise Refusal(415, f"cannot read the encoding {coding!r:.40}; send zstd or none")
    try:
        return zstandard.ZstdDecompressor().stream_reader(packed).read(limit + 1)
    except zstandard.ZstdError as error:
        raise Refusal(400, str(error)) from None


def _too_large(limit: int) -> Refusal:
    return Refusal(413, f"the message is larger than smtp.max_size, {limit} bytes")
