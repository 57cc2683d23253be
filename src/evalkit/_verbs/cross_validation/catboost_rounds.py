"""Fit one of CatBoost's estimators for as long as a callback says, and leave no trace of that."""

import copy
import sys
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np

from ..._base.typing import Array, Data
from ..._inputs.tables import length_of, take_rows
from ..._reading.catboost_outputs import (
    from_columns,
    link_of,
    loss_name,
    numbers_of,
    of_sorted_classes,
)
from ..._reading.estimators import Model, is_of_library, kind_of, layers_of
from ..._reading.model_outputs import linked
from .rounds import Rounds

# Its own metrics, stopping, logs and snapshots, which would be of stand-ins or of another fold.
_REPLACED = {
    *("eval_metric", "custom_metric", "custom_loss", "eval_fraction", "metric_period"),
    *("early_stopping_rounds", "od_type", "od_wait", "od_pval", "best_model_min_trees"),
    *("verbose", "verbose_eval", "silent", "save_snapshot", "snapshot_file", "snapshot_interval"),
}
_OURS = {"use_best_model": False, "logging_level": "Silent", "allow_writing_files": False}
_FEATURES = ("cat_features", "text_features", "embedding_features")


def is_catboost(model: Model) -> bool:
    names = "CatBoostClassifier", "CatBoostRegressor", "CatBoostRanker"
    return any(is_of_library(model, "catboost", name) for name in names)


def cloneable(model: Model) -> Model:
    """The model, or a copy to clone in its place if it wraps one of CatBoost's.

    scikit-learn cannot clone those once a parameter is a list, as `cat_features` usually is.
    """
    *_, last = layers_of(model, ["regressor"])
    if last is model or not is_catboost(last):
        return model
    stand_in = SimpleNamespace(__sklearn_clone__=lambda: type(last)(**last.get_params()))
    return copy.deepcopy(model, {id(last): stand_in})


def fit_for(booster: Model, X: Data, y: Data, keywords: dict[str, Data], n_rounds: int) -> None:
    """Stop it after so many rounds. Fewer `iterations` would change its default learning rate."""
    _adopt(booster, _trained(booster, X, y, keywords, lambda done: done < n_rounds))


def fit_watching(
    booster: Model,
    X: Data,
    y: Data,
    keywords: dict[str, Data],
    X_watched: Data,
    rounds: Rounds,
) -> None:
    """Score each round's predictions of the watched rows, and keep the trees up to the best."""
    catboost, given = sys.modules["catboost"], booster.get_params()
    is_classifier, has_many_targets = kind_of(booster) == "classifier", np.size(y) > len(y)
    has_classes = is_classifier and not has_many_targets
    numbers = numbers_of(rounds.classes, given) if has_classes else None
    raw: Array = np.empty(0)

    def evaluate(_: object, approxes: Data, target: Data, weight: Data) -> tuple[float, float]:
        nonlocal raw
        if len(approxes[0]) == n_watched:  # the training rows may be as many, but come first
            raw = from_columns(approxes)
        return 0.0, 1.0

    def after_round(_: int) -> bool:
        is_wide = has_classes and raw.ndim == 2
        link = link_of(loss_name(given), is_classifier=is_classifier, has_column_per_class=is_wide)
        if link in (None, "exp"):
            rounds.add(np.exp(raw) if link else raw)
        else:
            in_order = raw if numbers is None else of_sorted_classes(raw, numbers)
            rounds.add(linked(in_order, is_softmax=link == "softmax"))
        return not rounds.is_over

    methods = {"is_max_optimal": lambda _: False, "get_final_error": lambda _, error, weight: error}
    bases = (catboost.MultiTargetCustomMetric,) if has_many_targets else ()
    metric = type("Watched", bases, methods | {"evaluate": evaluate, "no_jit": True})()
    # The callback has the watched truth. CatBoost gets a stand-in, as it refuses an unseen class.
    n_watched = length_of(X_watched, "X")
    places = np.arange(n_watched)
    stand_in = {"label": take_rows(y, places % len(y))}
    if "group_id" in keywords:
        stand_in = {"label": stand_in["label"] if is_classifier else places % 2}
        stand_in["group_id"] = places // 2
    watched = catboost.Pool(X_watched, **stand_in, **{name: given.get(name) for name in _FEATURES})
    keywords = keywords | {"eval_set": watched}
    trained = _trained(booster, X, y, keywords, after_round, eval_metric=metric)
    rounds.require_best()
    n_rounds = rounds.best
    if trained.get_all_params().get("model_shrink_rate"):  # later rounds have shrunk the earlier
        trained = _trained(
            booster, X, y, keywords, lambda done: done < n_rounds, eval_metric=metric
        )
    trained.shrink(n_rounds)
    _adopt(booster, trained)


def _trained(
    booster: Model,
    X: Data,
    y: Data,
    keywords: dict[str, Data],
    goes_on: Callable[[int], bool],
    **parameters: Data,
) -> Model:
    """A fitted twin, since a fitted model's parameters cannot be set back."""
    given = {name: own for name, own in booster.get_params().items() if name not in _REPLACED}
    twin, errors = type(booster)(**given | _OURS | parameters), list[Exception]()

    def after_iteration(info: Data) -> bool:
        try:
            return goes_on(info.iteration)
        except Exception as error:  # of which CatBoost would keep only the text
            errors.append(error)
            return False

    twin.fit(X, y, callbacks=[SimpleNamespace(after_iteration=after_iteration)], **keywords)
    if errors:
        raise errors[0]
    return twin


def _adopt(booster: Model, trained: Model) -> None:
    """Give it the twin's trees, without the history of the stand-ins."""
    del trained.get_metadata()["training"]
    if trained.feature_importances_.ndim:  # which were computed before any trees were dropped
        trained.get_feature_importance(type="PredictionValuesChange")
    left_out = {*trained.get_params(), "_test_evals"}
    state = trained.__getstate__()
    booster.__setstate__({name: own for name, own in state.items() if name not in left_out})
