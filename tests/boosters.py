"""Train with early stopping through each of the four interfaces, with real boosters."""

import inspect
from typing import NamedTuple

import lightgbm
import numpy as np
import pytest
import xgboost

import evalkit as ek

INTERFACES = [
    (library, api) for library in ("lightgbm", "xgboost") for api in ("native", "sklearn")
]
OBJECTIVES = {
    "binary": {"lightgbm": "binary", "xgboost": "binary:logistic"},
    "multiclass": {"lightgbm": "multiclass", "xgboost": "multi:softprob"},
    "regression": {"lightgbm": "l2", "xgboost": "reg:squarederror"},
}


class Trained(NamedTuple):
    """`best` counts from 0, and `output` is on the validation rows after that round."""

    model: object
    best: int
    history: dict
    output: np.ndarray


def train(library, api, task, data, metric, objective=None, **options):
    """`metric` is the library's own if it is a dict of each library's name, and else ours."""
    if isinstance(metric, dict):
        metric = metric[library]
    else:
        metric = getattr(ek.integrations, library).metric(metric, api=api, **options)
    objective = objective or OBJECTIVES[task][library]
    classes = {"num_class": 3} if task == "multiclass" else {}
    fit = _lightgbm if library == "lightgbm" else _xgboost
    return fit(api, task, *data, metric, objective, classes)


def watching(X, y):
    """The arguments that give LightGBM's `fit` a validation set, whose names have changed."""
    if "eval_X" in inspect.signature(lightgbm.LGBMModel.fit).parameters:
        return {"eval_X": X, "eval_y": y}
    return {"eval_set": [(X, y)]}


def _lightgbm(api, task, fit, valid, metric, objective, classes):
    own, custom = (metric, None) if isinstance(metric, str) else ("None", metric)
    params = {"objective": objective, "metric": own, "verbose": -1, "n_jobs": 1, "num_leaves": 8}
    params["learning_rate"], history = 0.25, {}
    callbacks = [lightgbm.early_stopping(5, verbose=False), lightgbm.record_evaluation(history)]
    if api == "native":
        sets = [lightgbm.Dataset(X, y, weight=w) for X, y, w in (fit, valid)]
        model = booster = lightgbm.train(
            params | classes, sets[0], 80, sets[1:], feval=custom, callbacks=callbacks
        )
    else:
        kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
        model = kind(n_estimators=80, **params).fit(
            *fit[:2],
            sample_weight=fit[2],
            **watching(*valid[:2]),
            eval_sample_weight=[valid[2]],
            eval_metric=custom,
            callbacks=callbacks,
        )
        booster = model.booster_
    return Trained(model, booster.best_iteration - 1, history["valid_0"], booster.predict(valid[0]))


def _xgboost(api, task, fit, valid, metric, objective, classes):
    params = {"n_jobs": 1, "max_depth": 3, "learning_rate": 0.25, "disable_default_eval_metric": 1}
    sets = [xgboost.DMatrix(X, y, weight=w, nthread=1) for X, y, w in (fit, valid)]
    if api == "native":
        history = {}
        params |= {"eval_metric": metric} if isinstance(metric, str) else {}
        params |= {} if callable(objective) else {"objective": objective}
        model = booster = xgboost.train(
            params | classes,
            sets[0],
            80,
            evals=[(sets[1], "validation_0")],
            obj=objective if callable(objective) else None,
            custom_metric=metric if callable(metric) else None,
            early_stopping_rounds=5,
            evals_result=history,
            verbose_eval=False,
        )
    else:
        kind = xgboost.XGBRegressor if task == "regression" else xgboost.XGBClassifier
        model = kind(
            objective=objective,
            eval_metric=metric,
            n_estimators=80,
            early_stopping_rounds=5,
            **params,
        )
        weights = None if valid[2] is None else [valid[2]]
        model.fit(
            *fit[:2],
            sample_weight=fit[2],
            eval_set=[valid[:2]],
            sample_weight_eval_set=weights,
            verbose=False,
        )
        booster, history = model.get_booster(), model.evals_result()
    rounds = 0, booster.best_iteration + 1
    output = booster.predict(sets[1], output_margin=callable(objective), iteration_range=rounds)
    return Trained(model, booster.best_iteration, history["validation_0"], output)


def sample(task, weighted=False):
    """Training and validation rows, each as features, target and weights."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 5))
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=1200) * 0.7
    if task != "regression":
        y = np.digitize(y, [0.5] if task == "binary" else [-0.5, 0.7])
    w = rng.uniform(0.2, 3, 1200).astype(np.float32)
    return [(X[part], y[part], w[part] if weighted else None) for part in np.s_[:700, 700:]]


def catboost_model(name, **options):
    """A small CatBoost model that writes no catboost_info folder. Skips the test without it."""
    quiet = {"iterations": 8, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
    return getattr(pytest.importorskip("catboost"), name)(**quiet | options)
