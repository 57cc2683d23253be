"""The files of a Parquet table that Spark, Dask, pandas or DuckDB wrote as a folder."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ..._base.messages import AmbiguousInputError
from ..._inputs.errors import listing

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
# The name of a file that may hold more rows: in another format, or a part that was never filled.
_TABLE = re.compile(
    r"(?i).*\.(csv|tsv|jsonl|ndjson|orc|avro|arrow|feather)(\.\w+)?|part\W?\d.*|[\d_]+"
)
_MISSING_KEYS = ("__HIVE_DEFAULT_PARTITION__", "NULL")


class Part(NamedTuple):
    """A file, and the cells that its `key=value` folders give to all its rows."""

    path: Path
    keys: dict[str, str | None]


def starts_as_parquet(path: Path) -> bool:
    """Whether the file's first bytes are Parquet's."""
    with open(path, "rb") as raw:
        return raw.read(4) == b"PAR1"


def is_parquet(path: Path) -> bool:
    """Whether the name or the content says so."""
    return path.suffix.lower() in PARQUET_SUFFIXES or starts_as_parquet(path)


def find_parts(folder: Path, *, skips_tables: bool) -> list[Part]:
    """In the order of their names, with part 10 after part 9."""
    if (folder / "_delta_log").is_dir():
        raise ValueError(
            f"{folder} is a Delta table, whose files also hold deleted rows; export it first."
        )
    parts, others = [], []
    for found in files_in(folder, {}):
        if is_parquet(found.path):
            parts.append(found)
        elif _TABLE.fullmatch(found.path.name) and not skips_tables:
            others.append(str(found.path.relative_to(folder)))
    if not parts:
        raise ValueError(f"{folder} is a folder with no Parquet files; name one file.")
    if others:
        raise AmbiguousInputError(
            f"Only the Parquet files in {folder} can be read, and not {listing(others)}; save any "
            "rows of theirs as Parquet, or pass --only-parquet."
        )
    return parts


def files_in(folder: Path, keys: dict[str, str | None]) -> Iterator[Part]:
    """Those that may be parts, each with these keys and its own folders'."""
    for path in sorted(folder.iterdir(), key=_in_counting_order):
        key, is_keyed, value = path.name.partition("=")
        if path.name.startswith((".", "_")) and not (is_keyed and path.is_dir()):
            continue  # the writer's own, such as _SUCCESS and checksums
        if not path.is_dir():
            yield Part(path, keys)
        elif is_keyed:
            cell = None if value in _MISSING_KEYS else unquote(value)
            yield from files_in(path, keys | {unquote(key): cell})
        else:
            raise ValueError(
                f"The folder {path} is not named key=value, so it may be another table than the "
                f"rest of {folder}; name the folder or the file of one table."
            )


def _in_counting_order(path: Path) -> list[str | int]:
    pieces = re.split(r"([0-9]+)", path.name)
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]
