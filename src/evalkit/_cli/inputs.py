"""Find the columns that a command's options name, and load them."""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

from .._base.messages import AmbiguousInputError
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
    require_same_truth,
)
from .label_cells import split_list
from .number_cells import kind_of
from .options import FileOptions, TableOptions
from .sample_logs import sample_log
from .sheets import SOLUTION, SUBMISSION, Sheet, WorkbookSheet, open_sheet
from .sources import model_names, refuse_two_streams
from .streams import tell
from .summary_rows import refuse_second_header, refuse_titled_totals
from .usage import USAGE, leave_out_ignored

_MOST_COMPARED = 3  # of the columns that two files in the same order share
_NAMES_OF_RESET_INDEX = ("index", "level_0")


@dataclass
class Inputs:
    """The loaded columns that each option names.

    With a file for each model, `models` has each one's share of `predicted`.
    """

    truth: list[Column]
    predicted: list[Column]
    weight: Column | None
    by: list[Column]
    query: list[Column]
    clusters: list[Column]
    time: Column | None
    n_ignored: int  # the rows that the solution itself marks as not scored
    features: list[Column]
    models: dict[str, list[Column]] = field(default_factory=dict)


class _Submission(NamedTuple):
    """A file's ids and predictions. It may be the solution, or have a copy of the truth."""

    sheet: Sheet
    ids: list[Column]
    predicted: list[Column]
    are_the_rest: bool  # nothing names the predictions
    copies: list[Column]


def open_inputs(database: Database, options: TableOptions) -> Inputs:
    """Find the columns and load them."""
    _check_pairing(options)
    solution, sheets = _open_sheets(database, options)
    check_workbooks(options, solution, sheets)
    if options.truth is None and all(map(sample_log, (solution, *sheets))):
        _require([], "--grade", solution)
    ids = find_columns(solution, options.id, "--id")
    weights = find_columns(solution, options.weight, "--weight")
    by = find_columns(solution, options.by, "--by")
    query = find_columns(solution, options.query, "--query")
    clusters = find_columns(solution, options.clusters, "--clusters")
    times = find_columns(solution, options.time, "--time")
    beside = [*ids, *weights, *by, *query, *clusters, *times]
    truth = find_columns(solution, options.truth, "--truth")
    usage = [Column(solution, number) for number in solution.matches(USAGE)]
    if sheets[0] is not solution:
        truth = truth or _implied_truth(solution, sheets[0], beside + usage, are_joined=bool(ids))
    if options.others and _is_a_model(solution, options, truth):
        sheets.insert(0, solution)
    _require(truth, "--truth", solution)
    has_copies = len(sheets) > 1 and sheets[0] is solution
    submissions = [
        _find_predictions(options, own, ids, truth, beside, query, has_copies) for own in sheets
    ]
    predicted = [column for own in submissions for column in own.predicted]
    their_ids = [column for own in submissions for column in own.ids]
    usage = [column for column in usage[:1] if column not in truth + predicted]
    if options.truth is None:
        _refuse_reset_index(truth, "--truth")
    are_checked = options.same_order and not options.ignore_ids
    shared = _shared(solution, sheets[0], truth, predicted) if are_checked else []

    features = find_columns(solution, options.slices, "--slices")
    if options.slices == []:
        features = unused_columns(
            solution, [*ids, *weights, *query, *clusters, *truth, *predicted, *usage]
        )
        if not features:
            raise ValueError(f"--slices needs features, and {solution.file} has no other column.")

    as_text = [*features, *ids, *by, *query, *clusters, *times, *usage, *their_ids]
    as_text += [column for pair in shared for column in pair]
    as_text += [column for own in submissions if own.copies for column in (*truth, *own.copies)]
    if options.truth is None and (options.same_order or len(truth) > 1):  # whose text is checked
        as_text += truth + predicted
    amounts = {*truth, *predicted, *weights}.difference(as_text)
    for sheet in dict.fromkeys([solution, *sheets]):
        sheet.load(
            [column.number for column in (*as_text, *amounts) if column.sheet is sheet],
            [column.number for column in amounts if column.sheet is sheet and not usage],
        )
        refuse_titled_totals(sheet, split_list(options.labels))
    for own in submissions:
        if own.are_the_rest:
            _refuse_remarks(own.predicted)
    if sheets[0] is solution:
        refuse_second_header(truth + submissions[0].predicted)
    elif options.same_order:
        check_same_order(solution, sheets[0])
        if options.truth is None:
            refuse_data_as_header(truth[0])
    check_in_step(shared, predicted)
    apart = [own for own in submissions if own.sheet is not solution]
    n_ignored = leave_out_ignored(usage[0], ids, [own[:2] for own in apart]) if usage else 0
    if n_ignored:
        tell("note", f"Left out {count_of(n_ignored, 'row')} with the Usage Ignored.")
    for column in (*beside, *truth, *their_ids, *predicted):
        column.sheet.check_cells(column.number)
    for own in apart if ids else ():
        own.sheet.order = order = pair_by_id(ids, own.ids)
        if options.truth is None and len(truth) > 1:
            refuse_copied_target(truth, own.predicted, order)
        for pair in zip(truth, own.copies):
            require_same_truth(*pair, order)
    weight, time = (columns[0] if columns else None for columns in (weights, times))
    inputs = Inputs(truth, predicted, weight, by, query, clusters, time, n_ignored, features)
    if options.others:
        typed = [options.file, *options.others][-len(sheets) :]
        names = model_names(typed, [own.file for own in sheets])
        inputs.models = {name: own.predicted for name, own in zip(names, submissions)}
    return inputs


