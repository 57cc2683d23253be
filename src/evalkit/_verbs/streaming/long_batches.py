"""Batches of a long table. A query may go on in any later batch, so its rows are kept.

Only those can matter that have a grade or may yet be among the query's first K.
"""

from collections.abc import Sequence

import numpy as np

from ..._base.typing import Array
from ..._core.query_order import contenders, ranked_order, run_starts, tie_starts
from ..._engine.computing import task_of
from ..._engine.ranking import depth_of
from ..._inputs.labels import Coded, starts_run
from ..._inputs.long_columns import deviations
from ..._reading.gathering import facts_of
from ..._reading.interpret import interpret
from ..._reading.tasks import DEFAULT_DEPTH
from .batch import Batch
from .kept_rows import Table, join, owned
from .settings import Settings


def check_long_batch(batch: Batch, settings: Settings) -> None:
    """Raise now for a grade that a metric refuses. A query may yet get a relevant item."""
    options, demands, seen = settings.options, settings.demands, batch.observations
    problem = interpret(options, facts_of(seen, options, demands), demands)
    task = task_of(problem, seen)
    for key, metric in settings.metrics.items():
        if metric._plan is not None and metric._options.get("empty") != "raise":
            metric._plan.reduce(task.rows(key))


def long_table_of(batch: Batch, queries: Coded, settings: Settings) -> Table:
    """What is kept of a batch, with each query's weight and keys in all its rows again."""
    seen, weights = batch.observations, batch.observations.weights.as_given()
    groups, clusters = (
        keys and Coded(keys.classes, owned(keys).codes.take(queries.codes))
        for keys in (batch.groups, batch.clusters)
    )
    weight = None if weights is None else weights.take(queries.codes)
    columns = seen.true.numbers, seen.predicted.numbers
    return merge_long([Table(*columns, groups, clusters, weight, None, owned(queries))], settings)


def merge_long(tables: Sequence[Table], settings: Settings) -> Table:
    """A copy of the rows that can still matter, in their order."""
    table = join(tables)
    queries, grades, scores = table.queries, table.true, table.predicted
    assert queries is not None
    assert isinstance(grades, np.ndarray)
    assert isinstance(scores, np.ndarray)
    depth = depth_of(settings.metrics.values()) if settings.metrics else DEFAULT_DEPTH
    if depth is None:
        return table.take(np.arange(table.size))
    is_kept = grades != 0
    is_kept[_leading(queries, scores, depth)] = True
    # The default metrics go by the longest query, and a query with nothing in it still counts.
    n_kept = np.bincount(queries.codes[is_kept], minlength=len(queries.classes))
    is_kept |= (n_kept < depth).take(queries.codes)
    # A query whose batches disagree on its weight or keys stays whole, for `result` to refuse.
    keys = (keys.codes for keys in (table.groups, table.clusters) if keys is not None)
    for column in [*keys, *([] if table.weight is None else [table.weight])]:
        if (differs := deviations(queries, column)[1]).any():
            is_kept |= np.isin(queries.codes, queries.codes[differs])
    return table.take(np.flatnonzero(is_kept))


def _leading(queries: Coded, scores: Array, depth: int) -> Array:
    """The rows that fewer than `depth` others of their query outscore."""
    rows = contenders(queries, scores, depth)
    rows = rows.take(ranked_order(queries.codes.take(rows), scores.take(rows)))
    codes = queries.codes.take(rows)
    n_above = run_starts(tie_starts(codes, scores.take(rows))) - run_starts(starts_run(codes))
    return rows[n_above < depth]
