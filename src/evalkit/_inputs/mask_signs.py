"""What shows that an array is a picture, or has an axis of classes, and so is no plain mask.

The shapes are asked first, so that the values of ordinary masks are not read.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Label
from .masks import MaskRows, Masks, Shape, are_one_hot, parts_of

_BRIGHT, WHITE = 128, 255
_ROWS_TO_TELL, _FEWEST_TO_TELL, _MOST_LOOKED_AT = 4, 16, 10_000
_MOST_ONE_HOT_CLASSES = 256
_ROUNDING = 0.01  # of a sum of 16-bit floats
# No volume is as thin as the first. Up to the second, the values tell channels from slices.
_SURELY_CHANNELS, _MOST_CHANNELS = 4, 32


class ChannelAxis(NamedTuple):
    """An axis that seems to have the classes, as `class_axis` would name it."""

    axis: int
    size: int


def may_be_one_image(masks: Masks) -> bool:
    """Whether the rows could be the lines of a single picture, unlike a few flattened ones."""
    true = masks.true
    if masks.noun != "image" or not isinstance(true, np.ndarray) or true.ndim != 2:
        return False
    short, long = sorted(true.shape)
    return bool(short >= 8 and long <= short * (16 if short >= 32 else 2))


def is_black_and_white(masks: Masks) -> bool:
    """Whether most true elements are 0 or 255, as in a binary mask that was compressed."""
    rows = masks.true[:_ROWS_TO_TELL]
    some = np.concatenate([row.flat[:: row.size // _MOST_LOOKED_AT | 1] for row in rows])
    return bool(2 * np.count_nonzero((some == 0) | (some == WHITE)) > len(some))


def has_colours(masks: Masks, ignored: Label | None, *, has_scores: bool) -> bool:
    """Whether a side that should hold labels looks like pictures in red, green and blue."""
    if masks.noun != "image":
        return False
    if not masks.are_alike:  # three channels first are a network's scores
        return not has_scores and _has_colours(masks.predicted, (-1,), None, kinds="u")
    sides = [masks.true] if has_scores else [masks.true, masks.predicted]
    return any(_has_colours(side, (-1, 0), ignored, kinds="iuf") for side in sides)


def _has_colours(rows: MaskRows, axes: tuple[int, ...], ignored: Label | None, kinds: str) -> bool:
    if isinstance(rows, np.ndarray) and rows.ndim == 3:  # one picture, which is in no list
        rows, axes = rows[None], (-1,)
    shape = rows[0].shape
    if len(shape) != 3 or rows[0].dtype.kind not in kinds:
        return False
    for axis in axes:
        if shape[axis] in ((3, 4) if axis else (3,)) and _is_thin(shape, axis):
            return any(_is_in_colour(row, axis, ignored) for row in rows if row.size)
    return False


def _is_in_colour(row: Array, axis: int, ignored: Label | None) -> bool:
    brightest = row.max() if ignored is None else row.max(where=row != ignored, initial=0)
    return bool(_BRIGHT <= brightest <= WHITE and _differs_along(row, axis))


def _differs_along(row: Array, axis: int) -> bool:
    """Equal channels, as of a grey picture, give the values of one."""
    first, *others = np.moveaxis(row, axis, 0)
    return any((other != first).any() for other in others)


def _is_thin(shape: Shape, axis: int) -> bool:
    others = shape[1:] if axis == 0 else shape[:-1]
    return min(others) > 2 * shape[axis]


def _end_axes(masks: Masks, most: int) -> Iterator[tuple[int, ChannelAxis]]:
    """The first and the last axis of a row, if it has one more than its kind needs."""
    first = masks.true[0]
    if masks.are_alike and first.ndim > (2 if masks.noun == "image" else 1):
        for axis, class_axis in ((0, 1), (-1, -1)):
            if 1 < first.shape[axis] <= most and first.dtype.kind in "biuf":
                yield axis, ChannelAxis(class_axis, first.shape[axis])


def one_hot_channels(masks: Masks) -> ChannelAxis | None:
    """The axis along which each true element of the first row has one mark."""
    first = masks.true[0]
    for axis, found in _end_axes(masks, min(_MOST_ONE_HOT_CLASSES, first.size // _FEWEST_TO_TELL)):
        elements = np.moveaxis(first, axis, -1)
        parts = (elements[part] for part in parts_of(elements.shape[:-1], 1024))
        if all(are_one_hot(part, -1).all() for part in parts):
            return found
    return None


def has_shares(masks: Masks) -> bool:
    """Whether the predicted channels are fractions that sum to 1, as a softmax gives them."""
    has_fractions = False
    for _, scores in masks.parts():
        if scores.dtype.kind != "f" or not (abs(scores.sum(-1) - 1) < _ROUNDING).all():
            return False
        has_fractions = has_fractions or bool(((scores > 0) & (scores < 1)).any())
    return has_fractions


def has_overlapping_marks(masks: Masks) -> bool:
    """Whether the predicted channels hold only 0 and 1, and some element is in several."""
    overlap = False
    for _, marks in masks.parts():
        if marks.dtype.kind not in "biuf" or ((marks != 0) & (marks != 1)).any():
            return False
        overlap = overlap or bool((np.count_nonzero(marks, -1) > 1).any())
    return overlap


def free_channels(masks: Masks, mark: Label) -> ChannelAxis | None:
    """In binary masks, the axis that has a mask for each class rather than a volume's slices."""
    shape = masks.true[0].shape
    for axis, found in _end_axes(masks, _MOST_CHANNELS):
        if not _is_thin(shape, axis) and not (len(shape) > 3 and found.size < sorted(shape)[1]):
            continue
        if found.size <= _SURELY_CHANNELS or len(shape) > 3:
            rows = (row for side in (masks.true, masks.predicted) for row in side if row.size)
            if any(_differs_along(row, axis) for row in rows):
                return found
        elif _are_unrelated(masks.true, axis, mark):
            return found
    return None


def _are_unrelated(rows: MaskRows, axis: int, mark: Label) -> bool:
    """Whether marks go on within a slice but seldom into the next, as an object's would."""
    for row in islice((row for row in rows if row.size), _ROWS_TO_TELL):
        step = row.size // (10 * _MOST_LOOKED_AT) + 1 if row.ndim > 2 else 1
        marks = np.moveaxis(row, axis, 0)[:, ::step] == mark
        n_within = np.count_nonzero(marks[..., 1:] & marks[..., :-1])
        if (
            n_within >= _FEWEST_TO_TELL
            and np.count_nonzero(marks.reshape(len(marks), -1).any(1)) > 1
        ):
            return bool(10 * np.count_nonzero(marks[1:] & marks[:-1]) < n_within)
    return False
