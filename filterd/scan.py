"""A message that has been through the pipeline, and what became of it."""

import os
import time
from collections.abc import Mapping, Sequence
from enum import StrEnum
from itertools import product
from typing import NamedTuple

from filterd.message import Message
from filterd.verdict import Facts, Header, Result, Verdict


class Scan(NamedTuple):
    id: str
    message: Message
    facts: Facts
    verdict: Verdict
    headers: Sequence[Header] = ()  # from plugins
    seconds: Mapping[str, float] = {}  # by stage

    def first_change(self, later: "Scan") -> tuple[Result, Result] | None:
        """The results before and after, for the first recipient whose action differs in the later scan."""
        for old, new in product(self.verdict.results, later.verdict.results):
            shared = not old.recipients or not set(old.recipients).isdisjoint(new.recipients)
            if shared and old.action is not new.action:
                return old, new
        return None


class Outcome(StrEnum):
    DELIVERED = "delivered"  # passed on, or handed back to the mail server
    HELD = "held"
    REJECTED = "rejected"
    DEFERRED = "deferred"
    TRIAL = "trial"  # somebody only asked what the verdict would be


def id_at(moment: float) -> str:
    """How the ids of that millisecond start."""
    return f"{max(int(moment * 1000), 0):011x}"


def new_id() -> str:
    """Sorts by time, and cannot be guessed."""
    return id_at(time.time()) + os.urandom(7).hex()
