"""A folder of text tables, each with the header, as Spark and Dask write them."""

from ..._inputs.errors import listing
from ..files import File, first_text, fold
from ..sources import unpacked
from .text import CsvSheet, TextSheet


class FolderSheet(TextSheet):
    """Each part is read as a file of its own. Columns go by name, and the folders' keys follow."""

    def _open(self) -> list[str]:
        files = [File(str(part.path), part.path.name, part.path) for part in self.parts]
        # Spark writes an empty file for a partition with no rows.
        self._sheets = {
            CsvSheet(self.database, f"{self.table}_part", own, self.options, self.wanted): part
            for part, own in zip(self.parts, unpacked(files, self.file.title, self._scratch()))
            if first_text(own)
        }
        if not self._sheets:
            raise ValueError(f"The parts of {self.file} are empty; write them again.")
        first, *others = self._sheets
        for other in others:
            _check_alike(first, other)
        self.decimal, self._first, self.parts = first.decimal, first, [*self._sheets.values()]
        return self._with_keys(first.names)

    def _n_bytes(self) -> int:
        return sum(sheet._n_bytes() for sheet in self._sheets)

    def _place(self, row: int) -> str:
        for sheet in self._sheets:
            if row < sheet.n_rows:
                break
            row -= sheet.n_rows
        return sheet.place(row)

    def _load(self, columns: list[int]) -> None:
        run, n_written = self.database.run, len(self._first.names)
        kinds = ", ".join(f"c{at} VARCHAR" for at in columns)
        run(f"CREATE TABLE {self.table} ({kinds}, title VARCHAR)")
        for sheet, part in self._sheets.items():
            places = dict(zip(_by_name(self._first), _by_name(sheet)))
            with sheet._reading():
                sheet._load(sorted(places[at] for at in columns if at < n_written) or [0])
            sheet.n_rows = sheet._count()
            cells = ", ".join(f"c{places[at]}" if at < n_written else "?" for at in columns)
            keys = [part.keys.get(self.names[at]) for at in columns if at >= n_written]
            run(f"INSERT INTO {self.table} SELECT {cells}, title FROM {sheet.table}", *keys)


def _by_name(sheet: CsvSheet) -> list[int]:
    """The columns in an order that all parts share."""
    return sorted(range(len(sheet.names)), key=lambda at: (fold(sheet.names[at]), sheet.names[at]))


def _check_alike(first: CsvSheet, other: CsvSheet) -> None:
    if sorted(map(fold, first.names)) != sorted(map(fold, other.names)):
        raise ValueError(
            f"{other.file} has the columns {listing(other.names, 20)}, but {first.file} has "
            f"{listing(first.names, 20)}; give each part the same header, or name one file."
        )
    if first.decimal != other.decimal:
        raise ValueError(
            f"{other.file} has another separator than {first.file}, and so perhaps another "
            "decimal mark; save them alike, or pass --decimal."
        )
