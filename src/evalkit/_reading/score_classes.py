"""What scores mean: their kind, the threshold between classes, and the class of each column."""

from .._base.messages import AmbiguousInputError, say
from .._base.typing import Label, TaskName
from .._core.score_arguments import refuse_pos_label
from .._inputs.class_names import class_names_of
from .._inputs.classes import as_label_list, column_classes, positive_class, standard_pair
from .._inputs.column_names import in_column_order, named_classes
from .._inputs.errors import PASS_PROBABILITIES, listing
from .._registry import Metric
from .demands import Demands
from .facts import ArgumentFacts, Facts
from .options import Options
from .padding import is_scale
from .problem import Prediction, ScoreClasses
from .tasks import classes_of_rows

_DEFAULT_THRESHOLD = 0.5


def kind_of_scores(options: Options, prediction: ArgumentFacts) -> Prediction:
    """As declared, or else probabilities if they could be. Logits are never guessed."""
    are_probabilities = prediction.is_within_unit and prediction.row_sums == "one"
    return options.input or ("proba" if are_probabilities else "score")


def predicts_greater(
    task: TaskName, kind: Prediction, options: Options, prediction: ArgumentFacts
) -> bool:
    """Whether the greater of two scores gives the label, which a threshold of 0 also says."""
    is_pair = task == "binary" and kind in ("score", "logit") and prediction.width == 2
    return is_pair and not options.threshold and not options.has_first_rules


def check_predictions(
    task: TaskName,
    options: Options,
    demands: Demands,
    prediction: ArgumentFacts,
    *,
    has_scores: bool,
) -> None:
    """Refuse a metric that needs more than the predictions hold."""
    if not demands.scores or (has_scores and options.input != "score"):
        return
    for metric in demands.metrics.values():
        if options.input == "score" and metric.needs == "proba":
            raise ValueError(
                say(
                    "{} needs probabilities, and {input:score} says that {} holds none; pass "
                    "probabilities, or logits with {input:logit}.",
                    metric._record.name,
                    prediction.name,
                )
            )
        if not has_scores and metric._record.reads_class_scores:
            if options.input == "label":
                cause: str = say("and {input:label} says that {} holds none", prediction.name)
            else:
                cause = f"which {prediction.name} does not hold for this {task} data"
            raise ValueError(
                say(
                    "{} needs scores or probabilities, {}; {} one column per class.",
                    metric._record.name,
                    cause,
                    PASS_PROBABILITIES,
                )
            )


def has_threshold(kind: Prediction, options: Options) -> bool:
    """Whether there is a threshold: one that was given, or the one for probabilities."""
    return options.threshold is not None or kind in ("proba", "logit")


def threshold_of(kind: Prediction, options: Options, prediction: ArgumentFacts) -> float:
    """The threshold, for a metric of labels that needs one."""
    if options.threshold is not None:
        return options.threshold
    if has_threshold(kind, options):
        return _DEFAULT_THRESHOLD
    if options.input == "score":
        raise ValueError(
            say(
                "{input:score} says that {} holds scores, not probabilities, so a metric of labels "
                "needs {threshold} (0 for decision values).",
                prediction.name,
            )
        )
    raise ValueError(
        say(
            "{} holds scores from {:.4g} to {:.4g}, which are not probabilities, so a metric of "
            "labels needs {threshold} (0 for decision values), or for logits {input:logit}.",
            prediction.name,
            prediction.low,
            prediction.high,
        )
    )


def threshold_note(
    kind: Prediction, threshold: float, predicted: str = "positive", *, is_lead: bool = False
) -> str:
    """A line for a report. With `is_lead`, the score is one column's lead over the other."""
    quantity = "probability" if kind == "logit" else "its score's lead" if is_lead else "score"
    return f"Threshold: {predicted} where {quantity} >= {threshold}"


def shared_score_classes(
    task: TaskName,
    options: Options,
    facts: Facts,
    demands: Demands,
    classes: list[Label] | None,
    positive: Label | None,
) -> ScoreClasses:
    """The reading for the rule that gives labels, and for every metric without one of its own."""
    prediction = facts.prediction
    if prediction is None or not prediction.width:
        return ScoreClasses(None, positive, _is_reversed(options, classes, positive))
    is_read = demands.labels or any(
        metric._record.reads_columns and not has_own_option(metric, "labels")
        for metric in demands.metrics.values()
    )
    columns = _columns(task, options, facts, prediction, positive) if is_read else None
    if columns is not None and len(columns) == 2 and (task == "multiclass" or positive is None):
        positive = max(columns)  # whose column the rank metrics read
    return ScoreClasses(columns, positive)


