"""Precision and recall of matched boxes, under each weighting of the images in each group."""

from typing import NamedTuple

import numpy as np

from ..._base.typing import Array
from ..._inputs.labels import Coded, positions
from ..._inputs.weights import UNWEIGHTED
from ..arithmetic import line_dots, line_totals, ratio, sum_by
from ..box_criteria import Criterion, is_within
from ..box_matching import BoxMatches, Detections, Truths
from ..sums import Sums
from .bundles import Bundle, Draw, Partition, Width

_N_POINTS = 101
_SLACK = 1e-9  # for the rounding in sums of weights
_HUNDREDTHS = np.arange(_N_POINTS) / (_N_POINTS - 1)
# COCO's are np.linspace's, of which some lie just above their hundredth and so exclude it.
_RECALL_POINTS = _HUNDREDTHS + np.where(np.linspace(0, 1, _N_POINTS) > _HUNDREDTHS, _SLACK, -_SLACK)


def _points_reached(recall: Array) -> Array:
    """`_RECALL_POINTS.searchsorted(recall)`, in half the time."""
    nearest: Array = (recall * (_N_POINTS - 1) + 0.5).astype(np.intp)
    nearest += recall > _RECALL_POINTS.take(nearest)
    return nearest


class _Lines(NamedTuple):
    """Rankings of about equal length side by side, with only the detections that touch a truth.

    `is_hit` and `is_counted` lead with an axis of thresholds.
    """

    ranking: Array
    entries: Array
    is_detection: Array
    is_hit: Array
    is_counted: Array


class _Rankings(NamedTuple):
    """The detections that touch no truth count only as a weight before the next one that does.

    `runs` has, in turn, where such others begin and where that next one stands.
    """

    is_other: Array
    runs: Array
    lines: list[_Lines]


