"""Several real nodes on one PostgreSQL database."""

# ruff: noqa: F811  (fixtures are imported)

import json
import os
import smtplib
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from filterd.config import load_config
from filterd.learning.model import LIVE
from filterd.store import labels
from filterd.store.database import Store
from filterd.store.nodes import Node
from tests.postgres import PASSWORD, PROGRAMS, Postgres, own_postgres, postgres  # noqa: F401
from tests.running import COMMAND, GTUBE, Installation, eventually, mail
from tests.web.client import ADMIN, TOKEN, ask, call

NODE = {"http": {"token": TOKEN}, "plugins": {"authentication": False}}
PROBES = [mail("Probe", text) for text in ("cheap pills 3 now", "agenda 4 for the meeting", "cheap meeting")]


def example(number):
    text = f"cheap pills {number} order now" if number % 2 else f"agenda {number} for the meeting"
    return "/learnspam" if number % 2 else "/learnham", mail(f"Number {number}", text)


def nodes_of(server, url):
    return {node.name: node for node in map(Node._make, server.sql("SELECT * FROM nodes", url))}


def agreed(server, url, names, applied):
    """Waits until those nodes have one model, and returns the leader's name."""

    def leader():
        nodes = [node for name, node in nodes_of(server, url).items() if name in names]
        models = {node.model for node in nodes}
        is_current = len(nodes) == len(names) and all(
            node.applied == applied and node.model for node in nodes
        )
        return is_current and len(models) == 1 and [node.name for node in nodes if node.leads]

    [name] = eventually(leader, 60)
    return name


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


class Host(Installation):
    """A node in a network namespace."""

    def __init__(self, folder, namespace, **config):
        super().__init__(folder, **config)
        self.inside = ["ip", "netns", "exec", namespace]

    def start(self):
        with self.log_file.open("wb") as log:
            command = [*self.inside, *COMMAND, "serve", "--config", self.config_file]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)

    def post(self, path, body):
        url = f"http://127.0.0.1:{self.ports['http']}{path}"
        curl = ["curl", "-s", "--noproxy", "*", "-H", f"Password: {TOKEN}", "--data-binary", "@-", url]
        return json.loads(subprocess.check_output([*self.inside, *curl], input=body))

    def teach(self, numbers):
        for number in numbers:
            assert self.post(*example(number))["success"]

    def scores(self):
        return [self.post("/checkv2", probe)["score"] for probe in PROBES]


@pytest.fixture
def network(program, tmp_path):
    """A database and three nodes, each in a namespace of its own, with a cable from each node to it."""
    for name in ("ip", "curl", str(PROGRAMS / "initdb")):
        program(name, root=True)
    with ExitStack() as undo:
        hub, *spaces = [f"filterd-{os.getpid()}-{name}" for name in ("db", "a", "b", "c")]
        for space in (hub, *spaces):
            ip(f"netns add {space}")
            undo.callback(ip, f"netns delete {space}")
            ip(f"-n {space} link set lo up")
        server = undo.enter_context(Postgres("*", ["ip", "netns", "exec", hub]))
        url, hosts = server.new_database("HOST"), {}
        for number, space in enumerate(spaces):
            ip(f"-n {hub} link add to{number} type veth peer name cable netns {space}")
            for where, device, end in ((hub, f"to{number}", 1), (space, "cable", 2)):
                ip(f"-n {where} address add 192.0.2.{4 * number + end}/30 dev {device}")
                ip(f"-n {where} link set {device} up")
            own_url = url.replace("HOST", f"192.0.2.{4 * number + 1}")
            hosts[space] = Host(tmp_path / space, space, hostname=space, database=own_url, **NODE)
            undo.callback(hosts[space].stop)
        yield server, url, hosts


