"""Ranked lists from each query's dict of item to score. Only the items that may count are read."""

import functools
import operator
from collections.abc import Sequence
from itertools import chain, islice

import numpy as np

from .._base.typing import Array, Data, Label, ScoredTies
from .._inputs.errors import reject
from .._inputs.grouped import Grouped
from .._inputs.labels import Coded
from .._inputs.ragged import owners
from .._inputs.scored_items import as_scored_rows, refuse_ranks, values_of
from .query_order import contenders, ranked_order_and_ties

_LARGEST_SINGLE = float(np.finfo(np.float32).max)


def rank_scored(given: Data, name: str, depth: int, ties: ScoredTies) -> Grouped:
    """Each query's items by falling score, at least to `depth` and the ties that reach it."""
    rows = as_scored_rows(list(given), name)
    lengths = np.fromiter(map(len, rows), np.intp, len(rows))
    scores = values_of(rows, lengths, name)
    if (is_nan := np.isnan(scores)).any():
        reject(name, scores, is_nan, "", "", lengths)
    refuse_ranks(rows, name)
    if ties == "trec":  # trec_eval holds a score in single precision, so more of them are tied
        within = np.where(scores > -np.inf, scores.clip(-_LARGEST_SINGLE, _LARGEST_SINGLE), scores)
        with np.errstate(under="ignore"):
            scores = within.astype(np.float32)
    query = owners(lengths)
    kept = contenders(Coded([*range(len(rows))], query), scores, depth)
    query, n_kept = query.take(kept), np.bincount(query.take(kept), minlength=len(rows))
    if not len(kept):
        return Grouped(n_kept, kept, [], is_ranked=True)
    items = _items_at(rows, query, kept - (lengths.cumsum() - lengths).take(query))
    order, shares = ranked_order_and_ties(query, scores.take(kept), len(rows))
    runs = None
    if len(shares) and ties != "first":
        is_start = np.ones(len(order), bool)
        is_start[shares] = False
        runs = is_start.cumsum()
        if ties == "trec":
            _by_falling_id(order, runs, np.union1d(shares - 1, shares), items)
            runs = None
    return Grouped(n_kept, order, items, is_ranked=True, ties=runs)


def _items_at(rows: Sequence[Data], query: Array, place: Array) -> list[Label]:
    """The keys at some places, in order. A dict is read no further than its last of them."""
    if len(place) == sum(map(len, rows)):
        return functools.reduce(operator.iadd, rows, [])
    reach = np.zeros(len(rows), np.intp)
    np.maximum.at(reach, query, place + 1)
    items = list(chain.from_iterable(map(islice, rows, reach.tolist())))
    if len(items) == len(place):
        return items
    return list(map(items.__getitem__, ((reach.cumsum() - reach).take(query) + place).tolist()))


def _by_falling_id(order: Array, runs: Array, tied: Array, items: list[Label]) -> None:
    """Put the places that are `tied` in the order of their items' text, the last first."""
    texts = [str(items[at]) for at in order.take(tied).tolist()]
    by_text = tied.take(sorted(range(len(texts)), key=texts.__getitem__, reverse=True))
    order[tied] = order.take(by_text.take(runs.take(by_text).argsort(kind="stable")))
