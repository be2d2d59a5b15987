"""What happens as time passes: unreported mail yields automatic labels, and old records go."""

from sqlalchemy import select

from filterd.config import Config
from filterd.learning.label import Lesson
from filterd.learning.policy import confident_label
from filterd.scan import Outcome, id_at
from filterd.store import blocks, history, labels, quarantine, schema
from filterd.store.database import Store

BATCH = 200


def step(store: Store, config: Config, now: float) -> bool:
    """Does a batch of the work. True if there is more."""
    if blocks.fill_gap(store, now):
        return True
    if config.learning.automatic and _label_unreported(store, now - config.learning.automatic_after, now):
        return True
    if history.trim(store, config.history, now):
        return True
    labels.trim(store, config.labels.max_size)
    quarantine.expire(store, config.quarantine, now)
    return False


def _label_unreported(store: Store, before: float, now: float) -> bool:
    columns, settled = schema.history.c, select(schema.log_state.c.settled_id).scalar_subquery()
    is_due = (columns.id > settled) & (columns.id < id_at(before)) & (columns.outcome == Outcome.DELIVERED)
    with store.transaction() as connection:
        due = history.scans(connection, is_due, BATCH)
    if not due:
        return False
    # The log ignores these where a person has reported the message, and if they come twice.
    lessons = [
        Lesson(s.message, s.facts, label, s.id) for s in due if (label := confident_label(s.verdict, now))
    ]
    labels.add(store, lessons)
    with store.transaction() as connection:
        connection.execute(schema.log_state.update().values(settled_id=due[-1].id))
    return len(due) == BATCH  # on a busy site a few more are always due, and old records must go too
