"""What can be told about an estimator: its kind, its parts, and what its `fit` takes."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from .._base.typing import Data

# An estimator of any library, or a function. They share no protocol, so each method is looked for.
Model: TypeAlias = Any

PROBABILITIES, DECISIONS, PREDICTIONS = "predict_proba", "decision_function", "predict"

# Where scikit-learn's searches, stacks, selectors and wrappers keep the model that decides.
_INNER_MODELS = ("best_estimator_", "final_estimator_", "estimator_")
# Other names of LightGBM's objective, each of which overrides that one.
_OBJECTIVE_NAMES = ("objective_type", "app", "application", "loss")


def tags_of(model: Model) -> Data:
    """scikit-learn's tags, or None."""
    try:
        return model.__sklearn_tags__()
    except AttributeError:  # also from a mixin that is used without BaseEstimator
        return None


def gives_scores(model: Model) -> bool:
    """Whether it has a method for probabilities or for decision values."""
    return hasattr(model, PROBABILITIES) or hasattr(model, DECISIONS)


def kind_of(model: Model) -> str | None:
    """Whether it is a "classifier", a "regressor" or an "outlier_detector", where it tells."""
    tags = tags_of(model)
    kind = getattr(model, "_estimator_type", None) if tags is None else tags.estimator_type
    if kind is None and gives_scores(model):
        return "classifier"
    return None if kind is None else str(kind)


def classes_of(model: Model) -> Data:
    """The classes that a fitted model knows, or None. CatBoost's regressors have an empty array."""
    classes = getattr(model, "classes_", None)
    return None if classes is None or not len(classes) else classes


def layers_of(model: Model, attributes: Sequence[str] = _INNER_MODELS) -> Iterator[Model]:
    """The model, and then in turn the last step of a pipeline or the model within a wrapper."""
    while model is not None:
        yield model
        if isinstance(getattr(model, "steps", None), list):
            model = model.steps[-1][1]
        else:
            found = (getattr(model, name, None) for name in attributes)
            model = next((inner for inner in found if inner is not None), None)


def decides_by_pairs(model: Model) -> bool:
    """Whether its decision values have a column for each pair of classes, as an SVM's may.

    Three classes make three pairs, so the shape alone would not tell.
    """
    is_set = any(getattr(m, "decision_function_shape", None) == "ovo" for m in layers_of(model))
    return is_set and len(getattr(model, "classes_", ())) > 2


def takes_groups(splitter: object) -> bool:
    """Whether a splitter may be handed groups. Most of scikit-learn's warn if they are."""
    if not hasattr(splitter, "split") or isinstance(splitter, str):
        return False
    if type(splitter).__module__.startswith("sklearn."):
        return "Group" in type(splitter).__name__
    return "_UnsupportedGroupCVMixin" not in (base.__name__ for base in type(splitter).__mro__)


def steps_of(model: Model, prefix: str = "") -> list[tuple[str, Model]]:
    """A pipeline's steps, or the model itself, each with the prefix of its arguments to `fit`."""
    if not isinstance(getattr(model, "steps", None), list):
        return [(prefix, model)]
    steps = (step for step in model.steps if step[1] not in (None, "passthrough"))
    return [found for name, step in steps for found in steps_of(step, f"{prefix}{name}__")]


def is_of_library(model: Model, library: str, name: str) -> bool:
    """Whether it is of a library's class, found without importing that library."""
    bases = type(model).__mro__
    return any(
        base.__module__.startswith(f"{library}.") and base.__name__ == name for base in bases
    )


def objective_of(model: Model) -> Data:
    """The objective that a LightGBM or XGBoost estimator was given, under whichever name."""
    if is_of_library(model, "lightgbm", "LGBMModel"):
        given = model.get_params()
        return next((given[name] for name in _OBJECTIVE_NAMES if name in given), model.objective)
    return model.objective if is_of_library(model, "xgboost", "XGBModel") else None


def routes_metadata() -> bool:
    """Whether scikit-learn hands arguments such as weights to the steps that ask for them."""
    sklearn = sys.modules.get("sklearn")
    return sklearn is not None and bool(sklearn.get_config().get("enable_metadata_routing"))
