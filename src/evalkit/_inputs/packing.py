"""Compressed files, whose content is measured before any of it is kept."""

import copy
import importlib
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from .errors import listing

# The module that opens each kind of packed stream, by its ending. Python may be built without some.
STREAMS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
ZIP_FAULTS = zipfile.BadZipFile, NotImplementedError, EOFError, zlib.error
_MOST_UNPACKED = 20 * 10**9
_BLOCK = 1 << 20
_IS_ENCRYPTED = 0x1


class UnpackingLimit(NamedTuple):
    """An input may unpack to `size` bytes, or to `ratio` times its own size if that is more."""

    size: int
    ratio: int


TABLES = UnpackingLimit(10**9, 200)  # which reach 5 to 50 times their packed size
# These are parsed whole, and so take several times their size.
DOCUMENTS = UnpackingLimit(250 * 10**6, 100)


def ending_of(name: str) -> str:
    """The last suffix, in lower case."""
    return PurePosixPath(name.lower()).suffix


def is_packed(name: str) -> bool:
    """Whether the name is that of a zip or of a packed stream."""
    return ending_of(name) in (".zip", *STREAMS)


class UnpackingBudget:
    """What one input of `n_packed` bytes may unpack to, in all its parts and layers together."""

    def __init__(self, title: str, n_packed: int, limit: UnpackingLimit) -> None:
        self._title, self._n_packed, self._limit = title, n_packed, limit
        self._n_spent = 0

    def spend(self, n_bytes: int, remedy: str = "unpack it first") -> None:
        """Count bytes that are about to be unpacked."""
        self._n_spent += n_bytes
        self._check(self._n_spent, self._n_packed, remedy)

    def _check(self, n_unpacked: int, n_packed: int, remedy: str) -> None:
        most = min(max(self._limit.ratio * n_packed, self._limit.size), _MOST_UNPACKED)
        if n_unpacked > most:
            raise ValueError(
                f"{self._title} unpacks past the limit of {most / 1e9:.3g} GB for its packed size; "
                f"if you trust it, {remedy}."
            )

    def admit(self, path: Path, name: str, title: str) -> None:
        """Measure a packed file. A stream notes no size that could be trusted, so it is read."""
        if ending_of(name) == ".zip":
            with open_zip(path, title) as archive:
                # zipfile stops at the size that the member declares.
                self.spend(_only_member(archive, title).file_size)
            return
        with open(path, "rb") as raw, _open_stream(raw, name, title) as stream:
            self._measure(stream, raw, "unpack it first")

    def admit_members(self, path: Path, remedy: str) -> None:
        """Measure a whole zip, for a reader that goes on past the sizes that it declares."""
        with open(path, "rb") as raw, zipfile.ZipFile(raw) as archive:
            self._check(sum(own.file_size for own in archive.infolist()), self._n_packed, remedy)
            for member in map(copy.copy, archive.infolist()):
                _check_method(member, self._title)
                member.file_size = sys.maxsize
                with archive.open(member) as stream:
                    self._measure(stream, raw, remedy)

    def _measure(self, stream: IO[bytes], raw: IO[bytes], remedy: str) -> None:
        n_unpacked = 0
        while block := stream.read(_BLOCK):
            n_unpacked += len(block)
            self._check(n_unpacked, raw.tell(), remedy)  # so a large file is refused as soon
            self.spend(len(block), remedy)


@contextmanager
def open_packed(path: Path, name: str, title: str) -> Iterator[tuple[str, IO[bytes]]]:
    """The name and the content of the one file within. Reading to the end verifies its checksum."""
    if ending_of(name) == ".zip":
        with open_zip(path, title) as archive:
            member = _only_member(archive, title)
            with archive.open(member) as stream:
                yield member.filename, stream
    else:
        with open(path, "rb") as raw, _open_stream(raw, name, title) as stream:
            yield name.rpartition(".")[0], stream


@contextmanager
def _open_stream(raw: IO[bytes], name: str, title: str) -> Iterator[IO[bytes]]:
    module = importlib.import_module(kind := STREAMS[ending_of(name)])
    try:
        with module.open(raw) as stream:
            yield stream
    except (OSError, EOFError, zlib.error, getattr(module, "LZMAError", EOFError)) as error:
        if getattr(error, "errno", None):  # a fault of the disk, and not of the file
            raise
        raise ValueError(f"{title} is not a whole {kind} file ({error}); copy it again.") from error


@contextmanager
def open_zip(path: Path, title: str) -> Iterator[zipfile.ZipFile]:
    """The archive, whose faults become one error."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except ZIP_FAULTS as error:
        raise ValueError(f"{title} is not a whole zip file ({error}); copy it again.") from error


def _only_member(archive: zipfile.ZipFile, title: str) -> zipfile.ZipInfo:
    """Folders do not count, nor the hidden files that macOS adds."""
    members = [
        member
        for member in archive.infolist()
        if not (member.is_dir() or PurePosixPath(member.filename).name.startswith("."))
    ]
    if not members:
        raise ValueError(f"{title} holds no file; zip it again.")
    if len(members) > 1:
        raise ValueError(
            f"{title} holds {len(members):,} files ({listing([m.filename for m in members])}); "
            "unpack it, and name the one to read."
        )
    _check_method(members[0], title)
    return members[0]


def _check_method(member: zipfile.ZipInfo, title: str) -> None:
    if member.flag_bits & _IS_ENCRYPTED:
        raise ValueError(f"{title} needs a password; unpack it first.")
    # With the other methods, zipfile unpacks a block of any size into memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{title} is packed by another method than deflate; unpack it first.")
