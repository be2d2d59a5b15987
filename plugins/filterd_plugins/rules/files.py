"""Finds and reads rule and list files, and notices when any has changed."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from filterd import FileError, FilterdError, Node, read_yaml
from filterd_plugins.rules.lists import ListFile

T = TypeVar("T")
PACK = Path(str(files("filterd_rules")))
MAX_LIST_BYTES = 256 << 20
_Stamp = tuple[int, ...]


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def rule_files(paths: Sequence[Path]) -> list[Path]:
    """Each file once. An editor's hidden copies in a folder are left out."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = (f for f in path.glob("[!.#~]*") if f.suffix.lower() in (".yaml", ".yml"))
        for file in sorted(inside) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


class Sources:
    """The files of one attempt to load. Those that an earlier attempt read are read again only if changed."""

    def __init__(self, paths: Sequence[Path], earlier: "Sources | None" = None) -> None:
        self._paths = paths
        self.bundled = rule_files([PACK])
        self._named = rule_files(paths)
        self.local = [file for file in self._named if file.resolve().parent != PACK.resolve()]
        self._stamps = {file: _stamp(file) for file in self.local}
        self._trees: dict[Path, Node] = earlier._unchanged(earlier._trees) if earlier else {}
        self._lists: dict[Path, ListFile] = earlier._unchanged(earlier._lists) if earlier else {}
        self._stamps |= {path: earlier._stamps[path] for path in self._lists if earlier}

    def _unchanged(self, contents: dict[Path, T]) -> dict[Path, T]:
        return {path: content for path, content in contents.items() if self._stamps[path] == _stamp(path)}

    def changed(self) -> bool:
        edited = any(_stamp(path) != stamp for path, stamp in self._stamps.items() if path.parent != PACK)
        return edited or rule_files(self._paths) != self._named

    def tree(self, path: Path) -> Node:
        self._stamps.setdefault(path, _stamp(path))
        if path not in self._trees:
            try:
                self._trees[path] = read_yaml(path)
            except FileError:
                raise
            except FilterdError as error:
                raise Node(None, str(path)).error(str(error)) from None
        return self._trees[path]

    def list_file(self, path: Path, named_at: Node) -> ListFile:
        self._stamps.setdefault(path, _stamp(path))
        if path not in self._lists:
            self._lists[path] = ListFile(str(path), _read_text(path, named_at))
        return self._lists[path]


def _read_text(path: Path, named_at: Node) -> str:
    try:
        if path.stat().st_size > MAX_LIST_BYTES:
            raise named_at.error(f"{path} is larger than {MAX_LIST_BYTES >> 20} MB")
        text = path.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise named_at.error(f"cannot read {path}: {error.strerror}") from None
    if damage := [at for at in (text.find("\ufffd"), text.find("\0")) if at >= 0]:
        line = text.count("\n", 0, min(damage)) + 1
        raise Node(None, str(path), line).error("this is not UTF-8: save the file as UTF-8 text")
    return text
