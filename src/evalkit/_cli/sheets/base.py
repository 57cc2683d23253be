"""What the formats share: finding columns by name, and handing DuckDB one file."""

import glob
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..._inputs.errors import listing
from ..database import Database
from ..files import fold, open_text
from ..options import TableOptions


class Sheet:
    """`names` are the file's columns. After `load`, column i is `c{i}` of `table`, in row order."""

    names: list[str]

    def __init__(self, database: Database, table: str, path: Path, options: TableOptions) -> None:
        self.database, self.table, self.path = database, table, path
        self.encoding, self.n_rows = options.encoding, 0
        self.decimal, self.is_decimal_given = options.decimal or ".", options.decimal is not None

    def find(self, names: Sequence[str] | None, flag: str) -> list[int]:
        """The columns of these names, which may also be given with commas between them."""
        found = [
            self._find_one(name, flag)
            for given in names or ()
            for name in ([given] if self.matches(given) else given.split(","))
        ]
        if len(set(found)) < len(found):
            raise ValueError(f"{flag} names a column twice; name each once.")
        return found

    def _find_one(self, name: str, flag: str) -> int:
        if len(places := self.matches(name)) > 1:
            raise ValueError(f"{self.path} has several columns named {name!r}; rename one.")
        if not places:
            raise ValueError(
                f"{self.path} has no column named {name!r} for {flag}; its columns are "
                f"{listing(self.names, 60)}."
            )
        return places[0]

    def matches(self, name: str) -> list[int]:
        """The columns with exactly this name, or else with it in another case or spacing."""
        exact = [at for at, own in enumerate(self.names) if own == name]
        return exact or [at for at, own in enumerate(self.names) if fold(own) == fold(name)]

    def is_typed_number(self, column: int) -> bool:
        """Whether the file itself holds the column as numbers."""
        return False

    def place(self, row: int) -> str:
        """Words for where a row, counted from 0, stands in the file."""
        return f"row {row + 1} of {self.path}"

    def first_row(self, condition: str, *values: str) -> int | None:
        """The first loaded row on which an SQL condition holds."""
        query = f"SELECT min(rowid) FROM {self.table} WHERE {condition}"
        row: int | None = self.database.first(query, *values)
        return row

    def load(self, columns: Sequence[int]) -> None:
        """Read the file, keeping these columns."""
        with self._reading(), self.database.progress(self.path):
            self._load(sorted(set(columns)))
        self.n_rows = self.database.first(f"SELECT count(*) FROM {self.table}")
        if not self.n_rows:
            raise ValueError(f"{self.path} has a header but no rows.")

    def _load(self, columns: list[int]) -> None:
        raise NotImplementedError

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Turn DuckDB's error into one line, without its advice on SQL."""
        try:
            yield
        except self.database.error as error:
            text = re.sub(r"^[\w ]*Error: ", "", str(error)).partition("\nPossible")[0]
            text = re.sub(r"""(?i)(in )?file ("[^"]*"|'[^']*'),? ?""", "", text)
            cause = "; ".join(line[:120] for line in text.partition("\n\n")[0].splitlines()[:3])
            raise ValueError(f"{self.path} cannot be read: {cause.rstrip('.')}.") from error

    def _scratch(self, suffix: str) -> Path:
        return self.database.folder / f"{self.table}{suffix}"

    def _literal(self, path: Path) -> str:
        """The name by which DuckDB opens just this file, and no pattern or address."""
        if os.sep == "/" and "\\" in os.path.abspath(
            path
        ):  # in a pattern it would separate folders
            path = shutil.copyfile(path, self._scratch(".gz" if path.suffix == ".gz" else ".copy"))
        return glob.escape(os.path.abspath(path))

    def _plain_copy(self, from_line: int = 0) -> Path:
        """The text from some line on, as UTF-8 with one kind of line ending."""
        copy = self._scratch(".txt")
        with open_text(self.path, self.encoding) as text:
            for _ in range(from_line):
                text.readline()
            with open(copy, "w", encoding="utf-8", newline="") as out:
                shutil.copyfileobj(text, out)
        return copy
