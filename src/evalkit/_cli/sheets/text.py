"""CSV and its relatives, with every cell read as text."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from ..._base.messages import AmbiguousInputError
from ..database import Database
from ..files import File, count_lines, is_utf8, open_lines
from ..options import Quotes, TableOptions
from ..sql import trimmed
from .base import QUOTES_ADVICE, Sheet
from .header import find_header, is_filled, records_of
from .survey import Survey, survey

# What a spreadsheet calls a row of totals, in one of its first columns.
_TOTALS = (
    "'(?i)^((?:grand |sub-?)?total[es]?|totaal|sum|summ[ae]|suma|somme|gesamt(?:summe|ergebnis)?|"
    "average|mean|moyenne|mittelwert):? *$'"
)
_COLUMNS_FOR_TITLES = 3
# DuckDB's own defaults, in bytes. It drops a last line that is longer than its buffer.
_USUAL_LINE, _USUAL_BUFFER = 2_000_000, 32_000_000
_MOST_BYTES_PER_CHARACTER = 4
_QUOTE_AND_ESCAPE = {"on": ('"', '"'), "backslash": ('"', "\\"), "off": ("", "")}


class TextSheet(Sheet):
    """Empty rows are no rows. The table's column `title` has any word for a row of totals."""

    def __init__(
        self,
        database: Database,
        table: str,
        file: File,
        options: TableOptions,
        wanted: Sequence[str],
    ) -> None:
        super().__init__(database, table, file, options)
        self._quotes: Quotes = options.quotes or "on"
        header = find_header(file, self.encoding, options.sep, wanted, self._quotes)
        self.names, self._separator = header.names, header.separator
        self._first_line = header.lines.stop
        self._are_quotes_settled = options.quotes is not None or header.is_quoted
        self.decimal = options.decimal or ("," if self._separator == ";" else ".")

    @contextmanager
    def _body(self) -> Iterator[Iterator[str]]:
        """The lines below the header, which is where they are counted from."""
        with open_lines(self.file, self.encoding) as lines:
            yield itertools.islice(lines, self._first_line, None)

    def _line(self, at: int) -> str:
        """Words for a line of the body, as an editor or a spreadsheet counts."""
        return f"line {self._first_line + at + 1} of {self.file}"

    def _place(self, row: int) -> str:
        with self._body() as lines:
            records = records_of(lines, self._separator, self._quotes)
            starts = (at.start for at, cells in records if is_filled(cells))
            start = next(itertools.islice(starts, row, None), row)
        return f"{self._line(start)} (row {row + 1} of the data)"

    def gaps(self) -> set[int]:
        """In a file of one column, an empty cell makes an empty line."""
        if len(self.names) > 1 or self._n_lines == self.n_rows:
            return set()
        with self._body() as lines:
            records = records_of(lines, self._separator, self._quotes)
            are_filled = [is_filled(cells) for _, cells in records]
        rows = itertools.accumulate(map(int, are_filled))
        return {row for row, filled in zip(rows, are_filled) if not filled} - {self.n_rows}

    def _query(self, columns: list[int]) -> str:
        # One column more shows a row that is too long, which would otherwise be cut silently.
        *cells, excess = (f"c{at}" for at in range(len(self.names) + 1))
        kept, first = ", ".join(cells[at] for at in columns), cells[columns[0]]
        has_text = " OR ".join(f"{trimmed(cell)} IS NOT NULL" for cell in [*cells, excess])
        titles = ", ".join(
            f"CASE WHEN {cell} >= 'A' THEN nullif(regexp_extract({cell}, {_TOTALS}, 1), '') END"
            for cell in cells[:_COLUMNS_FOR_TITLES]
        )
        return f"""
            CREATE OR REPLACE TABLE {self.table} AS
            SELECT {kept}, {excess} AS excess, coalesce({titles}) AS title
            FROM read_csv(
                $1, header = $2, compression = $3, delim = $4, quote = $5, escape = $6,
                parallel = $7, max_line_size = $8, buffer_size = $9, auto_detect = false,
                null_padding = true, hive_partitioning = false,
                columns = {dict.fromkeys([*cells, excess], "VARCHAR")}
            ) WHERE CASE WHEN {first} >= '!' AND {first} < '~' THEN true ELSE {has_text} END"""

    def _load(self, columns: list[int]) -> None:
        """DuckDB can lose rows without a word, so they are always counted apart."""
        self._n_lines = count_lines(self.file, self.encoding) - self._first_line
        # DuckDB's own skipping of lines can take rows with it, so a title is cut off in a copy.
        is_plain = self._first_line == 1 and is_utf8(self.encoding)
        copy = None if is_plain else self._plain_copy(self._first_line)
        n_read = None
        with suppress(self.database.error):
            n_read = self._read(columns, copy, _USUAL_LINE, is_parallel=True)
        if n_read != self._n_lines:
            quotes, found = self._quotes, self._checked_survey()
            if n_read != found.n_rows or quotes != self._quotes:
                self._read_with_care(columns, copy or self._plain_copy(self._first_line), found)
        if (row := self.first_row(f"{trimmed('excess')} IS NOT NULL")) is not None:
            self._refuse_wide_row(self.place(row))

    def _read(
        self, columns: list[int], copy: Path | None, longest: int, *, is_parallel: bool
    ) -> int:
        """Load the file, or else the copy of its body, and count the rows."""
        source = self._literal(copy or self.file.path), copy is None
        packing = "gzip" if copy is None and self.file.is_gzipped else "none"
        marks = self._separator, *_QUOTE_AND_ESCAPE[self._quotes]
        sizes = longest, max(_USUAL_BUFFER, longest + _USUAL_LINE)
        self.database.run(self._query(columns), *source, packing, *marks, is_parallel, *sizes)
        return self._count()

    def _read_with_care(self, columns: list[int], copy: Path, found: Survey) -> None:
        """Mixed line endings need the copy, and line breaks within cells the serial reader."""
        longest = max(_USUAL_LINE, _MOST_BYTES_PER_CHARACTER * found.longest)
        try:
            n_read = self._read(columns, copy, longest, is_parallel=False)
        except self.database.error:
            if not self._may_quotes_be_text(found):
                raise
            self._quotes = "off"  # as for a cell that goes on after a quotation
            n_read = self._read(columns, copy, longest, is_parallel=False)
        if n_read < found.n_rows:
            raise ValueError(
                f"Only {n_read:,} of the {found.n_rows:,} rows of {self.file} could be read; save "
                "it again, as CSV or Parquet."
            )

    def _survey(self) -> Survey:
        with self._body() as lines:
            return survey(lines, self._separator, len(self.names), self._quotes)

    def _may_quotes_be_text(self, found: Survey) -> bool:
        """Many tools write tabs between cells and quote nothing, as no cell holds a tab."""
        is_open = self._quotes == "on" and not self._are_quotes_settled
        return is_open and self._separator == "\t" and found.is_every_line_whole

    def _checked_survey(self) -> Survey:
        """Settle what the quotes mean, and refuse the records that DuckDB would cut or drop."""
        found = self._survey()
        if (line := found.joined_rows) is not None and not self._are_quotes_settled:
            if self._may_quotes_be_text(found):
                self._quotes = "off"
                found = self._survey()
            elif found.open_quote is None:
                raise AmbiguousInputError(
                    f"A quote on {self._line(line)} closes on a later line, but each "
                    "line has the cells of a row; pass --quotes off if they are rows, or --quotes "
                    "on if it is a cell of several lines."
                )
        if found.too_wide is not None:
            with self._body() as lines:
                has_quote = '"' in next(itertools.islice(lines, found.too_wide, None))
            self._refuse_wide_row(self._line(found.too_wide), f" {QUOTES_ADVICE}" * has_quote)
        if found.open_quote is not None:
            raise ValueError(
                f"There is an unterminated quote on {self._line(found.open_quote)}; close it, and "
                f"write a quote within a cell twice. {QUOTES_ADVICE}"
            )
        return found

    def _refuse_wide_row(self, place: str, advice: str = "") -> NoReturn:
        raise ValueError(
            f"There are more cells than the header's {len(self.names)} on {place}. Put a value "
            "that holds the separator, such as a number with a decimal comma, in quotes; name "
            "another separator with --sep; or if R wrote row names, save with row.names = FALSE."
            + advice
        )
