"""Fit LightGBM or XGBoost until a metric of some watched rows stops improving."""

import importlib
import inspect
import math
from typing import Any, NamedTuple

import numpy as np

from ..._base.typing import Array, Data, Label
from ..._base.warnings import held_back
from ..._inputs.containers import is_from, is_sparse
from ..._inputs.labels import as_labels, encode, positions
from ..._inputs.tables import length_of, take_rows
from ..._reading.arguments import Argument
from ..._reading.estimators import (
    PREDICTIONS,
    PROBABILITIES,
    Model,
    is_of_library,
    kind_of,
    steps_of,
)
from ..._reading.facts import ArgumentFacts
from ..._reading.model_outputs import both_columns, gives_margins, linked
from ..._reading.tasks import DEFAULT_DEPTH, default_metrics
from ..._registry import Metric, keyed, require_direction
from ..._registry.direction import merit
from .outputs import FoldOutputs, read_outputs
from .scoring import TestedRows
from .target import Target

_LEAST_PROBABILITY = 1e-300
# Other names of LightGBM's parameters, which would override ours.
_METRIC_NAMES = ("metric", "metrics", "metric_types")
_PATIENCE_NAMES = (
    "early_stopping_round",
    "early_stopping_rounds",
    "early_stopping",
    "n_iter_no_change",
)
_ROUNDS_NAMES = (
    "num_iterations",
    "num_iteration",
    "n_iter",
    "num_tree",
    "num_trees",
    "num_round",
    "num_rounds",
    "nrounds",
    "num_boost_round",
    "max_iter",
)
_BOOSTER_NAMES = ("boosting_type", "boosting", "boost", "booster")
# Values of a metric this close differ only by the order in which they were summed.
_TIED = 1e-12


class Stopping(NamedTuple):
    """What to stop on. `watched` has the truth of the `rows`, and the fit will know `classes`."""

    key: str
    metric: Metric
    patience: int
    rows: Array
    watched: TestedRows
    classes: list[Label]

    def score(self, predicted: Array) -> tuple[float, float]:
        """The metric of one round's predictions, and its merit."""
        target = self.watched.target
        method = PROBABILITIES if target.model_kind == "classifier" else PREDICTIONS
        outputs = FoldOutputs({method: predicted}, self.classes or None)
        with held_back():  # the first rounds often leave a metric undefined
            by_method = read_outputs(outputs, target, self.classes, len(self.rows))
            if method == PROBABILITIES and self.metric.needs == "value":
                by_method[PREDICTIONS] = _likeliest(by_method[method], target)
            job = self.watched._replace(outputs=by_method).jobs({self.key: self.metric})[self.key]
        return job.value, merit(self.metric, job.value)

    @property
    def perfect(self) -> float:
        """The merit that no round can pass."""
        if self.metric.target is not None:
            return 0.0
        return max(merit(self.metric, bound) for bound in self.metric.bounds)

    def loss(self, predicted: Array) -> float:
        """What decides between rounds that the metric ties, as it moves with every prediction."""
        y, weights, queries = self.watched.y, self.watched.weights, self.watched.queries
        true = Argument(y.toarray() if is_sparse(y) else y, "y")
        kind, predicted = self.watched.target.model_kind, predicted.astype(np.float64)
        if kind == "classifier" and not true.width:
            codes = np.array(positions(true.coded.classes, self.classes))[true.coded.codes]
            losses = _log_losses(codes, predicted)
        elif kind == "classifier":
            losses = _log_losses(true.numbers.ravel().astype(np.intp), predicted.ravel())
        elif kind != "regressor" and queries is not None:
            losses = _listwise_losses(true.numbers, predicted, encode(queries, "query").codes)
        else:
            n_rows = len(predicted)
            losses = (predicted.reshape(n_rows, -1) - true.numbers.reshape(n_rows, -1)) ** 2
        return float(np.average(losses.reshape(len(self.rows), -1).mean(axis=1), weights=weights))


def _log_losses(codes: Array, probabilities: Array) -> Array:
    """A class that the fit lacks has the code -1, and the same loss in every round."""
    if probabilities.ndim == 1:
        probabilities = both_columns(probabilities, are_probabilities=True)
    own = probabilities[np.arange(len(codes)), codes] / probabilities.sum(axis=1)
    return np.where(codes < 0, 0, -np.log(np.maximum(own, _LEAST_PROBABILITY)))


