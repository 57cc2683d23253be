"""A metric as XGBoost wants it: under a name from which it reads the right direction.

XGBRanker asks for one query at a time, on a pool of threads. It gives a query of one row a 1
without asking, and takes a mean in which each query weighs its number of rows.
"""

import math
import re
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from .._base.messages import say
from .._base.typing import Array, Data
from .._base.warnings import held_back, warn
from .._inputs.boosters import query_sizes, read_dataset
from .._registry import MetricLike
from ._callers import variables_of
from ._rounds import Answer, Api, Link, RoundMetric, Threshold, one_sided

_OF_A_ROUND = "ltr_metric_decorator.<locals>.inner"
_OF_A_QUERY = f"{_OF_A_ROUND}.<locals>.task"
# XGBoost maximises a metric whose name starts with one of these, except for "mape".
_MAXIMISED = ("auc", "pre", "map", "ndcg")
# XGBoost keeps six decimals, so below this fewer than three digits are left to stop on.
_SMALLEST_TOLD_APART = 1e-4
# A loss this many times below that of a constant guess has no gain left that matters.
_AS_GOOD_AS_PERFECT = 100
# What calls the metric of a classifier or a regressor, and what goes through the folds of cv.
_OF_AN_ESTIMATOR, _OF_FOLDS = "_metric_decorator.<locals>.inner", "_PackedBooster.eval"


class _Round(NamedTuple):
    scores: Array
    answer: float


