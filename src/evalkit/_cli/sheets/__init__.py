"""One file as a DuckDB table of the columns in use, which are known there only by number."""

from collections.abc import Sequence
from dataclasses import replace

from ..._base.progress import progress_bar
from ..._inputs.packing import is_packed
from ..database import Database
from ..files import File, starts_as_parquet
from ..options import FileOptions
from ..sources import fetch
from .base import SOLUTION, SUBMISSION, Sheet
from .folder import FolderSheet
from .json_lines import JsonSheet
from .parquet import ParquetSheet
from .parts import PARQUET_SUFFIXES, Part, find_parts, is_parquet
from .text import CsvSheet, TextSheet
from .workbook import WORKBOOK_SUFFIXES, WorkbookSheet

__all__ = ["SOLUTION", "SUBMISSION", "Sheet", "TextSheet", "WorkbookSheet", "open_sheet"]


def open_sheet(
    database: Database, table: str, name: str, options: FileOptions, wanted: Sequence[str]
) -> Sheet:
    """Read the names of a file's columns, in the format that its own name tells."""
    if table.startswith(SUBMISSION) and options.pred_sheet is not None:
        options = replace(options, sheet=options.pred_sheet)
    file = fetch(name, database.folder / table)
    if file.path.is_dir():
        parts = find_parts(file.path, skips_tables=options.only_parquet)
        kind = ParquetSheet if is_parquet(parts[0].path) else FolderSheet
        return kind(database, table, file, options, wanted, parts)
    if _is_parquet(file):
        return ParquetSheet(database, table, file, options, wanted, [Part(file.path, {})])
    if file.suffix in WORKBOOK_SUFFIXES:
        with progress_bar(f"Opening {file}"):
            return WorkbookSheet(database, table, file, options, wanted)
    if file.suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ValueError(f"{file} is a spreadsheet that is not read; save it as .xlsx or CSV.")
    if file.suffix in (".feather", ".arrow", ".orc", ".pkl", ".pickle", ".npy", ".npz", ".rds"):
        raise ValueError(f"{file} is in a format that is not read; save it as Parquet or CSV.")
    if is_packed(file.name) or file.suffix in (".zst", ".lz4", ".7z", ".tar", ".tgz"):
        raise ValueError(f"{file} is packed in a way that is not read; unpack it first.")
    if file.suffix in (".jsonl", ".ndjson", ".json"):
        return JsonSheet(database, table, file, options, wanted)
    return CsvSheet(database, table, file, options, wanted)


def _is_parquet(file: File) -> bool:
    """The name may go on with the columns' compression, as in a.parquet.gzip."""
    is_within = any(f"{suffix}." in file.name.lower() for suffix in PARQUET_SUFFIXES)
    return file.suffix in PARQUET_SUFFIXES or (is_within and starts_as_parquet(file.path))
