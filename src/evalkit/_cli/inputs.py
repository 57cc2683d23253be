"""Find the columns that a command's options name, and load them."""

from dataclasses import dataclass
from typing import Any

from .._inputs.errors import listing
from .._typing import Array
from .columns import Column
from .database import Database
from .files import fold
from .joining import pair_by_id
from .labels import split_list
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


def open_inputs(database: Database, options: Any) -> Inputs:
    """Find the columns and load them."""
    ids, by = getattr(options, "id", None), getattr(options, "by", None)
    has_two, weight = (
        getattr(options, "submission", None) is not None,
        options.weight and [options.weight],
    )
    if has_two != bool(ids):
        raise ValueError(
            "Two files need --id, the column that joins them, and one file needs none."
        )
    of_truth = [name for names in (ids, options.truth, weight, by) for name in names or ()]
    of_predictions = [*(ids or ()), *(options.pred or ())]
    first = open_sheet(
        database, "solution", options.file, options, of_truth + of_predictions * (not has_two)
    )
    second = (
        open_sheet(database, "submission", options.submission, options, of_predictions)
        if has_two
        else first
    )
    keys = first.find(ids, "--id"), second.find(ids, "--id")
    truth, predicted = first.find(options.truth, "--truth"), second.find(options.pred, "--pred")
    weights, groups = first.find(weight, "--weight"), first.find(by, "--by")
    if has_two:
        truth = truth or _unused(first, [*keys[0], *weights, *groups, *first.matches("usage")])
        namesakes = [at for column in truth for at in second.matches(first.names[column])]
        predicted = predicted or namesakes or _unused(second, keys[1])
    if not truth or (len(truth) > 1 and not options.truth) or not predicted:
        flag, sheet = ("--pred", second) if len(truth) == 1 or options.truth else ("--truth", first)
        raise ValueError(f"Name a column with {flag}; {sheet.path} has {listing(sheet.names, 60)}.")

    first.load([*keys[0], *truth, *weights, *groups, *predicted * (not has_two)])
    if has_two:
        second.load([*keys[1], *predicted])
    for sheet in {first, second}:
        refuse_titled_totals(sheet, split_list(options.labels))
    inputs = Inputs(
        [Column(first, at) for at in truth],
        [Column(second, at) for at in predicted],
        Column(first, weights[0]) if weights else None,
        [Column(first, at) for at in groups],
    )
    if not has_two:
        refuse_second_header(inputs.truth + inputs.predicted)
    else:
        inputs.order = pair_by_id(
            *([Column(s, at) for at in k] for s, k in zip((first, second), keys))
        )
    return inputs


def _unused(sheet: Sheet, used: list[int]) -> list[int]:
    """The other columns, but for the nameless index that pandas and R write."""
    return [
        at
        for at, name in enumerate(sheet.names)
        if at not in used and fold(name) not in ("", "unnamed: 0")
    ]
