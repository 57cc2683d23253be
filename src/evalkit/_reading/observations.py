"""The rows of one evaluation: truth, prediction and weights, paired, less the ignored ones."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from .._base.messages import Advice, Place, say
from .._base.typing import Array, Data, Label
from .._core.digests import Digest
from .._inputs.box_rows import holds_boxes
from .._inputs.boxes import ImageBoxes
from .._inputs.class_names import ClassNames
from .._inputs.classes import as_codes, as_label_list, check_one_per_column, is_named
from .._inputs.column_names import (
    are_positions,
    chosen_names,
    in_column_order,
    in_order_of,
    in_order_of_labels,
    spelling,
)
from .._inputs.containers import as_column, column_names
from .._inputs.errors import (
    EVALUATE_WITH,
    ONLY_FOR_SOME_VERBS,
    ArgumentError,
    numbering_rows_as,
    refuse_ignored_type,
)
from .._inputs.groups import Grouping, as_groups, one_per_query
from .._inputs.indicators import Indicators
from .._inputs.item_cells import split_both
from .._inputs.labels import Coded, encode, from_choices, in_sorted_order
from .._inputs.masks import Masks
from .._inputs.pairing import NAMES, Named, check_row_keys
from .._inputs.queries import align_by_key, in_query_order, is_keyed
from .._inputs.scored_items import has_scored_items, on_judged_queries
from .._inputs.weights import UNWEIGHTED, Weights, as_weights, check_length
from .arguments import Argument, CodedArgument
from .options import Options

# Masks that are yet to be read, what is kept of those of some batches, or boxes.
Contents: TypeAlias = Masks | list[Digest] | ImageBoxes


class Picked(NamedTuple):
    """The rows that were read, as a run's tested ones are, among the `n_rows` of a whole truth."""

    rows: Array
    n_rows: int
    truth: Named


@dataclass
class Observations:
    """The paired rows of one call or batch.

    `given` has the truth, the prediction and the weights as the caller passed them, or only the
    rows that were `picked` of them. Side columns always have all the caller's rows.

    `kept` has the positions of the rows that are left, if some were ignored. Where equal rows have
    been merged, `counts` tells how many each row stands for.

    A long table has the `queries` of its rows. `n_rows`, `weights` and the groups are then those of
    the queries, in sorted order.

    Composite rows have all their data in `contents`, and `true` and `predicted` only count them.
    """

    true: Argument
    predicted: Argument
    weights: Weights
    n_rows: int
    given: tuple[Named, ...] = ()
    kept: Array | None = None
    n_ignored: int = 0
    one_hot_classes: list[Label] | None = None
    counts: Array | None = None
    queries: Coded | None = None
    contents: Contents | None = None
    picked: Picked | None = None
    n_unjudged: int = 0  # the queries that only the prediction had

    @property
    def is_weighted(self) -> bool:
        return self.weights.values is not None and not self.weights.are_counts

    @property
    def n_given(self) -> int:
        """How many rows the caller has, and so how long a side column is."""
        return self.true.n_rows + self.n_ignored if self.picked is None else self.picked.n_rows

    @property
    def positions(self) -> Array | None:
        """Where the rows stand among the caller's, or None if they are all of those."""
        if self.picked is None:
            return self.kept
        return self.picked.rows if self.kept is None else self.picked.rows[self.kept]

    @property
    def beside(self) -> tuple[Named, ...]:
        """The arguments with which a side column must be in step."""
        return self.given if self.picked is None else (self.picked.truth,)

    @property
    def is_kept(self) -> Array | None:
        """A mask over the caller's rows, if some are left out."""
        positions = self.positions
        return None if positions is None else np.bincount(positions, minlength=self.n_given) > 0

    def count(self, marks: Array | None = None) -> int:
        """How many of the caller's rows there are, in all or among those marked."""
        if self.counts is None:
            return self.n_rows if marks is None else int(np.count_nonzero(marks))
        return int(self.counts.sum(where=True if marks is None else marks != 0))

    def count_by(self, codes: Array, size: int, marks: Array | slice = slice(None)) -> Array:
        """How many of the caller's marked rows have each code; `codes` are of those rows."""
        counts = None if self.counts is None else self.counts[marks]
        return np.bincount(codes, counts, size).astype(np.int64, copy=False)

    def numbering_rows(self) -> AbstractContextManager[None]:
        """Within, messages name a row by its position in the caller's data."""
        return numbering_rows_as(self.positions)

    def check_pairing(self, *, are_queries: bool) -> None:
        """Refuse arguments whose own keys show their rows to be out of step."""
        true, predicted, weights = self.given
        if type(true[1]) is np.ndarray and type(predicted[1]) is np.ndarray:
            return
        by_position = [true]  # dicts beside a dict have been paired by key
        by_position += (other for other in (predicted, weights) if not is_keyed(other[1]))
        check_row_keys(by_position, are_queries=are_queries and self.queries is None)

    def groups(
        self, keys: Data, name: str, *, are_queries: bool, order: list[str] | None = None
    ) -> Grouping:
        """The groups or clusters of the rows, from a key for each of the caller's."""
        with self.numbering_rows():
            names, coded = as_groups(
                keys,
                name,
                self.beside,
                self.n_given,
                kept=self.positions,
                are_queries=are_queries and self.queries is None,
                order=order,
            )
        if self.queries is not None:
            coded = Coded(coded.classes, one_per_query(self.queries, coded.codes, name))
        return Grouping(names, coded)

    def by_query(self, queries: Coded) -> "Observations":
        """These rows as a long table."""
        weights = self.weights
        if weights.values is not None:
            values = one_per_query(queries, weights.values, "sample_weight")
            weights = weights._replace(values=values)
        return replace(self, weights=weights, n_rows=len(queries.classes), queries=queries)

    def read_queries(self, query: Data, order: list[str] | None = None) -> Grouping:
        """The query of each row that is left, coded in sorted order."""
        if any(is_keyed(side.given) for side in (self.true, self.predicted)):
            raise ValueError("Dicts are keyed by their queries already; leave out query.")
        names, keys = self.groups(query, "query", are_queries=False, order=order)
        return Grouping(names, in_sorted_order(keys))


