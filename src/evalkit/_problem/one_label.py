"""Binary and multiclass data: labels or scores, the class of each column, the positive class."""

from .._core.score_arguments import refuse_pos_label
from .._inputs.classes import (
    as_label_list,
    check_pos_label,
    column_classes,
    positive_class,
    standard_pair,
)
from .._inputs.errors import listing
from .._inputs.labels import check_comparable
from .._inputs.numbers import is_real_type
from .._registry import Metric
from .._typing import Label, TaskName
from .demands import Demands
from .facts import Facts, Shown
from .options import Options
from .predictions import check_predictions, kind_of_scores, threshold_note, threshold_of
from .problem import Prediction, Problem, Rule, ScoreClasses, scores_one_class
from .tasks import classes_of

_NOTES: dict[Rule | None, tuple[str, ...]] = {
    "highest": ("Predicted class: the one with the highest score",),
    "nearest": ("Predicted rating: the one nearest to the model's output",),
}


def read_one_label(task: TaskName, options: Options, facts: Facts, demands: Demands) -> Problem:
    """The reading of data with one class in each row."""
    truth, prediction = facts.truth, facts.prediction
    if truth.classes is None:
        raise ValueError(
            f"{truth.name} has several labels per row, but {task} data has one; pass one label or "
            "one one-hot row for each, or use task='multilabel'."
        )
    width = 0 if prediction is None else prediction.width
    if demands.rankings and prediction is not None and not width:
        raise _one_column_for_many(prediction, options, facts, demands)
    ratings = rounded_ratings(options, facts, demands)
    has_two_sides = _has_two_sides(task, options, facts, demands)
    kind: Prediction
    if prediction is None:
        kind = "score" if demands.scores or not demands.metrics else "label"
    else:
        kind = "value" if ratings else _kind_of(prediction, has_two_sides, options, facts, demands)

    classes, positive, has_scores = ratings, None, kind != "label"
    if has_two_sides:
        classes = _two_classes(ratings or classes_of(options, facts).sorted(), kind, options, facts)
        positive = _positive_class(classes, kind, options, facts, demands)
        if options.known_classes is None and not ratings:
            classes = standard_pair(classes) or classes
        has_scores = has_scores or _are_labels_scores(facts, options, classes, positive)
    elif kind == "label" and prediction is not None and prediction.classes is not None:
        examples = [truth.classes.lowest], [prediction.classes.lowest]
        check_comparable(*examples, (truth.name, prediction.name))
    if prediction is not None:
        check_predictions(task, options, demands, prediction, has_scores=has_scores)

    scores = _score_classes(task, options, facts, demands, classes, positive)
    own_scores = {
        key: _own_score_classes(metric, scores, task, options, facts)
        for key, metric in demands.metrics.items()
        if has_own_reading(metric) and prediction is not None
    }
    rule, threshold = _rule(kind, task, demands), None
    notes = _NOTES.get(rule, ())
    if (rule == "threshold" or (demands.threshold and task == "binary")) and prediction is not None:
        threshold = threshold_of(kind, options, prediction)
        side = repr(classes[-1]) if scores.is_reversed and classes else "positive"
        notes = (threshold_note(kind, threshold, side),)
    if demands.ratings and width and facts.is_complete:
        _require_order(options, facts, demands)
    return Problem(
        options,
        demands,
        task,
        kind,
        width,
        classes=classes,
        scores=scores,
        own_scores=own_scores,
        rule=rule,
        threshold=threshold,
        scale=demands.scale or options.listed_classes or facts.scale,
        notes=notes,
    )


