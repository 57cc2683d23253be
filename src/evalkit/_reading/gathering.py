"""Look at the rows for the facts that the options and the metrics leave open."""

import math
from collections.abc import Sized

import numpy as np

from .._base.typing import Label
from .._core.scored_order import rank_scored
from .._core.scores import reject_improbable
from .._inputs.classes import check_covered
from .._inputs.column_names import chosen_names, refuse_moved_labels, title_of
from .._inputs.containers import ordered_categories
from .._inputs.indicators import are_like_tags, likeness_of
from .._inputs.labels import Coded
from .._inputs.numbers import as_number, checked_range
from .._inputs.own_arrays import is_bare
from .._inputs.queries import are_class_scores, is_keyed
from .._inputs.ragged import as_rows
from .._inputs.ratings import as_true_ratings, rating_scale
from .._inputs.scored_items import has_scored_items
from .._registry import Metric
from .arguments import Argument
from .class_set import ClassSet
from .demands import Demands
from .doubts import leaves_one_hot_open
from .facts import ArgumentFacts, Facts
from .graded import facts_of_grades
from .observations import Observations
from .options import Options
from .padding import under_conventions
from .soft_truth import facts_of_soft_truth, is_soft
from .tasks import DEFAULT_DEPTH, implies_classes, may_rank_classes, task_without_data

_LEAST_BATCH, _LEAST_LISTED_BATCH = 8, 16  # a small matrix is typed as lists
_SPREADS = 5  # standard deviations of a chi-squared statistic


def facts_of(
    observations: Observations, options: Options, demands: Demands, *, is_complete: bool = True
) -> Facts:
    """What the rows show. A value that no reading could take is refused here, with its row."""
    if options.task == "graded":
        return facts_of_grades(observations, demands, is_complete=is_complete)
    true, predicted = observations.true, observations.predicted
    if observations.queries is not None:
        return _of_long_table(observations, observations.queries, options, demands, is_complete)
    if is_soft(true, options, demands):
        return facts_of_soft_truth(observations, options, demands, is_complete)
    is_padded = observations.n_ignored > 0 and options.ignore_label is None
    one_hot_classes = observations.one_hot_classes
    levels = None if options.has_one_label else one_hot_classes
    if is_padded or one_hot_classes:
        options = under_conventions(options, is_padded=is_padded, is_one_hot=bool(one_hot_classes))
    task = task_without_data(options, demands)
    likeness = scale = None
    if task == "ranking" and ranks_classes(observations, options, demands):
        task = "multiclass"
    if task == "ranking":
        truth, prediction = ArgumentFacts(true.name), ArgumentFacts(predicted.name)
    elif task == "regression":
        truth, prediction = _shape_of(true), _shape_of(predicted)
        if truth.width and _are_like_batches(true):
            truth = truth._replace(are_like_batches=True)
    else:
        has_classes = task is not None or implies_classes(options, demands)
        truth = _of_truth(true, options, demands, has_classes)
        prediction = _of_prediction(predicted, truth, options, demands)
        are_collections = truth.holds_collections and prediction.holds_collections
        if are_collections and not (truth.has_fractions or prediction.has_fractions):
            likeness = likeness_of(true.given, predicted.given)
        if truth.holds_collections and not options.task and options.source.has_one_label is None:
            # The lists may be sequences or batches, and not each row's labels.
            if likeness == "lists":
                truth = truth._replace(are_like_tags=are_like_tags(true.given, predicted.given))
            else:
                truth = truth._replace(are_like_batches=_are_like_batches(true))
        if prediction.width and prediction.is_numeric and not options.has_first_rules:
            prediction = _of_score_matrix(prediction, predicted, truth, options, demands)
    if is_padded:
        truth = truth._replace(has_ignored=True)
    if observations.given:
        (_, y_true), (_, y_pred), _ = observations.given
        if not is_bare(y_pred) and task != "ranking" and prediction.width:
            prediction = prediction._replace(columns=chosen_names(y_pred))
        if type(y_true) is not np.ndarray and task != "ranking" and prediction.width:
            levels = levels or ordered_categories(y_true)
            truth = truth._replace(columns=chosen_names(y_true), levels=levels)
        if options.labels and truth.is_indicator and not options.has_first_rules:
            for side in (truth, prediction):
                refuse_moved_labels(options.labels, side.columns, options.class_names, side.name)
        if demands.ratings:
            scale = rating_scale(y_true, y_pred)
    elif levels:
        truth = truth._replace(levels=levels)
    if not demands.metrics and (task == "ranking" or truth.container != "array"):
        prediction = prediction._replace(longest_list=_longest_list(predicted))
    if predicted.container in ("keyed", "dicts", "ragged") and has_scored_items(predicted.given):
        prediction = prediction._replace(container="dicts")
    counts = observations.n_rows, observations.n_unjudged
    return Facts(truth, prediction, likeness, scale, one_hot_classes, *counts, is_complete)


