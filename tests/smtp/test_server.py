"""The whole server: its recipes with a real Postfix, real mail, signals and load."""

import re
import resource
import signal
import smtplib
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

import filterd
from filterd.smtp.settings import SmtpSettings
from tests.postfix import Postfix
from tests.running import eventually, free_port, mail
from tests.sink import Sink
from tests.smtp.proxy import LUNCH, NO_PLUGINS, Client, without_our_headers

RECIPES = Path(filterd.__file__).parent / "recipes"
MANUAL = Path(__file__).parents[2] / "docs/smtp.md"
AWKWARD = mail(body=f".\n.dot\ncafé\n{'x' * 5000}", Message_Id="<1@example.net>", X_Spam_Flag="YES")
_RECEIVED_LINES = re.compile(rb"\A(?:Received:.*\n(?:[ \t].*\n)*)+")


def follow(recipe, install, ports, **smtp):
    """Starts filterd on a recipe's config, and returns it with the recipe's master.cf."""

    def text(name):
        file = RECIPES / recipe / name
        written = file.read_text() if file.exists() else ""
        return re.sub("|".join(ports), lambda found: ports[found[0]], written)

    config = yaml.safe_load(text("config.yaml").replace("/var/lib/filterd", "state"))
    config["plugins"]["authentication"] = {"enabled": False}  # it would ask the DNS
    config["smtp"] |= smtp
    site = install(**config)
    (site.folder / "rules").mkdir()
    (site.folder / "rules/local.yaml").write_text("- {name: prize, when: {subject: {is: Prize}}, score: 20}")
    return site.start(), text("master.cf")


def connect(site):
    return Client(("127.0.0.1", site.ports["smtp"]))


@pytest.mark.parametrize("recipe", ["postfix-proxy", "postfix-filter"])
def test_a_real_postfix_gets_its_mail_back(program, install, sink, recipe):
    program("postfix", root=True)
    port = free_port()
    ports = {"10025": str(free_port()), "10026": str(free_port()), "smtp inet n": f"127.0.0.1:{port} inet n"}
    users, submission = free_port(), str(free_port())
    site, master = follow(recipe, install, ports, submission=submission)
    option = re.findall(r"`(-o [^`]*:10027[^`]*)`", MANUAL.read_text())[recipe == "postfix-filter"]
    master += f"127.0.0.1:{users} inet n - n - - smtpd {option.replace('10027', submission)}"
    # Only the way out to the sink needs telling: the recipe must keep long lines by itself.
    master += "\nout unix - - n - - smtp -o smtp_line_length_limit=0"
    main = "default_transport = out\nrelay_transport = out"
    with Postfix(sink.port, main=main, master=master, port=port, smtpd=False) as postfix:
        client = smtplib.SMTP("127.0.0.1", port, "client.example.net")
        assert client.docmd("XCLIENT ADDR=192.0.2.7 NAME=client.example.net")[0] == 220
        options = ["BODY=8BITMIME", "SMTPUTF8", "ENVID=aB"], ["NOTIFY=FAILURE"]
        client.sendmail("jörg@example.net", ["a@example.org", "b@example.org"], AWKWARD, *options)
        ham = sink.wait(1)[0]
        client.sendmail("", "a@example.org", mail("Prize"))
        spam = sink.wait(2)[1]
        smtplib.SMTP("127.0.0.1", users, "desk").sendmail("a@example.org", "b@example.net", mail("Prize"))
        assert b"X-Spam" not in sink.wait(3)[2].data and eventually(lambda: "door='submission'" in site.log)
        eventually(lambda: "orig_client=client.example.net[192.0.2.7]" in postfix.log)
        site.stop()
        if recipe == "postfix-proxy":
            assert client.mail("a@example.net")[0] == 250 and client.rcpt("a@example.org")[0] == 451
        else:
            client.sendmail("a@example.net", "a@example.org", LUNCH)
            eventually(lambda: "status=deferred" in postfix.log)
    assert (ham.sender, ham.recipients) == ("jörg@example.net", ["a@example.org", "b@example.org"])
    assert "ENVID=aB" in "".join(ham.commands) and "NOTIFY=FAILURE" in ham.commands[-1]
    assert b"X-Spam-Status: No" in ham.data and b"X-Spam-Flag" not in ham.data
    assert _RECEIVED_LINES.sub(b"", without_our_headers(ham.data)) == without_our_headers(AWKWARD)
    assert spam.sender == "" and b"X-Spam-Flag: YES" in spam.data
    assert site.log.count("client='192.0.2.7'") == 2


