"""Features that give the target away.

Each test asks for a relation that is all but exact, corrected for chance, and that enough rows
support. A strong honest feature overlaps somewhere, and so passes them all.
"""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from ..._base.caching import cached_property
from ..._base.typing import Array
from ..._inputs.coded_tables import MISSING, Codes, is_identifier
from ..._inputs.labels import starts_run

# The share of the disagreement expected by chance that must be absent.
_NEARLY_ALL = 0.95
_LEAST_CORRELATION = 0.9999
# Rows outside the commonest value: for a relation between two orders, and for one between groups.
_ROWS_FOR_ORDER, _ROWS_FOR_GROUPS = 19, 30
# With fewer rows for each value, a column all but names the rows, and so would predict any target.
_ROWS_PER_VALUE = 10
_MOST_CLASSES = 20
# How many ways there must be to arrange the values, for a match not to be luck.
_WAYS_FOR_COPY, _WAYS_FOR_RECODING = 20, 1e6


class Giveaway(NamedTuple):
    """What the feature does, in words that follow its name, and the training rows that show it."""

    verdict: str
    rows: Array


class _Side:
    """One column's codes on the rows in question.

    Its `support` is the number of rows outside its commonest value. It `is_coarse` if its values
    have enough rows each to be classes, and not names of rows.
    """

    def __init__(self, codes: Array, is_ordered: bool) -> None:
        self.codes, self.is_ordered = codes, is_ordered
        self.counts = np.bincount(codes)
        self.n_values = int(np.count_nonzero(self.counts))
        self.support = len(codes) - int(self.counts.max())
        self.is_coarse = len(codes) >= _ROWS_PER_VALUE * self.n_values

    @cached_property
    def ranks(self) -> Array:
        """Mean ranks, centred and of unit length."""
        of_values = self.counts.cumsum() - self.counts / 2 - len(self.codes) / 2
        ranks: Array = of_values.take(self.codes)
        return ranks / math.sqrt(np.einsum("i,i", ranks, ranks))

    def has_ways(self, least: float) -> bool:
        """Whether the values can be arranged over the rows in at least this many ways."""
        if self.support > 30:
            return True
        ways = math.lgamma(len(self.codes) + 1) - sum(
            math.lgamma(count + 1) for count in self.counts[self.counts > 1].tolist()
        )
        return ways >= math.log(least) - 1e-9


class _Combinations(NamedTuple):
    """The combinations that occur, in order of the first side and then the second."""

    first: Array
    second: Array
    counts: Array


def _pairs(first: _Side, second: _Side) -> _Combinations:
    keys = np.sort(first.codes.astype(np.int64) * len(second.counts) + second.codes)
    starts = np.flatnonzero(starts_run(keys))
    counts = np.diff(starts, append=len(keys))
    return _Combinations(*np.divmod(keys[starts], len(second.counts)), counts)


class TargetSearch:
    """Tries each feature against one target, on the training rows that have a target."""

    def __init__(self, target: Codes) -> None:
        self._target, self._rows = target, np.flatnonzero(target.train != MISSING)
        self._whole = self._side(self._rows) if len(self._rows) else None

    def _side(self, rows: Array) -> _Side:
        return _Side(self._target.train[rows], self._target.values.dtype != object)

    def find(self, feature: Codes) -> Giveaway | None:
        """How the feature gives the target away, if it does."""
        if self._whole is None or not self._whole.support:
            return None
        is_missing = feature.train[self._rows] == MISSING
        rows = self._rows[~is_missing]
        if len(rows):
            y = self._side(rows) if is_missing.any() else self._whole
            if y.support and (found := self._by_value(feature, y, rows)):
                return found
        if len(rows) in (0, len(self._rows)):
            return None
        return self._by_absence(is_missing, self._whole)

    def _by_value(self, feature: Codes, y: _Side, rows: Array) -> Giveaway | None:
        # Dates trend with many targets, so their order counts only against a target of dates.
        dtype = feature.values.dtype
        is_ordered = feature.is_number or (dtype == self._target.values.dtype and dtype.kind != "O")
        x = _Side(feature.train[rows], is_ordered)
        if not x.support:
            return None
        if (is_equal := self._copied(feature, x, y)) is not None:
            return Giveaway("is a copy of", rows[is_equal])
        if _numbers_rows(feature, y):
            return None
        correlation = abs(np.einsum("i,i", x.ranks, y.ranks)) if is_ordered and y.is_ordered else 0
        if min(x.support, y.support) >= _ROWS_FOR_ORDER and (
            correlation >= _LEAST_CORRELATION or (correlation > 0.3 and _is_monotone(x, y))
        ):
            return Giveaway("rises or falls exactly with", rows)
        is_class = y.is_coarse and y.n_values <= _MOST_CLASSES
        # One of many values that test lacks, such as a patient's number, gives nothing away there.
        in_test = feature.test[feature.test != MISSING]
        is_met = x.n_values <= _MOST_CLASSES or not len(in_test)
        is_met = is_met or (feature.counts()[in_test] > 0).mean() >= 0.5
        if is_met and _recodes(x, y, is_class):
            return Giveaway("is a recoding of", rows)
        if _separates(x, y):
            return Giveaway("separates, with no overlap, the values of", rows)
        return Giveaway("is a binning of", rows) if is_met and _separates(y, x) else None

    def _copied(self, feature: Codes, x: _Side, y: _Side) -> Array | None:
        """Mark the rows with equal values, if nearly all are, beyond those equal by chance."""
        values, wanted = feature.values, self._target.values
        if values.dtype == object and self._target.is_number:
            with contextlib.suppress(ValueError, TypeError):  # a copy may have been saved as text
                values = values.astype(np.float64)
        if values.dtype.kind in "biuf" and self._target.is_number:
            floats = [v.dtype for v in (values, wanted) if v.dtype.kind == "f"]
            with np.errstate(over="ignore"):
                values, wanted = (v.astype(min(floats)) if floats else v for v in (values, wanted))
        elif values.dtype.kind != wanted.dtype.kind:
            return None
        # A look at the first rows rules out most features.
        if np.mean(values[x.codes[:100] - 1] == wanted[y.codes[:100] - 1]) < 0.2:
            return None
        is_equal = values[x.codes - 1] == wanted[y.codes - 1]
        by_chance = 1 - ((y.counts / len(y.codes)) ** 2).sum()
        is_copy = 1 - is_equal.mean() <= (1 - _NEARLY_ALL) * by_chance
        return is_equal if is_copy and y.has_ways(_WAYS_FOR_COPY) else None

    def _by_absence(self, is_missing: Array, y: _Side) -> Giveaway | None:
        x = _Side(is_missing.view(np.uint8), False)
        found = Giveaway("tells, merely by being missing,", self._rows[is_missing])
        if _recodes(x, y, y.is_coarse) or _separates(y, x):
            return found
        # One way only: a field that is filled in, or left out, for much of one class and no other.
        for marks in (is_missing, ~is_missing):
            counts = np.bincount(y.codes[marks])
            most, share = counts.max(), y.counts[counts.argmax()] / len(y.codes)
            is_pure = 1 - most / counts.sum() <= (1 - _NEARLY_ALL) * (1 - share) / 2
            is_much = most >= max(_ROWS_FOR_GROUPS, share * len(y.codes) / 2)
            if is_pure and is_much and share <= 0.6:
                return found._replace(rows=self._rows[marks])
        return None


