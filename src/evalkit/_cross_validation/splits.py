"""Folds that keep groups together and the future out of training."""

import datetime
import heapq
import numbers
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from .._folds import Folds, FoldsLike, TrainingRows, as_folds, check_number, from_codes
from .._inputs.errors import ArgumentError
from .._inputs.groups import as_groups
from .._inputs.labels import Coded, starts_run
from .._inputs.options import as_count
from .._inputs.pairing import Named, warn_if_out_of_step
from .._inputs.times import as_times
from .._inputs.weights import check_length
from .._typing import Array, Data

Gap: TypeAlias = float | datetime.timedelta | np.timedelta64


def make_folds(
    folds: FoldsLike, X: Data, y: Data, strata: Array, groups: Data, time: Data, gap: Gap, seed: int
) -> tuple[Folds, str]:
    """The folds, and words for how they were made. Folds of the caller's own are only checked."""
    beside = [("y", y), ("X", X)]
    coded = None if groups is None else as_groups(groups, "groups", beside, len(strata)).keys
    clock = None if time is None else Clock(time, gap, beside, len(strata))
    if clock is None and not (isinstance(gap, numbers.Real) and gap == 0):
        raise ValueError("gap separates training from testing in time; add time=, or leave it out.")
    is_loo = isinstance(folds, str) and folds == "loo"
    if is_loo or isinstance(folds, (int, np.integer)):
        count = None if is_loo else as_count("folds", folds, 2)
        kind = "stratified folds" if strata.any() and not is_loo else "folds"
        if clock is not None:
            return clock.split(count, coded), "folds in time order"
        if coded is not None:
            seed = as_count("seed", seed, 0)
            return _group_folds(coded, count, strata, seed), f"{kind} of whole groups"
        return as_folds(folds, beside, strata, seed), "folds of one row" if is_loo else kind
    if hasattr(folds, "split") and not isinstance(folds, (str, bytes, type)):
        folds = _split_by(folds, X, y, groups)
    given = as_folds(folds, beside, strata, seed)
    for number, (train, test) in enumerate(given if coded or clock else ()):
        if coded is not None:
            _check_groups(coded, train, test, number)
        if clock is not None:
            clock.check(train, test, number)
    return given, "folds" if len(given) > 1 else "fold"


def _split_by(splitter: Data, X: Data, y: Data, groups: Data) -> FoldsLike:
    """A splitter's folds. Those of scikit-learn that have no use for groups warn if handed any."""
    bases = (base.__name__ for base in type(splitter).__mro__)
    uses_groups = groups is not None and "_UnsupportedGroupCVMixin" not in bases
    pairs: FoldsLike = splitter.split(X, y, groups) if uses_groups else splitter.split(X, y)
    return pairs


def _in_tested_group(groups: Coded, train: Array, test: Array) -> Array:
    return np.bincount(groups.codes[test], minlength=len(groups.classes))[groups.codes[train]] > 0


def _check_groups(groups: Coded, train: Array, test: Array, number: int) -> None:
    if (is_shared := _in_tested_group(groups, train, test)).any():
        group = groups.classes[groups.codes[train[is_shared.argmax()]]]
        raise ValueError(
            f"Fold {number} in folds has the group {group!r:.40} on both sides; pass a count as "
            "folds, or a splitter that keeps groups together."
        )


def _group_folds(groups: Coded, count: int | None, strata: Array, seed: int) -> Folds:
    """Each group, largest first, joins the fold that has the fewest rows of its stratum."""
    n_groups = len(groups.classes)
    if (count or 2) > n_groups:
        raise ValueError(
            f"groups has {n_groups:,} different keys, too few for {count or 2:,} folds; use fewer "
            "folds or finer groups."
        )
    check_number(count or n_groups)
    if count is None:
        return from_codes(groups.codes)
    # A group belongs to the stratum of its rarest class, and the rarest are placed first.
    rarity = np.bincount(strata).argsort(kind="stable").argsort()
    stratum = np.full(n_groups, len(rarity))
    np.minimum.at(stratum, groups.codes, rarity[strata])
    sizes = np.bincount(groups.codes)
    order = np.lexsort((np.random.default_rng(seed).permutation(n_groups), -sizes, stratum))
    loads, fold_of = [(0, 0, fold) for fold in range(count)], []
    for size, is_first in zip(sizes[order].tolist(), starts_run(stratum[order]).tolist()):
        if is_first:
            loads = sorted((0, in_all, fold) for _, in_all, fold in loads)
        in_stratum, in_all, fold = loads[0]
        heapq.heapreplace(loads, (in_stratum + size, in_all + size, fold))
        fold_of.append(fold)
    return from_codes(np.array(fold_of)[order.argsort()][groups.codes])


