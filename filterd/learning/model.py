"""Every learner's arrays in one block of memory, which is also the format of the file.

The learner maps the live file for writing and the workers map it for reading, so a lesson needs no copying.
A worker may score with a lesson half applied, which lies between the scores before and after it.
"""

import math
import mmap
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from filterd.errors import FilterdError
from filterd.state import open_private, write_atomically

FORMAT = 1
LIVE, SNAPSHOT = "model.live", "model.snapshot"
_MAGIC = int.from_bytes(b"filterd\0", "little")
_HEADER_BYTES = _ALIGNMENT = 64
_AT_MAGIC, _AT_FORMAT, _AT_SIGNATURE, _AT_CHECKSUM = range(4)
_AT_APPLIED, _AT_REVISION, _AT_RETIRED, _AT_IDENTITY = range(4, 8)
Arrays = Mapping[str, NDArray[Any]]


class Array(NamedTuple):
    shape: int | tuple[int, ...]
    dtype: str = "float32"


class Layout:
    """Where each plugin's arrays lie. `recipe` is all else that a replay of the labels depends on."""

    def __init__(self, arrays: Mapping[str, Mapping[str, Array]], recipe: object) -> None:
        self.places: list[tuple[str, str, Array, int]] = []
        self.size = _HEADER_BYTES
        for plugin, own in arrays.items():
            for name, array in own.items():
                self.places.append((plugin, name, array, self.size))
                size = int(np.prod(array.shape)) * np.dtype(array.dtype).itemsize
                self.size += math.ceil(size / _ALIGNMENT) * _ALIGNMENT
        self.signature = xxh3_64_intdigest(repr((self.places, recipe)).encode())


class Model:
    def __init__(self, layout: Layout, memory: mmap.mmap) -> None:
        self.layout, self.memory = layout, memory
        self._header = memoryview(memory)[:_HEADER_BYTES].cast("Q")
        self.arrays: dict[str, dict[str, NDArray[Any]]] = {}
        for plugin, name, array, offset in layout.places:
            flat = np.frombuffer(memory, array.dtype, int(np.prod(array.shape)), offset)
            self.arrays.setdefault(plugin, {})[name] = flat.reshape(array.shape)

    @classmethod
    def blank(cls, layout: Layout, revision: int = 0, identity: int = 0) -> "Model":
        model = cls(layout, mmap.mmap(-1, layout.size, mmap.MAP_PRIVATE))
        header = model._header
        header[_AT_MAGIC], header[_AT_FORMAT] = _MAGIC, FORMAT
        header[_AT_SIGNATURE], header[_AT_REVISION] = layout.signature, revision
        header[_AT_IDENTITY] = identity
        return model

    @classmethod
    def open(cls, path: Path, layout: Layout, access: int = mmap.ACCESS_READ) -> "Model | None":
        """None if the file is missing, cut short or made for other plugins: the labels can rebuild it."""
        try:
            file = path.open("r+b" if access == mmap.ACCESS_WRITE else "rb")
        except FileNotFoundError:
            return None
        with file:
            header = _read_header(file)
            if header[_AT_SIGNATURE] != layout.signature or os.fstat(file.fileno()).st_size != layout.size:
                return None
            return cls(layout, mmap.mmap(file.fileno(), 0, access=access))

    @classmethod
    def from_snapshot(cls, path: Path, layout: Layout) -> "Model | None":
        """A private, writable copy of a snapshot that is whole."""
        model = cls.open(path, layout, mmap.ACCESS_COPY)
        return model if model and model._header[_AT_CHECKSUM] == model.checksum() else None

    @classmethod
    def from_bytes(cls, data: bytes, layout: Layout) -> "Model | None":
        """None if they are of another format, or were made for other plugins."""
        model = cls.blank(layout)
        if len(data) != layout.size or not data.startswith(model.memory[: _AT_CHECKSUM * 8]):
            return None
        model.memory[:] = data
        return model

    def save(self, path: Path) -> None:
        self._header[_AT_CHECKSUM] = self.checksum()
        write_atomically(path, memoryview(self.memory))

    def publish(self, path: Path) -> "Model":
        """Makes a copy of this the live file, and returns that copy."""
        with os.fdopen(open_private(path), "r+b") as previous:
            write_atomically(path, memoryview(self.memory))
            os.pwrite(previous.fileno(), b"\1", _AT_RETIRED * 8)
        live = Model.open(path, self.layout, mmap.ACCESS_WRITE)
        assert live
        return live

    def checksum(self) -> int:
        return xxh3_64_intdigest(memoryview(self.memory)[_AT_APPLIED * 8 :])

    @property
    def applied(self) -> int:
        """The number of the last label learned."""
        return self._header[_AT_APPLIED]

    @applied.setter
    def applied(self, number: int) -> None:
        self._header[_AT_APPLIED] = number

    @property
    def revision(self) -> int:
        """The revision of the label log that this is a replay of."""
        return self._header[_AT_REVISION]

    @property
    def identity(self) -> int:
        """Which log that is."""
        return self._header[_AT_IDENTITY]

    @property
    def retired(self) -> bool:
        return bool(self._header[_AT_RETIRED])


def _read_header(file: BinaryIO) -> "memoryview[int]":
    header = memoryview(file.read(_HEADER_BYTES).ljust(_HEADER_BYTES, b"\0")).cast("Q")
    if header[_AT_MAGIC] == _MAGIC and header[_AT_FORMAT] > FORMAT:
        raise FilterdError(f"{file.name} was made by a newer filterd (format {header[_AT_FORMAT]}): upgrade")
    return header


def progress_of(path: Path) -> tuple[int, int, int]:
    """The last label, revision and log identity in a model file, whichever plugins it was made for."""
    try:
        with path.open("rb") as file:
            header = _read_header(file)
    except FileNotFoundError:
        return 0, 0, 0
    return header[_AT_APPLIED], header[_AT_REVISION], header[_AT_IDENTITY]


class LiveModel:
    """Follows the live file through rebuilds. Untrained while there is none."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self._path = path
        self._blank = Model(layout, mmap.mmap(-1, layout.size, mmap.MAP_PRIVATE, mmap.PROT_READ))
        self._model: Model | None = None

    def __call__(self) -> Model:
        if not self._model or self._model.retired:
            self._model = Model.open(self._path, self._blank.layout)
        return self._model or self._blank

    @property
    def is_blank(self) -> bool:
        return self() is self._blank
