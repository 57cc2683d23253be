"""What the formats share: finding columns by name, and handing DuckDB one file."""

import functools
import glob
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..._base.typing import Array
from ..._inputs.errors import listing
from ..database import Database
from ..files import File, fold, open_text
from ..options import FileOptions
from .parts import Part

SOLUTION, SUBMISSION = "solution", "submission"  # the tables
QUOTES_ADVICE = (
    "If quotes are just text, pass --quotes off, and if they are escaped as Spark does, --quotes "
    "backslash."
)
# How pandas, R, readr, Spark and Dask name an index that had no name.
_INDEX_NAME = re.compile(r"|unnamed: 0(\.\d+)*|\.\.\.1|_c0|__index_level_\d+__|__null_dask_index__")


@dataclass(eq=False)
class Sheet:
    """One file, or a folder of `parts`, as a table in DuckDB. Its header should name the `wanted`.

    `names` are the file's columns. After `load`, column i is `c{i}` of `table`, in row order.
    """

    database: Database
    table: str
    file: File
    options: FileOptions
    wanted: Sequence[str]
    parts: Sequence[Part] = ()
    _ADVICE_FOR_ONE_COLUMN = ""

    def __post_init__(self) -> None:
        self.decimal, self.n_rows = self.options.decimal or ".", 0
        self._file_rows: Array | None = None  # where each row stood before others were left out
        self.order: Array | None = None  # its row for each of the solution's, once ids join them
        self._amounts: Collection[int] = ()
        self.names = self._open()

    def _open(self) -> list[str]:
        raise NotImplementedError

    def _with_keys(self, names: list[str]) -> list[str]:
        """The written columns, and after them the keys of the folders."""
        keys = dict.fromkeys(key for part in self.parts for key in part.keys)
        return names + [key for key in keys if key not in names]

    def find(self, names: Sequence[str], flag: str) -> list[int]:
        """The columns of these names, which may also be given with commas between them."""
        found = [
            self._find_one(name, flag)
            for given in names
            for name in ([given] if self.matches(given) else given.split(","))
        ]
        if len(set(found)) < len(found):
            raise ValueError(f"{flag} names a column twice; name each once.")
        return found

    def _find_one(self, name: str, flag: str) -> int:
        if len(places := self.matches(name)) > 1:
            raise ValueError(f"{self.file} has several columns named {name!r}; rename one.")
        if not places:
            advice = self._ADVICE_FOR_ONE_COLUMN * (len(self.names) == 1)
            raise ValueError(
                f"{self.file} has no column named {name!r} for {flag}; its columns are "
                f"{listing(self.names, 60)}.{advice}"
            )
        return places[0]

    def matches(self, name: str) -> list[int]:
        """The columns with exactly this name, or else with it in another case or spacing."""
        alike = self._columns_by_name.get(fold(name), [])
        return [at for at in alike if self.names[at] == name] or alike

    @functools.cached_property
    def _columns_by_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for at, name in enumerate(self.names):
            found.setdefault(fold(name), []).append(at)
        return found

    def is_typed_number(self, column: int) -> bool:
        """Whether the column is loaded as numbers."""
        return False

    def load_text(self, column: int | None = None) -> None:
        """Read a text file again if this column, or by default any, was loaded as numbers."""

    def is_index(self, column: int) -> bool:
        """Whether the column is the row index that some tool wrote beside the data."""
        return bool(_INDEX_NAME.fullmatch(fold(self.names[column])))

    def check_order(self) -> None:
        """Refuse if the rows are not in the order in which they were written."""
        if len({part.path.parent for part in self.parts}) > 1:
            raise ValueError(
                f"{self.file} is sorted into key=value folders, so its rows have lost their order; "
                "pair them with --id."
            )

    def gaps(self) -> set[int]:
        """The rows that follow what is either an empty line or an empty cell."""
        return set()

    def check_single_values(self, columns: Sequence[int]) -> None:
        """Refuse a layout in which what looks like a list in a cell is a whole column."""

    def check_cells(self, column: int) -> None:
        """Refuse a cell that the file itself marks as having no value."""

    def place(self, row: int) -> str:
        """Words for where a loaded row, counted from 0, stands in the file."""
        return self._place(row if self._file_rows is None else int(self._file_rows[row]))

    def _place(self, row: int) -> str:
        return f"row {row + 1} of {self.file}"

    def first_row(self, condition: str, *values: str) -> int | None:
        """The first loaded row on which an SQL condition holds."""
        query = f"SELECT min(rowid) FROM {self.table} WHERE {condition}"
        row: int | None = self.database.first(query, *values)
        return row

    def load(self, columns: Sequence[int], amounts: Collection[int] = ()) -> None:
        """Read the file, keeping these columns. Of the `amounts`, the text is seldom needed."""
        self._amounts = amounts
        with self._reading(), self.database.progress(self.file.title, self._n_bytes()):
            self._load(sorted(set(columns)))
        self.n_rows = self._count()
        if not self.n_rows:
            raise ValueError(f"{self.file} has a header but no rows.")

    def keep(self, rows: str) -> None:
        """Leave out all rows but those whose numbers an SQL query gives."""
        self.load_text()
        run, kept = self.database.run, f"FROM {self.table} WHERE rowid IN ({rows}) ORDER BY rowid"
        places = self.database.column(f"SELECT rowid {kept}")
        self._file_rows = places if self._file_rows is None else self._file_rows[places]
        run(f"CREATE OR REPLACE TABLE {self.table} AS SELECT * {kept}")
        self.n_rows = self._count()

    def keep_at(self, rows: Array) -> None:
        """Leave out all rows but these."""
        listed = ",".join(map(str, rows.tolist()))
        self.keep(f"SELECT TRY_CAST(unnest(string_split('{listed}', ',')) AS BIGINT)")

    def _count(self) -> int:
        n_rows: int = self.database.first(f"SELECT count(*) FROM {self.table}")
        return n_rows

    def _n_bytes(self) -> int:
        return self.file.path.stat().st_size

    def _load(self, columns: list[int]) -> None:
        raise NotImplementedError

    @contextmanager
    def _reading(self, part: Path | None = None) -> Iterator[None]:
        """Turn DuckDB's error into one line, without its advice on SQL."""
        try:
            yield
        except self.database.error as error:
            text = re.sub(r"^[\w ]*Error: ", "", str(error)).partition("\nPossible")[0]
            text = re.sub(r"""(?i)(in | of )?file ("[^"]*"|'[^']*'),? ?""", "", text)
            cause = "; ".join(line[:120] for line in text.partition("\n\n")[0].splitlines()[:3])
            advice = f" {QUOTES_ADVICE}" if "quote" in cause else ""
            if "maximum_object_size" in cause:
                cause = "a record is past the limit of 16 MB; leave out its long fields"
            message = f"{part or self.file} cannot be read: {cause.rstrip('.')}.{advice}"
            raise ValueError(message) from error

    def _scratch(self, suffix: str = "") -> Path:
        return self.database.folder / f"{self.table}{suffix}"

    def _literal(self, path: Path) -> str:
        """The name by which DuckDB opens just this file, and no pattern or address."""
        if os.sep == "/" and "\\" in os.path.abspath(path):  # a pattern would split folders there
            path = shutil.copyfile(path, Path(tempfile.mkdtemp(dir=self.database.folder), "copy"))
        return glob.escape(os.path.abspath(path))

    def _plain_copy(self, from_line: int = 0) -> Path:
        """The text from some line on, as UTF-8 with one kind of line ending."""
        copy = self._scratch(".txt")
        with open_text(self.file, self.options.encoding) as text:
            for _ in range(from_line):
                text.readline()
            with open(copy, "w", encoding="utf-8", newline="") as out:
                shutil.copyfileobj(text, out)
        return copy
