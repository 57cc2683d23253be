"""Tables often list the relevant items first, which makes a constant model look perfect."""

import math
from typing import NamedTuple

import numpy as np

from .._core.query_order import tie_starts
from .._inputs.labels import Coded, positions
from .._inputs.ragged import places
from .._typing import Array
from .._warnings import warn_ambiguous

# An order of the ties that is this many standard deviations better than chance is no accident.
_TELLING_ADVANTAGE = 3
# A small table cannot show that. It is enough that no tie has a lower grade before a higher one,
# and that the ties so won number at least this share of the relevant items.
_TELLING_SHARE = 0.1


class Pairs(NamedTuple):
    """Rows of a long table: the code of the query, the item, and its grade or score."""

    queries: Array
    items: Coded
    values: Array


def warn_if_ties_flatter(truth: Pairs, ranked: Pairs) -> None:
    """Warn if the order of the ranked rows favours the relevant items among tied scores."""
    is_start = tie_starts(ranked.queries, ranked.values)
    is_end = np.append(is_start[1:], True)
    tied = np.flatnonzero(~(is_start & is_end))
    if not len(tied):
        return
    items = Coded(ranked.items.classes, ranked.items.codes[tied])
    grades = _grades_of(ranked.queries[tied], items, truth)
    if _are_best_first(grades, is_start[tied], int(np.count_nonzero(truth.values))):
        warn_ambiguous(
            "scored lists the relevant items first among tied scores, and its order breaks the "
            "ties, which flatters the model. evaluate with query= lets tied items share their "
            "places; if the order is meant, pass ties='first'."
        )


def _grades_of(queries: Array, items: Coded, truth: Pairs) -> Array:
    """The grade that the truth gives each query and item, or 0."""
    # Each pair becomes one integer. Items count from 1, as 0 is for those the truth never lists.
    width = len(truth.items.classes) + 1
    item = np.array(positions(items.classes, truth.items.classes)).take(items.codes)
    wanted = queries.astype(np.int64) * width + item + 1
    known = truth.queries.astype(np.int64) * width + truth.items.codes + 1
    order = known.argsort()
    at = order.take(known.take(order).searchsorted(wanted), mode="clip")
    return np.where(known.take(at) == wanted, truth.values.take(at), 0.0)


def _are_best_first(grades: Array, is_start: Array, n_relevant: int) -> bool:
    """Whether the higher grades come first in the ties, and that is more than a stroke of luck."""
    steps = np.diff(grades)[~is_start[1:]]
    if not steps.any():
        return False
    if not (steps > 0).any() and np.count_nonzero(steps) >= _TELLING_SHARE * n_relevant:
        return True
    # A rank test: the sum of centred grade times place, against its spread over shuffled ties.
    starts = np.flatnonzero(is_start)
    sizes = np.diff(starts, append=len(grades))
    centred = grades - (np.add.reduceat(grades, starts) / sizes).repeat(sizes)
    variance = np.add.reduceat(centred**2, starts) @ (sizes * (sizes + 1.0) / 12)
    return bool(-(centred @ places(sizes)) > _TELLING_ADVANTAGE * math.sqrt(variance))
