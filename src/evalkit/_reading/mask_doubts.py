"""Masks that may not be what they seem. Each doubt names what settles it."""

from collections.abc import Iterator

from .._base.messages import say
from .._inputs.mask_signs import WHITE, free_channels, one_hot_channels
from .._inputs.masks import Masks
from .demands import Demands
from .elements import OF_PICTURES, are_listed, positive_of
from .facts import ArgumentFacts, Facts
from .options import Options
from .padding import padding_hint
from .problem import Problem

# Beside a binary truth, more predicted values than the first, or any from the second, are scores.
_MOST_LIKELY_CLASSES, _LOWEST_TOP_SCORE = 20, 100
_MOST_OF_A_BYTE = 200
# This doubt matters only where the rows do: in a mean over them, and in intervals.
ONE_IMAGE = say(
    "y_true is one matrix, each line of which would be a whole image. If it is one image, put it "
    "in a list, as in [mask]; if its lines are the images, pass list(masks)."
)


def doubts_about_channels(
    masks: Masks, facts: Facts, options: Options, demands: Demands
) -> Iterator[str]:
    """Binary masks with an axis that seems to have the classes. One batch shows that."""
    classes = facts.truth.classes
    if classes is None or len(classes) > 2 or (mark := positive_of(classes.sorted())) is None:
        return
    if found := one_hot_channels(masks):
        yield say(
            "y_true is one-hot along axis {}, which would be read as one more axis of binary "
            "masks; pass {class_axis}.",
            found.axis,
            class_axis=found.axis,
        )
        return
    if facts.truth.has_colours or set(options.labels or ()) == {0, mark}:
        return
    # A plain mean over pooled channels is the mean of theirs, so either reading gives it.
    are_means = all(m._plan and m._plan.is_plain_mean for m in demands.metrics.values())
    if are_means or _is_binary_declared(options, demands):
        return
    if found := free_channels(masks, mark):
        yield say(
            "Axis {} of y_true looks like {} channels with a class each, which would be pooled "
            "into one mask. To score each by itself, pass {class_axis}; if it is a volume's depth, "
            "or to pool them, pass {pos_label}.",
            found.axis,
            found.size,
            class_axis=found.axis,
            pos_label=mark,
        )


def _is_binary_declared(options: Options, demands: Demands) -> bool:
    return options.pos_label is not None or all(
        metric._options.get("pos_label") is not None or metric._options.get("average") == "binary"
        for metric in demands.metrics.values()
    )


def doubts_about_masks(options: Options, facts: Facts, of_elements: Problem) -> Iterator[str]:
    """The doubts beyond those of rows with one label. Of batches, only those that are certain."""
    truth, prediction, demands = facts.truth, facts.prediction, of_elements.demands
    assert truth.classes is not None
    assert prediction is not None
    if demands.records and truth.may_be_one_image:
        yield ONE_IMAGE
    if options.labels is not None or not truth.is_numeric:
        return
    true, predicted = truth.classes, prediction.classes or ()
    is_open = options.input != "label" and options.class_axis is None
    if (
        truth.has_colours
        and is_open
        and not (_is_binary_declared(options, demands) or are_listed(true, demands))
    ):
        yield say(
            "The masks look like pictures in colour, whose channels are not classes; map each "
            "colour to its class. If their values are classes, list them all in {labels}."
        )
    if _has_greys(options, facts) and not are_listed(filter(None, true), demands):
        yield say(
            "y_true holds {:,} values up to 255, which would all be classes. If they are binary "
            "masks that were resized or compressed, pass mask > 127; if 255 is not to be scored, "
            "{ignore_label}; and otherwise list them all in {labels}.",
            len(true),
            ignore_label=WHITE,
        )
    are_scores = of_elements.task == "multiclass" and _are_scores(facts, prediction)
    if are_scores and options.input is None and not are_listed(filter(None, predicted), demands):
        yield say(
            "y_true is binary, but y_pred holds {:,} different whole numbers up to {:.0f}, which "
            "would all be classes. If they are scores, pass {threshold}; if not, list them all in "
            "{labels}.",
            len(predicted),
            prediction.high,
        )


def _has_greys(options: Options, facts: Facts) -> bool:
    """Whether the truth has white, and other values that are no full set of class codes."""
    truth, prediction = facts.truth, facts.prediction
    assert truth.classes is not None
    assert prediction is not None
    if options.task != "segmentation" or truth.classes.highest != WHITE or prediction.width > 2:
        return False
    if truth.classes.sorted() in OF_PICTURES or padding_hint(options, facts):
        return False
    if truth.is_black_and_white:
        return True
    are_codes = len(truth.classes) > _MOST_OF_A_BYTE and len(prediction.classes or ()) != 2
    return facts.is_complete and not are_codes


def _are_scores(facts: Facts, prediction: ArgumentFacts) -> bool:
    """Whether the whole numbers beside a binary truth look like bytes or percentages."""
    true, predicted = facts.truth.classes, prediction.classes
    assert true is not None
    if predicted is None or not prediction.is_numeric or len(true) > 2:
        return False
    if positive_of(true.sorted()) is None:
        return False
    if true.highest == WHITE:
        return facts.is_complete or len(predicted) > _MOST_LIKELY_CLASSES
    are_many = len(predicted) > _MOST_LIKELY_CLASSES
    if facts.is_complete:
        return are_many or prediction.high >= _LOWEST_TOP_SCORE
    # The first batches of many classes may lack all but two, so only a byte's range is certain.
    return are_many and len(true) == 2 and _MOST_OF_A_BYTE < prediction.high <= WHITE


def lone_class_warning(options: Options, facts: Facts) -> Iterator[str]:
    """Where the declared `ignore_label` seems to be one of two classes."""
    classes = facts.truth.classes
    assert classes is not None
    assert facts.prediction is not None
    is_declared = options.ignore_label is not None and options.labels is None
    is_alone = facts.truth.has_ignored and len(classes) == 1 and facts.prediction.width <= 2
    if is_declared and is_alone and facts.is_complete:
        yield say(
            "{ignore_label} leaves only the class {!r} in y_true. If the masks are binary, leave "
            "it out; if not, list the classes in {labels}.",
            classes.lowest,
            ignore_label=options.ignore_label,
        )
