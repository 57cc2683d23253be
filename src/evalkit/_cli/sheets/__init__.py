"""One file as a DuckDB table of the columns in use, which are known there only by number."""

from collections.abc import Sequence

from ..database import Database
from ..options import TableOptions
from ..sources import fetch
from .base import Sheet
from .json_lines import JsonSheet
from .parquet import ParquetSheet
from .parts import PARQUET_SUFFIXES
from .text import TextSheet

__all__ = ["Sheet", "TextSheet", "open_sheet"]


def open_sheet(
    database: Database, table: str, name: str, options: TableOptions, wanted: Sequence[str]
) -> Sheet:
    """Read the names of a file's columns, in the format that its own name tells."""
    file = fetch(name, database.folder / table)
    if file.path.is_dir() or file.suffix in PARQUET_SUFFIXES:
        return ParquetSheet(database, table, file, options)
    if file.suffix in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"{file} is a spreadsheet; save its sheet as CSV.")
    if file.suffix in (".zip", ".bz2", ".xz", ".zst", ".7z", ".tar", ".tgz"):
        raise ValueError(f"{file} is packed, but is no gzip or zip of one table; unpack it first.")
    if file.suffix in (".jsonl", ".ndjson", ".json"):
        return JsonSheet(database, table, file, options)
    return TextSheet(database, table, file, options, wanted)
