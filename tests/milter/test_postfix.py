"""The milter recipe behind a real Postfix."""

import hashlib
import re
import smtplib
from contextlib import contextmanager
from email.message import EmailMessage
from email.parser import BytesParser
from typing import NamedTuple

import pytest
from sqlalchemy import select

from filterd.config import load_config
from filterd.store import schema
from filterd.store.database import Store
from filterd.store.packing import unpack
from tests.doors import dictated, header, recipe
from tests.postfix import Postfix
from tests.running import Installation, eventually, free_port, mail
from tests.sink import Sink
from tests.test_docs import PAGES

ANN, BOB = "ann@example.org", "bob@example.org"


def main_cf(port):
    return recipe("postfix-milter", "main.cf").replace(":10027", f":{port}")


class System(NamedTuple):
    site: Installation
    postfix: Postfix
    sink: Sink

    @contextmanager
    def client(self, login="[UNAVAILABLE]"):
        with smtplib.SMTP("127.0.0.1", self.postfix.port, local_hostname="helo.example.net") as client:
            assert client.docmd(f"XCLIENT ADDR=192.0.2.7 NAME=mail.example.net LOGIN={login}")[0] == 220
            yield client

    def deliver(self, raw, recipients=(ANN,), sender="sender@example.net", **client):
        with self.client(**client) as smtp:
            smtp.command_encoding = "utf-8"
            smtp.sendmail(sender, recipients, raw, [] if sender.isascii() else ["SMTPUTF8"])
        eventually(lambda: self.sink.messages)
        return self.sink.messages.pop()

    def refusal(self, raw, recipients=(ANN,), **client):
        with self.client(**client) as smtp, pytest.raises(smtplib.SMTPDataError) as refused:
            smtp.sendmail("sender@example.net", recipients, raw)
        return f"{refused.value.smtp_code} {refused.value.smtp_error.decode()}"

    def discarded(self, raw, recipients, **client):
        before = self.postfix.log.count("milter-discard")
        with self.client(**client) as smtp:
            smtp.sendmail("sender@example.net", recipients, raw)
        return eventually(lambda: self.postfix.log.count("milter-discard") > before)

    def held(self, subject):
        store = Store(load_config(self.site.config_file))
        with store.transaction() as connection:
            query = select(schema.quarantine.c.packed).where(schema.quarantine.c.subject == subject)
            messages = [unpack(packed)[0] for packed in connection.scalars(query)]
        store.close()
        return [(message.raw, message.envelope.recipients) for message in messages]


@pytest.fixture(scope="module")
def system(program, tmp_path_factory):
    program("postfix", root=True)
    back = free_port()
    listener = re.search(r"127.0.0.1:10026 inet.*", PAGES["milter-and-spamd.md"])[0].replace(
        "10026", str(back)
    )
    smtp = {"listen": None, "max_size": "1 MB", "deliver": f"smtp://127.0.0.1:{back}"}
    more = {"smtp": smtp, "reports": {"spam": ["spam@example.org"]}, "quarantine": {"max_size": "20 KB"}}
    with (
        dictated(tmp_path_factory.mktemp("milter"), "postfix-milter", **more) as site,
        Sink() as sink,
        Postfix(sink.port, main=main_cf(site.port), master=listener) as postfix,
    ):
        yield System(site, postfix, sink)
        assert not sink.messages


def test_the_scan_sees_the_very_bytes_and_envelope_and_our_headers_go_on_top(system):
    odd = b"X-Tight:none\r\nX-Wide:   three \r\nX-Folded:\r\n\ta\r\n  b\r\nX-Empty:\r\nX-Latin: caf\xe9\r\n"
    raw = odd + mail("junk", ".dot\n" + "A long body.  \n" * 20_000)
    data = system.deliver(raw, sender="józef@example.net").data
    assert data.startswith(b"X-Spam-Status: Yes, score=7.2 required=5.0 tests=JUNK\r\nX-Spam-Flag: YES\r\n")
    assert data.endswith(raw)
    assert header(data, "X-Digest") == [hashlib.md5(raw).hexdigest()]
    seen, queue_id = header(data, "X-Seen")[0].rsplit(" ", 1)
    assert seen == rf"'j\xf3zef@example.net' ['{ANN}'] 192.0.2.7 mail.example.net helo.example.net"
    assert f"id {queue_id}" in header(data, "Received")[0]
    eventually(lambda: header(data, "X-Filterd-Id")[0] in system.site.run("history", "--id", queue_id).stdout)


def test_forged_headers_go_and_only_they(system):
    forged = (
        b"X-Spam-Flag: YES\r\nx-spam-flag : YES\r\nX-Seen: kept\r\nX-Seen: forged\r\nX-Seen: kept too\r\n"
    )
    data = system.deliver(
        forged + b"X-Spam-Status: Yes,\r\n really\r\nX-SPAM-FLAG:\r\n" + mail(), sender=""
    ).data
    assert data.endswith(b"X-Seen: kept\r\nX-Seen: kept too\r\n" + mail())
    assert header(data, "X-Spam-Status") == ["No, score=0.0 required=5.0 tests=none"]
    assert b"x-spam-flag" not in data.lower()
    assert header(data, "X-Seen")[0].startswith("'' ")


