"""Codes that mark padding: -100 by convention, and others that only look like it."""

from dataclasses import replace

from .._inputs.classes import PADDING, holds_padding
from .._inputs.errors import listing
from .._inputs.numbers import as_number
from .._messages import say
from .._typing import Label
from .class_set import ClassSet
from .facts import Facts
from .options import Options

_VOID = (255, 65535)  # the highest code of a mask's type marks its unlabelled pixels
_HIGHEST_CODE_BESIDE_VOID = 200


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


def padding_doubt(options: Options, facts: Facts) -> str | None:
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
    elif is_scale(facts.truth.classes):
        is_class = True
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
    suspect = classes.lowest if classes.lowest < 0 else classes.highest
    others = [label for label in classes if label != suspect]
    # 0 and 255 alone are the two classes of a binary mask, as -1 and 1 are of a margin.
    are_codes = len(others) > 1 and not others[0] < 0 and others[-1] < 2 * len(others)
    is_apart = others[0] == 0 if suspect < 0 else others[-1] < _HIGHEST_CODE_BESIDE_VOID
    return suspect if are_codes and is_apart else None
