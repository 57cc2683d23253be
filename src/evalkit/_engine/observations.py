"""The caller's truth and prediction, each converted, checked and coded at most once."""

import math
from collections.abc import Mapping

import numpy as np

from .._caching import cached_property
from .._core.label_arguments import as_targets
from .._core.score_rows import Scores
from .._inputs.containers import as_array, flatten_column, is_sparse
from .._inputs.indicators import Indicators, are_label_lists, holds_collections
from .._inputs.labels import Coded
from .._inputs.numbers import is_real_type, to_numeric
from .._inputs.queries import in_query_order, is_keyed
from .._inputs.weights import Weights, pair_rows
from .._typing import Array, Data, Label


class Column:
    """One argument, in whichever forms the task and the metrics turn out to need."""

    def __init__(self, given: Data, name: str) -> None:
        self.given, self.name = given, name

    @cached_property
    def array(self) -> Array:
        """A vector, a matrix, or the sparse matrix as given."""
        if is_sparse(self.given):
            return self.given
        return flatten_column(as_array(self.given, self.name))

    @cached_property
    def n_rows(self) -> int:
        """The number of rows, whatever they hold."""
        is_ragged = holds_collections(self.given) or isinstance(self.given, Mapping)
        return len(self.given) if is_ragged and not is_sparse(self.given) else self.array.shape[0]

    @cached_property
    def targets(self) -> Coded | Indicators:
        """Coded labels, or indicators."""
        return as_targets(self.array, self.name)

    @cached_property
    def numbers(self) -> Array:
        """Numbers, not yet checked for NaN."""
        return to_numeric(as_array(self.array, self.name), self.name)

    @cached_property
    def scores(self) -> Scores:
        """Numbers without NaN."""
        return Scores(self.numbers, self.name)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it holds numbers or booleans, as opposed to text."""
        if self.array.dtype.kind == "O":
            return is_real_type(type(self.array.item(0)))
        return self.array.dtype.kind in "biuf"

    @cached_property
    def is_continuous(self) -> bool:
        """Whether it holds a number that cannot be a label: a fraction or an infinity."""
        if is_sparse(self.array) or not self.is_numeric or self.numbers.dtype.kind != "f":
            return False
        if not (math.isfinite(self.scores.low) and math.isfinite(self.scores.high)):
            return True
        return any((part != np.floor(part)).any() for part in (self.numbers[:1024], self.numbers))

    @property
    def coded(self) -> Coded:
        """The labels of a single column."""
        self.require_vector()
        assert isinstance(self.targets, Coded)
        return self.targets

    @property
    def classes(self) -> list[Label]:
        """The sorted labels of a single column."""
        return self.coded.classes

    def require_vector(self) -> None:
        """Refuse a matrix where the task has one label per row."""
        if self.array.ndim != 1:
            raise ValueError(
                f"{self.name} is a matrix, but this task has one label per row; pass "
                f"{self.name}.argmax(axis=1) for one-hot rows, or use task='multilabel'."
            )


class Request:
    """The data and options of one evaluation.

    Where equal rows have been merged, `counts` tells how many each row stands for. `is_part` marks
    one batch of longer data.
    """

    counts: Array | None = None
    is_part = False

    def __init__(
        self,
        y_true: Data,
        y_pred: Data,
        sample_weight: Data,
        threshold: float | None,
        pos_label: Label,
        labels: list[Label] | None,
    ) -> None:
        self.true, self.predicted = Column(y_true, "y_true"), Column(y_pred, "y_pred")
        self.sample_weight, self.threshold = sample_weight, threshold
        self.pos_label, self.labels = pos_label, labels

    @cached_property
    def weights(self) -> Weights:
        """The weights, once the arguments are known to pair up row by row."""
        given = self.true.given, self.predicted.given
        lengths = self.true.n_rows, self.predicted.n_rows
        weights = self.sample_weight
        if is_keyed(given[0]) and is_keyed(weights):
            weights = in_query_order(given[0], weights, "sample_weight", "add them")
        if weights is None and self.counts is not None:
            counts = self.counts.astype(np.float64)
            return Weights(counts, has_zero=not counts.all(), are_counts=True)
        return pair_rows(("y_true", "y_pred"), given, lengths, weights, self.is_part)

    def count(self, marks: Array | None = None) -> int:
        """How many of the caller's rows there are, in all or among those marked."""
        if self.counts is None:
            return self.true.n_rows if marks is None else int(np.count_nonzero(marks))
        return int(self.counts.sum(where=True if marks is None else marks != 0))

    def count_by(self, codes: Array, size: int, marks: Array | slice = slice(None)) -> Array:
        """How many of the caller's marked rows have each code; `codes` are of those rows."""
        counts = None if self.counts is None else self.counts[marks]
        return np.bincount(codes, counts, size).astype(np.int64, copy=False)

    @cached_property
    def has_label_lists(self) -> bool:
        """Whether both arguments give each row a list or set of labels or items."""
        true, predicted = self.true.given, self.predicted.given
        return are_label_lists(true, predicted, labels_given=self.labels is not None)

    @property
    def threshold_in_force(self) -> float:
        """The threshold that was given, or else the one for probabilities."""
        return 0.5 if self.threshold is None else self.threshold

    def refuse(self, task: str, *options: str) -> None:
        """Refuse options that the task would ignore."""
        for option in options:
            if getattr(self, option) is not None:
                raise ValueError(f"{option} has no meaning for {task}; leave it out.")
