"""Fit a fresh copy of a model on one fold, and collect what it predicts."""

import copy
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._folds import Folds
from .._inputs.errors import ArgumentError
from .._inputs.tables import take_rows
from .._models import (
    DECISIONS,
    PREDICTIONS,
    PROBABILITIES,
    Model,
    decides_by_pairs,
    layers_of,
    tags_of,
)
from .._optional import require
from .._registry import accepts
from .._typing import Array, Data


class Fit(NamedTuple):
    """Each method's output on the test rows, and the classes that the model says it has."""

    outputs: dict[str, Data]
    classes: Data
    has_pairwise_decisions: bool = False  # which are then left out of the outputs


def check_model(model: Model, is_weighted: bool) -> None:
    """Refuse what cannot be fitted, or cannot take the weights."""
    if isinstance(model, type):
        raise ArgumentError(f"model is a class; pass an instance, as in {model.__name__}().")
    if not (hasattr(model, "fit") or callable(model)):
        raise ArgumentError(
            f"model is of type {type(model).__name__}; pass an object with fit and predict, or a "
            "function of (X_train, y_train, X_test)."
        )
    last, _ = _weighted_step(model)
    if is_weighted and not accepts(last.fit if hasattr(last, "fit") else last, "sample_weight"):
        raise ValueError(
            f"{getattr(last, '__name__', type(last).__name__)} takes no sample_weight, so the fit "
            "would ignore the weights; choose a model that does, or leave them out."
        )


def trained_part(model: Model) -> str | None:
    """The name of what stays fitted in each fold's copy of the model, if anything does."""
    if not hasattr(model, "fit"):
        return None
    if not hasattr(model, "__sklearn_clone__"):
        return type(model).__name__ if _shows_a_fit(model) else None
    # A clone forgets an earlier fit, unless it is the same object, as a frozen model's is.
    for layer in layers_of(model, ["estimator"]):
        is_cloned = hasattr(layer, "__sklearn_clone__")
        if (layer.__sklearn_clone__() is layer) if is_cloned else _shows_a_fit(layer):
            return type(layer).__name__
    return None


def _shows_a_fit(model: Model) -> bool:
    """By scikit-learn's convention, what a fit has learnt ends in an underscore."""
    learnt = (
        value
        for name, value in getattr(model, "__dict__", {}).items()
        if name.endswith("_") and not name.startswith("_")
    )
    return any(
        value is not None and not (isinstance(value, (list, dict)) and not value)
        for value in learnt
    )


def _weighted_step(model: Model) -> tuple[Model, str]:
    """What takes the weights, and under which keyword: a pipeline hands them to its last step."""
    sklearn, keyword = sys.modules.get("sklearn"), ""
    if sklearn is not None and not sklearn.get_config().get("enable_metadata_routing"):
        while isinstance(getattr(model, "steps", None), list):
            name, model = model.steps[-1]
            keyword += f"{name}__"
    return model, f"{keyword}sample_weight"


def fit_folds(
    model: Model, X: Data, y: Data, weights: Array | None, folds: Folds, n_jobs: int | None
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
    model: Model, X: Data, y: Data, weights: Array | None, train: Array, test: Array, number: int
) -> Fit:
    is_pairwise = (tags := tags_of(model)) is not None and tags.input_tags.pairwise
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
        is_by_pairs = decides_by_pairs(fresh)
        for step in (PREDICTIONS, PROBABILITIES, DECISIONS):
            if hasattr(fresh, step) and not (is_by_pairs and step == DECISIONS):
                outputs[step] = getattr(fresh, step)(X_test)
        return Fit(outputs, classes, is_by_pairs)
    except Exception as error:
        raise RuntimeError(
            f"In fold {number}, {step} failed with {type(error).__name__}: {error}"
        ) from error
