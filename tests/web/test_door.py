import signal
import socket
import sqlite3
from contextlib import closing
from http.client import HTTPConnection

from tests.doors import dictated
from tests.running import eventually, mail
from tests.web.client import ADMIN, TOKEN, ask, call, taught


def test_an_acknowledged_report_survives_kill_9_and_can_be_undone(install):
    site = install().start()
    token = {"Password": (site.folder / "var/state/token").read_text().strip()}
    for number in range(6):
        ask(site, "POST", "/learnham", mail(f"Minutes {number}", f"Notes of meeting {number}"), token)
    spam = mail("Watches", "Replica watches at prices that you will not believe, with free shipping")
    receipt = ask(site, "POST", "/learnspam", spam, token)
    site.kill()
    site.start()
    again = ask(site, "POST", "/learnspam", spam, token)
    assert again["change"] == "repeated"
    assert again["score_after"] == receipt["score_after"] > receipt["score_before"]
    assert ask(site, "DELETE", "/api/labels?number=7", None, token) == {"undone": 1}
    assert ask(site, "POST", "/learnspam", spam, token) == receipt


def test_a_database_that_fails_is_a_503_and_scanning_goes_on(install):
    site = install(http={"token": TOKEN}).start()
    with closing(sqlite3.connect(site.folder / "var/state/filterd.db")) as database:
        database.execute("ALTER TABLE log_state RENAME TO away")
        for route in ("POST", "/learnspam", mail()), ("GET", "/readyz", None):
            status, answer = call(site, *route, ADMIN)
            assert status == 503 and "no such table" in answer["error"]
        assert ask(site, "POST", "/checkv2", mail())["action"] == "no action"
        database.execute("ALTER TABLE away RENAME TO log_state")
    assert not taught(site)


def test_a_reload_keeps_connections_and_a_stop_finishes_uploads(install):
    site, raw = install().start(), mail()
    kept = HTTPConnection("127.0.0.1", site.ports["http"], timeout=30)

    def check():
        kept.request("POST", "/checkv2", raw)
        with kept.getresponse() as response:
            assert b"no action" in response.read()
            return response.will_close

    assert not check()
    site.process.send_signal(signal.SIGHUP)
    eventually(check)

    with socket.create_connection(("127.0.0.1", site.ports["http"]), timeout=30) as slow:
        slow.sendall(b"POST /checkv2 HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\n")
        slow.sendall(b"Content-Length: %d\r\n\r\n" % len(raw))
        assert b"100 Continue" in slow.recv(1000)
        assert not check()
        site.process.terminate()
        eventually(check)
        slow.sendall(raw)
        assert b"200 OK" in slow.recv(1000)


def test_a_scan_that_must_wait_is_a_soft_reject(tmp_path):
    with dictated(tmp_path, "postfix-milter", http={}) as site:
        status, answer = call(site, "POST", "/checkv2", mail("crash"))
    assert (status, answer["action"], answer["symbols"]) == (200, "soft reject", {})
