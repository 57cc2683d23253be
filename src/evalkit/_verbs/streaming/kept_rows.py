"""Rows that an accumulator keeps, and how equal ones become one with a weight."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array, Data, Label
from ..._core.counts import count_two_classes
from ..._core.digests import Digest
from ..._core.sorting import sort_counts
from ..._inputs.boxes import ImageBoxes, join_boxes
from ..._inputs.containers import as_column
from ..._inputs.labels import Coded, distinct, starts_run
from ..._inputs.numbers import to_numeric
from ..._inputs.weights import UNWEIGHTED, Weights

# By the numbers of true and predicted labels: which of the cells 2 * true + predicted exist, and
# their codes.
_SMALL_TABLES = {
    sizes: (cells, np.divmod(cells.astype(np.uint8), np.uint8(2)))
    for sizes in itertools.product((1, 2), repeat=2)
    for cells in [np.arange(4).reshape(2, 2)[: sizes[0], : sizes[1]].ravel()]
}
# Up to here, bincount's quick start outweighs its slower pass.
_FEW_ROWS = 1024


class SparseRows(NamedTuple):
    """The arrays of a sparse matrix in compressed rows."""

    starts: Array
    columns: Array
    values: Array
    width: int

    def matrix(self) -> Data:
        """As scipy's."""
        from scipy.sparse import csr_array

        shape = len(self.starts) - 1, self.width
        return csr_array((self.values, self.columns, self.starts), shape)

    def dicts(self) -> Array:
        """Each row as a dict of column to value, which for a query is of item to grade."""
        items, grades = (np.split(part, self.starts[1:-1]) for part in (self.columns, self.values))
        rows = (dict(zip(own.tolist(), graded.tolist())) for own, graded in zip(items, grades))
        return np.fromiter(rows, object, len(items))


# Coded labels, a sparse matrix, an array of numbers, or an array of each row's collection.
KeptColumn = Coded | SparseRows | Array


class KeptRows(NamedTuple):
    """Rows that the accumulator owns, column by column.

    `weight` is the caller's, and `counts` is how many rows each one stands for. None means ones.
    """

    true: KeptColumn
    predicted: KeptColumn
    groups: Coded | None = None
    clusters: Coded | None = None
    weight: Array | None = None
    counts: Array | None = None
    queries: Coded | None = None  # of a long table
    contents: list[Digest] | ImageBoxes | None = None  # of composite rows

    @property
    def size(self) -> int:
        return length_of_column(self.true)

    def take(self, rows: Array) -> "KeptRows":
        """Some of the rows. The digests of composite rows must have been joined."""
        keys = self.groups, self.clusters, self.queries
        groups, clusters, queries = (c and Coded(c.classes, c.codes[rows]) for c in keys)
        weight, counts = (None if c is None else c[rows] for c in (self.weight, self.counts))
        true, predicted = _take(self.true, rows), _take(self.predicted, rows)
        contents = self.contents
        if isinstance(contents, ImageBoxes):
            contents = ImageBoxes(*(boxes.of_images(rows) for boxes in contents))
        elif contents is not None:
            (digest,) = contents
            contents = [digest.of_rows(rows)]
        return KeptRows(true, predicted, groups, clusters, weight, counts, queries, contents)


def length_of_column(column: KeptColumn) -> int:
    if isinstance(column, SparseRows):
        return len(column.starts) - 1
    return len(column.codes if isinstance(column, Coded) else column)


def _take(column: KeptColumn, rows: Array) -> KeptColumn:
    if isinstance(column, Coded):
        return Coded(column.classes, column.codes[rows])
    if isinstance(column, SparseRows):
        taken = column.matrix()[rows]
        return SparseRows(taken.indptr, taken.indices, taken.data, column.width)
    return column[rows]


def owned(column: Coded) -> Coded:
    """With codes that are narrow, and are not the caller's array."""
    return Coded(column.classes, column.codes.astype(np.min_scalar_type(len(column.classes))))


