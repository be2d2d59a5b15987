"""Every test here that makes a filter runs on both databases."""

from tests.postgres import database, make_filter, own_postgres, postgres  # noqa: F401
