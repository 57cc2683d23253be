"""The files of a table that Spark, Dask, pandas or DuckDB wrote as a folder."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ..._base.messages import AmbiguousInputError
from ..._inputs.errors import listing
from ..files import starts_as_parquet

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
# The name of a file that may hold rows, as Spark, Dask and Hive number them too.
_TABLE = re.compile(
    r"(?i)(.*\.(csv|tsv|jsonl|ndjson|orc|avro|arrow|feather|xlsx)|\d+\.part)(\.\w+)?"
    r"|part\W?\d.*|[\d_]+"
)
_TEXT = re.compile(r"(?i)(.*\.(csv|tsv|txt|part)|[^.]*)(?P<packing>\.gz|\.bz2|\.xz|\.zip)?")
_MISSING_KEY = "__HIVE_DEFAULT_PARTITION__"


class Part(NamedTuple):
    """A file, and the cells that its `key=value` folders give to all its rows."""

    path: Path
    keys: dict[str, str | None]


def is_parquet(path: Path) -> bool:
    """Whether the name or the content says so."""
    return path.suffix.lower() in PARQUET_SUFFIXES or starts_as_parquet(path)


def is_part(path: Path) -> bool:
    """Whether a file in a table's folder may hold rows."""
    return bool(_TABLE.fullmatch(path.name)) or is_parquet(path)


def find_parts(folder: Path, *, skips_tables: bool) -> list[Part]:
    """All Parquet or all text, in the order of their names, with part 10 after part 9."""
    if (folder / "_delta_log").is_dir():
        raise ValueError(
            f"{folder} is a Delta table, whose files also hold deleted rows; export it first."
        )
    parts, others = list[Part](), list[Part]()
    for found in files_in(folder, {}):
        if is_parquet(found.path):
            parts.append(found)
        elif is_part(found.path) and not skips_tables:
            others.append(found)
    if parts and others:
        names = [str(other.path.relative_to(folder)) for other in others]
        raise AmbiguousInputError(
            f"Only the Parquet files in {folder} can be read, and not {listing(names)}; save any "
            "rows of theirs as Parquet, or pass --only-parquet."
        )
    if not (parts or others):
        kinds = "Parquet" if skips_tables else "Parquet or CSV"
        raise ValueError(f"{folder} is a folder with no {kinds} files; name one file.")
    paths = {other.path for other in others}
    for path, _ in others:
        if not (named := _TEXT.fullmatch(path.name)):
            raise ValueError(f"{path} is neither Parquet nor CSV; remove it, or name one file.")
        if named["packing"] and path.with_suffix("") in paths:
            raise ValueError(f"{path} stands beside its unpacked copy; remove one of them.")
    return parts or others


def files_in(folder: Path, keys: dict[str, str | None]) -> Iterator[Part]:
    """Those that may be parts, each with these keys and its own folders'."""
    for path in sorted(folder.iterdir(), key=_in_counting_order):
        key, is_keyed, value = path.name.partition("=")
        if path.name.startswith((".", "_")) and not (is_keyed and path.is_dir()):
            continue  # the writer's own, such as _SUCCESS and checksums
        if not path.is_dir():
            yield Part(path, keys)
        elif is_keyed:
            cell = None if value == _MISSING_KEY else unquote(value)
            yield from files_in(path, keys | {unquote(key): cell})
        else:
            raise ValueError(
                f"The folder {path} is not named key=value, so it may be another table than the "
                f"rest of {folder}; name the folder or the file of one table."
            )


def _in_counting_order(path: Path) -> list[str | int]:
    pieces = re.split(r"([0-9]+)", path.name)
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]
