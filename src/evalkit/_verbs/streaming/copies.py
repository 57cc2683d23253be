"""A batch's rows as a table that owns its data, and a table as observations again."""

import copy
from collections.abc import Mapping, Set

import numpy as np

from ..._base.typing import Array, Data
from ..._engine.elements import Elements
from ..._inputs.boxes import ImageBoxes
from ..._inputs.groups import one_per_query
from ..._inputs.indicators import Indicators, canonical_csr
from ..._inputs.labels import Coded, encode
from ..._inputs.numbers import checked_range
from ..._inputs.pairing import NAMES
from ..._inputs.ragged import as_rows, flatten
from ..._inputs.tied_lists import TiedList
from ..._inputs.weights import UNWEIGHTED, Weights, as_weights
from ..._reading.arguments import Argument, CodedArgument
from ..._reading.observations import Observations
from ..._reading.problem import Problem
from .batch import Batch
from .kept_rows import KeptColumn, KeptRows, SparseRows, owned


def table_of(batch: Batch, problem: Problem | None) -> KeptRows:
    """Copy a batch's rows. Without a settled reading, they keep the form that they came in."""
    true, predicted = batch.observations.true, batch.observations.predicted
    columns: tuple[KeptColumn, KeptColumn]
    if problem is None or not problem.is_settled or problem.has_lists or problem.task == "ranking":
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


def composite_table_of(batch: Batch, problem: Problem) -> KeptRows:
    """The same with the boxes, which are copies already, or with the digests of the elements."""
    contents = batch.observations.contents
    if not isinstance(contents, ImageBoxes):
        contents = Elements(problem, batch.observations).digests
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
