"""Fit a fresh copy of a model on one fold, and collect what it predicts."""

import copy
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._folds import Folds
from .._inputs.errors import ArgumentError
from .._inputs.tables import take_rows
from .._optional import require
from .._registry import accepts
from .._typing import Array, Data

METHODS = ("predict", "predict_proba", "decision_function")


class Fit(NamedTuple):
    """Each method's output on the test rows, and the classes that the model says it has."""

    outputs: dict[str, Any]
    classes: Any


def check_model(model: Any, is_weighted: bool) -> None:
    """Refuse what cannot be fitted, or cannot take the weights."""
    if isinstance(model, type):
        raise ArgumentError(f"model is a class; pass an instance, as in {model.__name__}().")
    if not (hasattr(model, "fit") or callable(model)):
        raise ArgumentError(
            f"model is of type {type(model).__name__}; pass an object with fit and predict, or a "
            "function of (X_train, y_train, X_test)."
        )
    last, _ = _weighted_step(model)
    if is_weighted and not accepts(getattr(last, "fit", last), "sample_weight"):
        raise ValueError(
            f"{getattr(last, '__name__', type(last).__name__)} takes no sample_weight, so the fit "
            "would ignore the weights; choose a model that does, or leave them out."
        )


def kind_of(model: Any) -> str | None:
    """Whether it is a "classifier" or a "regressor", where the model tells."""
    tags = _tags(model)
    kind = getattr(model, "_estimator_type", None) if tags is None else tags.estimator_type
    if kind is None and any(hasattr(model, method) for method in METHODS[1:]):
        return "classifier"
    return None if kind is None else str(kind)


def _tags(model: Any) -> Any:
    try:
        return model.__sklearn_tags__()
    except AttributeError:  # also from a mixin that is used without BaseEstimator
        return None


def _weighted_step(model: Any) -> tuple[Any, str]:
    """What takes the weights, and under which keyword: a pipeline hands them to its last step."""
    sklearn, keyword = sys.modules.get("sklearn"), ""
    if sklearn is not None and not sklearn.get_config().get("enable_metadata_routing"):
        while isinstance(getattr(model, "steps", None), list):
            name, model = model.steps[-1]
            keyword += f"{name}__"
    return model, f"{keyword}sample_weight"


def _decides_by_pairs(model: Any, classes: Any) -> bool:
    """Such an SVM has a column for each pair of classes, which with three would pass unnoticed."""
    model = getattr(model, "best_estimator_", model)
    model = model.steps[-1][1] if isinstance(getattr(model, "steps", None), list) else model
    return getattr(model, "decision_function_shape", None) == "ovo" and len(classes) > 2


def fit_folds(
    model: Any, X: Data, y: Data, weights: Array | None, folds: Folds, n_jobs: int | None
) -> Iterator[Fit]:
    """Each fold's fit, in order."""
    calls = ((model, X, y, weights, *pair, number) for number, pair in enumerate(folds))
    if n_jobs in (None, 1):
        return (_fit(*call) for call in calls)
    joblib = require("joblib", "parallel", f"n_jobs={n_jobs}")
    if "sklearn" in sys.modules:  # its wrappers carry its settings over to the workers
        joblib = require("sklearn.utils.parallel", "sklearn", f"n_jobs={n_jobs}")
    fits: Iterator[Fit] = joblib.Parallel(n_jobs, return_as="generator")(
        joblib.delayed(_fit)(*call) for call in calls
    )
    return fits


def _fit(
    model: Any, X: Data, y: Data, weights: Array | None, train: Array, test: Array, number: int
) -> Fit:
    is_pairwise = (tags := _tags(model)) is not None and tags.input_tags.pairwise
    X_train, X_test, y_train = take_rows(X, train), take_rows(X, test), take_rows(y, train)
    if is_pairwise:  # a precomputed kernel has a column for each row
        X_train, X_test = (
            (np.asarray(part) if hasattr(part, "columns") else part)[:, train]
            for part in (X_train, X_test)
        )
    step = "copying the model"
    try:
        clone = getattr(model, "__sklearn_clone__", None)  # which also forgets an earlier fit
        fresh = copy.deepcopy(model) if clone is None else clone()
        options = {} if weights is None else {_weighted_step(fresh)[1]: weights[train]}
        if not hasattr(fresh, "fit"):
            step = "the function"
            return Fit({"predict": fresh(X_train, y_train, X_test, **options)}, None)
        step = "fit"
        fresh.fit(X_train, y_train, **options)
        outputs, classes = {}, getattr(fresh, "classes_", None)
        for step in METHODS[:2] if _decides_by_pairs(fresh, classes) else METHODS:
            if hasattr(fresh, step):
                outputs[step] = getattr(fresh, step)(X_test)
        return Fit(outputs, classes)
    except Exception as error:
        raise RuntimeError(
            f"In fold {number}, {step} failed with {type(error).__name__}: {error}"
        ) from error