class BoxParts:
    """A ranking is one class in one group. Both metrics give the sums over a group's classes."""

    def __init__(self, matches: BoxMatches, draw: Draw) -> None:
        self._matches, self._draw, self._key = matches, draw, id(matches.detections)
        self._n_rankings = len(draw.bundle.index) * len(matches.classes)
        self._detections, self._truths = draw.bundle.once(
            self._key, lambda: _in_bundle(matches, draw.bundle)
        )

    def average_recall(self, criterion: Criterion) -> Sums:
        """The share of the truths that is found, as a mean over the thresholds."""
        found = self._draw.bundle.once((self._key, "hits"), self._with_hits)
        n_hits = np.bitwise_count(found.hits & self._mask(criterion)) * (found.rank < criterion.cap)
        weights = self._draw.weights_at(found.image) * n_hits / len(criterion.thresholds)
        n_true = self._weigh_truths(criterion)
        return self._over_classes(
            ratio(sum_by(found.code, weights, self._n_rankings), n_true), criterion
        )

    def average_precision(self, criterion: Criterion) -> Sums:
        """At 101 levels of recall, the best precision from there on, as a mean over all of them."""
        draw, n_true = self._draw, self._weigh_truths(criterion)
        rankings = draw.bundle.once((self._key, criterion), lambda: self._rankings(criterion))
        of_all = draw.once((self._key, "weights"), lambda: draw.weights_at(self._detections.image))
        weights = of_all.take(rankings.runs[1::2], 1)
        before = np.add.reduceat(of_all * rankings.is_other, rankings.runs, 1)[:, ::2]
        divisor = np.where(n_true > 0, n_true, 1)
        values = np.zeros(n_true.shape)
        for lines in rankings.lines:
            own = weights.take(lines.entries, 1)[:, None]
            n_hits = (own * lines.is_hit).cumsum(-1)
            n_counted = own * lines.is_counted
            n_counted += (before.take(lines.entries, 1) * lines.is_detection)[:, None]
            precision = n_hits / np.maximum(n_counted.cumsum(-1), np.finfo(float).tiny)
            best = np.maximum.accumulate(precision[..., ::-1], -1)[..., ::-1]
            reached = _points_reached(n_hits / divisor[:, None, lines.ranking, None])
            newly_reached = np.diff(reached, prepend=0)
            values[:, lines.ranking] = line_dots(best, newly_reached).mean(1) / _N_POINTS
        return self._over_classes(np.where(n_true > 0, values, np.nan), criterion)

    def _bits(self, criterion: Criterion) -> Array:
        places = [self._matches.conditions.index(own) for own in criterion.conditions()]
        return np.uint64(1) << np.array(places, np.uint64)

    def _mask(self, criterion: Criterion) -> np.uint64:
        return np.uint64(self._bits(criterion).sum())

    def _with_hits(self) -> Detections:
        at = np.flatnonzero(self._detections.hits != 0)
        return Detections(*(column[at] for column in self._detections))

    def _weigh_truths(self, criterion: Criterion) -> Array:
        def weigh() -> Array:
            place, ranking, area = self._truths
            weights = self._draw.weights_at(place) * is_within(area, criterion.area)
            return sum_by(ranking, weights, self._n_rankings)

        return self._draw.once((self._key, criterion.area), weigh)

    def _over_classes(self, values: Array, criterion: Criterion) -> Sums:
        values = values.reshape(*self._draw.weight.shape, len(self._matches.classes))
        if criterion.labels is not None:
            at = np.array(positions(criterion.labels, self._matches.classes))
            values = values[..., at[at >= 0]]
        return Sums(line_totals(~np.isnan(values)), line_totals(np.nan_to_num(values)))

    def _rankings(self, criterion: Criterion) -> _Rankings:
        _, ranking, rank, area, hits, excuses = self._detections
        mask, is_inside = self._mask(criterion), is_within(area, criterion.area)
        # One that is outside the range of areas counts only where it is a hit.
        is_ranked = rank < criterion.cap
        touches = is_ranked & ((hits & mask != 0) | (is_inside & (excuses & mask != 0)))
        kept = np.flatnonzero(touches)
        firsts = ranking.searchsorted(np.arange(self._n_rankings))
        starts = np.maximum(firsts[ranking[kept]], np.append(0, kept + 1)[:-1])

        bits, lines = self._bits(criterion)[:, None, None], []
        hits, counted = hits[kept], np.where(is_inside[kept], ~excuses[kept], hits[kept])
        keys = Coded([*range(self._n_rankings)], ranking[kept])
        by_ranking = Partition(len(kept), UNWEIGHTED, keys)
        for members in by_ranking.split(Width(), 1):
            index, is_detection = (own := by_ranking.bundle(members)).index, own.counts > 0
            marks = ((column[index] & bits != 0) & is_detection for column in (hits, counted))
            lines.append(_Lines(members, index, is_detection, *marks))
        return _Rankings(
            is_ranked & is_inside & ~touches, np.stack([starts, kept], 1).ravel(), lines
        )


def _in_bundle(matches: BoxMatches, bundle: Bundle) -> tuple[Detections, Truths]:
    """The detections and the truths in a bundle's images.

    Each `image` becomes a position in the flattened bundle, and each `code` a ranking's number.
    """
    detections, truths = matches.detections, matches.truths
    if bundle.is_every_row:
        return detections, truths
    is_row = bundle.counts.ravel() > 0
    place_of = np.full(matches.n_images, -1)
    place_of[bundle.index.ravel()[is_row]] = np.flatnonzero(is_row)

    def moved(image: Array, code: Array, *others: Array) -> list[Array]:
        place = place_of[image]
        at = np.flatnonzero(place >= 0)
        ranking = place[at] // bundle.index.shape[1] * len(matches.classes) + code[at]
        order = ranking.argsort(kind="stable")
        return [place[at[order]], ranking[order], *(column[at[order]] for column in others)]

    return Detections(*moved(*detections)), Truths(*moved(*truths))
