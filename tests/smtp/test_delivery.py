"""The side that faces the next hop, and what becomes of each verdict."""

import mailbox
import shutil
import time

import pytest
from sqlalchemy import select

from filterd.envelope import Envelope
from filterd.errors import FilterdError
from filterd.smtp import hop
from filterd.store import labels
from filterd.store.schema import quarantine
from tests.running import eventually, free_port, mail
from tests.sink import DIE, GARBLE, STALL, Sink
from tests.smtp.proxy import LUNCH, without_our_headers

HARSH = {"actions": {"tag": 6, "quarantine": 10, "reject": 20}}
FAULTS = [STALL, DIE, GARBLE, "421 4.3.2 Going down", "451 4.3.0 Later", "334 Eh?"]


def copies(sink):
    return {(*sent.recipients, b"X-Spam-Flag: YES" in sent.data) for sent in sink.messages}


@pytest.mark.parametrize("step", ["CONNECT", "EHLO", "MAIL", "RCPT", "DATA", "DOT"])
def test_a_failing_hop_defers_and_the_next_try_works(proxy, sink, step):
    client = proxy(deliver_timeout=1).connect()
    for fault in FAULTS:
        sink.script[step] = fault
        sink.drop_connections()
        assert (fault, client.send()[:3]) == (fault, "451")
    sink.script.clear()
    assert (client.send()[:3], len(sink.messages)) == ("250", 1)


@pytest.mark.parametrize(
    "script",
    [
        {"CONNECT": "554 No service"},
        {"MAIL": "530 5.7.0 Log in first"},
        {"DATA": "250 2.0.0 Ok"},
        {"DATA": "354 Go on\r\n250 2.0.0 Too early", "DOT": DIE},
        {"DOT": "500 5.5.2 What?"},
    ],
    ids=str,
)
def test_a_confused_hop_neither_takes_nor_bounces_mail(proxy, sink, script):
    sink.script = script
    assert proxy().connect().send()[:3] == "451"


def test_with_the_hop_down_not_even_a_pipelined_data_gets_a_5xx(proxy):
    client = proxy(deliver=f"smtp://127.0.0.1:{free_port()}").connect()
    client.socket.sendall(b"MAIL FROM:<a@b>\r\nRCPT TO:<c@d>\r\nDATA\r\n")
    assert [client.reply()[:3] for _ in range(3)] == ["250", "451", "451"]


def test_a_fault_of_ours_defers_and_tells_the_sender_nothing(proxy, sink, monkeypatch):
    client = (running := proxy()).connect()
    for method in ("takes", "scan", "keep"):
        with monkeypatch.context() as patch:
            patch.setattr(running.service, method, None)
            assert client.send() == "451 4.3.0 Local error, try again later"
    assert (client.send()[:3], len(sink.messages)) == ("250", 1)


@pytest.mark.parametrize("mode", ["proxy", "filter"])
def test_the_hop_s_refusals_are_passed_on(proxy, sink, mode):
    client = proxy(mode=mode).connect()
    sink.script["RCPT"] = {
        "TO:<gone@b>": "550-5.1.1 No\r\n550 5.1.1 sü\ruser",
        "TO:<full@b>": "452 4.2.2 Full",
    }.get
    replies = [
        client.ask(line)
        for line in ("MAIL FROM:<a@b>", "RCPT TO:<gone@b>", "RCPT TO:<c@b>", "RCPT TO:<full@b>")
    ]
    assert replies[1:] == ["550-5.1.1 No\n550 5.1.1 s??user", "250 2.0.0 Ok", "452 4.2.2 Full"]
    assert (client.ask("DATA")[:3], client.ask(".")[:3], sink.messages[0].recipients) == (
        "354",
        "250",
        ["c@b"],
    )
    for step in ("MAIL", "DATA", "DOT"):
        sink.script = {step: "554 5.7.1 Not here"}
        assert client.send() == "554 5.7.1 Not here"


def test_a_refused_sender_costs_the_hop_one_connection(proxy, sink):
    sink.script["MAIL"] = "550 5.1.0 Not you"
    client = proxy().connect()
    client.ask("MAIL FROM:<a@b>")
    assert {client.ask(f"RCPT TO:<{number}@d>") for number in range(9)} == {"550 5.1.0 Not you"}
    assert len(sink.connections) == 1


