"""Copies an IMAP account into Maildirs, and changes nothing in it.

The copy outlives an interruption, so that no message is fetched twice.
"""

import imaplib
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from xxhash import xxh3_64_hexdigest

from filterd.errors import FilterdError
from filterd.importing.folders import Folder, Role, readable, role_of
from filterd.mailboxes import batches
from filterd.settings import Endpoint
from filterd.state import give_to_owner

TIMEOUT = 120
_LIST_LINE = re.compile(r'\(([^)]*)\) (?:"\\?(.)"|NIL) (.*)', re.IGNORECASE | re.DOTALL)


class Account(NamedTuple):
    user: str
    server: Endpoint
    implicit_tls: bool

    @classmethod
    def parse(cls, url: str) -> "Account":
        try:
            parts = urlsplit(url)
            port = parts.port or (993 if parts.scheme == "imaps" else 143)
        except ValueError:
            parts = None
        if parts and parts.password is not None:
            raise FilterdError("other users can read a command line: leave the password out of the address")
        if not (parts and parts.username and parts.hostname) or parts.path.strip("/"):
            raise FilterdError("write an IMAP account as imaps://USER@HOST or imaps://USER@HOST:PORT")
        return cls(unquote(parts.username), Endpoint(parts.hostname, port), parts.scheme == "imaps")

    def __str__(self) -> str:
        return f"{self.user} at {self.server}"


class Listed(NamedTuple):
    name: str  # as the server spells it
    path: tuple[str, ...]
    flags: frozenset[str]


def download(account: Account, password: str, into: Path, advance: Callable[[], None]) -> Iterator[Folder]:
    """Yields each folder once it has been copied. One that teaches nothing is not opened."""
    with _connected(account, password) as imap:
        listed = [parse_list_line(line) for line in _ok(imap.list()) if line]
        flags = {folder.path: folder.flags for folder in listed}
        for name, path, own in sorted(listed):
            if own & {"\\noselect", "\\nonexistent"}:
                continue
            uses = {flag for depth in range(len(path)) for flag in flags.get(path[: depth + 1], ())}
            role, copy = role_of(path, uses), into
            if role is not Role.SKIPPED:
                _ok(imap.select(_quoted(name), readonly=True))
                # UIDs hold only while this number stays (RFC 3501, 2.3.1.1).
                copy = into / xxh3_64_hexdigest(f"{name}{imap.response('UIDVALIDITY')[1]}".encode())
                _copy_selected(imap, copy / "cur", advance)
            yield Folder(readable(name), role, copy)


def parse_list_line(line: bytes | tuple[bytes, bytes]) -> Listed:
    """The name is an atom, a quoted string, or a literal, which imaplib gives as a pair (RFC 3501, 7.2.2)."""
    text, literal = line if isinstance(line, tuple) else (line, None)
    if not (match := _LIST_LINE.fullmatch(text.decode(errors="replace"))):
        raise imaplib.IMAP4.error(f"cannot read its list of folders: {text!r:.80}")
    flags, separator, name = match.groups()
    if literal is not None:
        name = literal.decode(errors="replace")
    elif name.startswith('"'):
        name = re.sub(r"\\(.)", r"\1", name[1:-1])
    path = tuple(map(readable, name.split(separator) if separator else [name]))
    return Listed(name, path, frozenset(flags.lower().split()))


@contextmanager
def _connected(account: Account, password: str) -> Iterator[imaplib.IMAP4]:
    host, port, _ = account.server
    try:
        imap = (
            imaplib.IMAP4_SSL(host, port, ssl_context=ssl.create_default_context(), timeout=TIMEOUT)
            if account.implicit_tls
            else imaplib.IMAP4(host, port, timeout=TIMEOUT)
        )
        try:
            if not (account.implicit_tls or account.server.is_local):
                imap.starttls(ssl.create_default_context())
            if "AUTH=PLAIN" in imap.capabilities:  # unlike LOGIN, it carries any letter (RFC 4616)
                imap.authenticate("PLAIN", lambda _: f"\0{account.user}\0{password}".encode())
            else:
                imap.login(_quoted(account.user), password)
            yield imap
            imap.logout()
        finally:  # a LOGOUT after a failure would fail too, and hide the cause
            with suppress(OSError):
                imap.shutdown()
    except (imaplib.IMAP4.error, OSError, UnicodeError) as error:
        raise FilterdError(f"cannot import {account}: {error}") from error


def _copy_selected(imap: imaplib.IMAP4, folder: Path, advance: Callable[[], None]) -> None:
    for place in (folder.parent.parent, folder.parent, folder):
        place.mkdir(mode=0o700, exist_ok=True)
        give_to_owner(place)
    sizes = _sizes(imap)
    copied = {int(file.name) for file in folder.glob("[0-9]*")}
    for uid in copied - sizes.keys():  # moved or deleted since the interruption
        (folder / f"{uid:010}").unlink()
    for uids in batches(sorted(sizes.keys() - copied), sizes.__getitem__):
        parts = _ok(imap.uid("FETCH", ",".join(map(str, uids)), "(UID BODY.PEEK[])"))
        for part, following in pairwise(parts):  # the UID may stand before the body or after it
            if isinstance(part, tuple) and (uid := _number(b"UID", part[0] + following)):
                (folder / ".part").write_bytes(part[1])
                give_to_owner((folder / ".part").replace(folder / f"{uid:010}"))
                advance()


def _sizes(imap: imaplib.IMAP4) -> dict[int, int]:
    """By UID, for the messages that are neither drafts nor deleted."""
    if imap.response("EXISTS")[1][-1] == b"0":
        return {}
    lines = _ok(imap.uid("FETCH", "1:*", "(UID FLAGS RFC822.SIZE)"))
    return {
        uid: _number(b"RFC822.SIZE", line)
        for line in filter(None, lines)
        if (uid := _number(b"UID", line)) and not re.search(rb"(?i)\\(deleted|draft)\b", line)
    }


def _number(item: bytes, line: bytes) -> int:
    match = re.search(rb"(?i)[( ]%s (\d+)" % item, line)
    return int(match[1]) if match else 0


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _ok(answer: tuple[str, list[Any]]) -> list[Any]:
    status, lines = answer
    if status != "OK":
        raise imaplib.IMAP4.error(lines[-1].decode(errors="replace"))
    return lines