def _listwise_losses(grades: Array, scores: Array, queries: Array) -> Array:
    """Each row's grade, times the log loss of its share of the softmax over its query."""
    totals = np.full(int(queries.max()) + 1, -np.inf)
    np.logaddexp.at(totals, queries, scores)
    losses: Array = grades * (totals[queries] - scores)
    return losses


def _likeliest(probabilities: Array, target: Target) -> Array:
    """What a classifier's `predict` would give."""
    if target.classes is None or target.is_one_hot:
        return probabilities > 0.5
    return as_labels(target.classes, probabilities.argmax(axis=1))


def watched_metric(metrics: dict[str, Metric], target: Target) -> tuple[str, Metric]:
    """The first metric, or else the first of the default ones."""
    if metrics:
        key, metric = next(iter(metrics.items()))
    else:
        shown = ArgumentFacts("y", longest_list=DEFAULT_DEPTH)
        has_scores = target.model_kind == "classifier"
        names = default_metrics(
            target.task, shown, scores=has_scores, probabilities=False, labels=True
        )
        key, metric = keyed(names[0])
    require_direction(metric, "stop on")
    return key, metric


class Rounds:
    """The best round so far, counted from 1, with the metric's value there."""

    def __init__(self, stopping: Stopping) -> None:
        self._stopping, self.name, self._merit = stopping, stopping.key, -math.inf
        self.n_run, self.best, self.value = 0, 0, math.nan
        self._predicted: Array = np.empty(0)  # in the best round

    def add(self, predicted: Array) -> float:
        """Score one more round."""
        value, merit = self._stopping.score(predicted)
        self.n_run += 1
        if self.best and math.isclose(merit, self._merit, rel_tol=_TIED):
            is_better = self._stopping.loss(predicted) < self._stopping.loss(self._predicted)
        else:
            is_better = merit > self._merit
        if is_better:
            self.best, self.value, self._merit = self.n_run, value, merit
            self._predicted = predicted.copy()  # LightGBM fills the same buffer again
        return value

    @property
    def is_over(self) -> bool:
        """Whether the patience has run out. It starts with the first round that has a value."""
        return self.best > 0 and self.n_run - self.best >= self._stopping.patience

    @property
    def is_capped(self) -> bool:
        """Whether the rounds ran out while more of them might have improved the metric."""
        is_perfect = math.isclose(self._merit, self._stopping.perfect, rel_tol=_TIED)
        return not (self.is_over or is_perfect)

    def require_best(self) -> None:
        """Refuse to stop where the metric gave nothing to go by."""
        if not self.best:
            raise ValueError(
                f"{self.name} is undefined in every round on the rows that early stopping "
                "watches, as when they hold one class; put another metric first."
            )


def check_booster(model: Model) -> None:
    """Refuse a model that cannot go back to its best round."""
    *transformers, (_, last) = steps_of(model)
    is_booster = is_lightgbm(last) or is_of_library(last, "xgboost", "XGBModel")
    if not is_booster or type(last).__name__.startswith("XGBRF"):
        name = getattr(last, "__name__", type(last).__name__)
        raise ValueError(
            "early_stopping is for the boosting estimators of LightGBM and XGBoost, bare or last "
            f"in a pipeline, and not for {name}; leave it out."
        )
    parameters = last.get_params()
    kinds = {str(parameters.get(name)).lower() for name in _BOOSTER_NAMES}
    if "dart" in kinds or parameters.get("rate_drop") or "gblinear" in kinds:
        raise ValueError(
            f"{'gblinear' if 'gblinear' in kinds else 'DART'} changes its earlier rounds as it "
            "goes, so it cannot return to the best one; leave out early_stopping, or use gbdt."
        )
    for _, step in transformers:
        if not hasattr(step, "transform"):
            raise ValueError(
                f"early_stopping fits a pipeline step by step, and {type(step).__name__} has no "
                "transform; take it out of the pipeline, or leave out early_stopping."
            )


def is_lightgbm(model: Model) -> bool:
    return is_of_library(model, "lightgbm", "LGBMModel")


def without_qid(model: Model, X: Data) -> Data:
    """The features alone. XGBoost's ranker takes a pandas column named qid for the queries."""
    has_qid = is_from(X, "pandas", "DataFrame") and "qid" in X.columns
    is_ranker = is_of_library(model, "xgboost", "XGBRanker")
    return X.drop(columns="qid") if has_qid and is_ranker else X


