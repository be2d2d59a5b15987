"""Reads the `database` setting. No message repeats it, since it may hold a password."""

from contextlib import suppress

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from filterd.errors import FilterdError

_DRIVER = "postgresql+psycopg"


def parse(setting: str) -> URL:
    with suppress(ArgumentError, ValueError):
        url = make_url(setting.strip())
        # After a bare @ in the password, the rest of it would be taken for the host, and shown.
        if url.drivername.lower() in ("postgresql", "postgres", _DRIVER) and "@" not in _place(url):
            return url.set(drivername=_DRIVER)
    raise FilterdError("write `database` as postgresql://user:password@host/name, with %40 for an @ in these")


def shown(setting: str) -> str:
    return f"postgresql://{_place(parse(setting))}"


def _place(url: URL) -> str:
    return f"{url.host or ''}{f':{url.port}' if url.port else ''}/{url.database or ''}"
