"""Boxes that look like a mistake, and all that COCO's rules leave out in silence."""

from collections.abc import Iterable, Iterator

import numpy as np

from .._core.box_criteria import Criterion
from .._inputs.boxes import Boxes, Scenes, as_xyxy, has_negative_size, other_format_advice
from .._inputs.errors import listing
from .._inputs.labels import distinct, encode
from .._inputs.pairing import NAMES
from .._inputs.ragged import owners
from .._typing import Array

# Fewer boxes than this may fit another format by chance.
_FEWEST_TO_TELL, _FEWEST_AT_THE_EDGE = 12, 3
_MOST_LOOKED_AT = 20_000


def doubts_about_format(scenes: Scenes) -> Iterator[str]:
    """The warnings that an option or a conversion settles."""
    for name, boxes in zip(NAMES, scenes):
        if not len(boxes.xywh):
            continue
        some = boxes.xywh[:: len(boxes.xywh) // _MOST_LOOKED_AT + 1]
        if _lie_in_unit_square(some, boxes) and _lie_in_unit_square(boxes.xywh, boxes):
            yield (
                f"The coordinates of all {len(boxes.xywh):,} boxes of {name} lie in [0, 1], and "
                "are read as pixels. If they are shares of the image, multiply them by its size."
            )
        if other := _other_format(some, boxes):
            yield (
                f"The boxes of {name} are read as {boxes.box_format!r}, but look like {other!r}: "
                f"{_EVIDENCE[boxes.box_format, other]}. If they are, pass box_format={other!r} for "
                "dicts, or convert them."
            )


# By the declared format and the one that the boxes look like, what gives them away.
_EVIDENCE = {
    ("xywh", "xyxy"): "in every one the last two numbers exceed the first two",
    ("cxcywh", "xyxy"): "in every one the last two numbers exceed the first two",
    ("xywh", "cxcywh"): "none begins before half its size, and some begin just there",
    ("cxcywh", "xywh"): "many reach far beyond the top or the left of the image",
}


def _as_given(xywh: Array, boxes: Boxes) -> Array:
    if boxes.box_format == "cxcywh":
        return np.hstack([xywh[:, :2] + xywh[:, 2:] / 2, xywh[:, 2:]])
    return as_xyxy(xywh) if boxes.box_format == "xyxy" else xywh


def _lie_in_unit_square(xywh: Array, boxes: Boxes) -> bool:
    given = _as_given(xywh, boxes)
    return bool(given.min() >= 0 and 0 < given.max() <= 1)


def _other_format(xywh: Array, boxes: Boxes) -> str | None:
    """The format that the boxes look like, if it is not the declared one."""
    if boxes.box_format == "xyxy":  # sizes read as corners turn negative, which has its own warning
        return None
    start, size = np.split(_as_given(xywh, boxes), 2, axis=1)
    if (size > start).all() and len(distinct(start[(start > 0).all(1)].sum(1))) >= _FEWEST_TO_TELL:
        return "xyxy"
    if len(xywh) < _FEWEST_TO_TELL:
        return None
    if boxes.box_format == "cxcywh":
        return "xywh" if (start < size / 4).any(1).mean() > 0.05 else None
    gaps = start - size / 2
    is_at_the_edge = (abs(gaps) < size / 1000).any(1)
    is_inside = (gaps > -size / 1000).all()
    if is_inside and len(distinct(size[is_at_the_edge, 0])) >= _FEWEST_AT_THE_EDGE:
        return "cxcywh"
    return None


def dropped_in_silence(
    scenes: Scenes, codes: tuple[Array, Array], n_classes: int, criteria: Iterable[Criterion]
) -> Iterator[str]:
    """The warnings about boxes that COCO's rules leave out, or count though none can be found.

    `codes` are those of each side's classes, with `n_classes` for any unknown one.
    """
    true, found = scenes
    if n_unknown := np.count_nonzero(is_unknown := codes[1] == n_classes):
        unknown = listing(encode(found.labels[is_unknown], "y_pred").classes)
        yield (
            f"Left out: {n_unknown:,} of the detections, whose classes ({unknown}) are unknown to "
            "y_true. Check that both number the classes alike; if these are classes too, list them "
            "all in labels=."
        )
    if n_negative := np.count_nonzero(has_negative_size(found.xywh)):
        yield (
            f"Of negative width or height: {n_negative:,} of the detections, which can match "
            f"nothing; correct them{other_format_advice(found)}."
        )
    if n_flat := np.count_nonzero((true.xywh[:, 2:] == 0).any(1) & ~true.is_crowd):
        yield (
            f"Without width or height: {n_flat:,} of the true boxes, which count and can never be "
            "found; if they are padding, remove them."
        )
    if n_flagged := np.count_nonzero(true.is_flagged & ~true.is_crowd):
        yield (
            f"Marked 'ignore': {n_flagged:,} of the true boxes, which count all the same, as in "
            "pycocotools; to excuse them, set 'iscrowd'."
        )
    caps = [criterion.cap for criterion in criteria if not criterion.is_cap_meant]
    if caps and true.lengths.max() > (cap := min(caps)):
        cells = (owners(true.lengths) * (n_classes + 1) + codes[0])[~true.is_crowd]
        sizes = np.unique(cells, return_counts=True)[1]
        if n_beyond := int(np.maximum(sizes - cap, 0).sum()):
            yield (
                f"Beyond reach: {n_beyond:,} of the true boxes, since an image has up to "
                f"{sizes.max():,} of one class and only its best {cap:,} detections count; raise "
                f"the cap, as in box_ap(max_detections={2 * sizes.max()})."
            )
