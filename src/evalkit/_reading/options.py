"""What was declared about the data: by the caller, or by a front end that knows what it holds.

This is the one owner of the options. Each verb takes them as `**options`, and gets its signature
and its docstring from here.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypedDict, Unpack, get_args

import numpy as np

from .._base.caching import cached_property
from .._base.messages import AmbiguousInputError, say
from .._base.typing import BoxFormat, Data, InputKind, Label, MetricOptions, ScoredTies, TaskName
from .._inputs.class_names import ClassNames, class_names_of, code_of
from .._inputs.classes import as_label_list, is_named, standard_pair
from .._inputs.containers import as_array, is_sparse
from .._inputs.errors import ONLY_FOR_GRADES, ONLY_FOR_SOME_VERBS, ArgumentError, is_missing
from .._inputs.indicators import holds_collections
from .._inputs.item_cells import check_item_sep
from .._inputs.options import as_real, check_choice, check_flag
from .._inputs.tags import Scheme
from .class_set import ClassSet

# What a row is called in each task whose rows hold many cases.
COMPOSITE_ROWS: dict[TaskName | None, str] = {
    "segmentation": "image",
    "tokens": "sequence",
    "detection": "image",
}
_TASKS, _INPUTS = (*get_args(TaskName), None), (*get_args(InputKind), None)
_SCHEMES = (*get_args(Scheme), None)
_TIES, _BOX_FORMATS = get_args(ScoredTies), get_args(BoxFormat)


class DeclaredForAll(TypedDict, total=False):
    """The options that hold for all the models of a call."""

    task: TaskName | None
    input: InputKind | None
    pos_label: Label | None
    labels: Data
    ignore_label: Label | None
    ties: ScoredTies
    item_sep: str | None
    class_axis: int | None
    shift: bool | None
    scheme: Scheme | None
    box_format: BoxFormat


class DeclaredByModel(DeclaredForAll, total=False):
    """The options of a verb that lets each model have a threshold of its own."""

    threshold: float | Mapping[Any, float] | None


class Declared(DeclaredForAll, total=False):
    """The options that say what the data means, and the words in which every verb explains them.

    task : str, optional
        "binary", "multiclass", "multilabel", "regression" or "ranking", and where masks and boxes
        are taken, "segmentation", "tokens" or "detection". Needed only where the metrics and the
        data leave it open; the error then says so. With the first two, a matrix as the truth is
        one-hot. With the last three, a row is a whole image or sequence. "graded" is for grades
        without a truth.
    input : {"label", "proba", "score", "logit"}, optional
        What the predictions hold: labels, probabilities, scores on any scale, or logits, which go
        through the sigmoid or, with a column for each class, the softmax. By default their values
        tell, and they are never taken for logits.
    threshold : float, optional
        A score at or above it predicts the positive class. For logits it is a probability. By
        default 0.5, if the scores are probabilities or logits.
    pos_label : label, optional
        The positive class of binary data. Not needed for 0/1, -1/+1 or booleans.
    labels : array-like or dict, optional
        Every class, in the order of the predictions' columns or of the rating scale. By default,
        columns that are named after the classes are read by name, and others in sorted order. A
        dict from code to name, such as a model's ``config.id2label``, also has the names shown.
    ignore_label : label, optional
        Rows with this truth are left out, with their weights and groups. It is never a class, and
        predicting it is a miss. Among class codes it is -100 by default, unless `labels` lists
        that. In ranked lists it is the padding, such as -1, and is taken out of both sides.
    ties : {"average", "first", "trec"}, default "average"
        For the scores of queries, whether a value is the mean over all orders of tied ones, or they
        keep their order. In dicts of item to score, "trec" orders them as trec_eval does.
    item_sep : str, optional
        The character between the items or labels, where each row's are one text such as "a b c". A
        space stands for any run of whitespace. An empty or missing text has none.
    class_axis : int, optional
        The axis of the predictions that has the classes of masks or tokens, where 0 is that of the
        rows. By default it is the one that the truth lacks.
    scheme : {"IOB2", "IOBES", "BILOU"}, optional
        Count only the entities that are well formed in this scheme of tags. By default the rules
        are conlleval's, by which an "I-PER" that continues nothing begins an entity.
    shift : bool, optional
        For sequences, whether the prediction at place t is of the label at t + 1, as a causal
        language model's is. The first label and the last prediction are then not scored. It
        implies the task "tokens". Perplexity needs it said, and for other metrics it is False.
    box_format : {"xyxy", "xywh", "cxcywh"}, default "xyxy"
        Whether a box in a dict is two corners, a corner and a size, or its centre and a size.
    """

    threshold: float | None


# What a verb refuses, and why, if it takes no such data.
WITHOUT_LISTS = {"item_sep": "it is for predictions that are lists, which this does not take"}
WITHOUT_QUERIES = {"ties": "it orders the rows of a query, and this takes no queries"}
WITHOUT_QUERIES |= WITHOUT_LISTS
WITHOUT_MASKS = {"class_axis": f"it is for masks and sequences, {ONLY_FOR_SOME_VERBS}"}
WITHOUT_MASKS |= dict.fromkeys(["shift", "scheme"], f"it is for sequences, {ONLY_FOR_SOME_VERBS}")
WITHOUT_BOXES = {"box_format": f"it is for boxes, {ONLY_FOR_SOME_VERBS}"}


class Source(NamedTuple):
    """What a front end knows of its predictions, for which callers have no option."""

    classes: list[Label] | None = None  # the model's, in the order of its columns
    is_classifier: bool = False
    has_one_label: bool | None = None  # in each row, so a matrix of truth is one-hot; or several
    has_scores: bool = False  # even where they are whole numbers
    scores_greater_class: bool = False  # one column rises with it, whichever class is positive
    may_round: bool = False  # fractions that no threshold settles are a regressor's ratings
    assumes_positive: bool = False  # the greater class serves where either gives the same value


NO_SOURCE = Source()


@dataclass(frozen=True)
class Options:
    """Checked options. None leaves a question to the data."""

    task: TaskName | None = None
    input: InputKind | None = None
    threshold: float | None = None
    pos_label: Label | None = None
    labels: list[Label] | None = None
    ignore_label: Label | None = None
    source: Source = NO_SOURCE
    ties: ScoredTies = "average"
    class_axis: int | None = None
    box_format: BoxFormat = "xyxy"
    item_sep: str | None = None
    shift: bool | None = None
    scheme: Scheme | None = None
    # Of an accumulator or a scorer that release 0.1 stored, which goes on reading as it began.
    has_first_rules: bool = False
    class_names: ClassNames | None = None  # where `labels` came as a dict

    def refuse(self, doubts: Iterable[str]) -> tuple[str, ...]:
        """Raise for the first doubt. Under the first rules, return them all as warnings."""
        if not self.has_first_rules:
            for doubt in doubts:
                raise AmbiguousInputError(doubt)
        return tuple(doubts)

    def declared(self) -> MetricOptions:
        """The caller's options by name, from which `as_options` makes these again."""
        declared = {name: getattr(self, name) for name in DECLARED}
        return declared | {"labels": self.class_names} if self.class_names else declared

    def name_of(self, label: Label | None) -> Label | None:
        """A class as it is shown."""
        return label if label is None else (self.class_names or {}).get(label, label)

    def chosen(self) -> MetricOptions:
        """Those of the caller's options that are not at their defaults."""
        return {name: own for name, own in self.declared().items() if own != DECLARED[name]}

    def in_terms_of(self, y_true: Data) -> "Options":
        """With the names as the classes, if the truth has those: what is fitted predicts them."""
        names = self.class_names
        if not names or is_sparse(y_true) or holds_collections(y_true):
            return self
        if not is_named(as_array(y_true, "y_true").squeeze(), names):
            return self
        pos_label, ignored = map(self.name_of, (self.pos_label, self.ignore_label))
        own: MetricOptions = {"pos_label": pos_label, "ignore_label": ignored}
        if pos_label is None and (pair := standard_pair(list(names))) and len(names) == 2:
            own["pos_label"] = names[pair[1]]
        return replace(self, labels=[*names.values()], class_names=None, **own)

    def of_values(self) -> "Options":
        """These options for a metric of numbers, to which what is said of classes is nothing."""
        of_classes: MetricOptions = dict.fromkeys(["input", "threshold", "pos_label", "labels"])
        return replace(self, task="regression", source=NO_SOURCE, class_names=None, **of_classes)

    @cached_property
    def listed_classes(self) -> list[Label] | None:
        """`labels` without the ignored label, which may name a column but is never a class."""
        if self.labels is None or self.ignore_label is None:
            return self.labels
        return [label for label in self.labels if label != self.ignore_label]

    @cached_property
    def known_classes(self) -> ClassSet | None:
        """Every class, where `labels` or the model tells them."""
        known = self.listed_classes or self.source.classes
        return None if known is None else ClassSet(sorted(known))

    @cached_property
    def has_scores(self) -> bool:
        """Whether the predictions were declared to be scores of some kind."""
        is_declared = self.input is not None and self.input != "label"
        return is_declared or self.threshold is not None or self.source.has_scores

    @cached_property
    def is_composite(self) -> bool:
        """Whether each row was declared to hold many cases."""
        return self.task in COMPOSITE_ROWS

    @cached_property
    def has_one_label(self) -> bool:
        """Whether each row was declared to have one label."""
        return self.task in ("binary", "multiclass") or bool(self.source.has_one_label)


