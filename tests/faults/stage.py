"""What the faults are done to: a running filterd, its two next hops and its disk."""

import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.doors import DICTATED
from tests.faults.traffic import SPAM_BOX
from tests.running import Installation, eventually, free_port
from tests.sink import Sink
from tests.web.client import TOKEN


@contextmanager
def small_disk(folder, size):
    """Needs root."""
    folder.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size},mode=700", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


class Stage(ExitStack):
    def __init__(self, folder, *, disk_size=None, postgres=None):
        super().__init__()
        self.state, self.postgres, self.disk_size = folder / "state", postgres, disk_size
        self.site = Installation(folder)
        self.smtp, self.lmtp = Sink(), Sink(lmtp=True)
        self.hop, self._database = self.smtp, postgres and postgres.new_database()
        self._submission, self._no_dns = free_port(), free_port()

    def __enter__(self):
        with ExitStack() as stack:
            if self.disk_size:
                stack.enter_context(small_disk(self.state, self.disk_size))
            stack.enter_context(self.smtp)
            stack.enter_context(self.lmtp)
            (self.site.folder / "plugins").mkdir()
            (self.site.folder / "plugins/dictated.py").write_text(DICTATED)
            self.configure(self.smtp)
            stack.callback(self.site.stop)
            self.site.start()
            self.push(stack.pop_all())
        return self

    def configure(self, hop):
        self.hop = hop
        self.site.configure(
            state="state",
            database=self._database,
            workers=2,
            smtp={"deliver": hop.url, "deliver_timeout": 2, "submission": f"127.0.0.1:{self._submission}"},
            http={"token": TOKEN},
            dns={"servers": [f"127.0.0.1:{self._no_dns}"]},
            actions={"quarantine": 200},
            reports={"spam": [SPAM_BOX]},
            history={"max_size": "20 MB"},
            plugin_folders=["plugins"],
            plugins={"dictated": {}},
        )
        self.site.ports["submission"] = self._submission

    def reload(self):
        """Returns once the supervisor has said how it went."""
        start = self.site.log_file.stat().st_size
        self.site.process.send_signal(signal.SIGHUP)
        with self.site.log_file.open("rb") as log:
            eventually(lambda: log.seek(start) and b" reload" in log.read(), 90)

    def learner(self):
        """The process that holds the learner's lock."""
        inode = (self.state / "learner.lock").stat().st_ino
        locks = [line.split() for line in Path("/proc/locks").read_text().splitlines()]
        holders = {int(lock[-4]) for lock in locks if lock[-3].endswith(f":{inode}")}
        return next(iter(holders.intersection(self.site.children())), None)

    def workers(self):
        learner = eventually(self.learner, 90)
        return [pid for pid in self.site.children() if pid != learner]


def kill(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def is_running(pid):
    with suppress(OSError):
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    return False
