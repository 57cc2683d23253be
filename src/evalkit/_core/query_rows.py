"""Rows that are queries: relevant items against a ranked list, or grades against scores."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._blocks import map_blocks
from .._inputs.containers import as_array
from .._inputs.indicators import holds_collections
from .._inputs.lazy import computed
from .._inputs.numbers import checked_range, to_numeric
from .._inputs.queries import (
    LONG_TABLE_ADVICE,
    NAMES_AT_K,
    Names,
    are_class_scores,
    as_queries,
    is_keyed,
)
from .._inputs.ragged import owners, places
from .._inputs.weights import Weights, pair_rows
from .._typing import Array, Data, Label
from .arithmetic import line_totals
from .hits import Hits
from .matching import match
from .query_order import ranked_order
from .score_arguments import score_rows
from .score_rows import ClassRows

# A cut-off that no list reaches, and that still fits an int64 when a rank is added.
DEEPEST = 2**62


class QueryRows(NamedTuple):
    """The hits of the ranking, and on request those of the best one that there could be.

    For its messages, a long table adds the key of each query and the grades of all its rows.
    """

    hits: Hits
    n_relevant: Array
    best: Callable[[], Hits]
    weights: Weights
    keys: list[Label] | None = None
    table_grades: Array | None = None

    def reweighted(self, weights: Weights) -> "QueryRows":
        """The same rows under other weights."""
        return self._replace(weights=weights)

    def total(self, query: Array, values: Array | None = None) -> Array:
        """Each query's sum of the values, or of ones."""
        return np.bincount(query, values, len(self.n_relevant))


def best_order(query: Array, grades: Array) -> Hits:
    """Relevant items, ranked by their grades."""
    n_each, order = np.bincount(query), ranked_order(query, grades)
    return Hits(owners(n_each), places(n_each), grades.take(order).astype(np.float64))


class GradeRows(NamedTuple):
    """Two matrices of queries by documents."""

    grades: Array
    scores: Array
    weights: Weights

    def reweighted(self, weights: Weights) -> "GradeRows":
        """The same rows under other weights."""
        return self._replace(weights=weights)


def query_rows(
    actual: Data, predicted: Data, sample_weight: Data, depth: int, names: Names = NAMES_AT_K
) -> QueryRows:
    """Check the arguments and match the first `depth` predictions of each query."""
    actual, predicted, sample_weight = computed(actual, predicted, sample_weight)
    if _has_one_label_a_row(actual) and are_class_scores(as_array(predicted, names[1])):
        scored = score_rows(actual, predicted, sample_weight, names[1])
        assert isinstance(scored, ClassRows)
        return class_queries(scored)
    queries = as_queries(actual, predicted, sample_weight, depth, names)
    n_relevant, grades = queries.relevant.lengths, queries.grades
    query, rank, item = match(queries)

    @functools.cache
    def best() -> Hits:
        if grades is None:
            return Hits(owners(n_relevant), places(n_relevant))
        return best_order(owners(n_relevant), grades)

    hits = Hits(query, rank, None if grades is None else grades[item])
    return QueryRows(hits, n_relevant, best, queries.weights)


def _has_one_label_a_row(actual: Data) -> bool:
    is_column = hasattr(actual, "__len__") and len(getattr(actual, "shape", [0])) == 1
    return is_column and not (is_keyed(actual) or holds_collections(actual)) and len(actual) > 0


def class_queries(rows: ClassRows) -> QueryRows:
    """Each row as a query that ranks the classes, of which its true one is relevant."""
    scores = rows.scores.values

    def place(block: slice) -> Array:
        own = rows.true_scores(block)[:, None]
        return np.stack([line_totals(scores[block] > own), line_totals(scores[block] == own)])

    rank, n_tied = np.concatenate(map_blocks(place, *scores.shape), -1)
    query = np.arange(len(scores))
    hits = Hits(query, rank, None, n_tied if n_tied.max() > 1 else None)
    best = Hits(query, np.zeros(len(query), np.intp))
    return QueryRows(hits, np.ones(len(query), np.intp), lambda: best, rows.weights)


def grade_rows(y_true: Data, y_score: Data, sample_weight: Data) -> GradeRows:
    """Check a matrix of relevance grades and a matrix of scores."""
    y_true, y_score, sample_weight = computed(y_true, y_score, sample_weight)
    grades = to_numeric(as_array(y_true, "y_true"), "y_true")
    scores = to_numeric(as_array(y_score, "y_score"), "y_score")
    lengths = len(grades), len(scores)
    weights = pair_rows(
        ("y_true", "y_score"), (y_true, y_score), lengths, sample_weight, are_queries=True
    )
    if grades.ndim != 2 or grades.shape != scores.shape:
        raise ValueError(
            f"y_true has shape {grades.shape} and y_score {scores.shape}; both need one row per "
            "query and one column per document. Wrap a single query as [values]. "
            f"{LONG_TABLE_ADVICE}"
        )
    checked_range(grades, "y_true")
    checked_range(scores, "y_score", infinite=True)
    return GradeRows(grades, scores, weights)