NO_OPTIONS = Options()
# The fields that callers set, with their defaults.
DECLARED: MetricOptions = {
    name: default for name, default in vars(NO_OPTIONS).items() if name in Declared.__annotations__
}


def as_options(
    *, source: Source = NO_SOURCE, takes_composite: bool = False, **declared: Unpack[Declared]
) -> Options:
    """Check the options, each by itself and against each other."""
    if not declared and source is NO_SOURCE:
        return NO_OPTIONS
    given = Options(source=source, **declared)
    task, class_axis, threshold = given.task, given.class_axis, given.threshold
    names = class_names_of(given.labels)
    pos_label, ignore_label = code_of(given.pos_label, names), code_of(given.ignore_label, names)
    check_choice("task", task, _TASKS)
    check_choice("input", given.input, _INPUTS)
    check_choice("ties", given.ties, _TIES)
    check_choice("box_format", given.box_format, _BOX_FORMATS)
    check_choice("scheme", given.scheme, _SCHEMES)
    check_item_sep(given.item_sep)
    if task == "graded" and not takes_composite:
        raise ValueError(say("{task:graded} is for {}.", ONLY_FOR_GRADES))
    if task in COMPOSITE_ROWS and not takes_composite:
        remedy = ""
        if task != "detection":
            remedy = "; flatten the elements to one a row, and leave it out"
        raise ValueError(
            say(
                "With {task} a row is a whole {}, {}{}.",
                COMPOSITE_ROWS[task],
                ONLY_FOR_SOME_VERBS,
                remedy,
                task=task,
            )
        )
    if class_axis is not None:
        if isinstance(class_axis, bool) or not isinstance(class_axis, (int, np.integer)):
            raise ArgumentError(f"class_axis must be the number of an axis, not {class_axis!r}.")
        class_axis = int(class_axis)
    if threshold is not None:
        threshold = _as_threshold(threshold, given.input)
    if isinstance(pos_label, np.generic):
        pos_label = pos_label.item()
    listed = None if given.labels is None else as_label_list(given.labels, fractions=True)
    if ignore_label is not None:
        ignore_label = _as_ignored(ignore_label, pos_label, listed)
    checked: MetricOptions = {"threshold": threshold, "pos_label": pos_label, "labels": listed}
    checked |= {"ignore_label": ignore_label, "class_axis": class_axis, "class_names": names}
    if given.shift is not None:
        check_flag("shift", given.shift)
        checked["shift"] = bool(given.shift)
    return Options(**vars(given) | checked)


