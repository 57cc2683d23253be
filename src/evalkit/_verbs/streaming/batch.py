"""One batch of the caller's data: paired and checked, copied into a table, and read back from one.

A long table's query may go on in any later batch, so its rows are kept. Only those can matter that
have a grade or may yet be among the query's first K.
"""

import copy
import numbers
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array, Data, Label
from ..._core.query_order import contenders, ranked_order, run_starts, tie_starts
from ..._engine.computing import task_of
from ..._engine.elements import Elements
from ..._engine.ranking import depth_of
from ..._inputs.boxes import ImageBoxes
from ..._inputs.classes import codes_among
from ..._inputs.column_names import in_order_of
from ..._inputs.containers import column_names, to_numpy
from ..._inputs.groups import as_groups, coarsest_column, deviations, one_per_query
from ..._inputs.indicators import Indicators, OneHot, canonical_csr, holds_collections
from ..._inputs.labels import Coded, encode, in_sorted_order, starts_run
from ..._inputs.numbers import checked_range
from ..._inputs.pairing import NAMES
from ..._inputs.queries import align_by_key
from ..._inputs.ragged import as_rows, flatten
from ..._inputs.tied_lists import TiedList
from ..._inputs.weights import UNWEIGHTED, Weights, as_weights, check_length
from ..._reading.arguments import Argument, CodedArgument
from ..._reading.composite import refuse_query
from ..._reading.conventions import observe_by_convention
from ..._reading.facts import Facts
from ..._reading.gathering import facts_of, shapes_of
from ..._reading.interpret import interpret
from ..._reading.observations import Observations, observe
from ..._reading.observing_composite import observe_composite
from ..._reading.problem import Problem
from ..._reading.tasks import DEFAULT_DEPTH
from .kept_rows import KeptColumn, KeptRows, SparseRows, join, owned
from .settings import Settings
from .side_columns import SideColumns

_OF_LISTS = ("ranking", "graded")  # the tasks in which a row may be a list of any length


class Arguments(NamedTuple):
    """What `update` was called with."""

    y_true: Data
    y_pred: Data
    sample_weight: Data
    by: Data
    clusters: Data
    query: Data = None
    ids: Data = None


class BatchIds(NamedTuple):
    """The names of the ids' columns, and the ids of the rows that are kept and that are ignored."""

    names: list[str]
    kept: Array
    ignored: Array


class Batch(NamedTuple):
    """A batch that has been read. Its groups are in sorted order, which every store shares."""

    observations: Observations
    groups: Coded | None = None
    clusters: Coded | None = None
    by_names: list[str] | None = None
    query_names: list[str] | None = None
    facts: Facts | None = None  # of composite rows, which show them as they are read
    cluster_names: list[str] | None = None
    ids: BatchIds | None = None


def is_empty(given: Arguments) -> bool:
    """Whether there are no rows. The other arguments must then have none either."""
    if given.y_true is None:  # graded rows
        return is_empty(given._replace(y_true=given.y_pred)) if given.y_pred is not None else False
    if _length(given.y_true) != 0:
        return False
    for name, other in (("y_pred", given.y_pred), ("sample_weight", given.sample_weight)):
        if other is not None:
            check_length("y_true", 0, name, _length(other) or 0)
    return given.y_pred is not None


def _length(data: Data) -> int | None:
    if shape := getattr(data, "shape", None):
        return int(shape[0])
    return len(data) if hasattr(data, "__len__") and shape is None else None


def unsqueezed(given: Arguments, before: Facts | None) -> Arguments:
    """A batch of one row that has lost its first axis, as `squeeze()` leaves it, with that axis."""
    if given.y_true is None and given.y_pred is not None:  # graded rows
        return unsqueezed(given._replace(y_true=given.y_pred), before)._replace(y_true=None)
    is_one_row = _is_single(given.y_true, before)
    if before is not None and (width := before.truth.width or len(before.one_hot_classes or ())):
        shape = getattr(given.y_true, "shape", None)
        is_one_row = shape == (width,) and given.y_true.dtype != object
    if not is_one_row:
        return _with_prediction_as_row(given, before)
    y_true, y_pred = (
        _as_row(side) if _is_single(side, before) or _length(side) != 1 else side
        for side in given[:2]
    )
    others = (_as_row(side) if _is_single(side, before) else side for side in given[2:])
    return Arguments(y_true, y_pred, *others)


