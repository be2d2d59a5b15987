"""Sets up the benchmark: the mail, and filterd and rspamd trained on the same part of it."""

import itertools
import re
import sqlite3
import time
from contextlib import ExitStack, closing, contextmanager

import uvloop

from filterd import read_index
from filterd.config import cores
from tests.bench import load, peers
from tests.running import Installation, eventually, free_port

TRAINED_ON = 3000
TOKEN = "bench"


class Stage:
    def __init__(self, folder, corpora, count, loop):
        self.folder, self.corpora, self.count, self.loop = folder, corpora, count, loop
        self.index = read_index(corpora / "trec07p/index.tsv")
        self._unused = {"trec07p": itertools.cycle(self.index[TRAINED_ON:])}
        self._serial = itertools.count()
        self.sink_port = free_port()

    def fresh(self, corpus="trec07p", count=None):
        """Labelled mail that neither filter has seen, or at least under a Message-ID that neither has."""
        rows = self._unused.get(corpus) or itertools.cycle(read_index(self.corpora / corpus / "index.tsv"))
        self._unused[corpus] = rows
        return [
            (spam, self.distinct(path.read_bytes()))
            for spam, path in itertools.islice(rows, count or self.count)
        ]

    def messages(self, corpus="trec07p", count=None):
        return [raw for _, raw in self.fresh(corpus, count)]

    def distinct(self, raw):
        raw = raw.partition(b"\n")[2] if raw.startswith(b"From ") else raw
        return re.sub(rb"(?im)^(message-id:\s*<?)", rb"\g<1>%d." % next(self._serial), raw, count=1)

    def install(self, name, **config):
        doors = {"milter": {}, "spamd": {}, "http": {"token": TOKEN}}
        smtp = {"deliver": f"smtp://127.0.0.1:{self.sink_port}"}
        return Installation(self.folder / name, workers=cores(), smtp=smtp, **doors, **config)

    def saved(self, labelled):
        """A new folder with the mail in `spam` and `ham`."""
        folder = self.folder / f"mail{next(self._serial)}"
        for name in ("spam", "ham"):
            (folder / name).mkdir(parents=True)
        for number, (spam, raw) in enumerate(labelled):
            (folder / ("spam" if spam else "ham") / f"{number:06}.eml").write_bytes(raw)
        return folder

    def run(self, coroutine):
        return self.loop.run_until_complete(coroutine)

    def ours(self, door, protocol, messages, clients=load.CLIENTS, site=None):
        """Times filterd, and checks that every message reached history."""
        site = site or self.site
        before = self.remembered(site)
        rate = self.run(load.drive(site.ports[door], protocol, messages, clients))
        eventually(lambda: self.remembered(site) == before + len(messages))
        return rate

    def theirs(self, messages, clients=load.CLIENTS):
        return self.run(load.drive(peers.SCAN_PORT, load.http(), messages, clients))

    def teach_rspamd(self, labelled):
        """Starts it untrained, and gives the seconds that it took. It skips mail that it is sure of."""
        peers.forget()
        started = time.perf_counter()
        for wanted, path in ((True, b"/learnspam"), (False, b"/learnham")):
            messages = [raw for spam, raw in labelled if spam == wanted]
            self.run(load.drive(peers.LEARN_PORT, load.http(path, good=b"HTTP"), messages))
        return time.perf_counter() - started

    @staticmethod
    def remembered(site):
        with closing(sqlite3.connect(site.folder / "var/state/filterd.db")) as database:
            return database.execute("SELECT count(*) FROM history").fetchone()[0]


@contextmanager
def staged(folder, corpora, count):
    folder.chmod(0o755)
    with ExitStack() as stack:
        loop = stack.enter_context(closing(uvloop.new_event_loop()))
        stage = Stage(folder, corpora, count, loop)
        stack.callback(stage.run(loop.create_server(load.Discard, "127.0.0.1", stage.sink_port)).close)
        stage.taught = [(spam, path.read_bytes()) for spam, path in stage.index[:TRAINED_ON]]
        stage.training = stage.saved(stage.taught)
        stage.site = stage.install("filterd")
        stage.site.run("learn", "--spam", stage.training / "spam", "--ham", stage.training / "ham")
        stack.callback(stage.site.start().stop)
        stage.rspamd = stack.enter_context(peers.rspamd(folder / "rspamd"))
        stage.teach_rspamd(stage.taught)
        warming = stage.messages(count=500)
        stage.theirs(warming)
        stage.ours("http", load.http(), warming)
        yield stage
