"""CSV and its relatives, with every cell read as text."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from ..database import Database
from ..files import is_utf8, open_text
from ..options import TableOptions
from ..sql import trimmed
from .base import Sheet
from .header import find_header, records_of

# What a spreadsheet calls a row of totals, in one of its first columns.
_TOTALS = (
    "'(?i)^((?:grand |sub-?)?total[es]?|totaal|sum|summ[ae]|suma|somme|gesamt(?:summe|ergebnis)?|"
    "average|mean|moyenne|mittelwert):? *$'"
)
_COLUMNS_FOR_TITLES = 3


class TextSheet(Sheet):
    """Empty rows are no rows. The table's column `title` has any word for a row of totals."""

    def __init__(
        self,
        database: Database,
        table: str,
        path: Path,
        options: TableOptions,
        wanted: Sequence[str],
    ) -> None:
        super().__init__(database, table, path, options)
        self.names, self._separator, lines = find_header(path, self.encoding, options.sep, wanted)
        self._first_line = lines.stop
        self.decimal = options.decimal or ("," if self._separator == ";" else ".")

    def _records(self, *more: str) -> Iterator[tuple[range, list[str]]]:
        """Those below the header, which is where their lines are counted from."""
        with open_text(self.path, self.encoding) as text:
            lines = itertools.islice(text, self._first_line, None)
            yield from records_of(itertools.chain(lines, more), self._separator)

    def place(self, row: int) -> str:
        """The line that a row starts on, as an editor or a spreadsheet counts."""
        filled = (at.start for at, cells in self._records() if any(map(str.strip, cells)))
        line = self._first_line + next(itertools.islice(filled, row, None), row) + 1
        return f"line {line} of {self.path} (row {row + 1} of the data)"

    def _query(self, columns: list[int]) -> str:
        # One column more shows a row that is too long, which would otherwise be cut silently.
        *cells, excess = (f"c{at}" for at in range(len(self.names) + 1))
        kept, first = ", ".join(cells[at] for at in columns), cells[columns[0]]
        is_filled = " OR ".join(f"{trimmed(cell)} IS NOT NULL" for cell in [*cells, excess])
        titles = ", ".join(
            f"CASE WHEN {cell} >= 'A' THEN nullif(regexp_extract({cell}, {_TOTALS}, 1), '') END"
            for cell in cells[:_COLUMNS_FOR_TITLES]
        )
        return f"""
            CREATE TABLE {self.table} AS
            SELECT {kept}, {excess} AS excess, coalesce({titles}) AS title
            FROM read_csv(
                ?, header = ?, delim = ?, parallel = ?, auto_detect = false, quote = '"',
                escape = '"', null_padding = true, hive_partitioning = false,
                columns = {dict.fromkeys([*cells, excess], "VARCHAR")}
            ) WHERE CASE WHEN {first} >= '!' AND {first} < '~' THEN true ELSE {is_filled} END"""

    def _load(self, columns: list[int]) -> None:
        query, run = self._query(columns), self.database.run
        # DuckDB's own skipping of lines can take rows with it, so a title is cut off in a copy.
        is_plain = self._first_line == 1 and is_utf8(self.encoding)
        path = self.path if is_plain else self._plain_copy(self._first_line)
        try:
            run(query, self._literal(path), is_plain, self._separator, True)
        except self.database.error:
            # Mixed line endings need the copy, and line breaks within cells the serial reader.
            self._refuse_broken_records()
            path = self._plain_copy(self._first_line) if is_plain else path
            run(query, self._literal(path), False, self._separator, False)
        if (row := self.first_row(f"{trimmed('excess')} IS NOT NULL")) is not None:
            self._refuse_long_row(self.place(row))

    def _refuse_broken_records(self) -> None:
        """An open quote swallows even an added last line; the serial reader would drop it all."""
        for lines, cells in self._records("end"):
            place = f"line {self._first_line + lines.start + 1} of {self.path}"
            if any(map(str.strip, cells[len(self.names) :])):
                self._refuse_long_row(place)
        if cells != ["end"] or len(lines) > 1:
            raise ValueError(
                f"There is an unterminated quote on {place}; close it, and write a quote within a "
                "cell twice."
            )

    def _refuse_long_row(self, place: str) -> NoReturn:
        raise ValueError(
            f"There are more cells than the header's {len(self.names)} on {place}. Put a value "
            "that holds the separator, such as a number with a decimal comma, in quotes; or name "
            "another separator with --sep."
        )
