"""Fit a booster until a metric of some watched rows stops improving."""

import copy
import importlib
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._base.typing import Array, Data
from ..._inputs.containers import is_from
from ..._inputs.tables import length_of, take_rows
from ..._reading.estimators import (
    Model,
    is_of_library,
    kind_of,
    steps_of,
)
from ..._reading.model_outputs import gives_margins, linked
from . import catboost_rounds
from .catboost_rounds import is_catboost
from .rounds import Rounds, Stopping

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


def check_booster(model: Model) -> None:
    """Refuse a model that cannot go back to its best round."""
    *transformers, last = (step for _, step in steps_of(model))
    while transforms_target(last) and last.regressor is not None:
        *transformers, last = *transformers, *(step for _, step in steps_of(last.regressor))
    is_booster = (
        is_lightgbm(last) or is_catboost(last) or is_of_library(last, "xgboost", "XGBModel")
    )
    if not is_booster or type(last).__name__.startswith("XGBRF"):
        name = getattr(last, "__name__", type(last).__name__)
        raise ValueError(
            "early_stopping is for the boosting estimators of LightGBM, XGBoost and CatBoost, "
            "bare, last in a pipeline or within a TransformedTargetRegressor, and not for "
            f"{name}; leave it out."
        )
    parameters = last.get_params()
    kinds = {str(parameters.get(name)).lower() for name in _BOOSTER_NAMES}
    if "dart" in kinds or parameters.get("rate_drop") or "gblinear" in kinds:
        raise ValueError(
            f"{'gblinear' if 'gblinear' in kinds else 'DART'} changes its earlier rounds as it "
            "goes, so it cannot return to the best one; leave out early_stopping, or use gbdt."
        )
    if parameters.get("task_type") == "GPU" and is_catboost(last):
        raise ValueError(
            "CatBoost shows its rounds to Python only on the CPU; leave out task_type, or "
            "early_stopping."
        )
    for step in transformers:
        if not hasattr(step, "transform"):
            raise ValueError(
                f"early_stopping fits a pipeline step by step, and {type(step).__name__} has no "
                "transform; take it out of the pipeline, or leave out early_stopping."
            )


def is_lightgbm(model: Model) -> bool:
    return is_of_library(model, "lightgbm", "LGBMModel")


def transforms_target(model: Model) -> bool:
    return is_of_library(model, "sklearn", "TransformedTargetRegressor")


def fit_around(wrapper: Model, X: Data, y: Data) -> tuple[Array, Callable[[Array], Array]]:
    """Fit a `TransformedTargetRegressor` but for its `regressor_`, which is left unfitted.

    Returns the target for that regressor, and what turns its predictions back.
    """
    given = wrapper.regressor
    wrapper.regressor = importlib.import_module("sklearn.dummy").DummyRegressor()
    wrapper.fit(X, y)
    wrapper.regressor, wrapper.regressor_ = given, copy.deepcopy(given)

    def through(function: Callable[[Array], Data], values: Data) -> Array:
        values = np.asarray(values)
        found = np.asarray(function(values.reshape(len(values), -1)))
        return found.ravel() if values.ndim == 1 and found.size == len(values) else found

    transformer = wrapper.transformer_
    return through(transformer.transform, y), partial(through, transformer.inverse_transform)


def without_qid(model: Model, X: Data) -> Data:
    """The features alone. XGBoost's ranker takes a pandas column named qid for the queries."""
    has_qid = is_from(X, "pandas", "DataFrame") and "qid" in X.columns
    is_ranker = is_of_library(model, "xgboost", "XGBRanker")
    return X.drop(columns="qid") if has_qid and is_ranker else X


def fit_for(booster: Model, X: Data, y: Data, keywords: dict[str, Data], n_rounds: int) -> None:
    """Fit it for just this many rounds, with no early stopping of its own."""
    if is_catboost(booster):
        catboost_rounds.fit_for(booster, X, y, keywords, n_rounds)
        return
    given = booster.get_params()
    ours: dict[str, Data] = {name: n_rounds for name in _ROUNDS_NAMES if name in given}
    ours |= {name: None for name in _PATIENCE_NAMES if name in given}
    if not is_lightgbm(booster):
        ours["callbacks"] = _other_callbacks(booster)
    booster.set_params(n_estimators=n_rounds, **ours).fit(X, y, **keywords)


def _other_callbacks(booster: Model) -> list[Data]:
    """The callbacks of an XGBoost estimator, but for its own early stopping."""
    return [c for c in booster.callbacks or () if not is_of_library(c, "xgboost", "EarlyStopping")]


def fit_until_best(
    booster: Model, X: Data, y: Data, keywords: dict[str, Data], X_watched: Data, stopping: Stopping
) -> Rounds:
    """Fit it, and have it predict with its best round. Its parameters end as they were."""
    # CatBoost's ranker calls itself a regressor.
    is_ranker = is_of_library(booster, "catboost", "CatBoostRanker")
    rounds = Rounds(stopping._replace(is_ranker=is_ranker))
    if is_catboost(booster):
        catboost_rounds.fit_watching(booster, X, y, keywords, X_watched, rounds)
    else:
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
