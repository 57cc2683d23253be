"""The reading of the data: all that `interpret` settles."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeVar, dataclass_transform

from .._base.caching import cached_property
from .._base.messages import say
from .._base.typing import Label, MetricOptions, TaskName
from .._core.finish import ColumnNames, Plan
from .._inputs.numbers import is_real
from .._registry import Metric, options_of
from .demands import Demands
from .options import Options

# What the predictions are. A regressor's are "value", and ranked lists "ranking".
Prediction = Literal["label", "proba", "score", "logit", "value", "ranking", "boxes", "grade"]

# How they become labels: as they are, by a threshold, by the highest score, or by rounding.
Rule = Literal["given", "threshold", "highest", "nearest"]

_AVERAGE_NOTES = {"multi_class": "one-vs-rest", "average": "macro average"}

_Kind = TypeVar("_Kind")


class ScoreClasses(NamedTuple):
    """Which class the scores speak of, for one metric or for the rule that gives labels.

    `columns` is None for one column, and for several whose classes are not all known yet. With
    `is_reversed`, the one column rises with the negative class.
    """

    columns: list[Label] | None = None
    positive: Label | None = None
    is_reversed: bool = False


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def _frozen_for_mypy(kind: type[_Kind]) -> type[_Kind]:
    """Freezing so many fields at run time would cost a small call a twentieth of its time."""
    return dataclass(kind)


@_frozen_for_mypy
class Problem:
    """What the data means for one set of metrics.

    `rule` and `threshold` are None unless some metric reads labels, or the threshold itself.
    Where more rows may come, what they could overturn is left open: see `is_settled`.
    """

    options: Options
    demands: Demands
    task: TaskName
    prediction: Prediction
    width: int = 0  # the number of predicted columns, or 0 for one value a row
    has_lists: bool = False  # multilabel data as each row's list of labels
    classes: list[Label] | None = None  # the two of binary data, or the ratings to round to
    scores: ScoreClasses = field(default_factory=ScoreClasses)
    own_scores: dict[str, ScoreClasses] = field(default_factory=dict)  # by a metric's own options
    rule: Rule | None = None
    threshold: float | None = None
    scale: list[Label] | None = None  # the whole scale of ratings, where it is declared
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    is_settled: bool = True  # False while later rows could turn the rows into lists or amounts
    of_elements: "Problem | None" = None  # of masks or sequences, as rows with one label each
    channels: list[Label] | None = None  # of masks, if each is scored by itself
    of_channel: "Problem | None" = None  # of any one of those, as binary masks
    may_be_one_image: bool = False  # whose lines would then not be independent rows
    columns: ColumnNames = field(default_factory=ColumnNames)  # of a regression
    is_of_batch: bool = False  # a regression, or graded rows, to which more may come
    has_soft_truth: bool = False  # a share of each class in a row, and so no one label

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The metrics by their keys: those that were named, or else the task's default set."""
        return self.demands.metrics

    @cached_property
    def pos_label(self) -> Label | None:
        """The positive class of binary data, where it has one."""
        if self.of_elements is not None:
            return None if self.channels else self.of_elements.pos_label
        return self.scores.positive if self.task == "binary" else None

    @cached_property
    def has_one_label(self) -> bool:
        return self.task in ("binary", "multiclass") and not self.has_soft_truth

    def scores_of(self, key: str | None) -> ScoreClasses:
        """Which class the scores speak of for the metric with this key, or else for the rule."""
        return self.scores if key is None else self.own_scores.get(key, self.scores)

    def all_classes(self, seen: Iterable[Label]) -> list[Label]:
        """The classes seen and those only declared, in the order of `labels` or else sorted."""
        listed, classes = self.options.listed_classes or [], {*(self.classes or ()), *seen}
        if self.has_one_label:
            classes.update(self.scores.columns or ())
            classes.discard(self.options.ignore_label)
        elif listed:  # in other tasks, `labels` selects among the classes
            return listed
        return [*listed, *sorted(classes.difference(listed))]

    def choices(self) -> list[Label]:
        """What the rule chooses between: each column's class, or below and from the threshold."""
        if self.rule == "highest":
            assert self.scores.columns is not None
            return self.scores.columns
        positive = self.scores.positive
        assert positive is not None
        assert self.classes is not None
        others = [label for label in self.classes if label != positive]
        negative = others[0] if others else _stand_in_for_negative(positive)
        return [positive, negative] if self.scores.is_reversed else [negative, positive]

    def plan(self, metric: Metric) -> tuple[Plan, str]:
        """A built-in metric's plan on this data, and a note on any average chosen for it."""
        assert metric._plan is not None
        if (own := self.of_elements) is not None:
            return (replace(own, task="multilabel") if self.channels else own).plan(metric)
        supplied = {k: v for k, v in self._supplied(metric).items() if k not in metric._options}
        if not supplied:
            return metric._plan, ""
        if supplied.keys() <= _AVERAGE_NOTES.keys():
            return _averaged_plan(metric, *supplied.items())
        return _noted_plan(metric, supplied)

    def _supplied(self, metric: Metric) -> MetricOptions:
        """The options that the data supplies, where a metric's own leave them open."""
        if self.task in ("regression", "ranking", "detection"):
            return {}
        if metric._record.reads == "masks":
            if self.task == "binary":
                return {"pos_label": self.pos_label}
            return {"average": "macro"} if metric._options.get("pos_label") is None else {}
        record, supplied = metric._record, MetricOptions()
        defaults = options_of(record)
        if self.task == "binary":
            is_default = type(self.pos_label) is int and self.pos_label == defaults.get("pos_label")
            if scores_one_class(metric) and self.pos_label is not None and not is_default:
                supplied["pos_label"] = self.pos_label
        elif defaults.get("average") == "binary":
            supplied["average"] = "macro"
        elif "multi_class" in defaults and self.task == "multiclass":
            supplied |= {"multi_class": "ovr", "average": "macro"}
        if record.takes_threshold and self.options.threshold is not None:
            supplied["threshold"] = self.options.threshold
        listed = self.options.listed_classes
        if metric._is_ordinal:
            listed = self.scale or listed
        if record.needs == "label" and "labels" in defaults and listed is not None:
            supplied["labels"] = listed
        return supplied


def _noted_plan(metric: Metric, supplied: MetricOptions) -> tuple[Plan, str]:
    note = ", ".join(text for option, text in _AVERAGE_NOTES.items() if option in supplied)
    return metric._choice.plan(supplied), note


@functools.lru_cache(maxsize=256)
def _averaged_plan(metric: Metric, *supplied: tuple[str, str]) -> tuple[Plan, str]:
    """The usual case, in which making the plan anew would be much of a small call's time."""
    return _noted_plan(metric, dict(supplied))


def _stand_in_for_negative(positive: Label) -> Label:
    """A label that differs from `positive` and sorts beside it, where every row is positive."""
    if isinstance(positive, str):
        return f"not {positive}"
    if is_real(positive):
        return 1 if positive == 0 else 0
    raise ValueError(
        say(
            "Every row is {!r}, so nothing names the class below the threshold; list both classes "
            "in {labels}.",
            positive,
        )
    )


def scores_one_class(metric: Metric) -> bool:
    """Whether a built-in metric of labels scores the positive class alone."""
    if metric._plan is None:
        return False
    return bool(
        metric._options.get("average", options_of(metric._record).get("average")) == "binary"
    )
