"""A column of times, as numbers or numpy dates, whose order can be trusted."""

import datetime
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .._base import blocks
from .._base.messages import Advice, say
from .._base.typing import Array, Data
from .containers import as_column, ordered_categories
from .dates import from_iso
from .errors import refuse_column_name, reject
from .labels import decode, distinct, encode, recode, starts_run
from .numbers import checked_range, is_real_type, to_numeric
from .zones import without_zone

# Months last 28 to 31 days and days 23 to 25 hours, and yet are evenly spaced.
_ALIKE = 1.15
_SLACK = 0.25  # of a step, for half months and for readings that come a little late
_SHORTEST_MONTH = 25  # in days, from one last working day to the next
# A week, two, four and a year, which nobody means as a count of working days.
_CALENDAR_SEASONS = (7, 14, 28, 364, 365)
_WEEKEND = [2, 3]  # day 0 was a Thursday
_NOT_A_TIME = -(2**63)  # NaT, as a count
_FEWEST_CYCLES = 3  # to tell a day or an hour that is always closed from one that is missing


def as_times(data: Data, name: str) -> Array:
    """Numbers, durations, or dates in UTC. Text must be ISO 8601, as any other is ambiguous."""
    refuse_column_name(data, name)
    values = as_column(without_zone(data), name)
    if values.dtype.kind in "mM":
        if as_ticks(values).min() == _NOT_A_TIME:
            reject(name, values, np.isnat(values), "a missing value", "fill it in")
        return values
    if (levels := ordered_categories(data)) is not None:
        return recode(encode(values, name, fractions=True), levels).astype(np.int64)
    if values.dtype.kind in "biuf" or is_real_type(type(values[0])):
        values = to_numeric(values, name)
        checked_range(values, name)
        return values
    coded = encode(values, name)
    moments = np.array([as_moment(value) for value in coded.classes])
    if (is_unread := np.isnat(moments)).any():
        remedy = say(
            "pass numbers, dates, or text such as 2024-01-31{}",
            Advice("; pandas.to_datetime reads others"),
        )
        reject(name, decode(coded), is_unread[coded.codes], "a value that is not a time", remedy)
    return moments[coded.codes]


def as_local_days(data: Data) -> Data:
    """Zoned times as the local clock shows them, if that is the same time of day for all.

    A day then stays a day across a change of daylight saving. Any other times stay as they are.
    """
    is_naive = isinstance(dtype := getattr(data, "dtype", None), np.dtype) and dtype.kind == "M"
    if is_naive or (local := without_zone(data, is_local=True)) is data:
        return data
    times = np.asarray(local)
    hours = times - times.astype("datetime64[D]")
    return local if (hours == hours[:1]).all() else data


def as_moment(value: object) -> np.datetime64 | np.timedelta64:
    """A date, period, duration or ISO text as numpy's, and NaT for anything else."""
    if isinstance(value, datetime.timedelta):
        return np.timedelta64(value, "us")
    if isinstance(value, str):
        value = from_iso(value.strip())
    value = getattr(value, "start_time", value)
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(value if isinstance(value, datetime.date) else "NaT", "us")


def as_ticks(times: Array) -> Array:
    """Dates and durations as counts of their unit, which numpy handles faster."""
    if times.dtype.kind not in "mM":
        return times
    return times.view(np.int64) if times.dtype.isnative else times.astype(np.int64)