def test_the_subject_is_tagged_once(system):
    assert b"\r\nSubject: [SPAM] tag\r\n folded\r\n" in system.deliver(mail("tag\n folded")).data
    assert header(system.deliver(mail("[SPAM] tag")).data, "Subject") == ["[SPAM] tag"]


def test_it_rejects_only_if_every_recipient_does(system):
    assert system.refusal(mail("refuse"), [ANN, BOB]).startswith("550 5.7.1 Refused as spam, id ")
    sent = system.deliver(mail("refuse:ann junk:bob"), [ANN, BOB])
    assert sent.recipients == [ANN, BOB]
    assert "score=7.2" in header(sent.data, "X-Spam-Status")[0]


@pytest.mark.parametrize("subject", ["hold", "hold:ann refuse:bob"])
def test_held_mail_is_stored_and_then_discarded(system, subject):
    assert system.discarded(mail(subject), [ANN, BOB])
    assert system.held(subject) == [(mail(subject), (ANN, BOB))]


def test_mail_held_for_one_recipient_goes_to_the_other(system):
    sent = system.deliver(mail("hold:ann"), ["Ann+x@Example.org", BOB])
    assert (sent.recipients, header(sent.data, "X-Spam-Flag")) == ([BOB], [])
    assert system.held("hold:ann") == [(mail("hold:ann"), ("Ann+x@Example.org",))]


def test_released_mail_reaches_its_recipient_with_its_own_bytes(system):
    assert system.discarded(mail("hold awhile"), [ANN])
    held_id = re.findall(r" held id='(\w+)'", system.site.log)[-1]
    system.site.run("quarantine", "release", held_id)
    eventually(lambda: system.sink.messages)
    sent = system.sink.messages.pop()
    assert sent.recipients == [ANN] and sent.data.endswith(mail("hold awhile"))
    assert (header(sent.data, "X-Spam-Flag"), system.held("hold awhile")) == ([], [])


def test_a_full_quarantine_or_a_failed_scan_defers(system):
    noise = "\n".join(hashlib.md5(b"%d" % number).hexdigest() for number in range(5000))
    assert system.refusal(mail("hold", noise)).startswith("451 ")
    assert "the quarantine is full" in system.site.log
    assert system.refusal(mail("crash")).startswith("451 ")


@pytest.mark.parametrize("subject", ["hold big", "refuse big"])
def test_mail_past_the_size_limit_is_delivered_whole(system, subject):
    raw = mail(subject, "Two megabytes of it.\n" * 100_000)
    data = system.deliver(raw).data
    assert data.endswith(raw.partition(b"\r\n\r\n")[2])
    assert (header(data, "X-Spam-Flag"), system.held(subject)) == (["YES"], [])


def test_a_user_who_logged_in_is_not_judged_and_can_report(system):
    data = system.deliver(mail("refuse", X_Spam_Flag="YES"), login="bob").data
    assert data.endswith(mail("refuse")) and b"X-Spam" not in data
    report = EmailMessage()
    report.add_attachment(BytesParser().parsebytes(mail("Reported pills")))
    assert system.discarded(report.as_string(), ["spam@example.org"], login="bob")
    assert "Reported pills" in system.site.run("labels", "list").stdout
    assert "550 5.6.0 forward the" in system.refusal(mail(), ["spam@example.org"], login="bob")
    assert system.deliver(report.as_string(), ["spam@example.org"]).recipients == ["spam@example.org"]


def test_one_connection_carries_many_messages(system):
    with system.client() as client:
        client.sendmail("a@example.net", [ANN], mail("junk"))
        client.mail("b@example.net")
        client.rcpt("abandoned@example.org")
        client.rset()
        with pytest.raises(smtplib.SMTPDataError):
            client.sendmail("c@example.net", [ANN], mail("refuse"))
        client.sendmail("d@example.net", [BOB], mail())
    first, last = sorted(system.sink.wait(2))
    system.sink.messages.clear()
    assert (header(first.data, "X-Spam-Flag"), header(last.data, "X-Spam-Flag")) == (["YES"], [])
    assert header(last.data, "X-Seen")[0].startswith(f"'d@example.net' ['{BOB}'] 192.0.2.7")


def test_postfix_defers_while_filterd_is_away(program):
    program("postfix", root=True)
    with (
        Postfix(free_port(), main=main_cf(free_port())) as postfix,
        smtplib.SMTP("127.0.0.1", postfix.port, local_hostname="helo.example.net") as client,
    ):
        client.ehlo()
        assert client.mail("sender@example.net")[0] == 451
