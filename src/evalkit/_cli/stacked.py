"""The columns that two files share, each read as one column of both.

What a cell spells may depend on the others, as 01/02/24 or 7 beside 007 does. Read apart, the same
text could become different values in the two files, which would look like a shift.
"""

from dataclasses import dataclass

import numpy as np

from .._base.typing import Array
from .columns import Column
from .key_cells import read_feature
from .number_cells import MISSING, kind_of
from .sheets import Sheet


@dataclass(eq=False)
class _StackedSheet(Sheet):
    """The text of one column of a sheet, and below it that of another's."""

    columns: tuple[Column, ...] = ()

    def _open(self) -> list[str]:
        texts = (f"SELECT {own.raw} AS c0 FROM {own.sheet.table}" for own in self.columns)
        self.database.run(f"CREATE TABLE {self.table} AS {' UNION ALL '.join(texts)}")
        self.decimal, self.n_rows = self.columns[0].sheet.decimal, self._count()
        return [self.columns[0].name]

    def _place(self, row: int) -> str:
        first, second = (own.sheet for own in self.columns)
        return first.place(row) if row < first.n_rows else second.place(row - first.n_rows)


def read_both(first: Column, second: Column) -> list[Array]:
    """The values of a column in each of two files, as `read_feature` gives them."""
    sheet, columns = first.sheet, (first, second)
    has_two_marks = sheet.decimal != second.sheet.decimal
    if has_two_marks and all(kind_of(own, MISSING) == "numbers" for own in columns):
        return list(map(read_feature, columns))
    table = f"stacked_{first.number}"
    both = _StackedSheet(sheet.database, table, sheet.file, sheet.options, (), columns=columns)
    values = read_feature(Column(both, 0))
    sheet.database.run(f"DROP TABLE {table}")
    if values.dtype == object:
        _refuse_dates_beside_numbers(first, second)
    return np.split(values, [sheet.n_rows])


def _refuse_dates_beside_numbers(first: Column, second: Column) -> None:
    """A spreadsheet saves dates that lost their format as counts of days."""
    for dates, numbers in ((first, second), (second, first)):
        is_odd = kind_of(numbers, MISSING) == "numbers" and kind_of(dates, MISSING) == "words"
        if is_odd and read_feature(dates).dtype.kind == "M":
            raise ValueError(
                f"The column {first.name!r} holds dates in {dates.sheet.file} but numbers in "
                f"{numbers.sheet.file}; save it as dates in both."
            )