def observe(
    y_true: Data,
    y_pred: Data,
    sample_weight: Data,
    options: Options,
    names: tuple[str, str] = NAMES,
    *,
    is_batch: bool = False,
) -> Observations:
    """Pair the arguments. Only a batch may be left without rows, or without weight."""
    if y_true is None or options.task == "graded":
        return _observe_grades(y_true, (names[1], y_pred), sample_weight, options, is_batch)
    if type(y_true) is not np.ndarray and holds_boxes(y_true):
        raise ValueError(f"{names[0]} holds boxes, {ONLY_FOR_SOME_VERBS}, with task='detection'.")
    if options.labels and _has_tables_of_classes(y_true, y_pred, options):
        order = options.labels, options.class_names
        y_true, y_pred = in_order_of_labels(y_true, *order), in_order_of_labels(y_pred, *order)
    if type(y_true) is not np.ndarray and not options.has_first_rules:
        y_pred = in_order_of(column_names(y_true), y_pred)
    given = (names[0], y_true), (names[1], y_pred), ("sample_weight", sample_weight)
    if (item_sep := options.item_sep) is not None:
        y_true, y_pred = split_both(y_true, y_pred, item_sep, names)
    true, predicted = Argument(y_true, names[0]), Argument(y_pred, names[1])
    n_unjudged = 0
    if true.container == "keyed":
        if predicted.container == "keyed" and has_scored_items(y_pred):
            judged = on_judged_queries(y_true, y_pred, names, is_batch=is_batch)
            n_unjudged = 0 if judged is y_pred else len(y_pred.keys() - y_true.keys())
            predicted = Argument(judged, names[1])
        elif predicted.container == "keyed":
            align_by_key(y_true, y_pred, None, as_held=True)  # to check that the queries agree
        if is_keyed(sample_weight):
            sample_weight = in_query_order(y_true, sample_weight, "sample_weight", "add them")
    n_rows, one_hot_classes = true.n_rows, None
    check_length(true.name, n_rows, predicted.name, predicted.n_rows)
    if options.class_names:
        true, predicted = (_by_code(side, options.class_names) for side in (true, predicted))
    is_matrix = options.has_one_label and true.container in ("array", "sparse", "nested")
    if is_matrix and true.width and (true.container == "sparse" or not true.has_fractions):
        one_hot_classes = _classes_of_columns(true, options)
        true = _from_one_hot(true, one_hot_classes)
        if options.input == "label" and predicted.width:
            predicted = _from_one_hot(predicted, one_hot_classes)
    weight = None
    if sample_weight is not None:
        weight = as_column(sample_weight, "sample_weight")
        check_length(true.name, n_rows, "sample_weight", len(weight))

    kept = None if options.ignore_label is None else kept_rows(true, options.ignore_label)
    n_kept = n_rows if kept is None else len(kept)
    if kept is not None:
        if not (n_kept or is_batch):
            raise ValueError(
                say(
                    "Every row of {} is {!r}, the {ignore_label!s}, so none is left to score.",
                    true.name,
                    options.ignore_label,
                )
            )
        true, predicted = true.take(kept), predicted.take(kept)
        weight = None if weight is None else weight[kept]
    weights = UNWEIGHTED
    if weight is not None and n_kept:
        with numbering_rows_as(kept):
            weights = as_weights(weight, may_be_zero=is_batch)
    return Observations(
        true,
        predicted,
        weights,
        n_kept,
        given,
        kept,
        n_rows - n_kept,
        one_hot_classes,
        n_unjudged=n_unjudged,
    )


