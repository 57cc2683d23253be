"""Parts of rows of scores: each group is sorted once, and each resample only counts again."""

from collections.abc import Callable

import numpy as np

from ..._base import blocks
from ..._base.typing import Array, Numbers
from ..._inputs.labels import starts_run
from ..arithmetic import along_lines, line_dots, sum_by
from ..finish import StepInfluence
from ..score_rows import BinaryRows, ClassRows, Forecasts, IndicatorRows
from ..sorted_counts import SortedCounts, Steps, Stretch
from ..sorting import order_of
from .bundles import Draw, order_within_lines

_LABELS_AT_ONCE = 8  # each holds a few numbers for every row


class Ranks:
    """The step of its line's ranking at which each row stands, highest score first.

    Tied scores share a step. So does a run of negatives, within which no formula sees an order.
    """

    def __init__(self, scores: Array, is_positive: Array) -> None:
        if len(scores) == 1:
            order, keys = (own[None, ::-1] for own in order_of(scores[0]))
            order = order.copy()
        else:
            keys = scores.take(order := order_within_lines(scores, is_falling=True))
        labels, starts_step = is_positive.take(order), starts_run(keys)
        holds_positive = labels
        if not starts_step.all():
            tie = starts_step.cumsum().reshape(order.shape)
            has_one = np.zeros(order.size + 1, bool)
            has_one[tie[labels]] = True
            holds_positive = has_one[tie]
        starts_step[:, 1:] &= holds_positive[:, 1:] | holds_positive[:, :-1]
        step = starts_step.astype(np.intp)  # which then adds up without a cast
        step[:, 0] = 0
        self._n_steps = int(step.cumsum(-1, out=step)[:, -1].max()) + 1
        step += labels * self._n_steps
        self._slot = np.empty(order.shape, np.intp)  # the negatives' steps, then the positives'
        self._slot.reshape(-1)[order] = step

    def counts(self, weights: Array) -> SortedCounts:
        """The weight of either class at each step."""
        negative, positive = np.split(sum_by(self._slot, weights, 2 * self._n_steps), 2, -1)
        return SortedCounts([Stretch(np.empty(0), positive, negative)])

    def cells(self) -> tuple[Array, int]:
        """Number the rows alike that no formula tells apart, and say how many numbers there are."""
        return self._slot, 2 * self._n_steps

    def outranked(self, weights: Array) -> Array:
        """For each row, the weight of the other class that ranks above it, with half of a tie."""
        return self.by_row(Steps.outranked, weights)

    def by_row(self, of_steps: StepInfluence, weights: Array) -> Array:
        """Give each row what a formula gives the negatives, or the positives, at its step."""
        _, positive, negative = self.counts(weights).pieces[0]
        table = np.concatenate(of_steps(Steps(positive, negative, 0, 0)), -1)
        return along_lines(table, np.broadcast_to(self._slot, weights.shape))


class BinaryParts(BinaryRows):
    """One score per row."""

    def __init__(self, rows: BinaryRows, draw: Draw) -> None:
        self._rows, self._draw = rows, draw

    def forecasts(self) -> Forecasts:
        return _forecasts(self._rows.forecasts, self._draw)

    def log_odds(self) -> Forecasts:
        return _forecasts(self._rows.log_odds, self._draw)

    def sorted_counts(self) -> SortedCounts:
        draw = self._draw
        return draw.once((self._rows, "counts"), lambda: self.ranks().counts(draw.weights))

    def by_row(self, of_steps: StepInfluence) -> Array:
        """Give each row what a formula gives its class at its step of the ranking."""
        return self.ranks().by_row(of_steps, self._draw.weights)

    def ranks(self) -> Ranks:
        """The ranking of each group."""
        rows, bundle = self._rows, self._draw.bundle
        return bundle.once(
            (rows, "ranks"),
            lambda: Ranks(bundle.gather(rows.scores.values), bundle.gather(rows.is_positive) != 0),
        )


