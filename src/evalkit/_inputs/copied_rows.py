"""Rows that are copies of each other, as oversampling makes them, and not equal by chance.

Equal rows are taken for copies where they are far more common than the table's values explain,
and agree in the truth far more often than rows do that merely look alike.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Data, Label
from .coded_tables import code_column, is_identifier
from .containers import is_from, is_sparse, to_numpy
from .labels import Coded, starts_run
from .tables import named_columns

# Of wider tables, so many evenly spaced columns tell the rows apart, unless few cells are filled.
_MOST_COLUMNS, _SPARSE_SHARE = 256, 0.1
# Copies matter once so many different rows have so many, and they are this share of some class.
_FEWEST_COPIED, _FEWEST_COPIES, _LEAST_SHARE = 3, 8, 0.05
# A row may be a copy if chance gives it fewer twins than this.
_UNLIKELY = 0.5
# Copies are this many times as common as chance has it, and differ in truth this much less often.
_FACTOR = 10
# A row that fills more of the table is a default, such as all zeros.
_LARGEST_SHARE = 0.2
# A column of more values than this, with many decimals or long texts, repeats none by chance.
_MANY_VALUES, _SHORT_DECIMALS, _LONG_TEXT = 50, 3, 30
_NEGLIGIBLE = -50  # the log of a chance that no further column need lower


class CodedColumn(NamedTuple):
    """Numbers that are equal where the cells are, and the values that they stand for."""

    keys: Array
    values: Array


def copies_in(X: Data, y: Data, classes: Array) -> Coded | None:
    """One key for each row and its copies, or None if they are too few to sway a score.

    `classes` has the code of each row's class, or one code for all.
    """
    if _is_wide_and_empty(X):
        from scipy.sparse import csr_array

        X = csr_array(np.asarray(X, np.float32))
    if is_sparse(X):
        return _keys_of_copies(_SparseRows(X), _columns_of(y), classes)
    return copies_among(_columns_of(X), _columns_of(y), classes)


def copies_among(
    features: Iterable[CodedColumn], truth: Iterable[CodedColumn], classes: Array
) -> Coded | None:
    """The same from columns, which are read only for as long as some rows agree in them all."""
    rows = _DenseRows(len(classes))
    for column in features:
        rows.add(column)
        # A sort after each column would cost more than it saves.
        is_due = len(rows.columns).bit_count() == 1
        if is_due and not _has_repeats(rows.hashes):
            return None
    return _keys_of_copies(rows, truth, classes) if rows.columns else None


class _DenseRows:
    """Each row's hash, and the columns that went into it."""

    def __init__(self, n_rows: int) -> None:
        self.hashes, self.columns = np.zeros(n_rows, np.uint64), list[CodedColumn]()

    def add(self, column: CodedColumn) -> None:
        self.hashes += _hashed(column.keys, len(self.columns))
        self.columns.append(column)

    def twins_by_chance(self, firsts: Array, sizes: Array) -> Array:
        """How many rows chance would make equal to each distinct one."""
        chance, by_neighbours = np.zeros(len(firsts)), np.zeros(len(firsts))
        seen = set[int]()
        for number, column in enumerate(self.columns):
            keys = column.keys[firsts]
            own = _hashed(keys, number)
            counts = _counts_of_equals(own)
            shares = counts / len(firsts)
            if np.count_nonzero(counts == 1) > _MANY_VALUES:
                is_fine = (counts == 1) & _is_detailed(column.values)
                shares = np.where(is_fine, shares**2, shares)
                chance += np.log(shares)
            elif (split := hash(counts.tobytes())) not in seen:  # or it recodes an earlier column
                seen.add(split)
                # The 0 of a one-hot column follows from the 1 in another.
                is_lowest = keys == keys.min()
                is_flag = (is_lowest | (keys == keys.max())).all()
                chance += np.where(is_lowest & is_flag, 0, np.log(shares))
            # Columns depend on each other, so ask too how many rows differ in this one alone.
            n_neighbours = _counts_of_equals(self.hashes[firsts] - own, sizes) - sizes
            by_neighbours = np.maximum(by_neighbours, n_neighbours * shares)
            if chance.max() < _NEGLIGIBLE:
                break
        twins: Array = np.maximum(len(self.hashes) * np.exp(chance), by_neighbours)
        return twins


