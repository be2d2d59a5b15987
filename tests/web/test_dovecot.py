"""The shipped Dovecot files, in a real Dovecot."""

import smtplib

import pytest

from tests.dovecot import Dovecot
from tests.running import mail
from tests.web.client import taught


@pytest.fixture(scope="module")
def dovecot(program, served):
    with Dovecot(program, served) as server:
        yield server
        assert "Error" not in server.log


@pytest.mark.parametrize(
    ("user", "moves", "label"),
    [
        ("junks", ["Junk"], "spam"),
        ("junks-by-name", ["Spam"], "spam"),
        ("rescues", ["Junk", "INBOX"], "ham"),
        ("archives", ["Junk", "Archive"], "ham"),
        ("deletes", ["Junk", "Trash"], "spam"),
        ("deletes-by-flag", ["Junk", "Rubbish"], "spam"),
        ("deletes-in-german", ["Junk", "Gel&APY-schte Elemente"], "spam"),
        ("sorts-junk", ["Junk", "Junk.Old"], "spam"),
        ("tidies", ["Archive", "Trash", "INBOX"], None),
    ],
)
def test_what_moves_teach(dovecot, served, user, moves, label):
    with dovecot.login(user) as client:
        client.add("INBOX", mail(user))
        for source, target in zip(["INBOX", *moves], moves, strict=False):
            client.move_newest(source, target)
        assert len(client.messages(moves[-1])) == 1
    assert taught(served, f"reporter={user}") == (
        [(user, label, f"{user}@example.org", "http")] if label else []
    )


def test_a_client_that_moves_by_uploading_reports_too(dovecot, served):
    with dovecot.login("uploads") as client:
        client.add("Junk", mail("Uploaded"))
    assert taught(served, "reporter=uploads") == [("Uploaded", "spam", "uploads@example.org", "http")]


def test_flagged_mail_is_filed_in_junk_which_is_no_report(dovecot, served):
    with smtplib.LMTP("127.0.0.1", dovecot.ports["lmtp"]) as lmtp:
        lmtp.sendmail("a@example.net", "filed@example.org", mail("Flagged", X_Spam_Flag="YES"))
        lmtp.sendmail("a@example.net", "filed@example.org", mail("Plain", X_Spam_Status="No, tests=BAYES_00"))
    with dovecot.login("filed@example.org") as client:
        [junked], [kept] = client.messages("Junk"), client.messages("INBOX")
    assert b"Flagged" in junked and b"Plain" in kept
    assert not taught(served, "reporter=filed")


def test_a_move_succeeds_while_filterd_is_down(program, install):
    site = install().start()
    site.stop()
    with Dovecot(program, site) as dovecot, dovecot.login("alice") as client:
        client.add("INBOX", mail())
        client.move_newest("INBOX", "Junk")
        assert (len(client.messages("INBOX")), len(client.messages("Junk"))) == (0, 1)
        assert "curl" in dovecot.log
