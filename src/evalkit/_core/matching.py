"""Find where each query's relevant items first appear in its ranked list."""

from typing import NamedTuple

import numpy as np

from .._base.blocks import map_blocks
from .._base.typing import Array
from .._inputs.labels import starts_run
from .._inputs.queries import Queries
from .._inputs.ragged import Ragged, owners, places

# Comparing every relevant item with a whole list beats sorting while the lists are this short.
LONGEST_COMPARED_LIST = 32


class Matches(NamedTuple):
    """Relevant items found, by query and then rank. `item` indexes the relevant items."""

    query: Array
    rank: Array
    item: Array


def match(queries: Queries) -> Matches:
    """Match all queries. An item predicted twice counts at its first rank only."""
    relevant, ranked = queries.relevant, queries.ranked
    n_queries = len(ranked.lengths)
    relevant_at, ranked_at = (np.append(0, side.lengths.cumsum()) for side in (relevant, ranked))

    def of_block(block: slice) -> Matches:
        start, stop, _ = block.indices(n_queries)
        wanted = Ragged(
            relevant.lengths[block], relevant.items[relevant_at[start] : relevant_at[stop]]
        )
        offered = Ragged(ranked.lengths[block], ranked.items[ranked_at[start] : ranked_at[stop]])
        if not (len(wanted.items) and len(offered.items)):
            return Matches(*np.zeros((3, 0), np.intp))
        is_short = offered.lengths.max() <= LONGEST_COMPARED_LIST
        query, rank, item = (_compare if is_short else _search)(wanted, offered, queries.items)
        return Matches(query + start, rank, item + relevant_at[start])

    items_per_query = 1 + (len(relevant.items) + len(ranked.items)) // n_queries
    return Matches(*map(np.concatenate, zip(*map_blocks(of_block, n_queries, items_per_query))))


def _compare(wanted: Ragged, offered: Ragged, items: range) -> Matches:
    width = int(offered.lengths.max())
    if len(offered.items) == width * len(offered.lengths):
        table = offered.items.reshape(-1, width)
    else:
        table = np.full((len(offered.lengths), width), items.stop)
        table[np.arange(width) < offered.lengths[:, None]] = offered.items
    query = owners(wanted.lengths)
    equal = np.flatnonzero(table.take(query, 0) == wanted.items[:, None])
    item = equal // width
    is_first = starts_run(item)
    item, rank = item[is_first], (equal - item * width)[is_first]
    query = query.take(item)
    order = (query * width + rank).argsort(kind="stable")
    return Matches(query, rank.take(order), item.take(order))


def _search(wanted: Ragged, offered: Ragged, items: range) -> Matches:
    query = owners(offered.lengths)
    wanted_keys = owners(wanted.lengths) * len(items) + wanted.items
    offered_keys = query * len(items) + offered.items
    order = wanted_keys.argsort(kind="stable")
    item = order.take(wanted_keys.take(order).searchsorted(offered_keys), mode="clip")
    found = np.flatnonzero(wanted_keys.take(item) == offered_keys)
    first = found[np.sort(np.unique(item[found], return_index=True)[1])]
    return Matches(query[first], places(offered.lengths)[first], item[first])
