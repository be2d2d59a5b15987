"""Reads mail from where users keep it: a file, an mbox, a Maildir, a folder or standard input."""

import os
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

from filterd.errors import FilterdError

# RFC 4155, appendix A: a sender and a time. Prose that starts with "From " seldom has both.
_SEPARATOR = re.compile(rb"From \S* .*\d:\d\d.*\s*|From \S+\s*|From \s*")
_GIT_STAMP = b" Mon Sep 17 00:00:00 2001"
_FIELD = re.compile(rb">?From |[!-9;-~]+:")
_QUOTED_FROM = re.compile(rb"\n>(>*From )")
_INDEX_ROW = re.compile(r"(spam|ham)\s+([^\t]+).*", re.IGNORECASE)
_SERVER_FILES = ("dovecot", "courier", "maildirfolder", "maildirsize", "subscriptions", "index.tsv")
BATCH, BATCH_BYTES = 100, 8 << 20
T = TypeVar("T")


class Mail(NamedTuple):
    source: str
    raw: bytes


@contextmanager
def _reading(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FilterdError(f"cannot read {error.filename or path}: {error.strerror}") from error


def read_mail(path: Path | str) -> Iterator[Mail]:
    """Each message under a path, in a stable order. "-" is standard input."""
    with _reading(path):
        if str(path) == "-":
            yield from _messages("-", sys.stdin.buffer)
            return
        path = Path(path)
        for file in mail_files(path) if path.is_dir() else [path]:
            source = os.fsencode(file).decode(errors="replace")
            if file.parent.name in ("cur", "new"):  # a Maildir's file is one message, whatever it holds
                yield Mail(source, file.read_bytes())
                continue
            with file.open("rb") as lines:
                yield from _messages(source, lines)


def mail_files(folder: Path) -> Iterator[Path]:
    """A Maildir's own subfolders are left out: learning an inbox as ham must not take in its .Junk."""
    is_maildir = (folder / "cur").is_dir() or (folder / "new").is_dir()
    for entry in sorted(folder.iterdir(), key=attrgetter("name")):
        if entry.name.startswith((".", *_SERVER_FILES)) or (is_maildir and entry.name == "tmp"):
            continue
        if entry.is_file() and entry.stat().st_size:
            yield entry
        elif entry.is_dir() and not entry.is_symlink():
            yield from mail_files(entry)


def _messages(source: str, lines: BinaryIO) -> Iterator[Mail]:
    first = next((line for line in lines if line.removeprefix(BOM_UTF8).strip()), b"")
    if not first.removeprefix(BOM_UTF8).startswith(b"From "):
        yield Mail(source, first + lines.read())
        return
    messages = _split_mbox(first, lines)
    one, two = next(messages), next(messages, None)
    if two is None:
        yield Mail(source, one)
        return
    for number, raw in enumerate(chain([one, two], messages), 1):
        yield Mail(f"{source}:{number}", raw)


def _split_mbox(first: bytes, lines: Iterator[bytes]) -> Iterator[bytes]:
    """A message starts at a separator line that a header follows."""
    held = [first]
    for line in lines:
        if len(held) > 1 and held[-1].startswith(b"From ") and _starts_message(held[-1], line, first):
            yield _unquoted(held[1:-1])
            held = held[-1:]
        held.append(line)
    yield _unquoted(held[1:])


def _starts_message(separator: bytes, following: bytes, first: bytes) -> bool:
    if _GIT_STAMP in separator and _GIT_STAMP not in first:  # a patch in a message's body
        return False
    return bool(len(separator) < 1000 and _SEPARATOR.fullmatch(separator) and _FIELD.match(following))


def _unquoted(lines: list[bytes]) -> bytes:
    if lines and not lines[-1].strip():
        lines.pop()
    return _QUOTED_FROM.sub(rb"\n\1", b"".join(lines))


def batches(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) == BATCH or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def read_index(path: Path | str) -> list[tuple[bool, Path]]:
    """Whether each listed message is spam, and its path. A row is "spam" or "ham", then a relative path."""
    with _reading(path):
        lines = Path(path).read_bytes().removeprefix(BOM_UTF8).splitlines()
    rows = []
    for number, line in enumerate((os.fsdecode(line).strip() for line in lines), 1):
        if not line or line.startswith("#"):
            continue
        row = _INDEX_ROW.fullmatch(line)
        if not row:
            raise FilterdError(
                f'{path}:{number}: expected "spam" or "ham" and then a path, not {line[:60]!r}'
            )
        file = Path(path).parent / row[2].strip()
        with _reading(f"{path}:{number}"):
            if not file.is_file():
                raise FilterdError(f"{path}:{number}: there is no file {file}")
        rows.append((row[1].lower() == "spam", file))
    return rows
