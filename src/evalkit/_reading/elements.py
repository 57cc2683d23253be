"""Masks and sequences: whether their elements are binary, and the class of each channel."""

from collections.abc import Iterable
from dataclasses import replace

from .._base.messages import AmbiguousInputError, say
from .._base.typing import Label, TaskName
from .._inputs.classes import PADDING, are_codes_beside_padding, as_label_list, standard_pair
from .._inputs.errors import listing
from .._inputs.labels import check_comparable
from .._inputs.mask_signs import WHITE
from .._inputs.numbers import as_number
from .class_set import ClassSet
from .demands import Demands
from .facts import Facts
from .options import Options, Source
from .padding import may_be_padded, padding_hint, under_conventions

OF_PICTURES = [0, WHITE], [WHITE]  # the classes of a binary mask that was saved as a picture


def are_listed(classes: Iterable[Label], demands: Demands) -> bool:
    """Whether the metrics' own `labels`, the only ones of a direct call, show these as classes."""
    own = [metric._options.get("labels") for metric in demands.metrics.values() if metric._plan]
    listed = {c for given in own if given is not None for c in as_label_list(given, fractions=True)}
    return bool(listed) and listed.issuperset(classes)


def label_to_leave_out(options: Options, demands: Demands) -> Label | None:
    """The declared one, or else padding, which goes before it is known whether any row has it."""
    if may_be_padded(options) and not are_listed([PADDING], demands):
        return PADDING
    return options.ignore_label


def with_padding(options: Options, facts: Facts) -> tuple[Options, Facts]:
    """As they would be, had any padding that was left out been declared."""
    truth, prediction = facts.truth, facts.prediction
    assert prediction is not None
    if options.ignore_label is not None or not truth.has_ignored:
        return options, facts
    if truth.classes is not None and truth.is_numeric and options.labels is None:
        is_certain = facts.is_complete or truth.classes.lowest < -1
        if is_certain and not are_codes_beside_padding(truth.classes.sorted()):
            raise AmbiguousInputError(
                say(
                    "y_true holds {} beside {}, which are no plain class codes. If it is padding, "
                    "pass {ignore_label}; if it is a class, list them all in {labels}.",
                    PADDING,
                    listing(truth.classes.sorted(), 4),
                    ignore_label=PADDING,
                )
            )
    if prediction.classes is not None and PADDING in prediction.classes:
        others = [label for label in prediction.classes if label != PADDING]
        classes = ClassSet(others) if others else truth.classes
        facts = facts._replace(prediction=prediction._replace(classes=classes))
    return under_conventions(options, is_padded=True, is_one_hot=False), facts


def options_for_facts(options: Options) -> Options:
    """The options for gathering the elements' facts, before it is known whether they are binary."""
    return replace(options, task=None, source=Source(is_classifier=True, has_one_label=True))


def has_elements(options: Options, facts: Facts) -> bool:
    """Whether any element is left to score. Complete facts that show none are refused."""
    if facts.truth.container == "empty" and facts.is_complete:
        if facts.truth.has_ignored:
            raise ValueError(
                f"Every element of y_true is {options.ignore_label!r}, which is ignored, so none "
                "is left to score."
            )
        if options.shift:
            raise ValueError(
                "No sequence of y_true has two tokens, so shift leaves nothing to score."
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
            if hint := padding_hint(options, facts):
                raise AmbiguousInputError(f"{message} " + hint)
            raise ValueError(message + " For masks in greys, pass mask > 127." * (WHITE in classes))
    else:
        predicted = list(prediction.classes or ())
        check_comparable(classes, predicted, (truth.name, prediction.name))
        true, classes = classes, sorted({*classes, *predicted})
        if options.labels is None and not are_listed(filter(None, classes), demands):
            _refuse_two_codings(true, predicted)
        is_binary = options.pos_label is not None or positive_of(sorted(classes)) is not None
        options = replace(options, input="label")
        if not is_binary and options.labels is None and are_listed(filter(None, true), demands):
            source = source._replace(classes=classes)  # so that none is taken for padding
    pos_label = options.pos_label
    if pos_label is not None and max(len(classes), width) > 2:
        raise ValueError(
            f"pos_label is for binary masks, and these have more classes; to score {pos_label!r} "
            f"alone, ask for metric(name, labels=[{pos_label!r}]), or pass per_class=True."
        )
    if is_binary and pos_label is None and truth.is_numeric:
        pos_label = positive_of(sorted(classes))
    task: TaskName = "binary" if is_binary else "multiclass"
    return replace(options, task=task, pos_label=pos_label, source=source)


def positive_of(classes: list[Label]) -> Label | None:
    """The positive one of sorted classes, if they are those of binary masks."""
    if classes in OF_PICTURES:
        return classes[-1]
    pair = standard_pair(classes)
    return None if pair is None else pair[1]


def _channels(options: Options, facts: Facts, width: int) -> list[Label]:
    """Without `labels`, channel k is the class k, whichever classes occur."""
    classes = facts.truth.classes
    assert classes is not None
    if width == 2 and classes.sorted() in OF_PICTURES:
        return [0, WHITE]
    if not facts.truth.is_numeric or classes.lowest < 0 or width - 1 < as_number(classes.highest):
        outside = [label for label in classes if label not in range(width)]
        remedy = say("list the class of each in {labels}")
        error: type[ValueError] = ValueError
        if outside[-1] == width:
            remedy += ", since labels are never shifted"
        elif facts.truth.is_numeric and options.ignore_label is None:
            error = AmbiguousInputError
            remedy += say(
                ", or if it marks what is not to be scored, pass {ignore_label}",
                ignore_label=outside[-1],
            )
        raise error(
            f"y_true holds {listing(outside)}, but y_pred scores the classes 0 to {width - 1}; "
            + remedy
            + "."
        )
    return list(range(width))


def _refuse_two_codings(true: list[Label], predicted: list[Label]) -> None:
    as_picture, as_marks = OF_PICTURES, ([0, 1], [1])
    if (true in as_picture and predicted in as_marks) or (
        true in as_marks and predicted in as_picture
    ):
        raise AmbiguousInputError(
            say(
                "y_true holds {} but y_pred holds {}, so the masks never overlap; pass both as "
                "booleans, as in mask > 0, or if these are all classes, list them in {labels}.",
                listing(true),
                listing(predicted),
            )
        )
