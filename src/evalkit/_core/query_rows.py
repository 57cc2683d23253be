"""Rows that are queries: relevant items against a ranked list, or grades against scores."""

from typing import NamedTuple

from .._inputs.containers import as_array
from .._inputs.lazy import computed
from .._inputs.numbers import checked_range, to_numeric
from .._inputs.queries import as_queries
from .._inputs.weights import Weights, pair_rows
from .._typing import Array, Data
from .matching import Hits, match


class QueryRows(NamedTuple):
    """The outcome of the one matching pass."""

    hits: Hits
    n_relevant: Array
    grades: Array | None
    weights: Weights
    longest_list: int

    def reweighted(self, weights: Weights) -> "QueryRows":
        """The same rows under other weights."""
        return self._replace(weights=weights)


class GradeRows(NamedTuple):
    """Two matrices of queries by documents."""

    grades: Array
    scores: Array
    weights: Weights

    def reweighted(self, weights: Weights) -> "GradeRows":
        """The same rows under other weights."""
        return self._replace(weights=weights)


def query_rows(actual: Data, predicted: Data, sample_weight: Data, depth: int) -> QueryRows:
    """Check the arguments and match the first `depth` predictions of each query."""
    actual, predicted, sample_weight = computed(actual, predicted, sample_weight)
    queries = as_queries(actual, predicted, sample_weight, depth)
    longest = int(queries.ranked.lengths.max())
    return QueryRows(
        match(queries), queries.relevant.lengths, queries.grades, queries.weights, longest
    )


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
            "query and one column per document. Wrap a single query as [values]."
        )
    checked_range(grades, "y_true")
    checked_range(scores, "y_score", infinite=True)
    return GradeRows(grades, scores, weights)
