"""A message that has been through the pipeline, and what became of it."""

import os
import time
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from filterd.message import Message
from filterd.verdict import Facts, Header, Verdict


class Scan(NamedTuple):
    id: str
    message: Message
    facts: Facts
    verdict: Verdict
    headers: Sequence[Header] = ()  # from plugins
    seconds: Mapping[str, float] = {}  # by stage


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
