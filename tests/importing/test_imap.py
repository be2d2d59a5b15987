import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filterd.errors import FilterdError
from filterd.importing import imap
from tests.dovecot import PASSWORD, Dovecot
from tests.running import mail


@pytest.fixture(scope="module")
def dovecot(program):
    with Dovecot(program) as server:
        with server.login("alice@example.org") as client:
            for folder in "INBOX", 'Say \\"hi\\"', "Junk", "Rubbish", "Rubbish.Old", "Entw&APw-rfe", "Sent":
                client.add(folder, mail(folder[:3]))
            client.add("INBOX", mail("Second"))
            client.add("INBOX", mail("Deleted"), "\\Deleted")
            client.create("Empty")
        yield server


def url(dovecot, scheme="imaps"):
    return f"{scheme}://alice@example.org@127.0.0.1:{dovecot.ports[scheme]}"


def test_an_account_is_learned_and_left_as_it_was(dovecot, install, monkeypatch):
    site = install()
    (site.folder / "password").write_text(f"\ufeff{PASSWORD}\r\n")
    arguments = "learn", url(dovecot), "--password-file", "password"
    assert "certificate verify failed" in site.run(*arguments, check=False).stderr

    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.folder / "ca.pem"))
    assert "skipped  Entwürfe" in site.run(*arguments).stdout
    rows = map(json.loads, site.run("labels", "list", "--json").stdout.splitlines())
    assert {row["subject"]: row["label"] for row in rows} == {
        "INB": "ham",
        "Second": "ham",
        "Say": "ham",
        "Jun": "spam",
    }
    assert not list(site.folder.glob("var/state/import-*"))
    with dovecot.login("alice@example.org") as client:
        assert b"MESSAGES 3 UNSEEN 3" in client.status("INBOX", "(MESSAGES UNSEEN)")[1][0]


def test_an_interrupted_download_fetches_only_the_rest(dovecot, tmp_path):
    account, fetched = imap.Account.parse(url(dovecot, "imap")), []

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(imap.download(account, PASSWORD, tmp_path / "copy", interrupt))
    folders = list(imap.download(account, PASSWORD, tmp_path / "copy", lambda: fetched.append(1)))
    assert len(fetched) == 3
    assert sum(1 for folder in folders for _ in folder.mail()) == 4


def test_a_wrong_password_is_one_clear_line(dovecot, tmp_path):
    with pytest.raises(FilterdError, match=r"cannot import alice@example.org at .*Authentication failed"):
        list(imap.download(imap.Account.parse(url(dovecot, "imap")), "wrong", tmp_path, print))


@pytest.mark.parametrize(
    "address", ["imaps://host", "imaps://a:hunter2@host", "imaps://a@host:x", "imap://a@b/Junk"]
)
def test_bad_addresses_are_refused_without_being_repeated(address):
    with pytest.raises(FilterdError) as refusal:
        imap.Account.parse(address)
    assert "hunter2" not in str(refusal.value)


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126)))
def test_a_name_reads_alike_quoted_or_literal(name):
    quoted = imap.parse_list_line(rb'(\Junk) "\\" ' + imap._quoted(name).encode())
    literal = imap.parse_list_line((rb'(\Junk) "\\" {%d}' % len(name), name.encode()))
    assert quoted == literal and quoted.name == name and quoted.flags == {"\\junk"}


def test_off_loopback_the_password_waits_for_verified_starttls(dovecot, tmp_path, monkeypatch):
    monkeypatch.setattr(imap.Endpoint, "is_local", False)
    account = imap.Account.parse(url(dovecot, "imap"))
    with pytest.raises(FilterdError, match="certificate verify failed"):
        next(imap.download(account, PASSWORD, tmp_path, int))
    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.folder / "ca.pem"))
    assert list(imap.download(account, PASSWORD, tmp_path, int))
