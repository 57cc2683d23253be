"""Pair the rows of a submission with those of its solution."""

from collections.abc import Sequence

from .._inputs.errors import listing
from .._results.formatting import count_of
from .._typing import Array
from .columns import Column
from .sheets import Sheet

_MOST_SHOWN = 3


def pair_by_id(solution: Sequence[Column], submission: Sequence[Column]) -> Array:
    """For each row of the solution, the submission's row with the same id, as typed."""
    sheets: list[Sheet] = [solution[0].sheet, submission[0].sheet]
    database, problems = sheets[0].database, []
    for columns, sheet in zip((solution, submission), sheets):
        for column in columns:
            if (row := sheet.first_row(f"{column.text} IS NULL")) is not None:
                column.refuse(row)
        key = f"nfc_normalize(concat_ws(chr(31), {', '.join(column.text for column in columns)}))"
        query = f"SELECT rowid AS at_row, {key} AS id FROM {sheet.table}"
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
            f"The ids of {sheets[1].path} do not match those of {sheets[0].path}: "
            f"{'; '.join(problems)}. Each id must stand once in each file, spelled alike."
        )
    query = f"SELECT b.at_row FROM {wanted} a JOIN {given} b USING (id) ORDER BY a.at_row"
    return database.column(query)
