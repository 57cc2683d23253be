"""Rows that are queries: relevant items against a ranked list, or grades against scores."""

import functools
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import NamedTuple, get_args

import numpy as np

from .._base import blocks
from .._base.caching import cached_property
from .._base.messages import Advice, AmbiguousInputError, say
from .._base.typing import Array, Data, Label, ScoredTies
from .._inputs.containers import as_array
from .._inputs.grouped import Grouped
from .._inputs.indicators import holds_collections
from .._inputs.labels import Coded, starts_run
from .._inputs.list_doubts import LONG_TABLE_ADVICE, padding_doubt
from .._inputs.numbers import checked_range, to_numeric
from .._inputs.options import check_choice
from .._inputs.pairing import NAMES, paired
from .._inputs.queries import (
    NAMES_AT_K,
    ArgumentNames,
    Queries,
    align_by_key,
    are_class_scores,
    as_queries,
    is_keyed,
    keep_positive,
)
from .._inputs.ragged import Ragged, as_rows, owners, places
from .._inputs.scored_items import are_judgements, has_scored_items, refuse_swapped, values_of
from .._inputs.weights import UNWEIGHTED, Weights, check_length, pair_rows
from .arithmetic import line_totals
from .hits import Hits
from .query_order import contenders, ranked_order, run_starts, tie_starts
from .score_arguments import score_rows
from .score_rows import ClassRows
from .scored_order import rank_scored

# Comparing every relevant item with a whole list beats sorting while the lists are this short.
LONGEST_COMPARED_LIST = 32
_FEWEST_NARROWED = 2000
# A cut-off that no list reaches, and that still fits an int64 when a rank is added.
DEEPEST = 2**62
_GRADE_NAMES = ("y_true", "y_score")


class FoundItems(NamedTuple):
    """Relevant items found, by query and then rank. `item` indexes the relevant items."""

    query: Array
    rank: Array
    item: Array


def _find_items(queries: Queries) -> FoundItems | None:
    """Match all queries, unless hashes collide. An item predicted twice counts the first time."""
    relevant, ranked = queries.relevant, queries.ranked
    n_queries = len(ranked.lengths)
    relevant_at, ranked_at = (np.append(0, side.lengths.cumsum()) for side in (relevant, ranked))

    def of_block(block: slice) -> FoundItems:
        start, stop, _ = block.indices(n_queries)
        wanted = Ragged(
            relevant.lengths[block], relevant.items[relevant_at[start] : relevant_at[stop]]
        )
        offered = Ragged(ranked.lengths[block], ranked.items[ranked_at[start] : ranked_at[stop]])
        if not (len(wanted.items) and len(offered.items)):
            return FoundItems(*np.zeros((3, 0), np.intp))
        is_short = offered.lengths.max() <= LONGEST_COMPARED_LIST
        query, rank, item = (_compare if is_short else _search)(wanted, offered, queries.items)
        return FoundItems(query + start, rank, item + relevant_at[start])

    items_per_query = 1 + (len(relevant.items) + len(ranked.items)) // n_queries
    parts = blocks.map_blocks(of_block, n_queries, items_per_query)
    found = FoundItems(*map(np.concatenate, zip(*parts)))
    if queries.hashed is not None:
        wanted, offered = queries.hashed
        if (wanted.take(found.item) != offered.take(ranked_at[found.query] + found.rank)).any():
            return None
    return found


def _compare(wanted: Ragged, offered: Ragged, items: range) -> FoundItems:
    width = int(offered.lengths.max())
    if len(offered.items) == width * len(offered.lengths):
        table = offered.items.reshape(-1, width)
    else:
        table = np.full((len(offered.lengths), width), items.stop)
        table[np.arange(width) < offered.lengths[:, None]] = offered.items
    query = owners(wanted.lengths)
    if len(query) < _FEWEST_NARROWED:
        equal = np.flatnonzero(table.take(query, 0) == wanted.items[:, None])
    else:  # the last 16 bits rule out nearly all pairs, in a quarter of the memory
        last = table.astype(np.uint16).take(query, 0)
        equal = np.flatnonzero(last == wanted.items.astype(np.uint16)[:, None])
        item = equal // width
        offers = table.take(equal + (query.take(item) - item) * width)
        equal = equal[offers == wanted.items.take(item)]
    item = equal // width
    is_first = starts_run(item)
    item, rank = item[is_first], (equal - item * width)[is_first]
    query = query.take(item)
    order = (query * width + rank).argsort(kind="stable")
    return FoundItems(query, rank.take(order), item.take(order))


def _search(wanted: Ragged, offered: Ragged, items: range) -> FoundItems:
    query = owners(offered.lengths)
    wanted_keys = owners(wanted.lengths) * len(items) + wanted.items
    offered_keys = query * len(items) + offered.items
    order = wanted_keys.argsort(kind="stable")
    item = order.take(wanted_keys.take(order).searchsorted(offered_keys), mode="clip")
    found = np.flatnonzero(wanted_keys.take(item) == offered_keys)
    first = found[np.sort(np.unique(item[found], return_index=True)[1])]
    return FoundItems(query[first], places(offered.lengths)[first], item[first])


