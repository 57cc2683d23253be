"""Whether the rows of Dask collections can be paired by position.

After a merge, a shuffle, a sort or a grouping, rows stand in the order in which their pieces
arrived. Only columns that come from the very same such steps, in one computation, share it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from .._base.messages import AmbiguousInputError
from .._base.typing import Data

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
