"""Tools write a column of probabilities for each class, and it is easy to name the wrong one."""

import re

import numpy as np

from .._registry import Metric
from .._typing import Array, Label
from .._warnings import warn_ambiguous
from .call import Call
from .class_options import without_ignored
from .columns import Column
from .files import fold


def warn_of_other_class(
    columns: list[Column], call: Call, metrics: dict[str, Metric] | None
) -> None:
    """Warn of scores that are named after the negative class, and are higher on its rows."""
    true = call.true
    if not (isinstance(true, np.ndarray) and true.ndim == 1) or call.keywords["query"]:
        return
    for column, scores, threshold in zip(columns, call.predicted, call.thresholds):
        if not (isinstance(scores, np.ndarray) and scores.ndim == 1 and scores.dtype.kind == "f"):
            continue
        if not any(_is_named_after(column, label) for label in _first_two(true, call)):
            continue
        problem = call._replace(predicted=[scores], thresholds=[threshold]).task(metrics).problem
        positive = problem.scores.positive
        if problem.task != "binary" or positive is None:
            continue
        for other in set(problem.classes or ()) - {positive}:
            if _is_named_after(column, other) and _is_higher(
                scores, true == other, true == positive
            ):
                warn_ambiguous(
                    f"The column {column.name!r} is read as the score of {positive!r}, but is "
                    f"named after {other!r} and is higher on its rows; name the column of "
                    f"{positive!r} in --pred, or pass --pos-label {other}."
                )


def _first_two(true: Array, call: Call) -> list[Label]:
    """Both classes of binary data, found without the cost of reading it all once more."""
    kept = without_ignored(true, call.keywords["ignore_label"])
    return [kept.item(0), kept.item(int((kept != kept[0]).argmax()))]


def _is_named_after(column: Column, label: Label) -> bool:
    """Whether the class stands in the name as a word or number of its own: p_no, P(no) or p0."""
    text = fold(str(label))
    edge = r"\d" if text[-1].isdecimal() else r"[^\W_]"
    return bool(re.search(rf"(?<!{edge}){re.escape(text)}(?!{edge})", fold(column.name)))


def _is_higher(scores: Array, rows: Array, others: Array) -> bool:
    return bool(rows.any() and others.any() and np.median(scores[rows]) > np.median(scores[others]))