class IndicatorParts(IndicatorRows):
    """One column of scores per label."""

    def __init__(self, rows: IndicatorRows, draw: Draw) -> None:
        self._rows, self._draw, self.classes = rows, draw, rows.classes

    def column_counts(self) -> list[SortedCounts]:
        weights = self._draw.weights
        return self._draw.once(
            (self._rows, "counts"), lambda: [ranks.counts(weights) for ranks in self.column_ranks()]
        )

    def column_ranks(self) -> list[Ranks]:
        """Each label's ranking of each group."""

        def rank() -> list[Ranks]:
            scores, marks = (np.moveaxis(cells, -1, 0).copy() for cells in self._cells())
            return list(map(Ranks, scores, marks))

        return self._draw.bundle.once((self._rows, "ranks"), rank)

    def by_row(self, of_steps: StepInfluence) -> Array:
        """The sum over the labels of what a formula gives each row in that label's ranking."""
        rows, bundle, weights = self._rows, self._draw.bundle, self._draw.weights
        summed = np.zeros(weights.shape)
        if len(bundle.whole.n_rows) > 1:  # groups have been ranked already
            return sum((ranks.by_row(of_steps, weights) for ranks in self.column_ranks()), summed)
        members = bundle.whole.once((rows, "members"), rows.truth.members)

        def of_label(label: int) -> Array:
            is_positive = np.zeros(rows.truth.n_rows, bool)
            is_positive[members[label]] = True
            scores = np.ascontiguousarray(bundle.gather(rows.scores.values[:, label]))
            return Ranks(scores, bundle.gather(is_positive)).by_row(of_steps, weights)

        for some in blocks.slices(len(members), _LABELS_AT_ONCE):
            labels = range(some.start, some.stop)
            for found in blocks.map_items(of_label, labels, weights.size * len(labels)):
                summed += found
        return summed

    def pooled_counts(self) -> SortedCounts:
        ranks = self._draw.bundle.once(
            (self._rows, "pooled ranks"),
            lambda: Ranks(*(cells.reshape(len(cells), -1) for cells in self._cells())),
        )
        return ranks.counts(self._draw.weights.repeat(len(self.classes), -1))

    def rarest(self) -> Array:
        """In each group, the fewest rows that any label has among its positives or negatives."""
        bundle = self._draw.bundle
        n_positive = line_dots(self._marks().swapaxes(1, 2), bundle.counts[:, None])
        fewest: Array = np.minimum(n_positive.min(-1), bundle.sizes() - n_positive.max(-1))
        return fewest

    def _cells(self) -> tuple[Array, Array]:
        return self._rows.scores.values[self._draw.bundle.index], self._marks()

    def _marks(self) -> Array:
        rows, bundle = self._rows, self._draw.bundle
        return bundle.gather(bundle.whole.once((rows, "marks"), lambda: rows.marks(slice(None))))


class ClassParts(ClassRows):
    """One column of scores per class."""

    def __init__(self, rows: ClassRows, draw: Draw) -> None:
        self._rows, self._draw = rows, draw
        self.classes, self.scores = rows.classes, rows.scores

    def ranked(self) -> BinaryParts | IndicatorParts:
        rows = self._rows.ranked()
        if isinstance(rows, BinaryRows):
            return BinaryParts(rows, self._draw)
        return IndicatorParts(rows, self._draw)

    def forecasts(self) -> Forecasts:
        return _forecasts(self._rows.forecasts, self._draw)

    def log_odds(self) -> Forecasts:
        return _forecasts(self._rows.log_odds, self._draw)

    def outranked_by(self, code: int) -> Array:
        """For each row of another class, the weight of this class above it in its own column."""
        columns, no_class = self.ranked(), self._rows.no_class
        assert isinstance(columns, IndicatorParts)
        if code == no_class:
            return np.zeros(self._draw.weights.shape)
        if no_class is not None and code > no_class:
            code -= 1  # the ranked columns leave that one out
        return columns.column_ranks()[code].outranked(self._draw.weights)

    def sum_by_class(self, terms: Numbers) -> Array:
        """The weighted sum of the rows' terms within each true class."""
        codes = self._rows.codes[self._draw.bundle.index]
        return sum_by(codes, terms * self._draw.weights, len(self.classes))


def _forecasts(of_rows: Callable[[], Forecasts], draw: Draw) -> Forecasts:
    probability, happened, _ = draw.bundle.whole.once(of_rows, of_rows)
    return Forecasts(probability[draw.bundle.index], happened[draw.bundle.index], draw.weights)