def join(tables: Sequence[KeptRows]) -> KeptRows:
    """All the rows, in order."""
    if len(tables) == 1:
        return tables[0]
    true = _join_column([table.true for table in tables])
    predicted = _join_column([table.predicted for table in tables])
    groups = _join_keys([table.groups for table in tables])
    clusters = _join_keys([table.clusters for table in tables])
    count = weight = None
    if any(table.counts is not None for table in tables):
        count = np.concatenate([_or_ones(t.counts, t) for t in tables], dtype=np.int64)
    if any(table.weight is not None for table in tables):
        weight = np.concatenate([amounts(table) for table in tables], dtype=np.float64)
    queries, contents = _join_keys([table.queries for table in tables]), _join_contents(tables)
    return KeptRows(true, predicted, groups, clusters, weight, count, queries, contents)


def _join_contents(tables: Sequence[KeptRows]) -> list[Digest] | ImageBoxes | None:
    contents = [table.contents for table in tables]
    if images := [own for own in contents if isinstance(own, ImageBoxes)]:
        return ImageBoxes(*map(join_boxes, zip(*images)))
    return [digest for own in contents if isinstance(own, list) for digest in own] or None


def amounts(table: KeptRows) -> Array:
    """Each row's weight, or without weights its count."""
    return _or_ones(table.counts, table) if table.weight is None else table.weight


def _or_ones(values: Array | None, table: KeptRows) -> Array:
    return np.ones(table.size, np.int64) if values is None else values


def _join_keys(columns: Sequence[Coded | None]) -> Coded | None:
    if not (coded := [column for column in columns if column is not None]):
        return None
    classes, places = unite([column.classes for column in coded])
    codes = [c.codes if at is None else at.take(c.codes) for c, at in zip(coded, places)]
    narrow = np.min_scalar_type(len(classes))
    return Coded(classes, np.concatenate(codes, dtype=narrow, casting="unsafe"))


def _join_column(columns: Sequence[KeptColumn]) -> KeptColumn:
    coded = [column for column in columns if isinstance(column, Coded)]
    if len(coded) == len(columns):
        joined = _join_keys(coded)
        assert joined is not None
        return joined
    sparse = [column for column in columns if isinstance(column, SparseRows)]
    if len(sparse) == len(columns) and len({column.width for column in sparse}) == 1:
        return _join_sparse(sparse)
    # Beside matrices a sparse one is indicators, and beside lists it is each query's items.
    matrices = [c for c in columns if isinstance(c, np.ndarray) and c.ndim == 2]
    is_matrix = bool(matrices) and len(matrices) + len(sparse) == len(columns)
    return _join_arrays([_as_array(column, is_matrix) for column in columns])


def _as_array(column: KeptColumn, is_matrix: bool) -> Array:
    if isinstance(column, Coded):
        return as_column(column.classes, "labels").take(column.codes)
    if not isinstance(column, SparseRows):
        return column
    dense: Array = column.matrix().toarray() if is_matrix else column.dicts()
    return dense


def _join_sparse(columns: Sequence[SparseRows]) -> SparseRows:
    lengths = np.concatenate([np.diff(column.starts) for column in columns])
    return SparseRows(
        np.append(0, lengths.cumsum(dtype=np.int64)),
        np.concatenate([column.columns for column in columns]),
        np.concatenate([column.values for column in columns]),
        columns[0].width,
    )


def _join_arrays(arrays: Sequence[Array]) -> Array:
    kinds = {array.dtype.kind for array in arrays}
    if "O" in kinds or len({array.shape[1:] for array in arrays}) > 1:
        rows = [row for array in arrays for row in array.tolist()]
        return np.fromiter(rows, object, len(rows))
    if kinds >= {"i", "u"}:  # numpy would round both to floats
        return to_numeric(np.concatenate(arrays, dtype=object), "a column")
    return np.concatenate(arrays)


def unite(lists: Sequence[Sequence[Label]]) -> tuple[list[Label], list[Array | None]]:
    """The sorted labels of all the lists, and where each list's stand; None if just in place."""
    united = sorted(dict.fromkeys(itertools.chain.from_iterable(lists)))
    place = {label: at for at, label in enumerate(united)}
    return united, [
        None if labels == united else np.fromiter(map(place.get, labels), np.intp, len(labels))
        for labels in lists
    ]


