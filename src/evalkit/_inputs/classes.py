"""What `labels` and `pos_label` mean: the positive class, and the class of each score column."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from .._base.messages import Advice, say
from .._base.typing import Array, Label, LabelList
from .class_names import ClassNames, as_class_names
from .containers import as_column
from .errors import ArgumentError, listing, reject
from .labels import Coded, check_comparable, decode, encode, positions, recode
from .numbers import as_number

# Which labels other than 0/1, -1/+1 or booleans may go without `pos_label`, as scikit-learn has it
# for each function: any at all, any two, numbers only, or none. The greatest is then positive.
Guess = Literal["always", "greater", "numbers", "never"]
PADDING = -100  # PyTorch's losses leave it out
NAME_THE_COLUMNS: str = say("name the columns with {labels}")


def as_label_list(
    labels: LabelList, *, repeats: bool = False, fractions: bool = False
) -> list[Label]:
    """The `labels` argument as Python values in the order given, or a dict's codes."""
    if isinstance(labels, Mapping):
        labels = list(as_class_names(labels))
    classes, codes = encode(as_column(labels, "labels"), "labels", fractions=fractions)
    listed = [classes[code] for code in codes.tolist()]
    if len(classes) < len(listed) and not repeats:
        repeated = Counter(listed).most_common(1)[0][0]
        raise ValueError(
            say("{labels!s} holds {!r} more than once; list each class once.", repeated)
        )
    return listed


def standard_pair(classes: list[Label]) -> list[Label] | None:
    """Negative and positive label, if `classes` are among 0/1, -1/+1 or the booleans."""
    if len(classes) == 2:
        return classes if classes[1] == 1 and classes[0] in (0, -1) else None
    if len(classes) == 1 and classes[0] in (0, 1, -1):
        kind = type(classes[0])
        return [kind(-1 if classes[0] == -1 else 0), kind(1)]
    return None


def are_codes_beside_padding(others: list[Label]) -> bool:
    """Whether -100 is padding beside these sorted numbers, and not the end of their own scale."""
    if not others or standard_pair(others):
        return True
    # Token ids need not be dense, but -100, 0, 50 and 100 are a scale.
    return not others[0] < 0 and (
        others[-1] != -PADDING or any(as_number(code) % 5 for code in others)
    )


def holds_padding(classes: list[Label]) -> bool:
    """Whether sorted classes are codes and the conventional padding."""
    return classes[0] == PADDING and are_codes_beside_padding(classes[1:])


def check_pos_label(pos_label: Label | None, classes: Sequence[Label]) -> None:
    """Refuse a `pos_label` that the data contradicts. One class alone contradicts nothing."""
    if not isinstance(pos_label, (int, str, float)) and np.asarray(pos_label).ndim:
        raise ArgumentError(f"pos_label must be one label, not {pos_label!r}.")
    if len(classes) > 1 and pos_label not in classes:
        raise ValueError(
            say(
                "{pos_label!s} is {!r}, but the labels seen are {}; set {pos_label!s} to the one "
                "that is the positive class.",
                pos_label,
                listing(classes),
            )
        )


def positive_class(classes: list[Label], pos_label: Label | None, guess: Guess) -> Label:
    """The positive class of binary data whose sorted labels are `classes`."""
    if pos_label is not None:
        check_pos_label(pos_label, classes)
        return pos_label
    if pair := standard_pair(classes):
        return pair[1]
    if (
        guess == "always"
        or (guess == "greater" and len(classes) == 2)
        or (guess == "numbers" and isinstance(classes[0], (int, float)))
    ):
        return classes[-1]
    if guess == "greater":
        raise ValueError(
            say(
                "y_true holds only {!r}, which could be the positive or the negative class; list "
                "both classes in {labels}.",
                classes[0],
            )
        )
    raise ValueError(
        say(
            "The labels seen are {}; say which one is the positive class, as in {pos_label}.",
            listing(classes),
            pos_label=classes[-1],
        )
    )


def mark_class(truth: Coded, label: Label) -> Array:
    """1 for each row of that class and 0 for the others."""
    if label not in truth.classes:
        return np.zeros(len(truth.codes), np.uint8)
    code = truth.classes.index(label)
    if code == 1 and len(truth.classes) == 2:
        return truth.codes
    return np.equal(truth.codes, code).view(np.uint8)


def codes_among(column: Coded, labels: list[Label], name: str) -> Array:
    """Codes by position in `labels`, which must cover the column."""
    check_covered(column, labels, name)
    return recode(column, labels)


def check_covered(
    column: Coded, labels: list[Label], name: str, other_remedy: str = "correct the row"
) -> None:
    """Refuse a column with a label that `labels` lacks."""
    if column.classes and type(column.classes[0]) is int and isinstance(labels[0], str):
        naming = Advice(", or if those are the codes' names, pass dict(enumerate(labels))")
        template = (
            "{} holds {} but labels holds {}; these can never be equal, so convert both to the "
            "same type{}."
        )
        raise ValueError(
            say(template, name, listing(column.classes, 3), listing(labels, 3), naming)
        )
    check_comparable(column.classes, labels, (name, "labels"))
    is_unknown = np.array(positions(column.classes, labels)) < 0
    if is_unknown.any():
        remedy = say("{labels!s} holds {}, so add it there or {}", listing(labels), other_remedy)
        problem = say("a label outside {labels!s}")
        reject(name, decode(column), is_unknown[column.codes], problem, remedy)


def is_named(values: Array, names: ClassNames) -> bool:
    """Whether a column holds the names of classes, whose codes are numbers."""
    is_text = values.ndim == 1 and len(values) > 0 and isinstance(values[0], str)
    return is_text and not isinstance(next(iter(names)), str)


def as_codes(values: Array, name: str, names: ClassNames) -> Array:
    """The code of each row's name."""
    codes: Array = np.array(list(names))[codes_among(encode(values, name), [*names.values()], name)]
    return codes


def check_one_per_column(labels: list[Label], name: str, width: int, noun: str = "columns") -> None:
    if len(labels) != width:
        template = (
            "{labels!s} lists {:,} classes but {} has {:,} {}; list the class of each column, in "
            "order."
        )
        raise ValueError(say(template, len(labels), name, width, noun))


def column_classes(
    classes: list[Label],
    labels: list[Label] | None,
    n_columns: int,
    name: str,
    pos_label: Label | None = None,
    remedy: str = NAME_THE_COLUMNS,
) -> list[Label]:
    """The class that each column of a score matrix stands for, given the sorted true classes.

    `remedy` tells the caller what to do if the truth lacks one of the classes.
    """
    if labels is not None:
        check_one_per_column(labels, name, n_columns)
        return labels
    if len(classes) == 1 and n_columns == 2:
        if pos_label is not None and pos_label not in classes:
            check_comparable(classes, [pos_label], ("y_true", "pos_label"))
            return sorted([*classes, pos_label])
        classes = standard_pair(classes) or classes
    if len(classes) != n_columns:
        raise ValueError(
            say(
                "y_true has {:,} classes ({}) but {} has {:,} columns; give one column per class, "
                "and if some class is absent from y_true, {}.",
                *(len(classes), listing(classes), name, n_columns, remedy),
            )
        )
    return classes
