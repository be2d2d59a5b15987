"""Reports that arrive with the mail, through the running server."""

import smtplib
from email import message_from_bytes, policy
from email.message import EmailMessage

import pytest

from tests.dovecot import Dovecot
from tests.postfix import Postfix
from tests.running import Installation, eventually, free_port, mail
from tests.sink import Sink
from tests.web.client import TOKEN, ask, labels, taught

USERS = {"domain": "example.org", "aliases": {"info": "alice"}}
PITCH = (
    "Our agency has reviewed your website and found several issues that keep it off the first page. "
    "We can triple your visitors within a month. May I send you a proposal and a price list?"
)


def send(port, recipient, raw, sender="sender@example.net"):
    with smtplib.SMTP("127.0.0.1", port, timeout=60) as client:
        client.sendmail(sender, [recipient], raw)


def test_after_a_move_to_junk_the_next_copy_lands_in_junk(program, install, tmp_path):
    program("postfix", root=True)
    back = free_port()
    site = install(http={"token": TOKEN}, smtp={"deliver": f"smtp://127.0.0.1:{back}"}, users=USERS).start()
    with Dovecot(program, site) as dovecot:
        main = (
            f"smtpd_proxy_filter = 127.0.0.1:{site.ports['smtp']}\n"
            f"relay_transport = lmtp:inet:127.0.0.1:{dovecot.ports['lmtp']}\n"
            "virtual_alias_maps = inline:{info@example.org=alice@example.org}\n"
        )
        master = f"127.0.0.1:{back} inet n - n - - smtpd -o smtpd_proxy_filter=\n"
        with (
            Postfix(free_port(), main=main, master=master) as postfix,
            dovecot.login("alice@example.org") as alice,
        ):
            send(postfix.port, "info@example.org", mail("Your website", PITCH, Message_ID="<1@example.net>"))
            [first] = eventually(lambda: alice.messages("INBOX"))
            scan_id = message_from_bytes(first)["X-Filterd-Id"]
            alice.move_newest("INBOX", "Junk")
            [label] = labels(site)
            assert (label["label"], label["reporter"]) == ("spam", "alice@example.org")
            assert label["id"] == scan_id

            send(postfix.port, "info@example.org", mail("Your website", PITCH, Message_ID="<2@example.net>"))
            eventually(lambda: len(alice.messages("Junk") + alice.messages("INBOX")) == 2)
            assert not alice.messages("INBOX")

            alice.move_newest("Junk", "Trash")
            assert labels(site) == [label]
            alice.move_newest("Junk", "INBOX")
            assert taught(site) == [("Your website", "ham", "alice@example.org", "http")]


@pytest.fixture(scope="module")
def sink():
    with Sink() as server:
        yield server


@pytest.fixture(scope="module")
def site(tmp_path_factory, sink):
    submission = free_port()
    site = Installation(
        tmp_path_factory.mktemp("mailed"),
        http={"token": TOKEN},
        smtp={"deliver": sink.url, "submission": f"127.0.0.1:{submission}"},
        users=USERS,
        reports={"spam": ["spam@example.org"], "ham": ["ham@example.org"], "traps": ["trap@example.org"]},
    )
    site.ports["submission"] = submission
    yield site.start()
    site.stop()


def forwarded(raw):
    cover = EmailMessage(policy.SMTP)
    cover.set_content("Please look at this.")
    cover.add_attachment(message_from_bytes(raw, policy=policy.SMTP))
    return cover.as_bytes()


def test_a_local_user_reports_by_forwarding(site, sink):
    send(site.ports["smtp"], "bob@example.org", mail("Forwarded", PITCH))
    passed_on = len(sink.messages)
    for label in "spam", "ham":
        send(
            site.ports["submission"],
            f"{label}@example.org",
            forwarded(sink.messages[-1].data),
            "bob@example.org",
        )
        assert taught(site, "reporter=bob") == [("Forwarded", label, "bob@example.org", "mail")]
    assert labels(site, "reporter=bob")[0]["id"] and len(sink.messages) == passed_on


def test_a_report_with_nothing_attached_is_refused(site):
    with pytest.raises(smtplib.SMTPDataError, match=r"\(5.*as an attachment"):
        send(site.ports["submission"], "spam@example.org", mail(), "bob@example.org")


def test_a_forged_local_sender_reports_nothing(site):
    send(site.ports["smtp"], "ham@example.org", forwarded(mail("Forged")), "carol@example.org")
    assert not taught(site, "reporter=carol")


def test_a_reply_labels_the_original_as_ham(site):
    send(site.ports["smtp"], "info@example.org", mail("Question", Message_ID="<q@example.net>"))
    reply = mail("Re: Question", "Yes.", "alice@example.org", In_Reply_To="<q@example.net>")
    send(site.ports["submission"], "sender@example.net", reply, "alice@example.org")
    expected = [("Question", "ham", "alice@example.org", "answered")]
    assert eventually(lambda: taught(site, "reporter=alice")) == expected


def test_a_trap_labels_real_mail_but_no_trial_and_a_person_outranks_it(site):
    def trapped():
        return [row[:2] for row in taught(site) if row[0].startswith("Trap")]

    ask(site, "POST", "/api/check?recipient=trap@example.org", mail("Trap trial"))
    ask(site, "POST", "/checkv2", mail("Trap trial"), {"Deliver-To": "trap@example.org"})
    ask(site, "POST", "/learnham", mail("Trap known"))
    for subject in "Trap known", "Trap real":
        ask(site, "POST", "/checkv2", mail(subject), {"Rcpt": "trap@example.org"})
    eventually(lambda: ("Trap real", "spam") in trapped())
    assert trapped() == [("Trap known", "ham"), ("Trap real", "spam")]
