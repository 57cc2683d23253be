"""The kinds of scores, the metrics that each can serve, and the threshold between classes."""

from .._base.messages import say
from .._base.typing import TaskName
from .._inputs.errors import PASS_PROBABILITIES
from .demands import Demands
from .facts import ArgumentFacts
from .options import Options
from .problem import Prediction

_DEFAULT_THRESHOLD = 0.5


def kind_of_scores(options: Options, prediction: ArgumentFacts) -> Prediction:
    """As declared, or else probabilities if they could be. Logits are never guessed."""
    are_probabilities = prediction.is_within_unit and prediction.row_sums == "one"
    return options.input or ("proba" if are_probabilities else "score")


def predicts_greater(
    task: TaskName, kind: Prediction, options: Options, prediction: ArgumentFacts
) -> bool:
    """Whether the greater of two scores gives the label, which a threshold of 0 also says."""
    is_pair = task == "binary" and kind == "score" and prediction.width == 2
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
