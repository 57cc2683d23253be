"""What `cross_validate` returns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..._base.addresses import Pickled, at_stored_address, check_format
from ..._base.caching import cached_property
from ..._base.typing import Array, Data, Label
from ..._reading.estimators import Model
from ..._results.display import Printed, Prose, Section
from ..._results.estimate import Estimate
from ..._results.export import TableColumns, Tabular
from ..._results.formatting import Grid, format_number, format_title
from ..._results.report import Report
from .provenance import Provenance

_PICKLE_FORMAT = 5
# What the earlier formats lack.
_LATER_FIELDS = {
    **dict.fromkeys(["provenance", "test_pred", "models", "best_rounds", "queries", "n_queries"]),
    "n_repeats": 1,
    "n_trained": None,
}


def mean_and_spread(values: Array) -> tuple[float, float]:
    """The mean and the sample standard deviation of the folds that have a value."""
    defined = values[~np.isnan(values)]
    with np.errstate(invalid="ignore"):
        mean = float(defined.mean()) if len(defined) else math.nan
        return mean, float(defined.std(ddof=1)) if len(defined) > 1 else math.nan


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Printed, Tabular):
    """A model's scores on rows that it was not fitted on, as `cross_validate` returns them.

    It prints as a table. `to_dict`, `to_pandas` and `to_polars` export the scores, with the columns
    "metric", "fold", "value", "n_rows" and "scope".

    Attributes
    ----------
    pooled : Report
        Each metric on all the out-of-fold predictions together. With `repeats`, it is the mean of
        the repeats' own values.
    folds : list of Report
        Each fold's report, over all the repeats.
    mean : Report
        Each metric's mean over the folds in which it has a value.
    std : dict of str to float
        Each metric's sample standard deviation over those folds. Folds share training rows, so it
        is not a standard error.
    tested : ndarray of bool
        For each row, whether some fold tested it. `oof`, `oof_pred` and `fold_ids` have an entry
        for each such row, in order, so pair them with ``y[result.tested]``.
    oof : ndarray or sparse matrix
        Each tested row's probabilities, or else decision values, or else prediction. Scores are one
        column where a positive class was named or implied, and otherwise have a column for each of
        `classes`. With `repeats`, it is each row's mean, or of labels the most common: an
        ensemble's predictions, which may score better than `pooled`.
    oof_pred : ndarray, sparse matrix or None
        Each tested row's output from ``predict`` or from the function, in the first of any repeats.
        None for a model without ``predict``.
    fold_ids : ndarray of int
        The number of the fold that tested each tested row, from 0, in the first of any repeats.
    classes : list or None
        The classes, in the order of the columns of scores. None unless each row has one class.
    test_pred : ndarray or None
        The mean of the folds' predictions for `X_test`, or of labels the most common, with the
        columns of `oof`. After folds in time order, the predictions of one more fit, to all the
        rows. None without `X_test`.
    models : list or None
        Each fold's fitted model. None without `keep_models`.
    best_rounds : list of int, or None
        Each fold's best round, counted from 1. None without `early_stopping`.

    See Also
    --------
    cross_validate : Makes one.
    compare : Tests two or more of them against each other, fold by fold.

    Notes
    -----
    Where folds of your own test some row twice, reading `pooled`, `oof`, `oof_pred` or `fold_ids`
    raises a ValueError.

    Examples
    --------
    >>> import evalkit as ek
    >>> x = [0.5, 1.5, 2.5, 3.5]
    >>> result: ek.CrossValidation = ek.cross_validate(lambda _, y, X: X, x, x, "mae", folds=2)
    >>> result.pooled["mae"]
    0.0
    """

    tested: Array
    classes: list[Label] | None
    _pooled: Report
    _values: dict[str, Array]
    _fold_ids: Array
    _oof: Array
    _oof_pred: Array | None
    _kind_of_folds: str
    _cautions: list[str]
    _provenance: Provenance | None
    test_pred: Array | None
    models: list[Model] | None
    best_rounds: list[int] | None
    _n_repeats: int
    _queries: Array | None  # each row's, coded
    _n_queries: list[int] | None  # in each fold
    _is_weighted: bool
    _n_trained: list[int] | None  # each fold's rows or queries, unless an earlier release stored it

    @property
    def _has_repeats(self) -> bool:
        """Whether the caller's own folds test some row twice, which `repeats` may do too."""
        return len(self._fold_ids) > self._n_repeats * int(np.count_nonzero(self.tested))

    @property
    def _positive(self) -> Label | None:
        """The class that `oof` scores, where that is one column."""
        return self._pooled.pos_label if self._oof.ndim == 1 else None

    def _require_no_repeats(self, name: str) -> None:
        if self._has_repeats:
            raise ValueError(
                f"folds tests some rows more than once, so there is no {name}; read folds, mean "
                "and std, or use folds that test each row once."
            )

    @property
    def pooled(self) -> Report:
        """Each metric on all the out-of-fold predictions together."""
        self._require_no_repeats("pooled")
        return self._pooled

    @property
    def oof(self) -> Array:
        """Each tested row's probabilities, or else decision values, or else prediction."""
        self._require_no_repeats("oof")
        return self._oof

    @property
    def oof_pred(self) -> Data:
        """Each tested row's output from `predict`; None for a model without one."""
        self._require_no_repeats("oof_pred")
        return self._oof_pred

    @property
    def fold_ids(self) -> Array:
        """The number of the fold that tested each tested row, in the first of any repeats."""
        self._require_no_repeats("fold_ids")
        return self._fold_ids[:: self._n_repeats]

    @cached_property
    def _sizes(self) -> list[int]:
        return self._n_queries or list(np.bincount(self._fold_ids).tolist())

    @cached_property
    def folds(self) -> list[Report]:
        """Each fold's report."""
        return [
            self._pooled._part(
                {key: Estimate(values[number]) for key, values in self._values.items()},
                size,
                f"Fold {number}",
                ("group", number),
            )
            for number, size in enumerate(self._sizes)
        ]

    @cached_property
    def mean(self) -> Report:
        """Each metric's mean over the folds in which it has a value."""
        means = {
            key: Estimate(mean_and_spread(values)[0], n_undefined=int(np.isnan(values).sum()))
            for key, values in self._values.items()
        }
        note = f"Mean over {len(self._sizes):,} folds"
        return self._pooled._part(means, self._pooled.n_rows, note, ("mean", None))

    @cached_property
    def std(self) -> dict[str, float]:
        """Each metric's sample standard deviation over those folds."""
        return {key: mean_and_spread(values)[1] for key, values in self._values.items()}

    def _summaries(self) -> dict[str, Mapping[str, float]]:
        pooled = {} if self._has_repeats else {"pooled": self._pooled}
        return {**pooled, "mean": self.mean, "std": self.std}

    def _sections(self) -> list[Section]:
        summaries = self._summaries()
        lines = [["metric", *summaries, "better", ""]]
        for key, entry in self._pooled._entries.items():
            numbers = (format_number(summary[key]) for summary in summaries.values())
            lines.append([key, *numbers, entry.better, entry.note])
        n_rows = len(self.tested) if self._queries is None else int(self._queries.max()) + 1
        title = format_title(self._pooled.task, n_rows)
        heading = [f"{title}, {len(self._sizes):,} {self._kind_of_folds}", *self._pooled._notes]
        table = Grid(lines, "<" + ">" * len(summaries) + "<<")
        return [heading, table, *map(Prose, self._cautions)]

    def _columns(self) -> TableColumns:
        lines: list[tuple[str, int | None, float, int, str]] = []
        for key, values in self._values.items():
            for scope, summary in self._summaries().items():
                lines.append(
                    (key, None, float(summary[key]), sum(self._sizes) // self._n_repeats, scope)
                )
            for number, (value, size) in enumerate(zip(values.tolist(), self._sizes)):
                lines.append((key, number, value, size, "fold"))
        return dict(zip(("metric", "fold", "value", "n_rows", "scope"), map(list, zip(*lines))))

    def __reduce__(self) -> Pickled[dict[str, Any], "CrossValidation"]:
        state = {field.name.lstrip("_"): getattr(self, field.name) for field in fields(self)}
        return _restore_cross_validation, (_PICKLE_FORMAT, state)


@at_stored_address
def _restore_cross_validation(version: int, state: dict[str, Any]) -> CrossValidation:
    check_format(version, _PICKLE_FORMAT, "cross-validation")
    state = _LATER_FIELDS | state
    if version < 4:  # which stored it only as a line of the heading
        state["is_weighted"] = "Weighted by sample_weight" in state["pooled"]._notes
    return CrossValidation(*(state[field.name.lstrip("_")] for field in fields(CrossValidation)))
