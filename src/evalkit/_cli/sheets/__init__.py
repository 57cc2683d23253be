"""One file as a DuckDB table of the columns in use, which are known there only by number."""

from collections.abc import Sequence
from pathlib import Path

from ..database import Database
from ..files import is_gzipped
from ..options import TableOptions
from .base import Sheet
from .records import JsonSheet, ParquetSheet
from .text import TextSheet

__all__ = ["Sheet", "TextSheet", "open_sheet"]


def open_sheet(
    database: Database, table: str, name: str, options: TableOptions, wanted: Sequence[str]
) -> Sheet:
    """Read the names of a file's columns, in the format that its own name tells."""
    path = Path(name)
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is a folder or a pipe; name one file on disk.")
    suffix = (path.with_suffix("") if is_gzipped(path) else path).suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"{path} is a spreadsheet; save its sheet as CSV.")
    if suffix in (".zip", ".bz2", ".xz", ".zst"):
        raise ValueError(f"{path} is compressed, but not by gzip; unpack it first.")
    if suffix in (".parquet", ".pq"):
        return ParquetSheet(database, table, path, options)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return JsonSheet(database, table, path, options)
    return TextSheet(database, table, path, options, wanted)