def _with_prediction_as_row(given: Arguments, before: Facts | None) -> Arguments:
    """A loop may squeeze the model's output alone."""
    shape = getattr(given.y_pred, "shape", None)
    if shape is None or len(shape) > 1 or _length(given.y_true) != 1:
        return given
    width = before.prediction.width if before and before.prediction else 0
    is_squeezed = not shape or (width > 1 and shape[0] == width)
    return given._replace(y_pred=_as_row(given.y_pred)) if is_squeezed else given


def _is_single(value: Data, before: Facts | None) -> bool:
    """Whether it is one label or number, and no container of them."""
    if type(value) is str:  # to begin with, more likely the name of a column than a label
        return before is not None
    shape = getattr(value, "shape", None)
    return isinstance(value, numbers.Number) if shape is None else bool(shape == ())


def _as_row(value: Data) -> Data:
    if hasattr(value, "reshape"):
        return value.reshape(1, *value.shape)
    return [value if np.ndim(value) == 0 else to_numpy(value, "y_pred")]


def in_first_order(given: Arguments, before: Facts | None, settings: Settings) -> Arguments:
    """A batch with its named columns in the order of the earlier batches'."""
    if before is None or before.prediction is None or before.prediction.columns is None:
        return given
    if settings.options.has_first_rules or column_names(given.y_pred) is None:
        return given
    y_true = in_order_of(before.truth.columns, given.y_true)
    y_pred = in_order_of(before.prediction.columns, given.y_pred)
    return given._replace(y_true=y_true, y_pred=y_pred)


def read_batch(
    given: Arguments, settings: Settings, before: SideColumns, shown: Facts | None = None
) -> Batch:
    """Pair the arguments. Columns of keys that are named as before go in that order."""
    options = settings.options
    query_names = facts = None
    if options.is_composite:
        refuse_query(options, given.query)
        observations, facts = observe_composite(
            *given[:3], options, settings.demands, is_batch=True, before=shown
        )
    elif given.query is None:
        observations = observe_by_convention(
            given[:3], options, settings.demands, is_batch=True, before=shown
        )
    else:
        observations = observe(*given[:3], options, is_batch=True)
    if given.query is not None and observations.n_rows:
        query_names, queries = observations.read_queries(given.query, before.query)
        observations = observations.by_query(queries)
    true, predicted = observations.true, observations.predicted
    are_queries = true.container == "keyed" or settings.is_ranking
    observations.check_pairing(are_queries=are_queries)
    ids = None if given.ids is None else _read_ids(given.ids, observations, are_queries, before)
    if not observations.n_rows:
        return Batch(observations, ids=ids)
    names = groups = clusters = cluster_names = None
    if given.by is not None:
        names, groups = observations.groups(
            given.by, "by", are_queries=are_queries, order=before.by
        )
        groups = in_sorted_order(groups)
    if given.clusters is not None:
        cluster_names, clusters = observations.groups(
            given.clusters, "clusters", are_queries=are_queries, order=before.cluster_columns
        )
        if not options.has_first_rules:
            coarsest_column(clusters, is_batch=True)  # to refuse columns that cross already
    is_keyed = "keyed" in (true.container, predicted.container)
    if is_keyed and (settings.is_ranking or not settings.metrics):
        actual, ranked, _ = align_by_key(true.given, predicted.given, None)
        observations.true = Argument(actual, true.name)
        observations.predicted = Argument(ranked, predicted.name)
    return Batch(observations, groups, clusters, names, query_names, facts, cluster_names, ids)


def _read_ids(ids: Data, seen: Observations, are_queries: bool, before: SideColumns) -> BatchIds:
    are_queries &= seen.queries is None
    n_given = seen.n_given if seen.n_rows else seen.n_ignored
    ids = _with_whole_columns(ids, n_given)
    names, (classes, codes) = as_groups(
        ids, "ids", seen.beside, n_given, are_queries=are_queries, order=before.ids
    )
    distinct = np.fromiter(classes, object, len(classes))
    if set(map(type, classes)) == {int}:
        with suppress(OverflowError):
            distinct = distinct.astype(np.int64)
    values = distinct.take(codes)
    if seen.kept is None:
        return BatchIds(names, values, values[:0])
    return BatchIds(names, values[seen.kept], np.delete(values, seen.kept))