def fix_rounds(booster: Model, n_rounds: int) -> None:
    """Have it run for just this many rounds, with no early stopping of its own."""
    given = booster.get_params()
    ours: dict[str, Data] = {name: n_rounds for name in _ROUNDS_NAMES if name in given}
    ours |= {name: None for name in _PATIENCE_NAMES if name in given}
    if not is_lightgbm(booster):
        ours["callbacks"] = _other_callbacks(booster)
    booster.set_params(n_estimators=n_rounds, **ours)


def _other_callbacks(booster: Model) -> list[Data]:
    """The callbacks of an XGBoost estimator, but for its own early stopping."""
    return [c for c in booster.callbacks or () if not is_of_library(c, "xgboost", "EarlyStopping")]


def fit_until_best(
    booster: Model, X: Data, y: Data, keywords: dict[str, Data], X_watched: Data, stopping: Stopping
) -> Rounds:
    """Fit it, and have it predict with its best round. Its parameters end as they were."""
    rounds = Rounds(stopping)
    fit = _fit_lightgbm if is_lightgbm(booster) else _fit_xgboost
    fit(booster, X, y, keywords, X_watched, rounds)
    return rounds


def _fit_lightgbm(
    booster: Model, X: Data, y: Data, keywords: dict[str, Data], X_watched: Data, rounds: Rounds
) -> None:
    stop = importlib.import_module("lightgbm.callback").EarlyStopException
    has_margins = kind_of(booster) == "classifier" and gives_margins(booster)

    def metric(_: Array, predicted: Array) -> tuple[str, float, bool]:
        return rounds.name, rounds.add(linked(predicted) if has_margins else predicted), True

    def after_round(state: Any) -> None:
        if rounds.is_over or state.iteration == state.end_iteration - 1:
            rounds.require_best()
            raise stop(rounds.best - 1, [("valid_0", rounds.name, rounds.value, True)])

    after_round.order = 30  # type: ignore[attr-defined]  # after the round has been logged
    # The metric has the watched truth. LightGBM gets a stand-in, as it refuses an unseen class.
    n_watched = length_of(X_watched, "X")
    if "eval_X" in inspect.signature(booster.fit).parameters:  # which takes positions as labels
        keywords = keywords | {"eval_X": (X_watched,), "eval_y": (np.zeros(n_watched),)}
    else:
        stand_in = take_rows(y, np.zeros(n_watched, np.intp))
        keywords = keywords | {"eval_set": [(X_watched, stand_in)]}
    if "group" in keywords:
        keywords["eval_group"] = [[n_watched]]
    given = booster.get_params()
    ours = {name: None for name in (*_METRIC_NAMES, *_PATIENCE_NAMES) if name in given}
    booster.set_params(**ours | {"metric": "None"})
    booster.fit(X, y, eval_metric=metric, callbacks=[after_round], **keywords)
    booster.set_params(**{name: given.get(name) for name in [*ours, "metric"]})


def _fit_xgboost(
    booster: Model, X: Data, y: Data, keywords: dict[str, Data], X_watched: Data, rounds: Rounds
) -> None:
    """A callback scores, as XGBoost rounds a metric to six decimals and averages a ranker's."""
    xgboost, given = importlib.import_module("xgboost"), booster.get_params()
    reading = {name: given[name] for name in ("missing", "enable_categorical", "feature_types")}
    matrix = xgboost.DMatrix(without_qid(booster, X_watched), **reading)
    is_classifier = kind_of(booster) == "classifier"
    has_margins = is_classifier and (
        callable(given["objective"]) or given["objective"] in ("multi:softmax", "binary:logitraw")
    )

    def after_iteration(_: object, model: Any, epoch: int, log: Any) -> bool:
        predicted = model.predict(matrix, output_margin=has_margins)
        if has_margins:
            predicted = linked(predicted, is_softmax=np.ndim(y) == 1)
        values = log.setdefault("validation_0", {}).setdefault(rounds.name, [])
        values.append(rounds.add(predicted))
        return rounds.is_over

    stop = type("Stop", (xgboost.callback.TrainingCallback,), {"after_iteration": after_iteration})
    booster.set_params(callbacks=[*_other_callbacks(booster), stop()], early_stopping_rounds=None)
    booster.fit(X, y, verbose=False, **keywords)
    booster.callbacks = given["callbacks"]
    booster.early_stopping_rounds = given["early_stopping_rounds"]
    rounds.require_best()
    trees = booster.get_booster()
    trees.set_attr(best_iteration=str(rounds.best - 1), best_score=str(rounds.value))