def test_three_nodes_score_alike_after_a_failover_and_a_database_restart(network):
    server, url, hosts = network
    for host in hosts.values():
        host.start()
    eventually(lambda: all("is ready" in host.log for host in hosts.values()), 90)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(Host.teach, hosts.values(), [range(first, 30, 3) for first in range(3)]))
    first = agreed(server, url, hosts, 30)
    early = hosts[first].scores()

    ip(f"-n {first} link set cable down")  # the database hears nothing of it, as when a machine dies
    hosts[first].kill()
    survivors = {name: host for name, host in hosts.items() if name != first}
    one, other = survivors.values()
    one.teach(range(30, 40))
    assert agreed(server, url, survivors, 40) != first

    server.stop()
    server.start()
    other.teach(range(40, 50))
    ip(f"-n {first} link set cable up")
    hosts[first].start()
    agreed(server, url, hosts, 50)
    scores = [host.scores() for host in hosts.values()]
    assert scores[0] == scores[1] == scores[2] != early
    assert server.sql("SELECT count(*) FROM labels", url) == [(50,)]

    assert not any("Traceback" in host.log for host in hosts.values())

    models = {node.model for node in nodes_of(server, url).values()}
    server.sql("UPDATE log_state SET revision = revision + 1, urgent_revision = revision + 1", url)
    eventually(lambda: not models & {node.model for node in nodes_of(server, url).values()})
    agreed(server, url, hosts, 50)
    assert one.scores() == scores[0], "a clean replay differs, so a label was lost or applied twice"


def test_the_leaders_snapshot_carries_what_the_log_has_dropped(install, postgres, make_filter):
    url = postgres.new_database()
    leader = install(database=url, hostname="old", **NODE).start()
    for number in range(6):
        ask(leader, "POST", *example(number))
    with closing(Store(load_config(leader.config_file))) as store:
        labels.trim(store, 1)
    follower = install(database=url, hostname="new", **NODE).start()
    assert agreed(postgres, url, ["old", "new"], 6) == "old"
    scores = [ask(node, "POST", "/checkv2", example(1)[1])["score"] for node in (leader, follower)]
    assert scores[0] == scores[1]

    newcomer = make_filter(database=url, plugins=NODE["plugins"])
    assert newcomer.check(example(1)[1]).verdict.mildest.score == pytest.approx(scores[0], abs=0.05)
    assert scores[0] != make_filter(state=leader.folder / "blank").check(example(1)[1]).verdict.mildest.score


def test_a_damaged_snapshot_is_passed_over(install, postgres, make_filter):
    url = postgres.new_database()
    ask(install(database=url, **NODE).start(), "POST", *example(1))
    eventually(lambda: postgres.sql("SELECT 1 FROM snapshot", url))
    postgres.sql("UPDATE snapshot SET packed = substring(packed FOR length(packed) - 9)", url)
    assert make_filter(database=url, plugins=NODE["plugins"]).site.model().applied == 1


def send(node, raw):
    with smtplib.SMTP("127.0.0.1", node.ports["smtp"], "client.example.net") as client:
        try:
            client.sendmail("sender@example.net", ["reader@example.org"], raw)
        except smtplib.SMTPDataError as refusal:
            return refusal.smtp_code
    return 250


@pytest.mark.parametrize("how", ["stopped", "frozen"])
def test_a_node_starts_and_filters_while_the_database_is_away(install, own_postgres, how):
    url = own_postgres.new_database()
    node = install(database=url, actions={"quarantine": 50}, **NODE)
    node.run("learn", "--spam", "-", stdin=example(1)[1])
    learned = (node.folder / "var/state" / LIVE).read_bytes()
    with ExitStack() as away:
        if how == "frozen":
            away.enter_context(own_postgres.frozen())
        else:
            own_postgres.stop()
            away.callback(own_postgres.start)
        node.start()
        assert (send(node, mail()), send(node, mail(body=GTUBE))) == (250, 451)
        status, answer = call(node, "POST", *example(2), ADMIN)
        assert (status, "the database postgresql://127.0.0.1" in answer["error"]) == (503, True)
        assert "HAM" in node.run("check", "-", stdin=mail()).stdout
        assert (node.folder / "var/state" / LIVE).read_bytes() == learned
    eventually(lambda: len(own_postgres.sql("SELECT id FROM history", url)) == 2)
    ask(node, "POST", *example(2))
    assert send(node, mail(body=GTUBE)) == 250
    assert PASSWORD not in node.log and "Traceback" not in node.log
