"""A user's own metric that is the mean of one number for each row."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base.pickling import Pickled, keep_former_names
from .._base.typing import Array, Data, MetricOptions, Needs, Numbers
from .._inputs.containers import as_array, flatten_column, is_sparse
from .._inputs.errors import reject
from .._inputs.indicators import holds_collections
from .._inputs.numbers import as_numbers, checked_range, to_numeric
from .._inputs.pairing import NAMES, paired
from .._inputs.queries import align_by_key, is_keyed
from .._inputs.tables import length_of
from .._inputs.weights import Weights, pair_rows
from .finish import OF_ALL_ROWS, Bounds, Statistic, TypedPlan
from .sums import Sums, sum_values


class TermRows(NamedTuple):
    """The number that each row was given."""

    terms: Array
    weights: Weights

    def reweighted(self, weights: Weights) -> "TermRows":
        return self._replace(weights=weights)


@dataclass(frozen=True)
class RowMean(Pickled):
    """`row_metric`'s arguments. It is called like any other function of the user's own."""

    _kind = "row mean"

    function: Callable[..., Data]
    then: Callable[[float], float] | None
    needs: Needs
    greater_is_better: bool | None
    target: float | None
    bounds: Bounds

    def __call__(
        self, y_true: Data, y_pred: Data, sample_weight: Data = None, **options: Data
    ) -> float:
        given = paired(y_true, y_pred, sample_weight)
        if is_keyed(given[0]) or is_keyed(given[1]):
            given = align_by_key(*given)
        true, predicted = self._converted(given[0], "y_true"), self._converted(given[1], "y_pred")
        lengths = length_of(true, "y_true"), length_of(predicted, "y_pred")
        weights = pair_rows(NAMES, (given[0], given[1]), lengths, given[2])
        return float(self.plan().run(self.rows(true, predicted, options, weights, lengths[0])))

    def _converted(self, data: Data, name: str) -> Data:
        """A copy as an array, so that arithmetic neither aligns an index nor joins lists."""
        if self.needs == "value" or (name == "y_pred" and self.needs in ("score", "proba")):
            values = as_numbers(data, name)
            checked_range(values, name, infinite=self.needs == "score")
            return values.astype(np.float64)
        is_ragged = holds_collections(data) and not np.isscalar(next(iter(data)))
        if self.needs == "ranking" or is_sparse(data) or (is_ragged and self.needs == "label"):
            return data
        return flatten_column(as_array(data, name)).copy()

    def rows(
        self, true: Data, predicted: Data, options: MetricOptions, weights: Weights, n_rows: int
    ) -> TermRows:
        """Call the function, once. What it gives a row of zero weight does not matter."""
        name = "The result of a row metric's function"
        with np.errstate(all="ignore"):
            result = self.function(true, predicted, **options)
        terms = np.asarray(result) if np.isscalar(result) else as_array(result, name)
        if (terms := flatten_column(terms)).shape != (n_rows,):
            raise ValueError(
                f"{name} has shape {terms.shape} for {n_rows:,} rows; return one number for each "
                "row, and leave the mean to evalkit."
            )
        terms = to_numeric(terms, name).astype(np.float64, copy=False)
        if weights.values is not None and weights.has_zero:
            terms = np.where(weights.values > 0, terms, 0.0)
        if math.isnan(terms.min()):
            remedy = "give such rows a number, or a weight of 0"
            reject(name, np.full(n_rows, "NaN"), np.isnan(terms), "an undefined value", remedy)
        return TermRows(terms, weights)

    def plan(self, rows: TermRows | None = None) -> TypedPlan[TermRows, Sums]:
        """With `rows`, it is the kind of statistic that their terms show it to be."""
        statistic: Statistic = "mean"
        if rows is not None and (terms := rows.terms).min() >= 0:
            is_share = self.then is None and self.bounds == (0, 1)
            are_marks = is_share and ((terms == 0) | (terms == 1)).all()
            statistic = OF_ALL_ROWS if are_marks else "mean loss"
        return TypedPlan(
            sum_row_terms, self._finish, self.bounds, None, statistic, target=self.target
        )

    def _finish(self, sums: Sums) -> Numbers:
        mean = sums.mean()
        if self.then is None:
            return mean
        with np.errstate(all="ignore"):
            is_vectorised = isinstance(self.then, np.ufunc)
            apply = self.then if is_vectorised else np.vectorize(self._then_or_nan, [np.float64])
            return np.asarray(apply(mean))  # type: ignore[arg-type]

    def _then_or_nan(self, mean: float) -> float:
        assert self.then is not None
        try:
            return self.then(mean)
        except (ValueError, ArithmeticError):  # as `math` raises where numpy gives NaN
            return math.nan


def sum_row_terms(rows: TermRows) -> Sums:
    with np.errstate(invalid="ignore"):
        return sum_values(rows.terms, rows.weights)


keep_former_names(globals())
