"""Boxes that are not what they seem are refused, and what may be a mix-up is counted."""

import numpy as np
import pytest

import evalkit as ek
from evalkit.detection import box_average_precision, from_coco

from scenes import random_files, twelve_of_pycocotools

RNG = np.random.default_rng(0)
START, SIZE = RNG.uniform(100, 400, (6, 5, 2)), RNG.uniform(20, 90, (6, 5, 2))
NEAR, LARGE = RNG.uniform(5, 30, (6, 5, 2)), RNG.uniform(100, 200, (6, 5, 2))


def in_format(name, start=START, size=SIZE):
    parts = {
        "xyxy": (start, start + size),
        "xywh": (start, size),
        "cxcywh": (start + size / 2, size),
        "yxyx": (start[..., ::-1], (start + size)[..., ::-1]),
    }
    return np.concatenate(parts[name], -1)


def images(boxes, score=0.5):
    return [{"boxes": b, "labels": [1] * len(b), "scores": [score] * len(b)} for b in boxes]


def extended(rows, box, score, label=1):
    more = {"boxes": box, "labels": label, "scores": score}
    return [{key: [*row[key], more[key]] for key in more} for row in rows]


CORNERS = in_format("xyxy")
CLEAN, PADDING = images(CORNERS), [0, 0, 0, 0]


def first_batch(true, found, **options):
    ek.Accumulator("box_ap", **options).update(true, found)


def all_batches(true, found, **options):
    accumulator = ek.Accumulator("box_ap", **options)
    for own, theirs in zip(true, found):
        accumulator.update([own], [theirs])
    return accumulator.result()["box_ap"]


def compared(true, found, **options):
    return ek.compare(true, {"a": found, "b": found}, "box_ap", **options)


@pytest.mark.parametrize("call", [box_average_precision, first_batch, all_batches, compared])
@pytest.mark.parametrize(
    ("true", "found", "declared", "cause"),
    [
        (CLEAN, images(in_format("xywh")), "xyxy", "y_pred .* far better as 'xywh'"),
        (CLEAN, images(in_format("cxcywh")), "xyxy", "y_pred .* far better as 'cxcywh'"),
        (images(in_format("xywh")), CLEAN, "xywh", "y_pred .* far better as 'xyxy'"),
        (CLEAN, images(in_format("xywh")), "xywh", "y_true .* far better as 'xyxy'"),
        (images(in_format("xywh")), images(in_format("cxcywh")), "xywh", "better as 'cxcywh'"),
        (CLEAN, images(in_format("xywh", START + 200)), "xyxy", "negative width .* 30 of its 30"),
        (CLEAN, images(CORNERS / 450), "xyxy", r"y_pred lie in \[0, 1\]"),
        (images(CORNERS / 500), CLEAN, "xyxy", r"y_true lie in \[0, 1\]"),
        (extended(CLEAN, PADDING, 0), CLEAN, "xyxy", "y_true .* padding"),
        (extended(CLEAN, [-1] * 4, 0, -1), CLEAN, "xyxy", "y_true .* padding"),
        (CLEAN, extended(CLEAN, PADDING, 1), "xyxy", "y_pred .* padding in 6"),
        ([row | {"ignore": [1, 0, 0, 0, 0]} for row in CLEAN], CLEAN, "xyxy", "set 'iscrowd'"),
    ],
)
def test_boxes_in_doubt_are_refused(call, true, found, declared, cause):
    with pytest.raises(ek.AmbiguousInputError, match=cause):
        call(true, found, box_format=declared)


@pytest.mark.parametrize("call", [box_average_precision, all_batches])
@pytest.mark.parametrize(("other", "place"), [("xywh", (NEAR, LARGE)), ("yxyx", (START, SIZE))])
def test_another_format_is_refused_though_no_size_is_negative(call, other, place):
    with pytest.raises(ek.AmbiguousInputError, match=f"far better as '{other}'"):
        call(images(in_format("xyxy", *place)), images(in_format(other, *place)))


@pytest.mark.parametrize("call", [box_average_precision, all_batches])
@pytest.mark.parametrize(
    ("true", "found"),
    [
        (images(CORNERS / 500), images(CORNERS / 500)),
        (CLEAN, extended(CLEAN, PADDING, 0)),
        (CLEAN, extended(CLEAN, PADDING, 1, label=-1)),
    ],
)
def test_what_changes_no_value_passes(call, true, found):
    assert call(true, found) == 1


@pytest.mark.parametrize("stray", [[90, 90, 20, 20], [0.1, 0.1, 0.4, 0.4], PADDING])
def test_one_stray_box_is_a_false_alarm(stray):
    true, found = [*CLEAN, *images([[]])], [*CLEAN, *images([[stray]], 0.9)]
    assert box_average_precision(true, found) == all_batches(true, found) == pytest.approx(30 / 31)


