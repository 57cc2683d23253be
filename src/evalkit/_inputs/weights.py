"""Sample weights, and the check that the arguments pair up row by row."""

import math
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Data
from .containers import as_column
from .errors import reject
from .numbers import checked_range, to_numeric
from .pairing import check_columns_in_step, check_row_keys

# Weights within 2 ** ±64 of one can be summed and multiplied four deep without overflow.
_SAFE_EXPONENT = 64


class Weights(NamedTuple):
    """Checked weights: the caller's are `values * unit`.

    With `per_row` the weights are yet to come, and a sum returns its terms instead of adding them.
    With `are_counts` the data is unweighted, and each value tells how often its row occurs.
    """

    values: Array | None = None
    unit: float = 1.0
    is_whole: bool = True
    has_zero: bool = False
    per_row: bool = False
    are_counts: bool = False

    def of_rows(self, n_rows: int) -> Array:
        """The values, or ones where there are none."""
        return np.ones(n_rows) if self.values is None else self.values

    def take(self, rows: Array | slice) -> "Weights":
        return self if self.values is None else self._replace(values=self.values[rows])

    def as_given(self, rows: Array | slice = slice(None)) -> Array | None:
        """Some rows' weights on the caller's scale, for a function of the caller's own."""
        return None if self.values is None else self.values[rows] * self.unit


UNWEIGHTED = Weights()
PER_ROW = Weights(per_row=True)


def as_weights(data: Data, name: str = "sample_weight", *, may_be_zero: bool = False) -> Weights:
    """Finite, non-negative float64 weights, brought near one by an exact power of two.

    Only those of one batch among others `may_be_zero` throughout.
    """
    given = to_numeric(as_column(data, name), name)
    low, high = checked_range(given, name)
    if low < 0:
        reject(name, given, given < 0, "a negative weight", "weights must be 0 or more")
    if high == 0 and not may_be_zero:
        raise ValueError(f"{name} is zero everywhere; give at least one entry a positive weight.")
    values, unit = given.astype(np.float64, copy=False), 1.0
    exponent = math.frexp(high)[1] - 1
    if abs(exponent) > _SAFE_EXPONENT:
        values, unit = np.ldexp(values, -exponent), math.ldexp(1.0, exponent)
    return Weights(values, unit, given.dtype.kind != "f", low / unit == 0)


def pair_rows(
    names: tuple[str, str],
    given: tuple[Data, Data],
    lengths: tuple[int, int],
    sample_weight: Data,
    *,
    are_queries: bool = False,
) -> Weights:
    """Check that truth, prediction and weights describe the same rows; return the weights."""
    check_length(names[0], lengths[0], names[1], lengths[1])
    weights = UNWEIGHTED
    if sample_weight is not None:
        weights = as_weights(sample_weight)
        assert weights.values is not None
        check_length(names[0], lengths[0], "sample_weight", len(weights.values))
    elif type(given[0]) is np.ndarray:  # nothing has names to compare with
        return weights
    true, predicted = zip(names, given)
    check_row_keys((true, predicted, ("sample_weight", sample_weight)), are_queries=are_queries)
    check_columns_in_step(true, predicted)
    return weights


def check_length(name: str, length: int, other_name: str, other_length: int) -> None:
    """Require two arguments to have the same number of rows."""
    if length != other_length:
        raise ValueError(
            f"{name} has {length:,} rows but {other_name} has {other_length:,}, so row "
            f"{min(length, other_length)} has no partner; pass one entry per row in each."
        )
