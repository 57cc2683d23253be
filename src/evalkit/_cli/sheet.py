"""One file as a DuckDB table of the columns in use, which are known there only by number."""

import glob
import itertools
import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from .._inputs.errors import listing
from .database import Database
from .files import (
    Header,
    find_header,
    fold,
    format_of,
    is_gzipped,
    is_utf8,
    line_of,
    open_text,
    refuse_open_quote,
)
from .sql import trimmed

_RECORDS_SEARCHED = 1000
# What a spreadsheet calls a row of totals, in one of its first columns.
_TOTALS = (
    "(?:grand |sub-?)?total[es]?|totaal|sum|summ[ae]|suma|somme|gesamt(?:summe|ergebnis)?|"
    "average|mean|moyenne|mittelwert"
)
_COLUMNS_FOR_TITLES = 3
_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?$|FLOAT$|DOUBLE$|DECIMAL\([^\[]*$")


def _title_in(cell: str) -> str:
    return f"nullif(regexp_extract({cell}, '(?i)^({_TOTALS}):? *$', 1), '')"


class Sheet:
    """`names` are the file's columns. After `load`, column i is `c{i}` of `table`, in row order."""

    def __init__(
        self, database: Database, table: str, path: str, options: Any, wanted: Sequence[str]
    ) -> None:
        self.database, self.table, self.path = database, table, Path(path)
        self.format, self._encoding = format_of(self.path), options.encoding
        self.header: Header | None = None
        self.n_rows, self._types = 0, list[str]()
        if self.path.exists() and not self.path.is_file():
            raise ValueError(f"{path} is a folder or a pipe; name one file on disk.")
        if self.format == "parquet":
            self.names = self._open_parquet()
        elif self.format == "json":
            self.names = self._json_keys()
        else:
            self.header = find_header(self.path, self._encoding, options.sep, wanted)
            self.names = self.header.names
        self.is_decimal_given = options.decimal is not None
        self.decimal = options.decimal or (
            "," if self.header and self.header.separator == ";" else "."
        )

    def find(self, names: Sequence[str] | None, flag: str) -> list[int]:
        """The columns of these names, which may also be given with commas between them."""
        found = []
        for given in names or ():
            parts = [given] if self.matches(given) else given.split(",")
            for name in parts:
                if len(places := self.matches(name)) != 1:
                    problem, remedy = (
                        ("several columns", "rename one") if places else ("no column", "")
                    )
                    remedy = remedy or f"its columns are {listing(self.names, 60)}"
                    raise ValueError(
                        f"{self.path} has {problem} named {name!r} for {flag}; {remedy}."
                    )
                found += places
        if len(set(found)) < len(found):
            raise ValueError(f"{flag} names a column twice; name each once.")
        return found

    def matches(self, name: str) -> list[int]:
        """The columns with exactly this name, or else with it in another case or spacing."""
        exact = [at for at, own in enumerate(self.names) if own == name]
        return exact or [at for at, own in enumerate(self.names) if fold(own) == fold(name)]

    def is_typed_number(self, column: int) -> bool:
        """Whether the file itself holds the column as numbers."""
        return bool(self._types and _NUMERIC.match(self._types[column]))

    def load(self, columns: Sequence[int]) -> None:
        """Read the file, keeping these columns."""
        loader = {"parquet": self._load_parquet, "json": self._load_json, "text": self._load_text}
        try:
            with self.database.progress(self.path):
                loader[self.format](sorted(set(columns)))
        except self.database.error as error:
            self._unreadable(error)
        self.n_rows = self.database.first(f"SELECT count(*) FROM {self.table}")
        if not self.n_rows:
            raise ValueError(f"{self.path} has a header but no rows.")

    def place(self, row: int) -> str:
        """Words for where a row, counted from 0, stands in the file."""
        if self.format == "parquet":
            return f"row {row + 1} of {self.path}"
        line = line_of(self.path, self._encoding, self.header, row)
        return f"line {line} of {self.path}" + f" (row {row + 1} of the data)" * (line != row + 1)

    def _unreadable(self, error: Exception) -> NoReturn:
        text = str(error).partition("\nPossible")[0].partition("\n\n")[0]
        text = re.sub(
            r'(in )?file ["\'].*?["\'],? ?', "", text.partition("Error: ")[2] or text, flags=re.I
        )
        skipped = self.header.lines.stop if self.header else 0
        text = re.sub(r"CSV Error on Line: (\d+)", lambda at: f"line {int(at[1]) + skipped}", text)
        cause = "; ".join(line[:120] for line in text.splitlines()[:2] + text.splitlines()[2:][-1:])
        raise ValueError(f"{self.path} cannot be read: {cause.rstrip('.')}.") from error

    def _literal(self, path: Path) -> str:
        """The name by which DuckDB opens just this file, and no pattern or address."""
        name = os.path.abspath(path)
        if os.sep == "/" and "\\" in name:  # in a pattern it would part folders
            name = str(
                shutil.copyfile(
                    path, self.database.folder / f"{self.table}{path.suffix[-3:]}".replace("\\", "")
                )
            )
        return glob.escape(name)

    def _plain_copy(self, from_line: int) -> Path:
        """The text from some line on, as UTF-8 with one kind of line ending."""
        copy = self.database.folder / f"{self.table}.txt"
        with (
            open_text(self.path, self._encoding) as text,
            open(copy, "w", encoding="utf-8", newline="") as out,
        ):
            for _ in range(from_line):
                text.readline()
            shutil.copyfileobj(text, out)
        return copy

    def _open_parquet(self) -> list[str]:
        path = self.path
        with open(path, "rb") as raw:
            is_packed = raw.read(4) != b"PAR1" and is_gzipped(path)  # the name may mean its columns
        if is_packed:
            path = self.database.folder / f"{self.table}.parquet"
            with open_text(self.path) as text, open(path, "wb") as out:
                shutil.copyfileobj(text.buffer, out)  # type: ignore[attr-defined]
        self._source = self._literal(path)
        try:
            query = "SELECT * FROM read_parquet(?, hive_partitioning = false) LIMIT 0"
            described = self.database.run(query, self._source).description
        except self.database.error as error:
            self._unreadable(error)
        self._types = [str(column[1]) for column in described]
        return [column[0] for column in described]

    def _load_parquet(self, columns: list[int]) -> None:
        kept = ", ".join(
            f"CAST(to_json(#{at + 1}) AS VARCHAR) AS c{at}"
            if self._types[at].endswith("]")
            else f"#{at + 1} AS c{at}"
            for at in columns
        )
        source = "read_parquet(?, hive_partitioning = false)"
        self.database.run(f"CREATE TABLE {self.table} AS SELECT {kept} FROM {source}", self._source)

    def _json_keys(self) -> list[str]:
        keys: dict[str, None] = {}
        with open_text(self.path, self._encoding) as text:
            for number, line in enumerate(itertools.islice(text, _RECORDS_SEARCHED), 1):
                try:
                    keys |= dict.fromkeys(json.loads(line if line.strip() else "{}").keys())
                except (json.JSONDecodeError, AttributeError):
                    raise ValueError(
                        f"Line {number} of {self.path} is not a JSON object; save the file as JSON "
                        "Lines, with one object on each line."
                    ) from None
        if not keys:
            raise ValueError(f"{self.path} is empty; it needs a line for each prediction.")
        return list(keys)

    def _load_json(self, columns: list[int]) -> None:
        pointers = ["/" + self.names[at].replace("~", "~0").replace("/", "~1") for at in columns]
        kept = ", ".join(f"json_extract_string(json, ?) AS c{at}" for at in columns)
        source = "read_ndjson_objects(?, hive_partitioning = false)"
        query = f"CREATE TABLE {self.table} AS SELECT {kept} FROM {source}"
        self.database.run(query, *pointers, self._literal(self._plain_copy(0)))

    def _load_text(self, columns: list[int]) -> None:
        header = self.header
        assert header is not None
        # One column more shows a row that is too long, which a shorter table would cut silently.
        width, kept = len(header.names), ", ".join(f"c{at}" for at in columns)
        cells = [f"c{at}" for at in range(width + 1)]
        is_filled = " OR ".join(f"{trimmed(cell)} IS NOT NULL" for cell in cells)
        is_filled = (
            f"CASE WHEN c{columns[0]} >= '!' AND c{columns[0]} < '~' THEN true ELSE {is_filled} END"
        )
        titles = (
            f"CASE WHEN c{at} >= 'A' THEN {_title_in(f'c{at}')} END"
            for at in range(min(width, _COLUMNS_FOR_TITLES))
        )
        title = f"coalesce({', '.join(titles)})"
        query = f"""
            CREATE TABLE {self.table} AS SELECT {kept}, c{width} AS excess, {title} AS title
            FROM read_csv(
                ?, header = ?, delim = ?, parallel = ?, auto_detect = false, quote = '"',
                escape = '"', null_padding = true, hive_partitioning = false,
                columns = {dict.fromkeys(cells, "VARCHAR")}
            ) WHERE {is_filled}"""
        is_plain = header.lines == range(1) and is_utf8(self._encoding)
        path = self.path if is_plain else self._plain_copy(header.lines.stop)
        try:
            self.database.run(query, self._literal(path), is_plain, header.separator, True)
        except self.database.error:
            # Mixed line endings need the copy, and line breaks within cells the serial reader.
            # That one would drop the rows after an open quote without a word.
            refuse_open_quote(self.path, self._encoding, header)
            path = self._plain_copy(header.lines.stop) if is_plain else path
            try:
                self.database.run(query, self._literal(path), False, header.separator, False)
            except self.database.error as error:
                if too_long := re.search(
                    r"(?s)Line: (\d+).*Expected Number of Columns", str(error)
                ):
                    self._refuse_long_row(
                        f"line {int(too_long[1]) + header.lines.stop} of {self.path}"
                    )
                raise
        query = f"SELECT min(rowid) FROM {self.table} WHERE {trimmed('excess')} IS NOT NULL"
        if (row := self.database.first(query)) is not None:
            self._refuse_long_row(self.place(row))

    def _refuse_long_row(self, place: str) -> NoReturn:
        raise ValueError(
            f"There are more cells than the header's {len(self.names)} on {place}. Put a value "
            "that holds the separator, such as a number with a decimal comma, in quotes; or name "
            "another separator with --sep."
        )
