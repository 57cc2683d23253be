"""Several models' predictions by name, when fitting and again when predicting."""

from .._inputs.errors import ArgumentError, listing
from .._inputs.pairing import check_models_in_step
from .._inputs.tables import named_columns
from .._typing import Data


def as_models(predictions: Data) -> dict[str, Data]:
    """Each model's predictions by its name as a string."""
    if (named := named_columns(predictions)) is None:
        raise ArgumentError(
            f"predictions is of type {type(predictions).__name__}; pass a dict of each model's "
            "predictions by name, or a data frame with one column per model."
        )
    models = {str(name): given for name, given in named.items()}
    if len(models) < max(2, len(named)):
        raise ValueError(
            f"predictions names {listing(list(named)) or 'no model'}; give two or more models with "
            "different names. For one model's probabilities, use calibrate."
        )
    for name, given in models.items():
        if hasattr(type(given), "fold_ids"):
            raise ArgumentError(
                f"{argument(name)} is a result of cross_validate; pass its oof to fit, and its "
                "test_pred to predict."
            )
    check_models_in_step([(argument(name), given) for name, given in models.items()])
    return models


def argument(name: str) -> str:
    """What messages call one model's predictions."""
    return f"predictions[{name!r}]"


def same_models(predictions: Data, fitted: list[str]) -> dict[str, Data]:
    """The predictions of the models of a fit, in the fit's order."""
    named = named_columns(predictions)
    if named and set(map(str, named)) != set(fitted):
        raise ValueError(
            f"predictions names {listing(list(named))}, but the fit is for {listing(fitted)}; "
            "pass those models, in any order."
        )
    models = as_models(predictions)
    return {name: models[name] for name in fitted}
