"""Match detections to true boxes by COCO's rules, under many conditions at once.

Each condition has one bit of an integer, so one pass over the overlapping pairs serves 64.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._base import blocks
from .._base.messages import say
from .._base.progress import advance, progress_bar
from .._base.typing import Array, Label
from .._inputs.boxes import Boxes, areas_of, as_xyxy
from .._inputs.labels import starts_run
from .._inputs.ragged import owners, places
from .box_criteria import (
    MOST_CONDITIONS,
    AreaRange,
    Criterion,
    MatchCondition,
    conditions_of,
    is_within,
)
from .query_order import order_of_codes, ranked_order_of_few

# Where a box has more pairs than this on average, those that lie apart are not looked at.
_PAIRS_WORTH_A_SORT = 64
# The overlaps that are held in memory: this many, or so many for each box if that is more.
_MOST_OVERLAPS, _OVERLAPS_OF_A_BOX = 20_000_000, 100


class Detections(NamedTuple):
    """By class and then falling score. `rank` is the place among those of its class and image.

    Under the conditions in `hits` it found a truth that counts, and under those in `excuses` one
    that does not, such as a crowd.
    """

    image: Array
    code: Array
    rank: Array
    area: Array
    hits: Array
    excuses: Array


class Truths(NamedTuple):
    """The true boxes that are no crowds."""

    image: Array
    code: Array
    area: Array


class BoxMatches(NamedTuple):
    """All that a metric of boxes reads. It holds under any weighting of the images."""

    detections: Detections
    truths: Truths
    classes: list[Label]
    conditions: list[MatchCondition]
    n_images: int

    def of_class(self, label: Label) -> "BoxMatches":
        """The matches of one class, as if there were no other."""
        code = self.classes.index(label)
        own = slice(*self.detections.code.searchsorted([code, code + 1]))
        detections = Detections(*(column[own] for column in self.detections))
        truths = Truths(*(column[self.truths.code == code] for column in self.truths))
        return self._replace(
            detections=detections._replace(code=np.zeros_like(detections.code)),
            truths=truths._replace(code=np.zeros_like(truths.code)),
            classes=[label],
        )


@progress_bar("Matching boxes")
def match(
    true: Boxes,
    found: Boxes,
    codes: tuple[Array, Array],
    classes: list[Label],
    criteria: Sequence[Criterion],
) -> BoxMatches:
    """Match under all the criteria's conditions, of which there are at most 64.

    `codes` has the class of each true box and each detection. Any past the last is left out.
    """
    n_images, n_codes, conditions = len(true.lengths), len(classes) + 1, conditions_of(criteria)
    # Tied scores keep the order of the images, and within one that of the input.
    n_of_class = np.bincount(codes[1], minlength=n_codes)[:-1]
    order = ranked_order_of_few(codes[1], found.scores, n_codes)[: n_of_class.sum()]
    image, code = owners(found.lengths).take(order), owners(n_of_class)

    # A cell is one class in one image.
    by_cell = order_of_codes(image)
    cells = (image * n_codes + code).take(by_cell)
    firsts = np.flatnonzero(starts_run(cells))
    sizes = np.diff(firsts, append=len(cells))
    rank = np.empty(len(cells), np.int64)
    rank[by_cell] = places(sizes)

    true_image = owners(true.lengths)
    true_cells = true_image * n_codes + codes[0]
    true_order = true_cells.argsort(kind="stable")
    true_firsts = np.flatnonzero(starts_run(true_cells[true_order]))
    true_cells = true_cells[true_order[true_firsts]]
    n_truths = np.diff(true_firsts, append=len(true_order))
    # Only a cell with truths has pairs, and in it only the detections within the cap.
    starts, stops = cells.searchsorted(true_cells), cells.searchsorted(true_cells, "right")
    n_paired = np.minimum(stops - starts, min(max(own.cap for own in criteria), len(cells)))
    paired = starts.repeat(n_paired) + places(n_paired)
    pairs = _overlapping_pairs(
        found.xywh.take(order[by_cell[paired]], 0),
        true.xywh.take(true_order, 0),
        true.is_crowd[true_order],
        true_firsts.repeat(n_paired),
        n_truths.repeat(n_paired),
        min(threshold for threshold, _ in conditions),
    )
    hits, excuses = np.zeros((2, len(cells)), np.uint64)
    hits[by_cell[paired]], excuses[by_cell[paired]] = _assign(
        pairs, cells[paired], true.areas[true_order], true.is_crowd[true_order], conditions
    )
    is_counted = ~true.is_crowd & (codes[0] < len(classes))
    truths = Truths(true_image[is_counted], codes[0][is_counted], true.areas[is_counted])
    detections = Detections(image, code, rank, found.areas.take(order), hits, excuses)
    return BoxMatches(detections, truths, classes, conditions, n_images)


class _BoxPairs(NamedTuple):
    """A detection's pairs lie together, in the order of their truths."""

    detection: Array
    truth: Array
    iou: Array


