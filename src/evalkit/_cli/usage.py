"""Kaggle's column Usage, which marks the rows of a solution that are not scored."""

from collections.abc import Sequence

from .columns import Column
from .joining import id_of
from .sheets import Sheet

USAGE = "usage"


def leave_out_ignored(
    usage: Column, submission: Sheet, ids: Sequence[Column], their_ids: Sequence[Column]
) -> int:
    """Remove those rows from the solution, and from a submission that has them, and count them."""
    solution, word = usage.sheet, f"coalesce(lower({usage.text}), '')"
    is_ignored, n_rows = f"{word} = 'ignored'", usage.sheet.n_rows
    is_other = f"NOT regexp_matches({word}, '^(public|private|ignored$)')"
    if solution.first_row(is_ignored) is None or solution.first_row(is_other) is not None:
        return 0
    scored = f"SELECT rowid FROM {solution.table} WHERE NOT {is_ignored}"
    if ids:
        # An id that also has a scored row stays, to be reported if it is repeated.
        unscored = f"SELECT {id_of(ids)} FROM {solution.table} GROUP BY 1 HAVING min({is_ignored})"
        submission.keep(
            f"SELECT rowid FROM {submission.table} WHERE {id_of(their_ids)} NOT IN ({unscored})"
        )
    elif submission is not solution:
        submission.keep(scored)
    solution.keep(scored)
    if not solution.n_rows:
        raise ValueError(f"Every row of {solution.file} has the Usage Ignored; none is scored.")
    return n_rows - solution.n_rows
