"""JSON Lines."""

import itertools
import json
from collections.abc import Sequence
from typing import NoReturn

from ..database import Database
from ..files import File, open_lines
from ..options import TableOptions
from .base import Sheet

_RECORDS_SEARCHED = 1000
_PANDAS_LAYOUTS = ({"columns", "index", "data"}, {"columns", "data"}, {"schema", "data"})
_REMEDY = (
    "save the file as JSON Lines, with one object on each line, as pandas does with "
    "to_json(orient='records', lines=True)"
)


class JsonSheet(Sheet):
    """The columns are the keys of the first records, and values are read as text."""

    def __init__(self, database: Database, table: str, file: File, options: TableOptions) -> None:
        super().__init__(database, table, file, options)
        keys: dict[str, None] = {}
        n_records, is_nested = 0, False
        with open_lines(file, self.encoding) as lines:
            for number, line in enumerate(itertools.islice(lines, _RECORDS_SEARCHED), 1):
                try:
                    record = json.loads(line if line.strip() else "{}")
                    keys |= dict.fromkeys(record.keys())
                except (json.JSONDecodeError, AttributeError, RecursionError):
                    raise ValueError(
                        f"Line {number} of {file} is not a JSON object; {_REMEDY}."
                    ) from None
                if record:
                    n_records += 1
                    is_nested = all(isinstance(value, dict) for value in record.values())
        if not keys:
            raise ValueError(f"{file} is empty; it needs a line for each prediction.")
        if n_records == 1 and (is_nested or keys.keys() in _PANDAS_LAYOUTS):
            self._refuse_whole_table()
        self.names = list(keys)

    def check_single_values(self, columns: Sequence[int]) -> None:
        """Refuse one object that holds each column as a list."""
        are_nested = " AND ".join(f"c{at}[1] IN ('[', '{{')" for at in columns)
        if self.n_rows == 1 and self.first_row(are_nested) is not None:
            self._refuse_whole_table()

    def _refuse_whole_table(self) -> NoReturn:
        raise ValueError(f"{self.file} holds the whole table nested in one object; {_REMEDY}.")

    def _place(self, row: int) -> str:
        with open_lines(self.file, self.encoding) as lines:
            filled = (number for number, line in enumerate(lines, 1) if line.strip())
            return f"line {next(itertools.islice(filled, row, None))} of {self.file}"

    def _load(self, columns: list[int]) -> None:
        pointers = ["/" + self.names[at].replace("~", "~0").replace("/", "~1") for at in columns]
        kept = ", ".join(f"json_extract_string(json, ?) AS c{at}" for at in columns)
        source = "read_ndjson_objects(?, hive_partitioning = false)"
        query = f"CREATE TABLE {self.table} AS SELECT {kept} FROM {source}"
        self.database.run(query, *pointers, self._literal(self._plain_copy()))
