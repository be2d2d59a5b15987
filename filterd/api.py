"""filterd inside another Python program."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from filterd.config import Config, load_config
from filterd.envelope import Envelope
from filterd.learning.label import Source
from filterd.pipeline import Pipeline
from filterd.scan import Scan
from filterd.site import Receipt, Site


class Filter:
    """Scans and learns with the rules and state of a config, beside a running server or without one.

    Its methods block. Use it from one thread at a time, and not from inside an event loop.
    """

    def __init__(
        self, config: Config | Path | str | None = None, plugins: Mapping[str, object] | None = None
    ) -> None:
        """`plugins` adds modules that are already imported, by name."""
        self.site = Site(Pipeline(config if isinstance(config, Config) else load_config(config), plugins))
        self._runner = asyncio.Runner()
        self.run = self._runner.run
        self.run(self.site.rebuild_if_outdated())

    def check(self, raw: bytes, envelope: Envelope | None = None, *, explain: bool = False) -> Scan:
        return self.run(self.site.scan(raw, envelope, explain=explain))

    def learn(self, raw: bytes, *, spam: bool, user: str | None = None) -> Receipt:
        """Returns once the label is durable and in use."""
        return self.run(self.site.report(raw, self.site.label(spam, Source.CLI, user)))

    def close(self) -> None:
        self._runner.close()
        if "store" in vars(self.site):
            self.site.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
