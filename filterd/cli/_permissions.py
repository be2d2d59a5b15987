"""The doctor's check that the service can reach its files, and that nobody else can."""

import os
import pwd
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from filterd.config import Config, find_config
from filterd.errors import FilterdError

LOW_DISK = 500 << 20


def check_permissions(config: Config) -> str:
    """What was found. Raises FilterdError with the first fault, and how to mend it."""
    state, file = config.state, find_config()
    if file and _holds_secret(config) and file.stat().st_mode & 0o004:
        raise FilterdError(f"every user can read the token or password in {file}: chmod o-r {file}")
    nearest = next(folder for folder in (state, *state.parents) if os.access(folder, os.F_OK))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise FilterdError(f"cannot write in {nearest}: run filterd as its owner, or choose another `state`")
    if shutil.disk_usage(nearest).free < LOW_DISK:
        raise FilterdError(
            f"{nearest} has under {LOW_DISK >> 20} MB free: make room, or lower history.max_size"
        )
    if nearest != state:
        return f"{state} will be made at the first start"
    owner = state.stat()
    if any(path.lstat().st_uid != owner.st_uid for path in state.iterdir()):
        raise FilterdError(f"some files in {state} have another owner: chown -R {owner.st_uid} {state}")
    if owner.st_mode & 0o007:
        raise FilterdError(f"every user can look into {state}: chmod 700 {state}")
    smtp = config.smtp
    needed = [
        file,
        smtp.tls_certificate,
        smtp.tls_key,
        smtp.deliver_ca,
        *config.rules,
        *config.plugin_folders,
    ]
    if closed := [str(path) for path in needed if path and _is_closed_to(owner, path)]:
        raise FilterdError(
            f"the service's user ({owner.st_uid}) cannot read {', '.join(closed)}: "
            f"open each, and the folders above it, to group {owner.st_gid}"
        )
    return f"{state} is private to its owner"


def _holds_secret(config: Config) -> bool:
    user, at, _ = (config.database or "").partition("//")[2].rpartition("@")
    return bool(config.http.token or (at and ":" in user) or "password=" in (config.database or ""))


def _is_closed_to(owner: os.stat_result, path: Path) -> bool:
    """Root can read a key that the service, which owns the state, cannot."""
    if os.geteuid() or not owner.st_uid or not path.exists():
        return False
    groups = []
    with suppress(KeyError):
        groups = os.getgrouplist(pwd.getpwuid(owner.st_uid).pw_name, owner.st_gid)
    test = ["test", "-r", str(path)]
    return subprocess.call(test, user=owner.st_uid, group=owner.st_gid, extra_groups=groups) != 0
