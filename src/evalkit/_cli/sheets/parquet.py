"""Parquet: one file, or a folder of parts."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..._inputs.packing import TABLES, UnpackingBudget
from ..database import Value
from .base import Sheet

_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER|128)?|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")
_NESTED = re.compile(r"(STRUCT|MAP)\(.*|.*\]", re.DOTALL)
_SPARK_VECTOR = "STRUCT(type TINYINT, size INTEGER, indices INTEGER[], values DOUBLE[])"
# DuckDB would take keys from the folders above the table too, so `find_parts` reads them.
_PARQUET = "read_parquet(?, hive_partitioning = false, union_by_name = true)"
# Four bytes are counted for each value, as a run of equal ones is stored as one.
_STORED_SIZE = """
    SELECT sum(greatest(total_uncompressed_size, 4 * num_values))
    FROM parquet_metadata(?) WHERE split_part(path_in_schema, ', ', 1) IN (SELECT unnest(?))
"""
_SIZE = {"VARCHAR": "strlen", "BLOB": "octet_length"}
# pandas stores a period as a count of steps from a first day, and notes the kind beside it.
_PERIODS = {
    "period[D]": ("1970-01-01", "1 day"),
    "period[W-SUN]": ("1969-12-22", "7 days"),
    "period[M]": ("1970-01-01", "1 month"),
    "period[Q-DEC]": ("1970-01-01", "3 months"),
    "period[Y-DEC]": ("1970-01-01", "1 year"),
}
# Parquet has no integers of 128 bits. polars writes bare bytes for them, and for nothing else.
_WIDE_INTEGERS = """
    SELECT name FROM parquet_schema($1) JOIN parquet_file_metadata($1) USING (file_name)
    GROUP BY name HAVING min(type_length IS NOT DISTINCT FROM '16' AND created_by LIKE 'Polars%')
