"""Finds the rule files, and notices when one of them or a list file has changed."""

from collections.abc import Sequence
from pathlib import Path

import filterd_rules

PACK = Path(filterd_rules.__file__).parent
Stamp = tuple[int, ...]


def stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def is_stale(stamps: dict[Path, Stamp]) -> bool:
    return any(stamp(path) != known for path, known in stamps.items())


def rule_files(paths: Sequence[Path]) -> list[Path]:
    """Each file once. An editor's hidden copies in a folder are left out."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = (f for f in path.glob("[!.#~]*") if f.suffix.lower() in (".yaml", ".yml"))
        for file in sorted(inside) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


class Sources:
    """The files that one attempt to load depends on, as they were when it began."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths, self._named = paths, rule_files(paths)
        self.bundled = rule_files([PACK])
        self.local = [file for file in self._named if file.resolve().parent != PACK.resolve()]
        self.stamps = {file: stamp(file) for file in self.local}  # loading adds the list files

    def changed(self) -> bool:
        return is_stale(self.stamps) or rule_files(self._paths) != self._named
