"""--labels, --pos-label and --ignore-label, read in the type of the true labels."""

import re
from typing import NamedTuple

import numpy as np

from .._base.messages import AmbiguousInputError
from .._base.typing import Array, Label
from .._inputs.class_names import ClassNames, code_of
from .._inputs.classes import PADDING, holds_padding
from .._inputs.column_names import classes_of_columns
from .._inputs.errors import listing
from .._inputs.labels import distinct
from .._inputs.spellings import PLAIN_INTEGER
from .columns import Column
from .inputs import Inputs
from .label_cells import as_label, split_list
from .options import TableOptions

_NAMED_CODE = re.compile(rf"({PLAIN_INTEGER.pattern})\s*=\s*(.+)")


class ClassOptions(NamedTuple):
    """The three options, and the names of the classes if --labels gave those by their codes."""

    labels: list[Label] | None
    pos_label: Label | None
    ignore_label: Label | None
    names: ClassNames | None = None

    def declared(self) -> dict[str, object]:
        """As `evaluate` takes them."""
        labels = self.names or self.labels
        return {"labels": labels, "pos_label": self.pos_label, "ignore_label": self.ignore_label}

    def order_of(self, columns: list[Label]) -> list[int] | None:
        """Where the columns that `evaluate` expects are among these, if they are not in place."""
        expected = sorted(self.names) if self.names else self.labels or columns
        return None if columns == expected else list(map(columns.index, expected))


def names_of_codes(options: TableOptions) -> ClassNames | None:
    """Those of --labels 0=O,1=B-PER."""
    found = [own for own in map(_NAMED_CODE.fullmatch, split_list(options.labels)) if own]
    if not found or len(found) < len(split_list(options.labels)):
        return None
    names: ClassNames = {int(own[1]): own[2] for own in found}
    if len(names) < len(found):
        raise ValueError("--labels names a code twice; keep one name for each.")
    return names


def classes_as_typed(options: TableOptions) -> ClassOptions:
    """For cells that hold lists, whose items stay text."""
    labels: list[Label] = [*split_list(options.labels)]
    return ClassOptions(labels or None, options.pos_label, options.ignore_label)


def label_examples(true: Array) -> Array:
    """What `as_label` needs: every class if they are words, or one number to show the type."""
    if isinstance(true.item(0), str):
        return np.array(list(dict.fromkeys(true.tolist())), object)
    return true.ravel()[:1]


def read_classes(
    inputs: Inputs, options: TableOptions, true: Array, examples: Array, *, has_class_columns: bool
) -> ClassOptions:
    """For cells that hold one value. Without --labels, the columns' names may give the classes."""
    listed = split_list(options.labels)
    # Where the truth is text, "1=yes" may be a class as it stands.
    named = None if isinstance(true.item(0), str) else names_of_codes(options)
    if named and true.ndim == 2:
        raise ValueError(
            "--labels names codes, but the truth has a column for each class; list just the names, "
            "in the order of those columns."
        )
    listed = list(map(str, named)) if named else listed
    if true.ndim == 2 and options.task in ("binary", "multiclass"):  # one-hot rows
        if len(inputs.truth) > 1:
            listed = listed or [column.name for column in inputs.truth]
        examples = np.array(listed, object) if listed else examples

    def optional(text: str | None, flag: str) -> Label | None:
        return None if text is None else as_label(str(code_of(text, named)), examples, flag)

    labels = [as_label(text, examples, "--labels") for text in listed] or None
    if labels and isinstance(labels[0], str) and len(set(labels)) < len(labels):
        labels = [*listed]  # such as a and A, of which the truth has one
    pos_label = optional(options.pos_label, "--pos-label")
    ignored = optional(options.ignore_label, "--ignore-label")
    classes = ClassOptions(labels, pos_label, ignored, named)
    if labels is not None or not (has_class_columns and true.ndim == 1):
        return classes
    names = [column.name for column in inputs.predicted]
    seen = sorted(dict.fromkeys(_without(true, _left_out(true, classes)).tolist()))
    if seen and (labels := classes_of_columns(names, seen)) is None:
        raise AmbiguousInputError(
            f"The columns {listing(names)} are not named after the classes {listing(seen)}; list "
            "the class of each, in their order, in --labels"
            f"{', or name padding in --ignore-label' * (len(seen) > len(names))}."
        )
    return classes._replace(labels=labels)


def refuse_third_class(column: Column, true: Array, examples: Array, classes: ClassOptions) -> None:
    """One column of scores is for two classes, so the rarest of more is likely a stray row."""
    kept = _without(true, ignored := _left_out(true, classes))
    if true.dtype == object:
        has_third = len(set(examples.tolist()) - {ignored}) > 2
    else:
        has_third = bool(kept.size and ((kept != kept.min()) & (kept != kept.max())).any())
    if not has_third:
        return
    found, counts = np.unique(kept, return_counts=True)
    common = listing(found[np.sort(counts.argsort(kind="stable")[-2:])].tolist())
    column.refuse(
        int((true == found[counts.argmin()]).argmax()),
        f"a third class beside {common} for one column of scores",
        "correct it, give --pred a column for each class, or name padding in --ignore-label",
    )


def _left_out(true: Array, classes: ClassOptions) -> Label | None:
    """The truth of the rows that `evaluate` will not score."""
    is_named = PADDING in [classes.pos_label, *(classes.labels or ())]
    if classes.ignore_label is not None or is_named or true.dtype.kind != "i":
        return classes.ignore_label
    return PADDING if true.min() == PADDING and holds_padding(distinct(true).tolist()) else None


def _without(true: Array, ignored: Label | None) -> Array:
    return true if ignored is None else true[true != ignored]
