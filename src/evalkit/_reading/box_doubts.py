"""What to tell of boxes: those that COCO's rules leave out, and those not what they seem."""

from collections.abc import Iterable, Iterator

import numpy as np

from .._base.messages import Advice, say
from .._base.typing import Array, Label
from .._core.box_criteria import AREAS, Criterion
from .._core.box_matching import iou_of
from .._core.finish import some_of
from .._inputs.boxes import Boxes, ImageBoxes, has_negative_size, is_padding, other_format_advice
from .._inputs.errors import listing
from .._inputs.labels import distinct, encode, starts_run
from .._inputs.pairing import NAMES
from .._inputs.ragged import owners, places
from .options import Options

# Four numbers in each format, times its matrix, are the two corners. TensorFlow has "yxyx".
_TO_CORNERS: dict[str, Array] = {
    "xyxy": np.eye(4),
    "xywh": np.kron([[1.0, 1], [0, 1]], np.eye(2)),
    "cxcywh": np.kron([[1, 1], [-0.5, 0.5]], np.eye(2)),
    "yxyx": np.eye(4)[[1, 0, 3, 2]],
}
_FROM_XYWH: dict[str, Array] = {
    "xyxy": _TO_CORNERS["xywh"],
    "xywh": np.eye(4),
    "cxcywh": np.kron([[1, 0], [0.5, 1]], np.eye(2)),
}
_FORMATS, _READINGS = [*_TO_CORNERS], np.array([*_TO_CORNERS.values()])
# Fewer boxes than this may fit another format by chance.
_FEWEST_TO_TELL, _FEWEST_AT_THE_EDGE = 12, 3
_MOST_LOOKED_AT, _MOST_DETECTIONS_TRIED = 20_000, 100
# Another format must reach the second IoU where the declared one misses even the first.
_LEVELS = (0.5, 0.7), (0.9, 0.95)
_MOST_OF_A_SHARE = 1.5  # a box that is not clipped may reach beyond the image

# By the declared format and the one that the boxes look like, what gives them away.
_EVIDENCE = {
    ("xywh", "xyxy"): "in every one the last two numbers exceed the first two",
    ("cxcywh", "xyxy"): "in every one the last two numbers exceed the first two",
    ("xywh", "cxcywh"): "none begins before half its size, and some begin just there",
    ("cxcywh", "xywh"): "many reach far beyond the top or the left of the image",
}
_MORE_THAN_STRAY = 3  # boxes that are wrong in one way
_TRIED_IN_ALL, _TRIED_IN_A_BATCH = 64, 16
_MOST_OF_A_BATCH = 12  # so many boxes that end before they begin tell for the whole data
_IN_PIXELS = {AREAS[size] for size in ("small", "medium", "large")}


def notes_on_boxes(
    images: ImageBoxes, codes: tuple[Array, Array], classes: list[Label]
) -> Iterator[str]:
    """The lines for a report. `codes` place each side's boxes among `classes`, or past them."""
    true, found = images
    is_real, counts = ~is_padding(found.xywh), ~true.is_crowd
    lacks_detection = np.zeros(images.n_rows, bool)
    lacks_detection[owners(true.lengths)[counts]] = True
    n_with_truth = np.count_nonzero(lacks_detection)
    lacks_detection[owners(found.lengths)[is_real]] = False
    if n_images := np.count_nonzero(lacks_detection):
        yield f"No detection: {n_images:,} of {n_with_truth:,} images with a true box"
    lacks_truth = np.bincount(codes[0][counts], minlength=len(classes) + 1) == 0
    if absent := some_of(classes, lacks_truth[:-1]):
        yield f"No true box, so in no mean: {absent}"
    if n_left_out := np.count_nonzero(is_left_out := lacks_truth[codes[1]] & is_real):
        named = listing(encode(found.labels[is_left_out], "y_pred").classes)
        yield (
            f"Left out: {n_left_out:,} of {np.count_nonzero(is_real):,} detections, whose classes "
            f"({named}) have no true box"
        )
    if n_negative := np.count_nonzero(has_negative_size(found.xywh) & is_real):
        yield f"Negative width or height: {n_negative:,} of the detections, which match nothing"
    if n_flat := np.count_nonzero((true.xywh[:, 2:] == 0).any(1) & counts):
        yield f"No width or height: {n_flat:,} of the true boxes, which count as missed"


def beyond_reach(
    images: ImageBoxes, true_codes: Array, n_classes: int, criteria: Iterable[Criterion]
) -> str | None:
    """The warning for an image with more true boxes of a class than detections may count."""
    true = images.true
    caps = [criterion.cap for criterion in criteria if not criterion.is_cap_meant]
    if not caps or true.lengths.max() <= (cap := min(caps)):
        return None
    cells = (owners(true.lengths) * (n_classes + 1) + true_codes)[~true.is_crowd]
    sizes = np.unique(cells, return_counts=True)[1]
    if not (n_beyond := int(np.maximum(sizes - cap, 0).sum())):
        return None
    return (
        f"Beyond reach: {n_beyond:,} of the true boxes, since an image has up to "
        f"{sizes.max():,} of one class and only its best {cap:,} detections count; raise "
        f"the cap, as in box_ap(max_detections={2 * sizes.max()})."
    )


