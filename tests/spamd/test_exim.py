"""The Exim recipe in a real Exim, which talks SMTP on a pipe and only queues: it never uses the network."""

import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.conftest import unavailable
from tests.doors import dictated, header, recipe
from tests.running import free_port, mail
from tests.test_docs import PAGES

CONFIG = """\
primary_hostname = mx.example.org
spool_directory = {folder}
log_file_path = {folder}/%slog
keep_environment =
tls_advertise_hosts =
queue_only
acl_smtp_rcpt = accept add_header = :at_start:X-Early: above Received
acl_smtp_data = check_data
{main}
begin acl
check_data:
{data}
  accept logwrite = score=$spam_score action=$spam_action
{acl}
"""


@pytest.fixture
def exim(program):
    """Sends a message. Gives the reply to its end, the queued message and Exim's log."""
    path = program("exim4", root=True)
    if "Debian-exim" not in (user.pw_name for user in pwd.getpwall()):
        unavailable("needs the user Debian-exim")
    folder = Path(tempfile.mkdtemp(prefix="exim-"))  # Exim's user cannot enter pytest's
    shutil.chown(folder, "Debian-exim")

    def run(*options, stdin=b""):
        return subprocess.run(
            [path, "-C", folder / "conf", *options], input=stdin, capture_output=True
        ).stdout

    def send(server, raw, *options, sender="sender@example.net", data_acl=None, address=None):
        text = recipe("exim", "exim.conf").replace("10783", str(server))
        _, main, data, acl = re.split(r"(?m)^# \d\..*", text)
        main = address or main
        (folder / "conf").write_text(CONFIG.format(folder=folder, main=main, data=data_acl or data, acl=acl))
        recipients = "RCPT TO:<ann@example.org>\r\nRCPT TO:<bob@example.org>\r\n"
        commands = f"EHLO helo.example.net\r\nMAIL FROM:<{sender}>\r\n{recipients}DATA\r\n".encode()
        client = "-oMa", "192.0.2.7", "-oMs", "mail.example.net"
        reply = (
            run("-bs", *client, *options, stdin=commands + raw + b".\r\nQUIT\r\n").decode().splitlines()[-2]
        )
        queued = run("-Mvc", reply.partition("id=")[2]) if reply.startswith("250") else None
        return reply, queued, (folder / "mainlog").read_text()

    yield send
    shutil.rmtree(folder)


def test_the_recipe_stamps_mail_and_drops_forged_headers(spamd, exim):
    _, queued, log = exim(spamd.port, mail("junk", X_Spam_Status="No", X_Filterd_Id="forged"))
    assert "score=7.2 action=reject" in log
    ours = queued.partition(b"Received: ")[0]
    assert header(queued, "X-Spam-Status") == ["Yes, score=7.2 required=5.0 tests=JUNK"]
    assert header(ours, "X-Spam-Flag") == ["YES"]
    assert header(ours, "X-Filterd-Id")[0] in spamd.log
    recipients = "['ann@example.org', 'bob@example.org']"
    client = "192.0.2.7 mail.example.net helo.example.net"
    assert header(ours, "X-Seen") == [f"'sender@example.net' {recipients} {client} None"]
    assert b"forged" not in queued and b"Asked for" not in queued


def test_a_bounce_that_is_nearly_junk_for_one_recipient_is_not_spam(spamd, exim):
    _, queued, log = exim(spamd.port, mail("nearly:ann junk:bob", X_Spam_Flag="YES"), sender="")
    assert "score=4.9 action=no action" in log
    assert header(queued, "X-Spam-Flag") == []
    assert header(queued, "X-Seen")[0].startswith("'' ")


def test_a_user_who_logged_in_is_not_scanned(spamd, exim):
    assert b"X-Spam" not in exim(spamd.port, mail("junk"), "-oMaa", "plain")[1]


def test_exim_defers_when_there_is_no_verdict(spamd, exim):
    assert exim(spamd.port, mail("crash"))[0].startswith("451 ")
    assert exim(free_port(), mail())[0].startswith("451 ")


@pytest.mark.parametrize("variant", ["", " variant=rspamd"])
def test_an_existing_spam_condition_works_unchanged(spamd, exim, variant):
    acl = "  deny spam = nobody\n    message = Scored $spam_score\n  warn add_header = X-Report: $spam_report"
    assert exim(f"{spamd.port}{variant}", mail("junk"), data_acl=acl)[0] == "550 Scored 7.2"
    report = header(exim(f"{spamd.port}{variant}", mail("nearly"), data_acl=acl)[1], "X-Report")[0]
    assert "NEARLY (+5.0): Asked for" in report
    assert "'bob@example.org'] 192.0.2.7 mail.example.net helo.example.net" in report


def test_the_manuals_lines_run_an_observer_beside_the_current_filter(spamd, exim, tmp_path):
    address, ask = re.search(r"(spamd_address = .*)\n```\n\n```\n([^`]*)", PAGES["migrating.md"]).groups()
    acl = f"  warn spam = nobody:true\n    add_header = X-Current: $spam_score\n{ask}"

    def queued(port):
        both = address.replace("10783", str(port)).replace(" 783", f" {spamd.port}")
        return exim(port, mail("junk"), data_acl=acl, address=both)[1]

    with dictated(tmp_path, "exim", observe=True) as observer:
        watched = queued(observer.port)
    assert header(watched, "X-Filterd-Status")[0].startswith("Yes")
    assert header(watched, "X-Current") == header(queued(observer.port), "X-Current") == ["7.2"]
