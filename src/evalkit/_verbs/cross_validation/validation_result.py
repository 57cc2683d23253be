"""What `cross_validate` returns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..._base.caching import cached_property
from ..._base.pickling import Pickled
from ..._base.typing import Array, Data, Label
from ..._inputs.own_arrays import Origin, hand_out
from ..._reading.estimators import Model
from ..._results.display import Printed, Prose, Section
from ..._results.estimate import Estimate
from ..._results.export import TableColumns, Tabular
from ..._results.formatting import Grid, format_number, format_title
from ..._results.report import Report
from .run import Run


def mean_and_spread(values: Array) -> tuple[float, float]:
    """The mean and the sample standard deviation of the folds that have a value."""
    defined = values[~np.isnan(values)]
    with np.errstate(invalid="ignore"):
        mean = float(defined.mean()) if len(defined) else math.nan
        return mean, float(defined.std(ddof=1)) if len(defined) > 1 else math.nan


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Printed, Tabular, Pickled):
    """A model's scores on rows that it was not fitted on, as `cross_validate` returns them.

    Every verb and plot takes it in place of predictions, beside the whole truth. Its `oof` and
    `test_pred` are numpy arrays, and while unchanged are read with its classes and kind.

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

    _kind = "cross-validation"

    _run: Run
    _pooled: Report
    _values: dict[str, Array]
    _keys: dict[str, str] | None  # of the values, by each metric's identity
    _cautions: list[str]
    _oof_pred: Data
    _test_pred: Array | None
    models: list[Model] | None
    best_rounds: list[int] | None

    @property
    def tested(self) -> Array:
        """For each row, whether some fold tested it."""
        return self._run.tested.copy()

    @property
    def classes(self) -> list[Label] | None:
        """The classes, in the order of the columns of scores."""
        return self._run.target.classes

    @property
    def pooled(self) -> Report:
        """Each metric on all the out-of-fold predictions together."""
        self._run.refuse_overlaps("pooled")
        return self._pooled

    @cached_property
    def oof(self) -> Array:
        """Each tested row's probabilities, or else decision values, or else prediction."""
        self._run.refuse_overlaps("oof")
        return self._handed_out(self._run.oof, is_out_of_fold=True)

    @cached_property
    def test_pred(self) -> Array | None:
        """The predictions for `X_test`, with the columns of `oof`."""
        if self._test_pred is None:
            return None
        return self._handed_out(self._test_pred, is_out_of_fold=False)

    def _handed_out(self, values: Array, *, is_out_of_fold: bool) -> Array:
        run, scored = self._run, self._run.scored_class
        classes = run.target.classes if values.ndim == 2 else None if scored is None else [scored]
        return hand_out(Origin(values, classes, run, is_out_of_fold))

    @cached_property
    def oof_pred(self) -> Data:
        """Each tested row's output from `predict`; None for a model without one."""
        self._run.refuse_overlaps("oof_pred")
        return None if self._oof_pred is None else self._oof_pred.copy()

    @property
    def fold_ids(self) -> Array:
        """The number of the fold that tested each tested row, in the first of any repeats."""
        self._run.refuse_overlaps("fold_ids")
        return self._run.fold_ids[:: self._run.n_repeats].copy()

    @cached_property
    def folds(self) -> list[Report]:
        """Each fold's report."""
        reports = []
        for at, size in enumerate(self._run.sizes):
            own = {key: Estimate(values[at]) for key, values in self._values.items()}
            reports.append(self._pooled._part(own, size, f"Fold {at}", ("group", at)))
        return reports

    @cached_property
    def mean(self) -> Report:
        """Each metric's mean over the folds in which it has a value."""
        means = {
            key: Estimate(mean_and_spread(values)[0], n_undefined=int(np.isnan(values).sum()))
            for key, values in self._values.items()
        }
        note = f"Mean over {len(self._run.sizes):,} folds"
        return self._pooled._part(means, self._pooled.n_rows, note, ("mean", None))

    @cached_property
    def std(self) -> dict[str, float]:
        """Each metric's sample standard deviation over those folds."""
        return {key: mean_and_spread(values)[1] for key, values in self._values.items()}

    def _summaries(self) -> dict[str, Mapping[str, float]]:
        pooled = {} if self._run.has_overlaps else {"pooled": self._pooled}
        return {**pooled, "mean": self.mean, "std": self.std}

    def _sections(self) -> list[Section]:
        summaries = self._summaries()
        lines = [["metric", *summaries, "better", ""]]
        for key, entry in self._pooled._entries.items():
            numbers = (format_number(summary[key]) for summary in summaries.values())
            lines.append([key, *numbers, entry.better, entry.note])
        queries = self._run.queries
        n_rows = self._run.folds.n_rows if queries is None else int(queries.max()) + 1
        folds = f"{len(self._run.sizes):,} {self._run.kind_of_folds}"
        heading = [f"{format_title(self._pooled.task, n_rows)}, {folds}", *self._pooled._notes]
        table = Grid(lines, "<" + ">" * len(summaries) + "<<")
        return [heading, table, *map(Prose, self._cautions)]

    def _columns(self) -> TableColumns:
        lines: list[tuple[str, int | None, float, int, str]] = []
        n_rows = sum(self._run.sizes) // self._run.n_repeats
        for key, values in self._values.items():
            for scope, summary in self._summaries().items():
                lines.append((key, None, float(summary[key]), n_rows, scope))
            for number, (value, size) in enumerate(zip(values.tolist(), self._run.sizes)):
                lines.append((key, number, value, size, "fold"))
        return dict(zip(("metric", "fold", "value", "n_rows", "scope"), map(list, zip(*lines))))

    def _to_stored(self) -> dict[str, Any]:
        return {**super()._to_stored(), "run": self._run.to_stored()}

    @classmethod
    def _from_stored(cls, state: dict[str, Any]) -> Self:
        return super()._from_stored(state | {"run": Run.from_stored(state["run"])})
