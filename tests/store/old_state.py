"""Makes the state folder that later releases must open, from made-up mail. Run it once for each release.

python -m tests.store.old_state
"""

import shutil
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from filterd import Envelope
from filterd.api import Filter
from filterd.config import config_from
from filterd.scan import Outcome
from filterd.state import DATABASE
from filterd.store import backups, history, quarantine
from filterd.yamlfile import Node
from tests.running import GTUBE, mail

STATES = Path(__file__).with_name("states")
ENVELOPE = Envelope(sender="sender@example.net", recipients=("reader@example.org",), client_ip="192.0.2.7")
HELD = mail("Held", GTUBE)
MAILS = [(True, mail(f"Offer {n}", f"Cheap pills, order {n} now")) for n in range(4)]
MAILS += [(False, mail(f"Agenda {n}", f"Notes for meeting {n}")) for n in range(4)]


def make(folder):
    with tempfile.TemporaryDirectory() as state:
        offline = {"authentication": False, "dns_lists": False}
        config = config_from(Node.of({"state": state, "actions": {"quarantine": 50}, "plugins": offline}))
        with Filter(config) as spam_filter, closing(spam_filter.site.store) as store:
            quarantine.hold(store, spam_filter.check(HELD, ENVELOPE), config.quarantine)
            for number, (spam, raw) in enumerate(MAILS):
                history.write(
                    store, [history.entry(spam_filter.check(raw, ENVELOPE), "smtp", Outcome.DELIVERED)]
                )
                spam_filter.learn(raw, spam=spam, user="reader@example.org" if number % 2 else None)
        (folder / "state").mkdir(parents=True, exist_ok=True)
        backups.write(config, folder / "backup.gz")
        shutil.copy(config.state / DATABASE, folder / "state")


if __name__ == "__main__":
    make(STATES / version("filterd"))
