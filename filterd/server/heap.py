"""Gives back the memory that large mail took. glibc would keep hundreds of MB of it for good."""

import ctypes

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
_M_ARENA_MAX = -8  # malloc.h


def share_among_threads() -> None:
    """A thread's own heap cannot be trimmed in full."""
    if _IS_GLIBC:
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def trim() -> None:
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
