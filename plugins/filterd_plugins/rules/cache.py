"""Keeps what is slow to compute on disk. Losing the cache, or having none, costs only time."""

import fcntl
import hashlib
import inspect
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

import hyperscan
import msgspec

from filterd import open_private, parse_yaml, write_atomically

T = TypeVar("T")
MAX_BYTES = 128 << 20
_LEAST_BYTES = 256 << 10  # what a file counts for at least, which bounds their number
_MAKERS = ("alphabet.py", "charsets.py", "compiler.py", "listfile.py", "lookups.py", "regex.py")


def _is_own(path: Path) -> bool:
    """Hyperscan trusts a database as it trusts code, so none is taken from another user."""
    try:
        return path.stat().st_uid == os.geteuid()
    except OSError:
        return False


def _prune(folder: Path) -> None:
    """Keeps the newest file, and as many of the next as fit."""
    files = sorted(((file.stat(), file) for file in folder.glob("*.rules")), key=lambda f: -f[0].st_mtime)[1:]
    totals = accumulate(max(status.st_size, _LEAST_BYTES) for status, _ in files)
    for (_, file), total in zip(files, totals, strict=True):
        if total > MAX_BYTES:
            file.unlink()


class Cache:
    def __init__(self, state: Path, *, common: bool = False) -> None:
        """What is `common` to every state, as the bundled pack is, is kept in the user's home if possible."""
        personal = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "filterd")  # noqa: PTH111
        own = [state / "rule-cache"] if _is_own(state) else []
        self._folders = [personal, *own] if common else [*own, personal]
        code = [Path(__file__).with_name(name).read_bytes() for name in _MAKERS]
        code.append(Path(inspect.getfile(parse_yaml)).read_bytes())
        versions = [platform.python_version(), platform.machine()]  # Hyperscan checks its own
        self._maker = hashlib.sha256(msgspec.msgpack.encode([code, versions])).digest()

    def get(self, key: Any, kind: Any, compute: Callable[[], Any], use: Callable[[Any], T]) -> T:
        """`use(compute())`, where `key` settles what `compute` returns. One process computes; others wait."""
        name = hashlib.sha256(self._maker + msgspec.msgpack.encode(key)).hexdigest()[:32]
        if (found := self._read(name, kind, use)) is not None:
            return found
        with self._claimed(name) as folder:
            if (found := self._read(name, kind, use)) is not None:
                return found
            value = compute()
            if folder:
                with suppress(OSError):
                    write_atomically(folder / f"{name}.rules", msgspec.msgpack.encode(value))
                    _prune(folder)
        return use(value)

    @contextmanager
    def _claimed(self, name: str) -> Iterator[Path | None]:
        """The first folder that can be written. Each name locks its own byte, and so delays no other."""
        with ExitStack() as stack:
            for folder in self._folders:
                with suppress(OSError):
                    folder.mkdir(0o700, parents=True, exist_ok=True)
                    if _is_own(folder):
                        lock = open_private(folder / ".lock")
                        stack.callback(os.close, lock)
                        fcntl.lockf(lock, fcntl.LOCK_EX, 1, int(name[:7], 16))
                        break
            else:
                yield None
                return
            yield folder

    def _read(self, name: str, kind: Any, use: Callable[[Any], T]) -> T | None:
        for file in (folder / f"{name}.rules" for folder in self._folders):
            # Hyperscan refuses a database that is damaged, or made for another processor.
            with suppress(OSError, msgspec.DecodeError, hyperscan.error):
                if _is_own(file):
                    return use(msgspec.msgpack.decode(file.read_bytes(), type=kind))
        return None
