"""Input of the recommendation metrics: relevant items and ranked lists, query by query."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._blocks import extremes
from .._typing import Array, Data
from .containers import is_sparse
from .errors import is_missing, listing, reject
from .indicators import canonical_csr
from .labels import distinct, unify
from .numbers import is_real_type, to_numeric
from .pairing import NAMES, check_row_keys
from .ragged import Ragged, as_rows, flatten, owners
from .weights import Weights, pair_rows

Names = tuple[str, str]
# What a metric at K calls the truth and the predictions.
NAMES_AT_K = ("actual", "predicted")
LONG_TABLE_ADVICE = "For a row per query and item, pass each row's query to evaluate as query=."


class Queries(NamedTuple):
    """Items are integers in `items`, and no query lists a relevant item twice."""

    relevant: Ragged
    grades: Array | None
    ranked: Ragged
    items: range
    weights: Weights


def as_queries(
    actual: Data, predicted: Data, sample_weight: Data, depth: int, names: Names
) -> Queries:
    """Check both arguments, keeping the first `depth` predictions of each query."""
    if is_keyed(actual) or is_keyed(predicted):
        actual, predicted, sample_weight = align_by_key(actual, predicted, sample_weight, names)
    if is_sparse(predicted):
        raise ValueError(f"{names[1]} is sparse; pass each query's items as a list, best first.")
    truth = actual if is_sparse(actual) else as_rows(actual, names[0])
    rows = as_rows(predicted, names[1])
    _refuse_scores(rows, names[1])
    relevant, grades, may_repeat = _read_relevant(truth, names[0])
    ranked = flatten(rows, names[1], depth)
    lengths = len(relevant.lengths), len(ranked.lengths)
    weights = pair_rows(names, (actual, predicted), lengths, sample_weight, are_queries=True)
    relevant, ranked, items = _number_items(relevant, ranked, names)
    if grades is not None:
        relevant, grades = _keep_positive(relevant, grades, names[0])
    if may_repeat and len(relevant.items):
        keys = owners(relevant.lengths) * len(items) + (relevant.items - items.start)
        query, item = np.divmod(distinct(keys), len(items))
        relevant = Ragged(np.bincount(query, minlength=lengths[0]), item + items.start)
    return Queries(relevant, grades, ranked, items, weights)


def _refuse_scores(rows: Array | Sequence[Data], name: str) -> None:
    """A column of numbers belongs to a long table. Only whole ones could be lists of one item."""
    if isinstance(rows, np.ndarray):
        is_column = rows.shape[1] == 1 and rows.dtype.kind == "f"
        are_scores = is_column and bool((rows > np.floor(rows)).any())
    else:
        are_scores = is_real_type(type(rows[0])) and not is_missing(rows[0])
    if are_scores:
        raise ValueError(
            f"{name} has a single value where a list belongs at row 0, and a metric at K reads "
            f"each query's items, best first. {LONG_TABLE_ADVICE}"
        )


def are_class_scores(matrix: Array) -> bool:
    """Whether a matrix beside one true label a row holds scores, as opposed to ranked items."""
    if matrix.ndim != 2 or matrix.shape[1] < 2 or matrix.dtype.kind != "f":
        return False
    # A tree's probabilities may all be whole, but no list of items repeats a 0.
    is_hard = matrix.shape[1] > 2 and ((matrix == 0) | (matrix == 1)).all()
    return bool(is_hard or (matrix != np.floor(matrix)).any() or np.isinf(matrix).any())


def is_keyed(data: Data) -> bool:
    """Whether `data` is a dict with an entry for each query."""
    return isinstance(data, Mapping) and not is_sparse(data)  # a DOK matrix is a dict too


def align_by_key(
    actual: Data, predicted: Data, sample_weight: Data, names: Names = NAMES
) -> tuple[Data, Data, Data]:
    """Dicts keyed by query, as lists in the order of `actual`."""
    if not (is_keyed(actual) and is_keyed(predicted)):
        raise ValueError(
            f"Only one of {names[0]} and {names[1]} is a dict keyed by query, so their queries "
            "cannot be paired; pass two dicts or two lists."
        )
    if is_keyed(sample_weight):
        sample_weight = in_query_order(actual, sample_weight, "sample_weight", "add them", names[0])
    check_row_keys([(names[0], actual), ("sample_weight", sample_weight)], are_queries=True)
    ranked = in_query_order(actual, predicted, names[1], "add them with an empty list", names[0])
    return list(actual.values()), ranked, sample_weight


def in_query_order(
    actual: Data, data: Data, name: str, remedy: str, true_name: str = NAMES[0]
) -> list[Data]:
    """The values of a dict that has the same queries as `actual`, in the order of those."""
    for has, lacks, names in ((actual, data, (true_name, name)), (data, actual, (name, true_name))):
        if absent := [query for query in has if query not in lacks]:
            raise ValueError(
                f"{names[0]} has queries that {names[1]} lacks ({listing(absent, 3)}); "
                f"{remedy}, or remove them."
            )
    return [data[query] for query in actual]


def _read_relevant(rows: Data, name: str) -> tuple[Ragged, Array | None, bool]:
    """The items, their grades if any, and whether a query may list an item twice."""
    if is_sparse(rows):
        csr = canonical_csr(rows, name)
        return Ragged(np.diff(csr.indptr).astype(np.intp), csr.indices), csr.data, False
    relevant = flatten(rows, name)
    if isinstance(rows, np.ndarray):
        if rows.dtype.kind in "biuf" and rows.shape[1] > 2 and ((rows == 0) | (rows == 1)).all():
            raise ValueError(
                f"{name} is a dense matrix of 0 and 1, which would be read as the items 0 and 1; "
                f"pass scipy.sparse.csr_array({name}) or each query's list of items."
            )
        return relevant, None, True
    types = set(map(type, rows))
    if not any(issubclass(kind, Mapping) for kind in types):
        return relevant, None, not types <= {set, frozenset}
    if not all(issubclass(kind, Mapping) for kind in types):
        rows = [
            row if isinstance(row, Mapping) else dict.fromkeys(flatten([row], name).items, 1)
            for row in rows
        ]
        relevant = flatten(rows, name)
    grades = np.fromiter((grade for row in rows for grade in row.values()), object)
    return relevant, grades, False


def _keep_positive(relevant: Ragged, grades: Array, name: str) -> tuple[Ragged, Array | None]:
    if not len(grades):
        return relevant, None
    grades = to_numeric(grades, name, relevant.lengths)
    low, high = extremes(grades)
    if not (np.isfinite(low) and np.isfinite(high)):
        bad = ~np.isfinite(grades)
        reject(name, grades, bad, "an infinite grade", "grades are finite", relevant.lengths)
    if low <= 0:
        kept = grades > 0
        lengths = np.bincount(owners(relevant.lengths)[kept], minlength=len(relevant.lengths))
        relevant, grades = Ragged(lengths, relevant.items[kept]), grades[kept]
    return relevant, None if low == high == 1 else grades.astype(np.float64)


def _number_items(relevant: Ragged, ranked: Ragged, names: Names) -> tuple[Ragged, Ragged, range]:
    """Leave integer items as they are while a query and an item fit one int64 key."""
    sides = (relevant, ranked)
    if all(side.items.dtype.kind == "i" and len(side.items) for side in sides):
        ends = [int(end) for side in sides for end in extremes(side.items)]
        low, high = min(*ends, 0), max(ends)
        if (high - low + 1) * len(ranked.lengths) < 2**62:
            wide = Ragged(relevant.lengths, relevant.items.astype(np.int64, copy=False))
            return wide, ranked, range(low, high + 1)
    classes, *codes = unify(relevant.encode(names[0]), ranked.encode(names[1]), names)
    relevant, ranked = (Ragged(s.lengths, c.astype(np.int64)) for s, c in zip(sides, codes))
    return relevant, ranked, range(len(classes))