def _require(found: list[Column], flag: str, sheet: Sheet) -> None:
    if not found:
        raise ValueError(f"Name a column with {flag}; {sheet.file} has {listing(sheet.names, 60)}.")


def _is_a_model(first: Sheet, options: TableOptions, truth: list[Column]) -> bool:
    """The first of several files is a model's if it has the --pred columns beside the truth."""
    given = options.pred or []
    names = [name for own in given for name in ([own] if first.matches(own) else own.split(","))]
    places = [first.matches(name) for name in names]
    taken = {column.number for column in truth}
    return bool(places) and all(own and taken.isdisjoint(own) for own in places)


def _find_predictions(
    options: TableOptions,
    sheet: Sheet,
    ids: list[Column],
    truth: list[Column],
    beside: list[Column],
    query: list[Column],
    has_copies: bool,
) -> _Submission:
    solution = truth[0].sheet
    predicted = find_columns(sheet, options.pred, "--pred")
    if sheet is solution:
        _require(predicted, "--pred", sheet)
        return _Submission(sheet, [], predicted, False, [])
    own_ids = find_columns(sheet, options.pred_id, "--pred-id")
    own_ids = own_ids or find_columns(sheet, options.id, "--id")
    if len(ids) != len(own_ids):
        raise ValueError("--pred-id must name as many columns as --id, in the same order.")
    namesakes, rest = _namesakes(sheet, truth), _others(sheet, own_ids, solution, query)
    if options.others and namesakes and not predicted:
        known = [own for column in beside for own in _namesakes(sheet, [column])]
        if others := [own.name for own in rest if own not in namesakes + known]:
            raise AmbiguousInputError(
                f"{sheet.file} has {listing(others)} beside {namesakes[0].name!r}, which may be a "
                "copy of the truth; name the predictions with --pred."
            )
    if are_the_rest := not (predicted or namesakes):
        _refuse_reset_index(rest, "--pred")
    _require(predicted := predicted or namesakes or rest, "--pred", sheet)
    return _Submission(sheet, own_ids, predicted, are_the_rest, namesakes if has_copies else [])


def _check_pairing(options: TableOptions) -> None:
    refuse_two_streams(options.file, options.submission, *options.others)
    if options.filter is not None:
        raise ValueError("--filter is for graded rows; name their column with --grade.")
    if options.ignore_ids and not options.same_order:
        raise ValueError("--ignore-ids is for --same-order; add that, or leave it out.")
    if options.others:
        if not options.id:
            raise ValueError(
                "With a file for each model, name the column that joins them with --id."
            )
    elif options.submission is None:
        if options.id or options.pred_id or options.same_order:
            raise ValueError("--id, --pred-id and --same-order pair two files; one needs none.")
    elif options.same_order and (options.id or options.pred_id):
        raise ValueError("--same-order pairs rows by position, and --id by their ids; pass one.")
    elif not (options.same_order or options.id):
        raise ValueError(
            "Two files need --id, the column that joins them, or --same-order to pair their rows "
            "by position."
        )


def _open_sheets(database: Database, options: TableOptions) -> tuple[Sheet, list[Sheet]]:
    """The solution, and the files after it or else itself."""
    keys = options.id, options.by, options.query, options.clusters
    of_solution = [*keys, options.truth, options.slices, options.weight, options.time]
    wanted = [name for names in of_solution for name in typed_names(names)]
    of_submission = [*(options.pred_id or options.id or ()), *(options.pred or ())]
    if not (names := options.others or [*filter(None, [options.submission])]):
        both = open_sheet(database, SOLUTION, options.file, options, wanted + of_submission)
        return both, [both]
    return open_sheet(database, SOLUTION, options.file, options, wanted), [
        open_sheet(database, f"{SUBMISSION}{number}", name, options, of_submission)
        for number, name in enumerate(names)
    ]


def check_workbooks(options: FileOptions, solution: Sheet, others: list[Sheet]) -> None:
    """Refuse a sheet's name that no file has used."""
    has_book = any(isinstance(own, WorkbookSheet) for own in others if own is not solution)
    if options.pred_sheet is not None and not has_book:
        flag = options.pred_sheet_flag
        raise ValueError(f"{flag} is for a second file that is a workbook; leave it out.")
    is_used = isinstance(solution, WorkbookSheet) or (has_book and not options.pred_sheet)
    if options.sheet is not None and not is_used:
        raise ValueError(f"--sheet is for a workbook, which {solution.file} is not; leave it out.")


def typed_names(names: str | list[str] | None) -> list[str]:
    """Those after a flag, whether it takes one or several."""
    return [names] if isinstance(names, str) else names or []


def _every_column(sheet: Sheet) -> list[Column]:
    return [Column(sheet, number) for number in range(len(sheet.names))]


def find_columns(sheet: Sheet, names: str | list[str] | None, flag: str) -> list[Column]:
    """The columns that a flag names."""
    return [Column(sheet, number) for number in sheet.find(typed_names(names), flag)]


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