def test_a_slow_hop_is_not_the_client_s_idleness(proxy, sink):
    sink.script["DOT"] = lambda _: time.sleep(1.3)
    assert proxy(idle_timeout=1).connect().send()[:3] == "250"


def test_a_hop_that_hangs_up_before_the_message_gets_the_envelope_again(proxy, sink):
    client = proxy().connect()
    client.ask("MAIL FROM:<a@b>")
    for line in ("RCPT TO:<c@d>", "RCPT TO:<e@f>", "DATA"):
        assert client.ask(line)[0] in "23"
        sink.drop_connections()
    time.sleep(0.2)
    assert (client.ask(".")[:3], copies(sink)) == ("250", {("c@d", "e@f", False)})


def test_a_plain_hop_is_sent_only_what_it_knows(proxy, sink):
    sink.script["EHLO"] = "500 What?"
    client = proxy().connect()
    assert not any(name in client.offers for name in ("DSN", "SMTPUTF8", "8BITMIME"))
    assert (
        client.send("<c@d> NOTIFY=NEVER", sender="<a@b> SIZE=1 RET=FULL BODY=8BITMIME AUTH=<>")[:3] == "250"
    )
    assert sink.messages[0].commands == ["MAIL FROM:<a@b>", "RCPT TO:<c@d>"]
    assert client.send("é@d")[:9] == client.send(sender="<é@b> SMTPUTF8")[:9] == "553 5.6.7"


def test_a_hop_that_is_ourselves_is_noticed(proxy, capfd):
    port = free_port()
    assert proxy(listen=f"127.0.0.1:{port}", deliver=f"smtp://localhost:{port}").connect().send()[:3] == "451"
    assert "mail would loop" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("first", "second", "code"),
    [(None, None, "250"), (None, "552 Full", "451"), ("452 Full", None, "451"),
     ("550 No", "450 Later", "450"), ("550 No", "550 No", "550"), (None, DIE, "451")],
)  # fmt: skip
@pytest.mark.parametrize("lmtp", [True, False])
def test_250_needs_every_recipient_of_every_copy(proxy, lmtp, first, second, code):
    recipients = ["a@b", "c@b" if lmtp else "7@b"]
    with Sink(lmtp=lmtp) as sink:
        sink.script["DOT"] = dict(zip(recipients, (first, second), strict=True)).get
        reply = proxy(deliver=sink.url).connect().send(*recipients)
    assert reply[0] == code[0]


def test_each_distinct_result_gets_its_own_copy(proxy, sink, capfd):
    running = proxy(HARSH)
    assert running.connect().send("a@b", "5@b", "c@b", "5@c", "7@b", "12@b", "25@b")[:3] == "250"
    assert copies(sink) == {("a@b", "c@b", False), ("5@b", "5@c", True), ("7@b", True), ("25@b", True)}
    assert [sent.recipients for sent in sink.messages if b"Subject: [SPAM] Lunch" in sent.data] == [
        ["7@b"],
        ["25@b"],
    ]
    with running.service.store.transaction() as connection:
        assert connection.scalars(select(quarantine.c.recipients)).all() == ["12@b"]
    assert capfd.readouterr().err.count(" delivered ") == 1


def test_mail_is_refused_or_held_only_for_everyone_and_never_refused_after_the_queue(proxy, sink):
    client = proxy(HARSH).connect()
    assert (client.send("25@b", "30@b")[:9], client.send("12@b")[:3], sink.messages) == (
        "550 5.7.1",
        "250",
        [],
    )
    assert client.send()[:3] == proxy(HARSH, mode="filter").connect().send("25@b")[:3] == "250"
    assert copies(sink) == {("reader@example.org", False), ("25@b", True)}


def test_an_observer_changes_nothing_else(proxy, sink):
    raw = b"X-Spam-Flag: NO\r\n" + LUNCH
    assert proxy({**HARSH, "observe": True}).connect().send("25@b", raw=raw)[:3] == "250"
    assert sink.messages[0].data.startswith(b"X-Filterd-Status: Yes, ") and sink.messages[0].data.endswith(
        raw
    )