class Padded(NamedTuple):
    """The rows less a value that may be padding, and what to say if a metric tells them apart."""

    rows: "QueryRows"
    doubt: str


class QueryRows(NamedTuple):
    """The hits of the ranking, and on request those of the best one that there could be.

    `n_ranked` is 0 for a query without recommendations, and `name` is the truth's. For its
    messages, a long table adds the key of each query and the grades of all its rows. Lists add the
    item that was `ignored` in them. `graded` gives the query and the grade of every relevant item,
    unless all the grades are 1.
    """

    hits: Hits
    n_relevant: Array
    best: Callable[[], Hits]
    weights: Weights
    n_ranked: Array | None = None
    name: str = NAMES[0]
    keys: list[Label] | None = None
    table_grades: Array | None = None
    ignored: Label | None = None
    padded: Padded | None = None
    graded: Callable[[], tuple[Array, Array]] | None = None

    def from_grade(self, least: float) -> "QueryRows":
        """The rows in which only the items of at least some grade are relevant."""

        def kept(hits: Hits) -> Hits:
            grades = np.ones(len(hits.query)) if hits.grade is None else hits.grade
            return hits.take(grades >= least)

        n_relevant = self.n_relevant * (least <= 1)
        if self.graded is not None:
            query, grades = self.graded()
            n_relevant = self.total(query[grades.astype(np.float64) >= least])
        hits, best = kept(self.hits), lambda: kept(self.best())
        return self._replace(hits=hits, n_relevant=n_relevant, best=best)

    def reweighted(self, weights: Weights) -> "QueryRows":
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
        return self._replace(weights=weights)


def query_rows(
    actual: Data,
    predicted: Data,
    sample_weight: Data,
    depth: int,
    ignored: Label | None,
    item_sep: str | None,
    ties: ScoredTies,
) -> QueryRows:
    """Check and pair the arguments of a direct call, and match each query's first predictions."""
    actual, predicted, sample_weight = paired(actual, predicted, sample_weight)
    names, given = NAMES_AT_K, (actual, predicted)
    if item_sep is not None:
        from .._inputs.item_cells import check_item_sep, split_both

        check_item_sep(item_sep)
        actual, predicted = split_both(actual, predicted, item_sep, names)
    if ties != "average":
        check_choice("ties", ties, get_args(ScoredTies))
        if not has_scored_items(predicted):
            raise ValueError("ties is for dicts of item to score, and predicted has none; omit it.")
    if has_class_scores(actual, predicted, names):
        return class_score_rows(actual, predicted, sample_weight, names)
    if is_keyed(actual) or is_keyed(predicted):
        actual, predicted, sample_weight = align_by_key(
            actual, predicted, sample_weight, names, as_held=True
        )
        given = actual, predicted
    rows = list_rows(actual, predicted, depth, names, ignored, ties)
    lengths = (len(rows.n_relevant),) * 2
    weights = pair_rows(names, given, lengths, sample_weight, are_queries=True)
    return rows.reweighted(weights)


def list_rows(
    actual: Data,
    predicted: Data,
    depth: int,
    names: ArgumentNames,
    ignored: Label | None,
    ties: ScoredTies = "average",
    *,
    has_doubts: bool = True,
) -> QueryRows:
    """The unweighted rows of arguments that pair by position."""
    if has_scored_items(predicted):  # an item that is ignored, or may be padding, frees one place
        scored = list(as_rows(predicted, names[1]))
        predicted = rank_scored(scored, names[1], depth + 1, ties)
        refuse_swapped(actual, scored, names)
        if ignored is None and are_judgements(actual, predicted):
            return _looked_up(actual, predicted, names[0])
    queries = as_queries(actual, predicted, depth, names, ignored)
    if has_doubts and queries.doubt:
        raise AmbiguousInputError(queries.doubt)
    if (found := _find_items(queries)) is None:
        queries = as_queries(actual, predicted, depth, names, ignored, may_hash=False)
        found = _find_items(queries)
    assert found is not None
    padded, grades = None, queries.grades
    if has_doubts and queries.filler is not None:
        other = list_rows(actual, predicted, depth, names, queries.filler)
        padded = Padded(other, padding_doubt(queries.filler, names))
    hits = Hits(found.query, found.rank, None if grades is None else grades[found.item])
    n_relevant, n_ranked = queries.relevant.lengths, queries.ranked.lengths
    rows = _rows_of_lists(hits, n_relevant, grades, n_ranked, queries.ties, names[0])
    return rows._replace(ignored=ignored, padded=padded)


