"""Images with very many boxes."""

import numpy as np
import pytest

import evalkit as ek
from evalkit._core import box_matching
from evalkit.detection import box_average_precision, from_coco

from scenes import random_files, twelve_of_pycocotools


@pytest.mark.usefixtures("both_paths")
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(8))
def test_passing_over_boxes_that_lie_apart_changes_nothing(seed, monkeypatch):
    monkeypatch.setattr(box_matching, "_PAIRS_WORTH_A_SORT", 0)
    files = random_files(seed, 8, 1 + seed % 3, 130)
    ours = list(ek.evaluate(*from_coco(*files)).values())
    np.testing.assert_allclose(ours, twelve_of_pycocotools(*files), rtol=0, atol=1e-10)


@pytest.mark.parametrize("step", [(20, 0), (0, 20)])
def test_a_line_of_boxes_costs_a_pair_each(step, monkeypatch):
    corners = np.outer(np.arange(3000), step)
    image = {"boxes": np.hstack([corners, corners + 10]), "labels": np.ones(3000, int)}
    n_pairs, iou_of = [], box_matching.iou_of
    monkeypatch.setattr(
        box_matching, "iou_of", lambda *pairs: n_pairs.append(len(pairs[2])) or iou_of(*pairs)
    )
    found = image | {"scores": np.linspace(0.1, 0.9, 3000)}
    assert box_average_precision([image], [found], max_detections=3000) == pytest.approx(1)
    assert sum(n_pairs) == 3000


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_heap_of_boxes_is_refused(monkeypatch):
    monkeypatch.setattr(box_matching, "_MOST_OVERLAPS", 1000)
    image = {"boxes": [[0, 0, 10, 10]] * 300, "labels": [1] * 300}
    data = [image], [image | {"scores": np.linspace(0.1, 0.9, 300)}]
    with pytest.raises(ValueError, match=r"limit of 60,000 pairs.*max_detections="):
        box_average_precision(*data, max_detections=300)
    # A tenth of the boxes are found, which fills 11 of the 101 points of recall.
    assert box_average_precision(*data, max_detections=30) == pytest.approx(11 / 101)
