"""What is measured. Each group yields rows: name, unit, filterd's figure, and the peer's or None."""

import asyncio
import random
import shutil
import statistics
import subprocess
import time
from urllib.request import urlopen

from filterd.testing import build_message
from tests.bench import load, peers
from tests.bench.stage import TOKEN
from tests.running import COMMAND, eventually

REPORT = load.http(b"/learnspam", reuse=True, extra=b"Password: %s\r\n" % TOKEN.encode(), good=b"200 OK")


def timed(job, *arguments, **options):
    started = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - started


def quietly(*command, **options):
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options)
    assert done.returncode in (0, 1, 2) and not (done.returncode and done.stderr), (
        done.stderr
    )  # 1, 2: verdicts


def doors(stage):
    """rspamd closes each connection, so it always gets a new one."""
    for name, door, protocol in (
        ("`/checkv2`, a connection a message", "http", load.http()),
        ("`/checkv2`, connections kept", "http", load.http(reuse=True)),
        ("SMTP proxy, connections kept", "smtp", load.smtp(reuse=True)),
        ("SMTP proxy, a connection a message", "smtp", load.smtp(reuse=False)),
        ("Milter, a connection a message", "milter", load.milter()),
        ("spamd", "spamd", load.spamd()),
    ):
        messages = stage.messages()
        ours, theirs = stage.ours(door, protocol, messages), stage.theirs(messages)
        yield name, "/s", ours.per_second, theirs.per_second
        if door == "http" and not protocol.reuse:
            yield "Its p99", "ms", 1000 * ours.p99, 1000 * theirs.p99
            yield "The cores' time in use meanwhile", "%", *(100 * (1 - r.idle_share) for r in (ours, theirs))
        if door == "smtp" and not protocol.reuse:
            yield "The load generator and sink, at their busiest", "cores", ours.generator_share, None


def sizes(stage):
    dice, words = (
        random.Random(0),
        " ".join(raw.decode("ascii", "ignore") for raw in stage.messages("lists", 200)).split(),
    )

    def large(megabytes):
        """Half is text in HTML, and half an attachment."""
        lines = (" ".join(dice.choices(words, k=12)).replace("<", "") for _ in range(megabytes * 4000))
        html = "".join(f"<p>{line}</p>\n" for line in lines)[: megabytes * 480_000]
        return build_message(
            "Report", html=html, attachments={"report.pdf": dice.randbytes(megabytes * 360_000)}
        )

    one, many = large(1), large(25)
    for name, messages, clients in (
        ("`phishing`", stage.messages("phishing", 1000), load.CLIENTS),
        ("`lists`", stage.messages("lists", 1500), load.CLIENTS),
        ("1 MB messages", [stage.distinct(one) for _ in range(80)], 16),
        ("25 MB messages", [stage.distinct(many) for _ in range(8)], 4),
    ):
        ours, theirs = stage.ours("http", load.http(), messages, clients), stage.theirs(messages, clients)
        yield f"`/checkv2` on {name}", "/s", ours.per_second, theirs.per_second
    time.sleep(5)
    yield "Memory five seconds after those large messages", *next(memory(stage))[1:]


