"""Which of a fold's training rows are held back for early stopping to watch."""

import numpy as np

from ..._base.typing import Array
from ..._inputs.labels import encode
from ..._inputs.ragged import places
from .whole_groups import group_folds

# Early stopping watches one in this many of a fold's training rows.
STOPPING_PARTS = 10


def share_of_rows(strata: Array, seed: int) -> Array:
    """Mark a tenth of each stratum. A rare one gives a single row, unless that is its only one."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    order, sizes = shuffled[strata[shuffled].argsort(kind="stable")], np.bincount(strata)
    n_watched = np.maximum(np.round(sizes / STOPPING_PARTS), sizes > 1)
    is_watched = np.empty(len(strata), bool)
    is_watched[order] = places(sizes) < n_watched.repeat(sizes)
    return is_watched


def share_of_groups(codes: Array, strata: Array, seed: int) -> Array:
    """Mark about a tenth of the rows, in whole groups.

    The groups are dealt into ten parts. The part that leaves most classes on both sides is taken,
    and of several such the one nearest to a tenth.
    """
    groups = encode(codes, "groups")
    if len(groups.classes) < 2:
        return np.zeros(len(codes), bool)
    parts = group_folds(groups, min(STOPPING_PARTS, len(groups.classes)), strata, seed)

    def fitness(pair: tuple[Array, Array]) -> tuple[int, int, float]:
        n_fitted, n_watched = (np.count_nonzero(np.bincount(strata[rows])) for rows in pair)
        return int(n_fitted), int(n_watched), -abs(len(pair[1]) - len(codes) / STOPPING_PARTS)

    return np.bincount(max(parts, key=fitness)[1], minlength=len(codes)) > 0
