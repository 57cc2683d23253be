"""Average precision and recall of boxes, and the names of COCO's twelve numbers."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from .._base.typing import BoxFormat, Data, LabelList
from .._core.box_criteria import AREAS, MOST_CONDITIONS, AreaRange, Criterion
from .._core.finish import UNIT, TypedPlan
from .._core.sums import Sums
from .._engine.direct import score_composite
from .._inputs.classes import as_label_list
from .._inputs.errors import ArgumentError
from .._inputs.options import as_count, as_real, check_choice
from .._registry import RECORDS, register

if TYPE_CHECKING:
    from .._core.parts.box_parts import BoxParts

Area: TypeAlias = Literal["all", "small", "medium", "large"] | tuple[float, float]

_THRESHOLDS = np.linspace(0.5, 0.95, 10).tolist()
_HIGHEST_THRESHOLD = 1 - 1e-10  # so that rounding keeps no equal boxes apart
_CAPS_OF_RECALL = (1, 10)  # low on purpose, so boxes beyond their reach get no warning


def _plan(
    is_recall: bool,
    iou: float | Sequence[float] | None,
    area: Area,
    max_detections: int,
    labels: LabelList | None,
) -> "TypedPlan[BoxParts, Sums]":
    cap = as_count("max_detections", max_detections)
    picked = None if labels is None else tuple(as_label_list(labels))
    is_cap_meant = is_recall and cap in _CAPS_OF_RECALL
    criterion = Criterion(_as_thresholds(iou), _as_range(area), cap, picked, is_cap_meant)

    def reduce(parts: "BoxParts") -> Sums:
        return parts.average_recall(criterion) if is_recall else parts.average_precision(criterion)

    return TypedPlan(reduce, Sums.mean, UNIT, criterion=criterion)


def _as_thresholds(iou: float | Sequence[float] | None) -> tuple[float, ...]:
    given = _THRESHOLDS if iou is None else np.ravel(iou).tolist()
    thresholds = tuple(min(as_real("iou", own, 0, 1), _HIGHEST_THRESHOLD) for own in given)
    if not 0 < len(set(thresholds)) == len(thresholds) <= MOST_CONDITIONS:
        raise ValueError(
            f"iou must be 1 to {MOST_CONDITIONS} different thresholds, not {iou!r:.60}."
        )
    return thresholds


def _as_range(area: Area) -> AreaRange:
    if isinstance(area, str):
        check_choice("area", area, tuple(AREAS))
        return AREAS[area]
    if np.shape(area) != (2,):
        raise ArgumentError(
            "area must be a name such as 'small', or the least and the greatest area in pixels, "
            f"not {area!r:.60}."
        )
    low = as_real("The least area", area[0], 0)
    return low, as_real("The greatest area", area[1], low)


@register(
    "box_ap", partial(_plan, False), needs="boxes", greater_is_better=True, of_one_class="box_ap"
)
def box_average_precision(
    y_true: Data,
    y_pred: Data,
    *,
    iou: float | Sequence[float] | None = None,
    area: Area = "all",
    max_detections: int = 100,
    labels: LabelList | None = None,
    box_format: BoxFormat = "xyxy",
    sample_weight: Data = None,
) -> float:
    """COCO's average precision of detected boxes, as a mean over the classes and IoU thresholds.

    At each of 101 levels of recall, it takes the best precision that reaches that level.

    Parameters
    ----------
    y_true : list of dict, or from `from_coco`
        For each image, "boxes" of shape (n, 4) in pixels and their "labels", as lists, arrays or
        tensors. It may also have "iscrowd", which marks the boxes that count neither as found nor
        as missed, and "area", to use in place of each box's own.
    y_pred : list of dict, or from `from_coco`
        For the same images in the same order, the detected "boxes", "labels" and "scores".
    iou : float or list of float, optional
        The least intersection over union at which a detection finds a true box. With a list of up
        to 64 thresholds, the value is the mean over them. By default, 0.5 to 0.95 in steps of 0.05.
    area : {"all", "small", "medium", "large"} or (float, float), default "all"
        The true boxes that count, by their area in pixels: "small" up to 32², "large" from 96², and
        "medium" between. A pair gives the least and the greatest area.
    max_detections : int, default 100
        Only this many detections count for each class in each image: those that score highest.
    labels : array-like, optional
        The classes of the mean. By default, all that have a true box that counts.
    box_format : {"xyxy", "xywh", "cxcywh"}, default "xyxy"
        Whether a box is two corners, a corner and a size, or its centre and a size. It is that of
        both sides: boxes that match far better in another one are refused.
    sample_weight : array-like, optional
        A non-negative weight for each image.

    Returns
    -------
    float
        From 0 to 1, higher is better. NaN if no true box counts.

    See Also
    --------
    evalkit.detection.box_average_recall : The share of the true boxes that is found.
    evalkit.detection.from_coco : Read both arguments from COCO's files.
    evalkit.evaluate : With ``task="detection"``: COCO's twelve numbers, intervals and groups.

    References
    ----------
    Lin et al. (2014), "Microsoft COCO: Common Objects in Context". The values are pycocotools'.

    Examples
    --------
    >>> import evalkit as ek
    >>> truth = [{"boxes": [[10, 10, 50, 50]], "labels": ["cat"]}]
    >>> found = [{"boxes": [[10, 10, 50, 39]], "labels": ["cat"], "scores": [0.9]}]
    >>> ek.detection.box_average_precision(truth, found)
    0.5
    >>> ek.detection.box_average_precision(truth, found, iou=0.5)
    1.0
    """
    own = {"iou": iou, "area": area, "max_detections": max_detections, "labels": labels}
    return score_composite("box_ap", own, y_true, y_pred, sample_weight, box_format=box_format)


@register(
    "box_ar",
    partial(_plan, True),
    needs="boxes",
    greater_is_better=True,
    of_one_class="box_ar",
    listed=False,
)
def box_average_recall(
    y_true: Data,
    y_pred: Data,
    *,
    iou: float | Sequence[float] | None = None,
    area: Area = "all",
    max_detections: int = 100,
    labels: LabelList | None = None,
    box_format: BoxFormat = "xyxy",
    sample_weight: Data = None,
) -> float:
    """COCO's average recall: the share of the true boxes that is found.

    It is the mean over the classes and the IoU thresholds.

    Parameters
    ----------
    y_true : list of dict, or from `from_coco`
        For each image, "boxes" of shape (n, 4) in pixels and their "labels", as lists, arrays or
        tensors. It may also have "iscrowd", which marks the boxes that count neither as found nor
        as missed, and "area", to use in place of each box's own.
    y_pred : list of dict, or from `from_coco`
        For the same images in the same order, the detected "boxes", "labels" and "scores".
    iou : float or list of float, optional
        The least intersection over union at which a detection finds a true box. With a list of up
        to 64 thresholds, the value is the mean over them. By default, 0.5 to 0.95 in steps of 0.05.
    area : {"all", "small", "medium", "large"} or (float, float), default "all"
        The true boxes that count, by their area in pixels: "small" up to 32², "large" from 96², and
        "medium" between. A pair gives the least and the greatest area.
    max_detections : int, default 100
        Only this many detections count for each class in each image: those that score highest.
    labels : array-like, optional
        The classes of the mean. By default, all that have a true box that counts.
    box_format : {"xyxy", "xywh", "cxcywh"}, default "xyxy"
        Whether a box is two corners, a corner and a size, or its centre and a size. It is that of
        both sides: boxes that match far better in another one are refused.
    sample_weight : array-like, optional
        A non-negative weight for each image.

    Returns
    -------
    float
        From 0 to 1, higher is better. NaN if no true box counts.

    See Also
    --------
    evalkit.detection.box_average_precision : Also counts the false detections.
    evalkit.detection.from_coco : Read both arguments from COCO's files.
    evalkit.evaluate : With ``task="detection"``: COCO's twelve numbers, intervals and groups.

    References
    ----------
    Lin et al. (2014), "Microsoft COCO: Common Objects in Context". The values are pycocotools'.

    Examples
    --------
    >>> import evalkit as ek
    >>> truth = [{"boxes": [[10, 10, 50, 50]], "labels": ["cat"]}]
    >>> found = [{"boxes": [[10, 10, 50, 39]], "labels": ["cat"], "scores": [0.9]}]
    >>> ek.detection.box_average_recall(truth, found)
    0.5
    >>> ek.detection.box_average_recall(truth, found, iou=0.5)
    1.0
    """
    own = {"iou": iou, "area": area, "max_detections": max_detections, "labels": labels}
    return score_composite("box_ar", own, y_true, y_pred, sample_weight, box_format=box_format)


def _register_variant(name: str, base: str, **defaults: Data) -> None:
    """The same metric under a name of its own, with other defaults."""
    record = RECORDS[base]
    assert record.plan is not None
    function = partial(record.function, **defaults)
    vars(function).update(__name__=name, __doc__=record.function.__doc__)
    register(name, record.plan, needs="boxes", greater_is_better=True, of_one_class=name)(function)


for _percent in (50, 75):
    _register_variant(f"box_ap{_percent}", "box_ap", iou=_percent / 100)
for _cap in (*_CAPS_OF_RECALL, 100):
    _register_variant(f"box_ar{_cap}", "box_ar", max_detections=_cap)
for _size in ("small", "medium", "large"):
    for _base in ("box_ap", "box_ar"):
        _register_variant(f"{_base}_{_size}", _base, area=_size)
