"""The log: one line an event on standard error, as text or JSON."""

import logging
import os
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from filterd.text import printable

_as_json = False


def configure(log_format: str, level: int = logging.INFO) -> None:
    global _as_json
    _as_json = log_format == "json"
    logging.basicConfig(handlers=[_Handler()], format="%(message)s", level=logging.WARNING, force=True)
    logging.getLogger("filterd").setLevel(level)


def event(text: str, level: str = "info", **fields: Any) -> None:
    """Writes a line directly, since `logging` would cost a tenth of a scan."""
    if _as_json:
        line = msgspec.json.encode(
            {"time": _timestamp(int(time.time())), "level": level, "event": text, **fields}
        )
    else:
        pairs = "".join([f" {name}={value!r}" for name, value in fields.items() if value is not None])
        line = printable(f"{_timestamp(int(time.time()))} {level} {text}{pairs}").encode()
    with suppress(OSError):  # a full disk or a closed pipe must not stop mail
        os.write(2, line + b"\n")


@lru_cache(maxsize=1)
def _timestamp(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        event(printable(self.format(record)), record.levelname.lower())
