"""The tables, the same on SQLite and PostgreSQL. A change here needs a migration."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

REVISION = "1"  # the newest migration
metadata = MetaData()
# SQLite numbers rows by itself only in a column of this very type.
_Serial = BigInteger().with_variant(Integer, "sqlite")

# One row. Writers of labels lock it, so that labels appear in the order of their numbers.
log_state = Table(
    "log_state",
    metadata,
    Column("revision", BigInteger, nullable=False),  # rises when a label is taken back or replaced
    Column("urgent_revision", BigInteger, nullable=False),  # models older than this are rebuilt at once
    Column("settled_id", Text, nullable=False),  # history up to here was considered for automatic labels
    Column("last", BigInteger, nullable=False, server_default="0"),  # the newest number given to a label
    Column("identity", BigInteger, nullable=False, server_default="0"),  # random, and new after a restore
)

labels = Table(
    "labels",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("digest", LargeBinary, nullable=False),
    Column("reporter", Text, nullable=False),  # empty for a label that speaks for everyone
    Column("spam", Boolean, nullable=False),
    Column("source", Text, nullable=False),
    Column("weight", Double, nullable=False),
    Column("created", Double, nullable=False),
    Column("scan_id", Text),
    Column("author", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("packed", LargeBinary, nullable=False),
    Index("labels_by_message", "digest", "reporter", unique=True),
    Index("labels_by_source", "source", "spam", "created", "scan_id"),  # statistics read this alone
    Index("labels_by_reporter", "reporter", "number"),
    sqlite_autoincrement=True,  # a number is never used twice
)

# Lists read this table alone, so the bulk is kept in history_details.
history = Table(
    "history",
    metadata,
    Column("id", Text, primary_key=True),  # sorts by time
    Column("time", Double, nullable=False),
    Column("door", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("digest", LargeBinary, nullable=False, index=True),
    Column("thread_key", BigInteger, nullable=False, index=True),  # a hash of the Message-ID
    Column("queue_id", Text, index=True),
    Column("sender", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("recipients", Text, nullable=False),  # one a line
    Column("subject", Text, nullable=False),
    Column("tests", Text, nullable=False),  # the names of the reasons, with a space between
    Column("milliseconds", Double, nullable=False),
    Column("size", Integer, nullable=False),
)

history_details = Table(
    "history_details",
    metadata,
    Column("id", Text, primary_key=True),
    Column("verdict", LargeBinary, nullable=False),
    Column("packed", LargeBinary, nullable=False),
)

# What searches read: one field of the history rows whose ids are above after_id and up to last_id.
history_blocks = Table(
    "history_blocks",
    metadata,
    Column("last_id", Text, primary_key=True),
    Column("field", Text, primary_key=True),
    Column("after_id", Text, nullable=False),
    Column("lines", LargeBinary, nullable=False),
)

traffic = Table(
    "traffic",
    metadata,
    Column("hour", BigInteger, primary_key=True),  # since 1970
    Column("action", Text, primary_key=True),
    Column("messages", BigInteger, nullable=False),
    Column("milliseconds", Double, nullable=False),
)

rule_hits = Table(
    "rule_hits",
    metadata,
    Column("day", BigInteger, primary_key=True),  # since 1970
    Column("name", Text, primary_key=True),
    Column("hits", BigInteger, nullable=False),
    Column("spam", BigInteger, nullable=False),  # the hits on mail that was judged spam
)

plugin_failures = Table(
    "plugin_failures",
    metadata,
    Column("hour", BigInteger, primary_key=True),
    Column("plugin", Text, primary_key=True),
    Column("messages", BigInteger, nullable=False),
)

# The console's sessions, login links and login attempts.
logins = Table(
    "logins",
    metadata,
    Column("key", Text, primary_key=True),  # a hash, so that a backup logs nobody in
    Column("kind", Text, nullable=False, index=True),
    Column("expires", Double, nullable=False),
)

quarantine = Table(
    "quarantine",
    metadata,
    Column("id", Text, primary_key=True),
    Column("time", Double, nullable=False),
    Column("claimed_until", Double, nullable=False),  # somebody is releasing it until then
    Column("score", Double, nullable=False),
    Column("author", Text, nullable=False),
    Column("recipients", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("verdict", LargeBinary, nullable=False),
    Column("packed", LargeBinary, nullable=False),  # with the whole message
    Index("quarantine_by_time", "time", "size"),
)


# What the nodes on one database tell each other.
nodes = Table(
    "nodes",
    metadata,
    Column("place", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("seen", Double, nullable=False),
    Column("leads", Boolean, nullable=False),
    Column("rules", Text, nullable=False),
    Column("recipe", Text, nullable=False),
    Column("applied", BigInteger, nullable=False),
    Column("model", Text, nullable=False),
)

# The leader's model: one row, or none.
snapshot = Table(
    "snapshot",
    metadata,
    Column("published", Double, nullable=False),
    Column("recipe", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("identity", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("applied", BigInteger, nullable=False),
    Column("packed", LargeBinary, nullable=False),
)


def rows_at_once(table: Table) -> int:
    """For reading a whole table. Held messages are whole, and may be huge."""
    return 4 if table is quarantine else 200
