import socket
import subprocess

import pytest

from filterd import Action, Endpoint
from filterd.errors import TemporaryError
from filterd_plugins import clamav
from tests.running import eventually, free_port

VIRUS, SUSPECT = b"a harmless stand-in for a virus", b"a harmless stand-in for adware"


@pytest.fixture(scope="module")
def clamd(program, tmp_path_factory):
    """The TCP address and the Unix socket of a clamd that knows two signatures."""
    folder, port = tmp_path_factory.mktemp("clamd"), free_port()
    (folder / "test.ndb").write_text(f"Test.Virus:0:*:{VIRUS.hex()}\nHeuristics.Test:0:*:{SUSPECT.hex()}\n")
    (folder / "conf").write_text(
        f"Foreground yes\nDatabaseDirectory {folder}\nTemporaryDirectory {folder}\nStreamMaxLength 1M\n"
        f"TCPAddr 127.0.0.1\nTCPSocket {port}\nLocalSocket {folder}/s\n"
    )
    with subprocess.Popen([program("clamd"), "-c", folder / "conf"], stdout=subprocess.DEVNULL) as process:
        with socket.socket() as probe:
            eventually(lambda: probe.connect_ex(("127.0.0.1", port)) == 0)
        eventually((folder / "s").exists)
        yield f"127.0.0.1:{port}", f"unix:{folder}/s"
        process.kill()


@pytest.mark.parametrize("place", [0, 1], ids=["tcp", "unix"])
def test_a_virus_in_an_attachment_is_quarantined(clamd, make_filter, make_message, place):
    check = make_filter(plugins={"clamav": {"server": clamd[place]}}).check
    scan = check(make_message(attachments={"padding.dat": bytes(400_000), "notes.dat": VIRUS}))
    assert scan.facts["virus"].startswith("Test.Virus")
    assert scan.verdict.mildest.action is Action.QUARANTINE
    clean = check(make_message())
    assert (clean.facts, clean.verdict.mildest.action) == ({"virus": "", "virus_scan": "complete"}, "accept")


def test_a_guess_only_adds_points(clamd, make_filter, make_message):
    scan = make_filter(plugins={"clamav": {"server": clamd[0]}}).check(
        make_message(attachments={"a.dat": SUSPECT})
    )
    assert "virus-suspected" in scan.verdict.mildest.tests
    assert scan.verdict.mildest.action is Action.ACCEPT


def test_large_mail_is_scanned_in_part_or_fails_clearly(clamd, make_filter, make_message):
    raw = make_message(attachments={"notes.dat": VIRUS, "padding.dat": bytes(2 << 20)})
    partly = make_filter(plugins={"clamav": {"server": clamd[0], "max_size": "500 KB"}}).check(raw)
    assert (partly.facts["virus_scan"], partly.verdict.mildest.action) == ("partial", Action.QUARANTINE)
    too_much = make_filter(plugins={"clamav": {"server": clamd[0]}}).check(raw)
    assert "clamd at" in too_much.verdict.failures["clamav"]


def test_without_clamd_mail_passes_or_waits_as_the_admin_chose(make_filter, make_message):
    absent = {"server": f"127.0.0.1:{free_port()}"}
    verdict = make_filter(plugins={"clamav": absent}).check(make_message()).verdict
    assert (verdict.mildest.action, list(verdict.failures)) == (Action.ACCEPT, ["clamav"])
    with pytest.raises(TemporaryError, match="clamd at"):
        make_filter(plugins={"clamav": {**absent, "on_failure": "defer"}}).check(make_message())


async def test_diagnosis(clamd):
    assert await clamav.diagnose(clamav.ClamavSettings(server=Endpoint.parse(clamd[0]))) == []
    [problem] = await clamav.diagnose(clamav.ClamavSettings(server=Endpoint("127.0.0.1", free_port())))
    assert "Start clamd" in problem
