"""What can be told about an estimator: its kind, its parts, and which output a metric reads."""

import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from ._inputs.errors import listing
from ._problem.options import Options
from ._registry import Metric
from ._typing import Array, Data, Label
from ._warnings import warn_ambiguous

# An estimator of any library, or a function. They share no protocol, so each method is looked for.
Model: TypeAlias = Any

PROBABILITIES, DECISIONS, PREDICTIONS = "predict_proba", "decision_function", "predict"

# Where scikit-learn's searches, stacks, selectors and wrappers keep the model that decides.
_INNER_MODELS = ("best_estimator_", "final_estimator_", "estimator_")


def tags_of(model: Model) -> Data:
    """scikit-learn's tags, or None."""
    try:
        return model.__sklearn_tags__()
    except AttributeError:  # also from a mixin that is used without BaseEstimator
        return None


def kind_of(model: Model) -> str | None:
    """Whether it is a "classifier", a "regressor" or an "outlier_detector", where it tells."""
    tags = tags_of(model)
    kind = getattr(model, "_estimator_type", None) if tags is None else tags.estimator_type
    if kind is None and (hasattr(model, PROBABILITIES) or hasattr(model, DECISIONS)):
        return "classifier"
    return None if kind is None else str(kind)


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


def method_for(
    metric: Metric,
    methods: Collection[str],
    *,
    has_threshold: bool = False,
    prefers_decisions: bool = False,
    has_pairwise_decisions: bool = False,
) -> str:
    """The method that a metric reads, out of those whose output is of classes."""
    if metric._record.needs_margins:
        order = [DECISIONS, PREDICTIONS]
    elif metric.needs == "proba":
        order = [PROBABILITIES] if DECISIONS in methods else [PROBABILITIES, PREDICTIONS]
    elif metric.needs == "score" and prefers_decisions:
        order = [DECISIONS, PROBABILITIES, PREDICTIONS]
    elif (
        metric.needs == "score"
        or metric._record.ranks_classes
        or (metric.needs == "label" and has_threshold)
    ):
        order = [PROBABILITIES, DECISIONS, PREDICTIONS]
    else:
        order = (
            [PREDICTIONS, PROBABILITIES, DECISIONS] if metric.needs == "label" else [PREDICTIONS]
        )
    method = next((method for method in order if method in methods), None)
    if has_pairwise_decisions and metric.needs in ("score", "ranking") and method != PROBABILITIES:
        refuse_pairwise_decisions(metric)
    if method is None:
        raise ValueError(
            f"{metric.name} needs the model's {order[0]}, and it has only {' and '.join(methods)}; "
            "choose another metric, or a model that has it."
        )
    return method


def refuse_pairwise_decisions(metric: Metric) -> None:
    """Raise for a metric that would read one-vs-one values as the scores of classes."""
    raise ValueError(
        f"{metric.name} needs a score for each class, but the model's decision_function has one "
        "for each pair of classes (one-vs-one); set decision_function_shape='ovr'."
    )


def ranks_by_decisions(metric: Metric, *, is_multiclass: bool) -> bool:
    """Whether a metric should read decision values, where a model has probabilities too.

    They keep apart what probabilities round to 0 or 1. But among many classes they need not rank
    the rows as the probabilities do, and a function of the user's own may count on probabilities.
    """
    return metric.needs == "score" and metric._plan is not None and not is_multiclass


def declared_for(method: str, kind: str | None, options: Options, *, width: int) -> Options:
    """The options, with what is known of the output of a method of this kind of model."""
    if method == PROBABILITIES:
        return replace(options, input="proba")
    if method == PREDICTIONS:
        # A function may return the positive class's probability, and an estimator's does not.
        source = options.source._replace(may_round=True, scores_greater_class=kind is not None)
        return replace(options, source=source)
    is_multiclass = options.task == "multiclass" or (
        width > 2 and options.source.classes is not None
    )
    threshold = options.threshold
    if threshold is None and method == DECISIONS and not is_multiclass:
        threshold = 0
    source = options.source._replace(scores_greater_class=True)
    return replace(options, input="score", threshold=threshold, source=source)


def warn_if_scores_normality(model: Model, classes: Sequence[Label]) -> None:
    """An outlier detector's scores rise for inliers, which only its own labels of ±1 make plain."""
    if kind_of(model) == "outlier_detector" and not set(classes) <= {-1, 1}:
        warn_ambiguous(
            f"{type(model).__name__} is an outlier detector: it scores inliers highest and labels "
            f"them +1, and that is read as the greater of {listing(classes)}. Code the truth as it "
            "does, with -1 for an outlier and +1 for an inlier, and pass pos_label=-1 to score the "
            "outliers."
        )


def one_matrix(output: Data, classes: Data) -> Data:
    """One matrix of probabilities, from the matrix per label that some multilabel models give."""
    if not (isinstance(output, list) and np.ndim(output[0]) == 2):
        return output
    seen = [[0, 1]] * len(output) if classes is None else classes
    # A label that was never 1 in training has no column for it, and gets a probability of 0.
    return np.column_stack([part[:, -1] * (own[-1] == 1) for part, own in zip(output, seen)])


def both_columns(scores: Array, *, are_probabilities: bool) -> Array:
    """The scores of both classes, from those of the second."""
    first = np.negative(scores, dtype=np.float64)
    return np.column_stack([first + 1 if are_probabilities else first, scores])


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


def routes_metadata() -> bool:
    """Whether scikit-learn hands arguments such as weights to the steps that ask for them."""
    sklearn = sys.modules.get("sklearn")
    return sklearn is not None and bool(sklearn.get_config().get("enable_metadata_routing"))