def _observe_grades(
    y_true: Data, named: Named, sample_weight: Data, options: Options, is_batch: bool
) -> Observations:
    """Rows without a truth. The grades take its place as what side columns must be in step with."""
    if options.task != "graded":
        raise ArgumentError(
            "y_true is None; pass the truth. For rows that are already graded, give evaluate, "
            "compare, leaderboard, find_slices or write_report a metric such as 'mean' or "
            "'pass@1', or task='graded'."
        )
    if y_true is not None:
        raise ArgumentError(
            "Graded rows have no truth; pass None as y_true and the grades after it, as in "
            "evaluate(None, grades, 'mean')."
        )
    name, grades = named
    given = named, named, ("sample_weight", sample_weight)
    if is_keyed(grades) and is_keyed(sample_weight):
        sample_weight = in_query_order(grades, sample_weight, "sample_weight", "add them", name)
    predicted = Argument(list(grades.values()) if is_keyed(grades) else grades, name)
    n_rows, weights = predicted.n_rows, UNWEIGHTED
    if sample_weight is not None:
        weights = as_weights(sample_weight, may_be_zero=is_batch)
        check_length(name, n_rows, "sample_weight", len(weights.of_rows(0)))
    return Observations(
        Argument(np.broadcast_to(False, n_rows), name), predicted, weights, n_rows, given
    )


def _has_tables_of_classes(y_true: Data, y_pred: Data, options: Options) -> bool:
    """Whether scores stand beside a one-hot or soft truth, and either is a table."""
    has_table = column_names(y_true) or column_names(y_pred)
    if options.has_first_rules or options.input == "label" or not has_table:
        return False
    true = Argument(y_true, "y_true")
    is_matrix = true.container in ("array", "nested") and bool(true.width)
    return is_matrix and (options.has_one_label or true.has_fractions)


def _by_code(side: Argument, names: ClassNames) -> Argument:
    """Rows may hold the names of classes as well as their codes."""
    if side.container != "array" or not is_named(side.array, names):
        return side
    return Argument(as_codes(side.array, side.name, names), side.name)


def _classes_of_columns(true: Argument, options: Options) -> list[Label]:
    """`labels`, or else the names of the one-hot columns, or else their positions."""
    names = column_names(true.given)
    if options.labels is None:
        if names is None or are_positions(names):
            return list(range(true.width))
        return as_label_list(np.fromiter(names, object, len(names)))
    check_one_per_column(options.labels, true.name, true.width, "one-hot columns")
    chosen = None if options.has_first_rules else chosen_names(true.given)
    return in_column_order(options.labels, chosen, options.class_names)


def _from_one_hot(matrix: Argument, classes: list[Label]) -> Argument:
    marks = matrix.targets
    assert isinstance(marks, Indicators)
    if marks.n_columns != len(classes):
        raise ValueError(
            f"{matrix.name} has {marks.n_columns:,} columns, but the one-hot truth has "
            f"{len(classes):,}; give both one column per class."
        )
    if not marks.is_one_hot():
        n_labels = np.bincount(marks.cells // marks.n_columns, minlength=marks.n_rows)
        row = int((n_labels != 1).argmax())
        raise ValueError(
            say(
                "{} is a matrix with {} labels {}, but this data has one label per row; correct "
                "the row, or {}{task:multilabel}.",
                matrix.name,
                n_labels[row],
                Place(matrix.name, row),
                EVALUATE_WITH,
            )
        )
    return CodedArgument(from_choices(marks.cells % marks.n_columns, classes), matrix.name)


def kept_rows(true: Argument, ignored: Label) -> Array | None:
    """The positions of the rows with another truth, or None if that is all of them."""
    if true.container not in ("array", "nested") or true.width:
        raise ValueError(
            say(
                "{ignore_label!s} needs one label or number in each row of {}; for one-hot rows "
                "pass {task:multiclass}{}.",
                true.name,
                Advice(say(", and for padded sequences {task:tokens}, or flatten them")),
            )
        )
    column = true.categorical
    values = true.array if column is None else column.levels
    if values.dtype.kind in "biuf":
        is_comparable = not isinstance(ignored, (str, bytes))
        is_kept = values != ignored if is_comparable else None
    else:
        try:
            is_kept = values.astype(object, copy=False) != ignored
        except TypeError:  # pandas.NA has no truth value, and coding the labels names its row
            encode(true.array, true.name, fractions=True)
            raise
    if is_kept is not None and not is_kept.all():
        return np.flatnonzero(is_kept if column is None else is_kept.take(column.codes))
    if is_kept is None or _is_spelled_in(values, ignored):
        refuse_ignored_type(ignored, true.name, true.array[:3].tolist())
    return None


def _is_spelled_in(values: Array, ignored: Label) -> bool:
    """Whether a number is ignored, and the labels are text in which it stands as text."""
    if isinstance(ignored, str) or values.dtype.kind not in "OUT":
        return False
    return bool((values == spelling(ignored)).any())
