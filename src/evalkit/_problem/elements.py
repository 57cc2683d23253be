"""Masks and sequences: whether their elements are binary, and the class of each channel."""

from collections.abc import Iterator
from dataclasses import replace

from .._inputs.classes import standard_pair
from .._inputs.errors import listing
from .._inputs.labels import check_comparable
from .._inputs.numbers import as_number
from .._typing import Label, TaskName
from .demands import Demands
from .doubts import padding_hint
from .facts import Facts
from .options import Options, Source
from .problem import Problem

_BLACK, _WHITE = 0, 255  # a binary mask that was saved as a picture
_OF_PICTURES = [_BLACK, _WHITE], [_WHITE]
_MOST_LIKELY_CLASSES = 20  # beside a binary truth, more predicted values than this look like scores
# This doubt matters only where the rows do: in a mean over them, and in intervals.
ONE_IMAGE = (
    "Each line of the matrix y_true is read as a whole image. If it is one image, put it in a "
    "list; if its lines are the rows, pass task='tokens'."
)


def options_for_facts(options: Options) -> Options:
    """The options for gathering the elements' facts, before it is known whether they are binary."""
    return replace(options, task=None, source=Source(is_classifier=True, has_one_label=True))


def has_elements(options: Options, facts: Facts) -> bool:
    """Whether any element is left to score. Complete facts that show none are refused."""
    if facts.truth.container == "empty" and facts.is_complete:
        if facts.truth.has_ignored:
            raise ValueError(
                f"Every element of y_true is {options.ignore_label!r}, the ignore_label, so none "
                "is left to score."
            )
        raise ValueError("Every row of y_true is empty; a metric needs at least one element.")
    return facts.truth.container != "empty"


def options_of_elements(options: Options, facts: Facts, demands: Demands) -> Options:
    """The options under which the elements are read as rows with one label each.

    They settle what plain rows would leave open: the task, the positive class and the channels.
    """
    truth, prediction = facts.truth, facts.prediction
    assert truth.classes is not None
    assert prediction is not None
    classes, width = options.listed_classes or truth.classes.sorted(), prediction.width
    source = Source(is_classifier=True, has_one_label=True)
    has_scores = options.has_scores or prediction.has_fractions or demands.scores or demands.amounts
    if width:
        is_binary = width == 2
        if options.labels is None:
            source = source._replace(classes=_channels(options, facts, width))
    elif has_scores and options.input != "label":
        is_binary, source = True, source._replace(has_scores=True)
        if len(classes) > 2:
            message = (
                "y_pred is read as one score for each element, which needs two classes, but there "
                f"are {listing(classes)}; pass labels, or scores with an axis of classes."
            )
            raise ValueError(" ".join(filter(None, [message, padding_hint(options, facts)])))
    else:
        predicted = list(prediction.classes or ())
        check_comparable(classes, predicted, (truth.name, prediction.name))
        _refuse_two_codings(classes, predicted, options)
        classes = sorted({*classes, *predicted})
        is_binary = options.pos_label is not None or _positive_of(sorted(classes)) is not None
        options = replace(options, input="label")
    pos_label = options.pos_label
    if pos_label is not None and max(len(classes), width) > 2:
        raise ValueError(
            f"pos_label is for binary masks, and these have more classes; to score {pos_label!r} "
            f"alone, ask for metric(name, labels=[{pos_label!r}]), or pass per_class=True."
        )
    if is_binary and pos_label is None and truth.is_numeric:
        pos_label = _positive_of(sorted(classes))
    task: TaskName = "binary" if is_binary else "multiclass"
    return replace(options, task=task, pos_label=pos_label, source=source)


def _positive_of(classes: list[Label]) -> Label | None:
    if classes in _OF_PICTURES:
        return classes[-1]
    pair = standard_pair(classes)
    return None if pair is None else pair[1]


def _channels(options: Options, facts: Facts, width: int) -> list[Label]:
    """Without `labels`, channel k is the class k, whichever classes occur."""
    classes = facts.truth.classes
    assert classes is not None
    if width == 2 and classes.sorted() in _OF_PICTURES:
        return [_BLACK, _WHITE]
    if not facts.truth.is_numeric or classes.lowest < 0 or width - 1 < as_number(classes.highest):
        outside = [label for label in classes if label not in range(width)]
        remedy = "list the class of each in labels="
        if outside[-1] == width:
            remedy += ", since labels are never shifted"
        elif facts.truth.is_numeric and options.ignore_label is None:
            remedy += (
                f", or if it marks what is not to be scored, pass ignore_label={outside[-1]!r}"
            )
        raise ValueError(
            f"y_true holds {listing(outside)}, but y_pred scores the classes 0 to {width - 1}; "
            f"{remedy}."
        )
    return list(range(width))


def _refuse_two_codings(true: list[Label], predicted: list[Label], options: Options) -> None:
    as_picture, as_marks = _OF_PICTURES, ([0, 1], [1])
    if options.labels is None and (
        (true in as_picture and predicted in as_marks)
        or (true in as_marks and predicted in as_picture)
    ):
        raise ValueError(
            f"y_true holds {listing(true)} but y_pred holds {listing(predicted)}, so the masks "
            "never overlap; pass both as booleans, as in mask > 0, or if these are all classes, "
            "list them in labels=."
        )


def doubts_about_masks(options: Options, facts: Facts, of_elements: Problem) -> Iterator[str]:
    """The warnings beyond those that rows with one label would get."""
    truth, prediction = facts.truth, facts.prediction
    assert truth.classes is not None
    assert prediction is not None
    if not facts.is_complete:
        return
    if of_elements.demands.records and truth.may_be_one_image:
        yield ONE_IMAGE
    if options.labels is not None:
        return
    if truth.has_colours and options.input is None and options.class_axis is None:
        yield (
            "The masks look like pictures in colour, whose channels are not classes; map each "
            "colour to its class. If they are not, list the classes in labels=."
        )
    if prediction.width > 2:
        return
    has_greys = truth.classes.highest == _WHITE and len(truth.classes) > 2
    if has_greys and options.task == "segmentation" and not padding_hint(options, facts):
        yield (
            f"y_true holds {len(truth.classes):,} values up to 255, which are all read as classes. "
            "If they are binary masks that were resized or compressed, pass mask > 127; if 255 is "
            "not to be scored, ignore_label=255; and otherwise list the classes in labels=."
        )
    if truth.has_ignored and len(truth.classes) == 1:
        yield (
            f"ignore_label={options.ignore_label!r} leaves only the class {truth.classes.lowest!r} "
            "in y_true. If the masks are binary, leave it out; if not, list the classes in labels=."
        )
    is_binary_truth = _positive_of(truth.classes.sorted()) is not None
    are_many = len(prediction.classes or ()) > _MOST_LIKELY_CLASSES
    if of_elements.task == "multiclass" and options.input is None and is_binary_truth and are_many:
        yield (
            f"y_true is binary, but y_pred holds {len(prediction.classes or ()):,} different whole "
            "numbers, which are read as classes. If they are scores, pass threshold=; if not, "
            "input='label'."
        )
