"""Parquet: one file, or a folder of parts."""

import json
import re
import shutil

from ..database import Database
from ..files import File, open_text
from ..options import TableOptions
from .base import Sheet
from .parts import Part, find_parts, starts_as_parquet

_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")
_NESTED = re.compile(r"(STRUCT|MAP)\(.*|.*\]", re.DOTALL)
# DuckDB would take keys from the folders above the table too, so `find_parts` reads them.
_PARQUET = "read_parquet(?, hive_partitioning = false, union_by_name = true)"


class ParquetSheet(Sheet):
    """Columns keep their types, except that nested ones become JSON. The folders' keys follow."""

    def __init__(self, database: Database, table: str, file: File, options: TableOptions) -> None:
        super().__init__(database, table, file, options)
        self._parts = find_parts(file.path) if file.path.is_dir() else [self._only_part()]
        self._sources = [self._literal(part.path) for part in self._parts]
        with self._reading():
            described = database.run(f"SELECT * FROM {_PARQUET} LIMIT 0", self._sources).description
            written, self._index_names = self._written_names(), self._pandas_index()
        if len(self._parts) > 1 and len({name.lower() for name in written}) < len(written):
            raise ValueError(
                f"The parts of {file} have columns whose names differ only in case; rename one."
            )
        self._types = [str(column[1]) for column in described]
        self.names = written + [column[0] for column in described[len(written) :]]
        keys = dict.fromkeys(key for part in self._parts for key in part.keys)
        self.names += [key for key in keys if key not in self.names]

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

    def _pandas_index(self) -> list[str]:
        query = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'"
        noted = json.loads(self.database.first(query, self._sources[0]) or "{}")
        return [name for name in noted.get("index_columns", ()) if isinstance(name, str)]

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
            if at >= len(self._types):
                cells.append(f"list_extract(?, CAST(file_index AS BIGINT) + 1) AS c{at}")
                keys.append([part.keys.get(self.names[at]) for part in self._parts])
            elif _NESTED.fullmatch(self._types[at]):
                cells.append(f"CAST(to_json(stored{at}) AS VARCHAR) AS c{at}")
            else:
                cells.append(f"stored{at} AS c{at}")
        stored = ", ".join(f"stored{at}" for at in range(len(self._types)))
        query = f"SELECT {', '.join(cells)} FROM {_PARQUET} AS parts({stored})"
        self.database.run(f"CREATE TABLE {self.table} AS {query}", *keys, self._sources)
