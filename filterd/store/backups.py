"""A backup is a gzipped SQLite database, whichever database it came from.

So gzip finds damage, the schema's revision is its format version, and the migrations read an old one.
"""

import gzip
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from filterd.config import Config
from filterd.errors import FilterdError, TemporaryError
from filterd.state import DATABASE, prepare_state
from filterd.store.copying import copy
from filterd.store.database import Store
from filterd.store.labels import Position
from filterd.store.schema import REVISION


def write(config: Config, path: Path) -> dict[str, int]:
    if not (config.database or (config.state / DATABASE).exists()):
        raise FilterdError(f"there is no database in {config.state}: name the site's config with --config")
    if path.parent.resolve() == config.state.resolve() or not path.parent.is_dir() or path.is_dir():
        raise FilterdError(f"cannot write {path}: name a file in a folder that exists, and is not the state")
    with _scratch(config, path.parent) as scratch:
        with closing(Store(config)) as source, closing(Store(scratch)) as target:
            counts, _ = copy(source, target, replace_labels=True)
        draft = scratch.state / "backup"
        draft.touch(0o600)
        with draft.open("wb") as file:
            with (scratch.state / DATABASE).open("rb") as plain, gzip.GzipFile("", "wb", 1, file) as packed:
                shutil.copyfileobj(plain, packed)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    return counts


def restore(config: Config, path: Path) -> tuple[dict[str, int], Position]:
    prepare_state(config.state)
    with _scratch(config, config.state) as scratch:
        try:
            with gzip.open(path) as packed, (scratch.state / DATABASE).open("wb") as plain:
                shutil.copyfileobj(packed, plain)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise FilterdError(f"{path} is damaged, or is not a backup: {error}") from None
        with closing(Store(scratch)) as source, closing(Store(config)) as target:
            _check_format(source, path)
            return copy(source, target, replace_labels=True)


def _check_format(backup: Store, path: Path) -> None:
    try:
        found = backup.format()
    except TemporaryError:
        found = 0
    if not found:
        raise FilterdError(f"{path} is not a backup of filterd")
    if found > int(REVISION):
        raise FilterdError(f"{path} was made by a newer filterd (format {found}): upgrade")


@contextmanager
def _scratch(config: Config, parent: Path) -> Iterator[Config]:
    """A private state folder. It is not in /tmp, which may be too small."""
    with tempfile.TemporaryDirectory(prefix=".filterd-backup.", dir=parent) as folder:
        yield replace(config, state=Path(folder), database=None)
