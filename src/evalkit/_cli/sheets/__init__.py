"""One file as a DuckDB table of the columns in use, which are known there only by number."""

from collections.abc import Sequence

from ..database import Database
from ..files import File
from ..options import TableOptions
from ..sources import fetch
from .base import Sheet
from .json_lines import JsonSheet
from .parquet import ParquetSheet
from .parts import PARQUET_SUFFIXES, starts_as_parquet
from .text import TextSheet

__all__ = ["Sheet", "TextSheet", "open_sheet"]


def open_sheet(
    database: Database, table: str, name: str, options: TableOptions, wanted: Sequence[str]
) -> Sheet:
    """Read the names of a file's columns, in the format that its own name tells."""
    file = fetch(name, database.folder / table)
    if file.path.is_dir() or _is_parquet(file):
        return ParquetSheet(database, table, file, options)
    if file.suffix in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"{file} is a spreadsheet; save its sheet as CSV.")
    if file.suffix in (".feather", ".arrow", ".orc", ".pkl", ".pickle", ".npy", ".npz", ".rds"):
        raise ValueError(f"{file} is in a format that is not read; save it as Parquet or CSV.")
    if file.suffix in (".zip", ".bz2", ".xz", ".zst", ".7z", ".tar", ".tgz"):
        raise ValueError(f"{file} is packed, but is no gzip or zip of one table; unpack it first.")
    if file.suffix in (".jsonl", ".ndjson", ".json"):
        return JsonSheet(database, table, file, options)
    return TextSheet(database, table, file, options, wanted)


def _is_parquet(file: File) -> bool:
    """The name may go on with the columns' compression, as in a.parquet.gzip."""
    is_within = ".parquet." in file.name.lower() and starts_as_parquet(file.path)
    return file.suffix in PARQUET_SUFFIXES or is_within
