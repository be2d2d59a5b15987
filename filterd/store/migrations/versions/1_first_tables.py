"""The first tables."""

import secrets

from alembic import op

from filterd.store import nodes  # noqa: F401
from filterd.store.schema import log_state, metadata

revision, down_revision = "1", None


def upgrade() -> None:
    # Before the schema changes, its present tables must be copied to here.
    metadata.create_all(op.get_bind())
    op.execute(
        log_state.insert().values(
            revision=0, urgent_revision=0, settled_id="", last=0, identity=secrets.randbits(63)
        )
    )