def rounded_ratings(options: Options, facts: Facts, demands: Demands) -> list[Label] | None:
    """The ratings to round to, if a metric of labels meets a regressor's output."""
    truth, prediction = facts.truth, facts.prediction
    if not (demands.ratings or (options.source.may_round and demands.labels)):
        return None
    if prediction is None or prediction.width or not prediction.has_fractions:
        return None
    if options.has_scores or options.input is not None or demands.scores or not truth.is_numeric:
        return None
    if truth.has_fractions and prediction.is_on_half_steps:
        return None
    assert truth.classes is not None
    scale = demands.scale or options.listed_classes or facts.scale
    ratings = sorted(scale) if scale else truth.classes.sorted()
    if len(ratings) > 2 or options.task == "multiclass":
        return ratings
    # Between two classes a threshold decides, unless they are ratings and it could not.
    is_probability = prediction.is_within_unit and (
        standard_pair(ratings) is not None
        or (options.pos_label is not None and not options.source.may_round)
    )
    return ratings if demands.ratings and not is_probability else None


def _has_two_sides(task: TaskName, options: Options, facts: Facts, demands: Demands) -> bool:
    """Whether there is a positive class. Metrics of one column of scores need one in any task."""
    if task == "binary":
        return True
    is_one_column = facts.prediction is not None and not facts.prediction.width
    is_for_scores = is_one_column and demands.scores and not demands.labels
    return is_for_scores and len(classes_of(options, facts)) <= 2


def _kind_of(
    prediction: Shown, has_two_sides: bool, options: Options, facts: Facts, demands: Demands
) -> Prediction:
    """Labels or scores, for predictions that are not rounded."""
    if options.input == "label":
        if prediction.width:
            raise ValueError(
                f"input='label' says that {prediction.name} holds one label per row, but it has "
                f"{prediction.width:,} columns; for scores, leave out input=."
            )
        return "label"
    if prediction.width:
        return kind_of_scores(options, prediction)
    if demands.values and not demands.classes and options.input is None:
        return "value"
    are_ratings = demands.ratings and facts.truth.has_fractions and prediction.is_on_half_steps
    are_scores = options.has_scores or (prediction.has_fractions and not are_ratings)
    if not has_two_sides:
        if are_scores or demands.scores:
            raise _one_column_for_many(prediction, options, facts, demands)
        return "label"
    if are_scores or _are_whole_scores(prediction, options, facts, demands):
        return kind_of_scores(options, prediction)
    return "label"


def _are_whole_scores(prediction: Shown, options: Options, facts: Facts, demands: Demands) -> bool:
    """Whether whole numbers beside two classes are scores, as a tree's probabilities may be."""
    if not prediction.is_numeric:
        return False
    if prediction.classes is None or len(prediction.classes) > 2:
        return True
    if not facts.is_complete:  # take the reading that later rows cannot turn into a refusal
        return demands.scores and prediction.is_within_unit
    classes = classes_of(options, facts)
    is_greater_positive = len(classes) == 2 and options.pos_label == classes.highest
    if not facts.truth.is_numeric:
        # 0.0 and 1.0 are probabilities, or the codes of the sorted classes. Both mean the same if
        # the greater class is positive.
        return demands.scores or (
            prediction.is_within_unit and prediction.is_float and is_greater_positive
        )
    known = classes.sorted() if len(classes) <= 2 else []
    if len({*(standard_pair(known) or known), *prediction.classes}) > 2:
        return True
    # Labels rank the greater class first, so as the lesser one's scores they are probabilities.
    is_lesser_positive = options.pos_label not in (None, 1) and not is_greater_positive
    return demands.scores and prediction.is_within_unit and is_lesser_positive


def _are_labels_scores(
    facts: Facts, options: Options, classes: list[Label], positive: Label | None
) -> bool:
    """Predicted labels that are numbers also serve as scores, if the greater class is positive."""
    if options.input is not None or facts.prediction is None or not facts.prediction.is_numeric:
        return False
    rises_with_positive = positive in (None, classes[-1]) or options.source.scores_greater_class
    return rises_with_positive or not facts.is_complete


def _one_column_for_many(
    prediction: Shown, options: Options, facts: Facts, demands: Demands
) -> ValueError:
    seen = _labels_seen(classes_of(options, facts).sorted(), facts)
    if demands.scores:
        name = next(m._record.name for m in demands.metrics.values() if m._record.reads_columns)
        return ValueError(
            f"{name} needs scores or probabilities for each class, but {prediction.name} has one "
            f"column and {seen}; pass the output of predict_proba, with one column per class."
        )
    return ValueError(
        f"{prediction.name} has one score per row, which is not a label, and {seen}; pass labels, "
        "or one column per class. For a regressor's ratings, ask for qwk or use tune_cuts."
    )


