"""Binary and multiclass data: labels or scores, the positive class, and the rule for labels."""

from .._base.messages import Advice, AmbiguousInputError, message_of, say
from .._base.typing import Label, TaskName
from .._inputs.classes import check_pos_label, positive_class, standard_pair
from .._inputs.errors import PASS_PROBABILITIES, listing
from .._inputs.labels import check_comparable
from .._inputs.numbers import is_real_type
from .._registry import Metric
from .demands import Demands
from .doubts import notes_on_labels
from .facts import ArgumentFacts, Facts
from .options import Options
from .problem import Prediction, Problem, Rule, scores_one_class
from .score_classes import (
    check_predictions,
    has_own_option,
    has_own_reading,
    kind_of_scores,
    own_score_classes,
    predicts_greater,
    shared_score_classes,
    threshold_note,
    threshold_of,
)
from .tasks import classes_of_rows

_NOTES: dict[Rule | None, tuple[str, ...]] = {
    "highest": ("Predicted class: the one with the highest score",),
    "nearest": ("Predicted rating: the one nearest to the model's output",),
}


def read_one_label(task: TaskName, options: Options, facts: Facts, demands: Demands) -> Problem:
    """The reading of data with one class in each row."""
    truth, prediction = facts.truth, facts.prediction
    if truth.classes is None:
        raise ValueError(
            say(
                "{} has several labels per row, but {} data has one; pass one label or one one-hot "
                "row for each, or use {task:multilabel}.",
                truth.name,
                task,
            )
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
        classes = _two_classes(
            ratings or classes_of_rows(options, facts).sorted(), kind, options, facts
        )
        positive = _positive_class(classes, kind, options, facts, demands)
        if options.known_classes is None and not ratings:
            classes = standard_pair(classes) or classes
        has_scores = has_scores or _are_labels_scores(facts, options, classes, positive)
    elif kind == "label" and prediction is not None and prediction.classes is not None:
        examples = [truth.classes.lowest], [prediction.classes.lowest]
        check_comparable(*examples, (truth.name, prediction.name))
    if prediction is not None:
        check_predictions(task, options, demands, prediction, has_scores=has_scores)

    scores = shared_score_classes(task, options, facts, demands, classes, positive)
    own_scores = {
        key: own_score_classes(metric, scores, task, options, facts)
        for key, metric in demands.metrics.items()
        if has_own_reading(metric) and prediction is not None
    }
    rule = _rule(kind, task == "binary" and not (width and positive is None), demands)
    threshold, notes = None, _NOTES.get(rule, ())
    if rule == "given":
        notes = notes_on_labels(options, facts)
    if rule == "threshold" and prediction and predicts_greater(task, kind, options, prediction):
        notes = _NOTES["highest"]
    elif prediction and (rule == "threshold" or (demands.threshold and task == "binary")):
        threshold = threshold_of(kind, options, prediction)
        side = repr(classes[-1]) if scores.is_reversed and classes else "positive"
        is_lead = width == 2 and kind == "score" and prediction.row_sums == "free"
        notes = (threshold_note(kind, threshold, side, is_lead=is_lead),)
    if demands.ratings and width and facts.is_complete:
        _require_order(options, facts, demands)
    # Beside columns, `labels` names those, and a categorical still has its order.
    own_order = facts.scale if width and not options.has_first_rules else None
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
        scale=demands.scale or own_order or options.listed_classes or facts.scale,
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
    return is_for_scores and len(classes_of_rows(options, facts)) <= 2


def _kind_of(
    prediction: ArgumentFacts, has_two_sides: bool, options: Options, facts: Facts, demands: Demands
) -> Prediction:
    """Labels or scores, for predictions that are not rounded."""
    if options.input == "label":
        if prediction.width:
            raise ValueError(
                say(
                    "{input:label} says that {} holds one label per row, but it has {:,} columns; "
                    "for scores, leave out {input}.",
                    prediction.name,
                    prediction.width,
                )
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


def _are_whole_scores(
    prediction: ArgumentFacts, options: Options, facts: Facts, demands: Demands
) -> bool:
    """Whether whole numbers beside two classes are scores, as a tree's probabilities may be."""
    if not prediction.is_numeric:
        return False
    if prediction.classes is None or len(prediction.classes) > 2:
        return True
    if not facts.is_complete:  # take the reading that later rows cannot turn into a refusal
        return demands.scores and prediction.is_within_unit
    classes = classes_of_rows(options, facts)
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
    prediction: ArgumentFacts, options: Options, facts: Facts, demands: Demands
) -> ValueError:
    seen = _labels_seen(classes_of_rows(options, facts).sorted(), facts)
    if demands.scores:
        name = next(m._record.name for m in demands.metrics.values() if m._record.reads_columns)
        return ValueError(
            say(
                "{} needs scores or probabilities for each class, but {} has one column and {}; {} "
                "one column per class.",
                *(name, prediction.name, seen, PASS_PROBABILITIES),
            )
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
    if kind == "label" and prediction and _are_surely_labels(prediction, options, facts):
        predicted = list(prediction.classes or ())
        try:
            check_comparable(classes, predicted, (truth.name, prediction.name))
        except ValueError as error:
            if prediction.is_within_unit and options.input is None:
                hint = say(" For probabilities, pass {input:proba}.")
                raise ValueError(message_of(error) + hint) from None
            raise
        classes = sorted(dict.fromkeys(classes + predicted))
    if len(classes) > 2 or (prediction is not None and prediction.width > 2):
        columns = ""
        if prediction is not None and prediction.width:
            columns = f" and {prediction.name} has {prediction.width:,} columns"
        raise ValueError(
            say(
                "Binary data has two classes, but {}{}; correct the labels, or pass labels or one "
                "column per class, with {task:multiclass}.",
                _labels_seen(classes, facts),
                columns,
            )
        )
    return classes


def _are_surely_labels(prediction: ArgumentFacts, options: Options, facts: Facts) -> bool:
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
    if _takes_either_column(options, facts, demands):
        return None
    if not asking and (demands.metrics or facts.prediction is not None):
        return None
    is_either_alike = all(metric._plan and metric._plan.is_symmetric for metric in asking)
    # Of two amounts, the greater is the one that high scores should find.
    are_amounts = facts.truth.is_numeric and all(m._record.takes_amounts for m in asking)
    may_assume = options.source.assumes_positive and is_either_alike
    is_assumed = may_assume or (bool(asking) and are_amounts)
    return positive_class(classes, None, "greater" if is_assumed else "never")


def _takes_either_column(options: Options, facts: Facts, demands: Demands) -> bool:
    """Whether two classes have a column each, and no metric cares which of them is positive."""
    if facts.prediction is None or facts.prediction.width != 2:
        return False
    if options.threshold is not None or options.source.assumes_positive or not demands.metrics:
        return False
    return all(
        metric._plan is not None
        and (not scores_one_class(metric) if metric.needs == "label" else metric._plan.is_symmetric)
        and not has_own_option(metric, "pos_label")
        for metric in demands.metrics.values()
    )


def _needs_positive(metric: Metric, kind: Prediction) -> bool:
    if metric.needs == "label" and kind not in ("label", "value"):
        return True  # for the threshold
    if has_own_option(metric, "pos_label"):
        return False
    return metric._record.reads_class_scores or scores_one_class(metric)


def _rule(kind: Prediction, has_positive: bool, demands: Demands) -> Rule | None:
    if not demands.labels:
        return None
    if kind in ("label", "value"):
        return "given" if kind == "label" else "nearest"
    return "threshold" if has_positive else "highest"


def _require_order(options: Options, facts: Facts, demands: Demands) -> None:
    """Refuse ratings without an order, beside a column of scores for each.

    The metric's own error advises `labels`, which here would also move the columns.
    """
    classes = classes_of_rows(options, facts)
    is_ordered = is_real_type(type(classes.lowest)) or len(classes) <= 2
    if is_ordered or options.labels or facts.scale or demands.scale:
        return
    raise AmbiguousInputError(
        say(
            "The ratings in {} ({}) have no order; give the metric its own {}, which leaves the "
            "columns of scores as they are.",
            facts.truth.name,
            listing(classes.sorted()),
            Advice("labels=[lowest, ..., highest]", "order, as in \"qwk(labels=['low', 'high'])\""),
        )
    )
