"""From a name on the command line to a file on disk, for standard input, a pipe or a zip too."""

import shutil
import sys
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from .._inputs.errors import listing
from .files import File

STANDARD_INPUT = "-"

# A stream has no name to tell its format.
_NAMES_BY_START = {b"PAR1": "a.parquet", b"{": "a.jsonl", b"\x1f\x8b": "a.gz", b"PK\3\4": "a.zip"}
_MOST_UNPACKED = 20 * 10**9
# Above this size a member may be only so many times its packed size. Tables reach 5 to 50 times.
_SIZE_AT_ANY_RATIO, _HIGHEST_RATIO = 10**9, 200
_IS_ENCRYPTED = 0x1


def fetch(name: str, scratch: Path) -> File:
    """The named file or folder. What cannot be read twice, or is zipped, is copied to `scratch`."""
    path = Path(name)
    if name == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise ValueError("Nothing is piped to standard input; pipe a table in, or name a file.")
        file = _saved(sys.stdin.buffer, "standard input", scratch.with_suffix(".piped"))
    elif path.exists() and not (path.is_file() or path.is_dir()):
        with open(path, "rb") as stream:
            file = _saved(stream, name, scratch.with_suffix(".piped"))
    else:
        file = File(str(path), path.name, path)
    if file.name.lower().endswith(".zip") and not file.path.is_dir():
        return _unzipped(file, scratch.with_suffix(".unzipped"))
    return file


def refuse_two_streams(*names: str | None) -> None:
    """Standard input can be read once."""
    if names.count(STANDARD_INPUT) > 1:
        raise ValueError("Only one of the files can be standard input; name the other.")


def _saved(stream: BinaryIO, title: str, path: Path) -> File:
    start = stream.read(4)
    with open(path, "wb") as out:
        out.write(start)
        shutil.copyfileobj(stream, out)
    names = (name for known, name in _NAMES_BY_START.items() if start.startswith(known))
    return File(title, next(names, "a.csv"), path)


def _unzipped(file: File, path: Path) -> File:
    try:
        with zipfile.ZipFile(file.path) as archive:
            member = _only_member(file, archive)
            _check_member(file, member)
            # zipfile stops at the size that the member declares, and verifies its checksum.
            with archive.open(member) as packed, open(path, "wb") as out:
                shutil.copyfileobj(packed, out)
    except (zipfile.BadZipFile, NotImplementedError, EOFError, zlib.error) as error:
        raise ValueError(f"{file} is not a whole zip file ({error}); copy it again.") from error
    return File(file.title, member.filename, path)


def _only_member(file: File, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """Folders do not count, nor the hidden files that macOS adds."""
    members = [
        member
        for member in archive.infolist()
        if not (member.is_dir() or PurePosixPath(member.filename).name.startswith("."))
    ]
    if not members:
        raise ValueError(f"{file} holds no file; zip the table again.")
    if len(members) > 1:
        raise ValueError(
            f"{file} holds {len(members):,} files ({listing([m.filename for m in members])}); "
            "unpack it, and name the one to read."
        )
    return members[0]


def _check_member(file: File, member: zipfile.ZipInfo) -> None:
    if member.flag_bits & _IS_ENCRYPTED:
        raise ValueError(f"{file} needs a password; unpack it first.")
    # With the other methods, zipfile unpacks a block of any size into memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{file} is packed by another method than deflate; unpack it first.")
    limit = min(max(_HIGHEST_RATIO * file.path.stat().st_size, _SIZE_AT_ANY_RATIO), _MOST_UNPACKED)
    if member.file_size > limit:
        raise ValueError(
            f"{file} unpacks to {member.file_size / 1e9:,.1f} GB, past the limit of "
            f"{limit / 1e9:,.1f} GB for a zip of its size; if you trust it, unpack it first."
        )