"""


class ParquetSheet(Sheet):
    """Columns keep their types, except that nested ones become JSON. The folders' keys follow."""

    def _open(self) -> list[str]:
        self._sources = [self._literal(part.path) for part in self.parts]
        with self._naming_parts("SELECT count(*) FROM parquet_schema(?)"):
            query = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'"
            noted = json.loads(self.database.first(query, self._sources[0]) or "{}")
            names, index = self._written_names(), noted.get("index_columns", ())
        self._notes = {own.get("field_name"): own for own in noted.get("columns", ())}
        self._n_written, self._types, names = len(names), dict[int, str](), self._with_keys(names)
        self._index_names = [level for level in index if isinstance(level, str)]
        self._ranges: dict[int, tuple[int, int]] = {}  # evenly spaced ids, which pandas only notes
        for level in index if not self.file.path.is_dir() else ():
            # Without a name it is of use only in pairing two files.
            if isinstance(level, dict) and (level["name"] or self.options.submission):
                name = str(level["name"] or "__index_level_0__")
                if name not in names:
                    self._ranges[len(names)] = level["start"], level["step"]
                    names.append(name)
                    self._index_names.append(name)
        return names

    @contextmanager
    def _naming_parts(self, trial: str) -> Iterator[None]:
        """After an error, try a query on each part, to name the one at fault."""
        with self._reading():
            try:
                yield
            except self.database.error:
                for part, source in zip(self.parts, self._sources):
                    with self._reading(part.path if self.file.path.is_dir() else None):
                        self.database.first(trial, source)
                raise

    def _written_names(self) -> list[str]:
        """In the order of DuckDB's union, which takes names that differ in case for one."""
        query = "SELECT file_name, name, coalesce(num_children, 0) FROM parquet_schema(?)"
        by_part: dict[str, list[str]] = {}
        n_within = 0
        for part, name, n_children in self.database.run(query, self._sources).fetchall():
            if part not in by_part:  # the root of its schema
                by_part[part] = []
                continue
            if n_within:
                n_within -= 1
            else:
                by_part[part].append(name)
            n_within += n_children
        if len(by_part) == 1:
            return by_part[part]
        union: dict[bytes, str] = {}
        for part, names in by_part.items():
            if len({name.lower() for name in names}) < len(names):
                raise ValueError(f"{part} has columns whose names differ only in case; rename one.")
            for name in names:
                union.setdefault(name.encode().lower(), name)  # only ASCII, as in DuckDB
        return list(union.values())

    def is_typed_number(self, column: int) -> bool:
        """Whether the column's type is a number's."""
        return bool(_NUMERIC.fullmatch(self._types.get(column, "")))

    def is_index(self, column: int) -> bool:
        """Whether the name or pandas' own note says so."""
        return self.names[column] in self._index_names or super().is_index(column)

    def _n_bytes(self) -> int:
        return sum(part.path.stat().st_size for part in self.parts)

    def _place(self, row: int) -> str:
        for part, source in zip(self.parts, self._sources) if self.file.path.is_dir() else ():
            n_rows = self.database.first("SELECT num_rows FROM parquet_file_metadata(?)", source)
            if row < n_rows:
                return f"row {row + 1} of {part.path}"
            row -= n_rows
        return super()._place(row)

    def _load(self, columns: list[int]) -> None:
        source = f"{_PARQUET} AS parts({', '.join(f'stored{at}' for at in range(self._n_written))})"
        stored = [at for at in columns if at < self._n_written]
        with self._naming_parts("SELECT max(hash(COLUMNS(*))) FROM read_parquet(?)"):
            if stored:
                self._check_size(_STORED_SIZE, [self.names[at].partition(", ")[0] for at in stored])
                query = f"SELECT {', '.join(f'stored{at}' for at in stored)} FROM {source} LIMIT 0"
                described = self.database.run(query, self._sources).description
                self._types = {at: str(own[1]) for at, own in zip(stored, described)}
            # A repeated text is stored once, and can be measured without being copied.
            if sizes := [f"{_SIZE[k]}(stored{at})" for at, k in self._types.items() if k in _SIZE]:
                sums = ", ".join(f"sum({size})" for size in sizes)
                self._check_size(f"SELECT list_sum([{sums}]) FROM {source}")
            if blobs := [at for at in stored if self._types[at] == "BLOB"]:
                wide = self.database.run(_WIDE_INTEGERS, self._sources).fetchall()
                self._types |= {at: "INT128" for at in blobs if (self.names[at],) in wide}
            cells = ", ".join(f"{self._cell(at)} AS c{at}" for at in columns)
            keyed = [at for at in columns if at not in self._types and at not in self._ranges]
            keys = [[part.keys.get(self.names[at]) for part in self.parts] for at in keyed]
            query = f"CREATE TABLE {self.table} AS SELECT {cells} FROM {source}"
            self.database.run(query, *keys, self._sources)
        for at in stored:
            self._restore(at)

    def _restore(self, at: int) -> None:
        """Give a loaded column the type that its writer had, where Parquet lacks that."""
        run, kind, note = self.database.run, self._types[at], self._notes.get(self.names[at], {})
        alter = f"ALTER TABLE {self.table} ALTER c{at} TYPE"
        if kind == "BIGINT" and note.get("numpy_type") in _PERIODS:
            first, step = _PERIODS[note["numpy_type"]]
            run(f"{alter} DATE USING DATE '{first}' + c{at} * INTERVAL '{step}'")
            self._types[at] = "DATE"
        elif note.get("pandas_type") == "datetimetz":
            with suppress(self.database.error):  # in UTC they are still the same moments
                run("SET TimeZone = ?", (note.get("metadata") or {}).get("timezone"))
                run(f"{alter} VARCHAR")
            run("SET TimeZone = 'UTC'")

    def _check_size(self, query: str, *values: Value) -> None:
        budget = UnpackingBudget(self.file.title, self._n_bytes(), TABLES)
        budget.spend(self.database.first(query, self._sources, *values) or 0, "save it as CSV")

    def _cell(self, at: int) -> str:
        """SQL for a column. That of a folder's key takes the parts' values as a parameter."""
        if at in self._ranges:
            start, step = map(int, self._ranges[at])
            return f"{start} + {step} * file_row_number"
        if at not in self._types:
            return "list_extract(?, CAST(file_index AS BIGINT) + 1)"
        cell, kind = f"stored{at}", self._types[at]
        if kind == "BLOB":
            return _decoded(cell)
        if kind == "INT128":  # whose lowest byte comes first
            turned = " || ".join(f"{cell}[{place}:{place}]" for place in range(16, 0, -1))
            return f"CAST(CAST({turned} AS BIT) AS HUGEINT)"
        if kind.replace('"', "") == _SPARK_VECTOR:
            dense = f"CASE WHEN {cell}.type = 1 THEN to_json({cell}['values']) END"
            return f"CAST(coalesce({dense}, to_json({cell})) AS VARCHAR)"
        if kind == "BLOB[]":
            cell = f"list_transform({cell}, lambda item: {_decoded('item')})"
        return f"CAST(to_json({cell}) AS VARCHAR)" if _NESTED.fullmatch(kind) else cell


def _decoded(blob: str) -> str:
    """SQL for bytes as the text that they are. Hashes and packed numbers get escapes."""
    text, controls = f"try(decode({blob}))", r"'[\x00-\x08\x0b\x0c\x0e-\x1f]'"
    return f"if(NOT regexp_matches({text}, {controls}), {text}, CAST({blob} AS VARCHAR))"
