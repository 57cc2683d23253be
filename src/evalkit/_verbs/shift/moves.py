"""Whether one column moved, and how, in words."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array
from ..._inputs.coded_tables import MISSING
from ..._results.formatting import first_few
from ..slices.bins import Binned, spelled_name, spelled_value
from ..slices.probabilities import format_share
from .columns import FEW_VALUES, ComparedColumn, Ranges, shapes
from .significance import mean_inflation, of_bins, of_cells, upper_tail
from .units import Units

_MOST_CELLS, _ROWS_OF_A_CELL = 20, 10
# What a part of the change must reach to be put into words beside another.
_TELLING_Z, _TELLING_P, _TELLING_SHARE = 3.5, 0.01, 0.03
_NEARLY_AS_CLEAR = 0.8


class Conditions(NamedTuple):
    """Each is the bins from `start` up to `stop`, which its line of `marks` has as ones."""

    column: Binned
    start: Array
    stop: Array
    marks: Array
    n_tests: int  # less those that are only another's opposite

    def text(self, at: int) -> str:
        column, start = self.column, int(self.start[at])
        if column.edges is None and start == column.n_bins - 1:
            return f"{spelled_name(column.name)} is a rare level"
        return str(column.condition(start, int(self.stop[at]), False))


def conditions_of(column: ComparedColumn, *, has_narrow_ranges: bool) -> Conditions:
    """Each level or word, being missing, and the ranges with one end; perhaps each bin too."""
    binned, is_used = column.binned, column.counts.any(0)
    start = np.flatnonzero(is_used)
    stop, n_opposites = start + 1, 0
    if binned.edges is not None:
        is_range = (start > MISSING) & (start < binned.first_word)
        cuts = start[is_range][1:]
        n_opposites = len(cuts) if is_range.all() else 0
        if binned.levels is None and not has_narrow_ranges:
            start, stop = start[~is_range], stop[~is_range]
        start = np.concatenate([start, cuts, np.ones_like(cuts)])
        stop = np.concatenate([stop, np.full_like(cuts, binned.first_word), cuts])
    bins = np.arange(binned.n_bins)
    marks = (start[:, None] <= bins) & (bins < stop[:, None])
    n_tests = 1 if np.count_nonzero(is_used) <= 2 else len(start) - n_opposites
    return Conditions(binned, start, stop, marks.astype(np.float64), n_tests)


class Move:
    """The tests of one column. `p_value` allows for their number, but not for other columns.

    `inflation` is the factor by which dependent rows raise the variance of the column's means.
    """

    def __init__(self, column: ComparedColumn, units: Units) -> None:
        self._column, counts = column, column.counts
        covariance = None if units.are_rows else units.covariance(column.binned)
        self._conditions = conditions_of(column, has_narrow_ranges=True)
        smooth = shapes(column.binned, counts.sum(0), 2)
        z, p = of_bins(np.vstack([smooth, self._conditions.marks]), counts, units, covariance)
        (self._trend, self._spread), self._z = z[:2], z[2:]
        self.inflation = 1.0 if covariance is None else _inflation(smooth[0], counts, covariance)
        fewest = _ROWS_OF_A_CELL / units.effective_sizes(np.array([self.inflation])).min()
        tests = [(p[2:].min() * self._conditions.n_tests, 2)]
        tests += [(own, share) for own, share, line in zip(p, (4, 1), smooth) if line.any()]
        if len(cells := _cells(column, fewest)) > 2:
            tests.append((of_cells(cells, counts, units, covariance), 1 if smooth.any() else 2))
        self._p_of_unseen = _p_of_unseen(column) if units.are_rows else 1.0
        if column.unseen is not None and len(self._z) > 2:
            tests.append((self._p_of_unseen, 1))
        whole = sum(share for _, share in tests)
        self.p_value = float(min(1, *(own * whole / share for own, share in tests)))

    def in_words(self) -> str:
        """The clearest change among the values, and any in the missing or unseen ones."""
        return "; ".join(self._parts()) or self._of_condition(int(abs(self._z).argmax()))

    def _parts(self) -> Iterator[str]:
        column, n_test = self._column, int(self._column.counts[1].sum())
        is_missing = self._conditions.start == MISSING
        if has_words := abs(self._z[is_missing]).sum() > _TELLING_Z:
            yield self._of_condition(int(is_missing.argmax()))
        counts = column.counts * (np.arange(column.binned.n_bins) != MISSING)
        unseen = column.unseen if counts[0].any() else None
        if unseen is not None and unseen.n_rows > 2 * unseen.cumulants[0]:
            some = first_few(map(spelled_value, unseen.examples), unseen.n_levels)
            yield f"{format_share(unseen.n_rows / n_test)} of test has new levels: {some}"
            counts, has_words = counts * (counts[0] > 0), True
        if counts.any(1).all():
            yield from self._of_values(counts, is_optional=has_words)
        if column.ranges is not None and column.unmatched > _TELLING_SHARE:
            n_beyond = column.ranges.n_below + column.ranges.n_above
            if n_beyond > _ROWS_OF_A_CELL * max(n_test / column.counts[0].sum(), 0.5):
                yield f"{format_share(n_beyond / n_test)} of test is beyond train's range"

    def _of_values(self, counts: Array, *, is_optional: bool) -> Iterator[str]:
        """Among these rows alone, since more missing values make every other value rarer."""
        column, units = self._column, Units(*counts.sum(1).tolist())
        marks = self._conditions.marks
        z, p = of_bins(marks, counts, units, None)
        z /= np.sqrt(self.inflation)
        if is_optional:  # the words give the shares of all the rows, which must show the change too
            z *= (z * self._z > 0) & (abs(self._z) > _TELLING_Z)
        best = int((abs(z) + 1e-6 * (z > 0)).argmax())
        is_telling = abs(z[best]) > _TELLING_Z and p[best] * len(p) < _TELLING_P
        if is_optional and not is_telling:
            return
        is_smooth = max(abs(self._trend), abs(self._spread)) > _NEARLY_AS_CLEAR * abs(z[best])
        if is_smooth and column.ranges is not None and np.count_nonzero(counts.any(0)) > FEW_VALUES:
            yield _of_ranges(column.ranges, self._trend, self._spread) or self._of_condition(best)
        else:
            yield self._of_condition(best)

    def _of_condition(self, at: int) -> str:
        counts, conditions = self._column.counts, self._conditions
        return with_shares(conditions.text(at), counts @ conditions.marks[at] / counts.sum(1))


def with_shares(rule: str, shares: Array) -> str:
    """A rule, and the shares of train and of test that meet it."""
    return f"{rule} in {format_share(shares[0])} of train, {format_share(shares[1])} of test"


def _of_ranges(ranges: Ranges, trend: float, spread: float) -> str:
    """Nothing if the deciles do not bear it out, as where most values are 0."""
    train, test = ranges.deciles
    if abs(trend) >= abs(spread):
        if not (test[4] > train[4] if trend > 0 else test[4] < train[4]):
            return ""
        words = ("earlier", "later") if train.dtype.kind == "M" else ("lower", "higher")
        before, after = _rounded([train[4], test[4]], train)
        return f"{words[int(trend > 0)]}: median {before} in train, {after} in test"
    with np.errstate(all="ignore"):
        wide, narrow = (test, train) if spread > 0 else (train, test)
        if not wide[-1] - wide[0] > narrow[-1] - narrow[0]:
            return ""
    limits = _rounded([train[0], train[-1], test[0], test[-1]], train)
    text = "{} spread: the middle 80% is {} to {} in train, {} to {} in test"
    return text.format("more" if spread > 0 else "less", *limits)


def _rounded(values: list[Hashable], deciles: Array) -> list[str]:
    """With the fewest digits that keep them apart, and at least three."""
    array = np.array(values, deciles.dtype)
    if array.dtype.kind == "f":
        forms = ([float(f"{own:.{digits}g}") for own in array.tolist()] for digits in range(3, 18))
    elif array.dtype.kind in "mM":
        forms = (list(array.astype(f"{array.dtype.kind}8[{unit}]")) for unit in ("D", "m", "s"))
    else:
        return list(map(str, values))
    shown = next((own for own in forms if len(set(own)) == len(set(values))), values)
    return list(map(spelled_value, shown))


def _inflation(trend: Array, counts: Array, covariance: Array) -> float:
    """That of the trend, or of the bins on average if that is more."""
    shares = counts.sum(0) / counts.sum()
    of_trend = trend @ covariance @ trend / max(shares @ trend**2, 1e-12)
    return float(max(mean_inflation(covariance, shares), of_trend))


def _cells(column: ComparedColumn, fewest: float) -> Array:
    """Marks for the levels, and for some wide ranges, that hold over this share of the rows."""
    binned, shares = column.binned, column.counts.sum(0) / column.counts.sum()
    owners = np.arange(binned.n_bins)
    if binned.edges is not None:
        ranges, width = slice(1, binned.first_word), max(1 / _MOST_CELLS, 1.5 * fewest)
        owners[ranges] = binned.n_bins + (shares[ranges].cumsum() - shares[ranges] / 2) // width
    kept = np.flatnonzero(np.bincount(owners, shares) >= fewest)
    cells: Array = (kept[:, None] == owners).astype(np.float64)
    return cells


def _p_of_unseen(column: ComparedColumn) -> float:
    if column.unseen is None or not column.unseen.n_rows:
        return 1.0
    mean, variance, third = column.unseen.cumulants
    variance = max(variance, 1e-100)
    step = max(third / variance, 1)
    z = (column.unseen.n_rows - mean - step / 2) / variance**0.5
    return float(upper_tail(np.array(z), np.array(step / variance**0.5)))
