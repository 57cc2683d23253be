"""Excel's workbooks. A sheet is saved as a text table, and read by the same rules."""

import csv
import itertools
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from ..._base.messages import AmbiguousInputError
from ..._base.optional import require
from ..._inputs.containers import EXACT_INTEGERS
from ..._inputs.errors import listing
from ..._inputs.packing import DOCUMENTS, ZIP_FAULTS, UnpackingBudget
from ..files import File, fold, open_lines
from .base import SUBMISSION
from .header import LINES_SEARCHED, folded_names, records_of
from .text import CsvSheet

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_REMEDY = "save its sheet as CSV"

_Rows = Iterator[list[object]]


class WorkbookSheet(CsvSheet):
    """The sheet that an option names, or else the one visible sheet with the wanted columns."""

    def _open(self) -> list[str]:
        calamine = require("python_calamine", "cli", "Reading a workbook")
        file, copy = self.file, self._scratch(".sheet")
        flag = self.options.pred_sheet_flag if self.table.startswith(SUBMISSION) else "--sheet"
        self._errors: set[str] = set()
        try:
            budget = UnpackingBudget(file.title, file.path.stat().st_size, DOCUMENTS)
            budget.admit_members(file.path, _REMEDY)
            summed = _tables_with_totals(file.path)
            with (
                open(file.path, "rb") as raw,
                calamine.load_workbook(raw, load_tables=bool(summed)) as book,
            ):
                sheet = _chosen(book, file, self.options.sheet, self.wanted, flag)
                tables = map(book.get_table_by_name, summed)
                totals = [(t.end, t.width) for t in tables if t.sheet == sheet.name and t.end]
        except (calamine.CalamineError, ElementTree.ParseError, *ZIP_FAULTS) as error:
            raise ValueError(
                f"{file} cannot be read as a workbook ({error}); remove any password, or {_REMEDY}."
            ) from error
        with open(copy, "w", encoding="utf-8", newline="") as out:
            rows = self._as_text(_rows_of(sheet, totals), calamine.CellError, self.decimal)
            csv.writer(out).writerows(rows)
        self.file = File(f"the sheet {sheet.name!r} of {file}", copy.name, copy)
        self.options = replace(self.options, sep=",", quotes="on", encoding="utf-8")
        return super()._open()

    def _as_text(self, rows: _Rows, error: type, decimal: str) -> _Rows:
        """Whole numbers lose the point that all have in a workbook. Dates print as ISO has them."""
        for row in rows:
            for at, cell in enumerate(row):
                if isinstance(cell, float):
                    is_whole = cell.is_integer() and abs(cell) < EXACT_INTEGERS
                    row[at] = int(cell) if is_whole else repr(cell).replace(".", decimal)
                elif isinstance(cell, error):
                    row[at] = text = getattr(cell, "value", "")
                    self._errors.add(text)
            yield row

    def _line(self, at: int) -> str:
        """A cell may hold several lines, so the records are counted."""
        with open_lines(self.file) as lines:
            above = records_of(itertools.islice(lines, self._first_line + at), ",", "on")
            return f"row {sum(1 for _ in above) + 1} of {self.file}"

    def check_cells(self, column: int) -> None:
        """Refuse a formula's error, which would pass for a label."""
        for error in sorted(self._errors):
            if (row := self.first_row(f"CAST(c{column} AS VARCHAR) = ?", error)) is not None:
                raise ValueError(
                    f"The column {self.names[column]!r} has the error {error} on "
                    f"{self.place(row)}; correct its formula or remove the row."
                )


def _tables_with_totals(path: Path) -> list[str]:
    """The names of the tables whose Total Row is on, which calamine does not tell."""
    with zipfile.ZipFile(path) as archive:
        members = [own for own in archive.namelist() if Path(own).match("xl/tables/*.xml")]
        roots = [ElementTree.fromstring(archive.read(own)) for own in members]
    return [own.get("displayName", "") for own in roots if own.get("totalsRowCount", "0") != "0"]


def _rows_of(sheet: "CalamineSheet", totals: list[tuple[tuple[int, int], int]]) -> _Rows:
    """From the sheet's first row on. A cell that is merged down several rows stands in each.

    `totals` has the last cell and the width of each table whose next row is no data.
    """
    first_column = (sheet.start or (0, 0))[1]
    merges = sorted(sheet.merged_cell_ranges, reverse=True)
    held: dict[int, tuple[int, object]] = {}  # by column, the last row and the value
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, cells in enumerate(rows):
        row = list[object](cells)
        for (last, right), width in totals:
            if number == last + 1:
                columns = range(right - width + 1, right + 1)
                row = ["" if at in columns else own for at, own in enumerate(row, first_column)]
        while merges and merges[-1][0][0] <= number:
            (_, left), (bottom, _) = merges.pop()
            if 0 <= (at := left - first_column) < len(row):
                held[at] = bottom, row[at]
        if row.count("") == len(row):
            row.clear()  # a stray cell can leave a million empty rows above it
        for at, (bottom, value) in held.items() if row else ():
            if number <= bottom:
                row[at] = value
        yield row


def _chosen(
    book: "CalamineWorkbook", file: File, name: str | None, wanted: Sequence[str], flag: str
) -> "CalamineSheet":
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    listed = [own for own in book.sheets_metadata if own.typ == SheetTypeEnum.WorkSheet]
    if name is None:
        names = [own.name for own in listed if own.visible == SheetVisibleEnum.Visible]
    else:
        names = [own.name for own in listed if fold(own.name) == fold(name)]
        names = [name] if name in names else names
    # Only the best is kept, as each sheet is held whole.
    best, most, rivals, folded = None, 0, list[str](), folded_names(wanted)
    for own in names:
        sheet = book.get_sheet_by_name(own, load_merged_cells=True)
        top = itertools.islice(sheet.iter_rows(), LINES_SEARCHED)
        counts = [len(folded & {fold(str(cell).removesuffix(".0")) for cell in row}) for row in top]
        if counts and (best is None or max(counts) > most):
            best, most, rivals = sheet, max(counts), [own]
        elif counts and max(counts) == most:
            rivals.append(own)
    if len(rivals) > 1 and (most or not folded):
        raise AmbiguousInputError(
            f"{file} has several sheets that could be meant, {listing(rivals, 60)}; name one with "
            f"{flag}."
        )
    if best is None or (name is None and folded and not most and len(listed) > 1):
        what = "visible sheet with those columns" if name is None else f"table on a sheet {name!r}"
        raise ValueError(
            f"{file} has no {what}; name one of {listing([own.name for own in listed], 60)} with "
            f"{flag}."
        )
    return best