def _with_whole_columns(ids: Data, n_rows: int) -> Data:
    """Beside a column of ids, one value such as the epoch stands for every row."""
    parts = list(ids.values()) if isinstance(ids, dict) else ids
    if not isinstance(parts, (list, tuple)):
        return ids
    ends = *parts[:1], *parts[-1:]  # it may be a long list of ids
    if not any(holds_collections([own]) and len(own) == n_rows for own in ends):
        return ids
    columns = [np.full(n_rows, own) if np.isscalar(own) else own for own in parts]
    return dict(zip(ids, columns)) if isinstance(ids, dict) else columns


def facts_of_batch(batch: Batch, settings: Settings) -> Facts:
    """What the batch shows. The default set is chosen at the end, from all the rows."""
    if batch.facts is not None:
        return batch.facts
    if not settings.metrics and batch.observations.queries is None:
        return shapes_of(batch.observations)
    return facts_of(batch.observations, settings.options, settings.demands, is_complete=False)


def side_columns_of(batch: Batch, settings: Settings) -> SideColumns:
    observations = batch.observations
    return SideColumns(
        batch.by_names,
        batch.clusters is not None,
        settings.design is not None and observations.is_weighted,
        None if batch.groups is None else batch.groups.classes[0],
        None if batch.clusters is None else batch.clusters.classes[0],
        _listed_label(observations) if settings.demands.labels else None,
        batch.query_names,
        None if observations.queries is None else observations.queries.classes[0],
        batch.cluster_names,
        batch.ids and batch.ids.names,
        batch.ids and batch.ids.kept.item(0),
    )


def _listed_label(observations: Observations) -> Label | None:
    """One label from the lists of the truth or the prediction, if they are lists."""
    for side in (observations.true, observations.predicted):
        if side.container in ("nested", "ragged", "sets"):
            rows = (row for row in as_rows(side.given, side.name) if _length(row))
            if (first := next(rows, None)) is not None:
                label: Label = flatten([first], side.name).items.item(0)
                return label
    return None


def check_long_batch(batch: Batch, settings: Settings) -> None:
    """Raise now for a grade that a metric refuses. A query may yet get a relevant item."""
    options, demands, seen = settings.options, settings.demands, batch.observations
    facts = facts_of(seen, options, demands, is_complete=not demands.grades)
    problem = interpret(options, facts, demands)
    task = task_of(problem, seen)
    for key, metric in settings.metrics.items():
        if metric._plan is not None and metric._options.get("empty") != "raise":
            metric._plan.reduce(task.rows(key))


def long_table_of(batch: Batch, queries: Coded) -> KeptRows:
    """A batch, not yet copied, with each query's weight and keys in all its rows again."""
    seen, weights = batch.observations, batch.observations.weights.as_given()
    groups, clusters = (
        keys and Coded(keys.classes, owned(keys).codes.take(queries.codes))
        for keys in (batch.groups, batch.clusters)
    )
    weight = None if weights is None else weights.take(queries.codes)
    columns = seen.true.numbers, seen.predicted.numbers
    return KeptRows(*columns, groups, clusters, weight, None, owned(queries))


def merge_long(tables: Sequence[KeptRows], settings: Settings) -> KeptRows:
    """A copy of the rows that can still matter, in their order."""
    table = join(tables)
    queries, grades, scores = table.queries, table.true, table.predicted
    assert queries is not None
    assert isinstance(grades, np.ndarray)
    assert isinstance(scores, np.ndarray)
    depth: int | None = None  # every sample of a graded question counts
    if not settings.demands.grades:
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


def table_of(batch: Batch, problem: Problem | None) -> KeptRows:
    """Copy a batch's rows. Without a settled reading, they keep the form that they came in."""
    true, predicted = batch.observations.true, batch.observations.predicted
    columns: tuple[KeptColumn, KeptColumn]
    if problem is None or not problem.is_settled or problem.has_lists or problem.task in _OF_LISTS:
        columns = _as_given(true), _as_given(predicted)
    elif problem.has_one_label:
        columns = owned(true.coded), _as_values(predicted)
    elif problem.task == "multilabel":
        # Beside a dense prediction, a dense truth takes no more room than the batch did.
        is_sparse_batch = true.container == predicted.container == "sparse"
        columns = _as_marks(true, is_sparse_batch), _as_values(predicted)
    else:
        columns = _as_values(true), _as_values(predicted)
    groups, clusters = (coded and owned(coded) for coded in (batch.groups, batch.clusters))
    return KeptRows(*columns, groups, clusters, batch.observations.weights.as_given())


