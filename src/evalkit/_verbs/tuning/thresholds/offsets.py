"""What to add to each class's score, so that predicting the highest sum serves a metric best.

The metric moves in steps, so it has no gradient and many small peaks. But along one class's offset
the rows go over to that class one by one, and a sort gives every step of that line. The search
climbs line by line. Three classes leave a plane, whose peaks a lattice shows first.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ...._base.typing import Array, Label
from .trials import Lattice, Line, Trials

# Scores nearer to each other than this may differ by rounding alone, so no offset parts them.
_LEAST_GAP = 1e-6
# Offsets start this little apart, so that a tie goes to the earlier column and stays there.
_NUDGE = 1e-9
# How far an offset goes into a wide gap.
_MARGIN = 1.0
# A gain below the first share of the value is rounding. A round that gains less than the second
# share of the whole climb is the last.
_ROUNDING, _NEGLIGIBLE = 1e-12, 1e-3
_MOST_ROUNDS = 20
# A line looks this far beyond the rows that a class has or gets. The next round can go further.
_REACH, _LEAST_ROWS = 4, 400
_SIDE, _N_ZOOMS, _N_NEAR_BEST = 96, 3, 200


class Effort(NamedTuple):
    """A search first tries about `n_first` points, and then ever finer around the `n_kept` best."""

    n_first: int
    n_kept: int
    zoom: int


class Budget(NamedTuple):
    """The effort on a line and on a lattice, and how many of the lattices' peaks are climbed."""

    line: Effort
    lattice: Effort
    n_peaks: int
    tries_corners: bool = False


