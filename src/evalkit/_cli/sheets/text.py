"""CSV and its relatives, with every cell read as text, unless a column is plainly numbers."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np

from ..._base.messages import AmbiguousInputError
from ..files import blocks_of, encoding_of, open_lines
from ..options import Quotes
from ..sql import trimmed
from .base import QUOTES_ADVICE, Sheet
from .header import find_header, is_filled, records_of
from .plain_numbers import may_mislead, plain_columns

_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*")
_MOST_COMPARED = 100  # of the lines of one record
_END = "end"
# Text with line breaks may hold separators too, but rarely just a row's worth on every line.
_TELLING_SHARE = 0.9
# What a spreadsheet calls a row of totals, in one of its first columns.
_TOTALS = (
    "'(?i)^((?:grand |sub-?)?total[es]?|totaal|sum|summ[ae]|suma|somme|gesamt(?:summe|ergebnis)?|"
    "average|mean|moyenne|mittelwert):? *$'"
)
_COLUMNS_FOR_TITLES = 3
_ROWS_SAMPLED = 20
_WIDE = 10_000  # columns. DuckDB sets 32 kB aside for each, even if it is not read.
# DuckDB's own defaults, in bytes. It drops a last line that is longer than its buffer.
_USUAL_LINE, _USUAL_BUFFER = 2_000_000, 32_000_000
_MOST_BYTES_PER_CHARACTER = 4
_QUOTE_AND_ESCAPE = {"on": ('"', '"'), "backslash": ('"', "\\"), "off": ("", "")}


@dataclass
class Survey:
    """What the pass found.

    Lines are counted from 0. A line is whole if it has the header's number of separators.
    """

    n_rows: int = 0
    longest: int = 0  # the most characters in a record
    too_wide: int | None = None  # the first record with more cells than the header
    open_quote: int | None = None  # the record that never ends
    swallowing: int | None = None  # the first record whose lines are whole and have its numbers
    joined: int | None = None  # the first record of several lines that has no number to go by
    n_joined: int = 0  # the lines within such records
    n_joined_whole: int = 0
    is_every_line_whole: bool = True

    @property
    def joined_rows(self) -> int | None:
        """The first record whose lines, which quotes join, look like rows of their own."""
        if self.swallowing is None and self.n_joined_whole >= _TELLING_SHARE * self.n_joined:
            return self.joined
        return self.swallowing


def survey(lines: Iterable[str], separator: str, width: int, quotes: Quotes) -> Survey:
    """Count the rows of the lines below a header of `width` cells, and note what is amiss."""
    found, n_lines, n_whole, size = Survey(), 0, 0, 0
    whole: list[str] = []  # the first of the current record's

    def watched() -> Iterator[str]:
        nonlocal n_lines, n_whole, size
        for line in lines:
            size += len(line)
            if line.strip():
                n_lines += 1
                if line.count(separator) == width - 1:
                    n_whole += 1
                    if n_whole <= _MOST_COMPARED:
                        whole.append(line)
            yield line

    # An open quote swallows even an added last line.
    records = records_of(itertools.chain(watched(), [_END]), separator, quotes)
    at, cells = range(0), [""]
    for at, cells in records:
        found.n_rows += is_filled(cells)
        found.longest = max(found.longest, size)
        if len(cells) > width and found.too_wide is None and is_filled(cells[width:]):
            found.too_wide = at.start
        if len(at) > 1:
            numbers = [i for i, cell in enumerate(cells[:width]) if _NUMBER.fullmatch(cell)]
            if not numbers or len(cells) != width:
                found.joined = at.start if found.joined is None else found.joined
                found.n_joined += n_lines
                found.n_joined_whole += n_whole
            elif found.swallowing is None and n_whole >= max(_TELLING_SHARE * n_lines, 2):
                rows = (line.replace('"', "").split(separator) for line in whole)
                if all(any(_NUMBER.fullmatch(row[i]) for i in numbers) for row in rows):
                    found.swallowing = at.start
        found.is_every_line_whole &= n_whole == n_lines
        n_lines = n_whole = size = 0
        whole.clear()
    if size:  # a cell ran past the limit
        found.open_quote = at.stop
        found.is_every_line_whole &= n_whole == n_lines
    elif cells != [_END] or len(at) > 1:
        found.open_quote = at.start
    found.n_rows -= 1  # the added last line
    return found


class TextSheet(Sheet):
    """A table that people may have edited. Its column `title` has any word for a row of totals."""

    _ADVICE_FOR_ONE_COLUMN = " If that is several, name their separator with --sep."


class CsvSheet(TextSheet):
    """One text file. Empty rows are no rows."""

    def _open(self) -> list[str]:
        options = self.options
        self._quotes: Quotes = options.quotes or "on"
        header = find_header(self.file, options.encoding, options.sep, self.wanted, self._quotes)
        self._separator, self._first_line = header.separator, header.lines.stop
        self._are_quotes_settled = options.quotes is not None or header.is_quoted
        self.decimal = options.decimal or ("," if self._separator == ";" else ".")
        self._typed: set[int] = set()
        return header.names

    def is_typed_number(self, column: int) -> bool:
        """Whether the column is loaded as numbers."""
        return column in self._typed

    def load_text(self, column: int | None = None) -> None:
        """Read the file again if this column, or by default any, was loaded as numbers."""
        if self._typed and (column is None or column in self._typed):
            self._typed = set()
            with self._reading():
                self._load_as_text()

    @contextmanager
    def _body(self) -> Iterator[Iterator[str]]:
        """The lines below the header, which is where they are counted from."""
        with open_lines(self.file, self.options.encoding) as lines:
            yield itertools.islice(lines, self._first_line, None)

    def _line(self, at: int) -> str:
        """Words for a line of the body, as an editor or a spreadsheet counts."""
        return f"line {self._first_line + at + 1} of {self.file}"

    def _records(self) -> Iterator[tuple[range, list[str]]]:
        with self._body() as lines:
            yield from records_of(lines, self._separator, self._quotes)

    def _place(self, row: int) -> str:
        starts = (at.start for at, cells in self._records() if is_filled(cells))
        start = next(itertools.islice(starts, row, None), row)
        return f"{self._line(start)} (row {row + 1} of the data)"

    def gaps(self) -> set[int]:
        """In a file of one column, an empty cell makes an empty line."""
        if len(self.names) > 1 or self._n_lines == self.n_rows:
            return set()
        are_filled = [is_filled(cells) for _, cells in self._records()]
        rows = itertools.accumulate(map(int, are_filled))
        return {row for row, filled in zip(rows, are_filled) if not filled} - {self.n_rows}

    def _query(self, columns: list[int], written: Iterable[int], telling: Iterable[int]) -> str:
        """Of a file with the `written` columns, keep some, in the rows with `telling` text."""
        # One column more shows a row that is too long, which would otherwise be cut silently.
        cells, first = [f"c{at}" for at in written], f"c{columns[0]}"
        kept, texts = (", ".join(f"c{at}" for at in own) for own in (columns, telling))
        types = dict.fromkeys([*cells, "excess"], "VARCHAR")
        types |= {f"c{at}": "DOUBLE" for at in self._typed}
        titles = "".join(
            f"WHEN {cell} >= 'A' AND regexp_matches({cell}, {_TOTALS}) "
            f"THEN regexp_extract({cell}, {_TOTALS}, 1) "
            for cell in cells[:_COLUMNS_FOR_TITLES]
            if types[cell] == "VARCHAR"
        )
        title = f"CASE {titles} END" if titles else "CAST(NULL AS VARCHAR)"
        is_wide = f"CASE WHEN excess IS NULL THEN false ELSE {trimmed('excess')} IS NOT NULL END"
        has_text = f"{trimmed(f'concat(excess, {texts})')} IS NOT NULL" if texts else "true"
        is_row = f"CASE WHEN {first} >= '!' AND {first} < '~' THEN true ELSE {has_text} END"
        if self._typed:  # a gap loses its row, which shows in the count
            is_row = " AND ".join(f"NOT isnan(c{at})" for at in self._typed)
        return f"""
            CREATE OR REPLACE TABLE {self.table} AS
            SELECT {kept}, {is_wide} AS is_wide, {title} AS title
            FROM read_csv(
                $1, header = $2, delim = $3, quote = $4, escape = $5, parallel = $6,
                max_line_size = $7, buffer_size = $8, compression = 'none', auto_detect = false,
                null_padding = true, hive_partitioning = false, columns = {types}
            ) WHERE {is_row}"""

    def _load(self, columns: list[int]) -> None:
        """DuckDB can lose rows without a word, so they are always counted apart."""
        self._columns, self._copy = columns, None
        if self._amounts and self.decimal == ".":
            rows = [cells for _, cells in itertools.islice(self._records(), _ROWS_SAMPLED) if cells]
            self._typed = plain_columns(self._amounts, self.names, rows)
        self._is_rewritten = self._scan() or len(self.names) > _WIDE
        # DuckDB's own skipping of lines can take rows with it, so a title is cut off in a copy.
        is_utf_8 = "utf-8" in encoding_of(self.file, self.options.encoding)
        if not self._is_rewritten and (self._first_line > 1 or not is_utf_8):
            self._copy = self._plain_copy(self._first_line)
        if not self._typed or self._read_at_once() != self._n_lines:
            self._typed = set()
            self._load_as_text()
        if (row := self.first_row("is_wide")) is not None:
            self._refuse_wide_row(self.place(row))

    def _load_as_text(self) -> None:
        if (n_read := self._read_at_once()) != self._n_lines:
            quotes, found = self._quotes, self._checked_survey()
            if n_read != found.n_rows or quotes != self._quotes:
                self._read_with_care(found)

    def _scan(self) -> bool:
        """Count the lines, and tell whether a quote follows more spaces than DuckDB skips.

        Where a cell might be misread as a number, all stay text.
        """
        indented = re.compile(f'(?m)(?:^|{re.escape(self._separator)})  +"')
        n_lines = n_breaks = 0
        is_found = False
        for block in blocks_of(self.file, self.options.encoding):
            raw = block.encode()  # in which numpy counts several times as fast as str.count
            n_breaks += int(np.count_nonzero(np.frombuffer(raw, np.uint8) == ord("\n")))
            if filled := block.rstrip():  # blank lines at the end do not count
                n_lines = n_breaks + 1 - block.count("\n", len(filled))
            is_found = is_found or (
                '"' in block and '  "' in block and bool(indented.search(block))
            )
            if self._typed and may_mislead(raw, self._separator, in_first_column=0 in self._typed):
                self._typed = set()
        self._n_lines = n_lines - self._first_line
        return is_found and self._quotes != "off"

    def _read_at_once(self) -> int | None:
        """The number of rows, if DuckDB can read the file as it is."""
        if not self._is_rewritten:
            with suppress(self.database.error):
                query = self._query(self._columns, range(len(self.names)), self._columns)
                return self._read(query, self._copy, self._quotes)
        return None

    def _read(self, query: str, copy: Path | None, quotes: Quotes, longest: int = 0) -> int:
        """Load the file, or else the copy of its body, and count the rows.

        With the characters of its `longest` record it is read serially, as cells may break lines.
        """
        source = self._literal(copy or self.file.path), copy is None
        marks = self._separator, *_QUOTE_AND_ESCAPE[quotes]
        line = max(_USUAL_LINE, _MOST_BYTES_PER_CHARACTER * longest)
        sizes = line, max(_USUAL_BUFFER, line + _USUAL_LINE)
        self.database.run(query, *source, *marks, not longest, *sizes)
        return self._count()

    def _read_with_care(self, found: Survey) -> None:
        """Mixed line endings need a copy, and a row's only text may be in any column."""
        columns, longest, every = self._columns, found.longest + 1, range(len(self.names))
        if self._is_rewritten:
            written = sorted({*columns, *every[:_COLUMNS_FOR_TITLES]})
            query = self._query(columns, written, ())
            n_read = self._read(query, self._rewritten(written), "on", longest)
        else:
            query = self._query(columns, every, every)
            copy = self._copy or self._plain_copy(self._first_line)
            try:
                n_read = self._read(query, copy, self._quotes, longest)
            except self.database.error:
                if not self._may_quotes_be_text(found):
                    raise
                self._quotes = "off"  # as for a cell that goes on after a quotation
                n_read = self._read(query, copy, self._quotes, longest)
        if n_read < found.n_rows:
            raise ValueError(
                f"Only {n_read:,} of the {found.n_rows:,} rows of {self.file} could be read; save "
                "it again, as CSV or Parquet."
            )

    def _rewritten(self, columns: list[int]) -> Path:
        """Some columns of the rows as they were surveyed, in quotes."""
        copy = self._scratch(".rows")
        with open(copy, "w", encoding="utf-8", newline="") as out:
            rows = (cells for _, cells in self._records() if is_filled(cells))
            writer = csv.writer(out, csv.unix_dialect, delimiter=self._separator)
            writer.writerows([row[at] if at < len(row) else "" for at in columns] for row in rows)
        return copy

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
