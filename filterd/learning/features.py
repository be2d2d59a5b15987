"""Turns a message into hashed features, once, for every learner."""

from collections.abc import Sequence
from typing import NamedTuple

from filterd.message import Message
from filterd.verdict import Facts

REVISION = 1


class Features(NamedTuple):
    tokens: Sequence[str]


def extract(message: Message, facts: Facts, tokens: Sequence[str]) -> Features:
    return Features(tokens)