def _labels_seen(classes: list[Label], facts: Facts) -> str:
    return f"the labels seen are {'' if facts.is_complete else 'now '}{listing(classes)}"


def _two_classes(
    classes: list[Label], kind: Prediction, options: Options, facts: Facts
) -> list[Label]:
    """The sorted classes of binary data: those of the truth, and any more that are predicted."""
    truth, prediction = facts.truth, facts.prediction
    if (
        kind == "label"
        and prediction is not None
        and _are_surely_labels(prediction, options, facts)
    ):
        predicted = list(prediction.classes or ())
        try:
            check_comparable(classes, predicted, (truth.name, prediction.name))
        except ValueError as error:
            if prediction.is_within_unit and options.input is None:
                raise ValueError(f"{error} For probabilities, pass input='proba'.") from None
            raise
        classes = sorted(dict.fromkeys(classes + predicted))
    if len(classes) > 2 or (prediction is not None and prediction.width > 2):
        columns = ""
        if prediction is not None and prediction.width:
            columns = f" and {prediction.name} has {prediction.width:,} columns"
        raise ValueError(
            f"Binary data has two classes, but {_labels_seen(classes, facts)}{columns}; correct "
            "the labels, or pass labels or one column per class, with task='multiclass'."
        )
    return classes


def _are_surely_labels(prediction: Shown, options: Options, facts: Facts) -> bool:
    """Whole numbers may yet turn out to be scores, if a later batch has a fraction."""
    return facts.is_complete or not prediction.is_numeric or options.input == "label"


def _positive_class(
    classes: list[Label], kind: Prediction, options: Options, facts: Facts, demands: Demands
) -> Label | None:
    """As declared, or that of a standard pair. Any other is asked for only where it matters."""
    pair = standard_pair(classes)
    if options.pos_label is not None:
        check_pos_label(options.pos_label, pair if pair and facts.is_complete else classes)
        check_comparable(classes, [options.pos_label], (facts.truth.name, "pos_label"))
        return options.pos_label
    if pair is not None:
        return pair[1]
    if kind in ("label", "value") and not (facts.is_complete or demands.scores):
        return None  # a third class may come
    asking = [metric for metric in demands.metrics.values() if _needs_positive(metric, kind)]
    if not asking and (demands.metrics or facts.prediction is not None):
        return None
    is_either_alike = all(metric._plan and metric._plan.is_symmetric for metric in asking)
    # Of two amounts, the greater is the one that high scores should find.
    are_amounts = facts.truth.is_numeric and all(m._record.takes_amounts for m in asking)
    is_assumed = (options.source.assumes_positive and is_either_alike) or (
        bool(asking) and are_amounts
    )
    return positive_class(classes, None, "greater" if is_assumed else "never")


def _needs_positive(metric: Metric, kind: Prediction) -> bool:
    if metric.needs == "label" and kind not in ("label", "value"):
        return True  # for the threshold
    if metric._plan is not None and metric._options.get("pos_label") is not None:
        return False
    return metric._record.reads_class_scores or scores_one_class(metric)


def _score_classes(
    task: TaskName,
    options: Options,
    facts: Facts,
    demands: Demands,
    classes: list[Label] | None,
    positive: Label | None,
) -> ScoreClasses:
    prediction = facts.prediction
    if prediction is None or not prediction.width:
        return ScoreClasses(None, positive, _is_reversed(options, classes, positive))
    is_read = demands.labels or any(
        metric._record.reads_columns and not _has_own(metric, "labels")
        for metric in demands.metrics.values()
    )
    columns = _columns(task, options, facts, prediction, positive) if is_read else None
    if columns is not None and len(columns) == 2 and task == "multiclass":
        positive = max(columns)  # whose column the rank metrics read
    return ScoreClasses(columns, positive)


