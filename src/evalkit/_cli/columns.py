"""A loaded column, and its cells as words."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

import numpy as np

from .._base.typing import Array
from .._inputs.labels import Coded, decode
from .sheets import Sheet
from .sql import trimmed


class Words(NamedTuple):
    """A column of text, in which row i is `classes[codes[i]]`."""

    classes: list[str]
    codes: Array

    def decoded(self) -> Array:
        """Each row's text."""
        return decode(Coded([*self.classes], self.codes))

    def respelled(self, spelling: Mapping[str, str]) -> "Words":
        """With these words replaced, so that some may become one."""
        return _sorted_words([spelling.get(word, word) for word in self.classes], self.codes)


def cleaned(texts: Iterable[str]) -> list[str]:
    """Without what pads them, and with one spelling for each accent."""
    return [unicodedata.normalize("NFC", text.strip("\0").strip()) for text in texts]


def _sorted_words(spellings: list[str], codes: Array) -> Words:
    words = sorted(set(spellings))
    place = {word: at for at, word in enumerate(words)}
    recoding = np.array([place[text] for text in spellings], np.min_scalar_type(len(words)))
    return Words(words, recoding[codes])


@dataclass(frozen=True)
class Column:
    """One column of a sheet."""

    sheet: Sheet
    number: int

    @property
    def name(self) -> str:
        """As in the header."""
        return self.sheet.names[self.number]

    @property
    def is_typed_number(self) -> bool:
        """Whether it is loaded as numbers."""
        return self.sheet.is_typed_number(self.number)

    @property
    def is_index(self) -> bool:
        """Whether it is the row index that some tool wrote beside the data."""
        return self.sheet.is_index(self.number)

    @property
    def cell(self) -> str:
        """SQL for the value as it is loaded."""
        return f"c{self.number}"

    @property
    def raw(self) -> str:
        """SQL for the value as text."""
        self.sheet.load_text(self.number)
        return f"CAST({self.cell} AS VARCHAR)"

    @property
    def text(self) -> str:
        """SQL for the text without the spaces around it."""
        return trimmed(self.raw)

    def fetch(self, value: str) -> Array:
        """An SQL expression on every row."""
        return self.sheet.database.column(f"SELECT {value} AS found FROM {self.sheet.table}")

    def top(self) -> str:
        """The text of the first cell."""
        return (
            self.sheet.database.first(f"SELECT {self.text} FROM {self.sheet.table} LIMIT 1") or ""
        )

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
        # The count is in the name because `keep` may drop rows, whose words must not linger.
        raw, kind = f"coalesce({self.raw}, '')", f"{table}_{self.cell}_{self.sheet.n_rows}"
        database.run(
            f"CREATE TYPE IF NOT EXISTS {kind} AS ENUM (SELECT DISTINCT {raw} FROM {table})"
        )
        found = database.first(f"SELECT enum_range(NULL::{kind})")
        words = _sorted_words(cleaned(found), self.fetch(f"enum_code(CAST({raw} AS {kind}))"))
        if words.classes[0] == "" and not may_be_empty:
            self.refuse(int(words.codes.argmin()))
        return words
