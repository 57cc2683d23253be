"""Rates that score each class against the rest, and the ways of averaging them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from .._core.arithmetic import ratio
from .._core.counts import ClassCounts, Outcomes
from .._core.finish import UNIT, Bounds, TypedPlan, fill_undefined, mean_of_defined, mean_over_rows
from .._core.label_rows import AnyLabelRows, MultilabelRows, refuse_single_label
from .._core.sums import Sums, split_undefined, sum_values
from .._inputs.classes import as_label_list, check_pos_label
from .._inputs.errors import ArgumentError, listing
from .._inputs.options import check_choice
from .._typing import Label, LabelList, Numbers
from .._warnings import warn

Average: TypeAlias = Literal["binary", "micro", "macro", "weighted", "samples", None]

# The value of 0 / 0: 0, 1 or NaN. "warn" is 0 with a warning.
ZeroDivision: TypeAlias = Literal["warn"] | float

RatePlan: TypeAlias = TypedPlan[AnyLabelRows, ClassCounts | Sums]

_AVERAGES = get_args(Average)


class Rate(NamedTuple):
    """A formula of one class's outcomes, with what messages and intervals need to know of it.

    `lacking` completes "undefined with no ...". `trials` is the denominator of a proportion.
    """

    title: str
    formula: Callable[[Outcomes], Numbers]
    lacking: str
    bounds: Bounds = UNIT
    trials: Callable[[Outcomes], Numbers] | None = None


def proportion(
    title: str, cells: Callable[[Outcomes], tuple[Numbers, Numbers]], lacking: str
) -> Rate:
    """The rate hits / (hits + misses), where `cells` picks the hits and the misses."""

    def formula(outcomes: Outcomes) -> Numbers:
        hits, misses = cells(outcomes)
        return ratio(hits, hits + misses)

    return Rate(title, formula, lacking, trials=lambda outcomes: sum(cells(outcomes)))


class Averaging:
    """The checked options that every rate shares."""

    __slots__ = ("average", "fill", "labels", "pos_label", "warns")

    def __init__(
        self,
        labels: LabelList | None,
        pos_label: Label | None,
        average: Average,
        zero_division: ZeroDivision,
    ) -> None:
        check_choice("average", average, _AVERAGES)
        self.average, self.pos_label = average, pos_label
        self.labels = None if labels is None else as_label_list(labels, repeats=True)
        self.warns = isinstance(zero_division, str) and zero_division == "warn"
        self.fill = 0.0 if self.warns else _as_fill(zero_division)

    def plan(self, rate: Rate) -> RatePlan:
        """The plan of one rate under these options."""
        is_proportion = rate.trials is not None and self.average == "binary"
        # Whether the value follows from each class's own, with no class left out.
        is_separable = self.labels is None and not math.isnan(self.fill)
        return TypedPlan(
            partial(self.reduce, rate),
            partial(self.finish, rate),
            rate.bounds,
            partial(self._strict, rate),
            partial(self._trials, rate) if is_proportion else None,
            averaged=(partial(self._filled, rate), self.average) if is_separable else None,
            is_per_record=self.average == "samples",
        )

    def reduce(self, rate: Rate, rows: AnyLabelRows) -> ClassCounts | Sums:
        """The summary that the rate needs: per class, or per record for average="samples"."""
        if self.average == "samples":
            if not isinstance(rows, MultilabelRows):
                refuse_single_label()
            values = rate.formula(rows.record_outcomes(self.labels))
            return sum_values(split_undefined(values), rows.weights)
        counts = rows.class_counts()
        return counts if self.average == "binary" else counts.select(self.labels)

    def finish(self, rate: Rate, summary: ClassCounts | Sums, warns: bool = True) -> Numbers:
        """The rate, averaged, with `zero_division` in place of what is undefined."""

        def message(where: Callable[[], str]) -> Callable[[], str] | None:
            if not (warns and self.warns):
                return None
            return lambda: (
                f"{rate.title} is undefined {where()}, with no {rate.lacking}, and counts as 0. "
                "Choose another value, or silence this, with zero_division=."
            )

        if self.average != "binary" and self.pos_label not in (None, 1):
            warn(
                f"pos_label={self.pos_label!r} has no effect with average={self.average!r}; "
                "to score that class alone, use average='binary' or labels=[pos_label]."
            )
        if isinstance(summary, Sums):
            return mean_over_rows(summary, self.fill, message(lambda: "for some records"))
        if self.average in ("binary", "micro"):
            where = repr(self.pos_label) if self.average == "binary" else "these labels"
            value = rate.formula(self._one_table(summary))
            return fill_undefined(value, self.fill, message(lambda: f"for {where}"))
        raw = rate.formula(summary.outcomes)
        warning = message(lambda: f"for {_undefined_classes(summary, raw)}")
        values = fill_undefined(raw, self.fill, warning)
        if self.average is None:
            return values
        weighted = self.average == "weighted"
        return mean_of_defined(values, summary.outcomes.support() if weighted else None)

    def _filled(self, rate: Rate, outcomes: Outcomes) -> Numbers:
        return fill_undefined(rate.formula(outcomes), self.fill, None)

    def _strict(self, rate: Rate, summary: ClassCounts | Sums) -> Numbers:
        """For groups and resamples: a single undefined rate stays NaN unless a fill was chosen."""
        if self.warns and self.average in ("binary", "micro") and not isinstance(summary, Sums):
            return rate.formula(self._one_table(summary))
        return self.finish(rate, summary)

    def _trials(self, rate: Rate, counts: ClassCounts | Sums) -> Numbers:
        assert rate.trials is not None
        assert isinstance(counts, ClassCounts)
        return rate.trials(self._one_table(counts))

    def _one_table(self, counts: ClassCounts) -> Outcomes:
        """The outcomes of the positive class, or of all classes pooled."""
        if self.average == "micro":
            return counts.outcomes.pooled()
        if counts.layout != "single":
            raise ValueError(
                "The input is multilabel but average is 'binary'; choose average='micro', "
                "'macro', 'weighted', 'samples' or None."
            )
        if len(counts.classes) > 2:
            raise ValueError(
                f"y_true and y_pred hold {len(counts.classes):,} classes "
                f"({listing(counts.classes)}) but average is 'binary'; choose average='micro', "
                "'macro', 'weighted' or None."
            )
        check_pos_label(self.pos_label, counts.classes)
        return counts.of_class(self.pos_label)


def rate_plan(
    rate: Rate,
    labels: LabelList | None,
    pos_label: Label | None,
    average: Average,
    zero_division: ZeroDivision,
) -> RatePlan:
    """Check the options that every rate shares, and give the plan of one rate under them."""
    return Averaging(labels, pos_label, average, zero_division).plan(rate)


def weighted_support(counts: ClassCounts) -> Numbers:
    """Each class's true rows: integers without weights, else sums of the caller's weights."""
    support = counts.outcomes.support()
    return support if counts.unit == 1 else support * counts.unit


def _as_fill(zero_division: ZeroDivision) -> float:
    if isinstance(zero_division, (int, float, np.number)):
        fill = float(zero_division)
        if fill in (0, 1) or math.isnan(fill):
            return fill
    raise ArgumentError(f"zero_division must be 'warn', 0, 1 or NaN, not {zero_division!r}.")


def _undefined_classes(counts: ClassCounts, values: Numbers) -> str:
    is_undefined = np.isnan(values).reshape(-1, len(counts.classes)).any(axis=0)
    return listing([counts.classes[at] for at in np.flatnonzero(is_undefined).tolist()])
