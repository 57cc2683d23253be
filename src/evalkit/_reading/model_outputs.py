"""Which of an estimator's outputs a metric reads, and what is known of that output."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from .._base.messages import AmbiguousInputError, say
from .._base.typing import Array, Data, Label
from .._base.warnings import warn_ambiguous
from .._core.scores import LinkedScores, Scores
from .._inputs.errors import listing
from .._inputs.labels import as_labels
from .._inputs.numbers import as_number, is_real_type
from .._registry import Metric
from .class_set import ClassSet
from .demands import Demands
from .estimators import (
    DECISIONS,
    PREDICTIONS,
    PROBABILITIES,
    Model,
    is_of_library,
    kind_of,
    layers_of,
    objective_of,
)
from .facts import ArgumentFacts, Facts
from .options import Options
from .padding import doubt_of_padded_rows

_BEST = "best_estimator_"  # where a search keeps the model whose output it hands on


def method_for(
    metric: Metric,
    methods: Collection[str],
    *,
    has_threshold: bool = False,
    prefers_decisions: bool = False,
    has_pairwise_decisions: bool = False,
) -> str:
    """The method that a metric reads, out of those whose output is of classes."""
    if metric._record.reads == "margins":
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


def declared_for(
    method: str, kind: str | None, options: Options, output: Data, demands: Demands
) -> Options:
    """The options, with what is known of the output of a method of this kind of model."""
    width = output.shape[1] if method != PREDICTIONS and output.ndim == 2 else 0
    is_of_many = width > 2 and options.source.classes is not None
    if method == PROBABILITIES:
        # A model of each class against the rest may give rows that rank but do not sum to 1.
        may_be_scores = is_of_many and not demands.probabilities
        if may_be_scores and Scores(output, f"the output of {method}").row_sums != "one":
            return replace(options, input="score")
        return replace(options, input="proba")
    if method == PREDICTIONS:
        # A function may return the positive class's probability, and an estimator's does not.
        source = options.source._replace(may_round=True, scores_greater_class=kind is not None)
        return replace(options, source=source)
    is_multiclass = options.task == "multiclass" or is_of_many
    threshold = options.threshold
    if threshold is None and method == DECISIONS and not is_multiclass:
        threshold = 0
    source = options.source._replace(scores_greater_class=True)
    return replace(options, input="score", threshold=threshold, source=source)


def check_detector(model: Model, classes: Sequence[Label], options: Options) -> None:
    """An outlier detector's scores rise for inliers, which only its own labels of ±1 make plain."""
    if kind_of(model) == "outlier_detector" and not set(classes) <= {-1, 1}:
        doubt = say(
            "{} is an outlier detector: it scores inliers highest and labels them +1, and nothing "
            "tells which of {} those are. Code the truth as it does, with -1 for an outlier and +1 "
            "for an inlier, and pass {pos_label} to score the outliers.",
            type(model).__name__,
            listing(classes),
            pos_label=-1,
        )
        for said in options.refuse([doubt]):
            warn_ambiguous(said)


def refuse_padding(classes: Sequence[Label], options: Options, name: str) -> None:
    """Refuse a code that looks like padding among the classes that a model is trained on."""
    if options.has_first_rules or not is_real_type(type(classes[0])):
        return
    seen = ClassSet(sorted(classes))
    if doubt_of_padded_rows(options, Facts(ArgumentFacts(name, classes=seen), None)):
        raise AmbiguousInputError(
            say(
                "{} holds {}, which looks like padding, and a model takes it for a class. Drop "
                "those rows before any fit; or if it is a class, list them all in {labels}.",
                name,
                seen.lowest if as_number(seen.lowest) < 0 else seen.highest,
            )
        ) from None


def gives_margins(model: Model) -> bool:
    """Whether it ends in a booster of classes that gives margins in place of probabilities."""
    *_, last = layers_of(model, [_BEST])
    objective = objective_of(last)
    if is_of_library(last, "xgboost", "XGBClassifier"):  # which links a custom objective itself
        return bool(objective == "binary:logitraw")
    if is_of_library(last, "lightgbm", "LGBMClassifier"):
        return callable(objective)
    return is_of_library(objective, "evalkit", "Logistic")


def outputs_of_margins(model: Model, X: Data, classes: list[Label]) -> dict[str, Array]:
    """What each of a classifier's methods would give, for a model that `gives_margins`."""
    *wrappers, last = layers_of(model, [_BEST])
    # A search hands no keyword on to predict, nor does a pipeline that routes metadata.
    for wrapper in wrappers:
        for _, step in getattr(wrapper, "steps", [])[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X
    keyword = "raw_score" if is_of_library(last, "lightgbm", "LGBMModel") else "output_margin"
    margins = last.predict(X, **{keyword: True})
    codes = margins.argmax(axis=1) if margins.ndim > 1 else (margins > 0).astype(np.intp)
    return {
        PREDICTIONS: as_labels(classes, codes),
        PROBABILITIES: linked(margins),
        DECISIONS: margins,
    }


def linked(margins: Array, *, is_softmax: bool = True) -> Array:
    """A classifier's probabilities from its margins, by the sigmoid or the softmax."""
    return LinkedScores(margins, "the margins", is_softmax=is_softmax and margins.ndim == 2).values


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
