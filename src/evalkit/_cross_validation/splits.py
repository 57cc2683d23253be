"""Folds that keep groups and queries together, and the rows that early stopping watches."""

import heapq
import numbers
from typing import NamedTuple

import numpy as np

from .._folds import Folds, FoldsLike, as_folds, check_number, from_codes
from .._inputs.groups import as_groups
from .._inputs.labels import Coded, encode, in_sorted_order, starts_run
from .._inputs.long_columns import one_per_query
from .._inputs.options import as_count
from .._inputs.pairing import Named
from .._inputs.ragged import places
from .._models import takes_groups
from .._typing import Array, Data
from .clock import Clock, Duration, in_tested_group

# Early stopping watches one in this many of a fold's training rows.
_STOPPING_PARTS = 10


class Structure(NamedTuple):
    """What ties rows together. Queries are the `groups` where there are no others."""

    beside: list[Named]
    strata: Array
    groups: Coded | None
    clock: Clock | None
    queries: Coded | None
    groups_as_given: Data

    def folds(
        self, folds: FoldsLike, horizon: Duration | None, repeats: int, seed: int
    ) -> tuple[Folds, str]:
        """The folds, and words for how they were made. The caller's own are only checked."""
        is_count, seed = isinstance(folds, (int, np.integer)), as_count("seed", seed, 0)
        if repeats > 1 and (self.clock is not None or not is_count):
            raise ValueError(
                "repeats deals the rows into folds anew, so it needs a count as folds, and no "
                "time; for other folds, leave it out."
            )
        if horizon is not None:
            if self.clock is None or not is_count:
                raise ValueError(
                    "horizon is the length of time that each fold tests, so it needs time= and a "
                    "count as folds."
                )
            spans = self.clock.split_last(as_count("folds", folds), horizon, self.groups)
            length = str(horizon).removesuffix(", 0:00:00").removesuffix(" 00:00:00")
            return spans, f"{'folds' if len(spans) > 1 else 'fold'} of {length} in time order"
        if is_count:
            return self._dealt(as_count("folds", folds, 2), repeats, seed)
        if isinstance(folds, str) and folds == "loo":
            return self._dealt(None, 1, seed)
        return self._given(folds, seed)

    def _dealt(self, count: int | None, repeats: int, seed: int) -> tuple[Folds, str]:
        if self.clock is not None:
            return self.clock.split(count, self.groups), "folds in time order"
        check_number((count or 2) * repeats)
        seeds = [seed, *np.random.default_rng(seed).integers(2**63, size=repeats - 1).tolist()]
        kind = "stratified folds" if count and self.strata.any() else "folds"
        if self.groups is None:
            each = [as_folds(count or "loo", self.beside, self.strata, own) for own in seeds]
            kind = kind if count else "folds of one row"
        else:
            each = [
                _group_folds(self.groups, count, self.strata, own, is_repeat=repeat > 0)
                for repeat, own in enumerate(seeds)
            ]
            kind += f" of whole {'queries' if self.groups is self.queries else 'groups'}"
        joined = Folds(len(self.strata), [(None, test) for one in each for test in one.tests()])
        return joined, kind if repeats == 1 else f"{kind} ({repeats} repeats of {count})"

    def _given(self, folds: FoldsLike, seed: int) -> tuple[Folds, str]:
        if hasattr(folds, "split") and not isinstance(folds, (str, bytes, type)):
            (_, y), (_, X) = self.beside
            has_groups = self.groups is not None and takes_groups(folds)
            splitter: Data = folds
            folds = splitter.split(X, y, *([self.groups_as_given] if has_groups else []))
        given = as_folds(folds, self.beside, self.strata, seed)
        for number, (train, test) in enumerate(given if self.groups or self.clock else ()):
            if self.queries is not None:
                _check_queries(self.queries, test, number)
            if self.groups is not None:
                _check_groups(self.groups, train, test, number)
            if self.clock is not None:
                self.clock.check(train, test, number)
        return given, "folds" if len(given) > 1 else "fold"

    def for_stopping(self, train: Array, seed: int) -> tuple[Array, Array]:
        """A fold's training rows, as those to fit and those to stop on. No other row has a say."""
        if self.clock is not None:
            fitted, watched = self.clock.latest(train, 1 / _STOPPING_PARTS, self.groups)
        else:
            strata = self.strata[train]
            if self.groups is None:
                is_watched = _share_of_rows(strata, seed)
            else:
                is_watched = _share_of_groups(self.groups.codes[train], strata, seed)
            fitted, watched = train[~is_watched], train[is_watched]
        if not (len(fitted) and len(watched)):
            raise ValueError(
                "the training rows are too few, or of too few groups or times, to hold some out "
                "for early stopping; use other folds, or stop_on='fold'."
            )
        return fitted, watched


