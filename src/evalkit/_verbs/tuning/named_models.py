"""Several models' predictions by name, when fitting and again when predicting."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ..._base.typing import Data
from ..._engine.tasks import Task
from ..._inputs.column_names import in_one_order
from ..._inputs.errors import ArgumentError, listing
from ..._inputs.labels import positions
from ..._inputs.numbers import as_numbers
from ..._inputs.pairing import check_models_in_step
from ..._inputs.tables import named_columns
from ..._reading.options import Options
from .class_columns import in_class_order, scored_classes

Read = TypeVar("Read", bound=Task)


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
    models = in_one_order(models)
    check_models_in_step([(argument(name), given) for name, given in models.items()])
    return models


def read_alike(
    models: dict[str, Data], options: Options, read: Callable[[str, Data, Options], Read]
) -> list[Read]:
    """Read each model, with its scores of classes all in one order."""
    tasks = [read(argument(name), given, options) for name, given in models.items()]
    if (table := in_class_order(tasks[0])) is not None:
        tasks[0] = read(argument(next(iter(models))), table, options)
    classes = scored_classes(tasks[0].problem)
    for at, (name, given) in enumerate(models.items()):
        own = tasks[at].problem.scores.columns
        if own is None or own == classes or len(own) != len(classes):
            continue
        if set(own) != set(classes):
            raise ValueError(
                f"{argument(name)} scores the classes {listing(own)}, but the first model "
                f"{listing(classes)}; give every model the same columns."
            )
        ordered = as_numbers(given, argument(name))[:, positions(classes, own)]
        tasks[at] = read(argument(name), ordered, replace(options, labels=classes))
    return tasks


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