def budget_for(n_classes: int, n_rows: int, *, is_built_in: bool) -> Budget:
    """A built-in metric scores many tables at once, and a function needs a call for each."""
    if not is_built_in:
        # On few rows, one is worth much, and most points predict as another that is known.
        more = min(max(600 // n_rows, 1), 8)
        return Budget(Effort(32 * more, 4, 2), Effort(150 * more, 24 * more, 2), 2 + more)
    line = Effort(min(max(8192 // n_classes, 16), 2048), 8, 8)
    return Budget(line, Effort(_SIDE**2, 0, 1), min(max(50_000 // n_rows, 2), 12), True)


class Point(NamedTuple):
    """Offsets, and the metric there as a merit: higher is better, and undefined is -inf."""

    merit: float
    offsets: Array


class Landscape(NamedTuple):
    """A metric of some rows, at any offsets within `limit` of 0.

    `scores` has a line for each of the sorted `classes`, and `true` their codes. Of classes that
    tie, the one that is lowest in `precedence` is predicted.
    """

    classes: list[Label]
    scores: Array
    true: Array
    weight: Array
    precedence: Array
    limit: float
    measure: Callable[[Trials], Array]
    budget: Budget

    def best(self) -> Point:
        """The highest point that the search finds."""
        size = len(self.classes)
        shares = np.bincount(self.true, self.weight, size)
        rarity = np.log(shares.max()) - np.log(np.where(shares > 0, shares, shares.max()))
        # With calibrated probabilities the first is best for accuracy, and the last for recall.
        starts = [np.minimum(power * rarity, self.limit / 2) for power in (0, 0.5, 1)]
        climbs = [_Climb(self, start - _NUDGE / size * self.precedence) for start in starts]
        best = max(climbs, key=lambda climb: climb.merit).to_peak()
        if size == 3:
            peaks = {point.merit: point.offsets for point in self._peaks(best.offsets)}
            starts = [peaks[merit] for merit in sorted(peaks, reverse=True)[: self.budget.n_peaks]]
            # A lattice may miss where two classes get next to no rows, as precision likes them to.
            starts += list(np.eye(3) * self.limit / 2) if self.budget.tries_corners else []
            for start in starts:
                found = _Climb(self, start).to_peak()
                best = found if is_gain(found.merit, best.merit) else best
        return best

    def _peaks(self, offsets: Array) -> Iterator[Point]:
        """The local peaks of a lattice over all the rows' ties, and of finer ones near its best."""
        leads = self.scores[0] - self.scores[1:]
        centre = offsets[1:] - offsets[0]
        finite = [np.append(own[abs(own) < self.limit], at) for own, at in zip(leads, centre)]
        low = np.array([own.min() for own in finite]) - _MARGIN
        high = np.array([own.max() for own in finite]) + _MARGIN
        for _ in range(_N_ZOOMS):
            step = (high - low).max() / (_SIDE - 1)
            # Off any round number, and off the diagonal, where rows may tie.
            corner = (low + high - step * _SIDE) / 2 + step * np.array([1 / math.pi, 1 / math.e])
            lattice = Lattice(self.classes, leads, self.true, self.weight, corner, step, _SIDE)
            merits = self.explore(lattice.at, (_SIDE, _SIDE), self.budget.lattice)
            places = corner + step * np.indices(merits.shape).reshape(2, -1).T
            for at in np.flatnonzero(_are_peaks(merits)):
                yield Point(merits.item(at), np.append(0, places[at]).clip(-self.limit, self.limit))
            ranked = np.argsort(-merits, None, kind="stable")
            near = places[ranked[: min(_N_NEAR_BEST, self.budget.lattice.n_first // 8)]]
            most = step * _SIDE / 4
            low = np.maximum(near.min(0) - step, near[0] - most)
            high = np.minimum(near.max(0) + step, near[0] + most)

    def explore(
        self,
        trials_at: Callable[[Array], Trials],
        shape: tuple[int, ...],
        effort: Effort,
        *also: int,
    ) -> Array:
        """The merit of each point of a grid, or -inf for one that was passed over."""
        merits, is_seen = np.full(shape, -math.inf), np.zeros(shape, bool)
        stride = math.ceil((merits.size / effort.n_first) ** (1 / len(shape)))
        is_next = np.zeros(shape, bool)
        is_next[(slice(None, None, stride),) * len(shape)] = True
        is_next.put([-1, *also], True)
        while True:
            if len(points := np.flatnonzero(is_next & ~is_seen)):
                merits.put(points, self.measure(trials_at(points)))
                is_seen.put(points, True)
            if stride == 1:
                return merits
            radius, stride = stride - 1, math.ceil(stride / effort.zoom)
            seen = np.flatnonzero(is_seen)
            kept = seen[np.argsort(-merits.take(seen), kind="stable")[: effort.n_kept]]
            radius = max(radius - radius % stride, stride)
            for point in zip(*np.unravel_index(kept, shape)):
                around = (
                    slice(max(at - radius, at % stride), at + radius + 1, stride) for at in point
                )
                is_next[tuple(around)] = True


def _are_peaks(merits: Array) -> Array:
    padded, (height, width) = np.pad(merits, 1, constant_values=-math.inf), merits.shape
    shifts = itertools.product(range(3), repeat=2)
    around = np.max([padded[i : i + height, j : j + width] for i, j in shifts], 0)
    marks: Array = (merits == around) & (merits > -math.inf)
    return marks


def is_gain(merit: float, before: float) -> bool:
    """Whether one merit is above another by more than rounding."""
    return merit > before and not math.isclose(merit, before, rel_tol=_ROUNDING)


class _Climb:
    """Offsets, with each row's predicted class and that class's sum."""

    def __init__(self, landscape: Landscape, offsets: Array) -> None:
        self._landscape, self._offsets = landscape, offsets.copy()
        self._predicted, self._highest = _winners(landscape.scores, offsets)
        self._support = np.bincount(landscape.true, minlength=len(offsets))
        no_rows = np.zeros(0, np.intp)
        here = self._line(0, no_rows).at(np.zeros(1, np.intp))
        self.merit = float(landscape.measure(here)[0])

    def to_peak(self) -> Point:
        """Move each class in turn, until a round of them gains next to nothing."""
        size, n_idle, merits = len(self._offsets), 0, [self.merit]
        for turn in range(_MOST_ROUNDS * size):
            self._move(turn % size)
            n_idle = 0 if is_gain(self.merit, merits[-1]) else n_idle + 1
            merits.append(self.merit)
            if n_idle >= size:
                break
            # Not with three classes, whose rounds cost little and whose peak is meant to be exact.
            may_stop = turn >= size > 3 and merits[0] > -math.inf
            if may_stop and self.merit - merits[-1 - size] < _NEGLIGIBLE * (self.merit - merits[0]):
                break
        return Point(self.merit, self._offsets)

    def _line(self, code: int, order: Array) -> Line:
        own = self._landscape
        return Line(own.classes, own.true, own.weight, self._predicted, code, order)

    def _move(self, code: int) -> None:
        """Put one class's offset at the best place on its line.

        Of equal places it takes the middle one, which leaves the other classes most room to move.
        """
        landscape, offsets, own = self._landscape, self._offsets, self._landscape.scores[code]
        held, offset = np.flatnonzero(self._predicted == code), offsets[code]
        offsets[code] = -math.inf
        self._predicted[held], self._highest[held] = _winners(landscape.scores[:, held], offsets)
        needed = self._highest - own
        n_rows = _REACH * max(len(held), self._support[code]) + _LEAST_ROWS
        order, edges = _lowest(needed, n_rows, landscape.limit)
        if len(cuts := np.flatnonzero(np.diff(edges) > _LEAST_GAP)):
            line, now = (
                self._line(code, order),
                min(int(cuts.searchsorted(len(held))), len(cuts) - 1),
            )
            trials_at = partial(_at_cuts, line, cuts)
            merits = landscape.explore(trials_at, cuts.shape, landscape.budget.line, now)
            if not is_gain(self.merit, best := float(merits.max())):
                tied = np.flatnonzero(np.isclose(merits, best, _ROUNDING, 0))
                cut = cuts[tied[len(tied) // 2]]
                low, high = edges[cut : cut + 2]
                margin = min(_MARGIN, (high - low) / 2)
                self.merit, offset = best, min(max(offset, low + margin), high - margin)
        offsets[code], won = offset, np.flatnonzero(needed < offset)
        self._predicted[won], self._highest[won] = code, own[won] + offset


def _at_cuts(line: Line, cuts: Array, points: Array) -> Trials:
    return line.at(cuts[points])


def _winners(scores: Array, offsets: Array) -> tuple[Array, Array]:
    sums = scores + offsets[:, None]
    return sums.argmax(0), sums.max(0)


def _lowest(needed: Array, n_rows: int, limit: float) -> tuple[Array, Array]:
    """The first rows to go over, with their ties. Between edges i and i + 1, i of them have."""
    last = limit
    if n_rows < len(needed):
        last = min(np.partition(needed, n_rows)[n_rows] + _LEAST_GAP, limit)
    is_near = needed <= last
    order = np.flatnonzero(is_near)
    order = order[needed[order].argsort()]
    beyond = np.where(is_near, limit, needed).min()
    return order, np.concatenate([[-limit], needed[order], [beyond]]).clip(-limit, limit)
