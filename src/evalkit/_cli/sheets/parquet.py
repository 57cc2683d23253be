"""Parquet: one file, or a folder of parts."""

import json
import re
import shutil
from typing import TypedDict

from ..database import Database
from ..files import File, open_text
from ..options import TableOptions
from .base import Sheet
from .parts import Part, find_parts, starts_as_parquet

_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")
_NESTED = re.compile(r"(STRUCT|MAP)\(.*|.*\]", re.DOTALL)
_SPARK_VECTOR = "STRUCT(type TINYINT, size INTEGER, indices INTEGER[], values DOUBLE[])"
# DuckDB would take keys from the folders above the table too, so `find_parts` reads them.
_PARQUET = "read_parquet(?, hive_partitioning = false, union_by_name = true)"


class _RangeIndex(TypedDict):
    """pandas notes evenly spaced ids like this, and stores no column of them."""

    name: str | None
    start: int
    step: int


class ParquetSheet(Sheet):
    """Columns keep their types, except that nested ones become JSON. The folders' keys follow."""

    def __init__(self, database: Database, table: str, file: File, options: TableOptions) -> None:
        super().__init__(database, table, file, options)
        if file.path.is_dir():
            self._parts = find_parts(file.path, skips_tables=options.only_parquet)
        else:
            self._parts = [self._only_part()]
        self._sources = [self._literal(part.path) for part in self._parts]
        with self._reading():
            described = database.run(f"SELECT * FROM {_PARQUET} LIMIT 0", self._sources).description
            written, index = self._written_names(), self._pandas_index()
        if len(self._parts) > 1 and len({name.lower() for name in written}) < len(written):
            raise ValueError(
                f"The parts of {file} have columns whose names differ only in case; rename one."
            )
        self._types = [str(column[1]) for column in described]
        self.names = written + [column[0] for column in described[len(written) :]]
        keys = dict.fromkeys(key for part in self._parts for key in part.keys)
        self.names += [key for key in keys if key not in self.names]
        self._index_names = [level for level in index if isinstance(level, str)]
        self._ranges: dict[int, _RangeIndex] = {}
        for level in index if not file.path.is_dir() else ():
            # Without a name it is of use only in pairing two files.
            if isinstance(level, dict) and (level["name"] or options.submission):
                name = str(level["name"] or "__index_level_0__")
                if name not in self.names:
                    self._ranges[len(self.names)] = level
                    self.names.append(name)
                    self._index_names.append(name)

    def _only_part(self) -> Part:
        path = self.file.path
        if not starts_as_parquet(path) and self.file.is_gzipped:  # .gz may mean just its columns
            path = self._scratch(".parquet")
            with open_text(self.file) as packed, open(path, "wb") as out:
                shutil.copyfileobj(packed.buffer, out)
        return Part(path, {})

    def _written_names(self) -> list[str]:
        """Those of the first part. In a query DuckDB renames any that differ only in case."""
        query = "SELECT name, coalesce(num_children, 0) FROM parquet_schema(?)"
        _root, *fields = self.database.run(query, self._sources[0]).fetchall()
        names, n_within = [], 0
        for name, n_children in fields:
            if n_within:
                n_within -= 1
            else:
                names.append(name)
            n_within += n_children
        return names

    def _pandas_index(self) -> list[str | _RangeIndex]:
        query = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'"
        noted = json.loads(self.database.first(query, self._sources[0]) or "{}")
        return list(noted.get("index_columns", ()))

    def is_typed_number(self, column: int) -> bool:
        """Whether the column's type is a number's."""
        return column < len(self._types) and bool(_NUMERIC.fullmatch(self._types[column]))

    def is_index(self, column: int) -> bool:
        """Whether the name or pandas' own note says so."""
        return self.names[column] in self._index_names or super().is_index(column)

    def check_order(self) -> None:
        """Refuse a table that its writer has sorted into folders."""
        if len({part.path.parent for part in self._parts}) > 1:
            raise ValueError(
                f"{self.file} is sorted into key=value folders, so its rows have lost their order; "
                "pair them with --id."
            )

    def _n_bytes(self) -> int:
        return sum(part.path.stat().st_size for part in self._parts)

    def _place(self, row: int) -> str:
        if self.file.path.is_dir():
            for part, source in zip(self._parts, self._sources):
                n_rows = self.database.first(
                    "SELECT num_rows FROM parquet_file_metadata(?)", source
                )
                if row < n_rows:
                    return f"row {row + 1} of {part.path}"
                row -= n_rows
        return super()._place(row)

    def _load(self, columns: list[int]) -> None:
        cells, keys = [], []
        for at in columns:
            if at in self._ranges:
                start, step = int(self._ranges[at]["start"]), int(self._ranges[at]["step"])
                cells.append(f"{start} + {step} * file_row_number AS c{at}")
            elif at >= len(self._types):
                cells.append(f"list_extract(?, CAST(file_index AS BIGINT) + 1) AS c{at}")
                keys.append([part.keys.get(self.names[at]) for part in self._parts])
            elif self._types[at].replace('"', "") == _SPARK_VECTOR:
                dense = f"CASE WHEN stored{at}.type = 1 THEN to_json(stored{at}['values']) END"
                cells.append(f"CAST(coalesce({dense}, to_json(stored{at})) AS VARCHAR) AS c{at}")
            elif _NESTED.fullmatch(self._types[at]):
                cells.append(f"CAST(to_json(stored{at}) AS VARCHAR) AS c{at}")
            else:
                cells.append(f"stored{at} AS c{at}")
        stored = ", ".join(f"stored{at}" for at in range(len(self._types)))
        query = f"SELECT {', '.join(cells)} FROM {_PARQUET} AS parts({stored})"
        self.database.run(f"CREATE TABLE {self.table} AS {query}", *keys, self._sources)