def _looked_up(judged: Sequence[Data], lists: Grouped, name: str) -> QueryRows:
    """Dicts of grades are asked for each ranked item, so their own items are never coded."""
    lengths = np.fromiter(map(len, judged), np.intp, len(judged))
    every = Ragged(lengths, values_of(judged, lengths, name))
    relevant, grades = keep_positive(every, every.items, name)
    n_ranked, items = lists.lengths, lists.classes or []  # these are by query, but not by rank
    of_items = np.fromiter(judged, object, len(judged)).repeat(n_ranked).tolist()
    found = np.fromiter(map(dict.get, of_items, items, repeat(0)), float, len(items))
    at = np.flatnonzero((found := found.take(lists.items)) > 0)
    hits = Hits(owners(n_ranked)[at], places(n_ranked)[at], None if grades is None else found[at])
    return _rows_of_lists(hits, relevant.lengths, grades, n_ranked, lists.ties, name)


def _rows_of_lists(
    hits: Hits,
    n_relevant: Array,
    grades: Array | None,
    n_ranked: Array,
    ties: Array | None,
    name: str,
) -> QueryRows:
    """`grades` are the relevant items', and `ties` numbers the runs of the ranked ones."""

    @functools.cache
    def best() -> Hits:
        if grades is None:
            return Hits(owners(n_relevant), places(n_relevant))
        return best_order(owners(n_relevant), grades)

    if ties is not None:
        starts = (n_ranked.cumsum() - n_ranked)[hits.query]
        sizes, tie = np.bincount(ties), ties[starts + hits.rank]
        hits = hits._replace(rank=(sizes.cumsum() - sizes)[tie] - starts, n_tied=sizes[tie])
    graded = None if grades is None else lambda: (owners(n_relevant), grades)
    return QueryRows(hits, n_relevant, best, UNWEIGHTED, n_ranked, name, graded=graded)


def has_class_scores(actual: Data, predicted: Data, names: ArgumentNames) -> bool:
    """Whether each row has one true class, and scores for all of them."""
    return _has_one_label_a_row(actual) and are_class_scores(as_array(predicted, names[1]))


def class_score_rows(
    actual: Data, predicted: Data, sample_weight: Data, names: ArgumentNames
) -> QueryRows:
    scored = score_rows(actual, predicted, sample_weight, names[1])
    assert isinstance(scored, ClassRows)
    return class_queries(scored)


def _has_one_label_a_row(actual: Data) -> bool:
    if type(actual) is Grouped:
        return False
    is_column = hasattr(actual, "__len__") and len(getattr(actual, "shape", [0])) == 1
    return is_column and not (is_keyed(actual) or holds_collections(actual)) and len(actual) > 0


def class_queries(rows: ClassRows) -> QueryRows:
    """Each row as a query that ranks the classes, of which its true one is relevant."""
    scores = rows.scores.values

    def place(block: slice) -> Array:
        own = rows.true_scores(block)[:, None]
        return np.stack([line_totals(scores[block] > own), line_totals(scores[block] == own)])

    rank, n_tied = np.concatenate(blocks.map_blocks(place, *scores.shape), -1)
    query = np.arange(len(scores))
    hits = Hits(query, rank, None, n_tied if n_tied.max() > 1 else None)
    best = Hits(query, np.zeros(len(query), np.intp))
    return QueryRows(hits, np.ones(len(query), np.intp), lambda: best, rows.weights)


def grade_rows(y_true: Data, y_score: Data, sample_weight: Data) -> GradeRows:
    """Check and pair the arguments of a direct call."""
    y_true, y_score, sample_weight = paired(y_true, y_score, sample_weight)
    rows = matrix_rows(y_true, y_score, _GRADE_NAMES)
    lengths = (len(rows.grades),) * 2
    weights = pair_rows(_GRADE_NAMES, (y_true, y_score), lengths, sample_weight, are_queries=True)
    return rows.reweighted(weights)


def matrix_rows(y_true: Data, y_score: Data, names: ArgumentNames) -> GradeRows:
    """The unweighted rows of a matrix of relevance grades and a matrix of scores."""
    grades = to_numeric(as_array(y_true, names[0]), names[0])
    scores = to_numeric(as_array(y_score, names[1]), names[1])
    check_length(names[0], len(grades), names[1], len(scores))
    if grades.ndim != 2 or grades.shape != scores.shape:
        raise ValueError(
            f"{names[0]} has shape {grades.shape} and {names[1]} {scores.shape}; both need one row "
            "per query and one column per document. "
            + say("{}{}", Advice("Wrap a single query as [values]. "), LONG_TABLE_ADVICE)
        )
    checked_range(grades, names[0])
    checked_range(scores, names[1], infinite=True)
    return GradeRows(grades, scores, UNWEIGHTED)


class LongTable:
    """A checked row for each query and item, ranked as far as `depth`, or throughout if None."""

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
            graded=lambda: (self._queries.codes, self._grades),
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
