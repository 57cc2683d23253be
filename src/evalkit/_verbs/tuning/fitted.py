"""What every fitted result shares: its out-of-fold predictions, and its stored form."""

from collections.abc import Callable, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from ..._base.messages import AmbiguousInputError
from ..._base.plain import Plain, Reader, Stored
from ..._base.progress import advance, progress_bar
from ..._base.typing import Array, Label
from ..._core.finish import UNIT, Bounds
from ..._inputs.class_names import ClassNames, named
from ..._inputs.errors import prefixed
from ..._inputs.indicators import holds_collections
from ..._inputs.options import as_count, check_flag
from ..._inputs.weights import Weights
from ..._reading.observations import Observations
from ..._reading.options import WITHOUT_BOXES, WITHOUT_MASKS, WITHOUT_QUERIES
from ..._results.display import Printed
from ..._results.formatting import Grid, count_of, format_number
from ..folds import Folds, FoldsLike, as_folds
from ..predictions import Predictions
from .mixture import as_objects

_Model = TypeVar("_Model")


class _Unasked(int):
    """A count of folds that the caller left at its default."""


# Every verb's default, for which a run's own folds stand in.
UNASKED: int = _Unasked(5)
# The options that a verb refuses if it fits to nothing but plain rows.
PLAIN_ROWS = WITHOUT_QUERIES | WITHOUT_MASKS | WITHOUT_BOXES
_FEWEST_IN_A_FOLD = 2
# Entries that are stored only if they hold something.
_WHERE_NEEDED = (
    "logits",
    "n_untested",
    "noun",
    "tested_scores",
    "untuned_scores",
    "expectation",
    "class_names",
    "absent",
)


class HeldOut(NamedTuple):
    """A prediction for each of `rows`, which are in order and may repeat."""

    n_folds: int
    rows: Array
    predictions: Array


class FoldCount(NamedTuple):
    """What remains of `HeldOut` in a result that was stored with out_of_fold=False."""

    n_folds: int
    rows: None = None
    predictions: None = None


def cross_fit(
    folds: Folds,
    weights: Weights,
    fit: Callable[[Array], _Model],
    predict: Callable[[_Model, Array], Array],
) -> tuple[list[_Model], HeldOut]:
    """Fit on each fold's training rows, and predict its test rows."""
    models, predictions = [], []
    with progress_bar("out of fold", len(folds)):
        for number, (train, test) in enumerate(folds):
            models.append(fit_in_fold(number, weights, fit, train))
            predictions.append(predict(models[-1], test))
            advance()
    held_out = HeldOut(len(folds), *folds.pool(predictions))
    require_weight(weights, held_out.rows, "the rows that folds tests")
    return models, held_out


def fit_in_fold(
    number: int, weights: Weights, fit: Callable[[Array], _Model], train: Array
) -> _Model:
    """Fit on one fold's training rows, and name the fold in any error."""
    try:
        require_weight(weights, train, "its training rows")
        return fit(train)
    except ValueError as error:
        raise prefixed(f"In fold {number}: ", error) from error


def require_weight(weights: Weights, rows: Array, which: str) -> None:
    if weights.values is not None and weights.has_zero and not weights.values[rows].any():
        raise ValueError(f"sample_weight is zero on all of {which}; choose other folds.")


@dataclass(frozen=True, eq=False, repr=False)
class Fitted(Printed, Stored):
    """A result fitted to `n_rows` rows, beside those that were ignored or that no run tested."""

    n_rows: int
    n_ignored: int
    _n_untested: int
    _held_out: HeldOut | FoldCount | None

    @property
    def tested(self) -> Array | None:
        """A mask of the rows that the out-of-fold predictions cover; None without folds."""
        if (held_out := self._kept()) is None:
            return None
        n_given = self.n_rows + self.n_ignored + self._n_untested
        return np.bincount(held_out.rows, minlength=n_given) > 0

    def to_dict(self, *, out_of_fold: bool = True) -> dict[str, Any]:
        """Store the result as plain data that JSON can hold.

        Parameters
        ----------
        out_of_fold : bool, default True
            If False, leave out each row's out-of-fold prediction. The rest is small, and is all
            that `predict` and printing need.

        Returns
        -------
        dict
            What `evalkit.from_dict` opens, in this release or a later one.
        """
        check_flag("out_of_fold", out_of_fold)
        if self._held_out is not None and not out_of_fold:
            return self._plain(strict=True, held_out=FoldCount(self._held_out.n_folds))
        return self._plain(strict=True)

    def _plain(self, *, strict: bool, **replaced: object) -> dict[str, Plain]:
        entries = super()._plain(strict=strict, **replaced)
        return {k: v for k, v in entries.items() if v or k not in _WHERE_NEEDED}

    def _kept(self) -> HeldOut | None:
        if isinstance(self._held_out, FoldCount):
            raise ValueError(
                "This result was stored with out_of_fold=False, so it has no out-of-fold "
                "predictions; store it with to_dict() to keep them."
            )
        return self._held_out

    def _out_of_fold(self) -> Array | None:
        if (held_out := self._kept()) is None:
            return None
        if not np.diff(held_out.rows).all():
            raise ValueError(
                "folds tests some rows more than once, so a row has no one out-of-fold "
                "prediction; use folds that test each row once."
            )
        return np.array(held_out.predictions)

    def _title(self, what: str, noun: str = "row") -> str:
        title = f"{what}, {count_of(self.n_rows, noun)}"
        left_out = {"ignored": self.n_ignored, "never tested": self._n_untested}
        if others := [f"{count:,} more {why}" for why, count in left_out.items() if count]:
            title += f" ({', '.join(others)})"
        if self._held_out is not None:
            title += f", {count_of(self._held_out.n_folds, 'fold')}"
        return title


