"""JSON records: one on each line, or all in one array."""

import itertools
import json
import os
from collections.abc import Iterator, Sequence
from typing import NoReturn

from ..files import first_text, open_lines
from .base import Sheet

_RECORDS_SEARCHED, _KEYS_SEARCHED = 1000, 300_000
_PANDAS_LAYOUTS = ({"columns", "index", "data"}, {"columns", "data"}, {"schema", "data"})
_REMEDY = (
    "save the file as an array of objects, or as JSON Lines with one on each line, as pandas does "
    "with to_json(orient='records')"
)
_OBJECTS = "read_json_objects(?, format = ?, hive_partitioning = false)"
_TAIL = 4096  # bytes


class JsonSheet(Sheet):
    """The columns are the keys of the first records, and values are read as text.

    A field of a nested record is a column too, where an option names it as in doc.subject.
    """

    def _open(self) -> list[str]:
        self._is_array = first_text(self.file).startswith("[")
        self._copy = self._plain_copy()
        self._source = self._literal(self._copy), "array" if self._is_array else "newline_delimited"
        keys: dict[str, None] = {}
        named = (name for given in self.wanted for name in (given, *given.split(",")))
        dotted = {name: name.split(".") for name in named if "." in name}
        self._paths: dict[str, list[str]] = {}
        n_records, n_keys, is_nested = 0, 0, False
        for text in self._first_records():
            try:
                record = json.loads(text)
                keys |= dict.fromkeys(record.keys())
            except (json.JSONDecodeError, AttributeError, RecursionError):
                place = self._place(n_records)
                raise ValueError(f"What is on {place} is not a JSON object; {_REMEDY}.") from None
            n_records += 1
            self._paths |= {name: path for name, path in dotted.items() if _has(record, path)}
            is_nested = all(isinstance(value, dict) for value in record.values())
            if (n_keys := n_keys + len(record)) > _KEYS_SEARCHED and n_records > 1:
                break
        if not keys:
            raise ValueError(f"{self.file} is empty; it needs a record for each prediction.")
        is_alone = n_records == 1 and not self._is_array
        if is_alone and (is_nested or keys.keys() in _PANDAS_LAYOUTS):
            self._refuse_whole_table()
        self._paths = {name: path for name, path in self._paths.items() if name not in keys}
        return [*keys, *self._paths]

    def _first_records(self) -> Iterator[str]:
        if not self._is_array:
            with open_lines(self.file, self.options.encoding) as lines:
                yield from itertools.islice(filter(str.strip, lines), _RECORDS_SEARCHED)
            return
        with open(self._copy, "rb") as raw:  # DuckDB takes an array that breaks off after a comma
            raw.seek(max(raw.seek(0, os.SEEK_END) - _TAIL, 0))
            if raw.read().rstrip().endswith(b","):
                raise ValueError(f"{self.file} breaks off within its array; write it again.")
        with self._reading():
            query = f"SELECT json FROM {_OBJECTS} LIMIT {_RECORDS_SEARCHED}"
            found = self.database.run(query, *self._source)
            yield from (text for (text,) in iter(found.fetchone, None))

    def check_single_values(self, columns: Sequence[int]) -> None:
        """Refuse one object that holds each column as a list."""
        are_nested = " AND ".join(f"c{at}[1] IN ('[', '{{')" for at in columns)
        if self.n_rows == 1 and self.first_row(are_nested) is not None:
            self._refuse_whole_table()

    def _refuse_whole_table(self) -> NoReturn:
        raise ValueError(f"{self.file} holds the whole table nested in one object; {_REMEDY}.")

    def _place(self, row: int) -> str:
        if self._is_array:
            return f"record {row + 1} of {self.file}"
        with open_lines(self.file, self.options.encoding) as lines:
            filled = (number for number, line in enumerate(lines, 1) if line.strip())
            return f"line {next(itertools.islice(filled, row, None))} of {self.file}"

    def _load(self, columns: list[int]) -> None:
        paths = (self._paths.get(self.names[at], [self.names[at]]) for at in columns)
        pointers = ["".join(map(_step, path)) for path in paths]
        kept = ", ".join(f"cells[{number}] AS c{at}" for number, at in enumerate(columns, 1))
        rows = f"SELECT json_extract_string(json, ?) AS cells FROM {_OBJECTS}"
        query = f"CREATE TABLE {self.table} AS SELECT {kept} FROM ({rows})"
        self.database.run(query, pointers, *self._source)


def _has(record: object, path: list[str]) -> bool:
    for key in path:
        if not isinstance(record, dict) or key not in record:
            return False
        record = record[key]
    return True


def _step(key: str) -> str:
    """A key within a JSON pointer."""
    return "/" + key.replace("~", "~0").replace("/", "~1")