class _Runs(NamedTuple):
    """For each box of one side, so many of the other's from a start, in the `order` given."""

    starts: Array
    sizes: Array
    order: Array | None = None
    is_of_truths: bool = False


def _overlapping_pairs(
    found: Array, true: Array, is_crowd: Array, starts: Array, sizes: Array, lowest: float
) -> _BoxPairs:
    """Each detection against so many truths from its start, a block of pairs at a time."""
    sides = [np.array([*as_xyxy(boxes).T, areas_of(boxes)]) for boxes in (found, true)]
    sets, n_boxes, n_kept = [_Runs(starts, sizes)], len(found) + len(true), 0
    if is_swept := lowest > 0 and sizes.sum() > _PAIRS_WORTH_A_SORT * n_boxes:
        # A cell goes by its first truth. One that no detection has keeps its truths apart.
        true_cells = np.full(len(true), -1)
        firsts = np.flatnonzero(starts_run(starts))
        own = starts[firsts].repeat(sizes[firsts])
        true_cells[own + places(sizes[firsts])] = own
        sweeps = (_sweep(sides, (starts, true_cells), axis) for axis in (0, 1))
        sets = min(sweeps, key=lambda both: sum(runs.sizes.sum() for runs in both))

    most = max(_MOST_OVERLAPS, _OVERLAPS_OF_A_BOX * n_boxes)

    def of_block(block: tuple[_Runs, slice]) -> _BoxPairs:
        nonlocal n_kept
        runs, some = block
        own = owners(runs.sizes[some]) + some.start
        other = runs.starts[own] + places(runs.sizes[some])
        other = other if runs.order is None else runs.order[other]
        detection, truth = (other, own) if runs.is_of_truths else (own, other)
        iou = iou_of(sides[0].take(detection, 1), sides[1].take(truth, 1), is_crowd[truth])
        kept = np.flatnonzero(iou >= lowest)
        if (n_kept := len(kept) + n_kept) > most:
            raise ValueError(
                say(
                    "Over the limit of {:,} pairs of a detection and a true box overlap; remove "
                    "repeated boxes, as by non-maximum suppression, or lower {max_detections}.",
                    most,
                )
            )
        advance(len(own))
        return _BoxPairs(detection[kept], truth[kept], iou[kept])

    n_pairs = sum(int(runs.sizes.sum()) for runs in sets)
    work = [(runs, some) for runs in sets for some in _blocks_of(runs.sizes)]
    with progress_bar("overlaps", n_pairs):
        pairs = _BoxPairs(*map(np.concatenate, zip(*blocks.map_items(of_block, work, n_pairs))))
    if not is_swept:
        return pairs
    order = np.lexsort((pairs.truth, pairs.detection))
    return _BoxPairs(*(column[order] for column in pairs))


def _blocks_of(sizes: Array) -> list[slice]:
    """Consecutive boxes that together have about a block of pairs."""
    cuts = sizes.cumsum().searchsorted(np.arange(blocks.SIZE, sizes.sum(), blocks.SIZE))
    return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(sizes)])]