def names_to_show(classes: list[Label], names: ClassNames | None) -> list[str] | None:
    """Each class's name, where `labels` gave any. The result still predicts their codes."""
    return list(map(str, named(classes, names))) if names else None


def read_class_names(stored: Reader, n_classes: int) -> list[str] | None:
    if not stored.holds("class_names"):
        return None
    if len(names := stored.texts("class_names")) != n_classes:
        stored.refuse("class_names", "a name for each class")
    return names


def fitted_fields(
    seen: Observations, held_out: HeldOut | None
) -> tuple[int, int, int, HeldOut | None]:
    """The fields of `Fitted`, with the held-out rows at their positions in the caller's data."""
    if held_out is not None and (positions := seen.positions) is not None:
        held_out = held_out._replace(rows=positions[held_out.rows])
    n_rows = seen.true.n_rows  # of a long table too, whose own n_rows counts queries
    return n_rows, seen.n_ignored, seen.n_given - n_rows - seen.n_ignored, held_out


def folds_of(
    folds: FoldsLike, given: Predictions, seen: Observations, strata: Array, seed: int
) -> Folds:
    """The caller's `folds`, or by default a run's, over the rows that were read."""
    if are_unasked(folds) and (pairs := _folds_of_runs(given)) is not None:
        if not pairs:
            raise ValueError(
                "No fold of the run was trained on rows that another tested, and a shuffle would "
                "ignore its times or groups; cross-validate with more folds, or pass folds."
            )
        return _among_tested(pairs, seen, strata, seed)
    is_drawn = isinstance(folds, (int, np.integer, str)) or hasattr(folds, "split")
    if is_drawn and (queries := seen.queries) is not None:
        of_queries = as_folds(folds, (), np.zeros(seen.n_rows, np.uint8), seed)
        return _of_items(of_queries, queries.codes)
    is_column = isinstance(folds, Sized) and not (is_drawn or holds_collections(folds))
    if is_column and seen.picked is not None and len(cast(Sized, folds)) == len(seen.picked.rows):
        return _among_tested(folds, seen, strata, seed)  # as a run's fold_ids are
    return as_folds(folds, seen.beside, strata, seed, seen.is_kept)


def _of_items(of_queries: Folds, queries: Array) -> Folds:
    """Folds of queries as folds of their rows."""

    def items(chosen: Array) -> Array:
        return np.flatnonzero(np.bincount(chosen, minlength=of_queries.n_rows)[queries])

    pairs = [
        (None if len(train) + len(test) == of_queries.n_rows else items(train), items(test))
        for train, test in of_queries
    ]
    return Folds(len(queries), pairs)


def _among_tested(folds: FoldsLike, seen: Observations, strata: Array, seed: int) -> Folds:
    """Folds that speak only of the rows that a run tested."""
    tested = replace(seen, picked=None)
    return as_folds(folds, tested.beside, strata, seed, tested.is_kept)


def _folds_of_runs(given: Predictions) -> list[tuple[Array, Array]] | None:
    """The runs' folds among their tested rows, or None where rows may be dealt anew.

    An `oof` beside its own rows of the truth is an array like any other in this.
    """
    if given.run is None or not (given.are_runs or given.picked):
        return None
    runs = {name: model.run for name, model in given.models.items() if model.run}
    (first, pairs), *others = ((name, list(run.folds_of_tested())) for name, run in runs.items())
    for name, own in others:
        if len(own) != len(pairs) or not all(map(np.array_equal, chain(*own), chain(*pairs))):
            raise AmbiguousInputError(
                f"{given.label(first)} and {given.label(name)} were cross-validated on different "
                "folds; pass folds, such as the fold_ids of one of them."
            )
    # A hold-out has no folds among its tested rows, and a new deal must not part what is tied.
    are_tied = any(run.times is not None or run.groups is not None for run in runs.values())
    return pairs if pairs or are_tied else None