def _is_reversed(options: Options, classes: list[Label] | None, positive: Label | None) -> bool:
    if not options.source.scores_greater_class or classes is None or positive is None:
        return False
    return len(classes) == 2 and positive == classes[0]


def _columns(
    task: TaskName, options: Options, facts: Facts, prediction: Shown, positive: Label | None
) -> list[Label] | None:
    """The class of each column of scores, or None while later rows could change that."""
    assert facts.truth.classes is not None
    seen, width, ignored = facts.truth.classes, prediction.width, options.ignore_label
    listed = options.source.classes or options.labels or facts.one_hot_classes
    if listed is None and len(seen) < width:
        if not facts.is_complete:
            # With its positive class fixed, binary data has only the other one left to come.
            has_both = positive is not None and (options.pos_label is None or positive not in seen)
            if task != "binary" or not has_both:
                return None
        elif ignored is not None and {*seen, ignored} == set(range(width)):
            listed = sorted([*seen, ignored])  # a padding class has a column like any other
    elif listed is not None and len(listed) == width + 1 and ignored in listed:
        listed = [label for label in listed if label != ignored]
    columns = column_classes(seen.sorted(), listed, width, prediction.name, options.pos_label)
    if width == 2 and ignored is not None and ignored in columns:
        raise ValueError(
            f"One of the two columns of {prediction.name} is that of {ignored!r}, the "
            "ignore_label, which leaves one class; ignore only a label that is no class."
        )
    return columns


def has_own_reading(metric: Metric) -> bool:
    """Whether a metric of scores says by its own options which class they speak of."""
    if not metric._options or not metric._record.reads_class_scores:
        return False
    return _has_own(metric, "pos_label") or _has_own(metric, "labels")


def _has_own(metric: Metric, option: str) -> bool:
    return metric._plan is not None and metric._options.get(option) is not None


def _own_score_classes(
    metric: Metric, shared: ScoreClasses, task: TaskName, options: Options, facts: Facts
) -> ScoreClasses:
    """The metric's own `pos_label` and `labels` go before the task's, as in a direct call."""
    assert facts.prediction is not None
    width, own = facts.prediction.width, metric._options
    columns, classes = shared.columns, classes_of(options, facts).sorted()
    if _has_own(metric, "labels"):
        listed = as_label_list(own["labels"])
        classes = sorted(listed)
        if width:
            columns = column_classes(classes, listed, width, facts.prediction.name)
        elif len(listed) > 2 or not set(facts.truth.classes or ()) <= set(listed):
            raise ValueError(
                f"The labels of {metric.name} are {listing(listed)}, but one column of scores "
                f"needs the two classes of {facts.truth.name}; correct them, or leave them out."
            )
    positive = shared.positive
    if width > 2:
        refuse_pos_label(own.get("pos_label"), task)
    elif _has_own(metric, "pos_label"):
        positive = positive_class(sorted(columns or classes), own["pos_label"], "never")
    elif positive is None and columns is not None:
        positive = max(columns)
    is_reversed = not width and _is_reversed(options, standard_pair(classes) or classes, positive)
    return ScoreClasses(columns, positive, is_reversed)


def _rule(kind: Prediction, task: TaskName, demands: Demands) -> Rule | None:
    if not demands.labels:
        return None
    if kind in ("label", "value"):
        return "given" if kind == "label" else "nearest"
    return "threshold" if task == "binary" else "highest"


def _require_order(options: Options, facts: Facts, demands: Demands) -> None:
    """The metric's usual advice, to pass `labels`, would here also move the columns."""
    classes = classes_of(options, facts)
    if is_real_type(type(classes.lowest)) or options.labels or facts.scale or demands.scale:
        return
    name = next(m._record.name for m in demands.metrics.values() if m._record.is_ordinal)
    raise ValueError(
        f"The ratings in {facts.truth.name} ({listing(classes.sorted())}) have no order; pass an "
        f"ordered categorical, or ask for metric({name!r}, labels=[lowest, ..., highest]), which "
        "leaves the columns of scores as they are."
    )
