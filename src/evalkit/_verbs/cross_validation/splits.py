"""What ties rows together, as groups, times and queries do, and the folds that respect it."""

import numbers
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array, Data
from ..._inputs.copied_rows import copies_in
from ..._inputs.groups import as_groups
from ..._inputs.labels import Coded, in_sorted_order
from ..._inputs.long_columns import one_per_query
from ..._inputs.options import as_count
from ..._inputs.pairing import Named
from ..._reading.estimators import takes_groups
from ..folds import Folds, FoldsLike, as_folds, check_number
from .clock import Clock, Duration
from .dependent_rows import refuse_dated_rows, refuse_parted_copies
from .watched_rows import STOPPING_PARTS, share_of_groups, share_of_rows
from .whole_groups import check_groups, check_queries, group_folds


class Structure(NamedTuple):
    """What ties rows together. Queries are the `groups` where there are no others.

    `beside` has y and X with their names, and `strata` the codes that folds spread evenly. `copies`
    are looked for only where no option says what ties the rows.
    """

    beside: list[Named]
    strata: Array
    groups: Coded | None
    clock: Clock | None
    queries: Coded | None
    groups_as_given: Data
    copies: Coded | None = None

    def folds(
        self, folds: FoldsLike, horizon: Duration | None, repeats: int, seed: int, shuffles: bool
    ) -> tuple[Folds, str]:
        """The folds, and words for how they were made. The caller's own are only checked."""
        is_count, seed = isinstance(folds, (int, np.integer)), as_count("seed", seed, 0)
        if repeats > 1 and (self.clock is not None or not is_count):
            raise ValueError(
                "repeats deals the rows into folds anew, so it needs a count as folds, and no "
                "time; for other folds, leave it out."
            )
        if shuffles and (self.clock is not None or not is_count):
            raise ValueError(
                "shuffle deals the rows into folds at random, so it needs a count as folds, and no "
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
            if not shuffles and self.clock is None and self.groups is None:
                refuse_dated_rows(self.beside[::-1])
            return self._dealt(as_count("folds", folds, 2), repeats, seed)
        if isinstance(folds, str) and folds == "loo":
            return self._dealt(None, 1, seed)
        return self._given(folds, seed)

    def _dealt(self, count: int | None, repeats: int, seed: int) -> tuple[Folds, str]:
        """So many folds, or with a count of None one for each row, group or time."""
        if self.clock is not None:
            return self.clock.split(count, self.groups), "folds in time order"
        check_number((count or 2) * repeats)
        seeds = [seed, *np.random.default_rng(seed).integers(2**63, size=repeats - 1).tolist()]
        kind = "stratified folds" if count and self.strata.any() else "folds"
        if (together := self.groups or self.copies) is None:
            each = [as_folds(count or "loo", self.beside, self.strata, own) for own in seeds]
            kind = kind if count else "folds of one row"
        else:
            each = [
                group_folds(together, count, self.strata, own, is_repeat=repeat > 0)
                for repeat, own in enumerate(seeds)
            ]
            if self.groups is not None:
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
        has_rules = self.groups is not None or self.clock is not None
        for number, (train, test) in enumerate(given if has_rules else ()):
            if self.queries is not None:
                check_queries(self.queries, test, number)
            if self.groups is not None:
                check_groups(self.groups, train, test, number)
            if self.clock is not None:
                self.clock.check(train, test, number)
        if self.copies is not None:
            refuse_parted_copies(self.copies, given)
        return given, "folds" if len(given) > 1 else "fold"

    def for_stopping(self, train: Array, seed: int) -> tuple[Array, Array]:
        """A fold's training rows, as those to fit and those to stop on. No other row has a say."""
        if self.clock is not None:
            fitted, watched = self.clock.latest(train, 1 / STOPPING_PARTS, self.groups)
        else:
            strata = self.strata[train]
            if (together := self.groups or self.copies) is None:
                is_watched = share_of_rows(strata, seed)
            else:
                is_watched = share_of_groups(together.codes[train], strata, seed)
            fitted, watched = train[~is_watched], train[is_watched]
        if not (len(fitted) and len(watched)):
            raise ValueError(
                "the training rows are too few, or of too few groups or times, to hold some out "
                "for early stopping; use other folds, or stop_on='fold'."
            )
        return fitted, watched


def structure_of(
    X: Data,
    y: Data,
    classes: Array,
    stratify: bool,
    groups: Data,
    time: Data,
    gap: Duration,
    query: Data,
) -> Structure:
    """Check the arguments that say which rows belong together. `classes` are the rows' codes."""
    beside, n_rows = [("y", y), ("X", X)], len(classes)
    strata = classes if stratify and query is None else np.zeros(n_rows, np.uint8)
    coded = None if groups is None else as_groups(groups, "groups", beside, n_rows).keys
    clock = None if time is None else Clock(time, gap, beside, n_rows)
    if clock is None and not (isinstance(gap, numbers.Real) and gap == 0):
        raise ValueError("gap separates training from testing in time; add time=, or leave it out.")
    if query is None:
        copies = copies_in(X, y, classes) if coded is None and clock is None else None
        return Structure(beside, strata, coded, clock, None, groups, copies)
    queries = in_sorted_order(as_groups(query, "query", beside, n_rows).keys)
    if clock is not None:
        one_per_query(queries, clock.times, "time")
    if coded is None:
        return Structure(beside, strata, queries, clock, queries, queries.codes)
    one_per_query(queries, coded.codes, "groups")
    return Structure(beside, strata, coded, clock, queries, groups)
