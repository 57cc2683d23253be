"""Boxes that may not be what they seem. Each doubt names what settles it."""

from collections.abc import Iterable, Iterator

import numpy as np

from .._base.messages import Advice, say
from .._base.typing import Array
from .._core.box_criteria import AREAS, Criterion
from .._inputs.boxes import Scenes, has_negative_size, is_padding, other_format_advice
from .._inputs.pairing import NAMES
from .._inputs.ragged import owners
from .box_formats import apparent_format, are_pixels, are_shares, better_format, lie_near_origin
from .options import Options

_MORE_THAN_STRAY = 3  # boxes that are wrong in one way
_TRIED_IN_ALL, _TRIED_IN_A_BATCH = 64, 16
_MOST_OF_A_BATCH = 12  # so many boxes that end before they begin tell for the whole data
_IN_PIXELS = {AREAS[size] for size in ("small", "medium", "large")}


def check_batch_of_boxes(scenes: Scenes, options: Options) -> None:
    """Refuse what a batch shows for certain. The rest waits for all the images."""
    if not scenes.are_files:
        # Sizes that are read as corners soon turn negative, which is sign enough.
        may_differ = scenes.found.box_format != "xyxy"
        options.refuse(_mistakes(scenes, False, may_differ))


def doubts_about_boxes(
    scenes: Scenes, criteria: Iterable[Criterion], options: Options, *, do_match: bool
) -> Iterator[str]:
    """Refuse what is in doubt. The warnings are of boxes that contradict what was declared.

    `do_match` tells that many true boxes are found as they are read, which spares a search.
    COCO's files declare everything by their format, and so keep the values of pycocotools.
    """
    may_differ = not do_match or lie_near_origin(scenes.true)
    doubts = [*_mistakes(scenes, True, may_differ), *_sizes_of_shares(scenes, criteria)]
    yield from doubts if scenes.are_files else options.refuse(doubts)
    for name, boxes in zip(NAMES, scenes):
        if not doubts and (apparent := apparent_format(boxes)):
            advice = say("pass {box_format}, or ", box_format=apparent[0])
            yield say(
                "The boxes of {} are read as {!r}, but look like {!r}: {}. If they are, {}convert "
                "them.",
                name,
                boxes.box_format,
                *apparent,
                "" if boxes.is_from_file else advice,
            )


def _mistakes(scenes: Scenes, is_complete: bool, may_differ: bool) -> Iterator[str]:
    yield from _padding(scenes)
    fewest = 1 if is_complete else _MORE_THAN_STRAY
    for name, own, other in zip(NAMES, scenes, scenes[::-1]):
        if len(own.xywh) >= fewest and are_shares(own) and are_pixels(other):
            yield (
                f"The coordinates of the {len(own.xywh):,} boxes of {name} lie in [0, 1], and "
                "those of the other side are pixels; multiply them by each image's width and "
                "height."
            )
    yield from _other_format(scenes, is_complete, may_differ)
    if n_flagged := np.count_nonzero(scenes.true.is_flagged & ~scenes.true.is_crowd):
        yield (
            f"y_true marks {n_flagged:,} of its boxes with 'ignore', which COCO's rules do not "
            "read, so they would count; to excuse them, set 'iscrowd', and otherwise remove the "
            "mark."
        )


def _padding(scenes: Scenes) -> Iterator[str]:
    true, found = scenes
    if scenes.are_files:  # which are never padded, and do hold the odd box of no size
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


def _other_format(scenes: Scenes, is_complete: bool, may_differ: bool) -> Iterator[str]:
    found = scenes.found
    n_negative = np.count_nonzero(has_negative_size(found.xywh) & ~is_padding(found.xywh))
    if may_differ or n_negative:
        fewest = 1 if is_complete and n_negative else _MORE_THAN_STRAY
        n_tried = _TRIED_IN_ALL if is_complete else _TRIED_IN_A_BATCH
        if better := better_format(scenes, n_tried, fewest):
            side, other = better
            yield say(
                "The boxes of {} are read as {!r}, but match those of {} far better as {!r}; "
                "convert them to {!r}{}.",
                NAMES[side],
                scenes[side].box_format,
                NAMES[1 - side],
                other,
                scenes[side].box_format,
                "" if scenes.are_files else Advice(", since box_format is that of both sides"),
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


def _sizes_of_shares(scenes: Scenes, criteria: Iterable[Criterion]) -> Iterator[str]:
    """Overlaps are the same in any unit, and areas are not."""
    if are_shares(scenes.true) and any(own.area in _IN_PIXELS for own in criteria):
        yield (
            "The boxes' coordinates lie in [0, 1], but small, medium and large are areas in "
            "pixels; ask for metrics of all sizes, such as 'box_ap', or multiply the boxes by each "
            "image's width and height."
        )
