"""From loaded columns to the arguments of `evaluate` or `compare`."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias, TypedDict

import numpy as np

from .._engine.run import read
from .._inputs.pairing import warn_if_names_differ
from .._inputs.tables import take_rows
from .._problem.demands import Demands, demands_of
from .._problem.options import as_options
from .._problem.problem import Problem
from .._problem.tasks import task_without_data
from .._registry import Metric, metric, resolve
from .._typing import Array, InputKind, Label, TaskName
from .._warnings import held_back
from .class_options import classes_as_typed, label_examples, read_classes, refuse_third_class
from .columns import Column
from .inputs import Inputs
from .label_cells import order_by_name, read_keys, read_pair, split_list
from .number_cells import read_numbers
from .options import TableOptions
from .summary_rows import refuse_bare_totals

# The truth or one model's predictions: an array, or the items of each row.
Values: TypeAlias = Array | list[set[str]] | list[list[str]]


class Keywords(TypedDict):
    """The keyword arguments that `evaluate` and `compare` share."""

    task: TaskName | None
    input: InputKind | None
    threshold: float | None
    labels: list[Label] | None
    pos_label: Label | None
    ignore_label: Label | None
    sample_weight: Array | None
    seed: int


class Call(NamedTuple):
    """The arguments. `predicted` has one entry for each model."""

    true: Values
    predicted: list[Values]
    keywords: Keywords
    by: dict[str, Array] | None

    def problem(self, metrics: dict[str, Metric] | None = None) -> Problem:
        """How `evaluate` reads the first model for these metrics, or for its default ones."""
        options = as_options(
            task=self.keywords["task"],
            input=self.keywords["input"],
            threshold=self.keywords["threshold"],
            labels=self.keywords["labels"],
            pos_label=self.keywords["pos_label"],
            ignore_label=self.keywords["ignore_label"],
        )
        demands = demands_of(metrics or {})
        with held_back():  # the evaluation itself gives the warnings
            return read(self.true, self.predicted[0], None, options, demands).problem


def parse_metrics(given: Sequence[str] | None) -> dict[str, Metric] | None:
    """Names, separated by spaces or commas, each perhaps with options: fbeta(beta=2)."""
    if given is None:
        return None
    found = []
    for text in re.findall(r"[^\s,(]+(?:\((?:[^()]|\([^()]*\))*\)|\(.*)?|\(", " ".join(given)):
        name, bracket, rest = text.partition("(")
        found.append(metric(text, name=name.lower() + bracket + rest))
    return resolve(found)


def read_call(
    inputs: Inputs, options: TableOptions, metrics: dict[str, Metric] | None, *, are_models: bool
) -> Call:
    """Read the cells. With `are_models` each --pred column is a model; otherwise all are one's."""
    demands = demands_of(metrics or {})
    task = task_without_data(as_options(task=options.task, input=options.input), demands)
    is_one_column = len(inputs.truth) == 1 and (are_models or len(inputs.predicted) == 1)
    true: Values
    predicted: list[Values]
    if is_one_column and task in ("ranking", "multilabel"):
        true = [set(items) for items in inputs.truth[0].items()]
        predicted = [column.items() for column in inputs.predicted]
        classes = classes_as_typed(options)
    else:
        true, columns = _read_cells(inputs, options, task, demands, is_one_column)
        examples = label_examples(true)
        classes = read_classes(inputs, options, true, examples, has_class_columns=not is_one_column)
        # Beside numbers, fractions may be a regressor's output, unless an option rules that out.
        has_classes = len(examples) > 2 or classes.pos_label is not None or demands.scores
        if is_one_column and has_classes and columns[0].dtype.kind == "f":
            refuse_third_class(inputs.truth[0], true, examples, classes.ignore_label)
        names = _names(inputs.truth), _names(inputs.predicted)
        if true.ndim == 2 and options.task in ("binary", "multiclass"):  # one-hot rows
            columns = [columns[at] for at in order_by_name(*names)]
        else:
            warn_if_names_differ("--truth", names[0], "--pred", names[1])
        predicted = [*columns] if is_one_column else [_side_by_side(columns)]
    if inputs.order is not None:
        predicted = [take_rows(values, inputs.order) for values in predicted]
    keywords = Keywords(
        task=options.task,
        input=options.input,
        threshold=options.threshold,
        labels=classes.labels,
        pos_label=classes.pos_label,
        ignore_label=classes.ignore_label,
        sample_weight=None if inputs.weight is None else read_numbers(inputs.weight),
        seed=options.seed,
    )
    by = {column.name: read_keys(column) for column in inputs.by}
    return Call(true, predicted, keywords, by or None)


def _read_cells(
    inputs: Inputs,
    options: TableOptions,
    task: TaskName | None,
    demands: Demands,
    is_one_column: bool,
) -> tuple[Array, list[Array]]:
    """One label or number from each cell."""
    if len(inputs.truth) > 1 or task == "regression":
        true = _side_by_side([read_numbers(column) for column in inputs.truth])
        predicted = [read_numbers(column) for column in inputs.predicted]
    else:
        named = split_list(options.labels)
        named += [label for label in (options.pos_label, options.ignore_label) if label]
        is_declared = options.threshold is not None or options.input not in (None, "label")
        are_scores = not is_one_column or is_declared or demands.scores
        true, predicted = read_pair(inputs.truth[0], inputs.predicted, named, are_scores=are_scores)
    if inputs.order is None:
        numbers = [c for c in (true, *predicted) if c.ndim == 1 and c.dtype.kind in "if"]
        refuse_bare_totals(inputs.truth[0].sheet, numbers)
    return true, predicted


def _side_by_side(columns: list[Array]) -> Array:
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def _names(columns: list[Column]) -> list[str]:
    return [column.name for column in columns]
