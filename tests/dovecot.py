"""A private, real Dovecot that runs the shipped files."""

import imaplib
import shutil
import socket
import subprocess
import tempfile
from importlib.resources import files
from pathlib import Path

import trustme

from tests.running import eventually, free_port

PASSWORD = "sésame"
CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/run
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap lmtp
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
auth_failure_delay = 0
mail_location = maildir:~/Maildir
mail_fsync = never
first_valid_uid = 1
postmaster_address = postmaster@example.org
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup home={folder}/homes/%u allow_all_users=yes
}}
namespace inbox {{
  inbox = yes
  mailbox Junk {{
    special_use = \\Junk
    auto = create
  }}
  mailbox Rubbish {{
    special_use = \\Trash
    auto = create
  }}
}}
service imap-login {{
  inet_listener imap {{
    port = {imap}
  }}
  inet_listener imaps {{
    port = {imaps}
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp}
  }}
}}
!include_try {folder}/filterd/*.conf
"""


class Dovecot:
    """Any user exists. Given a running filterd, it files spam and reports moves. Needs root."""

    def __init__(self, program, filterd=None):
        self.command = program("dovecot", root=True)
        self.folder = Path(tempfile.mkdtemp(prefix="dovecot-"))  # pytest's folders are closed to its users
        self.ports = {name: free_port() for name in ("imap", "imaps", "lmtp")}
        self.folder.chmod(0o755)
        (self.folder / "homes").mkdir()
        shutil.chown(self.folder / "homes", "nobody")
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        certificate = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        certificate.write_to_path(self.folder / "server.pem")
        config = CONFIG.format(folder=self.folder, password=PASSWORD, **self.ports)
        (self.folder / "dovecot.conf").write_text(config)
        if filterd:
            program("curl")
            self._install_recipe(filterd)

    def _install_recipe(self, filterd):
        place = self.folder / "filterd"
        shutil.copytree(str(files("filterd") / "recipes/dovecot"), place)
        for file in place.iterdir():
            text = file.read_text().replace("/etc/dovecot/filterd", str(place))
            file.write_text(text.replace(":8025", f":{filterd.ports['http']}"))
        shutil.copyfile(filterd.folder / "var/state/teach-token", place / "teach-token")
        subprocess.run(["sievec", "-c", self.folder / "dovecot.conf", place], check=True)

    def __enter__(self):
        self.process = subprocess.Popen([self.command, "-F", "-c", self.folder / "dovecot.conf"])
        eventually(lambda: self.process.poll() is not None or self._listens())
        assert self.process.poll() is None, self.log
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(20)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _listens(self):
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.ports["lmtp"]))

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def login(self, user):
        client = Client("127.0.0.1", self.ports["imap"], timeout=60)
        client.authenticate("PLAIN", lambda _: f"\0{user}\0{PASSWORD}".encode())
        return client


class Client(imaplib.IMAP4):
    def add(self, folder, raw, flags=None):
        self.create(f'"{folder}"')
        assert self.append(f'"{folder}"', flags, None, raw)[0] == "OK"

    def messages(self, folder):
        self.select(f'"{folder}"', readonly=True)
        return [part[1] for part in self.uid("FETCH", "1:*", "(BODY.PEEK[])")[1] if isinstance(part, tuple)]

    def move_newest(self, source, target):
        self.create(f'"{target}"')
        self.select(f'"{source}"')
        assert self.uid("MOVE", "*", f'"{target}"')[0] == "OK"