class RankerRounds:
    """Scores each round once, and answers for every query so that their mean is that score."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: _Round | None = None

    def answer(self, y_pred: Data, score: Callable[[Array, Data], float]) -> float | None:
        """None unless XGBRanker is calling. `score` takes all the predictions and the data set."""
        if (query := variables_of(_OF_A_QUERY)) is None:
            return None
        scores = query.get("y_score")
        with self._lock:
            if self._last is None or self._last.scores is not scores:
                data = _data_set_of(scores, y_pred)
                assert scores is not None
                share = np.count_nonzero(data.get_group() == 1) / len(scores)  # which gets a 1
                self._last = _Round(scores, float((score(scores, data) - share) / (1 - share)))
            return self._last.answer


def _data_set_of(scores: Array | None, y_pred: Data) -> Data:
    """The data set of these scores, which only the thread that waits for the queries has."""
    is_part = scores is not None and np.may_share_memory(scores, y_pred)
    for frame in sys._current_frames().values() if is_part else ():
        found = variables_of(_OF_A_ROUND, frame) or {}
        if found.get("y_score") is scores and "dmatrix" in found:
            return found["dmatrix"]
    raise ValueError(
        say(
            "XGBRanker weighs each query by its number of rows, which this metric can undo only "
            "on the ranker's own predictions; pass the metric itself as eval_metric, or use train "
            "with {api:native}."
        )
    )


class _XGBoostMetric(RoundMetric):
    _kind = "XGBoost metric"

    def __init__(
        self,
        metric: MetricLike,
        api: Api,
        link: Link | None,
        threshold: Threshold | None,
        name: str | None,
    ) -> None:
        super().__init__(metric, api, link, threshold, name)
        self._plain_name = re.sub(r"[\s:]+", "_", self._name.replace(", ", ","))
        self._is_negated = self._metric.greater_is_better and not _is_maximised(self._plain_name)
        self._ranker = RankerRounds()
        self._powers: WeakKeyDictionary[Data, int] = WeakKeyDictionary()

    @property
    def __name__(self) -> str:
        """An estimator asks for this in each round, just before the value."""
        return self._logged_name(self._power_for_estimator() or 0)

    def _logged_name(self, power: int) -> str:
        name = _negated(self._plain_name) if self._is_negated else self._plain_name
        name = f"{name}_x1e{power}" if power else name
        is_misread = _is_maximised(name) and not self._metric.greater_is_better
        return f"loss_{name}" if is_misread else name

    def __call__(
        self, first: Data, second: Data, sample_weight: Data = None, group: Data = None
    ) -> Answer:
        """Takes (predictions, data set), or with api="sklearn" (y_true, y_pred, weights)."""
        if self._api == "sklearn" and not self.rules.has_first_rules:
            of_ranker = self._ranker.answer(second, self._of_ranker)
            if of_ranker is not None:
                return of_ranker
        value = super().__call__(first, second, sample_weight, group)
        assert isinstance(value, float)
        if self._api == "native":
            power = self._power_for_train(first, second)
            self._check_survives(value, power, *read_dataset(second), first)
            return self._logged_name(power or 0), value * 10.0 ** (power or 0)
        power = self._power_for_estimator()
        self._check_survives(value, power, first, sample_weight, second)
        return value * 10.0 ** (power or 0)

    def _answer(self, value: float) -> float:
        return float(-value if self._is_negated else value)

    def _of_queries(self, grades: Data, scores: Data, weights: Data, sizes: Data) -> float:
        if self._api == "sklearn" and sizes is None and variables_of(_OF_AN_ESTIMATOR) is None:
            with held_back():  # the rows are those of one query
                return super()._of_queries(grades, scores, weights, [len(grades)])
        return super()._of_queries(grades, scores, weights, sizes)

    def _of_ranker(self, scores: Array, data: Data) -> float:
        """The mean over queries, also of a metric of rows. It leaves out the undefined ones."""
        (grades, weights), sizes = read_dataset(data), query_sizes(data)
        assert sizes is not None
        if self._demands.rankings:
            return self._answer(self._reported(self._of_queries(grades, scores, weights, sizes)))
        ends = sizes.cumsum()
        queries = zip(np.split(grades, ends[:-1]), np.split(scores, ends[:-1]))
        with held_back():
            values = np.array([self._value(*query, None) for query in queries])
        shares = (1.0 if weights is None else weights[ends - 1]) * ~np.isnan(values)
        has_share = shares > 0
        mean = np.average(values[has_share], weights=shares[has_share]) if shares.any() else np.nan
        return self._answer(self._reported(float(mean)))

    def _power_for_train(self, y_pred: Array, data: Data) -> int | None:
        if not self._may_be_scaled():
            return None
        if (folds := variables_of(_OF_FOLDS)) is not None:  # whose mean needs one scale for all
            data = folds["self"].cvfolds[0].dtrain
        return self._power_of(data, y_pred)

    def _power_for_estimator(self) -> int | None:
        """None where the name in the log is not this metric's, and so could not show a scale."""
        caller = variables_of(_OF_AN_ESTIMATOR) if self._may_be_scaled() else None
        if caller is None or caller.get("func") is not self:
            return None
        power: int = self._power_of(caller["dmatrix"], caller["y_score"])
        return power

    def _may_be_scaled(self) -> bool:
        return self._is_a_loss_of_values() and not self.rules.has_first_rules

    def _is_a_loss_of_values(self) -> bool:
        is_loss = not self._metric.greater_is_better or self._metric.bounds[1] == 0
        return self._metric.needs == "value" and is_loss

    def _power_of(self, data: Data, y_pred: Array) -> int:
        """The power of ten by which the loss is multiplied on a data set, in every round."""
        if data not in self._powers:
            y_true, weights = read_dataset(data)
            shape = (data.num_row(), *y_pred.shape[1:])
            self._powers[data] = self._power_needed(y_true, weights, shape)
        return self._powers[data]

    def _power_needed(self, y_true: Data, weights: Data, shape: tuple[int, ...]) -> int:
        """0, or the multiple of 3 that lifts a small loss of a constant guess to 1 or more."""
        true = np.asarray(y_true, np.float64)
        if not (spread := true.std()):
            return 0
        with held_back():  # the guess is off the mean, at which a bias would be 0 on any scale
            guess = np.full(shape, true.mean() + spread)
            loss = abs(one_sided(self._metric, self._value(true, guess, weights)))
        is_small = 0 < loss < _AS_GOOD_AS_PERFECT * _SMALLEST_TOLD_APART
        return 3 * math.ceil(-math.log10(loss) / 3) if is_small else 0

    def _check_survives(
        self, value: float, power: int | None, y_true: Data, weights: Data, y_pred: Data
    ) -> None:
        """Refuse a loss that needs a scale and cannot be given one."""
        is_lost = power is None and 0 < abs(value) < _SMALLEST_TOLD_APART
        if not (is_lost and self._is_a_loss_of_values()):
            return
        if not self._power_needed(y_true, weights, np.shape(y_pred)):
            return
        message = (
            f"{self._name} is below {_SMALLEST_TOLD_APART}, and XGBoost rounds it to six decimals, "
            "so early stopping would come too soon; scale the target up, or "
        )
        if not self.rules.has_first_rules:
            raise ValueError(message + "pass the metric itself as eval_metric, which scales it.")
        warn(message + "make the metric anew, which scales it.")


