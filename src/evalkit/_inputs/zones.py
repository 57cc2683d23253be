"""Columns of times that have a zone. numpy has none, and each library drops it in its own way."""

import datetime
import importlib

import numpy as np

from .._base.typing import Array, Data
from .containers import arrow_column, in_plain_layout, is_from


def has_zone(dtype: Data) -> bool:
    """Whether a type of pandas, polars or Arrow is that of zoned times."""
    return (getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)) is not None


def without_zone(data: Data, *, is_local: bool = False) -> Data:
    """Zoned times in UTC, or as the local clock shows them. Anything else as it is."""
    if (column := arrow_column(data)) is not None:
        own = column.type
        own = own.value_type if str(own).startswith(("dictionary", "run_end")) else own
        if not has_zone(own) or column.null_count:
            return data
        column = in_plain_layout(column).cast(own)  # which numpy reads in UTC
        compute = importlib.import_module("pyarrow.compute")
        return compute.local_timestamp(column) if is_local else column
    if has_zone(getattr(data, "dtype", None)):
        if is_from(data, "polars", "Series"):
            return data.dt.replace_time_zone(None) if is_local else data
        times = data.dt if hasattr(data, "dt") else data
        return times.tz_localize(None) if is_local else times.tz_convert(None)
    is_column = isinstance(data, (list, tuple)) or getattr(data, "ndim", 0) == 1
    if is_local and is_column and len(data) and all(map(_is_zoned, data)):
        return np.array([moment.replace(tzinfo=None) for moment in data], "M8[us]")
    return data


def _is_zoned(value: object) -> bool:
    return isinstance(value, datetime.datetime) and value.tzinfo is not None


def zoned_keys(column: Data) -> Array:
    """A column of polars or Arrow as datetimes in its zone, or in UTC if those are too coarse."""
    in_utc = np.asarray(column)
    if (in_utc != in_utc.astype("M8[us]")).any():
        return in_utc
    moments = column.to_list() if is_from(column, "polars", "Series") else column.to_pylist()
    return np.fromiter(moments, object, len(moments))
