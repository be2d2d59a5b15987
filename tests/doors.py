"""Clients of the milter and spamd doors, and a server whose verdicts a test can dictate."""

import re
import socket
import struct
from contextlib import contextmanager

import yaml

from filterd.cli._templates import RECIPES
from tests.running import Installation

# A subject's words give the points: "junk" for everyone, "junk:ann" for one user.
DICTATED = """
import asyncio, hashlib
from filterd import Header, Reason, Vote, hook

POINTS = {"nearly": 4.97, "junk": 7.25, "tag": 150, "hold": 250, "refuse": 350}

@hook
async def screen(message, user):
    words = message.subject.split()
    if "crash" in words:
        raise ValueError("asked to")
    if "slow" in words:
        await asyncio.sleep(1.5)
    for word, points in POINTS.items():
        if word in words or f"{word}:{(user or '').partition('@')[0]}" in words:
            return Vote.spam(points, Reason("Asked for", word.upper(), points, message.subject))

@hook
def conclude(message):
    e = message.envelope
    seen = f"{e.sender!a} {list(e.recipients)!a} {e.client_ip} {e.client_name} {e.helo} {e.queue_id}"
    digest = hashlib.md5(message.raw).hexdigest()
    return [Header("X-Seen", seen, lambda value: value.startswith("forged")), Header("X-Digest", digest)]
"""
BUNDLED = "rules", "naive_bayes", "logistic", "near_duplicate", "personal", "sender_history", "authentication"


def recipe(name, file):
    return (RECIPES / name / file).read_text()


@contextmanager
def dictated(folder, recipe_name, **more):
    """Serves a recipe's config on free ports, with no votes but the dictated ones."""
    config = yaml.safe_load(recipe(recipe_name, "config.yaml")) | {"state": "state"}
    door = "milter" if "milter" in config else "spamd"
    del config[door]["listen"]
    config["plugins"] = {name: {"enabled": False} for name in BUNDLED} | {"dictated": {"on_failure": "defer"}}
    config["actions"] = {"tag": 100, "quarantine": 200, "reject": 300}
    config["smtp"]["max_size"] = "1 MB"
    site = Installation(folder, **config | {"plugin_folders": ["plugins"], "http": {"listen": None}} | more)
    for name, text in {"plugins/dictated.py": DICTATED, "rules/local.yaml": ""}.items():
        (site.folder / name).parent.mkdir()
        (site.folder / name).write_text(text)
    site.port = site.ports[door]
    try:
        yield site.start()
    finally:
        site.stop()


def header(raw, name):
    """Every value of a header, unfolded."""
    head = re.split(rb"\n\r?\n", raw)[0].decode(errors="replace")
    return [" ".join(v.split()) for v in re.findall(rf"(?im)^{name}:(.*(?:\n[ \t].*)*)", head)]


def packet(letter, *strings, data=b""):
    data += b"".join(string + b"\0" for string in strings)
    return struct.pack(">I", len(data) + 1) + letter + data


def options(steps=0x1FFFFF, version=6, actions=0x1FF):
    return packet(b"O", data=struct.pack(">III", version, actions, steps))


def client_packets(ip=b"192.0.2.7", name=b"mail.example.net"):
    return packet(b"C", data=b"%s\x004\x30\x39%s\0" % (name, ip)) + packet(b"H", b"helo.example.net")


def mail_packets(raw, recipients=(b"ann@example.org",), sender=b"sender@example.net", login=b""):
    """A message as Postfix sends it."""
    head, _, body = raw.replace(b"\r\n", b"\n").partition(b"\n\n")
    body = body.replace(b"\n", b"\r\n")
    return b"".join(
        [
            packet(b"D", b"M{auth_authen}", login) + packet(b"M", b"<%s>" % sender),
            *(packet(b"R", b"<%s>" % recipient) for recipient in recipients),
            *(packet(b"L", *field.split(b":", 1)) for field in re.split(rb"\n(?![ \t])", head)),
            *(packet(b"B", data=body[at : at + 65535]) for at in range(0, len(body), 65535)),
            packet(b"D", b"Ei", b"QUEUED1") + packet(b"E"),
        ]
    )


class MilterClient:
    def __init__(self, port, name=b"mail.example.net"):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self.file = self.socket.makefile("rb")
        self.socket.sendall(options() + client_packets(name=name))
        assert self.reply()[0] == b"O"

    def reply(self):
        data = self.file.read(struct.unpack(">I", self.file.read(4))[0])
        return data[:1], data[1:]

    def verdict(self):
        """The last reply's letter, and the inserted headers as a block."""
        block = b""
        while (reply := self.reply())[0] in b"im-":
            if reply[0] == b"i":
                block = reply[1][4:-1].replace(b"\0", b":") + b"\n" + block
        return reply[0], block

    def send(self, raw, **envelope):
        self.socket.sendall(mail_packets(raw, **envelope))
        return self.verdict()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()
        self.socket.close()


def spamd_request(verb, raw, version="SPAMC/1.5", **headers):
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"{verb} {version}\r\n{lines}Content-length: {len(raw)}\r\n\r\n".encode() + raw


def exchange(port, data, half_close=True):
    """All that the server says until it closes."""
    with socket.create_connection(("127.0.0.1", port), timeout=30) as client, client.makefile("rb") as file:
        client.sendall(data)
        if half_close:
            client.shutdown(socket.SHUT_WR)
        return file.read()