def test_a_detector_that_guesses_is_not_taken_for_another_format():
    rng = np.random.default_rng(1)
    for n_boxes in [1, 2, 3, 5, 40] * 20:
        true, found = (
            images(in_format("xyxy", *rng.uniform(1, 100, (2, 3, n, 2)))) for n in (2, n_boxes)
        )
        assert box_average_precision(true, found) < 0.6


def test_shares_have_no_sizes():
    shares = images(CORNERS / 500)
    for metrics in (None, "box_ap_large"):
        with pytest.raises(ek.AmbiguousInputError, match="such as 'box_ap'"):
            ek.evaluate(shares, shares, metrics)
    assert box_average_precision(shares, shares, area=(0, 0.5)) == 1


def test_what_may_be_a_mix_up_is_counted():
    true = [*extended(CLEAN[:1], [5, 9, 5, 30], 0), *CLEAN[1:]]
    found = [*extended(CLEAN[:3], [1, 1, 9, 9], 1, 7), *extended(CLEAN[3:4], [9, 9, 1, 1], 0)]
    found += images([[], []])
    notes = [
        "No detection: 2 of 6 images with a true box",
        "Left out: 3 of 24 detections, whose classes (7) have no true box",
        "Negative width or height: 1 of the detections, which match nothing",
        "No width or height: 1 of the true boxes, which count as missed",
    ]
    accumulator = ek.Accumulator("box_ap", labels=[1, 7])
    for at in (0, 3):
        accumulator.update(true[at : at + 3], found[at : at + 3])
    assert str(ek.evaluate(true, found, "box_ap")).splitlines()[1:5] == notes
    listed = "No true box, so in no mean: 1 of 2 classes (7)"
    assert str(accumulator.result()).splitlines()[1:6] == [notes[0], listed, *notes[1:]]
    with pytest.warns(UserWarning, match="Too few"):
        comparison = ek.compare(true, {"a": CLEAN, "b": found}, "box_ap", n_resamples=30)
    assert f"{notes[0]} (for b)" in str(comparison)


def test_files_keep_the_values_of_pycocotools():
    truth, results = random_files(2, n_images=20)
    truth["annotations"][0] |= {"bbox": PADDING, "iscrowd": 0}
    assert [*ek.evaluate(*from_coco(truth, results)).values()] == pytest.approx(
        twelve_of_pycocotools(truth, results)
    )
    results = [own | {"bbox": [x / 300 for x in own["bbox"]]} for own in results]
    with pytest.warns(ek.AmbiguousInputWarning, match=r"lie in \[0, 1\]"):
        assert all_batches(*from_coco(truth, results)) == 0


def data_set(files, names, places):
    """A box for each (image, category, x), in a set whose ids count from 1."""
    return {
        "images": [{"id": at, "file_name": name} for at, name in enumerate(files, 1)],
        "categories": [{"id": at, "name": name} for at, name in enumerate(names, 1)],
        "annotations": [
            {"image_id": image, "category_id": kind, "bbox": [x, 0, 20, 20], "score": 0.5}
            for image, kind, x in places
        ],
    }


TRUTH = data_set(["x.png", "y.png"], ["sea gull", "tern"], [(1, 1, 0), (2, 2, 50)])


@pytest.mark.parametrize(
    ("files", "names", "places"),
    [
        (["y.png", "x.png"], ["sea gull", "tern"], [(2, 1, 0), (1, 2, 50)]),
        (["z.png", "val\\y.png", "val/x.jpg"], ["sea gull", "tern"], [(3, 1, 0), (2, 2, 50)]),
        (["x.png", "y.png"], ["Tern", "sea_gull"], [(1, 2, 0), (2, 1, 50)]),
        (["x.png", "y.png"], ["boat", "tern", "sea gull"], [(1, 1, 90), (1, 3, 0), (2, 2, 50)]),
        ([None, None], [], [(1, 1, 0), (2, 2, 50)]),
    ],
)
def test_results_with_their_own_ids_are_matched_by_name(files, names, places):
    assert box_average_precision(*from_coco(TRUTH, data_set(files, names, places))) == 1


@pytest.mark.parametrize(
    ("files", "names", "cause"),
    [
        (["x.png", "z.png"], ["sea gull", "tern"], "'file_name'.* 'z.png'"),
        (["x.png", "y.png"], ["gull", "tern"], "'gull', among 'sea gull'"),
    ],
)
def test_names_that_do_not_match_are_refused(files, names, cause):
    results = data_set(files, names, [(1, 1, 0), (2, 2, 50)])
    with pytest.raises(ek.AmbiguousInputError, match=cause):
        from_coco(TRUTH, results)
    assert box_average_precision(*from_coco(TRUTH, results["annotations"])) == 1