def authentication(stage):
    """With a DNS server on loopback that knows no name. rspamd's checks stay off."""
    from tests.dns_server import DnsServer

    with DnsServer() as dns:
        config = {"plugins": {"authentication": {}}, "dns": {"servers": [f"127.0.0.1:{dns.port}"]}}
        site = stage.install(stage.saved([]).name, **config)
        site.run("learn", "--spam", stage.training / "spam", "--ham", stage.training / "ham")
        try:
            for corpus in ("trec07p", "phishing"):
                messages = stage.messages(corpus, stage.count // 2)
                ours = stage.ours("http", load.http(), messages, site=site if site.process else site.start())
                name = f"`/checkv2` with SPF, DKIM and DMARC, on `{corpus}`"
                yield name, "/s", ours.per_second, stage.theirs(messages).per_second
        finally:
            site.stop()


def commands(stage):
    filterd, words = (*COMMAND, "--config", stage.site.config_file), stage.folder / "bogofilter"
    if not words.exists():
        words.mkdir()
        for flag, name in (("-s", "spam"), ("-n", "ham")):
            quietly("bogofilter", "-d", words, flag, "-B", *(stage.training / name).iterdir())
    labelled = stage.fresh(count=3 * stage.count)
    folder = stage.saved(labelled)
    files = sorted(folder.glob("*/*"))
    ours = timed(quietly, *filterd, "check", "--json", folder)
    theirs = timed(quietly, "bogofilter", "-d", words, "-T", "-B", *files)
    yield "`check` on a folder; bogofilter in bulk", "/s", len(files) / ours, len(files) / theirs
    ours = statistics.median(timed(quietly, *filterd, "check", file) for file in files[:5])
    theirs = statistics.median(
        timed(quietly, "spamassassin", "-L", "-x", "--nocreate-prefs", "--cf=use_bayes 0", file)
        for file in files[:5]
    )
    yield "`check` on one message, cold; `spamassassin -L`", "s", ours, theirs
    ours = timed(
        stage.install(folder.name + "site").run, "learn", "--spam", folder / "spam", "--ham", folder / "ham"
    )
    theirs = stage.teach_rspamd(labelled)
    yield "`learn` on a mailbox; rspamd", "/s", len(labelled) / ours, len(labelled) / theirs
    stage.teach_rspamd(stage.taught)
    shutil.rmtree(folder)


def reports(stage):
    port = stage.site.ports["http"]
    spam = [raw for is_spam, raw in stage.fresh(count=1500) if is_spam]
    waits = [1 / stage.run(load.drive(port, REPORT, [spam.pop()], 1)).per_second for _ in range(50)]
    yield "A report, until every worker uses it", "ms", 1000 * statistics.median(waits), None

    async def keep_reporting():
        async with asyncio.TaskGroup() as reporting:
            while spam:
                reporting.create_task(load.drive(port, REPORT, [spam.pop()], 1))
                await asyncio.sleep(0.02)

    messages, others = stage.messages(), stage.messages()
    calm = stage.ours("http", load.http(), messages)
    reporting = stage.loop.create_task(keep_reporting())
    busy = stage.ours("http", load.http(), others)
    spam.clear()
    stage.run(reporting)
    yield "Scanning under 50 reports a second; under none", "/s", busy.per_second, calm.per_second


def memory(stage):
    ours, theirs = peers.megabytes(stage.site.process.pid), peers.megabytes(*stage.rspamd)
    yield "Memory of all processes (PSS); rspamd with Redis", "MB", ours, theirs


def chores(stage):
    """Each at a usual size, and at ten times that."""
    for scale in (1, 10):
        count, rule_count = stage.count // 3 * scale, 100 * scale
        folder = stage.saved(stage.fresh(count=count))
        site, rules = stage.install(folder.name + "site", rules=["mine.yaml"]), folder.with_suffix(".yaml")
        (live_rules := site.folder / "mine.yaml").write_text("")
        rule = "- {{name: r{0}, description: d, score: 1, when: {{text: {{matches: 'w{0}x{1}\\w+ \\d'}}}}}}\n"
        rules.write_text("".join(rule.format(number, folder.name) for number in range(rule_count)))
        mail = ("--spam", folder / "spam", "--ham", folder / "ham")
        site.run("learn", *mail)
        yield f"Start-up with {count:,} labels", "s", timed(site.start), None
        try:
            yield f"A rebuild of {count:,} labels", "s", timed(site.run, "labels", "rebuild"), None
            yield f"Memory with {count:,} labels", "MB", peers.megabytes(site.process.pid), None
            yield (
                f"An edit with {rule_count:,} new patterns, until live",
                "s",
                timed(_edit, site, live_rules, rules),
                None,
            )
        finally:
            site.stop()
        live_rules.write_text("")
        yield (
            f"`rules backtest` on {count:,} messages",
            "s",
            timed(site.run, "rules", "backtest", rules, *mail),
            None,
        )
        yield f"`evaluate` on {count:,} messages", "s", timed(site.run, "evaluate", *mail), None
        shutil.rmtree(folder)


def _edit(site, live_rules, rules):
    marker = "- {name: marker, description: d, score: 1, when: {subject: {is: marker}}}\n"
    live_rules.write_text(rules.read_text() + marker)

    url = f"http://127.0.0.1:{site.ports['http']}/checkv2"
    eventually(lambda: b'"marker"' in urlopen(url, build_message("marker")).read(), 120)


GROUPS = {
    group.__name__: group for group in (doors, memory, sizes, reports, authentication, commands, chores)
}
