"""Refuse rows that are no data: a spreadsheet's totals, and the header over again."""

from collections.abc import Sequence

import numpy as np

from .._base.typing import Array
from .columns import Column
from .sheets import Sheet, TextSheet

_FEWEST_SUMMED = 3


def refuse_titled_totals(sheet: Sheet, labels: Sequence[str]) -> None:
    """A subtotal, or a word such as "Total" that stands just in the first or the last rows."""
    if not isinstance(sheet, TextSheet):
        return
    query = f"SELECT min(rowid), title, count(*) FROM {sheet.table} WHERE title IS NOT NULL"
    found = sheet.database.run(f"{query} GROUP BY title ORDER BY 1").fetchall()
    for row, title, count in found:
        is_at_an_end = count == 1 and not 0 < row < sheet.n_rows - len(found)
        if title not in labels and (is_at_an_end or title.lower().startswith("sub")):
            raise ValueError(
                f"There is a row of totals, {title!r}, on {sheet.place(row)}; remove it, or if "
                "that is a class, list the classes in --labels."
            )


def refuse_second_header(columns: Sequence[Column]) -> None:
    """A row that repeats the columns' names, as where two files were joined end to end."""
    sheet = columns[0].sheet
    if not isinstance(sheet, TextSheet) or len({column.cell for column in columns}) < 2:
        return
    if any(column.is_typed_number for column in columns):  # which its name is not
        return
    # The first cell of a later file may still carry its byte order mark.
    same = " AND ".join(f"{column.cell} IN (?, chr(65279) || ?)" for column in columns)
    names = (column.name for column in columns for _ in range(2))
    if (row := sheet.first_row(same, *names)) is not None:
        raise ValueError(f"The header stands again on {sheet.place(row)}; remove that row.")


def refuse_bare_totals(sheet: Sheet, columns: Sequence[Array]) -> None:
    """A last row that is the sum of all the others, in every column of numbers."""
    if not isinstance(sheet, TextSheet) or sheet.n_rows <= _FEWEST_SUMMED or len(columns) < 2:
        return
    if all(
        c.dtype != object
        and abs(c[-1]) > abs(c[:-1]).max()
        and np.isclose(c[-1], c[:-1].sum(), 1e-3)
        for c in columns
    ):
        raise ValueError(
            f"The last row, on {sheet.place(sheet.n_rows - 1)}, is the sum of the others; remove "
            "that row of totals."
        )