def _is_reversed(options: Options, classes: list[Label] | None, positive: Label | None) -> bool:
    if not options.source.scores_greater_class or classes is None or positive is None:
        return False
    return len(classes) == 2 and positive == classes[0]


def _columns(
    task: TaskName,
    options: Options,
    facts: Facts,
    prediction: ArgumentFacts,
    positive: Label | None,
) -> list[Label] | None:
    """The class of each column of scores, or None while later rows could change that."""
    assert facts.truth.classes is not None
    seen, width, ignored = facts.truth.classes, prediction.width, options.ignore_label
    listed = options.source.classes or options.labels or facts.one_hot_classes
    if listed is None and not options.has_first_rules:
        if prediction.columns is not None:
            # Until all have come, p1, p2 and p3 could be of the classes 0, 1 and 2.
            if len(seen) < width and not facts.is_complete:
                return None
            is_whole = prediction.row_sums != "free"
            listed = named_classes(
                prediction.columns, seen.sorted(), prediction.name, are_distributions=is_whole
            )
        if listed is None and options.input == "logit":
            listed = _codes_of_logits(facts.truth, prediction)
    elif listed is not None and not options.has_first_rules:
        listed = in_column_order(listed, prediction.columns, options.class_names)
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
            say(
                "One of the two columns of {} is that of {!r}, the {ignore_label!s}, which leaves "
                "one class; ignore only a label that is no class.",
                prediction.name,
                ignored,
            )
        )
    return columns


def _codes_of_logits(truth: ArgumentFacts, prediction: ArgumentFacts) -> list[Label] | None:
    """A network's column k is its class k, whichever classes occur."""
    seen, width = truth.classes, prediction.width
    assert seen is not None
    if not truth.is_numeric or truth.has_fractions or isinstance(seen.lowest, bool):
        return None
    if not seen.lowest < 0 and seen.highest < width:
        return list(range(width))
    has_own_numbers = len(seen) == width and (0 not in seen or is_scale(seen))
    if has_own_numbers or (width == 2 and standard_pair(seen.sorted())):
        return None
    outside = [label for label in seen if label not in range(width)]
    raise AmbiguousInputError(
        say(
            "{} holds {}, but the logits in {} are of the classes 0 to {}; list the class of each "
            "column in {labels}, or name what is not to be scored in {ignore_label}.",
            *(truth.name, listing(outside), prediction.name, width - 1),
        )
    )


def has_own_reading(metric: Metric) -> bool:
    """Whether a metric of scores says by its own options which class they speak of."""
    if not metric._options or not metric._record.reads_class_scores:
        return False
    return has_own_option(metric, "pos_label") or has_own_option(metric, "labels")


def has_own_option(metric: Metric, option: str) -> bool:
    return metric._plan is not None and metric._options.get(option) is not None


def own_score_classes(
    metric: Metric, shared: ScoreClasses, task: TaskName, options: Options, facts: Facts
) -> ScoreClasses:
    """The metric's own `pos_label` and `labels` go before the task's, as in a direct call."""
    assert facts.prediction is not None
    width, own = facts.prediction.width, metric._options
    columns, classes = shared.columns, classes_of_rows(options, facts).sorted()
    if has_own_option(metric, "labels"):
        listed = as_label_list(own["labels"])
        classes = sorted(listed)
        if width:
            if not options.has_first_rules:
                names = class_names_of(own["labels"]) or options.class_names
                listed = in_column_order(listed, facts.prediction.columns, names)
            columns = column_classes(classes, listed, width, facts.prediction.name)
        elif len(listed) > 2 or not set(facts.truth.classes or ()) <= set(listed):
            raise ValueError(
                f"The labels of {metric.name} are {listing(listed)}, but one column of scores "
                f"needs the two classes of {facts.truth.name}; correct them, or leave them out."
            )
    positive = shared.positive
    if width > 2:
        refuse_pos_label(own.get("pos_label"), task)
    elif has_own_option(metric, "pos_label"):
        positive = positive_class(sorted(columns or classes), own["pos_label"], "never")
    elif positive is None and columns is not None:
        positive = max(columns)
    is_reversed = not width and _is_reversed(options, standard_pair(classes) or classes, positive)
    return ScoreClasses(columns, positive, is_reversed)
