"""Dask collections, which compute again each time that they are read."""

import sys
from collections.abc import Mapping

from .._typing import Data
from .containers import is_from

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


def computed(*arguments: Data) -> tuple[Data, ...]:
    """The arguments in memory. Those from Dask come from one graph, so they share its reads."""
    if "dask" not in sys.modules or not any(are_lazy := list(map(is_lazy, arguments))):
        return arguments
    lazy = [argument for argument, is_one in zip(arguments, are_lazy) if is_one]
    results = iter(sys.modules["dask"].compute(*lazy))
    return tuple(next(results) if is_one else given for given, is_one in zip(arguments, are_lazy))
