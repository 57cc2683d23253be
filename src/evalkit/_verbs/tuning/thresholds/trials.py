"""The predictions at many offsets of the classes' scores, counted without predicting at each."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...._base.caching import cached_property
from ...._base.typing import Array, Label
from ...._core.arithmetic import per_entry, total
from ...._core.counts import ClassCounts, Outcomes, PairCounts
from ...._core.label_rows import CountedRows
from ...._inputs.labels import encode


class Trials(CountedRows):
    """Some rows as predicted at several offsets: counts with one leading axis, made on demand."""

    def __init__(
        self,
        predictions: Callable[[], Iterator[Array]],
        pairs: Callable[[], PairCounts],
        by_class: Callable[[], ClassCounts],
    ) -> None:
        self.predictions, self._pairs, self._by_class = predictions, pairs, by_class

    def class_counts(self) -> ClassCounts:
        return self._by_class()

    def pair_counts(self) -> PairCounts:
        return self._pairs()


def _class_counts(classes: list[Label], tp: Array, fp: Array, support: Array) -> ClassCounts:
    """Sums in another order may differ by a rounding, which must not make a count negative."""
    fn, tn = np.maximum(support - tp, 0), np.maximum(per_entry(total(support)) - support - fp, 0)
    return ClassCounts(classes, Outcomes(tp, fp, fn, tn), np.full(len(tp), total(support)))


class Line:
    """Rows go over, in `order`, from their `rival` class to the class `code`."""

    def __init__(
        self,
        classes: list[Label],
        true: Array,
        weight: Array,
        rival: Array,
        code: int,
        order: Array,
    ) -> None:
        self._classes, self._true, self._weight = classes, true, weight
        self._rival, self._code, self._order = rival, code, order
        self._moved_weight = weight[order]

    def at(self, cuts: Array) -> Trials:
        """After so many rows have gone over, for each of some ascending numbers."""
        forms = self._predictions, self._pair_counts, self._class_counts
        return Trials(*(partial(form, cuts) for form in forms))  # type: ignore[arg-type]

    def _predictions(self, cuts: Array) -> Iterator[Array]:
        for cut in cuts:
            predicted = self._rival.copy()
            predicted[self._order[:cut]] = self._code
            yield predicted

    def _kinds(self, kind: Array, size: int) -> tuple[Array, Array]:
        """The kind of each row that may go over, and the weight of each kind among the others."""
        weight = self._weight.copy()
        weight[self._order] = 0
        return kind[self._order], np.bincount(kind, weight, size)

    def _stretches(self, cuts: Array, kind: Array, size: int) -> Array:
        """The weight of each kind of row before the first cut, between cuts and after the last."""
        lengths = np.diff(cuts, prepend=0, append=len(kind))
        cells = np.arange(0, len(lengths) * size, size).repeat(lengths) + kind
        return np.bincount(cells, self._moved_weight, len(lengths) * size).reshape(-1, size)

    def _staying(self, cuts: Array, kind: Array, fixed: Array) -> Array:
        """Summed from the far end, so that a class that has lost all its rows has exactly 0."""
        later: Array = self._stretches(cuts, kind, len(fixed))[:0:-1].cumsum(0)[::-1] + fixed
        return later

    @cached_property
    def _outcomes(self) -> tuple[Array, Array, Array, Array]:
        size, true = len(self._classes), self._true
        kinds = self._kinds(self._rival + size * (self._rival != true), 2 * size)
        is_wrong = true[self._order] != self._code
        return *kinds, is_wrong, np.bincount(true, self._weight, size)

    def _class_counts(self, cuts: Array) -> ClassCounts:
        kind, fixed, is_wrong, support = self._outcomes
        counts, size = self._staying(cuts, kind, fixed), len(support)
        counts[:, self._code :: size] += self._stretches(cuts, is_wrong, 2)[:-1].cumsum(0)
        return _class_counts(self._classes, counts[:, :size], counts[:, size:], support)

    @cached_property
    def _cells(self) -> tuple[Array, Array, Array]:
        occupied, kind = encode(self._true * len(self._classes) + self._rival, "cells")
        return np.array(occupied), *self._kinds(kind.astype(np.intp), len(occupied))

    def _pair_counts(self, cuts: Array) -> PairCounts:
        (occupied, kind, fixed), size = self._cells, len(self._classes)
        gone = self._stretches(cuts, self._true[self._order], size)[:-1].cumsum(0)
        cells = np.append(occupied, np.arange(size) * size + self._code)
        weight = np.hstack([self._staying(cuts, kind, fixed), gone])
        return PairCounts(self._classes, cells // size, cells % size, weight)


class Lattice:
    """Three classes, where the second's and the third's offsets lie i and j steps from `corner`.

    `leads` has how far the first class's score is above either's. Each class wins a row where two
    of i, j and j - i lie on its side of the row's own, so two running sums count it everywhere.
    """

    def __init__(
        self,
        classes: list[Label],
        leads: Array,
        true: Array,
        weight: Array,
        corner: Array,
        step: float,
        side: int,
    ) -> None:
        self._classes, self._true, self._weight, self._side = classes, true, weight, side
        i, j = (leads - corner[:, None]) / step
        # The least of each at which the later class wins; j - i is counted from its lowest.
        self._ties = [
            np.ceil(own).clip(0, end).astype(np.intp)
            for own, end in ((i, side), (j, side), (j - i + side - 1, 2 * side - 1))
        ]

    def at(self, points: Array) -> Trials:
        """At some points, numbered as ``side * i + j``."""
        i, j = np.divmod(points, self._side)
        forms = self._predictions, self._pair_counts, self._class_counts
        places = i, j, j - i + self._side - 1
        return Trials(*(partial(form, places) for form in forms))  # type: ignore[arg-type]

    def _predictions(self, places: tuple[Array, ...]) -> Iterator[Array]:
        for place in zip(*places):
            second, third, over_second = (ties <= at for ties, at in zip(self._ties, place))
            yield np.where(third & over_second, 2, second.view(np.uint8))

    def _tables(self, places: tuple[Array, ...]) -> Array:
        """By predicted class, true class and point."""

        def won(axes: tuple[int, int], are_passed: tuple[bool, bool]) -> Array:
            sizes = [self._side * (1 + axis // 2) + 1 for axis in axes]
            ties, at = [self._ties[axis] for axis in axes], [places[axis] for axis in axes]
            for n in (0, 1):
                if not are_passed[n]:
                    ties[n], at[n] = sizes[n] - 1 - ties[n], sizes[n] - 2 - at[n]
            cells = (self._true * sizes[0] + ties[0]) * sizes[1] + ties[1]
            sums = np.bincount(cells, self._weight, 3 * sizes[0] * sizes[1]).reshape(3, *sizes)
            return sums.cumsum(1).cumsum(2)[:, at[0], at[1]]

        return np.array(
            [won((0, 1), (False, False)), won((0, 2), (True, False)), won((1, 2), (True, True))]
        )

    def _pair_counts(self, places: tuple[Array, ...]) -> PairCounts:
        predicted, true = np.divmod(np.arange(9), 3)
        return PairCounts(self._classes, true, predicted, self._tables(places).reshape(9, -1).T)

    def _class_counts(self, places: tuple[Array, ...]) -> ClassCounts:
        tables, is_right = self._tables(places), np.eye(3, dtype=bool)
        fp = (tables * ~is_right[..., None]).sum(1)
        support = np.bincount(self._true, self._weight, 3)
        return _class_counts(self._classes, tables[is_right].T, fp.T, support)
