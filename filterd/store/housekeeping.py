"""What happens as time passes: unreported mail yields automatic labels, and old records go."""

from sqlalchemy import select

from filterd.config import Config
from filterd.learning.label import Lesson
from filterd.learning.policy import confident_label
from filterd.scan import id_at
from filterd.store import blocks, history, labels, quarantine, schema, search
from filterd.store.database import Store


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
    with store.transaction() as connection:
        settled = connection.execute(select(schema.log_state.c.settled_id)).scalar_one()
    if not (due := search.delivered(store, settled, id_at(before))):
        return False
    # The log ignores these where a person has reported the message, and if they come twice.
    lessons = [Lesson.of(scan, label) for scan in due if (label := confident_label(scan.verdict, now))]
    labels.add(store, lessons)
    with store.transaction() as connection:
        connection.execute(schema.log_state.update().values(settled_id=due[-1].id))
    # On a busy site a few more are always due, and old records must go too.
    return len(due) == search.SCANS_AT_ONCE
