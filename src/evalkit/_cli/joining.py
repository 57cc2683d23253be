"""Pair the rows of a submission with those of its solution."""

import shlex
from collections.abc import Sequence

from .._inputs.errors import listing
from .._results.formatting import count_of
from .._typing import Array
from .._warnings import warn_ambiguous
from .columns import Column
from .label_cells import is_number
from .sheets import Sheet

_MOST_SHOWN = 3


def id_of(columns: Sequence[Column]) -> str:
    """SQL for a row's id, from the columns that make it up."""
    return f"nfc_normalize(concat_ws(chr(31), {', '.join(column.text for column in columns)}))"


def check_same_order(solution: Sheet, submission: Sheet) -> None:
    """Refuse to pair by position what cannot be in one order."""
    solution.check_order()
    submission.check_order()
    if solution.n_rows != submission.n_rows:
        raise ValueError(
            f"{solution.file} has {count_of(solution.n_rows, 'row')} but {submission.file} has "
            f"{submission.n_rows:,}; --same-order needs a prediction on each row, below a header."
        )
    if (gaps := solution.gaps()) and (theirs := submission.gaps()) and gaps != theirs:
        row = min(gaps ^ theirs)
        raise ValueError(
            f"The files have empty lines in different places, as before "
            f"{(solution if row in gaps else submission).place(row)}, so their rows may be out of "
            "step; fill in the missing values, or remove the lines."
        )


def refuse_data_as_header(truth: Column) -> None:
    """Where no option names a column, two files with no header would lose their first row."""
    if is_number(truth.name) or truth.sheet.first_row(f"{truth.text} = ?", truth.name) is not None:
        raise ValueError(
            f"The first line of {truth.sheet.file}, {truth.name!r}, looks like data; give each "
            f"file a header, or if that is its header, pass --truth {truth.name}."
        )


def check_in_step(shared: Sequence[tuple[Column, Column]]) -> None:
    """Warn where columns of both files hold the same cells in another order."""
    reordered = [pair for pair in shared if _is_reordered(*pair)]
    if not reordered:
        return
    own, theirs = (shlex.join(column.name for column in side) for side in zip(*reordered))
    flags = f"--id {own}" if own == theirs else f"--id {own} --pred-id {theirs}"
    first, other = reordered[0]
    row = int((_hashes(first) != _hashes(other)).argmax())
    warn_ambiguous(
        f"Both files have {'an index' if first.is_index else repr(first.name)} with the same "
        f"cells, but in another order from {first.sheet.place(row)} on. --same-order pairs the "
        f"rows by position; to pair them by their ids, pass {flags} instead."
    )


def _is_reordered(own: Column, theirs: Column) -> bool:
    first, second = _hashes(own), _hashes(theirs)
    return bool((first != second).any() and first.sum() == second.sum())


def _hashes(column: Column) -> Array:
    return column.fetch(f"hash({column.text})")


def pair_by_id(solution: Sequence[Column], submission: Sequence[Column]) -> Array:
    """For each row of the solution, the submission's row with the same id, as typed."""
    sheets: list[Sheet] = [solution[0].sheet, submission[0].sheet]
    database, problems = sheets[0].database, []
    for columns, sheet in zip((solution, submission), sheets):
        for column in columns:
            if (row := sheet.first_row(f"{column.text} IS NULL")) is not None:
                column.refuse(row)
        query = f"SELECT rowid AS at_row, {id_of(columns)} AS id FROM {sheet.table}"
        database.run(f"CREATE TABLE {sheet.table}_ids AS {query}")
    wanted, given = (f"{sheet.table}_ids" for sheet in sheets)

    def note(query: str, whose: str, verb: str, noun: str) -> None:
        found = database.run(
            f"SELECT id, count(*) OVER () FROM ({query}) ORDER BY at_row LIMIT {_MOST_SHOWN}"
        ).fetchall()
        if found:
            count, some = found[0][1], listing([text.replace("\x1f", ", ") for text, _ in found])
            if count > _MOST_SHOWN:
                some += ", ..."
            problems.append(f"{whose} {verb} {count_of(count, noun)} ({some})")

    firsts = "SELECT id, min(at_row) AS at_row FROM"
    note(
        f"{firsts} {wanted} ANTI JOIN {given} USING (id) GROUP BY id",
        "the submission",
        "is missing",
        "id",
    )
    note(
        f"{firsts} {given} ANTI JOIN {wanted} USING (id) GROUP BY id",
        "the submission",
        "has",
        "extra id",
    )
    for table, whose in ((given, "the submission"), (wanted, "the solution")):
        note(f"{firsts} {table} GROUP BY id HAVING count(*) > 1", whose, "has", "repeated id")
    if problems:
        raise ValueError(
            f"The ids of {sheets[1].file} do not match those of {sheets[0].file}: "
            f"{'; '.join(problems)}. Each id must stand once in each file, spelled alike."
        )
    query = f"SELECT b.at_row FROM {wanted} a JOIN {given} b USING (id) ORDER BY a.at_row"
    return database.column(query)
