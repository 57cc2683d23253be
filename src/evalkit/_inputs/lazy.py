"""Dask collections, which compute again each time that they are read."""

import sys
from collections.abc import Iterator, Mapping

from .._base.typing import Data
from .containers import is_from
from .lazy_order import is_frame, require_one_order

_MOST_COLUMNS = 100  # a longer list holds rows


def is_lazy(data: Data) -> bool:
    """Whether `data` is a Dask collection, or a dict or list of columns that has one."""
    if "dask" not in sys.modules:
        return False
    if isinstance(data, (Mapping, list, tuple)) and len(data) <= _MOST_COLUMNS:
        columns = data.values() if isinstance(data, Mapping) else data
        return any(map(_is_collection, columns))
    return _is_collection(data)


def _is_collection(data: Data) -> bool:
    if not hasattr(type(data), "__dask_graph__"):
        return False
    # An xarray object has the method whether or not Dask holds its values.
    return not is_from(data, "xarray", "DataArray", "Dataset") or bool(data.chunks)


def has_lazy(*arguments: Data) -> bool:
    """Whether any of them comes from Dask."""
    return "dask" in sys.modules and any(map(is_lazy, arguments))


def computed(*arguments: Data) -> tuple[Data, ...]:
    """Arguments of the same rows, in memory. Those from Dask come from one graph, sharing reads."""
    if "dask" not in sys.modules or not any(are_lazy := list(map(is_lazy, arguments))):
        return arguments
    dask, columns = sys.modules["dask"], list(_columns(arguments))
    lazy = [argument for argument, is_one in zip(arguments, are_lazy) if is_one]
    is_reordered = require_one_order([(_described(column), column) for column in columns])
    # To read fewer columns, Dask may give each frame a shuffle, and so an order, of its own.
    if is_reordered and sum(map(is_frame, columns)) > 1:
        lazy = list(map(_unoptimised, lazy))
    results = iter(dask.compute(*lazy))
    return tuple(next(results) if is_one else given for given, is_one in zip(arguments, are_lazy))


def _columns(arguments: tuple[Data, ...]) -> Iterator[Data]:
    for given in arguments:
        if isinstance(given, (Mapping, list, tuple)) and is_lazy(given):
            yield from given.values() if isinstance(given, Mapping) else given
        elif given is not None:
            yield given


def _described(column: Data) -> str:
    if not _is_collection(column):
        return "an argument in memory"
    if is_frame(column) and column.ndim == 1 and column.name is not None:
        return f"the Dask column {column.name!r}"
    return f"a Dask {type(column).__name__}"


def _unoptimised(data: Data) -> Data:
    """The same data, with each query turned into tasks as it stands."""
    if isinstance(data, Mapping):
        return {key: _unoptimised(column) for key, column in data.items()}
    if isinstance(data, (list, tuple)):
        return list(map(_unoptimised, data))
    parts = data.to_delayed(optimize_graph=False)
    return sys.modules["dask.dataframe"].from_delayed(parts, meta=data._meta, verify_meta=False)