def test_local_users_mail_is_not_judged_and_their_reports_end_here(proxy, sink):
    running = proxy({**HARSH, "reports": {"spam": ["spam@b"]}}, submission=f"127.0.0.1:{free_port()}")
    user, report = (
        running.connect("submission"),
        mail(body=LUNCH.decode().replace("\r", ""), Content_Type="message/rfc822"),
    )
    assert (user.send("25@b")[:3], sink.messages[0].data) == ("250", LUNCH)
    assert user.send("spam@b").startswith("550 5.6.0 Not a report: forward")
    assert running.connect().send("spam@b", raw=report)[:3] == "250"
    assert (sink.messages[1].recipients, sum(labels.counts(running.service.store).values())) == (
        ["spam@b"],
        0,
    )
    sink.stop()
    assert user.send("spam@b", raw=report)[:3] == "250"
    assert sum(labels.counts(running.service.store).values()) == 1


def test_after_the_queue_an_empty_report_goes_on_as_mail(proxy, sink):
    running = proxy({"reports": {"spam": ["spam@b"]}}, mode="filter", submission=f"127.0.0.1:{free_port()}")
    assert running.connect("submission").send("spam@b", "c@b")[:3] == "250"
    assert copies(sink) == {("spam@b", "c@b", False)}


def test_a_maildir_has_spam_in_junk_and_defers_when_it_cannot_be_written(proxy):
    client = (running := proxy(deliver=None)).connect()
    folder = running.site.folder / "var/mail"
    shutil.rmtree(folder / ".Junk")
    assert client.send("a@b", "c@b", "7@b")[:3] == "250"
    inbox = mailbox.Maildir(folder)
    assert [[each["X-Spam-Flag"] for each in box] for box in (inbox, inbox.get_folder("Junk"))] == [
        [None],
        ["YES"],
    ]
    assert without_our_headers(next((folder / "new").iterdir()).read_bytes()) == LUNCH
    shutil.rmtree(folder / "new")
    (folder / "new").touch()
    assert (client.send()[:3], list((folder / "tmp").iterdir())) == ("451", [])


@pytest.mark.parametrize("deliver", [None, "maildir:var/mail"])
def test_the_trial_maildir_takes_nothing_from_a_mail_server(proxy, capfd, deliver):
    client = proxy(deliver=deliver).connect()
    assert client.ask("XFORWARD ADDR=192.0.2.1").startswith("451 4.3.5 filterd has no next hop")
    assert client.ask("MAIL FROM:<a@b>")[:3] == "421"
    assert "set smtp.deliver" in capfd.readouterr().err
    assert proxy(deliver="maildir:mail").connect().ask("XFORWARD ADDR=192.0.2.1")[:3] == "250"


def test_an_unused_connection_to_the_hop_is_closed(proxy, sink):
    quits = []
    sink.script["QUIT"] = quits.append
    assert proxy().connect().send()[:3] == "250"
    eventually(lambda: quits)


async def test_others_can_deliver_and_probe(proxy, sink):
    config, envelope = proxy().config, Envelope(sender="", recipients=("é@b", '"c d"@b'))
    assert (await hop.probe(config)).startswith(f"{sink.url} offers PIPELINING")
    await hop.deliver(config, b"A: b\n\n.\nend", envelope)
    assert sink.messages[0][:3] == ("", ["é@b", '"c d"@b'], b"A: b\r\n\r\n.\r\nend\r\n")
    with pytest.raises(FilterdError, match="cannot carry"):
        await hop.deliver(config, LUNCH, Envelope(recipients=("a@b>\r\nRCPT TO:<c@d",)))
    sink.script["RCPT"] = {"TO:<é@b>": "550 5.1.1 Unknown"}.get
    with pytest.raises(hop.Refused, match=r"550 5\.1\.1 Unknown") as refused:
        await hop.deliver(config, LUNCH, envelope)
    assert (refused.value.waiting, sink.messages[1].recipients) == (("é@b",), ['"c d"@b'])
    sink.stop()
    with pytest.raises(FilterdError, match="cannot connect: Connection refused"):
        await hop.probe(config)
