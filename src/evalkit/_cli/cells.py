"""The truth and the predictions, from the cells of their columns."""

from typing import NamedTuple, TypeAlias

import numpy as np

from .._base.messages import AmbiguousInputError
from .._base.typing import Array, Label, TaskName
from .._core.finish import OF_ALL_ROWS
from .._core.scores import Scores
from .._engine.tasks import order_of_quantiles
from .._inputs.column_names import in_column_order, order_by_name
from .._inputs.errors import listing
from .._inputs.spellings import PLAIN_INTEGER
from .._reading.demands import Demands
from .._reading.options import as_options
from .._reading.tasks import task_without_data
from .._registry import Metric
from .class_options import (
    ClassOptions,
    classes_as_typed,
    label_examples,
    read_classes,
    refuse_third_class,
)
from .columns import Column
from .inputs import Inputs
from .label_cells import ClassRules, Declared, read_pair, split_list
from .list_cells import (
    are_integers,
    as_indicators,
    check_items,
    matched,
    read_lists,
    refuse_lists_of_answers,
    refuse_long_table,
    starts_with_list,
    unwrap_answers,
)
from .number_cells import read_numbers
from .options import TableOptions
from .rankings import Rows, as_rankings
from .summary_rows import refuse_bare_totals

# The truth or one model's predictions: an array, or the items of each row.
Values: TypeAlias = Array | list[set[str]] | Rows

_REMEDIES_FOR_SCORES: dict[TaskName | None, str] = {
    "ranking": "for a row per query and item, name the column of queries with --query",
    "multilabel": "give --truth and --pred a column for each label, or pass --metrics f1",
}


class ReadCells(NamedTuple):
    """`predicted` has one entry for each model, in the order of its own file."""

    true: Values
    predicted: list[Values]
    classes: ClassOptions


def read_cells(
    inputs: Inputs, options: TableOptions, demands: Demands, *, are_models: bool
) -> ReadCells:
    """With `are_models` each --pred column is a model; otherwise all are one's."""
    task = task_without_data(as_options(task=options.task, input=options.input), demands)
    is_one_column = len(inputs.truth) == 1 and (are_models or len(inputs.predicted) == 1)
    if inputs.query:
        if not is_one_column:
            raise ValueError(
                "With --query, name one column of grades in --truth, and one in --pred."
            )
        return _read_long_table(inputs, options)
    if is_one_column and task in ("ranking", "multilabel"):
        return _read_items(inputs, options, task, demands)
    for columns in (inputs.truth, *(inputs.models.values() or [inputs.predicted])):
        columns[0].sheet.check_single_values([column.number for column in columns])
    if is_one_column:
        unwrap_answers(inputs.truth[0], inputs.predicted)
    if is_one_column and (cells := _read_rows_of_numbers(inputs, options, task)):
        return cells
    if is_one_column and options.task in ("binary", "multiclass"):
        refuse_lists_of_answers(inputs.truth[0], inputs.predicted)
    return _read_values(inputs, options, task, demands, is_one_column)


def _read_long_table(inputs: Inputs, options: TableOptions) -> ReadCells:
    """A grade and a score from each row."""
    rules = ClassRules([], set(), "exact", True, None, False)  # the library refuses any words
    true, predicted = read_pair(inputs.truth[0], inputs.predicted, rules, are_scores=True)
    examples = label_examples(true)
    classes = read_classes(inputs, options, true, examples, has_class_columns=False)
    return ReadCells(true, [*predicted], classes)


def _read_items(
    inputs: Inputs, options: TableOptions, task: TaskName | None, demands: Demands
) -> ReadCells:
    """A list of items or labels from each cell, unless the lists are the rows of matrices."""
    true, *predicted = (read_lists(c, options.item_sep) for c in inputs.truth + inputs.predicted)
    classes, matrices = classes_as_typed(options), None
    if task == "multilabel":
        matrices = as_indicators(true, predicted, labels_given=classes.labels is not None)
    elif demands.metrics and all(metric.needs != "ranking" for metric in demands.metrics.values()):
        matrices = _all([lists.matrix() for lists in (true, *predicted)])  # grades and scores
    if matrices is not None:
        return ReadCells(matrices[0], [*matrices[1:]], classes._replace(labels=None))
    for lists in predicted:
        check_items(true, lists, _REMEDIES_FOR_SCORES[task])
        if task == "ranking" and options.task is None:
            refuse_long_table(true, lists)
    true, *predicted = matched([true, *predicted], options, are_labels=task == "multilabel")
    if task == "multilabel":
        if any(len(set(items)) < len(items) for items in true.distinct):  # as tags would
            true_rows, *rows = (own.listed(keeps_nulls=False) for own in (true, *predicted))
            return ReadCells(true_rows, [*rows], classes)
        return ReadCells(true.sets(), [own.sets() for own in predicted], classes)
    as_numbers = are_integers([true, *predicted])
    if as_numbers and PLAIN_INTEGER.fullmatch(ignored := options.ignore_label or ""):
        classes = classes._replace(ignore_label=int(ignored))
    relevant, *ranked = as_rankings(
        [true, *predicted], demands, as_numbers=as_numbers, has_ignored=bool(options.ignore_label)
    )
    return ReadCells(relevant, [*ranked], classes)


