"""Kaggle's column Usage, which marks the rows of a solution that are not scored."""

from collections.abc import Sequence

import numpy as np

from .columns import Column
from .joining import best_codings, id_of
from .sheets import Sheet

USAGE = "usage"


def leave_out_ignored(
    usage: Column, ids: Sequence[Column], submissions: Sequence[tuple[Sheet, Sequence[Column]]]
) -> int:
    """Remove those rows from the solution, and from each submission by its ids, and count them."""
    solution, word = usage.sheet, f"coalesce(lower({usage.text}), '')"
    is_ignored, n_rows = f"{word} = 'ignored'", usage.sheet.n_rows
    is_other = f"NOT regexp_matches({word}, '^(public|private|ignored$)')"
    if solution.first_row(is_ignored) is None or solution.first_row(is_other) is not None:
        return 0
    scored = f"SELECT rowid FROM {solution.table} WHERE NOT {is_ignored}"
    for submission, their_ids in submissions:
        if ids:
            _keep_scored(ids, their_ids, is_ignored)
        else:
            submission.keep(scored)
    solution.keep(scored)
    if not solution.n_rows:
        raise ValueError(f"Every row of {solution.file} has the Usage Ignored; none is scored.")
    return n_rows - solution.n_rows


def _keep_scored(ids: Sequence[Column], their_ids: Sequence[Column], is_ignored: str) -> None:
    """Leave out the submission's rows that are ignored.

    An id that also has a scored row stays, to be reported if it is repeated.
    """
    solution, submission = ids[0].sheet, their_ids[0].sheet
    known = f"SELECT {id_of(ids)} FROM {solution.table}"
    if submission.first_row(f"{id_of(their_ids)} NOT IN ({known})") is None:  # spelled alike
        unscored = f"{known} GROUP BY 1 HAVING min({is_ignored})"
        is_scored = f"{id_of(their_ids)} NOT IN ({unscored})"
        submission.keep(f"SELECT rowid FROM {submission.table} WHERE {is_scored}")
        return
    coding = best_codings(ids, their_ids, loose=solution.options.match == "loose")[0]
    n_scored = np.bincount(coding.own, ids[0].fetch(f"NOT {is_ignored}"), coding.n_ids)
    is_kept = (n_scored > 0) | (coding.counts()[0] == 0)
    submission.keep_at(np.flatnonzero(is_kept[coding.theirs]))
