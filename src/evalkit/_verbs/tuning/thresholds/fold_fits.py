"""A threshold for all the rows, and one for each fold."""

from typing import NamedTuple, TypeAlias

import numpy as np

from ...._base.typing import Array, Numbers
from ...folds import Folds, FoldsLike
from ..boundaries import reach
from ..fitted import HeldOut, are_unasked, cross_fit, fit_in_fold, is_partition
from .binary_search import BinarySearch
from .goal import Goal, NoOptimumError
from .multilabel_search import MultilabelSearch
from .sorted_folds import MOST_SORTED_FOLDS

ThresholdSearch: TypeAlias = BinarySearch | MultilabelSearch

_ALL = slice(None)


class Fits(NamedTuple):
    """`near` has the scores next to the threshold, if not all. The rest is None without folds."""

    threshold: Numbers
    near: Array
    by_fold: list[Numbers] | None = None
    held_out: HeldOut | None = None


def fit_thresholds(
    search: ThresholdSearch,
    splits: Folds | None,
    folds: FoldsLike | None,
    *,
    are_dealt: bool = False,
) -> Fits:
    """Fit on all the rows, and on the `splits` that the caller's `folds` gave."""
    if splits is None:
        return Fits(*search.fit(_ALL, search.goal))
    goal = search.goal.relaxed() if are_unasked(folds) else search.goal
    try:
        if (
            isinstance(search, BinarySearch)
            and search.is_built_in
            and len(splits) <= MOST_SORTED_FOLDS
            and (are_dealt or is_partition(splits))
        ):
            return _from_one_sort(search, splits, goal)
        return _fold_by_fold(search, splits, goal)
    except ValueError as error:
        if not (are_unasked(folds) and isinstance(error.__cause__, NoOptimumError)):
            raise
    return fit_thresholds(search, None, None)  # too few rows differ for every fold to have a best


def _fold_by_fold(search: ThresholdSearch, splits: Folds, goal: Goal) -> Fits:
    whole = search.fit(_ALL, search.goal)
    by_fold, held_out = cross_fit(
        splits, search.weights, lambda rows: search.fit(rows, goal)[0], search.predict
    )
    return Fits(*whole, by_fold, held_out)


def _from_one_sort(search: BinarySearch, splits: Folds, goal: Goal) -> Fits:
    tests, weights, rows = splits.tests(), search.weights, np.arange(splits.n_rows)
    scores = [search.scores.take(test) for test in tests]
    ranked = search.sort_folds(tests, scores)
    # Sums of fractions round by their order, which must not settle a tie otherwise than no folds.
    if weights.is_whole and (best := ranked.best(len(tests))):
        threshold, near = search.place(*best), best[0]
    else:
        threshold, near = search.fit(_ALL, search.goal)
    by_fold: list[Numbers] = []
    predictions = np.empty(len(rows), bool)
    for number, (test, own) in enumerate(zip(tests, scores)):
        if best := ranked.best(number):
            by_fold.append(search.place(*best))
        else:
            train = np.delete(rows, test)
            by_fold.append(fit_in_fold(number, weights, lambda r: search.fit(r, goal)[0], train))
        predictions[test] = reach(own, by_fold[-1])
    return Fits(threshold, near, by_fold, HeldOut(len(tests), rows, predictions))
