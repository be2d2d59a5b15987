import asyncio
import json
import smtplib

import pytest

from filterd.envelope import Envelope
from filterd.errors import FilterdError
from filterd.release import release, unless_released
from filterd.scan import Outcome
from filterd.store import history, labels, quarantine
from tests.running import mail
from tests.sink import DIE, Sink

RULE = "- {name: hold, description: Says holdme, when: {text: {contains: holdme}}, action: quarantine}\n"
RAW = mail("Invoice", "holdme\n.starts with a dot\ncafé")
RECIPIENTS = ("One@example.org", "two@example.org")


@pytest.fixture
def holding(make_filter, tmp_path):
    """Gives a filter and the id of a message that it holds."""

    def make(raw=RAW, door="smtp", **config):
        (tmp_path / "rules.yaml").write_text(RULE)
        spam_filter = make_filter(rules=[tmp_path / "rules.yaml"], **config)
        scan = spam_filter.check(raw, Envelope(sender="", recipients=RECIPIENTS))
        quarantine.hold(spam_filter.site.store, scan, spam_filter.site.config.quarantine)
        history.write(spam_filter.site.store, [history.entry(scan, door, Outcome.HELD)])
        return spam_filter, scan.id

    return make


def taught(site):
    return [(row["label"], row["source"]) for row in labels.listing(site.store, labels.Selection())]


def test_many_releases_at_once_send_the_original_once_as_ham(holding):
    with Sink() as sink:
        spam_filter, scan_id = holding(b"X-Spam-Flag: YES\r\n" + RAW, smtp={"deliver": sink.url})
        site = spam_filter.site

        async def at_once():
            return await asyncio.gather(*(release(site, scan_id) for _ in range(4)), return_exceptions=True)

        assert spam_filter.run(at_once()).count(None) == 1
    (sent,) = sink.messages
    assert (sent.sender, tuple(sent.recipients)) == ("", RECIPIENTS)
    assert sent.data.startswith(b"X-Spam-Status: No, score=0.0") and sent.data.endswith(RAW)
    assert b"X-Spam-Flag" not in sent.data
    assert (taught(site), quarantine.usage(site.store)) == ([("ham", "release")], (0, 0))


@pytest.mark.parametrize(
    ("step", "reply"), [("CONNECT", DIE), ("RCPT", "550 5.1.1 No"), ("DOT", "451 4.3.0 No")]
)
def test_a_failed_release_keeps_the_message_and_teaches_nothing(holding, step, reply):
    with Sink() as sink:
        spam_filter, scan_id = holding(smtp={"deliver": sink.url})
        sink.script[step] = reply
        with pytest.raises(FilterdError, match="still held"):
            spam_filter.run(release(spam_filter.site, scan_id))
        assert (sink.messages, taught(spam_filter.site)) == ([], [])
        sink.script.clear()
        spam_filter.run(release(spam_filter.site, scan_id))
        assert len(sink.messages) == 1


def test_a_retry_goes_only_to_the_recipient_who_was_refused(holding):
    with Sink(lmtp=True) as sink:
        spam_filter, scan_id = holding(smtp={"deliver": sink.url})
        sink.script["DOT"] = lambda recipient: "452 4.2.2 Full" if "two" in recipient else None
        with pytest.raises(
            FilterdError, match=r"to One@example\.org, but is still held for two@example\.org: "
        ):
            spam_filter.run(release(spam_filter.site, scan_id))
        assert taught(spam_filter.site) == [("ham", "release")]
        sink.script.clear()
        spam_filter.run(release(spam_filter.site, scan_id))
    assert [sent.recipients for sent in sink.messages] == [[recipient] for recipient in RECIPIENTS]


def test_mail_from_the_milter_is_not_released_into_the_trial_maildir(holding):
    spam_filter, scan_id = holding(door="milter")
    with pytest.raises(FilterdError, match=r"set smtp\.deliver"):
        spam_filter.run(release(spam_filter.site, scan_id))
    assert quarantine.by_id(spam_filter.site.store, scan_id)


def test_only_the_very_message_passes_and_only_while_it_is_released(holding):
    spam_filter, scan_id = holding()

    def action(raw):
        scan = spam_filter.check(f"X-Filterd-Id: {scan_id}\r\n".encode() + raw)
        return spam_filter.run(unless_released(spam_filter.site, scan)).verdict.mildest.action

    assert action(RAW) == "quarantine"
    quarantine.claim(spam_filter.site.store, scan_id, 60)
    assert (action(RAW), action(RAW + b"more")) == ("accept", "quarantine")


def test_the_commands_list_show_release_and_delete(install):
    site = install(rules=["rules.yaml"])
    (site.folder / "rules.yaml").write_text(RULE)
    with smtplib.SMTP("127.0.0.1", site.start().ports["smtp"]) as client:
        for raw in (mail("Junk \x1b[2J", "holdme"), RAW):
            client.sendmail("sender@example.net", ["reader@example.org"], raw)
    site.kill()
    good, bad = (
        json.loads(line)["id"] for line in site.run("quarantine", "list", "--json").stdout.splitlines()
    )
    shown = site.run("quarantine", "show", bad).stdout
    assert "Says holdme" in shown and "\x1b" not in shown
    assert site.run("quarantine", "show", "--raw", good).stdout == RAW.decode()
    done = site.run("quarantine", "release", "--json", "unknown", good, check=False)
    assert (done.returncode, json.loads(done.stdout)) == (1, {"id": good, "outcome": "released"})
    assert "'unknown' is not held" in done.stderr
    (delivered,) = (site.folder / "var/mail").glob("**/new/*")
    assert b"Subject: Invoice" in delivered.read_bytes() and ".Junk" not in str(delivered)
    site.run("quarantine", "delete", bad)
    assert "Nothing is held" in site.run("quarantine", "list").stderr
