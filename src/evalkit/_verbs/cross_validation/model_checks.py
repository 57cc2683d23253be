"""What is wrong with a model, or with the rows that it is to predict, before any fit."""

from collections.abc import Iterator

from ..._base.typing import Data
from ..._inputs.containers import column_names
from ..._inputs.errors import ArgumentError, listing
from ..._inputs.pairing import is_reordering
from ..._inputs.tables import length_of
from ..._reading.estimators import (
    Model,
    is_of_library,
    kind_of,
    layers_of,
    routes_metadata,
    steps_of,
)
from ..._registry import accepts
from .catboost_rounds import cloneable

# A frozen transformer, such as an embedding, has usually learnt from other data, and is let pass.
_KINDS_THAT_PREDICT = ("classifier", "regressor", "outlier_detector")


def check_model(model: Model, is_weighted: bool) -> None:
    """Refuse what cannot be fitted anew, or cannot take the weights."""
    if isinstance(model, type):
        raise ArgumentError(f"model is a class; pass an instance, as in {model.__name__}().")
    if not (hasattr(model, "fit") or callable(model)):
        raise ArgumentError(
            f"model is of type {type(model).__name__}; pass an object with fit and predict, or a "
            "function of (X_train, y_train, X_test)."
        )
    if trained := _trained_part(model):
        raise ValueError(
            f"{trained} is already fitted and stays so in every fold, so it may have seen the "
            "tested rows. Pass a model that is not fitted; if it was fitted to other rows, pass a "
            "function of (X_train, y_train, X_test) that uses it."
        )
    last = model if routes_metadata() else steps_of(model)[-1][1]
    if is_weighted and not accepts(last.fit if hasattr(last, "fit") else last, "sample_weight"):
        raise ValueError(
            f"{getattr(last, '__name__', type(last).__name__)} takes no sample_weight, so the fit "
            "would ignore the weights; choose a model that does, or leave them out and weigh only "
            "the scores, as in evaluate(y, run, sample_weight=weights)."
        )


def check_no_ranker(model: Model) -> None:
    """Refuse a booster that cannot be fitted without queries. XGBoost's may find them in X."""
    if is_of_library(steps_of(model)[-1][1], "lightgbm", "LGBMRanker"):
        raise ValueError("The model is a ranker; pass each row's query as query=.")


def _trained_part(model: Model) -> str | None:
    """The name of what stays fitted in each fold's copy of the model, if anything does."""
    if not hasattr(model, "fit"):
        return None
    if not hasattr(model, "__sklearn_clone__"):
        return type(model).__name__ if _shows_a_fit(model) else None
    members = (part for part in _parts_of(model) if kind_of(part) in _KINDS_THAT_PREDICT)
    for part in (*layers_of(model, ["estimator"]), *members):
        if _outlasts_a_clone(part):
            return type(part).__name__
    return None


def _parts_of(setting: object) -> Iterator[Model]:
    """Every model among the settings of another: an ensemble's members, a search's candidates."""
    if isinstance(setting, (list, tuple, dict)):
        for item in setting.values() if isinstance(setting, dict) else setting:
            yield from _parts_of(item)
    elif hasattr(setting, "fit") and not isinstance(setting, type):
        yield setting
        if hasattr(setting, "get_params"):
            yield from _parts_of(setting.get_params(deep=False))


def _outlasts_a_clone(part: Model) -> bool:
    """A clone forgets an earlier fit, unless it is the same object, as a frozen model's is."""
    if hasattr(part, "__sklearn_clone__"):
        return cloneable(part).__sklearn_clone__() is part
    return not hasattr(part, "get_params") and _shows_a_fit(part)


def _shows_a_fit(model: Model) -> bool:
    """By scikit-learn's convention, what a fit has learnt ends in an underscore."""
    if hasattr(model, "__sklearn_is_fitted__"):
        return bool(model.__sklearn_is_fitted__())
    attributes = getattr(model, "__dict__", {}).items()
    learnt = (own for name, own in attributes if name.endswith("_") and not name.startswith("_"))
    return any(own is not None and (not isinstance(own, (list, dict)) or own) for own in learnt)


def check_new_rows(model: Model, X: Data, X_test: Data) -> None:
    """Refuse columns that differ from those of X, as some models read them by position."""
    if not length_of(X_test, "X_test"):
        raise ValueError("X_test is empty; give it rows, or leave it out.")
    names, new_names = column_names(X), column_names(X_test)
    is_estimator = hasattr(model, "fit")  # a function may take the target from X, say
    if names is not None and new_names is not None:
        if is_reordering(names, new_names):
            raise ValueError(
                "X_test has the columns of X in another order; pass X_test[X.columns]."
            )
        if is_estimator and names != new_names:
            odd = [name for name in [*names, *new_names] if (name in names) != (name in new_names)]
            raise ValueError(
                f"X and X_test differ in the columns {listing(odd)}; give both the same, in order."
            )
    has_shapes = hasattr(X, "shape") and hasattr(X_test, "shape")
    if is_estimator and has_shapes and tuple(X.shape[1:]) != tuple(X_test.shape[1:]):
        raise ValueError(
            f"X has shape {X.shape} but X_test has shape {X_test.shape}; give both the same "
            "columns."
        )
