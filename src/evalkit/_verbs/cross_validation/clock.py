"""Folds that keep the future out of training."""

import datetime
import numbers
from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from ..._base.typing import Array, Data
from ..._inputs.errors import ArgumentError
from ..._inputs.labels import Coded, starts_run
from ..._inputs.pairing import Named, check_in_step
from ..._inputs.times import as_local_days, as_times
from ..._inputs.weights import check_length
from ..folds import Folds, TrainingRows, check_number
from .whole_groups import in_tested_group

# A number for numeric times, and a timedelta for dates.
Duration: TypeAlias = float | datetime.timedelta | np.timedelta64

_ROUNDING = 1e-9  # of a horizon: keeps a time such as 0.1 + 0.2 on the edge that it means


class Clock:
    """Each row's time, and how long before a test part the training rows must end."""

    def __init__(self, time: Data, gap: Duration, beside: Sequence[Named], n_rows: int) -> None:
        self.times = as_times(as_local_days(time), "time")
        check_length("y", n_rows, "time", len(self.times))
        check_in_step(beside, ("time", time))
        self._gap = self._as_duration("gap", gap)

    def _as_duration(self, name: str, given: Duration) -> float | np.timedelta64:
        duration = _as_duration(name, given, is_dated=self.times.dtype.kind in "mM")
        if isinstance(duration, np.timedelta64) and not _can_subtract(self.times, duration):
            raise ValueError(
                f"{name} is {duration} and time has the dtype {self.times.dtype}, but months and "
                f"years have no fixed number of days; give {name} in the units of time, as in "
                "datetime.timedelta(days=31), or pass time as datetime64[M]."
            )
        return duration

    def _are_before(self, test: Array) -> Array:
        limit = self.times[test].min()
        if self._gap and self.times.dtype.kind in "mM":
            limit = limit - self._gap
        elif self._gap:
            limit = limit.item() - self._gap  # in Python, where unsigned integers cannot wrap
            limit = np.float64(limit) if isinstance(limit, float) else limit
        are_before: Array = self.times < limit
        return are_before

    def check(self, train: Array, test: Array, number: int) -> None:
        """Refuse a fold that trains on a row that is too late."""
        if (is_late := ~self._are_before(test)[train]).any():
            before = "more than gap before" if self._gap else "before"
            raise ValueError(
                f"Fold {number} in folds trains on row {train[is_late.argmax()]}, whose time is "
                f"not {before} its test rows'; pass a count as folds, or leave out time."
            )

    def split(self, count: int | None, groups: Coded | None) -> Folds:
        """Test each block of time but the first, and train on what lies before it.

        With a count of None, each distinct time is a block.
        """
        order = self.times.argsort(kind="stable")
        starts = np.flatnonzero(starts_run(self.times[order]))[1:]
        if (count or 2) > len(starts):
            raise ValueError(
                f"time has {len(starts) + 1:,} different values, and {count or 2:,} folds need one "
                "more than their number; use fewer folds."
            )
        check_number(count or len(starts))
        if count is not None:
            starts = _even_starts(starts, count, len(order))
        return self._folds(np.split(order, starts)[1:], groups, may_skip=count is None)

    def split_last(self, count: int, horizon: Duration, groups: Coded | None) -> Folds:
        """Test each of the last spans of this length, of which the very last ends with the data."""
        if not (span := self._as_duration("horizon", horizon)):
            raise ValueError("horizon is zero; give the length of time that each fold tests.")
        check_number(max(count, 2))  # one span is a plain hold-out
        order = self.times.argsort(kind="stable")
        ascending, steps = self.times[order], np.arange(count, 0, -1)
        if isinstance(span, np.timedelta64):
            edges = ascending[-1] - span * steps
            starts = ascending.astype(edges.dtype).searchsorted(edges, "right")
        else:
            wide = ascending.astype(np.float64 if ascending.dtype.kind == "f" else np.int64)
            margin = _ROUNDING if isinstance(span, float) or wide.dtype.kind == "f" else 0
            starts = (wide - wide[-1]).searchsorted(span * (margin - steps), "right")
        earlier, *tests = np.split(order, starts)
        if not len(earlier):
            raise ValueError(
                f"{count:,} spans of {horizon} reach back to the first time, which leaves nothing "
                "to train on; use fewer folds or a shorter horizon."
            )
        if empty := [number for number, test in enumerate(tests) if not len(test)]:
            raise ValueError(f"No row lies in the span of fold {empty[0]}; use a longer horizon.")
        return self._folds(tests, groups, may_skip=False)

    def latest(self, rows: Array, share: float, groups: Coded | None) -> tuple[Array, Array]:
        """Split rows into those to train on and the latest share. Equal times stay together."""
        times = self.times[rows]
        ascending = np.sort(times)
        starts = np.flatnonzero(starts_run(ascending))[1:]
        if not len(starts):
            return rows[:0], rows
        late = rows[times >= ascending[starts[abs(starts - (1 - share) * len(rows)).argmin()]]]
        return np.intersect1d(self._earlier(groups, late), rows), late

    def _earlier(self, groups: Coded | None, test: Array) -> Array:
        train = np.flatnonzero(self._are_before(test))
        return train if groups is None else train[~in_tested_group(groups, train, test)]

    def _folds(self, tests: list[Array], groups: Coded | None, *, may_skip: bool) -> Folds:
        earlier = partial(self._earlier, groups)
        pairs: list[tuple[TrainingRows, Array]] = []
        for test in map(np.sort, tests):
            if len(earlier(test)):
                pairs.append((earlier, test))  # found anew each time, or memory would be quadratic
            elif not may_skip:
                cause, remedy = "gap", "use a shorter gap or fewer folds"
                if groups is not None:
                    cause = "gap, or keeping its groups out,"
                    remedy += ", or to forecast series from their own past leave out groups"
                raise ValueError(
                    f"In fold {len(pairs)}, {cause} leaves no earlier row to train on; {remedy}."
                )
        if not pairs:
            raise ValueError("No time has an earlier row to train on; use a shorter gap.")
        return Folds(len(self.times), pairs)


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


def _as_duration(name: str, given: Duration, is_dated: bool) -> float | np.timedelta64:
    if isinstance(given, (datetime.timedelta, np.timedelta64)):
        duration = np.timedelta64(given) if isinstance(given, datetime.timedelta) else given
        if is_dated and duration.astype(np.int64) >= 0:  # NaT is the most negative
            return duration
    elif isinstance(given, numbers.Real) and (given == 0 or (given > 0 and not is_dated)):
        return int(given) if isinstance(given, numbers.Integral) else float(given)
    wanted = "a duration, as in datetime.timedelta(days=7)" if is_dated else "a number"
    months = " For months, pass time as datetime64[M] and a numpy.timedelta64(12, 'M')."
    raise ArgumentError(
        f"{name} is in the units of time, so it must be {wanted}, of zero or more; "
        f"not {given!r}.{months if is_dated else ''}"
    )
