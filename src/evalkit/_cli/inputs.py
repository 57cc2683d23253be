"""Find the columns that a command's options name, and load them."""

from dataclasses import dataclass

from .._inputs.errors import listing
from .._typing import Array
from .columns import Column
from .database import Database
from .files import fold
from .joining import pair_by_id
from .label_cells import split_list
from .options import TableOptions
from .sheets import Sheet, open_sheet
from .summary_rows import refuse_second_header, refuse_titled_totals


@dataclass
class Inputs:
    """`order` has the submission's row for each of the solution's, where there are two files."""

    truth: list[Column]
    predicted: list[Column]
    weight: Column | None
    by: list[Column]
    order: Array | None = None


def open_inputs(database: Database, options: TableOptions) -> Inputs:
    """Find the columns and load them."""
    if (options.submission is None) != (options.id is None):
        raise ValueError("Two files need --id, the column that joins them; one file needs none.")
    weight = [] if options.weight is None else [options.weight]
    ids, of_predictions = options.id or [], options.pred or []
    wanted = [*ids, *(options.truth or ()), *weight, *(options.by or ())]
    if options.submission is None:
        first = second = open_sheet(
            database, "solution", options.file, options, wanted + of_predictions
        )
    else:
        first = open_sheet(database, "solution", options.file, options, wanted)
        second = open_sheet(
            database, "submission", options.submission, options, ids + of_predictions
        )
    keys, their_keys = first.find(ids, "--id"), second.find(ids, "--id")
    truth, predicted = first.find(options.truth, "--truth"), second.find(options.pred, "--pred")
    weights, groups = first.find(weight, "--weight"), first.find(options.by, "--by")
    if second is not first:
        truth = truth or _implied_truth(first, second, [*keys, *weights, *groups])
        predicted = predicted or _namesakes(first, second, truth) or _unused(second, their_keys)
    for found, flag, sheet in ((truth, "--truth", first), (predicted, "--pred", second)):
        if not found:
            raise ValueError(
                f"Name a column with {flag}; {sheet.path} has {listing(sheet.names, 60)}."
            )

    needed = {first: [*keys, *truth, *weights, *groups]}
    needed.setdefault(second, []).extend([*their_keys, *predicted])
    for sheet, columns in needed.items():
        sheet.load(columns)
        refuse_titled_totals(sheet, split_list(options.labels))
    weight_column = Column(first, weights[0]) if weights else None
    inputs = Inputs(
        _columns(first, truth), _columns(second, predicted), weight_column, _columns(first, groups)
    )
    if second is first:
        refuse_second_header(inputs.truth + inputs.predicted)
    else:
        inputs.order = pair_by_id(_columns(first, keys), _columns(second, their_keys))
    return inputs


def _columns(sheet: Sheet, numbers: list[int]) -> list[Column]:
    return [Column(sheet, number) for number in numbers]


def _implied_truth(solution: Sheet, submission: Sheet, used: list[int]) -> list[int]:
    """The solution's one other column, or its several if the submission has them all."""
    others = _unused(solution, [*used, *solution.matches("usage")])
    return others if len(others) == 1 or _namesakes(solution, submission, others) else []


def _namesakes(solution: Sheet, submission: Sheet, columns: list[int]) -> list[int]:
    found = [submission.matches(solution.names[at]) for at in columns]
    return [places[0] for places in found] if all(len(places) == 1 for places in found) else []


def _unused(sheet: Sheet, used: list[int]) -> list[int]:
    """The other columns, but for the nameless index that pandas and R write."""
    return [
        at
        for at, name in enumerate(sheet.names)
        if at not in used and fold(name) not in ("", "unnamed: 0")
    ]
