"""How much of a message is kept, and how to choose it so that padding cannot crowd out the rest."""

import re
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import AnyStr, TypeVar

from filterd.message.letters import INVISIBLE, tidy

MAX_HEAD = 32 * 1024
MAX_HEADER = 4 * 1024
MAX_BODY = 64 * 1024
MAX_TEXT = 64 * 1024
MAX_HTML = 256 * 1024
MAX_SCANNED = 256 * 1024
MAX_URL = 2048
MAX_NAME = 512
MAX_URLS = 500
MAX_ADDRESSES = 200
MAX_ATTACHMENTS = 200
MAX_ZIP_NAMES = 200
MAX_PARTS = 20_000
MAX_TAGS = 200_000
MAX_ATTACHED = (100, 4, 2, 1, 1, 1, 1, 1, 0)  # messages opened, at each depth
SLICE = 256 * 1024  # one call into C gets about this much, so that other threads have their turn

T = TypeVar("T")


def slices(data: AnyStr, before: AnyStr, start: int = 0, end: int | None = None) -> Iterator[AnyStr]:
    """Cuts data into pieces of about SLICE, each cut just ahead of a `before`. An empty one cuts anywhere.

    A copy of a whole large message would stall every other thread. `b"".join` of its pieces does not.
    """
    while (cut := data.find(before, start + SLICE, end)) > 0:
        yield data[start:cut]
        start = cut
    yield data[start:end]


def ends(text: str, limit: int) -> str:
    """The text, or its start and its end."""
    tail = max(limit // 4, 1)
    return text if len(text) <= limit else f"{text[: max(limit - tail - 1, 0)]}\n{text[-tail:]}"


def clip(text: str, limit: int) -> str:
    """The text within a limit. Blank, invisible and repeated lines are the first to go."""
    return text if len(text) <= limit else clip_pieces(list(slices(text, "")), limit)


def clip_pieces(pieces: Sequence[str], limit: int) -> str:
    """Clips a text that is too long. It works inwards, so most of a huge one is never looked at."""
    start, end, waiting = "", "", deque(pieces)
    while waiting and len(start) < limit - limit // 4:
        start = _without_filler(lines(start, waiting.popleft()))
    while waiting and len(end) <= max(limit // 4, limit - len(start)):
        end = _without_filler(lines(waiting.pop(), end))
    return ends(lines(start, end), limit)


def lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))


def _without_filler(text: str) -> str:
    if not text.isascii():
        text = re.sub(f"[{INVISIBLE}](?:[{INVISIBLE}]+|(?!\\S))", "", text)
    return tidy(dict.fromkeys(text.splitlines()))


def share(texts: Sequence[str], limit: int) -> str:
    """Joins texts within a limit. The longest give way first."""
    texts = [text for text in dict.fromkeys(texts) if text]
    room, left = limit - len(texts), len(texts)
    for size in sorted(map(len, texts)):
        if size * left > room:
            texts = [clip(text, max(room // left, 256)) for text in texts]
            break
        room, left = room - size, left - 1
    return clip("\n".join(texts), limit)


def varied(items: Sequence[T], kind: Callable[[T], Hashable], limit: int) -> list[T]:
    """At most `limit` items, in order: one of each kind before a second, from both ends inwards."""
    if len(items) <= limit:
        return list(items)
    seen: dict[Hashable, int] = {}
    ranks: list[tuple[int, int, int]] = []
    for index in sorted(range(len(items)), key=lambda index: min(index, len(items) - index)):
        key = kind(items[index])
        seen[key] = seen.get(key, 0) + 1
        ranks.append((seen[key], len(ranks), index))
    return [items[index] for index in sorted(rank[2] for rank in sorted(ranks)[:limit])]
