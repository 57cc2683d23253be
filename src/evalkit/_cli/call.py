"""From loaded columns to the arguments of `evaluate` or `compare`."""

import ast
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._engine.run import resolve
from .._inputs.errors import listing
from .._inputs.tables import take_rows
from .._registry import Metric, metric
from .._typing import Array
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
    for text in re.findall(r"[^\s,(]+(?:\([^)]*\))?|\(", " ".join(given)):
        name, _, inside = text.partition("(")
        try:
            call: Any = ast.parse(f"f({inside or ')'}", mode="eval").body
            options = {
                k.arg: getattr(k.value, "id", None) or ast.literal_eval(k.value)
                for k in call.keywords
            }
        except (SyntaxError, ValueError, AttributeError):
            options = None
        if options is None or call.args or not name:
            raise ValueError(f'--metrics has {text!r}; write options as in "fbeta(beta=2)".')
        found.append(metric(name.lower(), **options | {"name": name.lower() + text[len(name) :]}))
    return resolve(found)


def read_values(
    inputs: Inputs, options: Any, metrics: dict[str, Metric] | None, *, are_models: bool
) -> tuple[Any, list[Any], dict[str, Any]]:
    """The truth, each model's predictions, and the keyword arguments."""
    chosen = list((metrics or {}).values())
    needs, task = {found.needs for found in chosen}, options.task
    is_one_column = len(inputs.truth) == 1 and (are_models or len(inputs.predicted) == 1)
    if task is None and is_one_column:
        is_per_row = any(found._record.name == "mean_f1" for found in chosen)
        task = "ranking" if "ranking" in needs else "multilabel" if is_per_row else None
    true: Any
    predicted: list[Any]
    if is_one_column and task in ("ranking", "multilabel"):
        true = [set(items) for items in inputs.truth[0].items()]
        predicted = [column.items() for column in inputs.predicted]
        keywords: dict[str, Any] = {
            "labels": split_list(options.labels) or None,
            "pos_label": options.pos_label,
        }
    else:
        true, predicted = _read_cells(inputs, options, needs, is_one_column)
        keywords = _classes(inputs, true, predicted, options, is_one_column, needs)
        predicted = predicted if is_one_column else [_side_by_side(predicted)]
    if inputs.order is not None:
        predicted = [take_rows(values, inputs.order) for values in predicted]
    if inputs.weight is not None:
        keywords["sample_weight"] = read_numbers(inputs.weight)
    if inputs.by:
        keywords["by"] = {column.name: read_keys(column) for column in inputs.by}
    keywords |= {"task": task, "threshold": options.threshold, "seed": options.seed}
    return true, predicted, keywords


def _read_cells(
    inputs: Inputs, options: Any, needs: set[str], is_one_column: bool
) -> tuple[Array, list[Array]]:
    """One label or number from each cell."""
    if len(inputs.truth) > 1 or options.task == "regression" or needs == {"value"}:
        true = _side_by_side([read_numbers(column) for column in inputs.truth])
        predicted = [read_numbers(column) for column in inputs.predicted]
    else:
        named = [*split_list(options.labels), *filter(None, [options.pos_label])]
        are_scores = (
            not is_one_column or options.threshold is not None or bool(needs & {"score", "proba"})
        )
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
    needs: set[str],
) -> dict[str, Any]:
    """`pos_label` and `labels`."""
    seen = true.ravel()[:1]
    if isinstance(true.item(0), str):
        seen = np.array(list(dict.fromkeys(true.tolist())), object)
    labels = [as_label(text, seen, "--labels") for text in split_list(options.labels)] or None
    pos_label = (
        None if options.pos_label is None else as_label(options.pos_label, seen, "--pos-label")
    )
    if labels is None and not is_one_column and true.ndim == 1:
        labels = classes_of_columns([column.name for column in inputs.predicted], true)
    needs_scores = bool(needs & {"score", "proba"})
    is_scored = is_one_column and predicted[0].dtype.kind == "f"
    if is_scored and (len(seen) > 2 or pos_label is not None or needs_scores):
        _refuse_third_class(inputs.truth[0], true, seen)
    return {"labels": labels, "pos_label": pos_label}


def _refuse_third_class(column: Column, true: Array, seen: Array) -> None:
    """Scores are of two classes, so the rarest of more is likely a slip or a stray row."""
    if true.dtype != object:
        is_third = (true != true.min()) & (true != true.max())
        if not is_third.any():
            return
    elif len(seen) <= 2:
        return
    classes, first, counts = np.unique(true, return_index=True, return_counts=True)
    common = listing(classes[np.sort(counts.argsort(kind="stable")[-2:])].tolist())
    remedy = "correct it, or give --pred a column for each class"
    column.refuse(
        int(first[counts.argmin()]),
        f"a third class beside {common} for one column of scores",
        remedy,
    )
