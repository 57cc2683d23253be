"""Parquet and JSON Lines."""

import itertools
import json
import re
import shutil
from pathlib import Path

from ..database import Database
from ..files import is_gzipped, open_text
from ..options import TableOptions
from .base import Sheet

_RECORDS_SEARCHED = 1000
_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")
_PARQUET = "read_parquet(?, hive_partitioning = false)"


class ParquetSheet(Sheet):
    """Columns keep their types, except that lists become JSON text."""

    def __init__(self, database: Database, table: str, path: Path, options: TableOptions) -> None:
        super().__init__(database, table, path, options)
        with open(path, "rb") as raw:
            is_packed = raw.read(4) != b"PAR1" and is_gzipped(path)  # .gz may mean just its columns
        if is_packed:
            with open_text(path) as packed, open(path := self._scratch(".parquet"), "wb") as out:
                shutil.copyfileobj(packed.buffer, out)
        self._source = self._literal(path)
        with self._reading():
            described = database.run(f"SELECT * FROM {_PARQUET} LIMIT 0", self._source).description
        self.names, self._types = ([str(column[at]) for column in described] for at in (0, 1))

    def is_typed_number(self, column: int) -> bool:
        """Whether the column's type is a number's."""
        return bool(_NUMERIC.fullmatch(self._types[column]))

    def _load(self, columns: list[int]) -> None:
        forms = (
            "CAST(to_json(#{}) AS VARCHAR)" if kind[-1] == "]" else "#{}" for kind in self._types
        )
        cells = [form.format(number) for number, form in enumerate(forms, 1)]
        kept = ", ".join(f"{cells[at]} AS c{at}" for at in columns)
        self.database.run(
            f"CREATE TABLE {self.table} AS SELECT {kept} FROM {_PARQUET}", self._source
        )


class JsonSheet(Sheet):
    """The columns are the keys of the first records, and values are read as text."""

    def __init__(self, database: Database, table: str, path: Path, options: TableOptions) -> None:
        super().__init__(database, table, path, options)
        keys: dict[str, None] = {}
        with open_text(path, self.encoding) as text:
            for number, line in enumerate(itertools.islice(text, _RECORDS_SEARCHED), 1):
                try:
                    keys |= dict.fromkeys(json.loads(line if line.strip() else "{}").keys())
                except (json.JSONDecodeError, AttributeError):
                    raise ValueError(
                        f"Line {number} of {path} is not a JSON object; save the file as JSON "
                        "Lines, with one object on each line."
                    ) from None
        if not keys:
            raise ValueError(f"{path} is empty; it needs a line for each prediction.")
        self.names = list(keys)

    def place(self, row: int) -> str:
        """The line that a record stands on."""
        with open_text(self.path, self.encoding) as text:
            filled = (number for number, line in enumerate(text, 1) if line.strip())
            return f"line {next(itertools.islice(filled, row, None))} of {self.path}"

    def _load(self, columns: list[int]) -> None:
        pointers = ["/" + self.names[at].replace("~", "~0").replace("/", "~1") for at in columns]
        kept = ", ".join(f"json_extract_string(json, ?) AS c{at}" for at in columns)
        source = "read_ndjson_objects(?, hive_partitioning = false)"
        query = f"CREATE TABLE {self.table} AS SELECT {kept} FROM {source}"
        self.database.run(query, *pointers, self._literal(self._plain_copy()))
