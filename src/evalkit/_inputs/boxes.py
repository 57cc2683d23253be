"""The boxes of many images, laid end to end and checked."""

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from .._base.messages import say
from .._base.typing import Array, BoxFormat, Label
from .masks import concatenated
from .ragged import entries_of, owners


class Boxes(NamedTuple):
    """`lengths` has each image's number of boxes, and the other arrays an entry for each box.

    `xywh` is COCO's form, whichever `box_format` they came in. Truths have scores of 0, and
    detections are never crowds. `categories` has every class, where a file listed them.
    """

    lengths: Array
    xywh: Array
    labels: Array
    scores: Array
    areas: Array
    is_crowd: Array
    is_flagged: Array  # as `ignore`, which COCO's rules do not read
    box_format: BoxFormat
    categories: list[Label] | None = None
    is_from_file: bool = False

    def columns(self) -> tuple[Array, ...]:
        """The arrays that have an entry for each box."""
        return self.xywh, self.labels, self.scores, self.areas, self.is_crowd, self.is_flagged

    def of_images(self, images: Array) -> "Boxes":
        """The boxes of the images at these positions, in that order."""
        lengths, at = self.lengths[images], entries_of(self.lengths, images)
        columns = (own[at] for own in self.columns())
        return Boxes._make([lengths, *columns, self.box_format, self.categories, self.is_from_file])


class ImageBoxes(NamedTuple):
    """The true and the detected boxes of the same images."""

    true: Boxes
    found: Boxes

    @property
    def n_rows(self) -> int:
        """The number of images."""
        return len(self.true.lengths)

    @property
    def are_files(self) -> bool:
        """Whether both sides were read from COCO's files."""
        return self.true.is_from_file and self.found.is_from_file


def join_boxes(parts: Sequence[Boxes]) -> Boxes:
    """The boxes of all the parts' images, in order."""
    filled = [part for part in parts if len(part.xywh)] or parts[:1]
    columns = (concatenated([*column]) for column in zip(*(part.columns() for part in filled)))
    listed = {label for part in parts for label in part.categories or ()}
    lengths = np.concatenate([part.lengths for part in parts])
    are_files = all(part.is_from_file for part in parts)
    return Boxes._make([lengths, *columns, filled[0].box_format, sorted(listed) or None, are_files])


def as_xywh(coordinates: Array, box_format: BoxFormat) -> Array:
    """Turn float64 coordinates into a corner and a size, in place."""
    with np.errstate(all="ignore"):
        if box_format == "xyxy":
            coordinates[:, 2:] -= coordinates[:, :2]
        elif box_format == "cxcywh":
            coordinates[:, :2] -= coordinates[:, 2:] / 2
    return coordinates


def as_xyxy(xywh: Array) -> Array:
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])


def areas_of(xywh: Array) -> Array:
    with np.errstate(all="ignore"):
        areas: Array = xywh[:, 2] * xywh[:, 3]
    return areas


def has_negative_size(xywh: Array) -> Array:
    """Mark the boxes that end before they begin."""
    is_negative: Array = (xywh[:, 2] < 0) | (xywh[:, 3] < 0)
    return is_negative


def is_padding(xywh: Array) -> Array:
    """Mark the boxes that are all 0, or all one negative number."""
    marks: Array = xywh[:, 2] <= 0
    if marks.any():
        x, y, width, height = xywh[marks].T
        marks[marks] = (x == y) & (x <= 0) & (width == height) & ((width == 0) | (width == x))
    return marks


def other_format_advice(boxes: Boxes) -> str:
    """The end of the remedy for a negative size, which sizes that are read as corners also give."""
    if boxes.box_format != "xyxy":
        return ""
    return say(
        ", or if the last two numbers are sizes, pass {box_format:xywh} or 'cxcywh', which holds "
        "for both sides"
    )


def check_boxes(boxes: Boxes, name: str, images: Sequence[Label], *, is_truth: bool) -> Boxes:
    """Refuse a number that no box can have, naming its image as `images` does."""

    def refuse(is_bad: Array, problem: str, remedy: str) -> NoReturn:
        image = images[owners(boxes.lengths)[is_bad.argmax()]]
        raise ValueError(say("{} has {} in image {!r}; {}.", name, problem, image, remedy))

    if not np.isfinite(boxes.xywh).all():
        is_bad: Array = np.asarray(~np.isfinite(boxes.xywh).all(1))
        refuse(is_bad, "a box with a missing or infinite coordinate", "correct or remove that box")
    if (is_bad := np.isnan(boxes.scores)).any():
        refuse(is_bad, "a missing score (NaN)", "correct or remove that box")
    if is_truth and (is_bad := has_negative_size(boxes.xywh)).any():
        remedy = "correct that box, or remove it if it is padding" + other_format_advice(boxes)
        refuse(is_bad, "a box of negative width or height", remedy)
    if is_truth and (is_bad := ~(boxes.areas >= 0)).any():
        refuse(is_bad, "a missing or negative area", "correct it, or leave out the areas")
    return boxes