def _are_like_batches(true: Argument) -> bool:
    """Labels and outputs differ in their means, and the places within a batch only by chance."""
    if true.container != "nested" or not isinstance(true.given, (list, tuple)):
        return False
    least = _LEAST_BATCH if hasattr(true.given[0], "shape") else _LEAST_LISTED_BATCH
    if true.width < least or not true.is_numeric:
        return False
    with np.errstate(all="ignore"):
        by_chance = true.numbers.var() / true.n_rows * (1 + _SPREADS * (2 / true.width) ** 0.5)
        return bool(true.numbers.mean(axis=0).var() <= by_chance)


def _of_score_matrix(
    facts: ArgumentFacts,
    predicted: Argument,
    truth: ArgumentFacts,
    options: Options,
    demands: Demands,
) -> ArgumentFacts:
    """What the rows of scores are, as far as some metric depends on it."""
    if facts.container == "sparse" or facts.low > facts.high:  # it was not looked at
        return facts
    if truth.is_one_hot and leaves_one_hot_open(options):
        marks = predicted.numbers >= (0 if options.input == "logit" else 0.5)
        return facts._replace(is_one_hot=bool((marks.sum(axis=1) == 1).all()))
    if truth.classes is None or options.input == "label":
        return facts
    # The sums tell a column of an absent class from one that holds no scores.
    may_have_more = not truth.is_numeric and facts.width > len(truth.classes)
    if options.input in ("logit", "score"):
        is_asked = options.input == "logit" and facts.is_within_unit
    elif any(map(_needs_distributions, demands.metrics.values())):
        predicted.scores.require_probabilities()
        return facts
    else:
        is_asked = facts.width == 2 or demands.scores or demands.amounts or not demands.metrics
    is_asked = is_asked or may_have_more
    return facts._replace(row_sums=predicted.scores.row_sums) if is_asked else facts


def _needs_distributions(metric: Metric) -> bool:
    """Whether each row must sum to 1. A function of the user's own is its own judge."""
    takes_any = metric._plan is None or metric._record.reads in ("any rows", "soft labels")
    return metric.needs == "proba" and not takes_any


def ranks_classes(observations: Observations, options: Options, demands: Demands) -> bool:
    """Whether each row has one true class, and scores for all of them."""
    true, predicted = observations.true, observations.predicted
    if not may_rank_classes(options, demands) or true.container != "array" or true.width:
        return False
    if predicted.container not in ("array", "nested") or not predicted.width:
        return False
    return implies_classes(options, demands) or are_class_scores(predicted.array)


def facts_of_truth(observations: Observations, options: Options, demands: Demands) -> Facts:
    """What the truth shows by itself, before there are predictions."""
    true, task = observations.true, task_without_data(options, demands)
    if task in ("ranking", "regression"):
        truth = ArgumentFacts(true.name) if task == "ranking" else _shape_of(true)
    else:
        truth = _of_truth(true, options, demands, bool(task) or implies_classes(options, demands))
    scale = rating_scale(observations.given[0][1], None) if demands.ratings else None
    return Facts(truth, None, None, scale, observations.one_hot_classes, observations.n_rows)


def shapes_of(observations: Observations) -> Facts:
    """Only the facts in which batches of any task must agree, or that a copy would lose."""
    true, predicted = observations.true, observations.predicted
    y_true, y_pred = [given for _, given in observations.given[:2]] or (None, None)
    truth = ArgumentFacts(true.name, "keyed" if is_keyed(y_true) else "array")
    prediction = ArgumentFacts(predicted.name)
    if predicted.container == "dicts" or (
        predicted.container == "ragged" and has_scored_items(predicted.given)
    ):
        rank_scored(as_rows(predicted.given, predicted.name), predicted.name, 1, "first")  # checks
        prediction = prediction._replace(container="dicts")
    if true.container == "array" and predicted.container in ("array", "nested"):
        truth = truth._replace(columns=chosen_names(y_true), levels=ordered_categories(y_true))
        names = chosen_names(y_pred) if (title := title_of(y_pred)) is None else [title]
        prediction = prediction._replace(width=predicted.width, columns=names)
    counts = observations.n_rows, observations.n_unjudged
    return Facts(truth, prediction, None, None, observations.one_hot_classes, *counts)


def _of_long_table(
    observations: Observations,
    queries: Coded,
    options: Options,
    demands: Demands,
    is_complete: bool,
) -> Facts:
    true, predicted = observations.true, observations.predicted
    for side, holds in ((true, "grade"), (predicted, "score")):
        if side.container not in ("array", "nested") or side.width:
            raise ValueError(
                f"With query, {side.name} has one {holds} in each row, that of the row's item; "
                "pass a single column, or for lists and matrices leave out query."
            )
    checked_range(true.numbers, true.name)
    low, high = predicted.span
    if options.input == "proba" and not (low >= 0 and high <= 1):
        retrieved = np.where(predicted.numbers == -math.inf, 0, predicted.numbers)
        if retrieved.min() < 0 or high > 1:
            reject_improbable(retrieved, predicted.name)
    longest = 0 if demands.metrics else int(np.bincount(queries.codes).max())
    prediction = ArgumentFacts(predicted.name, "long", longest_list=longest)
    return Facts(
        ArgumentFacts(true.name, "long"), prediction, n_rows=true.n_rows, is_complete=is_complete
    )