def _is_maximised(name: str) -> bool:
    return name.startswith(_MAXIMISED) and name != "mape"


def _negated(name: str) -> str:
    """Add "neg_", or drop it if the name has it and XGBoost would minimise what is left."""
    plain = name.removeprefix("neg_")
    return f"neg_{name}" if plain == name or plain.startswith(_MAXIMISED) else plain


def metric(
    metric: MetricLike,
    *,
    api: Api = "native",
    link: Link | None = None,
    threshold: Threshold | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """Make a metric for XGBoost to report and to stop early on.

    XGBoost reads the direction from the name, so leave its ``maximize`` unset. A metric that it
    would wrongly minimise is negated and named ``neg_<name>``, and one that it would wrongly
    maximise is named ``loss_<name>``. A round in which the metric is undefined gets its worst
    value. XGBoost keeps six decimals, so a loss that the target's scale makes tiny is multiplied
    by a power of 1,000, which its name then shows, as in ``mse_x1e6``.

    Parameters
    ----------
    metric : str, function or Metric
        One metric: a name, one of evalkit's functions, or the result of `evalkit.metric`. A ranking
        metric, such as "ndcg@10", reads the data set's query groups, and tied scores share their
        places. A metric with a target, such as "bias", reports its distance from that, as
        ``<name>_off_target``.
    api : {"native", "sklearn"}, default "native"
        The interface that will call it. "native" is for ``custom_metric=`` of ``train`` and ``cv``.
        "sklearn" is for ``eval_metric=`` of an estimator. Under ``XGBRanker`` the value is a mean
        over queries, in which each counts once or by its weight.
    link : {"sigmoid", "softmax"}, optional
        Turns margins into probabilities: "sigmoid" each by itself, and "softmax" across a column
        for each class. A classifier hands over margins if its objective is a custom one, and not if
        it is built in. By default the predictions are scored as they come.
    threshold : float or "best", optional
        Only for a metric of labels: a prediction at or above it is positive. By default it is 0.5
        for two classes, and a regressor's output is rounded to the nearest rating. "best" tunes the
        threshold, or for QWK the cuts, each round.
    name : str, optional
        The name in the logs. By default the metric's own, after ``best_`` if `threshold` is "best".
        Spaces and colons become underscores, and it gets a prefix where XGBoost would misread its
        direction.

    Returns
    -------
    callable
        What XGBoost calls after each round. It returns the name and the value, or with
        ``api="sklearn"`` the value alone. It applies the data set's weights, and it pickles.

    See Also
    --------
    evalkit.integrations.lightgbm.metric : The same for LightGBM.
    evalkit.integrations.sklearn.scorer : Scores a fitted model, as in a search over parameters.
    evalkit.metric : Fixes a metric's options first.

    Examples
    --------
    >>> import evalkit as ek
    >>> f1 = ek.integrations.xgboost.metric("f1", api="sklearn")
    >>> f1.__name__, f1([0, 1, 1, 1], [0.1, 0.2, 0.3, 0.9])
    ('neg_f1', -0.5)
    """
    return _XGBoostMetric(metric, api, link, threshold, name)