class _SparseRows:
    """The same for a sparse matrix, from the entries that it stores."""

    def __init__(self, matrix: Data) -> None:
        matrix = matrix.tocsr()
        self._starts = matrix.indptr
        self._entries = _hashed(matrix.data.real, matrix.indices) * (matrix.data != 0)
        sums = np.concatenate([np.zeros(1, np.uint64), self._entries.cumsum()])
        self.hashes = np.diff(sums[self._starts])

    def twins_by_chance(self, firsts: Array, sizes: Array) -> Array:
        owners = np.full(len(self.hashes), -1)
        owners[firsts] = np.arange(len(firsts))
        owners = owners.repeat(np.diff(self._starts))
        counts = (owners >= 0) & (self._entries != 0)
        shares = _counts_of_equals(self._entries[counts]) / len(firsts)
        chance = np.bincount(owners[counts], np.log(shares), len(firsts))
        twins: Array = len(self.hashes) * np.exp(chance)
        return twins


def _keys_of_copies(
    rows: _DenseRows | _SparseRows, truth: Iterable[CodedColumn], classes: Array
) -> Coded | None:
    if not _has_repeats(rows.hashes):
        return None
    n_rows, (kinds, firsts, sizes) = len(classes), _kinds_of(rows.hashes)
    if (np.bincount(classes, sizes[kinds] > 1) < _LEAST_SHARE * np.bincount(classes).clip(1)).all():
        return None
    by_chance, is_small = rows.twins_by_chance(firsts, sizes), sizes <= _LARGEST_SHARE * n_rows
    is_unlikely = (by_chance < _UNLIKELY) & is_small
    if np.count_nonzero(is_unlikely & (sizes > 1)) < _FEWEST_COPIED:
        return None
    truths = _DenseRows(n_rows)
    for column in truth:
        truths.add(column)
    # From here on, rows are equal only if their truths are too.
    _, originals, n_equal = _kinds_of(rows.hashes + _hashed(truths.hashes.view(np.int64), -1))
    kind, own_class = kinds[originals], classes[originals].astype(np.intp)
    n_copies = (n_equal - 1) * is_unlikely[kind]

    def by_class(amounts: Array) -> Array:
        return np.bincount(own_class, amounts)

    is_swayed = (
        (by_class(n_copies > 0) >= _FEWEST_COPIED)
        & (by_class(n_copies) >= _FEWEST_COPIES)
        & (by_class(n_copies + (n_copies > 0)) >= _LEAST_SHARE * by_class(n_equal))
        & (by_class(n_copies) >= _FACTOR * by_class((by_chance * is_unlikely)[kind]) / 2)
    )
    if not is_swayed.any():
        return None
    n_agreeing = np.zeros_like(sizes)
    np.maximum.at(n_agreeing, kind, n_equal)
    other_truths = 1 - _counts_of_equals(truths.hashes)[firsts] / n_rows
    if _FACTOR * (sizes - n_agreeing)[is_unlikely].sum() + 1 > (
        ((sizes - 1) * other_truths)[is_unlikely].sum()
    ):
        return None
    # A table that holds copies has them of its common rows too, so all equal rows share a key.
    # Keys follow the rows' order, so that the folds depend on no hash.
    original = np.where(is_small[kinds], firsts[kinds], np.arange(n_rows))
    is_original = original == np.arange(n_rows)
    keys = list[Label](np.flatnonzero(is_original).tolist())
    return Coded(keys, (is_original.cumsum() - 1)[original])


