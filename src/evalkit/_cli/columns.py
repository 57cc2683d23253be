"""A loaded column, and its cells as words or as lists of items."""

import ast
import unicodedata
from typing import NamedTuple, NoReturn

import numpy as np

from .._inputs.errors import listing
from .._inputs.labels import Coded, decode
from .._typing import Array
from .._warnings import warn
from .sheets import Sheet
from .sql import trimmed

_CELLS_INSPECTED = 1000


class Words(NamedTuple):
    """A column of text, in which row i is `classes[codes[i]]`."""

    classes: list[str]
    codes: Array

    def decoded(self) -> Array:
        """Each row's text."""
        return decode(Coded([*self.classes], self.codes))


class Column:
    """`cell` is SQL for its value as the file has it, `raw` as text, and `text` trimmed."""

    def __init__(self, sheet: Sheet, number: int) -> None:
        self.sheet, self.name = sheet, sheet.names[number]
        self.is_typed_number = sheet.is_typed_number(number)
        self.cell = f"c{number}"
        self.raw, self.text = f"CAST({self.cell} AS VARCHAR)", trimmed(self.cell)

    def fetch(self, value: str) -> Array:
        """An SQL expression on every row."""
        return self.sheet.database.column(f"SELECT {value} AS found FROM {self.sheet.table}")

    def refuse(self, row: int, problem: str = "", remedy: str = "") -> NoReturn:
        """Raise for one cell, which if it is empty needs no other problem."""
        query = f"SELECT {self.text} FROM {self.sheet.table} WHERE rowid = ?"
        text, place = self.sheet.database.first(query, row), self.sheet.place(row)
        if text is None or not problem:
            raise ValueError(
                f"The column {self.name!r} is empty on {place}; fill it in or remove the row."
            )
        raise ValueError(
            f"The column {self.name!r} has {text!r:.60} on {place}, {problem}; {remedy}."
        )

    def words(self, may_be_empty: bool = False) -> Words:
        """The cells as typed, but for the spaces around them."""
        database, table = self.sheet.database, self.sheet.table
        raw, kind = f"coalesce({self.raw}, '')", f"{table}_{self.cell}"
        database.run(
            f"CREATE TYPE IF NOT EXISTS {kind} AS ENUM (SELECT DISTINCT {raw} FROM {table})"
        )
        found = database.first(f"SELECT enum_range(NULL::{kind})")
        spellings = [unicodedata.normalize("NFC", text.strip()) for text in found]
        words = sorted(set(spellings))
        place = {word: at for at, word in enumerate(words)}
        recoding = np.array([place[text] for text in spellings], np.min_scalar_type(len(words)))
        codes = recoding[self.fetch(f"enum_code(CAST({raw} AS {kind}))")]
        if words[0] == "" and not may_be_empty:
            self.refuse(int(codes.argmin()))
        return Words(words, codes)

    def items(self) -> list[list[str]]:
        """Each cell's items: separated by spaces, or in a list in brackets."""
        cells, codes = self.words(may_be_empty=True)
        bare = (cell for cell in cells[:_CELLS_INSPECTED] if not cell.startswith("["))
        if odd := [cell for cell in bare if not set(",;|").isdisjoint(cell)]:
            warn(f"Only spaces separate items, but {self.name!r} has {listing(odd[:2])}.")
        lists = list(map(_split, cells))
        return [lists[code] for code in codes.tolist()]


def _split(cell: str) -> list[str]:
    if not (cell.startswith("[") and cell.endswith("]")):
        return cell.split()
    try:
        listed = ast.literal_eval(cell) if "," in cell or cell[1] == '"' else None
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        listed = None
    if isinstance(listed, list):
        return [str(item) for item in listed]
    return [item.strip("'\"") for item in cell[1:-1].replace(",", " ").split()]