def _as_threshold(threshold: float, kind: InputKind | None) -> float:
    if hasattr(threshold, "threshold"):
        raise ArgumentError(
            f"threshold is a {type(threshold).__name__}; pass its .threshold, or for several, "
            "pass its .predict(scores) as the predictions."
        )
    is_whole = type(threshold) is int or isinstance(threshold, np.integer)  # a float could round it
    threshold = int(threshold) if is_whole else as_real("threshold", threshold)
    if kind == "logit" and threshold == 0:
        raise AmbiguousInputError(
            say(
                "With {input:logit}, {threshold!s} is a probability, so 0 makes every row "
                "positive; for a logit of 0 pass {threshold}, or use {input:score}.",
                threshold=0.5,
            )
        )
    if kind == "label":
        raise ValueError(
            say("{threshold!s} has no meaning with {input:label}; leave out one of them.")
        )
    if kind in ("proba", "logit") and np.isfinite(float(threshold)) and not 0 <= threshold <= 1:
        raise ValueError(
            say(
                "{threshold!s} is {}, but with {input} it is a probability; pass one from 0 to 1, "
                "or use {input:score}.",
                threshold,
                input=kind,
            )
        )
    return threshold


def _as_ignored(given: Data, pos_label: Label | None, labels: list[Label] | None) -> Label:
    if isinstance(given, (list, tuple, set, frozenset, dict)) or np.ndim(given):
        raise ArgumentError(f"ignore_label must be one label, not {given!r:.60}.")
    ignored: Label = given.item() if hasattr(given, "item") else given
    if is_missing(ignored):
        raise ValueError(
            say(
                "{ignore_label!s} is {!r}, which equals nothing; fill the missing truths with a "
                "value such as -100, and ignore that.",
                ignored,
            )
        )
    if pos_label is not None and ignored == pos_label:
        raise ValueError(
            say("{ignore_label!s} and {pos_label!s} are both {!r}; change one of them.", ignored)
        )
    if labels == [ignored]:
        raise ValueError(say("{labels!s} holds only the ignored label; list the classes."))
    return ignored
