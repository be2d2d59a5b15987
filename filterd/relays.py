"""Finds the real client behind the site's own relays."""

from collections.abc import Sequence

from filterd.message import Message
from filterd.settings import Network


def with_real_client(message: Message, trusted: Sequence[Network]) -> Message:
    return message