def _sweep(sides: list[Array], cells: tuple[Array, Array], axis: int) -> list[_Runs]:
    """The pairs of a cell that overlap along one axis, where one box begins within the other."""

    def edges(side: int, corner: int) -> Array:
        # Complex numbers sort by their real part first.
        return np.column_stack([cells[side], sides[side][corner + axis]]).view(complex).ravel()

    sets = []
    for side in (0, 1):
        order = (begins := edges(1 - side, 0)).argsort()
        # Two that begin together are paired once, from the detection's side.
        starts = begins[order].searchsorted(edges(side, 0), "right" if side else "left")
        stops = begins[order].searchsorted(edges(side, 2))
        sets.append(_Runs(starts, np.maximum(stops - starts, 0), order, bool(side)))
    return sets


def iou_of(found: Array, true: Array, is_crowd: Array) -> Array:
    """From two corners and an area. Against a crowd, the union is the detection alone."""
    with np.errstate(all="ignore"):
        width, height = np.minimum(found[2:4], true[2:4]) - np.maximum(found[:2], true[:2])
        shared = width * height
        union = np.where(is_crowd, found[4], found[4] + true[4] - shared)
        return np.where((width > 0) & (height > 0), shared / union, 0.0)


def _bits(marks: Iterable[tuple[Array, int]], size: int) -> Array:
    """For each entry, the union of the masks of the conditions that it meets."""
    bits = np.zeros(size, np.uint64)
    for is_met, mask in marks:
        bits |= is_met * np.uint64(mask)
    return bits


def _assign(
    pairs: _BoxPairs, cells: Array, areas: Array, is_crowd: Array, conditions: list[MatchCondition]
) -> tuple[Array, Array]:
    """The hits and the excuses. Each detection in turn takes the truth that it prefers.

    It prefers one that counts, then the greatest IoU, and then the last. Crowds are never used up.
    """
    of_threshold, of_area = defaultdict[float, int](int), defaultdict[AreaRange, int](int)
    for bit, (threshold, area) in enumerate(conditions):
        of_threshold[threshold] |= 1 << bit
        of_area[area] |= 1 << bit
    in_ranges = ((is_within(areas, area) & ~is_crowd, mask) for area, mask in of_area.items())
    is_counted = _bits(in_ranges, len(areas))
    is_used_up = _bits([(~is_crowd, 2**MOST_CONDITIONS - 1)], len(areas))

    order = np.arange(len(pairs.iou))
    rivals = np.flatnonzero(np.bincount(pairs.detection)[pairs.detection] > 1)
    order[rivals] = rivals[np.lexsort((-rivals, -pairs.iou[rivals], pairs.detection[rivals]))]
    detection, truth, iou = (column[order] for column in pairs)
    reached = _bits(((iou >= threshold, m) for threshold, m in of_threshold.items()), len(iou))

    # A pair is offered first under the conditions in which its truth counts, and later the others.
    offers = np.concatenate([reached & is_counted[truth], reached & ~is_counted[truth]])
    detection, truth = np.tile(detection, 2), np.tile(truth, 2)
    order = np.flatnonzero(offers)
    order = order[detection[order].argsort(kind="stable")]
    # Cells do not affect each other, so each round serves one offer in every cell.
    firsts = np.flatnonzero(starts_run(cells[detection[order]]))
    turn = places(np.diff(firsts, append=len(order)))
    order = order[order_of_codes(turn)]
    detection, truth, offers = detection[order], truth[order], offers[order]

    matched, hits = np.zeros((2, len(cells)), np.uint64)
    taken = np.zeros(len(areas), np.uint64)
    with progress_bar("choices", len(offers)):
        for start, stop in pairwise([0, *np.bincount(turn).cumsum().tolist()]):
            d, t = detection[start:stop], truth[start:stop]
            won = offers[start:stop] & ~(matched[d] | taken[t])
            matched[d] |= won
            hits[d] |= won & is_counted[t]
            taken[t] |= won & is_used_up[t]
            advance(stop - start)
    return hits, matched & ~hits
