"""Each user's own layer over the shared model: the senders that they refuse, and the words that they mind.

All users share two tables, which each indexes by a hash of their own, so memory does not grow with them.
"""

import numpy as np
from xxhash import xxh3_64_intdigest

from filterd import (
    Action,
    Array,
    Arrays,
    Config,
    Features,
    Label,
    Manifest,
    Message,
    Reason,
    Vote,
    features,
    hook,
    registered_domain,
)

WORDS, SENDERS, USERS = 1 << 21, 1 << 18, 1 << 20
MOST_POINTS, FEWEST_POINTS = 4.0, 0.3  # below the fewest, it is the noise of other users' words
REFUSED = 2  # reports in a row, since one may be a slip
_BRIEF = (Reason("Like mail that you reported"),)

manifest = Manifest(
    arrays={
        "has_reported": Array(USERS, "bool"),
        "weights": Array(WORDS),
        "senders": Array(SENDERS, "uint64"),
        "reports": Array(SENDERS, "uint8"),
    }
)


@hook
def classify(
    message: Message, features: Features, model: Arrays, user: str | None, explain: bool
) -> Vote | None:
    if user is None or not model["has_reported"][_hash(user) % USERS]:
        return None
    if _reports(model, _sender_key(user, message)) >= (1 if _is_newsletter(message) else REFUSED):
        reason = Reason("You reported this sender", "refused-sender", evidence=message.from_.address)
        return Vote(0.5, (reason,), Action.JUNK, as_written=True)
    pulls = model["weights"].take(_own_slots(user, features))
    points = min(max(float(pulls.sum()), -MOST_POINTS), MOST_POINTS)
    if abs(points) < FEWEST_POINTS:
        return None
    reasons = features.explain(features.words, pulls, points > 0) if explain else ()
    return Vote(points, _BRIEF + reasons, as_written=True)


@hook
def retrain(
    message: Message, features: Features, label: Label, expected: float, model: Arrays, config: Config
) -> None:
    if label.user is not None:
        model["has_reported"][_hash(label.user) % USERS] = True
        _learn(model, label.user, message, features, label.spam, expected)
    elif not label.spam:  # its recipients let it stand
        for user in dict.fromkeys(map(config.users.identify, message.envelope.recipients)):
            if model["has_reported"][_hash(user) % USERS]:
                _learn(model, user, message, features, False, 0.0)


def _learn(model: Arrays, user: str, message: Message, features: Features, spam: bool, chance: float) -> None:
    """Moves the user's vote on this message just far enough to make up for the shared model's error."""
    sender = _sender_key(user, message)
    if (reports := _reports(model, sender)) or spam:
        model["senders"][sender % SENDERS] = sender
        model["reports"][sender % SENDERS] = min(reports + 1, REFUSED) if spam else 0
    slots = _own_slots(user, features)
    lacking = MOST_POINTS * (spam - chance) - float(model["weights"].take(slots).sum())
    if (lacking > 0) == spam:
        model["weights"][slots] += np.float32(lacking / len(slots))


def _own_slots(user: str, message_features: Features) -> features.Slots:
    return message_features.words ^ (_hash(user) % WORDS)


def _sender_key(user: str, message: Message) -> int:
    """Spam forges From, so the sender is also told by who made the Message-ID."""
    host = (message.header("message-id") or "").rpartition("@")[2].strip("<> ").lower()
    return _hash(f"{user}\n{message.from_.address.lower()}\n{registered_domain(host[-255:])}")


def _is_newsletter(message: Message) -> bool:
    """A list that its readers cannot post to (RFC 2369, 3.4)."""
    is_list = message.header("list-unsubscribe") or message.header("list-id")
    return bool(is_list) and "mailto:" not in (message.header("list-post") or "").lower()


def _reports(model: Arrays, sender: int) -> int:
    """A place holds the last sender that was noted there. Any other has been forgotten."""
    return int(model["reports"][sender % SENDERS]) if model["senders"][sender % SENDERS] == sender else 0


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="replace"))