def by_series(work: Callable[[slice, Array, Array], Array], lengths: Array) -> Array:
    """Work on series that lie end to end and are not empty, about a block of rows at a time.

    It gets the rows, and each series' start among them and length. Its last axis is the series.
    """
    ends = lengths.cumsum()
    starts, n_rows = ends - lengths, int(ends[-1])
    if n_rows <= blocks.SIZE:
        return work(slice(None), starts, lengths)

    def of_block(cut: tuple[int, int]) -> Array:
        some, first = slice(*cut), starts[cut[0]]
        return work(slice(first, ends[some][-1]), starts[some] - first, lengths[some])

    cuts = [*np.flatnonzero(starts_run(starts // blocks.SIZE)).tolist(), len(lengths)]
    return np.concatenate(blocks.map_items(of_block, [*pairwise(cuts)], n_rows), axis=-1)


def steps_between(times: Array, lengths: Array, season: int) -> Array | None:
    """The number of steps from each time to the next, or None if the times have no regular step.

    The series lie end to end, and the times of each rise. One that is evenly spaced has a step of
    its own, and the others have the step of all. Between two series the number is 1. If all are
    evenly spaced, the array is empty.
    """

    def extreme_gaps(rows: slice, starts: Array, sizes: Array) -> Array:
        own = _widened(times[rows])
        gaps = np.empty_like(own)
        np.subtract(own[1:], own[:-1], out=gaps[1:])
        gaps[starts] = gaps[starts + sizes - 1]
        return np.array([np.minimum.reduceat(gaps, starts), np.maximum.reduceat(gaps, starts)])

    lengths = lengths[lengths > 0]
    if not len(n_gaps := lengths[lengths > 1] - 1):
        return n_gaps
    shortest, longest = by_series(extreme_gaps, lengths)[:, lengths > 1]
    is_even = (longest <= _ALIKE * shortest) & (n_gaps > 1)
    if longest.max() <= _ALIKE * shortest.min() or is_even.all():
        return n_gaps[:0]
    is_within, steps = np.ones(len(times) - 1, bool), np.ones(len(times) - 1, np.int64)
    is_within[lengths[:-1].cumsum() - 1] = False
    if times.dtype.kind in "iuf":
        times = _as_spelled(times)
    is_dated = times.dtype.kind == "M"
    ticks = _ticks_of_dates(times, _gaps(times, is_within), season) if is_dated else times
    if ticks is None or (counted := _in_steps(_gaps(ticks, is_within))) is None:
        return None
    steps[is_within] = np.where(is_even.repeat(n_gaps), 1, counted)
    return steps


def _widened(times: Array) -> Array:
    return as_ticks(times).astype(np.float64 if times.dtype.kind == "f" else np.int64, copy=False)


def _gaps(times: Array, is_within: Array) -> Array:
    """Dates differ in their own unit."""
    gaps: Array = np.diff(_widened(times))[is_within]
    return gaps


def _in_steps(gaps: Array) -> Array | None:
    """Gaps as multiples of the shortest, which a stray time must not be taken for."""
    if not gaps.min() > 0:
        return None
    multiples = gaps / gaps[gaps <= (1 + _SLACK) * gaps.min()].mean()
    counts = np.rint(multiples)
    if abs(multiples - counts).max() > _SLACK:
        return None
    counts = np.minimum(counts, np.iinfo(np.int32).max).astype(np.int64)
    n_of_size = np.bincount(counts[counts <= len(counts) + 1000])
    return counts if 2 * n_of_size[1] >= n_of_size.max() else None


def _as_spelled(times: Array) -> Array:
    """Numbers that spell a date, such as 202401 and 20240131, on an even scale."""
    low, high = times.min(), times.max()
    if low < 18_000 or high > 22_001_231 or (times % 1).any():
        return times
    times = times.astype(np.int64)
    for base, per_year in ((10, 4), (100, 12), (100, 52)):
        year, part = np.divmod(times, base)
        last = per_year + (per_year == 52)
        if low >= 1800 * base and high < 2200 * base and part.min() > 0 and part.max() <= last:
            long_years = distinct(year[part > per_year])
            ticks: Array = year * per_year + part + long_years.searchsorted(year)
            return ticks
    year, month, day = times // 10_000, times // 100 % 100, times % 100
    if year.min() < 1800 or min(month.min(), day.min()) < 1 or month.max() > 12 or day.max() > 31:
        return times
    dates: Array = ((year - 1970) * 12 + month - 1).astype("M8[M]").astype("M8[D]") + (day - 1)
    return dates


def _ticks_of_dates(dates: Array, gaps: Array, season: int) -> Array | None:
    """Dates in months, or without the hours and the days of the week that never occur."""
    if np.datetime_data(dates.dtype)[0] in ("Y", "M", "W"):
        return dates
    day, shortest = int(np.datetime64(1, "D").astype(dates.dtype).astype(np.int64)), int(gaps.min())
    if shortest >= _SHORTEST_MONTH * day and (gaps % shortest).any():
        return dates.astype("M8[M]")
    tick = min(shortest, day)
    if not 0 < shortest < 7 * day or day % tick or (gaps % tick).any():
        return dates
    per_day = day // tick
    days, slots = np.divmod(dates.astype(np.int64) // tick, per_day)
    n_days, n_slots = int(days.max() - days.min()) + 1, per_day
    if season % per_day and n_days >= _FEWEST_CYCLES:
        open_slots = distinct(slots)
        if 6 * len(open_slots) <= 5 * per_day:  # closed for four hours or more
            # Hours that drift, as a clock's do in UTC, leave no way to count a day's steps.
            cells = distinct(days * per_day + slots)
            if len(cells) < 0.95 * len(open_slots) * starts_run(cells // per_day).sum():
                return None
            slots, n_slots = open_slots.searchsorted(slots), len(open_slots)
    if season / per_day not in _CALENDAR_SEASONS:
        days = _open_days(days, n_days)
    ticks: Array = days * n_slots + slots
    return ticks


def _open_days(days: Array, n_days: int) -> Array:
    weeks, weekday = np.divmod(days, 7)
    is_closed = np.bincount(weekday, minlength=7) == 0
    if n_days < 7 * _FEWEST_CYCLES:
        is_closed = np.isin(np.arange(7), _WEEKEND) & is_closed[_WEEKEND].all()
    n_open_by = np.cumsum(~is_closed)
    numbered: Array = weeks * n_open_by[-1] + n_open_by[weekday]
    return numbered
