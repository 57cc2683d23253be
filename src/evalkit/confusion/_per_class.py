"""Rates that score each class against the rest, and the ways of averaging them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np

from .._base.messages import say
from .._base.typing import Array, Label, LabelList, Numbers
from .._base.warnings import warn
from .._core.arithmetic import ratio
from .._core.counts import ClassCounts, Outcomes
from .._core.finish import (
    ANOTHER_VALUE,
    ClassMean,
    Proportion,
    Rate,
    TypedPlan,
    ZeroDivision,
    as_undefined,
    fill_undefined,
    left_out,
    mean_of_defined,
    mean_over_rows,
    some_of,
    undefined_rows,
    undefined_weight,
)
from .._core.label_rows import AnyLabelRows, MultilabelRows, refuse_single_label
from .._core.sums import Sums, split_undefined, sum_values
from .._inputs.classes import as_label_list, check_pos_label
from .._inputs.errors import listing
from .._inputs.options import check_choice

Average: TypeAlias = Literal["binary", "micro", "macro", "weighted", "samples", None]

RatePlan: TypeAlias = TypedPlan[AnyLabelRows, ClassCounts | Sums]

_AVERAGES = get_args(Average)
_MEANS = ("macro", "weighted", "samples")


def proportion(
    title: str, cells: Callable[[Outcomes], tuple[Numbers, Numbers]], lacking: str
) -> Rate:
    """The rate hits / (hits + misses), where `cells` picks the hits and the misses."""

    def formula(outcomes: Outcomes) -> Numbers:
        hits, misses = cells(outcomes)
        return ratio(hits, hits + misses)

    return Rate(title, formula, lacking, trials=lambda outcomes: sum(cells(outcomes)))


class Averaging:
    """The checked options that every rate shares.

    Under zero_division="auto" a mean leaves out the classes or rows that have no value, but for
    two. One that the model has dodged counts as 0, since leaving it out would reward that. A row
    that is rightly left empty overlaps fully, and counts as 1.
    """

    __slots__ = ("average", "labels", "pos_label", "undefined")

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
        self.undefined = as_undefined(zero_division)

    def plan(self, rate: Rate) -> RatePlan:
        is_proportion = rate.trials is not None and self.average == "binary"
        leaves_out = math.isnan(self.undefined.fill)
        is_separable = self.labels is None and (self.undefined.is_auto or not leaves_out)
        is_counted = leaves_out and self.average in _MEANS
        return TypedPlan(
            partial(self.reduce, rate),
            partial(self.finish, rate),
            rate.bounds,
            partial(self._strict, rate),
            Proportion(partial(self._trials, rate)) if is_proportion else None,
            rate,
            averaged=(partial(self._filled, rate), self.average) if is_separable else None,
            is_per_record=self.average == "samples",
            remark=partial(self._remark, rate) if is_counted else None,
            is_partial=partial(self._is_partial, rate) if is_counted else None,
            skips_rows=self.average == "samples" and math.isnan(self._fill(rate)),
            class_mean=partial(self._class_mean, rate),
        )

    def reduce(self, rate: Rate, rows: AnyLabelRows) -> ClassCounts | Sums:
        """The summary that the rate needs: per class, or per record for average="samples"."""
        if self.average == "samples":
            if not isinstance(rows, MultilabelRows):
                refuse_single_label()
            outcomes = rows.record_outcomes(self.labels)
            values = rate.formula(outcomes)
            terms = split_undefined(values)
            if self.undefined.is_auto and rate.dodged is not None:
                terms[1] += (is_dodged := self._is_dodged(rate, outcomes, values))
                terms[2] -= is_dodged
            return sum_values(terms, rows.weights)
        counts = rows.class_counts()
        return counts if self.average == "binary" else counts.select(self.labels)

    def finish(self, rate: Rate, summary: ClassCounts | Sums, warns: bool = True) -> Numbers:
        """The rate, averaged, with `zero_division` in place of what is undefined."""
        fill, is_auto = self._fill(rate), self.undefined.is_auto

        def message(where: Callable[[], str]) -> Callable[[], str] | None:
            if not (warns and self.undefined.warns):
                return None
            return lambda: say(
                "{} is undefined {}, with no {}, and {}.{}",
                *(rate.title, where(), rate.lacking),
                *("is NaN" if is_auto else "counts as 0", ANOTHER_VALUE),
            )

        if self.average != "binary" and self.pos_label not in (None, 1):
            warn(
                f"pos_label={self.pos_label!r} has no effect with average={self.average!r}; "
                "to score that class alone, use average='binary' or labels=[pos_label]."
            )
        if isinstance(summary, Sums):
            if not is_auto:
                return mean_over_rows(summary, fill, message(lambda: "for some records"))
            mean = mean_over_rows(summary, fill, None)
            return fill_undefined(mean, fill, message(lambda: "for every record"))
        if self.average in ("binary", "micro"):
            where = repr(self.pos_label) if self.average == "binary" else "these labels"
            value = rate.formula(self._one_table(summary))
            return fill_undefined(value, fill, message(lambda: f"for {where}"))
        support = summary.outcomes.support() if self.average == "weighted" else None
        if is_auto and self.average is not None:
            mean = mean_of_defined(self._filled(rate, summary.outcomes), support)
            return fill_undefined(mean, fill, message(lambda: "for every class"))
        raw = rate.formula(summary.outcomes)
        warning = message(lambda: f"for {_undefined_classes(summary, raw)}")
        values = fill_undefined(raw, fill, warning)
        return values if self.average is None else mean_of_defined(values, support)

    def _fill(self, rate: Rate) -> float:
        is_rightly_empty = self.undefined.is_auto and self.average == "samples" and rate.is_overlap
        return 1.0 if is_rightly_empty else self.undefined.fill

    def _is_dodged(self, rate: Rate, outcomes: Outcomes, values: Numbers) -> Array:
        if rate.dodged is None or not self.undefined.is_auto:
            return np.zeros(np.shape(values), bool)
        return np.asarray(np.isnan(values) & (rate.dodged(outcomes) > 0))

    def _filled(self, rate: Rate, outcomes: Outcomes) -> Numbers:
        """The value with which each table enters the average, or NaN if it is left out."""
        values = rate.formula(outcomes)
        if rate.dodged is not None and self.average in _MEANS and np.isnan(values).any():
            values = np.where(self._is_dodged(rate, outcomes, values), 0.0, values)
        return (
            values if math.isnan(fill := self._fill(rate)) else fill_undefined(values, fill, None)
        )

    def _lacks_value(self, rate: Rate, counts: ClassCounts) -> Array:
        """Mark the undefined classes that would have had a say in the mean."""
        marks = np.asarray(np.isnan(rate.formula(counts.outcomes)))
        return marks & (counts.outcomes.support() > 0) if self.average == "weighted" else marks

    def _is_partial(self, rate: Rate, summary: ClassCounts | Sums) -> Numbers:
        if isinstance(summary, Sums):
            return np.asarray((undefined_weight(summary) > 0) & math.isnan(self._fill(rate)))
        return np.asarray(self._lacks_value(rate, summary).any(-1))

    def _class_mean(self, rate: Rate, counts: ClassCounts | Sums) -> ClassMean | None:
        if isinstance(counts, Sums) or self.average not in _MEANS:
            return None
        tp, fp, fn, _ = outcomes = counts.outcomes
        weights = outcomes.support() if self.average == "weighted" else None
        if not (rate.is_overlap or rate.dodged):
            return None if rate.trials is None else ClassMean(rate.trials(outcomes), weights)
        # Few rows lower a class's F-score, but hardly its precision and recall where those are
        # defined. The score is concave in them, so its mean is at most the score of their means.
        p, r = (mean_of_defined(ratio(tp, tp + errors), weights) for errors in (fp, fn))
        of_means = Outcomes(p * r, r * (1 - p), p * (1 - r), p * math.nan)
        return ClassMean(tp + fp + fn, weights, rate.formula(of_means))

    def _remark(self, rate: Rate, summary: ClassCounts | Sums) -> str:
        why = f"no {rate.lacking}"
        if isinstance(summary, Sums):
            rows = undefined_rows(summary)
            if math.isnan(self._fill(rate)):
                return left_out(rate.title, rows, why)
            return rows and f"{rate.title} counts {rows} as 1: they are rightly left empty"
        if not np.count_nonzero(lacks_value := self._lacks_value(rate, summary)):
            return ""
        is_dodged = self._is_dodged(rate, summary.outcomes, rate.formula(summary.outcomes))
        dodged = some_of(summary.classes, is_dodged & lacks_value)
        lines = (
            dodged and f"{rate.title} counts {dodged} as 0 in its mean: {why}",
            left_out(rate.title, some_of(summary.classes, lacks_value & ~is_dodged), why),
        )
        return "\n".join(filter(None, lines))

    def _strict(self, rate: Rate, summary: ClassCounts | Sums) -> Numbers:
        """For groups and resamples: a single undefined rate stays NaN unless a fill was chosen."""
        if self.undefined.warns and self.average in ("binary", "micro"):
            assert isinstance(summary, ClassCounts)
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


def _undefined_classes(counts: ClassCounts, values: Numbers) -> str:
    is_undefined = np.isnan(values).reshape(-1, len(counts.classes)).any(axis=0)
    return listing([counts.classes[at] for at in np.flatnonzero(is_undefined).tolist()])
