"""Has ClamAV's daemon scan each message, over its INSTREAM command (clamd(8))."""

import asyncio
from typing import Literal

from filterd import (
    JUNK_LINE,
    Action,
    Endpoint,
    Facts,
    FilterdError,
    Manifest,
    Message,
    Reason,
    Settings,
    Size,
    Vote,
    hook,
)

CHUNK = 256 << 10
GUESSES = ("Heuristics.", "PUA.")  # these also hit honest mail: encrypted archives, links in newsletters


class ClamavSettings(Settings):
    server: Endpoint = Endpoint(path="/run/clamav/clamd.ctl")
    action: Literal["junk", "quarantine", "reject"] = "quarantine"
    suspect_score: float = 2.5
    max_size: Size = 25 << 20  # StreamMaxLength in Debian's clamd.conf


manifest = Manifest(
    settings=ClamavSettings,
    facts={
        "virus": "The name of what ClamAV found, or nothing",
        "virus_scan": "complete, or partial if the message was over max_size",
    },
)


@hook
async def gather(message: Message, settings: ClamavSettings) -> Facts:
    virus = await _scan(memoryview(message.raw)[: settings.max_size], settings.server)
    return {"virus": virus, "virus_scan": "partial" if len(message.raw) > settings.max_size else "complete"}


@hook
def screen(facts: Facts, settings: ClamavSettings) -> Vote | None:
    if not (virus := facts.get("virus")):
        return None
    if virus.startswith(GUESSES):
        return Vote(settings.suspect_score, (Reason("ClamAV suspects", "virus-suspected", evidence=virus),))
    return Vote.spam(
        JUNK_LINE, Reason("ClamAV found", "virus", evidence=virus), action=Action(settings.action)
    )


@hook
async def diagnose(settings: ClamavSettings) -> list[str]:
    try:
        await asyncio.wait_for(_scan(memoryview(b"Subject: test\r\n\r\n"), settings.server), 5)
    except (FilterdError, TimeoutError) as error:
        cause = str(error) or f"clamd at {settings.server} does not answer"
        return [f"{cause}. Start clamd, let filterd's user reach it, or set plugins.clamav.server."]
    return []


async def _scan(data: memoryview, server: Endpoint) -> str:
    try:
        reply = await _instream(data, server)
    except (OSError, EOFError, asyncio.LimitOverrunError) as error:
        raise FilterdError(f"clamd at {server} failed: {error}") from None
    if reply == "OK":
        return ""
    if not reply.endswith(" FOUND"):
        raise FilterdError(f"clamd at {server} answered {reply!r:.200}")
    return reply.removesuffix(" FOUND")


async def _instream(data: memoryview, server: Endpoint) -> str:
    reader, writer = await (
        asyncio.open_unix_connection(server.path)
        if server.path
        else asyncio.open_connection(server.host, server.port)
    )
    try:
        writer.write(b"zINSTREAM\0")
        for start in range(0, len(data), CHUNK):
            chunk = data[start : start + CHUNK]
            writer.write(len(chunk).to_bytes(4) + chunk)
            await writer.drain()
        writer.write(bytes(4))
        return (await reader.readuntil(b"\0"))[:-1].decode(errors="replace").removeprefix("stream: ")
    except ConnectionError:
        raise ConnectionError("it hung up; is max_size above its StreamMaxLength?") from None
    finally:
        writer.transport.abort()
