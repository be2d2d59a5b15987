"""Runs the real `filterd` command for tests."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import yaml

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
COMMAND = [sys.executable, "-m", "filterd"]
_ports_given = set()


def free_port():
    """Below the ephemeral range, and in a block of this process's own, for parallel tests."""
    first = 11000 + os.getpid() % 100 * 200
    for port in range(first, first + 200):
        with socket.socket() as probe:
            if port not in _ports_given and probe.connect_ex(("127.0.0.1", port)):
                _ports_given.add(port)
                return port
    _ports_given.clear()
    return free_port()


def eventually(test, seconds=30):
    """The first true value of `test()`."""
    deadline = time.monotonic() + seconds
    while not (value := test()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


def mail(subject="Lunch", body="See you at noon.", sender="sender@example.net", **headers):
    extra = "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in headers.items())
    head = (
        f"From: {sender}\nTo: reader@example.org\nSubject: {subject}\nDate: Mon, 05 Oct 2026 09:00:00 +0000\n"
    )
    return f"{head}{extra}\n{body}\n".replace("\n", "\r\n").encode()


class Installation:
    """A folder with a config. Each door that `config` names listens on a free port, kept in `ports`."""

    def __init__(self, folder, **config):
        self.folder, self.process, self.ports = Path(folder), None, {}
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config_file, self.log_file = self.folder / "config.yaml", self.folder / "filterd.log"
        self.configure(**config)

    def configure(self, **config):
        self.config = {"workers": 1, "smtp": {}, "http": {}, **config}
        for door in {"smtp", "http", "milter", "spamd"} & set(self.config):
            port = self.ports[door] = self.ports.get(door) or free_port()
            self.config[door] = {"listen": f"127.0.0.1:{port}", **self.config[door]}
        self.config_file.write_text(yaml.safe_dump(self.config))

    def run(self, *arguments, stdin=b"", check=True):
        """Runs a command. Its output is text."""
        command = [*COMMAND, "--config", self.config_file, *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, cwd=self.folder)
        done.stdout, done.stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        assert done.returncode == 0 or not check, done.stderr
        return done

    @property
    def log(self):
        return self.log_file.read_text()

    def start(self):
        with self.log_file.open("ab") as log:
            earlier = log.tell()
            command = [*COMMAND, "serve", "--config", self.config_file]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        eventually(lambda: b"is ready" in self.log_file.read_bytes()[earlier:] or self.process.poll(), 90)
        assert self.process.poll() is None, self.log
        return self

    def children(self):
        pid = self.process.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(20)
            except subprocess.TimeoutExpired:
                self.kill()
                raise

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
