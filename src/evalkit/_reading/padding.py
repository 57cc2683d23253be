"""Codes that mark padding: -100 by convention, and others that only look like it."""

from dataclasses import replace

from .._base.messages import say
from .._base.typing import Label
from .._inputs.classes import PADDING, holds_padding
from .._inputs.errors import listing
from .._inputs.numbers import as_number
from .class_set import ClassSet
from .facts import Facts
from .options import Options

_VOID = (255, 65535)  # the highest code of a mask's type marks its unlabelled pixels
_USUAL = {*_VOID, -1, PADDING, -999, -9999}  # so that several in one truth are no scale
_HIGHEST_CODE_BESIDE_VOID, _HIGHEST_OF_FEW_CODES = 200, 50


def may_be_padded(options: Options) -> bool:
    """Whether the options leave it to the data to show that -100 is padding."""
    known = options.known_classes
    is_open = options.ignore_label is None and options.pos_label != PADDING
    return is_open and not options.has_first_rules and (known is None or PADDING not in known)


def under_conventions(options: Options, *, is_padded: bool, is_one_hot: bool) -> Options:
    """The options, with what the rows were taken to show without being told."""
    if is_padded and options.ignore_label is None:
        options = replace(options, ignore_label=PADDING)
    if is_one_hot and not options.has_one_label:
        options = replace(options, source=options.source._replace(has_one_label=True))
    return options


def padding_hint(options: Options, facts: Facts) -> str | None:
    """What to say of a label that looks like padding, and was not declared to be a class."""
    suspect = _suspect(options, facts)
    if suspect is None:
        return None
    assert facts.truth.classes is not None
    others = listing([label for label in facts.truth.classes if label != suspect], 4)
    found = f"{facts.truth.name} holds {suspect} beside {others}, and it looks like padding."
    if options.ignore_label is not None:
        return found + say(
            " If it is, replace it with {!r}, the {ignore_label!s}; if it is a class, list them "
            "all in {labels}.",
            options.ignore_label,
        )
    return found + say(
        " If it is, pass {ignore_label}; if it is a class, list them all in {labels}.",
        ignore_label=suspect,
    )


def doubt_of_padded_rows(options: Options, facts: Facts) -> str | None:
    """The hint, where the label would be scored as a class and nothing shows that it is one."""
    suspect, prediction = _suspect(options, facts), facts.prediction
    if suspect is None:
        return None
    if suspect in _VOID or suspect == PADDING:
        # Later token ids cannot make -100 a class, and no model has 256 classes that begin so.
        return padding_hint(options, facts)
    assert facts.truth.classes is not None
    if prediction is None or not facts.is_complete:
        return None
    if facts.truth.n_axes:  # elements are padded, often on both sides
        is_class = is_scale(facts.truth.classes) and suspect in (prediction.classes or ())
    elif is_scale(facts.truth.classes):  # unless a binary model meets rows without a label
        is_class = list(prediction.classes or ()) != [0, 1] or len(facts.truth.classes) > 3
    elif prediction.width:  # a classifier has a column for each class that it knows
        is_of_classifier = prediction.is_within_unit or options.input == "score"
        is_class = is_of_classifier and prediction.width == len(facts.truth.classes)
    else:
        is_class = prediction.classes is None or suspect in prediction.classes
    return None if is_class else padding_hint(options, facts)


def is_scale(classes: ClassSet) -> bool:
    """Whether they run from a negative rating to its opposite, as -1, 0 and 1 do."""
    return as_number(classes.lowest) == -as_number(classes.highest)


def _suspect(options: Options, facts: Facts) -> Label | None:
    classes = facts.truth.classes
    if classes is None or not facts.truth.is_numeric or facts.one_hot_classes is not None:
        return None
    if len(classes) < 2 or not (classes.lowest < 0 or classes.highest in _VOID):
        return None
    if options.known_classes is not None or facts.truth.has_fractions:
        return None
    if holds_padding(classes.sorted()):
        return PADDING
    codes = [label for label in classes if not (label < 0 or label in _VOID)]
    odd = [label for label in classes if label < 0 or label in _VOID]
    # 0 and 255 alone are the two classes of a binary mask, as -1 and 1 are of a margin.
    if len(codes) < 2 or (len(odd) > 1 and not set(odd) <= _USUAL):
        return None
    are_dense = codes[-1] < 2 * len(codes)
    if odd[-1] in _VOID:  # among a few rows of 256 classes, the others may happen to be low
        are_low = are_dense or (facts.is_complete and codes[-1] < _HIGHEST_OF_FEW_CODES)
        return odd[-1] if are_low and codes[-1] < _HIGHEST_CODE_BESIDE_VOID else None
    return odd[0] if are_dense and codes[0] < 2 else None