def with_soft_truth(batch: Batch) -> Batch:
    """A batch of one-hot rows, for a reading that other batches have made soft."""
    seen = batch.observations
    if seen.one_hot_classes is None:
        return batch
    true = Argument(one_hot_rows(seen.true.coded, seen.one_hot_classes), seen.true.name)
    return batch._replace(observations=replace(seen, true=true, one_hot_classes=None))


def one_hot_rows(true: KeptColumn, classes: list[Label]) -> Array:
    """Labels as the matrix that they were read from."""
    assert isinstance(true, Coded)
    codes = codes_among(true, classes, NAMES[0])
    return OneHot(codes, len(codes), len(classes)).dense(slice(None))


def composite_table_of(batch: Batch, problem: Problem) -> KeptRows:
    """The same with the boxes, which are copies already, or with the digests of the elements."""
    contents = batch.observations.contents
    if not isinstance(contents, ImageBoxes):
        task = task_of(problem, batch.observations)
        assert isinstance(task, Elements)
        task.check_batch()
        contents = task.digests
    return table_of(batch, problem)._replace(contents=contents)


def _as_marks(true: Argument, stays_sparse: bool) -> KeptColumn:
    if stays_sparse:
        return _as_values(true)
    assert isinstance(true.targets, Indicators)
    return true.targets.dense(slice(None)).view(np.int8)


def _as_values(side: Argument) -> KeptColumn:
    if side.container == "sparse":
        csr = canonical_csr(side.given, side.name)
        return SparseRows(csr.indptr.copy(), csr.indices.copy(), csr.data.copy(), csr.shape[1])
    if isinstance(side, CodedArgument) or not (side.is_numeric or side.width):
        return owned(side.coded)
    if side.name == NAMES[0]:
        checked_range(side.numbers, side.name)
    else:
        _ = side.span  # refuses NaN
    return side.numbers.copy()


def _as_given(side: Argument) -> KeptColumn:
    is_text_matrix = side.container == "array" and side.width and not side.is_numeric
    if side.container in ("array", "sparse") and not is_text_matrix:
        return _as_values(side)
    rows = as_rows(side.given, side.name)
    flat = flatten(rows, side.name)
    if len(flat.items):
        encode(flat.items, side.name, fractions=True, lengths=flat.lengths)  # refuses bad items
    return np.fromiter(map(_copied_row, rows), object, len(rows))


def _copied_row(row: Data) -> Data:
    if isinstance(row, (Set, Mapping, TiedList)):
        return copy.copy(row)
    return row.tolist() if hasattr(row, "tolist") else list(row)


def batch_of(table: KeptRows, *, may_weigh_nothing: bool = False) -> Batch:
    """Kept rows, to be read like any others."""
    true, predicted = map(_as_argument, table[:2], NAMES)
    weights = UNWEIGHTED
    if table.weight is not None:
        weights = as_weights(table.weight, may_be_zero=may_weigh_nothing)
    elif table.counts is not None:
        counts: Array = table.counts.astype(np.float64)
        weights = Weights(counts, has_zero=not counts.all(), are_counts=True)
    observations = Observations(
        true, predicted, weights, table.size, counts=table.counts, contents=table.contents
    )
    if (queries := table.queries) is None:
        return Batch(observations, table.groups, table.clusters)
    groups, clusters = (
        keys and Coded(keys.classes, one_per_query(queries, keys.codes, name))
        for keys, name in ((table.groups, "by"), (table.clusters, "clusters"))
    )
    return Batch(observations.by_query(queries), groups, clusters)


def _as_argument(column: KeptColumn, name: str) -> Argument:
    if isinstance(column, Coded):
        return CodedArgument(column, name)
    if isinstance(column, SparseRows):
        return Argument(column.matrix(), name)
    return Argument(column.tolist() if column.dtype == object else column, name)