def _as_given(boxes: Boxes, which: Array | slice) -> Array:
    given: Array = boxes.xywh[which] @ _FROM_XYWH[boxes.box_format]
    return given


def _sample(boxes: Boxes) -> Array:
    return _as_given(boxes, slice(None, None, len(boxes.xywh) // _MOST_LOOKED_AT + 1))


def are_shares(boxes: Boxes) -> bool:
    """Whether the coordinates are fractions that lie in [0, 1], or hardly beyond."""
    if not len(boxes.xywh) or max(boxes.xywh[0].tolist()) > _MOST_OF_A_SHARE:
        return False
    given = _sample(boxes)
    reach = abs(given).max(1)
    return bool(reach.max() <= _MOST_OF_A_SHARE and np.median(reach) <= 1 and (given % 1).any())


def are_pixels(boxes: Boxes) -> bool:
    """Whether most boxes reach further than a share of the image can."""
    return bool(len(boxes.xywh) and np.median(_sample(boxes).max(1)) > _MOST_OF_A_SHARE)


def _apparent_format(boxes: Boxes) -> str | None:
    """The format that one side looks like by itself, if not the declared one."""
    if boxes.box_format == "xyxy" or len(boxes.xywh) < _FEWEST_TO_TELL:
        return None
    start, size = np.split(_sample(boxes), 2, axis=1)
    if (size > start).all() and len(distinct(start[(start > 0).all(1)].sum(1))) >= _FEWEST_TO_TELL:
        return "xyxy"
    if boxes.box_format == "cxcywh":
        return "xywh" if (start < size / 4).any(1).mean() > 0.05 else None
    gaps = start - size / 2
    is_at_the_edge = (abs(gaps) < size / 1000).any(1)
    is_inside = (gaps > -size / 1000).all()
    if is_inside and len(distinct(size[is_at_the_edge, 0])) >= _FEWEST_AT_THE_EDGE:
        return "cxcywh"
    return None


def lie_near_origin(boxes: Boxes) -> bool:
    """Whether most are larger than their offset, so that a size passes for the second corner."""
    x, y, width, height = boxes.xywh[:_MOST_LOOKED_AT].T
    return bool(2 * np.count_nonzero((width > x) & (height > y)) > len(x))


def better_format(images: ImageBoxes, n_tried: int, fewest: int) -> tuple[int, str] | None:
    """A side, and a format in which it would match the other far better than it does.

    About `n_tried` true boxes are tried, and `fewest` different ones must tell.
    """
    true, found = images
    tried = np.flatnonzero(found.lengths.repeat(true.lengths))
    if len(tried := tried[:: len(tried) // n_tried + 1]) < fewest:
        return None
    image = owners(true.lengths)[tried]
    sizes = np.minimum(found.lengths[image], _MOST_DETECTIONS_TRIED)
    truth = tried.repeat(sizes)
    detection = (found.lengths.cumsum() - found.lengths)[image].repeat(sizes) + places(sizes)
    is_alike = true.labels[truth] == found.labels[detection]
    if not len(truth := truth[is_alike]):
        return None
    with np.errstate(all="ignore"):
        ious = _ious_by_reading(images, truth, detection[is_alike])
    firsts = np.flatnonzero(starts_run(truth))
    best = np.maximum.reduceat(ious, firsts, axis=1)
    as_declared = best[_FORMATS.index(found.box_format)]
    for loose, tight in _LEVELS:
        counts = (best >= tight).sum(1)
        at = int(counts.argmax())
        if counts[at] <= 3 * np.count_nonzero(as_declared >= loose) or 4 * counts[at] < len(tried):
            continue
        if len(np.unique(true.xywh[truth[firsts[best[at] >= tight]]], axis=0)) >= fewest:
            return int(at < len(_FORMATS)), _FORMATS[at % len(_FORMATS)]
    return None


def _ious_by_reading(images: ImageBoxes, truth: Array, detection: Array) -> Array:
    """The pairs' IoUs with the detections read in each format, and then with the truth so read."""
    n_formats, sides = len(_FORMATS), []
    for boxes, which, first in ((images.found, detection, 0), (images.true, truth, n_formats)):
        side = np.empty((5, 2 * n_formats, len(which)))
        corners = (_as_given(boxes, which) @ _READINGS).transpose(2, 0, 1)
        side[:4] = corners[:, _FORMATS.index(boxes.box_format), None]
        side[:4, first : first + n_formats] = corners
        side[4] = (side[2] - side[0]) * (side[3] - side[1])
        sides.append(side)
    return iou_of(sides[0], sides[1], np.zeros(1, bool))


def check_batch_of_boxes(images: ImageBoxes, options: Options) -> None:
    """Refuse what a batch shows for certain. The rest waits for all the images."""
    if not images.are_files:
        # Sizes that are read as corners soon turn negative, which is sign enough.
        may_differ = images.found.box_format != "xyxy"
        options.refuse(_mistakes(images, False, may_differ))


def doubts_about_boxes(
    images: ImageBoxes, criteria: Iterable[Criterion], options: Options, *, do_match: bool
) -> Iterator[str]:
    """Refuse what is in doubt. The warnings are of boxes that contradict what was declared.

    `do_match` tells that many true boxes are found as they are read, which spares a search.
    COCO's files declare everything by their format, and so keep the values of pycocotools.
    """
    may_differ = not do_match or lie_near_origin(images.true)
    doubts = [*_mistakes(images, True, may_differ), *_sizes_of_shares(images, criteria)]
    yield from doubts if images.are_files else options.refuse(doubts)
    for name, boxes in zip(NAMES, images):
        if not doubts and (apparent := _apparent_format(boxes)):
            advice = say("pass {box_format}, or ", box_format=apparent)
            yield say(
                "The boxes of {} are read as {!r}, but look like {!r}: {}. If they are, {}convert "
                "them.",
                name,
                boxes.box_format,
                apparent,
                _EVIDENCE[boxes.box_format, apparent],
                "" if boxes.is_from_file else advice,
            )


def _mistakes(images: ImageBoxes, is_complete: bool, may_differ: bool) -> Iterator[str]:
    yield from _padding(images)
    fewest = 1 if is_complete else _MORE_THAN_STRAY
    for name, own, other in zip(NAMES, images, images[::-1]):
        if len(own.xywh) >= fewest and are_shares(own) and are_pixels(other):
            yield (
                f"The coordinates of the {len(own.xywh):,} boxes of {name} lie in [0, 1], and "
                "those of the other side are pixels; multiply them by each image's width and "
                "height."
            )
    yield from _other_format(images, is_complete, may_differ)
    if n_flagged := np.count_nonzero(images.true.is_flagged & ~images.true.is_crowd):
        yield (
            f"y_true marks {n_flagged:,} of its boxes with 'ignore', which COCO's rules do not "
            "read, so they would count; to excuse them, set 'iscrowd', and otherwise remove the "
            "mark."
        )


def _padding(images: ImageBoxes) -> Iterator[str]:
    true, found = images
    if images.are_files:  # which are never padded, and do hold the odd box of no size
        return
    if (marks := is_padding(true.xywh) & ~true.is_crowd).any():
        yield _of_padding(NAMES[0], marks, true.lengths, "could never be found")
    if np.count_nonzero(marks := is_padding(found.xywh)) > 1 and not marks.all():
        # Below every real detection, or in a class that is not scored, padding changes nothing.
        is_counted = marks & (found.scores > found.scores[~marks].min())
        is_counted[is_counted] = np.isin(found.labels[is_counted], true.labels)
        if np.count_nonzero(is_counted) > 1:
            yield _of_padding(NAMES[1], is_counted, found.lengths, "would be false alarms")


def _of_padding(name: str, marks: Array, lengths: Array, effect: str) -> str:
    return (
        f"{name} has what looks like padding in {np.count_nonzero(marks):,} of its boxes, the "
        f"first in image {owners(lengths)[marks.argmax()]}. They have no size and {effect}; "
        "remove them."
    )


def _other_format(images: ImageBoxes, is_complete: bool, may_differ: bool) -> Iterator[str]:
    found = images.found
    n_negative = np.count_nonzero(has_negative_size(found.xywh) & ~is_padding(found.xywh))
    if may_differ or n_negative:
        fewest = 1 if is_complete and n_negative else _MORE_THAN_STRAY
        n_tried = _TRIED_IN_ALL if is_complete else _TRIED_IN_A_BATCH
        if better := better_format(images, n_tried, fewest):
            side, other = better
            yield say(
                "The boxes of {} are read as {!r}, but match those of {} far better as {!r}; "
                "convert them to {!r}{}.",
                NAMES[side],
                images[side].box_format,
                NAMES[1 - side],
                other,
                images[side].box_format,
                "" if images.are_files else Advice(", since box_format is that of both sides"),
            )
            return
    fewest = _MORE_THAN_STRAY if is_complete else _MOST_OF_A_BATCH
    if n_negative >= fewest and (4 if is_complete else 2) * n_negative > len(found.xywh):
        yield say(
            "y_pred has a negative width or height in {:,} of its {:,} boxes; correct or remove "
            "them{}.",
            n_negative,
            len(found.xywh),
            other_format_advice(found),
        )


def _sizes_of_shares(images: ImageBoxes, criteria: Iterable[Criterion]) -> Iterator[str]:
    """Overlaps are the same in any unit, and areas are not."""
    if are_shares(images.true) and any(own.area in _IN_PIXELS for own in criteria):
        yield (
            "The boxes' coordinates lie in [0, 1], but small, medium and large are areas in "
            "pixels; ask for metrics of all sizes, such as 'box_ap', or multiply the boxes by each "
            "image's width and height."
        )
