"""Find the columns that a command's options name, and load them."""

import itertools
from dataclasses import dataclass

from .._base.messages import AmbiguousInputError
from .._base.typing import Array
from .._inputs.errors import listing
from .._results.formatting import count_of
from .columns import Column
from .database import Database
from .files import fold
from .joining import (
    check_in_step,
    check_same_order,
    pair_by_id,
    refuse_copied_target,
    refuse_data_as_header,
)
from .label_cells import split_list
from .number_cells import kind_of
from .options import TableOptions
from .sheets import SOLUTION, SUBMISSION, Sheet, WorkbookSheet, open_sheet
from .sources import refuse_two_streams
from .streams import tell
from .summary_rows import refuse_second_header, refuse_titled_totals
from .usage import USAGE, leave_out_ignored

_MOST_COMPARED = 3  # of the columns that two files in the same order share
_NAMES_OF_RESET_INDEX = ("index", "level_0")


@dataclass
class Inputs:
    """The loaded columns that each option names.

    Where ids join two files, `order` has the submission's row for each of the solution's.
    """

    truth: list[Column]
    predicted: list[Column]
    weight: Column | None
    by: list[Column]
    query: list[Column]
    clusters: list[Column]
    time: Column | None
    order: Array | None
    n_ignored: int  # the rows that the solution itself marks as not scored
    features: list[Column]


def open_inputs(database: Database, options: TableOptions) -> Inputs:
    """Find the columns and load them."""
    _check_pairing(options)
    solution, submission = _open_sheets(database, options)
    _check_workbooks(options, solution, submission)
    ids = find_columns(solution, options.id, "--id")
    their_ids = find_columns(submission, options.pred_id, "--pred-id")
    their_ids = their_ids or find_columns(submission, options.id, "--id")
    if len(ids) != len(their_ids):
        raise ValueError("--pred-id must name as many columns as --id, in the same order.")
    weights = find_columns(solution, options.weight, "--weight")
    by, query = (
        find_columns(solution, options.by, "--by"),
        find_columns(solution, options.query, "--query"),
    )
    clusters = find_columns(solution, options.clusters, "--clusters")
    times = find_columns(solution, options.time, "--time")
    beside = [*ids, *weights, *by, *query, *clusters, *times]
    truth = find_columns(solution, options.truth, "--truth")
    predicted = find_columns(submission, options.pred, "--pred")
    usage = [Column(solution, number) for number in solution.matches(USAGE)]
    are_the_rest = False
    if submission is not solution:
        truth = truth or _implied_truth(solution, submission, beside + usage, are_joined=bool(ids))
        predicted = predicted or _namesakes(submission, truth)
        if are_the_rest := not predicted:
            predicted = _others(submission, their_ids, solution, query)
    for found, flag, sheet in ((truth, "--truth", solution), (predicted, "--pred", submission)):
        if not found:
            raise ValueError(
                f"Name a column with {flag}; {sheet.file} has {listing(sheet.names, 60)}."
            )
    usage = [column for column in usage[:1] if column not in truth + predicted]
    if options.truth is None:
        _refuse_reset_index(truth, "--truth")
    if are_the_rest:
        _refuse_reset_index(predicted, "--pred")
    are_checked = options.same_order and not options.ignore_ids
    shared = _shared(solution, submission, truth, predicted) if are_checked else []

    features = find_columns(solution, options.slices, "--slices")
    if options.slices == []:
        features = unused_columns(
            solution, [*ids, *weights, *query, *clusters, *truth, *predicted, *usage]
        )
        if not features:
            raise ValueError(f"--slices needs features, and {solution.file} has no other column.")

    as_text = [*features, *ids, *by, *query, *clusters, *times, *usage, *their_ids]
    as_text += [column for pair in shared for column in pair]
    if options.truth is None and (options.same_order or len(truth) > 1):  # whose text is checked
        as_text += truth + predicted
    amounts = {*truth, *predicted, *weights}.difference(as_text)
    for sheet in dict.fromkeys([solution, submission]):
        sheet.load(
            [column.number for column in (*as_text, *amounts) if column.sheet is sheet],
            [column.number for column in amounts if column.sheet is sheet and not usage],
        )
        refuse_titled_totals(sheet, split_list(options.labels))
    if are_the_rest:
        _refuse_remarks(predicted)
    if submission is solution:
        refuse_second_header(truth + predicted)
    elif options.same_order:
        check_same_order(solution, submission)
        if options.truth is None:
            refuse_data_as_header(truth[0])
    check_in_step(shared, predicted)
    n_ignored = leave_out_ignored(usage[0], submission, ids, their_ids) if usage else 0
    if n_ignored:
        tell("note", f"Left out {count_of(n_ignored, 'row')} with the Usage Ignored.")
    for column in (*beside, *truth, *their_ids, *predicted):
        column.sheet.check_cells(column.number)
    order = pair_by_id(ids, their_ids) if ids else None
    if order is not None and options.truth is None and len(truth) > 1:
        refuse_copied_target(truth, predicted, order)
    weight, time = (columns[0] if columns else None for columns in (weights, times))
    return Inputs(truth, predicted, weight, by, query, clusters, time, order, n_ignored, features)


