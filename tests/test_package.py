import os
import smtplib
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running import GTUBE, mail

ROOT = Path(__file__).parent.parent


def test_the_wheel_filters_mail_outside_the_checkout(install, program, tmp_path, monkeypatch):
    def uv(*arguments):
        subprocess.run([program("uv"), "-q", *arguments], check=True)

    if not os.environ.get("FILTERD_TEST_EVERYTHING"):
        pytest.skip("installs packages, so it runs only with FILTERD_TEST_EVERYTHING=1")
    uv("build", "--out-dir", tmp_path, ROOT)
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv("pip", "install", "--python", tmp_path / "venv", *tmp_path.glob("*.whl"))
    monkeypatch.setattr("tests.running.COMMAND", [tmp_path / "venv/bin/filterd"])
    monkeypatch.chdir(tmp_path)
    site = install(rules=["new/rules/local.yaml"])
    site.run("init", "new")
    site.run("init", "--for", "postfix-proxy", "postfix")
    site.run("plugins", "new", "mine")
    site.start()
    with smtplib.SMTP("127.0.0.1", site.ports["smtp"], local_hostname="client.example") as client:
        client.sendmail("sender@example.net", ["reader@example.org"], mail(body=GTUBE))
    (junked,) = (site.folder / "var/mail/.Junk/new").iterdir()
    assert b"X-Spam-Flag: YES" in junked.read_bytes()
    assert list((tmp_path / "venv").glob("lib/*/site-packages/filterd/py.typed"))