def _shape_of(argument: Argument) -> ArgumentFacts:
    return ArgumentFacts(argument.name, width=argument.width)


def _of_truth(
    true: Argument, options: Options, demands: Demands, has_classes: bool
) -> ArgumentFacts:
    name, container = true.name, true.container
    if container not in ("array", "sparse", "nested"):
        return ArgumentFacts(name, container)
    if container == "sparse" and not has_classes:  # its entries may be grades
        return ArgumentFacts(name, container, true.width, is_indicator=True)
    if true.width:
        is_for_values = demands.values and not demands.classes
        return _of_true_matrix(true, has_classes and container != "nested" and not is_for_values)
    has_fractions = true.has_fractions
    if has_fractions and not has_classes:
        return ArgumentFacts(name, container, has_fractions=True)
    if has_fractions and demands.ratings:
        has_scale = bool(options.labels or demands.scale or ordered_categories(true.given))
        true.targets = as_true_ratings(true.column, has_scale, name)
    classes = ClassSet(true.coded.classes)
    if options.labels is not None and container == "array":
        assert options.known_classes is not None
        if options.known_classes.lacking(classes):
            check_covered(true.coded, options.labels, name)
    is_float = true.is_numeric and true.categorical is None and true.array.dtype.kind == "f"
    return ArgumentFacts(
        name,
        container,
        is_numeric=true.is_numeric,
        is_float=is_float,
        has_fractions=has_fractions,
        classes=classes,
    )


def _of_true_matrix(true: Argument, must_be_indicator: bool) -> ArgumentFacts:
    facts = ArgumentFacts(true.name, true.container, true.width)
    if not must_be_indicator:
        if not true.is_numeric or true.has_fractions:
            return facts._replace(is_numeric=true.is_numeric, has_fractions=true.has_fractions)
        if true.indicators is None:
            return facts
    return facts._replace(is_indicator=True, is_one_hot=true.is_one_hot)


def _of_prediction(
    predicted: Argument, truth: ArgumentFacts, options: Options, demands: Demands
) -> ArgumentFacts:
    name, container = predicted.name, predicted.container
    if container == "sparse" and (truth.width or not truth.is_table):
        return ArgumentFacts(name, container, predicted.width, low=0, high=1, is_indicator=True)
    may_be_lists = truth.container != "array" and container != "sparse"
    if may_be_lists and (container not in ("array", "nested") or not truth.is_table):
        return ArgumentFacts(name, container)
    is_numeric, width = predicted.is_numeric, predicted.width
    if truth.has_fractions and truth.classes is None and not may_be_lists:  # a regression
        return ArgumentFacts(name, container, width)
    if not (is_numeric or options.has_scores):
        classes = None if width else _predicted_classes(predicted.coded.classes, truth, options)
        return ArgumentFacts(name, container, width, is_numeric=False, classes=classes)

    is_float = predicted.numbers.dtype.kind == "f"
    has_fractions = predicted.has_fractions
    is_on_half_steps, classes, is_indicator = not has_fractions, None, False
    if has_fractions and demands.ratings and not width:
        with np.errstate(invalid="ignore"):
            is_on_half_steps = not np.fmod(predicted.numbers, 0.5).any()
    is_label_declared = options.input == "label" and not demands.ratings
    if not width and (is_label_declared or not (has_fractions or options.has_scores)):
        found = predicted.coded.classes
        low, high = as_number(found[0]), as_number(found[-1])
        # Other metrics than those of labels ask only whether there are over two classes. Four
        # labels show that even if one is the ignored label.
        is_counted = demands.labels or not demands.metrics
        classes = _predicted_classes(found if is_counted else found[:4], truth, options)
    else:
        low, high = predicted.span
        if width and truth.width and not has_fractions:
            is_indicator = predicted.indicators is not None
    are_scores = options.input is None and (has_fractions or width > 0)
    must_be_within_unit = options.input == "proba" or (demands.probabilities and are_scores)
    if must_be_within_unit and not (low >= 0 and high <= 1):
        reject_improbable(predicted.numbers, name)
    return ArgumentFacts(
        name,
        container,
        width,
        is_float=is_float,
        has_fractions=has_fractions,
        is_on_half_steps=is_on_half_steps,
        low=low,
        high=high,
        classes=classes,
        is_indicator=is_indicator,
    )


def _predicted_classes(
    found: list[Label], truth: ArgumentFacts, options: Options
) -> ClassSet | None:
    if options.ignore_label is not None:
        found = [label for label in found if label != options.ignore_label]
    return ClassSet(found) if found else truth.classes


def _longest_list(predicted: Argument) -> int:
    if predicted.container in ("array", "sparse"):
        return max(predicted.width, 1)
    given = predicted.given
    rows = given.values() if predicted.container == "keyed" else as_rows(given, predicted.name)
    return max((len(row) if isinstance(row, Sized) else DEFAULT_DEPTH for row in rows), default=0)
