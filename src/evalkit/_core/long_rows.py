"""From a long table, with a row for each query and item, to rows that are queries."""

import numpy as np

from .._base import blocks
from .._base.caching import cached_property
from .._base.typing import Array
from .._inputs.labels import Coded, starts_run
from .._inputs.ragged import owners, places
from .._inputs.weights import Weights
from .hits import Hits
from .query_order import contenders, ranked_order, run_starts, tie_starts
from .query_rows import QueryRows, best_order


class LongTable:
    """Checked columns, ranked as far as `depth`, or throughout if that is None."""

    def __init__(
        self, queries: Coded, grades: Array, scores: Array, depth: int | None, *, shares_ties: bool
    ) -> None:
        self._queries, self._grades, self._scores = queries, grades, scores
        self._depth, self._shares_ties = depth, shares_ties

    def rows(self, weights: Weights, *, counts_negative: bool) -> QueryRows:
        """The queries. An item of negative grade is not relevant, unless that counts as a loss."""
        hits = self._hits
        assert hits.grade is not None
        if not counts_negative and (hits.grade < 0).any():
            hits = hits.take(hits.grade > 0)
        return QueryRows(
            hits,
            self._n_relevant,
            lambda: self._best,
            weights,
            self._n_ranked,
            keys=self._queries.classes,
            table_grades=self._grades,
        )

    @cached_property
    def ranked(self) -> Array:
        """The positions of the rows that may count, by query and falling score."""
        rows = contenders(self._queries, self._scores, self._depth)
        return rows.take(ranked_order(self._queries.codes.take(rows), self._scores.take(rows)))

    @cached_property
    def _n_ranked(self) -> Array | None:
        if self._scores.dtype.kind != "f" or len(self.ranked) == len(self._scores):
            return None
        codes = self._queries.codes.take(self.ranked)
        return np.bincount(codes, minlength=len(self._queries.classes))

    @cached_property
    def _hits(self) -> Hits:
        rows = self.ranked
        query, grades = self._queries.codes.take(rows), self._grades.take(rows)
        found = place = np.flatnonzero(grades != 0)
        n_tied = None
        if self._shares_ties and not (is_start := tie_starts(query, self._scores.take(rows))).all():
            bounds, tie = np.append(np.flatnonzero(is_start), len(rows)), is_start.cumsum()[found]
            place = bounds[tie - 1]
            n_tied = bounds[tie] - place
        rank = place - run_starts(starts_run(query))[found]
        hits = Hits(query[found].astype(np.intp), rank, grades[found].astype(np.float64), n_tied)
        return hits if self._depth is None else hits.within(self._depth)

    @cached_property
    def _counts(self) -> Array | None:
        """Queries by grades from 0 up, if those are whole and so few that the table is small."""
        grades, codes, n_queries = self._grades, self._queries.codes, len(self._queries.classes)
        low, high = blocks.extremes(grades)
        if low < 0 or (width := int(high) + 1) * n_queries > len(grades):
            return None
        counts = np.zeros(n_queries * width, np.intp)
        for block in blocks.slices(len(grades), blocks.SIZE):
            whole = grades[block].astype(np.intp, copy=False)
            if grades.dtype.kind == "f" and (whole != grades[block]).any():
                return None
            cells = np.multiply(codes[block], width, dtype=np.intp)
            np.add.at(counts, np.add(cells, whole, out=cells), 1)
        return counts.reshape(n_queries, width)

    @cached_property
    def _n_relevant(self) -> Array:
        if self._counts is not None:
            n_relevant: Array = self._counts[:, 1:].sum(axis=1)
            return n_relevant
        owner = self._queries.codes[self._grades > 0]
        return np.bincount(owner, minlength=len(self._queries.classes))

    @cached_property
    def _best(self) -> Hits:
        if self._counts is None:
            relevant = np.flatnonzero(self._grades > 0)
            queries = Coded(self._queries.classes, self._queries.codes.take(relevant))
            grades = self._grades.take(relevant)
            kept = contenders(queries, grades, self._depth)
            return best_order(queries.codes.take(kept), grades.take(kept))
        # From the highest grade down, the places that are filled so far.
        filled = self._counts[:, :0:-1].cumsum(axis=1)
        filled = filled if self._depth is None else np.minimum(filled, self._depth)
        n_each = np.diff(filled, axis=1, prepend=0)
        grades = np.tile(np.arange(filled.shape[1], 0.0, -1), len(filled)).repeat(n_each.ravel())
        lengths = n_each.sum(axis=1)
        return Hits(owners(lengths), places(lengths), grades)
