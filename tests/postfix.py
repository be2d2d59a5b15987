"""A private, real Postfix for tests. It needs root, and touches nothing of the system's.

    program("postfix", root=True)
    with Sink() as sink, Postfix(sink.port, main="smtpd_milters = inet:127.0.0.1:1234") as postfix:
        smtplib.SMTP("127.0.0.1", postfix.port).sendmail(...)

It takes mail for anyone from loopback and sends all that is not delivered otherwise, bounces included, to
the relay port. Later lines of `main` win. Without `smtpd=False`, it listens on `port`. XCLIENT is allowed, so
that a test can pose as a remote client or give a login; such a client may write to example.org.
"""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.running import eventually, free_port

_MAIN = """\
compatibility_level = 3.6
queue_directory = {folder}/queue
data_directory = {folder}/data
maillog_file = {folder}/log
maillog_file_prefixes = {folder}
myhostname = mx.example.org
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.0/8
mydestination =
relay_domains = example.org
alias_maps =
alias_database =
relayhost = [127.0.0.1]:{relay_port}
smtp_dns_support_level = disabled
smtpd_peername_lookup = no
smtpd_authorized_xclient_hosts = 127.0.0.0/8
local_header_rewrite_clients =
in_flow_delay = 0
"""
_MASTER = """\
pickup unix n - n 60 1 pickup
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
verify unix - - n - 1 verify
flush unix n - n 1000? 0 flush
showq unix n - n - - showq
smtp unix - - n - - smtp
relay unix - - n - - smtp
lmtp unix - - n - - lmtp
error unix - - n - - error
retry unix - - n - - error
discard unix - - n - - discard
proxymap unix - - n - - proxymap
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
tlsmgr unix - - n 1000? 1 tlsmgr
postlog unix-dgram n - n - 1 postlogd
"""


class Postfix:
    def __init__(self, relay_port, *, main="", master="", port=None, smtpd=True):
        self.port = port or free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="postfix-"))  # the postfix user cannot enter pytest's
        self.folder.chmod(0o755)
        self.conf = self.folder / "conf"
        for name in ("conf", "queue", "data"):
            (self.folder / name).mkdir()
        shutil.chown(self.folder / "data", "postfix")
        front = f"127.0.0.1:{self.port} inet n - n - - smtpd\n" if smtpd else ""
        self._write("main.cf", _MAIN.format(folder=self.folder, relay_port=relay_port) + main)
        self._write("master.cf", _MASTER + front + master)

    def _write(self, name, text):
        (self.conf / name).write_text(text + "\n")
        os.utime(self.conf / name, (0, 0))  # Postfix waits for a file that has just changed to settle

    def run(self, tool, *arguments, check=True):
        """Runs one of Postfix's commands, such as postqueue, on this instance."""
        command = [shutil.which(tool, path=f"{os.environ['PATH']}:/usr/sbin"), "-c", self.conf, *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr + self.log
        return done.stdout

    @property
    def log(self):
        file = self.folder / "log"
        return file.read_text(errors="replace") if file.exists() else ""

    def start(self):
        self.run("postfix", "start")
        eventually(self._listens)
        return self

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.run("postfix", "abort", check=False)
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()
