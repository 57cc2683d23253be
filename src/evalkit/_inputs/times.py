"""A column of times, as numbers or numpy dates, whose order can be trusted."""

import datetime
import re

import numpy as np

from .._base.messages import Advice, say
from .._base.typing import Array, Data
from .containers import as_column, ordered_categories
from .errors import refuse_column_name, reject
from .labels import decode, encode, recode
from .numbers import checked_range, is_real_type, to_numeric


def as_times(data: Data, name: str) -> Array:
    """Numbers, durations, or dates in UTC. Text must be ISO 8601, as any other is ambiguous."""
    refuse_column_name(data, name)
    values = as_column(without_zone(data), name)
    if values.dtype.kind in "mM":
        if (is_missing := np.isnat(values)).any():
            reject(name, values, is_missing, "a missing value", "fill it in")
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
    if getattr(getattr(data, "dtype", None), "tz", None) is not None:
        local = (data.dt if hasattr(data, "dt") else data).tz_localize(None)
    elif getattr(getattr(data, "dtype", None), "time_zone", None) is not None:
        local = data.dt.replace_time_zone(None)
    else:
        return data
    times = np.asarray(local)
    hours = times - times.astype("datetime64[D]")
    return local if (hours == hours[:1]).all() else data


def without_zone(data: Data) -> Data:
    """A pandas column that has a time zone, as UTC, which numpy holds without an object a row."""
    if getattr(getattr(data, "dtype", None), "tz", None) is None:
        return data
    return (data.dt if hasattr(data, "dt") else data).tz_convert(None)


def as_moment(value: object) -> np.datetime64 | np.timedelta64:
    """A date, period, duration or ISO text as numpy's, and NaT for anything else."""
    if isinstance(value, datetime.timedelta):
        return np.timedelta64(value, "us")
    if isinstance(value, str):
        text = value.strip()
        try:
            is_month = re.fullmatch(r"\d{4}-\d\d", text)
            value = datetime.datetime.fromisoformat(f"{text}-01" if is_month else text)
        except ValueError:
            value = None
    value = getattr(value, "start_time", value)
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(value if isinstance(value, datetime.date) else "NaT", "us")