def _read_rows_of_numbers(
    inputs: Inputs, options: TableOptions, task: TaskName | None
) -> ReadCells | None:
    """Where each prediction is a list: of class scores, of marks for labels, or of outputs."""
    (truth,) = inputs.truth
    if not all(map(starts_with_list, inputs.predicted)):
        return None
    predicted = list(map(read_lists, inputs.predicted))
    if (matrices := _all([lists.matrix() for lists in predicted])) is None:
        return None
    if not starts_with_list(truth):
        true, _ = read_pair(truth, [], _class_rules(inputs, options, {}), are_scores=True)
    elif task == "regression" and (outputs := read_lists(truth).matrix()) is not None:
        true = outputs
    elif marks := as_indicators(read_lists(truth), predicted, labels_given=False):
        true = marks[0]
    else:
        return None
    examples = label_examples(true)
    classes = read_classes(inputs, options, true, examples, has_class_columns=False)
    if classes.labels and (order := classes.order_of(classes.labels)):
        matrices = [own[:, order] if own.shape[1] == len(order) else own for own in matrices]
    return ReadCells(true, [*matrices], classes)


def _all(matrices: list[Array | None]) -> list[Array] | None:
    found = [matrix for matrix in matrices if matrix is not None]
    return found if len(found) == len(matrices) else None


def _class_rules(inputs: Inputs, options: TableOptions, metrics: dict[str, Metric]) -> ClassRules:
    listed = split_list(options.labels)
    named = listed + [label for label in (options.pos_label, options.ignore_label) if label]
    is_one_class_each = bool(listed) or options.task in ("binary", "multiclass")
    declares: Declared = "classes" if options.task == "multiclass" else None
    declares = "labels" if options.input == "label" else declares
    shows_classes = options.per_class or options.plot or options.html
    counts_right_rows = (
        bool(metrics) and not shows_classes and all(map(_is_share, metrics.values()))
    )
    return ClassRules(
        named,
        set(listed),
        options.match,
        is_one_class_each,
        declares,
        counts_right_rows,
    )


def _is_share(metric: Metric) -> bool:
    """Whether it is a proportion of all the rows, whatever their classes."""
    return metric._plan is not None and metric._plan.statistic is OF_ALL_ROWS


def _read_values(
    inputs: Inputs,
    options: TableOptions,
    task: TaskName | None,
    demands: Demands,
    is_one_column: bool,
) -> ReadCells:
    """A label or a number from each cell."""
    true, columns = _read_columns(inputs, options, task, demands, is_one_column)
    examples = label_examples(true)
    has_class_columns = not is_one_column and task != "regression"  # or they are quantiles
    classes = read_classes(inputs, options, true, examples, has_class_columns=has_class_columns)
    # Beside numbers, fractions may be a regressor's output, unless an option rules that out.
    has_classes = len(examples) > 2 or classes.pos_label is not None or demands.scores
    if is_one_column and has_classes and columns[0].dtype.kind == "f":
        refuse_third_class(inputs.truth[0], true, examples, classes)
    order = order_by_name(_names(inputs.truth), _names(inputs.predicted))
    if true.ndim == 1 and not is_one_column:
        order = order_of_quantiles(demands.metrics.values(), _names(inputs.predicted))
    if has_class_columns and classes.labels:
        if not options.labels and true.ndim == 1 and true.dtype == object:
            _refuse_other_columns(classes.labels, examples, _side_by_side(columns))
        if demands.ratings and not options.labels:
            classes = classes._replace(labels=_as_ratings(classes.labels, demands))
        assert classes.labels is not None
        if true.ndim == 1:
            named = in_column_order(classes.labels, _names(inputs.predicted), classes.names)
            order = classes.order_of(named)
    if order:
        columns = [columns[at] for at in order]
        inputs.predicted = [inputs.predicted[at] for at in order]
    return ReadCells(true, [*columns] if is_one_column else [_side_by_side(columns)], classes)


def _refuse_other_columns(named: list[Label], seen: Array, scores: Array) -> None:
    """A column that names no true class is an absent one's only if the rows sum to 1 with it."""
    others = sorted(set(named) - set(seen.tolist()))
    if others and scores.dtype.kind in "iuf" and Scores(scores, "y_pred").row_sums == "free":
        raise AmbiguousInputError(
            f"No row has the class {listing(others)}, and the columns do not sum to 1; name only "
            "the scores in --pred, or list the class of each in --labels."
        )


def _as_ratings(named: list[Label], demands: Demands) -> list[Label]:
    """The classes that name the columns, whose order in --pred is no scale."""
    if isinstance(named[0], str) and len(named) > 2 and demands.scale is None:
        raise AmbiguousInputError(
            f"The ratings {listing(named)} have no order; list them from the lowest to the highest "
            "in --labels."
        )
    return sorted(named)


def _read_columns(
    inputs: Inputs,
    options: TableOptions,
    task: TaskName | None,
    demands: Demands,
    is_one_column: bool,
) -> tuple[Array, list[Array]]:
    if len(inputs.truth) > 1 or task == "regression":
        true = _side_by_side([read_numbers(column) for column in inputs.truth])
        predicted = [read_numbers(column) for column in inputs.predicted]
    else:
        rules = _class_rules(inputs, options, demands.metrics)
        is_declared = options.threshold is not None or options.input not in (None, "label")
        are_scores = not is_one_column or is_declared or demands.scores
        true, predicted = read_pair(inputs.truth[0], inputs.predicted, rules, are_scores=are_scores)
    if all(column.sheet is inputs.truth[0].sheet for column in inputs.predicted):
        numbers = [c for c in (true, *predicted) if c.ndim == 1 and c.dtype.kind in "if"]
        refuse_bare_totals(inputs.truth[0].sheet, numbers)
    return true, predicted


def _side_by_side(columns: list[Array]) -> Array:
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def _names(columns: list[Column]) -> list[str]:
    return [column.name for column in columns]
