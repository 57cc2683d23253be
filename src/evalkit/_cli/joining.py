"""Pair the rows of a submission with those of its solution."""

import shlex
from collections.abc import Sequence

import numpy as np

from .._base.messages import AmbiguousInputError
from .._base.typing import Array
from .._inputs.errors import listing
from .._results.formatting import count_of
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


def check_in_step(shared: Sequence[tuple[Column, Column]], predicted: Sequence[Column]) -> None:
    """Refuse where columns of both files show their rows to be in different orders."""
    astray = [pair for pair in shared if _are_out_of_step(*pair, predicted)]
    if not astray:
        return
    first, other = astray[0]
    row = int((_hashes(first) != _hashes(other)).argmax())
    remedy = "Sort both files alike, or join them with --id"
    for ids in [*([pair] for pair in astray), astray, shared]:
        if _are_distinct(_hashes(*(column for column, _ in ids))):
            own, theirs = (shlex.join(column.name for column in side) for side in zip(*ids))
            flags = f"--id {own}" if own == theirs else f"--id {own} --pred-id {theirs}"
            remedy = f"To pair the rows by their ids, pass {flags} instead of --same-order"
            break
    raise AmbiguousInputError(
        f"Both files have the cells of {'an index' if first.is_index else repr(first.name)}, but "
        f"in another order from {first.sheet.place(row)} on. {remedy}; if they are right by "
        "position, add --ignore-ids."
    )


def _are_out_of_step(own: Column, theirs: Column, predicted: Sequence[Column]) -> bool:
    first, second = _hashes(own), _hashes(theirs)
    if not (differs := first != second).any():
        return False
    is_same_name = own.is_index or theirs.number in theirs.sheet.matches(own.name)
    if first.sum() == second.sum():  # the same cells, which may still meet the same predictions
        predictions = _hashes(*predicted) | 1
        if (first * predictions).sum() == (second * predictions).sum():
            return False
        return is_same_name or _are_distinct(first)
    # Ids that are not all the same. Each file may have an index of its own, though.
    if own.is_index or not (is_same_name and _are_distinct(first) and _are_distinct(second)):
        return False
    return bool(np.isin(first[differs], second[differs]).mean() > 0.5)


def _are_distinct(hashes: Array) -> bool:
    return bool(np.diff(np.sort(hashes)).all())


def _hashes(*columns: Column) -> Array:
    return columns[0].fetch(f"hash({id_of(columns)})")


def refuse_copied_target(
    truth: Sequence[Column], predicted: Sequence[Column], order: Array
) -> None:
    """Among targets that no option named, one with many values and no error is likely a key."""
    pairs = [(_hashes(own), _hashes(theirs)[order]) for own, theirs in zip(truth, predicted)]
    are_copied = [np.array_equal(*pair) for pair in pairs]
    for column, (cells, _), is_copied in zip(truth, pairs, are_copied):
        if is_copied and not all(are_copied) and len(np.unique(cells)) > 2:
            raise AmbiguousInputError(
                f"The column {column.name!r} is the same in both files, so it may be no target; "
                "name the targets with --truth."
            )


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
