"""Fit LightGBM or XGBoost until a metric of some watched rows stops improving."""

import importlib
import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.scores import LinkedScores
from .._inputs.tables import length_of, take_rows
from .._models import Model, is_of_library, kind_of, steps_of
from .._problem.arguments import Argument
from .._typing import Array, Data

# Other names of LightGBM's parameters, which would override ours.
_METRIC_NAMES = ("metric", "metrics", "metric_types")
_PATIENCE_NAMES = (
    "early_stopping_round",
    "early_stopping_rounds",
    "early_stopping",
    "n_iter_no_change",
)
_BOOSTER_NAMES = ("boosting_type", "boosting", "boost", "booster")


class Watched(NamedTuple):
    """The rows to stop on. `score` gives the metric of a round's predictions, and its merit."""

    X: Data
    name: str
    score: Callable[[Array], tuple[float, float]]
    patience: int


class Rounds:
    """The best round so far, counted from 1, with the metric's value there."""

    def __init__(self, watched: Watched) -> None:
        self._watched, self._merit = watched, -math.inf
        self.n_run, self.best, self.value = 0, 0, math.nan
        self._n_ties = 0  # later rounds that equal the best

    def add(self, predicted: Array) -> float:
        """Score one more round."""
        value, merit = self._watched.score(predicted)
        self.n_run += 1
        if merit > self._merit:
            self.best, self.value, self._merit, self._n_ties = self.n_run, value, merit, 0
        else:
            self._n_ties += merit == self._merit
        return value

    @property
    def is_over(self) -> bool:
        """Whether the patience has run out. It starts with the first round that has a value."""
        return self.best > 0 and self.n_run - self.best >= self._watched.patience

    @property
    def is_flat(self) -> bool:
        """Whether the metric stopped by standing still, as it does when it is coarse or perfect."""
        return self.is_over and self._n_ties > self._watched.patience / 2

    def require_best(self) -> None:
        """Refuse to stop where the metric gave nothing to go by."""
        if not self.best:
            raise ValueError(
                f"{self._watched.name} is undefined in every round on the rows that early stopping "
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
    """Whether it is one of LightGBM's estimators."""
    return is_of_library(model, "lightgbm", "LGBMModel")


def margin_keywords(model: Model) -> dict[str, bool] | None:
    """What gets margins from `predict`, for a classifier whose `predict_proba` gives only those."""
    last = steps_of(model)[-1][1]
    if is_of_library(last, "lightgbm", "LGBMClassifier") and callable(last.objective):
        return {"raw_score": True}
    if is_of_library(last, "xgboost", "XGBClassifier") and last.objective == "binary:logitraw":
        return {"output_margin": True}
    return None


def fit_until_best(
    booster: Model, X: Data, y: Data, keywords: dict[str, Data], watched: Watched
) -> Rounds:
    """Fit it, and have it predict with its best round. Its parameters end as they were."""
    rounds = Rounds(watched)
    fit = _fit_lightgbm if is_lightgbm(booster) else _fit_xgboost
    fit(booster, X, y, keywords, watched, rounds)
    return rounds


def _fit_lightgbm(
    booster: Model, X: Data, y: Data, keywords: dict[str, Data], watched: Watched, rounds: Rounds
) -> None:
    stop = importlib.import_module("lightgbm.callback").EarlyStopException
    has_margins = margin_keywords(booster) is not None

    def metric(_: Array, predicted: Array) -> tuple[str, float, bool]:
        return watched.name, rounds.add(linked(predicted) if has_margins else predicted), True

    def after_round(state: Any) -> None:
        if rounds.is_over or state.iteration == state.end_iteration - 1:
            rounds.require_best()
            raise stop(rounds.best - 1, [("valid_0", watched.name, rounds.value, True)])

    after_round.order = 30  # type: ignore[attr-defined]  # after the round has been logged
    # The metric has the watched truth. LightGBM gets a stand-in, as it refuses an unseen class.
    n_watched = length_of(watched.X, "X")
    stand_in = take_rows(y, np.zeros(n_watched, np.intp))
    if "eval_X" in inspect.signature(booster.fit).parameters:
        if not Argument(stand_in, "y").is_numeric:  # it recodes the labels of eval_set alone
            stand_in = np.zeros(n_watched)
        keywords = keywords | {"eval_X": (watched.X,), "eval_y": (stand_in,)}
    else:
        keywords = keywords | {"eval_set": [(watched.X, stand_in)]}
    if "group" in keywords:
        keywords["eval_group"] = [[n_watched]]
    given = booster.get_params()
    ours = {name: None for name in (*_METRIC_NAMES, *_PATIENCE_NAMES) if name in given}
    booster.set_params(**ours | {"metric": "None"})
    booster.fit(X, y, eval_metric=metric, callbacks=[after_round], **keywords)
    booster.set_params(**{name: given.get(name) for name in [*ours, "metric"]})


def _fit_xgboost(
    booster: Model, X: Data, y: Data, keywords: dict[str, Data], watched: Watched, rounds: Rounds
) -> None:
    """A callback scores, as XGBoost rounds a metric to six decimals and averages a ranker's."""
    xgboost, given = importlib.import_module("xgboost"), booster.get_params()
    reading = ("missing", "enable_categorical", "feature_types")
    matrix = xgboost.DMatrix(watched.X, **{name: given[name] for name in reading})
    is_classifier = kind_of(booster) == "classifier"
    has_margins = is_classifier and (
        callable(given["objective"]) or given["objective"] in ("multi:softmax", "binary:logitraw")
    )

    def after_iteration(_: object, model: Any, epoch: int, log: Any) -> bool:
        predicted = model.predict(matrix, output_margin=has_margins)
        if has_margins:
            predicted = linked(predicted, is_softmax=np.ndim(y) == 1)
        log.setdefault("validation_0", {}).setdefault(watched.name, []).append(
            rounds.add(predicted)
        )
        return rounds.is_over

    callback = type(
        "Stop", (xgboost.callback.TrainingCallback,), {"after_iteration": after_iteration}
    )
    others = [
        c for c in given["callbacks"] or () if not isinstance(c, xgboost.callback.EarlyStopping)
    ]
    booster.set_params(callbacks=[*others, callback()], early_stopping_rounds=None)
    booster.fit(X, y, verbose=False, **keywords)
    booster.callbacks = given["callbacks"]
    booster.early_stopping_rounds = given["early_stopping_rounds"]
    rounds.require_best()
    booster.get_booster().set_attr(
        best_iteration=str(rounds.best - 1), best_score=str(rounds.value)
    )


def linked(margins: Array, *, is_softmax: bool = True) -> Array:
    """A classifier's probabilities from its margins, by the sigmoid or the softmax."""
    return LinkedScores(margins, "the margins", is_softmax=is_softmax and margins.ndim == 2).values