def _numbers_rows(feature: Codes, y: _Side) -> bool:
    """Whether the feature counts rows, and so follows the target only if they were sorted by it."""
    if not (feature.is_number and is_identifier(feature)):
        return False
    if (feature.train[1:] > feature.train[:-1]).all():
        return True
    is_dense = float(feature.values[-1]) - float(feature.values[0]) < 4 * len(feature.values)
    return is_dense and y.n_values < len(y.codes)


def _is_monotone(x: _Side, y: _Side) -> bool:
    """Whether one side is a function of the other that never turns back, as after clipping."""
    if min(x.n_values, y.n_values) <= _MOST_CLASSES:
        return False
    pairs = _pairs(x, y)
    if len(pairs.counts) > max(x.n_values, y.n_values):
        return False
    if (np.diff(pairs.second) >= 0).all():
        return True
    return bool((np.diff(pairs.second[np.lexsort((-pairs.second, pairs.first))]) <= 0).all())


def _recodes(x: _Side, y: _Side, is_class: bool) -> bool:
    """Whether each value of the feature stands for one of the target, or the reverse."""
    if not (x.has_ways(_WAYS_FOR_RECODING) and y.has_ways(_WAYS_FOR_RECODING)):
        return False
    if x.is_coarse and _settles(x, y):
        return True
    is_one_to_one = x.n_values == y.n_values <= len(x.codes) / 3
    is_merger = is_class and x.support >= _ROWS_FOR_GROUPS
    return (is_one_to_one or is_merger) and x.n_values <= 2 * y.n_values and _settles(y, x)


def _settles(cause: _Side, effect: _Side) -> bool:
    """Whether rows that agree in `cause` nearly always agree in `effect` too."""
    pairs = _pairs(cause, effect)
    sizes = cause.counts[pairs.first]
    is_shared = sizes > 1
    counts, sizes = pairs.counts[is_shared], sizes[is_shared]
    # Each row is compared with one other: of the same value, or else any at all.
    disagreeing = (counts * (sizes - counts) / (sizes - 1)).sum()
    totals = np.bincount(pairs.second[is_shared], counts)
    by_chance = (totals * (counts.sum() - totals)).sum() / max(counts.sum() - 1, 1)
    return bool(by_chance >= 4 and disagreeing <= (1 - _NEARLY_ALL) * by_chance)


def _separates(line: _Side, groups: _Side) -> bool:
    """Whether each value of `groups` has a stretch of `line` to itself."""
    if not (line.is_ordered and groups.is_coarse and groups.support >= _ROWS_FOR_GROUPS):
        return False
    low = np.full(len(groups.counts), len(line.counts) - 1, line.codes.dtype)
    high = np.zeros_like(low)
    np.minimum.at(low, groups.codes, line.codes)
    np.maximum.at(high, groups.codes, line.codes)
    occurs = groups.counts > 0
    return bool((np.sort(low[occurs])[1:] > np.sort(high[occurs])[:-1]).all())