def _check_pairing(options: TableOptions) -> None:
    refuse_two_streams(options.file, options.submission)
    if options.others or options.filter is not None:
        given = "A file for each model" if options.others else "--filter"
        raise ValueError(f"{given} is for graded rows; name their column with --grade.")
    if options.ignore_ids and not options.same_order:
        raise ValueError("--ignore-ids is for --same-order; add that, or leave it out.")
    if options.submission is None:
        if options.id or options.pred_id or options.same_order:
            raise ValueError("--id, --pred-id and --same-order pair two files; one needs none.")
    elif options.same_order and (options.id or options.pred_id):
        raise ValueError("--same-order pairs rows by position, and --id by their ids; pass one.")
    elif not (options.same_order or options.id):
        raise ValueError(
            "Two files need --id, the column that joins them, or --same-order to pair their rows "
            "by position."
        )


def _open_sheets(database: Database, options: TableOptions) -> tuple[Sheet, Sheet]:
    """The solution and the submission, which may be one."""
    keys = options.id, options.by, options.query, options.clusters
    of_solution = [*keys, options.truth, options.slices, options.weight, options.time]
    wanted = [name for names in of_solution for name in _listed(names)]
    of_submission = [*(options.pred_id or options.id or ()), *(options.pred or ())]
    if options.submission is None:
        both = open_sheet(database, SOLUTION, options.file, options, wanted + of_submission)
        return both, both
    return (
        open_sheet(database, SOLUTION, options.file, options, wanted),
        open_sheet(database, SUBMISSION, options.submission, options, of_submission),
    )


def _check_workbooks(options: TableOptions, solution: Sheet, submission: Sheet) -> None:
    """Refuse a sheet's name that no file has used."""
    is_book = [isinstance(sheet, WorkbookSheet) for sheet in (solution, submission)]
    if options.pred_sheet is not None and (submission is solution or not is_book[1]):
        raise ValueError("--pred-sheet is for a second file that is a workbook; leave it out.")
    if options.sheet is not None and not (is_book[0] or (is_book[1] and not options.pred_sheet)):
        raise ValueError(f"--sheet is for a workbook, which {solution.file} is not; leave it out.")


def _listed(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else names or []


def _every_column(sheet: Sheet) -> list[Column]:
    return [Column(sheet, number) for number in range(len(sheet.names))]


def find_columns(sheet: Sheet, names: str | list[str] | None, flag: str) -> list[Column]:
    """The columns that a flag names."""
    return [Column(sheet, number) for number in sheet.find(_listed(names), flag)]


def _implied_truth(
    solution: Sheet, submission: Sheet, used: list[Column], *, are_joined: bool
) -> list[Column]:
    """The solution's one other column, or its several if the submission has them all."""
    others = unused_columns(solution, used)
    if len(others) == 1:
        return others
    # Without --id, one of them is likely the id.
    return others if are_joined and _namesakes(submission, others) else []


def _refuse_reset_index(implied: list[Column], flag: str) -> None:
    for column in implied if len(implied) > 1 else ():
        if fold(column.name) in _NAMES_OF_RESET_INDEX:
            raise AmbiguousInputError(
                f"The column {column.name!r} would be scored, but may be a row index; name the "
                f"columns to score with {flag}."
            )


def _refuse_remarks(implied: list[Column]) -> None:
    """Several columns of predictions are numbers, so one of words is something else."""
    kinds = [kind_of(column) for column in implied] if len(implied) > 1 else []
    if "words" in kinds and "numbers" in kinds:
        raise AmbiguousInputError(
            f"{implied[0].sheet.file} has both words and numbers in the columns "
            f"{listing([column.name for column in implied])}; name the predictions with --pred."
        )


def _namesakes(sheet: Sheet, columns: list[Column]) -> list[Column]:
    """The sheet's columns of the same names, or none unless it has each once."""
    found = [sheet.matches(column.name) for column in columns]
    are_all = all(len(places) == 1 for places in found)
    return [Column(sheet, places[0]) for places in found] if are_all else []


def _others(
    submission: Sheet, ids: list[Column], solution: Sheet, query: list[Column]
) -> list[Column]:
    """The submission's columns but for those that tell which row is which."""
    keys = query if ids else unused_columns(solution, [])
    return unused_columns(
        submission, [*ids, *(c for key in keys for c in _namesakes(submission, [key]))]
    )


def unused_columns(sheet: Sheet, used: list[Column]) -> list[Column]:
    """The other columns, but for a row index."""
    taken = set(used)
    return [column for column in _every_column(sheet) if not (column.is_index or column in taken)]


def _shared(
    solution: Sheet, submission: Sheet, truth: list[Column], predicted: list[Column]
) -> list[tuple[Column, Column]]:
    """Columns of both files, other than the predictions, that can show their rows to differ."""
    indexes = [column for column in _every_column(submission) if column.is_index]
    pairs = (
        (own, theirs)
        for own in _every_column(solution)
        for theirs in _namesakes(submission, [own]) or (indexes[:1] if own.is_index else [])
        if theirs not in predicted
    )
    # An id may also go by another name, and then it usually comes first.
    firsts = zip(unused_columns(solution, truth)[:1], unused_columns(submission, predicted)[:1])
    return list(dict.fromkeys([*itertools.islice(pairs, _MOST_COMPARED), *firsts]))
