"""The real spamc. It exits 0 on most failures, so its output is what counts."""

import json
import subprocess

import pytest

from tests.doors import header
from tests.running import mail


@pytest.fixture
def spamc(program):
    def run(site, *options, raw=b""):
        command = [program("spamc"), "-F", "/dev/null", "-d", "127.0.0.1", "-p", str(site.ports["spamd"])]
        return subprocess.run([*command, *options], input=raw, capture_output=True)

    return run


def test_check_symbols_and_ping(spamd, spamc):
    junk, ham = spamc(spamd, "-c", raw=mail("junk")), spamc(spamd, "-c", raw=mail("nearly"))
    assert (junk.stdout, junk.returncode, ham.stdout, ham.returncode) == (b"7.2/5.0\n", 1, b"4.9/5.0\n", 0)
    assert spamc(spamd, "-y", raw=mail("junk")).stdout == b"JUNK"
    assert spamc(spamd, "-K").stdout == b"SPAMD/1.5 0\n"


def test_reports(spamd, spamc):
    for option in "-R", "-r":
        report = spamc(spamd, option, raw=mail("junk")).stdout
        assert report.startswith(b"7.2/5.0\nX-Spam-Status: Yes") and b"JUNK (+7.2): Asked for" in report
    assert spamc(spamd, "-R", raw=mail()).stdout.startswith(b"0.0/5.0\nX-Spam-Status: No")
    assert spamc(spamd, "-r", raw=mail()).stdout == b""


@pytest.mark.parametrize("options", [[], ["--headers"]])
@pytest.mark.parametrize("newline", [b"\r\n", b"\n"])
@pytest.mark.parametrize("start", [b"", b"From sender@example.net Mon Oct  5 09:00:00 2026\n"])
def test_the_message_comes_back_stamped_with_its_own_line_ends(spamd, spamc, options, newline, start):
    body = "One\n\nTwo \xe9\n" * 9000
    raw = mail("refuse", body, X_Spam_Status="No").replace(b"\r\n", newline)
    stamped = spamc(spamd, *options, raw=start + raw).stdout
    assert stamped.startswith(start + b"X-Spam-Status: Yes, score=350.0 required=5.0 tests=REFUSE" + newline)
    assert stamped.endswith(mail("[SPAM] refuse", body).replace(b"\r\n", newline))
    assert len(header(stamped, "X-Spam-Status")) == 1


def test_what_cannot_be_scanned_comes_back_unchanged(spamd, spamc):
    for raw in mail("crash"), mail("junk", "Too large.\n" * 200_000):
        assert spamc(spamd, "-s", "9000000", raw=raw).stdout == raw
    strict = spamc(spamd, "-x", raw=mail("crash"))
    assert strict.returncode and not strict.stdout


def test_tell_teaches_and_forgets_for_one_user(install, spamc):
    site = install(spamd={"tell": True}).start()

    def tell(kind, user="ann@example.org"):
        return spamc(site, "-u", user, "-L", kind, raw=mail()).stdout.decode().strip()

    def labels():
        rows = map(json.loads, site.run("labels", "list", "--json").stdout.splitlines())
        return [(row["label"], row["reporter"], row["source"]) for row in rows]

    done, already = "Message successfully un/learned", "Message was already un/learned"
    assert [tell("spam"), tell("spam"), tell("ham"), tell("forget", "bob")] == [done, already, done, already]
    assert labels() == [("ham", "ann@example.org", "spamd")]
    assert (tell("forget"), labels()) == (done, [])