def _is_wide_and_empty(X: Data) -> bool:
    """Whether it is like counts of words or one-hot columns, of which a sample would say little."""
    is_table = isinstance(X, np.ndarray) or is_from(X, "pandas", "DataFrame")
    if not (is_table and X.ndim == 2 and X.shape[1] > _MOST_COLUMNS):
        return False
    dtypes = [X.dtype] if isinstance(X, np.ndarray) else set(X.dtypes)
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return False
    return bool(np.mean(np.asarray(X[:: len(X) // 100 + 1]) != 0) < _SPARSE_SHARE)


def _columns_of(table: Data) -> Iterator[CodedColumn]:
    """Without identifiers, which a copy may have got anew. Numbers are cheapest, and come first."""
    # X may be anything that the model can read, such as a tensor on a GPU or a list of graphs.
    with suppress(Exception):
        columns = sorted(_split(table), key=lambda column: _kind_of_cells(column) not in "biuf")
        for column in columns:
            values = to_numpy(column, "X") if _kind_of_cells(column) in "biuf" else None
            if values is not None and values.ndim == 1 and values.dtype.kind in "biuf":
                if len(columns) == 1 or not _counts_rows(values):
                    yield CodedColumn(values, values)
            else:
                codes = code_column(column, None, "X")
                if len(columns) == 1 or not is_identifier(codes):
                    yield CodedColumn(codes.train, codes.values)


def _split(table: Data) -> list[Data]:
    if is_sparse(table):
        return [_SparseRows(table).hashes.view(np.int64).astype(object)]
    if hasattr(table, "iloc") and table.ndim == 2:  # whose columns may share a name
        return [table.iloc[:, at] for at in _spaced(table.shape[1])]
    if (named := named_columns(table)) is not None:
        return [part for column in named.values() for part in _split(column)][:_MOST_COLUMNS]
    if len(getattr(table, "shape", ())) == 1 and not getattr(table.dtype, "names", None):
        return [table]
    try:
        is_text = isinstance(table, (list, tuple)) and isinstance(table[0], (str, bytes))
        array = np.array(table, object) if is_text else to_numpy(table, "X")
    except ValueError:  # rows of different lengths
        return [list(table)]
    if array.dtype.names:
        return [array[name] for name in array.dtype.names]
    if array.ndim < 2:
        return [array] if array.ndim else []
    cells = np.unravel_index(_spaced(math.prod(array.shape[1:])), array.shape[1:])
    return [array[(slice(None), *cell)] for cell in zip(*cells)]


def _spaced(n_columns: int) -> Array:
    count = min(n_columns, _MOST_COLUMNS)
    return np.arange(count) * n_columns // max(count, 1)


def _kind_of_cells(column: Data) -> str:
    """Numpy's letter for the dtype. polars and Arrow have none, and are asked for one cell."""
    if isinstance(column, list):
        return "O"
    kind = getattr(getattr(column, "dtype", None), "kind", None)
    return str(kind or to_numpy(column[:1], "X").dtype.kind)


def _counts_rows(values: Array) -> bool:
    """Whether each row has a whole number of its own."""
    if values.dtype.kind == "b" or not float(values.max()) - float(values.min()) + 1 >= len(values):
        return False
    return bool((values == np.floor(values)).all() and starts_run(np.sort(values)).all())


def _is_detailed(values: Array) -> bool:
    some = values[:: len(values) // 1000 + 1]
    if some.dtype.kind == "f":
        with np.errstate(all="ignore"):
            is_short = np.isclose(some, some.round(_SHORT_DECIMALS), 1e-7, 0, equal_nan=True)
        return bool(is_short.mean() < 0.5)
    return some.dtype == object and bool(np.median([len(str(v)) for v in some]) >= _LONG_TEXT)


def _hashed(keys: Array, place: int | Array) -> Array:
    """A number for each key in its column. A row's hash is their sum."""
    if keys.dtype.kind == "f":  # with one pattern of bits for 0, and one for NaN
        keys = np.where(keys == keys, keys.astype(np.float64) + 0.0, np.nan).view(np.int64)
    mixed = keys.astype(np.uint64)
    mixed += (np.array(place, ndmin=1) + 2).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64's
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def _has_repeats(hashes: Array) -> bool:
    return len(hashes) - int(np.count_nonzero(starts_run(np.sort(hashes)))) >= _FEWEST_COPIED


def _kinds_of(hashes: Array) -> tuple[Array, Array, Array]:
    """Each row's kind, and each kind's first row and number of rows."""
    order = hashes.argsort()
    is_first = starts_run(hashes[order])
    kinds, starts = np.empty(len(order), np.intp), np.flatnonzero(is_first)
    kinds[order] = is_first.cumsum() - 1
    return kinds, np.minimum.reduceat(order, starts), np.diff(starts, append=len(order))


def _counts_of_equals(hashes: Array, weights: Array | None = None) -> Array:
    """For each entry, the number or weight of those that equal it, with itself."""
    if not len(hashes):
        return np.zeros(0)
    kinds = _kinds_of(hashes)[0]
    counts: Array = np.bincount(kinds, weights)[kinds]
    return counts
