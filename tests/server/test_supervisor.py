import json
import os
import signal
import smtplib
import socket
import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.running import GTUBE, eventually, mail

FAULTY = """
import asyncio, os, time
from filterd import Manifest, hook

manifest = Manifest(heavy={heavy})

@hook
{prefix}def screen(message):
    if message.subject == "Poison":
        {fault}
"""


def send(site, raw):
    """The reply to the message, or 451 if the connection was lost, as a mail server would take it."""
    try:
        with smtplib.SMTP("127.0.0.1", site.ports["smtp"], local_hostname="client.example") as client:
            client.sendmail("sender@example.net", ["reader@example.org"], raw)
    except smtplib.SMTPResponseException as refusal:
        return refusal.smtp_code
    except (smtplib.SMTPServerDisconnected, ConnectionError):
        return 451
    return 250


def delivered(site, folder=""):
    return [file.read_bytes() for file in (site.folder / "var/mail" / folder / "new").glob("*")]


@pytest.mark.parametrize(
    ("fault", "prefix", "heavy", "first_reply"),
    [
        ("raise ValueError", "", False, 250),
        ("await asyncio.sleep(1e6)", "async ", False, 250),
        ("time.sleep(1e6)", "", False, 451),
        ("while True: pass", "", False, 451),
        ("while True: pass", "", True, 250),
        ("os.abort()", "", False, 451),
        ("await asyncio.sleep(0.01); os._exit(3)", "async ", False, 451),
    ],
)
def test_a_faulty_plugin_loses_no_mail_and_is_named(install, tmp_path, fault, prefix, heavy, first_reply):
    (tmp_path / "faulty.py").write_text(FAULTY.format(fault=fault, prefix=prefix, heavy=heavy))
    site = install(plugin_folders=[str(tmp_path)], plugins={"faulty": {}}, plugin_deadline="0.7s").start()
    assert send(site, mail("Poison", "Poison")) == first_reply
    if heavy:
        eventually(lambda: "hung in plugin faulty" in site.log)
    retry = b"Received: on the retry\r\n" + mail("Poison", "Poison")
    # A worker with a hung thread is still draining, and may put the sender off once more.
    assert eventually(lambda: send(site, retry) == 250) if heavy else send(site, retry) == 250
    assert all(b"failed=faulty" in raw for raw in delivered(site))
    assert "plugin faulty" in site.log
    assert site.log.count("is replaced") == (first_reply == 451 or heavy)


def test_a_reload_drops_no_connection_and_survives_a_bad_config(install):
    site = install().start()
    with smtplib.SMTP("127.0.0.1", site.ports["smtp"], local_hostname="client.example") as held_open:
        site.configure(actions={"reject": 5})
        site.process.send_signal(signal.SIGHUP)
        eventually(lambda: "reloaded the config" in site.log)
        assert held_open.sendmail("sender@example.net", ["reader@example.org"], mail()) == {}
    eventually(lambda: len(site.children()) == 2)
    assert send(site, mail(body=GTUBE)) // 100 == 5
    site.config_file.write_text("actoins: {}")
    site.process.send_signal(signal.SIGHUP)
    eventually(lambda: "did you mean 'actions'" in site.log)
    assert send(site, mail(body=GTUBE)) // 100 == 5


def test_children_are_replaced_and_do_not_outlive_the_supervisor(install):
    site = install().start()
    for child in site.children():
        os.kill(child, signal.SIGKILL)
    eventually(lambda: site.log.count("is replaced") == 2)
    assert send(site, mail()) == 250
    site.process.kill()
    site.process.wait()

    def port_is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", site.ports["smtp"]))

    eventually(port_is_closed)


def test_a_report_junks_the_next_copy_at_once_and_after_a_restart(install, corpus, tmp_path):
    folder = corpus("spamassassin")
    for line in (folder / "index.tsv").read_text().splitlines()[::15]:
        label, path = line.split("\t")
        (tmp_path / label).mkdir(exist_ok=True)
        (tmp_path / label / path.replace("/", "-")).symlink_to(folder / path)
    site = install(workers=2).start()
    site.run("learn", "--spam", tmp_path / "spam", "--ham", tmp_path / "ham")

    def copy(number):
        body = "I wrote a patch for the kernel list, but I think the perl module is wrong. What do you think?"
        return mail(
            "Re: that patch", body, Message_ID=f"<{number}@example.net>", In_Reply_To="<0@example.org>"
        )

    send(site, copy(1))
    site.run("learn", "--spam", "-", stdin=delivered(site)[0])
    for number in range(2, 8):
        send(site, copy(number))
    site.stop()
    send(site.start(), copy(8))
    assert (len(delivered(site)), len(delivered(site, ".Junk"))) == (1, 7)


def test_metrics_add_up_over_workers_and_the_log_can_be_json(install):
    site = install(workers=2, log_format="json").start()
    for number in range(12):
        send(site, mail(f"Number {number}", GTUBE))

    def total(name):
        with urllib.request.urlopen(f"http://127.0.0.1:{site.ports['http']}/metrics") as response:
            families = text_string_to_metric_families(response.read().decode())
        return sum(sample.value for family in families for sample in family.samples if sample.name == name)

    eventually(lambda: total("filterd_messages_total") == total("filterd_scan_seconds_count") == 12)
    assert total("filterd_rule_hits_total") >= 12
    assert total("filterd_plugin_seconds_total") > 0
    events = [json.loads(line) for line in site.log.splitlines() if line.startswith("{")]
    assert [event["verdict"] for event in events if event["event"] == "delivered"] == ["SPAM"] * 12


def test_history_finds_and_explains_a_message(install):
    site = install().start()
    send(site, mail("Wanted \x1b[2J", GTUBE, sender="Wanted@example.com"))
    send(site, mail())
    (line,) = eventually(
        lambda: site.run("history", "--sender", "wanted@", "--since", "1h", "--json").stdout.splitlines()
    )
    scan_id = json.loads(line)["id"]
    assert scan_id.encode() in delivered(site, ".Junk")[0]
    explained = site.run("explain", scan_id).stdout
    assert "gtube" in explained.lower()
    assert "\x1b" not in explained + site.run("history").stdout


def test_compare_lists_where_an_observer_disagrees(install):
    site = install(observe=True).start()
    for raw in (mail("Agreed"), mail("Only ours", GTUBE), mail("Only theirs", X_Spam_Flag="YES")):
        send(site, raw)
    site.stop()
    for paths in ([], [site.folder / "var/mail"]):
        rows = map(json.loads, site.run("compare", "--json", *paths).stdout.splitlines())
        assert {row["subject"]: row["filterd"] for row in rows} == {"Only ours": "SPAM", "Only theirs": "HAM"}


def test_a_busy_port_is_one_clear_line(install):
    site = install()
    with socket.create_server(("127.0.0.1", site.ports["smtp"])):
        done = site.run("serve", check=False)
    assert done.returncode == 1
    assert (
        done.stderr
        == f"filterd: cannot listen for smtp on 127.0.0.1:{site.ports['smtp']}: Address already in use\n"
    )
