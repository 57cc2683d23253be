"""What COCO's rules leave out, or count though it can never be found, with its number."""

from collections.abc import Iterable, Iterator

import numpy as np

from .._base.typing import Array, Label
from .._core.box_criteria import Criterion
from .._core.finish import some_of
from .._inputs.boxes import ImageBoxes, has_negative_size, is_padding
from .._inputs.errors import listing
from .._inputs.labels import encode
from .._inputs.ragged import owners


def notes_on_boxes(
    scenes: ImageBoxes, codes: tuple[Array, Array], classes: list[Label]
) -> Iterator[str]:
    """The lines for a report. `codes` place each side's boxes among `classes`, or past them."""
    true, found = scenes
    is_real, counts = ~is_padding(found.xywh), ~true.is_crowd
    lacks_detection = np.zeros(scenes.n_rows, bool)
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
    scenes: ImageBoxes, true_codes: Array, n_classes: int, criteria: Iterable[Criterion]
) -> str | None:
    """The warning for an image with more true boxes of a class than detections may count."""
    true = scenes.true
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
