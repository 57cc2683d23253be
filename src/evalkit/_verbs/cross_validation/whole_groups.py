"""Folds that keep each group's rows together: making them, and checking the caller's own."""

import heapq

import numpy as np

from ..._base.typing import Array
from ..._inputs.labels import Coded, starts_run
from ..folds import Folds, check_number, from_codes


def group_folds(
    groups: Coded, count: int | None, strata: Array, seed: int, *, is_repeat: bool = False
) -> Folds:
    """Each group, largest first, joins the fold that has the fewest rows of its stratum.

    With a count of None, each group is a fold.
    """
    n_groups = len(groups.classes)
    if (count or 2) > n_groups:
        raise ValueError(
            f"groups has {n_groups:,} different keys, too few for {count or 2:,} folds; use fewer "
            "folds or finer groups."
        )
    check_number(count or n_groups)
    if count is None:
        return from_codes(groups.codes)
    # A group belongs to the stratum of its rarest class, and the rarest are placed first.
    rarity = np.bincount(strata).argsort(kind="stable").argsort()
    stratum = np.full(n_groups, len(rarity))
    np.minimum.at(stratum, groups.codes, rarity[strata])
    sizes = np.bincount(groups.codes)
    rng = np.random.default_rng(seed)
    # Groups that all differ in size would otherwise fall into the same folds every time.
    turn = sizes * rng.random(n_groups) if is_repeat else sizes
    order = np.lexsort((rng.permutation(n_groups), -turn, stratum))
    # A heap of each fold's rows of the present stratum, its rows in all, and its number.
    loads, fold_of = [(0, 0, fold) for fold in range(count)], []
    for size, is_first in zip(sizes[order].tolist(), starts_run(stratum[order]).tolist()):
        if is_first:
            loads = sorted((0, in_all, fold) for _, in_all, fold in loads)
        in_stratum, in_all, fold = loads[0]
        heapq.heapreplace(loads, (in_stratum + size, in_all + size, fold))
        fold_of.append(fold)
    return from_codes(np.array(fold_of)[order.argsort()][groups.codes])


def in_tested_group(groups: Coded, train: Array, test: Array) -> Array:
    """Mark the training rows whose group has a tested row."""
    return np.bincount(groups.codes[test], minlength=len(groups.classes))[groups.codes[train]] > 0


def check_groups(groups: Coded, train: Array, test: Array, number: int) -> None:
    """Refuse a fold that has a group on both sides."""
    if (is_shared := in_tested_group(groups, train, test)).any():
        group = groups.classes[groups.codes[train[is_shared.argmax()]]]
        raise ValueError(
            f"Fold {number} in folds has the group {group!r:.40} on both sides; pass a count as "
            "folds, or a splitter that keeps groups together."
        )


def check_queries(queries: Coded, test: Array, number: int) -> None:
    """Refuse a fold that tests only part of a query."""
    n_tested = np.bincount(queries.codes[test], minlength=len(queries.classes))
    if (is_split := (n_tested > 0) & (n_tested != np.bincount(queries.codes))).any():
        raise ValueError(
            f"Fold {number} in folds tests only some rows of the query "
            f"{queries.classes[is_split.argmax()]!r:.40}; pass a count as folds, or a splitter "
            "that keeps groups together."
        )
