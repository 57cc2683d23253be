"""Dask collections: computing them once, and whether their rows can be paired by position.

After a merge, a shuffle, a sort or a grouping, rows stand in the order in which their pieces
arrived. Only columns that come from the very same such steps, in one computation, share it.
"""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._base.messages import AmbiguousInputError
from .._base.typing import Data
from .containers import is_from

_MOST_COLUMNS = 100  # a longer list holds rows

REMEDY = (
    "Make them all columns of one dataframe, and pass those; or call .persist() on the dataframe "
    "first and take them all from the result, whose rows then keep their order."
)
# The steps of a query that keep the order, with their subclasses, by their module in
# dask.dataframe.dask_expr. A step that Dask renames or adds is refused until it is listed here.
_KEEP_ORDER = {
    "_expr": {
        "Blockwise",  # any step that works on each partition by itself
        "Head",
        "MapOverlapAlign",
        "Partitions",
        "ResolveOverlappingDivisions",
        "ReverseDataFrame",
        "Tail",
    },
    "_concat": {"Concat"},
    "_cumulative": {"CumulativeAggregations"},
    "_groupby": {"GroupByCumulative"},
    "_repartition": {"Repartition"},
    "_rolling": {"RollingReduction"},
    "io.io": {"IO"},
}
_DRAWING = {"_expr": {"Sample"}}  # by partition, but in a random order
# These shuffle unless the divisions are known, or there is one partition.
_ALIGNING = {"_expr": {"MaybeAlignPartitions"}}
_BY_PARTITION = {"_expr": {"Blockwise", "MaybeAlignPartitions"}}
_FROM_DELAYED = {"_expr": {"DelayedsExpr", "_DelayedExpr"}}
_FROM_GRAPH = {"io.io": {"FromGraph"}}
# An array or a delayed value keeps no query, and only the names of its tasks tell of one.
_SHUFFLE_TASK = re.compile(r"(disk|simple|task|p2p)shuffle|hashjoinp2p|broadcastjoin")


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


def is_frame(column: Data) -> bool:
    """Whether it is a Dask dataframe, or a column of one."""
    return hasattr(type(column), "divisions")


def require_one_order(columns: Sequence[tuple[str, Data]]) -> bool:
    """Refuse columns whose rows may not stand in one order. Tell whether some step reorders all."""
    found = [(name, _reorderings(column)) for name, column in columns]
    name, steps = max(found, key=lambda named: len(named[1]))
    for other, its_steps in found:
        if odd := sorted(steps[key] for key in steps.keys() - its_steps.keys()):
            raise AmbiguousInputError(
                f"The rows of {name} cannot be paired by position with those of {other}: only the "
                f"first come from Dask's {odd[0]}, and after a merge, a shuffle, a sort or a "
                f"grouping, rows have no fixed order. {REMEDY}"
            )
    return bool(steps)


def share_steps(queries: Sequence[Any]) -> bool:
    """Whether optimised queries still share the steps that reorder them.

    To read fewer columns, Dask may give each query a merge of its own, with an order of its own.
    """
    return len({frozenset(dict(_in_query(query))) for query in queries}) < 2


def _reorderings(column: Data) -> dict[str, str]:
    """The kind of each step that may have reordered the rows, by a name that identifies it."""
    if is_frame(column):
        return dict(_in_query(column.expr))
    graph = column.__dask_graph__() if hasattr(type(column), "__dask_graph__") else None
    return dict(_in_graph(graph)) if graph else {}


def _in_query(query: Any) -> Iterator[tuple[str, str]]:
    waiting, seen = [query], set()
    while waiting:
        if (step := waiting.pop())._name in seen:
            continue
        seen.add(step._name)
        if _is_among(step, _FROM_DELAYED):
            yield from _reorderings(step.operands[0]).items()  # a shuffle feeds every partition
        elif _is_among(step, _FROM_GRAPH):
            yield from _in_graph(step._layer())
        elif _keeps_order(step):
            waiting += _sources_of_rows(step)
        else:
            yield step._name, type(step).__name__


def _keeps_order(step: Any) -> bool:
    if _is_among(step, _ALIGNING):
        return bool(step.known_divisions or step.npartitions == 1)
    return _is_among(step, _KEEP_ORDER) and not _is_among(step, _DRAWING)


def _is_among(step: Any, listed: dict[str, set[str]]) -> bool:
    return any(
        base.__name__ in listed.get(base.__module__.removeprefix("dask.dataframe.dask_expr."), ())
        for base in type(step).__mro__
    )


def _sources_of_rows(step: Any) -> list[Any]:
    """The inputs of a step, but for those that each partition gets whole, such as a mean."""
    sources = step.dependencies()
    if len(sources) < 2 or not _is_among(step, _BY_PARTITION):
        return list(sources)
    first, *others = [source for source in sources if source.ndim] or sources
    return [first] + [
        source
        for source in others
        if source.npartitions > 1 or (source.ndim >= step.ndim and step.npartitions == 1)
    ]


def _in_graph(graph: Any) -> Iterator[tuple[str, str]]:
    for layer in getattr(graph, "layers", {"": graph}).values():
        # A query's tasks are always spelled out. Spelling out other layers would take time.
        if not getattr(layer, "is_materialized", lambda: True)():
            continue
        names = {key[0] if isinstance(key, tuple) else key: key for key in layer}
        for name, key in names.items():
            # What was persisted keeps its name, but is no task any longer.
            if (kind := _SHUFFLE_TASK.search(str(name))) and _is_task(layer[key]):
                yield name, kind[0]


def _is_task(entry: Any) -> bool:
    return callable(entry[0]) if type(entry) is tuple else hasattr(type(entry), "func")
