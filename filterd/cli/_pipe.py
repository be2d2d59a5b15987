"""`filterd check --pipe`, for procmail, maildrop and fetchmail."""

from collections.abc import Sequence

from filterd.envelope import Envelope


def filter_stream(paths: Sequence[str], envelope: Envelope) -> int:
    return 75
