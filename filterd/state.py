"""The state folder: private to its owner, with files that are replaced whole."""

import os
import secrets
import tempfile
from pathlib import Path

from filterd.errors import FilterdError

DATABASE = "filterd.db"


def prepare_state(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise FilterdError(f"cannot make the state folder {folder}: {error.strerror}") from None
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise FilterdError(f"cannot write to the state folder {folder}: run filterd as its owner")


def give_to_owner(path: Path) -> None:
    """What root makes in a folder goes to the folder's owner, or the service could not open it."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def open_private(path: Path) -> int:
    """Opens a file of the state for writing, and makes it if need be."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    give_to_owner(path)
    return descriptor


def write_atomically(path: Path, data: bytes | memoryview) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
        draft = Path(file.name)
        try:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            give_to_owner(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def stored_secret(folder: Path, name: str) -> str:
    """A random secret that is made on first use. Call it before forking, so that workers agree."""
    path = folder / name
    if not path.exists() or not path.read_text().strip():  # an emptied file must not be an empty secret
        prepare_state(folder)
        write_atomically(path, f"{secrets.token_urlsafe(24)}\n".encode())
    return path.read_text().strip()
