"""From loaded columns to the arguments of `evaluate` or `compare`."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._engine.run import read
from .._inputs.errors import listing
from .._inputs.pairing import warn_if_names_differ
from .._inputs.tables import take_rows
from .._problem.demands import Demands, demands_of
from .._problem.options import DECLARED, as_options
from .._problem.problem import Problem
from .._problem.tasks import task_without_data
from .._registry import Metric, metric, resolve
from .._typing import Array, Data, Label, TaskName
from .._warnings import held_back
from .columns import Column
from .inputs import Inputs
from .label_cells import as_label, classes_of_columns, read_keys, read_pair, split_list
from .number_cells import read_numbers
from .summary_rows import refuse_bare_totals


def parse_metrics(given: Sequence[str] | None) -> dict[str, Metric] | None:
    """Names, separated by spaces or commas, each perhaps with options: fbeta(beta=2)."""
    if given is None:
        return None
    found = []
    for text in re.findall(r"[^\s,(]+(?:\((?:[^()]|\([^()]*\))*\)|\(.*)?|\(", " ".join(given)):
        name, bracket, rest = text.partition("(")
        found.append(metric(text, name=name.lower() + bracket + rest))
    return resolve(found)


def read_values(
    inputs: Inputs, options: Any, metrics: dict[str, Metric] | None, *, are_models: bool
) -> tuple[Any, list[Any], dict[str, Any]]:
    """The truth, each model's predictions, and the keyword arguments."""
    demands = demands_of(metrics or {})
    task = task_without_data(as_options(task=options.task, input=options.input), demands)
    is_one_column = len(inputs.truth) == 1 and (are_models or len(inputs.predicted) == 1)
    true: Any
    predicted: list[Any]
    has_lists = is_one_column and task in ("ranking", "multilabel")
    if has_lists:
        true = [set(items) for items in inputs.truth[0].items()]
        predicted = [column.items() for column in inputs.predicted]
        keywords: dict[str, Any] = {
            "labels": split_list(options.labels) or None,
            "pos_label": options.pos_label,
            "ignore_label": options.ignore_label,
        }
    else:
        true, predicted = _read_cells(inputs, options, task, demands, is_one_column)
        keywords = _classes(inputs, true, predicted, options, is_one_column, demands)
        predicted = predicted if is_one_column else [_side_by_side(predicted)]
        names = ([column.name for column in side] for side in (inputs.truth, inputs.predicted))
        warn_if_names_differ("--truth", next(names), "--pred", next(names))
    if inputs.order is not None:
        predicted = [take_rows(values, inputs.order) for values in predicted]
    if inputs.weight is not None:
        keywords["sample_weight"] = read_numbers(inputs.weight)
    if inputs.by:
        keywords["by"] = {column.name: read_keys(column) for column in inputs.by}
    keywords |= {name: getattr(options, name) for name in ("task", "input", "threshold", "seed")}
    return true, predicted, keywords


def _read_cells(
    inputs: Inputs, options: Any, task: TaskName | None, demands: Demands, is_one_column: bool
) -> tuple[Array, list[Array]]:
    """One label or number from each cell."""
    if len(inputs.truth) > 1 or task == "regression":
        true = _side_by_side([read_numbers(column) for column in inputs.truth])
        predicted = [read_numbers(column) for column in inputs.predicted]
    else:
        named = [
            *split_list(options.labels),
            *filter(None, [options.pos_label, options.ignore_label]),
        ]
        is_declared = options.threshold is not None or options.input not in (None, "label")
        are_scores = not is_one_column or is_declared or demands.scores
        true, predicted = read_pair(inputs.truth[0], inputs.predicted, named, are_scores=are_scores)
    if inputs.order is None:
        numbers = [c for c in (true, *predicted) if c.ndim == 1 and c.dtype.kind in "if"]
        refuse_bare_totals(inputs.truth[0].sheet, numbers)
    return true, predicted


def _side_by_side(columns: list[Array]) -> Array:
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def _classes(
    inputs: Inputs,
    true: Array,
    predicted: list[Array],
    options: Any,
    is_one_column: bool,
    demands: Demands,
) -> dict[str, Any]:
    """`pos_label`, `labels` and `ignore_label`, in the type of the true labels."""
    seen, listed = true.ravel()[:1], split_list(options.labels)
    if true.ndim == 2 and options.task in (
        "binary",
        "multiclass",
    ):  # one-hot, so the columns name them
        listed = listed or [column.name for column in inputs.truth]
        seen = np.array(listed, object)
    elif isinstance(true.item(0), str):
        seen = np.array(list(dict.fromkeys(true.tolist())), object)
    labels = [as_label(text, seen, "--labels") for text in listed] or None
    pos_label, ignored = (
        None if text is None else as_label(text, seen, flag)
        for text, flag in (
            (options.pos_label, "--pos-label"),
            (options.ignore_label, "--ignore-label"),
        )
    )
    if true.ndim == 1:
        is_kept = slice(None) if ignored is None else true != ignored
        if labels is None and not is_one_column and true[is_kept].size:
            labels = classes_of_columns([column.name for column in inputs.predicted], true[is_kept])
        is_scored = is_one_column and predicted[0].dtype.kind == "f"
        if is_scored and (len(seen) > 2 or pos_label is not None or demands.scores):
            _refuse_third_class(inputs.truth[0], true, is_kept, seen, ignored)
    return {"labels": labels, "pos_label": pos_label, "ignore_label": ignored}


def _refuse_third_class(
    column: Column, true: Array, is_kept: Array | slice, seen: Array, ignored: Label | None
) -> None:
    """Scores are of two classes, so the rarest of more is likely a slip or a stray row."""
    kept = true[is_kept]
    if true.dtype == object:
        has_third = len(set(seen.tolist()) - {ignored}) > 2
    else:
        has_third = bool(kept.size and ((kept != kept.min()) & (kept != kept.max())).any())
    if not has_third:
        return
    classes, counts = np.unique(kept, return_counts=True)
    common = listing(classes[np.sort(counts.argsort(kind="stable")[-2:])].tolist())
    column.refuse(
        int((true == classes[counts.argmin()]).argmax()),
        f"a third class beside {common} for one column of scores",
        "correct it, give --pred a column for each class, or name padding in --ignore-label",
    )


def problem_of(
    true: Data, predicted: Data, keywords: dict[str, Any], metrics: dict[str, Metric] | None = None
) -> Problem:
    """How `evaluate` reads the data for these metrics, or for its default ones."""
    options = as_options(**{name: keywords[name] for name in DECLARED})
    with held_back():  # the evaluation itself gives the warnings
        return read(true, predicted, None, options, demands_of(metrics or {})).problem
