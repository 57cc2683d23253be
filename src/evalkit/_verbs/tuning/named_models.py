"""A fit knows its models by their names as text, when fitting and again when predicting."""

from collections.abc import Collection, Hashable

from ..._base.typing import Data
from ..._inputs.errors import listing
from ..._inputs.lazy import computed
from ..predictions import by_name


def as_texts(names: Collection[Hashable]) -> list[str]:
    """The names as they are stored."""
    texts = list(map(str, names))
    if len(set(texts)) < len(texts):
        raise ValueError(
            f"predictions names {listing(list(names))}, some of which are spelled alike; give the "
            "models different names."
        )
    return texts


def argument(name: Hashable) -> str:
    """What messages call one model's predictions."""
    return f"predictions[{name!r}]"


def same_models(predictions: Data, fitted: list[str]) -> dict[str, Data]:
    """The predictions of the models of a fit, in the fit's order and under their `argument`."""
    (predictions,) = computed(predictions)
    # New rows have no truth, but None would make them graded rows.
    named = by_name((), predictions, "predictions", "several")
    models = dict(zip(as_texts(named), named.values()))
    if set(models) != set(fitted):
        raise ValueError(
            f"predictions names {listing(list(named))}, but the fit is for {listing(fitted)}; "
            "pass those models, in any order."
        )
    return {argument(name): models[name] for name in fitted}