def test_the_mx_recipe(install, sink):
    port = free_port()
    follow("mx", install, {"0.0.0.0:25": f"127.0.0.1:{port}", "10026": str(sink.port)})
    client = Client(("127.0.0.1", port))
    assert (client.send("a@example.org")[:3], client.send("a@example.net")[:3]) == ("250", "550")


def test_a_postfix_behind_the_mx_does_not_take_strangers_for_local(program, proxy, sink):
    program("postfix", root=True)
    main = "smtpd_authorized_xforward_hosts = 127.0.0.1\nlocal_header_rewrite_clients = permit_mynetworks"
    raw = b"To: undisclosed\r\n\r\nHello\r\n"
    with Postfix(sink.port, main=main) as postfix:
        running = proxy(mode="mx", domains=["example.org"], deliver=f"smtp://127.0.0.1:{postfix.port}")
        assert running.connect().send(raw=raw)[:3] == "250"
        assert sink.wait(1)[0].data.endswith(raw)


def test_the_manual_quotes_the_recipes_and_names_every_setting():
    manual = MANUAL.read_text()
    files = [
        file for name in ("postfix-proxy", "postfix-filter", "mx") for file in (RECIPES / name).iterdir()
    ]
    assert [file for file in files if file.read_text() not in manual] == []
    assert [name for name in SmtpSettings.__struct_fields__ if f"| `{name}` |" not in manual] == []


def test_the_command_printed_at_the_start_delivers(program, install):
    program("curl")
    site = install(plugins=NO_PLUGINS).start()
    subprocess.run(re.search("Try it with: (printf .*)", site.log)[1], shell=True, check=True)
    assert len(list(site.folder.glob("var/mail/new/*"))) == 1
    assert f"filterd learn --config {site.config_file} --spam" in site.log


def test_a_whole_corpus_passes_unchanged(corpus, install, sink):
    folder = corpus("spamassassin")
    site = install(smtp={"deliver": sink.url}).start()
    client = connect(site)
    rows = (folder / "index.tsv").read_text().splitlines()
    for row in rows:
        raw = (folder / row.split("\t")[1]).read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        raw += b"" if raw.endswith(b"\r\n") else b"\r\n"
        assert client.send(raw=raw)[:3] == "250", row
        expected = re.sub(rb"\r(?!\n)", b"\r\n", raw)
        assert without_our_headers(sink.messages.pop().data) == without_our_headers(expected), row
    assert site.log.count(" delivered ") == len(rows) == 6046


def test_a_reload_keeps_connections_and_sigterm_finishes_the_mail_in_flight(install, sink):
    site = install(smtp={"deliver": sink.url}, plugins=NO_PLUGINS).start()
    old = connect(site)
    site.process.send_signal(signal.SIGHUP)
    eventually(lambda: "reloaded" in site.log)
    idle, busy = connect(site), connect(site)
    assert old.send()[:3] == "250"
    assert busy.begin()[:3] == "354"
    site.process.terminate()
    assert idle.reply()[:3] == old.reply()[:3] == "421"
    assert busy.ask("Subject: late\r\n.")[:3] == "250"
    assert (site.process.wait(20), len(sink.messages)) == (0, 2)


def test_a_socket_file_outlives_a_worker(install, sink, tmp_path):
    site = install(smtp={"listen": f"unix:{tmp_path}/in", "deliver": sink.url}, plugins=NO_PLUGINS).start()
    before = set(site.children())
    site.process.send_signal(signal.SIGHUP)
    eventually(lambda: not before & set(site.children()))
    assert Client(f"{tmp_path}/in").send()[:3] == "250"


def test_idle_connections_and_huge_uploads_leave_room_for_small_mail(install):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with Sink() as sink:
        site = install(smtp={"deliver": sink.url}, plugins=NO_PLUGINS).start()
        clients, megabyte = [connect(site) for _ in range(1011)], (b"x" * 1022 + b"\r\n") * 1024
        peak_before = peak_memory(site)

        def upload(client):
            client.begin()
            for _ in range(49):
                client.socket.sendall(megabyte)

        with ThreadPoolExecutor(10) as threads:
            list(threads.map(upload, clients[:10]))
        assert clients[10].send()[:3] == "250"
        assert peak_memory(site) - peak_before < 100 << 20
        assert clients[0].ask(".")[:3] == "250" and sink.messages[1].data.endswith(megabyte * 49)
        for client in clients:
            client.close()


def peak_memory(site):
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in site.children()]
    return sum(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10 for status in statuses)
