"""What lies past each stated limit, under caps on memory and processor time that the kernel enforces."""

import io
import re
import resource
import socket
import struct
import subprocess
import zipfile
import zlib
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest
import zstandard

from tests.doors import MilterClient, header, spamd_request
from tests.message.samples import file_part, multipart
from tests.message.test_bounds import HTML, PLAIN, numbered
from tests.running import COMMAND, Installation, eventually, mail
from tests.sink import Sink
from tests.smtp.proxy import Client
from tests.web.client import call

MB = 1 << 20
MAX_SIZE, MAX_CONNECTIONS = 4 * MB, 50
MEMORY, SECONDS = 250 * MB, 10  # that one case may add to a process
ENDLESS = 300  # megabytes: more than the cap, so that keeping them would show


def _cap(pid):
    data = int(re.search(r"VmData:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    resource.prlimit(pid, resource.RLIMIT_DATA, (data + MEMORY, -1))
    resource.prlimit(pid, resource.RLIMIT_CPU, (sum(map(int, ticks)) // 100 + SECONDS, -1))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Sink() as sink:
        smtp = {"deliver": sink.url, "max_size": MAX_SIZE, "max_connections": MAX_CONNECTIONS}
        # The caps count processor time, which a busy machine does not stretch.
        site = Installation(
            tmp_path_factory.mktemp("site"), smtp=smtp, milter={}, spamd={}, plugin_deadline=60
        )
        site.sink, site.connect = sink, lambda: closing(Client(("127.0.0.1", site.ports["smtp"])))
        yield site.start()
        site.stop()


@pytest.fixture
def site(running):
    """After each case, the same processes must still take mail."""
    processes, earlier = running.children(), len(running.log)
    for pid in processes:
        _cap(pid)
    yield running
    assert eventually(lambda: send(running, mail()).startswith("250"))
    assert running.children() == processes
    assert not re.findall(r".*(?:MemoryError|Traceback| failed=).*", running.log[earlier:])


def send(site, raw):
    with suppress(OSError), site.connect() as client:
        return client.send(raw=raw.replace(b"\r", b"").replace(b"\n", b"\r\n") + b"\r\n")
    return ""


def filled(start, filler, end=b""):
    return start + filler * (MAX_SIZE // 4 // len(filler)) + end


def zeros_zipped():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("zeros", bytes(ENDLESS * MB), zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()


def zip_of_many_names():
    entry = b"PK\x01\x02" + struct.pack("<24xH16x", 6)
    return b"PK\x03\x04" + b"".join(entry + b"%06d" % number for number in range(40_000)) + b"PK\x05\x06"


HOSTILE = {
    "one endless line": lambda: filled(PLAIN, b"x"),
    "one endless header": lambda: filled(b"Subject: ", b"=?utf-8?q?a?= "),
    "headers": lambda: filled(PLAIN[:-1], b"A: b\n", b"\ntext"),
    "headers to remove": lambda: filled(PLAIN[:-1], b"X-Spam-Flag: YES\n", b"\ntext"),
    "addresses": lambda: filled(b"To: ", b'(("a@b,'),
    "parameters": lambda: filled(b"Content-Type: text/plain", b';a*1*="'),
    "nested parts": lambda: numbered(multipart(boundary=b"b#")[:-3] + b"\n", 25_000),
    "nested messages": lambda: filled(b"", b"Content-Type: message/rfc822\n\n"),
    "parts": lambda: multipart(*(b"\n%d" % number for number in range(100_000))),
    "attachments": lambda: multipart(*(file_part(b"%d.zip" % number, b"PK") for number in range(25_000))),
    "damaged base64": lambda: filled(b"Content-Transfer-Encoding: base64\n\n", b"AA="),
    "nested tags": lambda: filled(HTML, b"<table><td><b>x"),
    "tags that reopen": lambda: filled(HTML + b"<p>" + numbered(b"<b id=#>", 500), b"<p>x"),
    "a long link that reopens": lambda: filled(
        HTML + b"<p><a href=//a.example/" + b"x" * 20_000 + b">", b"<p>x"
    ),
    "attributes": lambda: HTML + b"<p " + numbered(b"a#=b ", 100_000) + b">x",
    "style rules": lambda: HTML + b"<style>" + numbered(b".a#{display:none}", 60_000) + b"</style><p>x",
    "URLs": lambda: PLAIN + numbered(b"http://host#.example/ ", 50_000),
    "links": lambda: HTML + numbered(b"<a href=//host#.example>x", 40_000),
    "one endless URL": lambda: filled(PLAIN + b"http://", "é.".encode()),
    "a zip bomb": lambda: multipart(file_part(b"a.zip", zeros_zipped())),
    "names in a zip": lambda: multipart(file_part(b"a.zip", zip_of_many_names())),
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_hostile_mail_is_scanned_and_delivered(site, kind):
    assert send(site, HOSTILE[kind]()).startswith("250")
    assert "failed=" not in header(site.sink.messages.pop().data, "X-Spam-Status")[0]


def test_an_endless_message_is_refused(site):
    with site.connect() as client:
        client.begin()
        for _ in range(ENDLESS):
            client.socket.sendall(bytes(MB))
        assert client.ask("\r\n.").startswith("552 5.3.4")


def test_an_endless_command_is_refused(site):
    with site.connect() as client:
        for _ in range(ENDLESS):
            client.socket.sendall(b"x" * MB)
        assert client.ask("").startswith("500")


@pytest.mark.parametrize(
    ("door", "start"),
    [
        ("milter", b""),
        ("spamd", b""),
        ("spamd", b"CHECK SPAMC/1.5\r\n"),
        ("spamd", b"CHECK SPAMC/1.5\r\n\r\n"),
        ("http", b"POST /checkv2 HTTP/1.1\r\nHost: localhost\r\nA: "),
        (
            "http",
            b"POST /checkv2 HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\nfffffff\r\n",
        ),
    ],
)
def test_an_endless_request_is_answered_or_cut_off(site, door, start):
    with socket.create_connection(("127.0.0.1", site.ports[door]), 60) as client, suppress(ConnectionError):
        for piece in [start, *[b"x" * MB] * ENDLESS]:
            client.sendall(piece)
        assert not re.search(rb" 200 |EX_OK", client.recv(100))


def test_the_milter_scans_the_start_of_an_oversized_message(site):
    with MilterClient(site.ports["milter"]) as client:
        letter, added = client.send(mail(body="x" * 2 * MAX_SIZE))
    assert letter == b"a"
    assert b"X-Spam-Status" in added


def test_compression_bombs_are_refused(site):
    zeros = bytes(ENDLESS * MB)
    assert call(site, "POST", "/checkv2", zstandard.compress(zeros, 1), {"Compression": "zstd"})[0] == 413
    with socket.create_connection(("127.0.0.1", site.ports["spamd"]), 60) as client:
        client.sendall(spamd_request("CHECK", zlib.compress(zeros, 1), Compress="zlib"))
        assert b"max_size" in client.recv(200)


def test_recipients_past_the_limit_are_deferred(site):
    with site.connect() as client:
        assert client.begin(*(f"{number}@example.org" for number in range(1001))).startswith("452 4.5.3")


def test_connections_past_the_limit_are_deferred_and_the_others_served(site):
    with ExitStack() as stack:
        clients = [stack.enter_context(site.connect()) for _ in range(2 * MAX_CONNECTIONS)]
        assert {client.greeting[:3] for client in clients} == {"220", "421"}
        assert sum(client.greeting.startswith("220") for client in clients) <= MAX_CONNECTIONS
        assert clients[0].send().startswith("250")


def _aliases(first, wrap):
    return f"- &a0 {first}\n" + "".join(
        f"- &a{n + 1} {wrap % ', '.join([f'*a{n}'] * 9)}\n" for n in range(20)
    )


def _rule(when):
    return f"- {{name: big, score: 1, when: {when}}}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lambda: _aliases("x", "[%s]"), "aliases"),
        (lambda: "[" * MB, "nest"),
        (lambda: "#" * 17 * MB, "larger than 16 MB"),
        (lambda: _rule("{text: {matches: '((a{999}){999}){999}'}}"), "local.yaml:1"),
        (lambda: _rule("{text: {matches: '" + "(" * 5000 + "a" + ")" * 5000 + "'}}"), "local.yaml:1"),
    ],
    ids=["laughs", "nesting", "size", "repeats", "groups"],
)
def test_a_rule_file_past_a_limit_is_refused_in_words(install, text, cause):
    site = install(rules=["local.yaml"])
    (site.folder / "local.yaml").write_text(text())
    capped = ["prlimit", f"--data={4 * MEMORY}", f"--cpu={3 * SECONDS}", *COMMAND]
    done = subprocess.run(
        [*capped, "--config", site.config_file, "rules", "check"], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert cause in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
