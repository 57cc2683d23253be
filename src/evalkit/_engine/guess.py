"""Work out the task from the metrics and the data, and ask where they leave it open."""

from collections.abc import Mapping, Set

import numpy as np

from .._inputs.classes import standard_pair
from .._inputs.containers import is_sparse
from .._inputs.errors import listing
from .._inputs.indicators import holds_collections, non_indicators
from .._inputs.ragged import as_rows
from .._registry import Record
from .._typing import Label
from .observations import Column, Request

# More distinct whole numbers than this are taken for classes only if they are numbered like them.
_FEW_CLASSES = 20


def guess_task(request: Request, records: list[Record]) -> str:
    """The task that the named metrics imply, or else the one that the data does."""
    if any(record.is_ranking for record in records):
        return "ranking"
    needs = {record.needs for record in records}
    if needs == {"value"}:
        return "regression"
    true, predicted = request.true, request.predicted
    options = request.pos_label, request.threshold, request.labels
    is_classification = bool(needs) or any(option is not None for option in options)

    if isinstance(true.given, Mapping) and not is_sparse(true.given):
        return "ranking"
    if (task := _task_of_collections(request, is_classification)) is not None:
        return task
    if not is_classification and true.is_continuous:
        return "regression"
    if true.array.ndim == 2:
        if is_classification or non_indicators(true.numbers) is None:
            return "multilabel"
        if predicted.is_continuous:
            return "regression"
        raise _ambiguous("y_true is a matrix of whole numbers", "regression", "ranking")
    if predicted.array.ndim == 2:
        return "binary" if predicted.array.shape[1] == 2 else "multiclass"
    if true.is_continuous:  # half-step ratings, or a mistake that coding them will name
        return "multiclass"
    return _task_of_columns(request, needs, is_classification)


def _task_of_collections(request: Request, is_classification: bool) -> str | None:
    true, predicted = request.true.given, request.predicted.given
    if is_sparse(true):
        is_same_shape = getattr(predicted, "shape", None) == true.shape
        return "multilabel" if is_classification or is_same_shape else "ranking"
    if not holds_collections(true):
        return None
    rows = as_rows(true, "y_true")
    if isinstance(rows[0], Mapping):
        return "ranking"
    if reads_as_table(request.true, request.predicted):
        return None
    if not holds_collections(predicted):
        return "ranking" if not is_classification else "multilabel"
    if is_classification or isinstance(as_rows(predicted, "y_pred")[0], Set):
        return "multilabel"
    raise _ambiguous(
        "Each row holds a list, which could be of labels or of ranked items",
        "multilabel",
        "ranking",
    )


def reads_as_table(true: Column, predicted: Column) -> bool:
    """Whether lists are the rows of a column or a matrix rather than lists of labels."""
    for column in (c for c in (true, predicted) if holds_collections(c.given)):
        rows = as_rows(column.given, column.name)
        sizes = {0 if isinstance(row, Set) else np.size(row) for row in rows}
        if len(sizes) > 1 or 0 in sizes:
            return False
    if true.array.ndim == 1:
        return predicted.array.ndim == 1 or predicted.is_continuous
    return true.is_numeric and (
        predicted.is_continuous
        or true.is_continuous
        or (true.array.shape == predicted.array.shape and non_indicators(true.numbers) is None)
    )


def _task_of_columns(request: Request, needs: Set[str], is_classification: bool) -> str:
    true, predicted = request.true, request.predicted
    classes = request.labels or true.classes
    if len(classes) <= 2:
        if request.threshold is not None or needs & {"score", "proba"}:
            return "binary"
        if predicted.is_continuous:
            is_binary = standard_pair(classes) or predicted.scores.are_probabilities()
            if is_binary or is_classification or not true.is_numeric:
                return "binary"
            raise _ambiguous(f"y_true holds only {listing(classes)}", "binary", "regression")
        if len({*classes, *predicted.classes}) <= 2 or request.pos_label is not None:
            return "binary"
        if isinstance(classes[0], bool):
            return "binary"
        if true.is_numeric and (standard_pair(classes) or not is_classification):
            reason = (
                f"y_true holds {listing(classes)} but y_pred holds {listing(predicted.classes)}"
            )
            raise _ambiguous(reason, "binary", "multiclass", "regression")
    if is_classification or not true.is_numeric:
        return "multiclass"

    n_rows = len(true.array)
    if predicted.is_continuous:
        is_repetitive = len(classes) <= min(_FEW_CLASSES, n_rows / 2)
        if not (is_repetitive and _are_numbered(classes)):
            return "regression"
        reason = (
            f"y_true holds {listing(classes)}, which look like classes, but y_pred has fractions"
        )
        raise _ambiguous(reason, "regression", "multiclass")
    seen = sorted({*classes, *predicted.classes})
    if _are_numbered(seen) and len(seen) <= max(_FEW_CLASSES, n_rows / 10):
        return "multiclass"
    if len(seen) == len(classes) <= min(_FEW_CLASSES, n_rows / 2):
        return "multiclass"
    raise _ambiguous(
        f"y_true and y_pred hold {len(seen):,} different whole numbers", "multiclass", "regression"
    )


def _are_numbered(classes: list[Label]) -> bool:
    """Whether sorted numbers run from about zero with few gaps, as class codes do."""
    return bool(-1 <= classes[0] <= 1 and classes[-1] - classes[0] < 2 * len(classes))


def _ambiguous(reason: str, *tasks: str) -> ValueError:
    choices = " or ".join(f"task={task!r}" for task in tasks)
    return ValueError(f"{reason}, so the task is ambiguous; pass {choices}.")