def are_unasked(folds: FoldsLike | None) -> bool:
    """Whether `folds` is the default, which must not fail a fit that works without it."""
    return isinstance(folds, _Unasked)


def optional_folds(
    folds: FoldsLike | None,
    given: Predictions,
    seen: Observations,
    classes: Array | None,
    seed: int,
) -> Folds | None:
    """As `folds_of`. By default there are none unless each has rows to test and to learn from.

    `classes` has each row's code, or is None for multilabel data.
    """
    if folds is None:
        return None
    strata = np.zeros(seen.n_rows, np.uint8) if classes is None else classes
    if not are_unasked(folds):
        return folds_of(folds, given, seen, strata, seed)
    as_count("seed", seed, 0)
    weight = seen.weights.values if seen.weights.has_zero else None
    counted = strata if weight is None else strata[weight > 0]
    if len(counted) < _FEWEST_IN_A_FOLD * UNASKED:
        return None
    if (pairs := _folds_of_runs(given)) is not None and not pairs:
        return None
    if pairs:
        splits = _among_tested(pairs, seen, strata, seed)
    else:
        splits = folds_of(folds, given, seen, strata, seed)
    n_needed = 1 if classes is None else 2
    # The deal never puts all of a class in one fold, unless it has one row.
    if weight is None and pairs is None:
        return splits if classes is None or _has_two_pairs(classes) else None
    trained = (np.bincount(strata[t], None if weight is None else weight[t]) for t, _ in splits)
    return splits if min(map(np.count_nonzero, trained)) >= n_needed else None


def _has_two_pairs(codes: Array) -> bool:
    """Whether two classes have two rows each. The first rows usually tell."""
    return any(np.count_nonzero(np.bincount(part) > 1) > 1 for part in (codes[:1000], codes))


def is_partition(splits: Folds) -> bool:
    """Whether each row is tested once, by a fold that trains on each of the others once."""

    def has_each_once(parts: Sequence[Array]) -> bool:
        return bool((np.bincount(np.concatenate(parts), minlength=splits.n_rows) == 1).all())

    return has_each_once(splits.tests()) and all(map(has_each_once, splits))


def read_fitted(
    stored: Reader,
    row_shape: tuple[int, ...] | None,
    n_codes: int | None = None,
    span: Bounds = UNIT,
) -> tuple[int, int, int, HeldOut | FoldCount | None]:
    """The fields of `Fitted`. Predictions are codes below `n_codes`, or else within `span`.

    Without a `row_shape` they are masks or sequences.
    """
    n_untested = stored.count("n_untested") if stored.holds("n_untested") else 0
    counts = stored.count("n_rows"), stored.count("n_ignored"), n_untested
    if not stored.has("held_out"):
        return *counts, None
    held_out = stored.nested("held_out")
    if not held_out.has("rows"):
        return *counts, FoldCount(held_out.count("n_folds"))
    rows = held_out.array("rows", (None,), (0, sum(counts) - 1)).astype(np.intp)
    if row_shape is None:
        predictions = _read_masks(held_out, len(rows))
    else:
        span = (0, n_codes - 1) if n_codes else span
        predictions = held_out.array("predictions", (len(rows), *row_shape), span)
        predictions = predictions.astype(np.intp) if n_codes else predictions
    return *counts, HeldOut(held_out.count("n_folds"), rows, predictions)


def _read_masks(held_out: Reader, n_rows: int) -> Array:
    """A pickle has them as they were, and JSON as nested lists."""
    masks, given = None, held_out.get("predictions")
    if isinstance(given, np.ndarray):
        masks = given
    else:
        with suppress(TypeError, ValueError):
            masks = as_objects(np.array(row, np.float64) for row in given)
    if masks is None or len(masks) != n_rows:
        held_out.refuse("predictions", f"{n_rows:,} arrays of numbers")
    return masks


def format_scores(corner: str, sides: dict[str, dict[str, float] | None]) -> Grid:
    """A line per metric, and a column for each side that has scores."""
    known = {title: side for title, side in sides.items() if side}
    metrics = next(iter(known.values()))
    rows = [[name, *(format_number(side[name]) for side in known.values())] for name in metrics]
    return Grid([[corner, *known], *rows], "<" + ">" * len(sides))
