"""A formula of one ranking as a metric of any scores, averaged over classes or labels."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from .._base.typing import Array, Label, Numbers
from .._core.arithmetic import ratio
from .._core.finish import (
    UNIT,
    ClassMean,
    StepInfluence,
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
from .._core.parts.score_parts import BinaryParts, IndicatorParts
from .._core.score_rows import AnyScoreRows, BinaryRows
from .._core.sorted_counts import SortedCounts
from .._core.sums import RowTerm, Sums, split_undefined
from .._inputs.errors import listing
from .._inputs.options import check_choice

AreaAverage: TypeAlias = Literal["micro", "macro", "samples", "weighted", None]
_AVERAGES = get_args(AreaAverage)

BOTH_CLASSES = "both positives and negatives"


class RankFormula(NamedTuple):
    """A formula of one ranking. It is undefined where y_true lacks what it `needs`.

    Under zero_division="warn" it then gives `stand_in`, and `without_positives` is the mean
    weighted by the columns' positives, where there are none at all.
    """

    title: str
    formula: Callable[[SortedCounts], Numbers]
    stand_in: float
    needs: str
    influence: StepInfluence | None = None
    without_positives: float = math.nan


class _ColumnRankings(NamedTuple):
    classes: Sequence[Label]
    counts: list[SortedCounts]

    def support(self) -> Array:
        """The weight of each column's positives, on the first axis."""
        return np.array([counts.positive for counts in self.counts])


# One ranking, the sum of the formula over each record's ranking, or a ranking for each column.
Rankings = SortedCounts | Sums | _ColumnRankings


def ranking_plan(
    ranking: RankFormula, average: AreaAverage, zero_division: ZeroDivision
) -> TypedPlan[AnyScoreRows, Rankings]:
    """A formula's plan for two classes, or for each class or label against the rest."""
    check_choice("average", average, _AVERAGES)
    undefined = as_undefined(zero_division, ranking.stand_in)
    fill = undefined.fill

    def reduce(given: AnyScoreRows) -> Rankings:
        rows = given.ranked()
        if isinstance(rows, BinaryRows):
            return rows.sorted_counts()
        if average == "micro":
            return rows.pooled_counts()
        if average == "samples":
            return rows.sum_over_rankings(lambda counts: split_undefined(ranking.formula(counts)))
        return _ColumnRankings(rows.classes, rows.column_counts())

    def message(where: str) -> str:
        value = "NaN" if math.isnan(fill) else f"{fill:g}"
        return f"{ranking.title} needs {ranking.needs} in y_true; it is {value}{where}."

    def of_columns(summary: _ColumnRankings) -> Array:
        return np.array([ranking.formula(counts) for counts in summary.counts])

    def finish(summary: Rankings) -> Numbers:
        if isinstance(summary, SortedCounts):
            value = ranking.formula(summary)
        elif isinstance(summary, Sums):
            value = mean_over_rows(summary, fill, None)
        else:
            value = fill_undefined(of_columns(summary), fill, None)
            if average is not None:
                support = summary.support().T if average == "weighted" else None
                value = np.transpose(mean_of_defined(value.T, support))
        where = " for some classes" if isinstance(summary, _ColumnRankings) and not average else ""
        return fill_undefined(value, fill, (lambda: message(where)) if undefined.warns else None)

    def finish_with_stand_ins(summary: Rankings) -> Numbers:
        """As scikit-learn has it, where a NaN spoils the mean."""
        if isinstance(summary, SortedCounts):
            return finish(summary)
        if isinstance(summary, Sums):
            mean = mean_over_rows(summary, fill, lambda: message(" for some records"))
            return np.where(math.isnan(fill) & (undefined_weight(summary) > 0), math.nan, mean)
        raw = of_columns(summary)

        def undefined_classes() -> str:
            lacking = [c for c, own in zip(summary.classes, raw) if np.isnan(own).any()]
            has_positives = any(np.any(counts.positive) for counts in summary.counts)
            if average == "weighted" and not has_positives and ranking.without_positives == 0:
                return f"{message(' for every label')} Their weighted mean is 0."
            return message(f" for {listing(lacking)}")

        values = fill_undefined(raw, fill, undefined_classes)
        if average is None:
            return values
        if average != "weighted":
            plain_mean: Numbers = values.mean(axis=0)
            return plain_mean
        support = summary.support()
        weighted, whole = np.where(support > 0, values, 0) * support, support.sum(axis=0)
        return np.where(whole > 0, ratio(weighted.sum(axis=0), whole), ranking.without_positives)

    def strict(summary: Rankings) -> Numbers:
        if isinstance(summary, SortedCounts):
            return ranking.formula(summary)
        return finish_with_stand_ins(summary)

    def lacks_value(summary: _ColumnRankings) -> Array:
        """Mark the undefined columns that would have had a say in the mean."""
        return np.isnan(of_columns(summary)) & ((summary.support() > 0) | (average != "weighted"))

    def is_partial(summary: Rankings) -> Numbers:
        if isinstance(summary, Sums):
            return undefined_weight(summary) > 0
        if isinstance(summary, SortedCounts):
            return False
        has_both = all(np.all(counts.positive * counts.negative) for counts in summary.counts)
        return not has_both and np.asarray(lacks_value(summary).any(0))

    def remark(summary: Rankings) -> str:
        if isinstance(summary, SortedCounts):
            return ""
        why = "no positives or no negatives" if ranking.needs == BOTH_CLASSES else "no positives"
        if isinstance(summary, Sums):
            return left_out(ranking.title, undefined_rows(summary), why)
        if all(counts.positive and counts.negative for counts in summary.counts):
            return ""  # only a column without one side can be undefined
        return left_out(ranking.title, some_of(summary.classes, lacks_value(summary)), why)

    def influence(given: AnyScoreRows) -> RowTerm | None:
        if ranking.influence is None:
            return None
        if isinstance(parts := given.ranked(), BinaryParts):
            slopes = parts.by_row(ranking.influence)
        elif isinstance(parts, IndicatorParts) and average == "macro":
            slopes = parts.by_row(ranking.influence) / len(parts.classes)
        else:
            return None
        return lambda block: slopes[..., block]

    def class_mean(summary: Rankings) -> ClassMean | None:
        if not isinstance(summary, _ColumnRankings):
            return None
        support = np.moveaxis(summary.support(), 0, -1)
        return ClassMean(support, support if average == "weighted" else None)

    leaves_out = math.isnan(fill) and not undefined.is_stand_in
    return TypedPlan(
        reduce,
        finish_with_stand_ins if undefined.is_stand_in else finish,
        UNIT,
        strict if undefined.is_stand_in else None,
        in_batches="scores",
        influence=influence,
        step_influence=ranking.influence,
        remark=remark if leaves_out else None,
        is_partial=is_partial if leaves_out else None,
        class_mean=class_mean,
    )