def count_cells(true: Coded, predicted: Coded, groups: Coded | None, weights: Weights) -> KeptRows:
    """One row for each combination of group, true label and prediction."""
    sizes = len(true.classes), len(predicted.classes)
    if groups is None and weights.values is None and max(sizes) <= 2:
        kept, (rows, columns) = _SMALL_TABLES[sizes]
        if sizes[1] == 1:
            n_second = np.count_nonzero(true.codes)
            count = np.array([len(true.codes) - n_second, 0, n_second, 0])
        elif len(true.codes) <= _FEW_ROWS:
            count = np.bincount(true.codes + true.codes + predicted.codes, None, 4)
        else:
            tp, fp, fn, tn = count_two_classes(true.codes, predicted.codes, weights)
            count = np.array([tn, fp, fn, tp])
        cells = Coded(true.classes, rows), Coded(predicted.classes, columns)
        return KeptRows(*cells, None, None, None, count if len(kept) == 4 else count[kept])
    shape = (*sizes, 1 if groups is None else len(groups.classes))
    if math.prod(shape) > max(len(true.codes), 1024):
        return merge_equal(KeptRows(true, predicted, groups, None, weights.as_given()))
    cell = true.codes.astype(np.intp) * sizes[1] + predicted.codes
    cell = cell if groups is None else cell * shape[2] + groups.codes
    count = np.bincount(cell)
    occupied = count.nonzero()[0]
    weight = None if weights.values is None else np.bincount(cell, weights.as_given())[occupied]
    true_codes, predicted_codes, group_codes = np.unravel_index(occupied, shape)
    return KeptRows(
        Coded(true.classes, true_codes),
        Coded(predicted.classes, predicted_codes),
        groups and Coded(groups.classes, group_codes),
        weight=weight,
        counts=count[occupied],
    )


def merge_equal(table: KeptRows) -> KeptRows:
    """One row for each that is distinct, with the weight and the count of its like."""
    keys: list[Array] = []
    for column in table[:4]:
        if isinstance(column, Coded):
            keys.append(column.codes)
        elif isinstance(column, np.ndarray):
            keys.extend(np.atleast_2d(column.T))
    order = np.lexsort(keys)
    starts = np.logical_or.reduce([starts_run(key[order]) for key in keys]).nonzero()[0]
    count = np.add.reduceat(_or_ones(table.counts, table)[order], starts)
    weight = None if table.weight is None else np.add.reduceat(table.weight[order], starts)
    return table.take(order[starts])._replace(weight=weight, counts=count)


def distinct_scores(tables: Sequence[KeptRows]) -> KeptRows:
    """The rows of scores with equal ones merged, unless too few are equal for that to pay."""
    fresh = [table for table in tables if table.counts is None]
    merged = [table for table in tables if table.counts is not None]
    if not merged and not _has_many_ties(whole := join(fresh)):
        return whole
    if fresh:
        merged.append(_merge_scores(join(fresh) if merged else whole))
    return merged[0] if len(merged) == 1 else _merge_scores(join(merged))


def _has_many_ties(table: KeptRows) -> bool:
    """Whether a sample suggests that merging would leave about a third of the rows, or fewer.

    If each of n rows has two equals, a sample of 16 sqrt(n) is expected to hold 256 equal pairs.
    """
    n_drawn = 16 * math.isqrt(table.size)
    if n_drawn >= table.size:
        return True
    sample = table.take(distinct(np.random.default_rng(0).integers(table.size, size=n_drawn)))
    return sample.size - merge_equal(sample).size >= 256


def _merge_scores(table: KeptRows) -> KeptRows:
    true, scores = table.true, table.predicted
    assert isinstance(scores, np.ndarray)
    if not isinstance(true, Coded) or scores.ndim > 1 or len(true.classes) > 2:
        return merge_equal(table)
    if table.groups or table.weight is not None:
        return merge_equal(table)
    weights = UNWEIGHTED if table.counts is None else Weights(table.counts.astype(np.float64))
    scores, second, first = sort_counts(scores, true.codes.astype(np.uint8), weights).joined()
    count = np.concatenate([first, second])
    kept = count.nonzero()[0]
    codes = (kept >= len(scores)).view(np.uint8)
    predicted = scores.take(kept, mode="wrap")
    return KeptRows(Coded(true.classes, codes), predicted, counts=count[kept].astype(np.int64))
