"""From a name on the command line to a plain file on disk, whether it was piped or packed."""

import io
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from .._base.progress import progress_bar
from .._inputs.packing import (
    STREAMS,
    TABLES,
    UnpackingBudget,
    UnpackingLimit,
    open_packed,
    open_zip,
)
from .files import File, first_text, starts_as_parquet

STANDARD_INPUT = "-"

# A stream has no name to tell its format.
_ENDINGS_BY_START = {
    rb"PAR1": ".parquet",
    rb"PK\x03\x04": ".zip",
    rb"\x1f\x8b": ".gz",
    rb"BZh\d1AY": ".bz2",
    rb"\xfd7zXZ": ".xz",
    rb"\x28\xb5\x2f\xfd": ".zst",
}
_PIPED = "piped"  # its name, until its start gives it an ending
_FENCED, _LONGEST_FENCED = re.compile(rb"```\w*((?:[^`]|`(?!``))*+)```\s*"), 10**6


def fetch(name: str, scratch: Path, limit: UnpackingLimit = TABLES) -> File:
    """The named file or folder. What cannot be read twice, or is packed, is copied to `scratch`."""
    path, copy = Path(name), scratch.with_suffix(".piped")
    if name == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise ValueError("Nothing is piped to standard input; pipe a table in, or name a file.")
        file = _saved(sys.stdin.buffer, File("standard input", _PIPED, copy))
    elif path.exists() and not (path.is_file() or path.is_dir()):
        with open(path, "rb") as stream:
            file = _saved(stream, File(name, _PIPED, copy))
    else:
        file = File(str(path), path.name, path)
    if file.path.is_dir():
        return file
    (file,) = unpacked([file], file.title, scratch, limit)
    return _unfenced(file, scratch) if first_text(file).startswith("```") else file


def _unfenced(file: File, scratch: Path) -> File:
    """What stands in one block of Markdown, as a chat gives it, on the same lines."""
    is_short = file.path.stat().st_size <= _LONGEST_FENCED
    if not (is_short and (block := _FENCED.fullmatch(file.path.read_bytes()))):
        raise ValueError(f"{file} starts with a Markdown code fence; keep only what is within it.")
    name = _PIPED if file.name.startswith(f"{_PIPED}.") else file.name
    return _saved(io.BytesIO(block[1]), File(file.title, name, scratch.with_suffix(".bare")))


def refuse_two_streams(*names: str | None) -> None:
    """Standard input can be read once."""
    if names.count(STANDARD_INPUT) > 1:
        raise ValueError("Only one of the files can be standard input; name the other.")


def model_names(
    typed: Sequence[str], files: Sequence[File], *, by_folder: bool = False
) -> list[str]:
    """The files' names, or where those do not tell the models, the folders' or the whole paths."""
    stems = [
        re.sub(rf"(?i){re.escape(file.suffix)}\Z", "", Path(name).name)
        for name, file in zip(typed, files)
    ]
    folders = [Path(name).absolute().parent.name for name in typed]
    for names in [*([folders, stems] if by_folder else [stems, folders]), [*typed]]:
        if len(set(names)) == len(names):
            return names
    raise ValueError("A file is named twice; name each model's once.")


def unpacked(
    files: Sequence[File], title: str, scratch: Path, limit: UnpackingLimit = TABLES
) -> list[File]:
    """The files of one input, out of a zip and then out of a packed stream."""
    files, n_bytes = list(files), sum(file.path.stat().st_size for file in files)
    budget = UnpackingBudget(title, n_bytes, limit)
    for layer, endings in enumerate([[".zip"], list(STREAMS)]):
        # After Parquet, an ending may tell only how its columns are compressed.
        packed = {
            at: file
            for at, file in enumerate(files)
            if file.suffix in endings and not starts_as_parquet(file.path)
        }
        with progress_bar(f"Unpacking {title}"):
            for file in packed.values():
                budget.admit(file.path, file.name, file.title)
            for at, file in packed.items():
                with open_packed(file.path, file.name, file.title) as (name, stream):
                    copy = scratch.with_suffix(f".{layer}-{at}")
                    files[at] = _saved(stream, File(file.title, name, copy))
    return files


def _saved(stream: IO[bytes], file: File) -> File:
    with open(file.path, "wb") as out:
        shutil.copyfileobj(stream, out)
    # zip calls what was piped into it "-".
    is_nameless = file.name in (_PIPED, STANDARD_INPUT)
    return replace(file, name=_PIPED + _ending_by_start(file)) if is_nameless else file


def _ending_by_start(file: File) -> str:
    with open(file.path, "rb") as raw:
        start = raw.read(8)
    ending = next((own for mark, own in _ENDINGS_BY_START.items() if re.match(mark, start)), None)
    if ending == ".zip":
        with open_zip(file.path, file.title) as archive:
            return ".xlsx" if "xl/workbook.xml" in archive.namelist() else ending
    return ending or (".json" if re.match(r"\{|\[\s*[{\]]", first_text(file)) else ".csv")
