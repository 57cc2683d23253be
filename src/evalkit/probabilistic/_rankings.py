"""A formula of one ranking as a metric of any scores, averaged over classes or labels."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from .._core.arithmetic import ratio
from .._core.finish import UNIT, StepInfluence, TypedPlan, fill_undefined, mean_over_rows
from .._core.parts.score_parts import BinaryParts, IndicatorParts
from .._core.score_rows import AnyScoreRows, BinaryRows
from .._core.sorted_counts import SortedCounts
from .._core.sums import Sums, Term, split_undefined
from .._inputs.errors import listing
from .._inputs.options import check_choice
from .._typing import Array, Label, Numbers

AreaAverage: TypeAlias = Literal["micro", "macro", "samples", "weighted", None]

BOTH_CLASSES = "both positives and negatives"


class RankFormula(NamedTuple):
    """A formula of one ranking. It gives `fill` where y_true lacks what it `needs`.

    `without_positives` is the mean weighted by the columns' positives, where there are none at all.
    """

    title: str
    formula: Callable[[SortedCounts], Numbers]
    fill: float
    needs: str
    influence: StepInfluence | None = None
    without_positives: float = math.nan


class _Columns(NamedTuple):
    classes: Sequence[Label]
    counts: list[SortedCounts]


# One ranking, the sum of the formula over each record's ranking, or a ranking for each column.
Rankings = SortedCounts | Sums | _Columns


def ranking_plan(ranking: RankFormula, average: AreaAverage) -> TypedPlan[AnyScoreRows, Rankings]:
    """A formula's plan for two classes, or for each class or label against the rest."""
    check_choice("average", average, get_args(AreaAverage))

    def reduce(given: AnyScoreRows) -> Rankings:
        rows = given.ranked()
        if isinstance(rows, BinaryRows):
            return rows.sorted_counts()
        if average == "micro":
            return rows.pooled_counts()
        if average == "samples":
            return rows.sum_over_rankings(lambda counts: split_undefined(ranking.formula(counts)))
        return _Columns(rows.classes, rows.column_counts())

    def message(where: str) -> str:
        return f"{ranking.title} needs {ranking.needs} in y_true; it is {ranking.fill:g}{where}."

    def finish(summary: Rankings) -> Numbers:
        if isinstance(summary, SortedCounts):
            return fill_undefined(ranking.formula(summary), ranking.fill, lambda: message(""))
        if isinstance(summary, Sums):
            mean = mean_over_rows(summary, ranking.fill, lambda: message(" for some records"))
            _, _, undefined = np.asarray(summary.total)
            return np.where(math.isnan(ranking.fill) & (undefined > 0), math.nan, mean)
        raw: Array = np.array([ranking.formula(counts) for counts in summary.counts])

        def undefined_classes() -> str:
            lacking = [c for c, own in zip(summary.classes, raw) if np.isnan(own).any()]
            has_positives = any(np.any(counts.positive) for counts in summary.counts)
            if average == "weighted" and not has_positives and ranking.without_positives == 0:
                return f"{message(' for every label')} Their weighted mean is 0."
            return message(f" for {listing(lacking)}")

        values = fill_undefined(raw, ranking.fill, undefined_classes)
        if average is None:
            return values
        if average != "weighted":
            plain_mean: Numbers = values.mean(axis=0)
            return plain_mean
        support: Array = np.array([counts.positive for counts in summary.counts])
        weighted, whole = np.where(support > 0, values, 0) * support, support.sum(axis=0)
        return np.where(whole > 0, ratio(weighted.sum(axis=0), whole), ranking.without_positives)

    def strict(summary: Rankings) -> Numbers:
        return ranking.formula(summary) if isinstance(summary, SortedCounts) else finish(summary)

    def influence(given: AnyScoreRows) -> Term | None:
        if ranking.influence is None:
            return None
        if isinstance(parts := given.ranked(), BinaryParts):
            slopes = parts.by_row(ranking.influence)
        elif isinstance(parts, IndicatorParts) and average == "macro":
            slopes = parts.by_row(ranking.influence) / len(parts.classes)
        else:
            return None
        return lambda block: slopes[..., block]

    return TypedPlan(
        reduce,
        finish,
        UNIT,
        strict,
        in_batches="scores",
        influence=influence,
        step_influence=ranking.influence,
    )