class Clock:
    """Each row's time, and how long before a test part the training rows must end."""

    def __init__(self, time: Data, gap: Gap, beside: Sequence[Named], n_rows: int) -> None:
        self._times = as_times(time, "time")
        check_length("y", n_rows, "time", len(self._times))
        warn_if_out_of_step(beside, ("time", time))
        self._gap = _as_gap(gap, is_dated=self._times.dtype.kind in "mM")
        if isinstance(self._gap, np.timedelta64) and not _can_subtract(self._times, self._gap):
            raise ValueError(
                f"gap is {self._gap} and time has the dtype {self._times.dtype}, but months and "
                "years have no fixed number of days; give gap in the units of time, as in "
                "datetime.timedelta(days=31)."
            )

    def _are_before(self, test: Array) -> Array:
        limit = self._times[test].min()
        if self._gap and self._times.dtype.kind in "mM":
            limit = limit - self._gap
        elif self._gap:
            limit = limit.item() - self._gap  # in Python, where unsigned integers cannot wrap
            limit = np.float64(limit) if isinstance(limit, float) else limit
        are_before: Array = self._times < limit
        return are_before

    def check(self, train: Array, test: Array, number: int) -> None:
        """Refuse a fold that trains on a row that is too late."""
        if (is_late := ~self._are_before(test)[train]).any():
            before = "more than gap before" if self._gap else "before"
            raise ValueError(
                f"Fold {number} in folds trains on row {train[is_late.argmax()]}, whose time is "
                f"not {before} its test rows'; pass a count as "
                "folds, or leave out time."
            )

    def split(self, count: int | None, groups: Coded | None) -> Folds:
        """Test each block of time but the first, and train on what lies before it."""
        order = self._times.argsort(kind="stable")
        starts = np.flatnonzero(starts_run(self._times[order]))[1:]
        if (count or 2) > len(starts):
            raise ValueError(
                f"time has {len(starts) + 1:,} different values, and {count or 2:,} folds need one "
                "more than their number; use fewer folds."
            )
        check_number(count or len(starts))
        if count is not None:
            starts = _even_starts(starts, count, len(order))

        def earlier(test: Array) -> Array:
            train = np.flatnonzero(self._are_before(test))
            return train if groups is None else train[~_in_tested_group(groups, train, test)]

        pairs: list[tuple[TrainingRows, Array]] = []
        for test in map(np.sort, np.split(order, starts)[1:]):
            if len(earlier(test)):
                pairs.append((earlier, test))  # found anew each time, or memory would be quadratic
            elif count is not None:
                cause = "gap" if groups is None else "gap, or keeping its groups out,"
                raise ValueError(
                    f"In fold {len(pairs)}, {cause} leaves no earlier row to train on; use a "
                    "shorter gap or fewer folds."
                )
        if not pairs:
            raise ValueError("No time has an earlier row to train on; use a shorter gap.")
        return Folds(len(order), pairs)


def _even_starts(starts: Array, count: int, n_rows: int) -> Array:
    """`count` of the places where the time changes, as near as can be to equal blocks."""
    steps = np.arange(count)
    wanted = n_rows - (count - steps) * (n_rows // (count + 1))
    nearest = ((starts[1:] + starts[:-1]) / 2).searchsorted(wanted)
    # Where long ties draw two of them to one place, the later moves on, or the earlier back.
    spare = np.clip(np.maximum.accumulate(nearest - steps), 0, len(starts) - count)
    chosen: Array = starts[spare + steps]
    return chosen


def _can_subtract(times: Array, gap: np.timedelta64) -> bool:
    """A date in months is also a day, but a duration in months is no number of days."""
    is_monthly, is_gap_monthly = (np.datetime_data(t.dtype)[0] in ("M", "Y") for t in (times, gap))
    return is_monthly == is_gap_monthly or (is_monthly and times.dtype.kind == "M")


def _as_gap(gap: Gap, is_dated: bool) -> float | np.timedelta64:
    if isinstance(gap, (datetime.timedelta, np.timedelta64)):
        duration = np.timedelta64(gap) if isinstance(gap, datetime.timedelta) else gap
        if is_dated and duration.astype(np.int64) >= 0:  # NaT is the most negative
            return duration
    elif isinstance(gap, numbers.Real) and (gap == 0 or (gap > 0 and not is_dated)):
        return int(gap) if isinstance(gap, numbers.Integral) else float(gap)
    wanted = "a duration, as in datetime.timedelta(days=7)" if is_dated else "a number"
    raise ArgumentError(
        f"gap is in the units of time, so it must be {wanted}, of zero or more; not {gap!r}."
    )