def structure_of(
    X: Data, y: Data, strata: Array, groups: Data, time: Data, gap: Duration, query: Data
) -> Structure:
    """Check the arguments that say which rows belong together."""
    beside, n_rows = [("y", y), ("X", X)], len(strata)
    coded = None if groups is None else as_groups(groups, "groups", beside, n_rows).keys
    clock = None if time is None else Clock(time, gap, beside, n_rows)
    if clock is None and not (isinstance(gap, numbers.Real) and gap == 0):
        raise ValueError("gap separates training from testing in time; add time=, or leave it out.")
    if query is None:
        return Structure(beside, strata, coded, clock, None, groups)
    queries = in_sorted_order(as_groups(query, "query", beside, n_rows).keys)
    if clock is not None:
        one_per_query(queries, clock.times, "time")
    if coded is None:
        return Structure(beside, strata, queries, clock, queries, queries.codes)
    one_per_query(queries, coded.codes, "groups")
    return Structure(beside, strata, coded, clock, queries, groups)


def _check_queries(queries: Coded, test: Array, number: int) -> None:
    n_tested = np.bincount(queries.codes[test], minlength=len(queries.classes))
    if (is_split := (n_tested > 0) & (n_tested != np.bincount(queries.codes))).any():
        raise ValueError(
            f"Fold {number} in folds tests only some rows of the query "
            f"{queries.classes[is_split.argmax()]!r:.40}; pass a count as folds, or a splitter "
            "that keeps groups together."
        )


def _share_of_rows(strata: Array, seed: int) -> Array:
    """A share of each stratum, and of a rare one a single row, unless that is its only one."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    order, sizes = shuffled[strata[shuffled].argsort(kind="stable")], np.bincount(strata)
    n_watched = np.maximum(np.round(sizes / _STOPPING_PARTS), sizes > 1)
    is_watched = np.empty(len(strata), bool)
    is_watched[order] = places(sizes) < n_watched.repeat(sizes)
    return is_watched


def _share_of_groups(codes: Array, strata: Array, seed: int) -> Array:
    """The one of some folds that leaves most classes on both sides, and is nearest to its share."""
    groups = encode(codes, "groups")
    if len(groups.classes) < 2:
        return np.zeros(len(codes), bool)
    parts = _group_folds(groups, min(_STOPPING_PARTS, len(groups.classes)), strata, seed)

    def fitness(pair: tuple[Array, Array]) -> tuple[int, int, float]:
        n_fitted, n_watched = (np.count_nonzero(np.bincount(strata[rows])) for rows in pair)
        return int(n_fitted), int(n_watched), -abs(len(pair[1]) - len(codes) / _STOPPING_PARTS)

    return np.bincount(max(parts, key=fitness)[1], minlength=len(codes)) > 0


def _check_groups(groups: Coded, train: Array, test: Array, number: int) -> None:
    if (is_shared := in_tested_group(groups, train, test)).any():
        group = groups.classes[groups.codes[train[is_shared.argmax()]]]
        raise ValueError(
            f"Fold {number} in folds has the group {group!r:.40} on both sides; pass a count as "
            "folds, or a splitter that keeps groups together."
        )


def _group_folds(
    groups: Coded, count: int | None, strata: Array, seed: int, *, is_repeat: bool = False
) -> Folds:
    """Each group, largest first, joins the fold that has the fewest rows of its stratum."""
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
    loads, fold_of = [(0, 0, fold) for fold in range(count)], []
    for size, is_first in zip(sizes[order].tolist(), starts_run(stratum[order]).tolist()):
        if is_first:
            loads = sorted((0, in_all, fold) for _, in_all, fold in loads)
        in_stratum, in_all, fold = loads[0]
        heapq.heapreplace(loads, (in_stratum + size, in_all + size, fold))
        fold_of.append(fold)
    return from_codes(np.array(fold_of)[order.argsort()][groups.codes])
