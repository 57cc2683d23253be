"""Detection, against pycocotools."""

import copy
import json
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import evalkit as ek
from evalkit.detection import box_average_precision, box_average_recall, from_coco

from scenes import TWELVE, mean_of_defined, pycocotools_on, random_files, twelve_of_pycocotools

FILES = random_files(1, n_images=90)
TRUTH, FOUND = from_coco(*FILES)
CAT = {"boxes": [[10, 10, 50, 50]], "labels": [1]}
FOUND_CAT = CAT | {"scores": [0.9]}
NOTHING = {"boxes": [], "labels": [], "scores": []}
SEEDS = st.integers(0, 10**6)


def values(*data, **options):
    return list(ek.evaluate(*data, **options).values())


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-10)


@pytest.mark.usefixtures("both_paths")
@pytest.mark.filterwarnings("ignore::UserWarning")
class TestAgainstPycocotools:
    @given(SEEDS, st.integers(1, 3), st.sampled_from([12, 130]))
    def test_the_twelve_numbers(self, seed, n_classes, most_found):
        files = random_files(seed, 4, n_classes, most_found)
        assume(files[1])
        report = ek.evaluate(*from_coco(*files))
        assert list(report) == TWELVE
        assert_close(list(report.values()), twelve_of_pycocotools(*files))

    @given(SEEDS, st.sampled_from([0, 0.1, 0.5, 2 / 3, 1]), st.sampled_from([1, 3, 300]))
    def test_any_iou_area_and_cap(self, seed, iou, cap):
        files = random_files(seed, 3, 2, 40)
        assume(files[1])
        theirs = pycocotools_on(*files, iouThrs=[iou], maxDets=[cap], areaRng=[[500, 5000]]).eval
        options = {"iou": iou, "area": (500, 5000), "max_detections": cap}
        data = from_coco(*files)
        assert_close(box_average_precision(*data, **options), mean_of_defined(theirs["precision"]))
        assert_close(box_average_recall(*data, **options), mean_of_defined(theirs["recall"]))


@pytest.mark.parametrize("ids", [(0, 1), (5, 5)])
def test_the_ids_of_annotations_mislead_only_pycocotools(ids):
    boxes = [{"image_id": 1, "category_id": 1, "bbox": [x, 0, 40, 40]} for x in (0, 100)]
    results = [box | {"score": score} for box, score in zip(boxes, (0.9, 0.8))]

    def truth(ids):
        annotations = [box | {"id": i, "area": 1600, "iscrowd": 0} for box, i in zip(boxes, ids)]
        return {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": annotations}

    assert_close(box_average_precision(*from_coco(truth(ids), results)), 1)
    assert_close(twelve_of_pycocotools(truth((1, 2)), results)[0], 1)
    # One of the two is found, at second rank: precision 1/2 at 51 of the 101 points of recall.
    assert_close(twelve_of_pycocotools(truth(ids), results)[0], 51 / 202)


def test_the_published_sample(public_data):
    paths = public_data / "coco/instances.json", public_data / "coco/results.json"
    theirs = twelve_of_pycocotools(*(json.loads(path.read_text()) for path in paths))
    assert_close(values(*from_coco(*paths)), theirs)


def test_each_class():
    theirs, report = (
        pycocotools_on(*FILES).eval,
        ek.evaluate(TRUTH, FOUND, per_class=True, ci=0.9, n_resamples=40),
    )
    for label, own in report.classes.items():
        assert_close(own["box_ap"], theirs["precision"][:, :, label, 0, -1].mean())
        assert_close(own["box_ar_small"], theirs["recall"][:, label, 1, -1].mean())
        assert own["box_ap"].low < own["box_ap"] < own["box_ap"].high
        assert_close(box_average_precision(TRUTH, FOUND, labels=[label]), own["box_ap"])
        assert own.n_rows == sum(label in i["labels"][~i["iscrowd"]] for i in TRUTH)


def test_more_conditions_than_one_pass_holds():
    asked = [
        ek.metric("box_ap", iou=np.linspace(0.1, 0.9, 60) + step, name=f"{step}")
        for step in (0, 0.001)
    ]
    assert_close(values(TRUTH, FOUND, asked), [own(TRUTH, FOUND) for own in asked])


@pytest.mark.parametrize("box_format", ["xyxy", "xywh", "cxcywh"])
def test_dicts_in_each_format(box_format):
    def converted(image):
        start, end = np.split(image["boxes"], 2, axis=1)
        parts = {
            "xyxy": (start, end),
            "xywh": (start, end - start),
            "cxcywh": ((start + end) / 2, end - start),
        }
        return dict(image, boxes=np.hstack(parts[box_format]).tolist())

    data = [list(map(converted, side)) for side in (TRUTH, FOUND)]
    before = copy.deepcopy(data)
    assert values(*data, box_format=box_format) == values(TRUTH, FOUND)
    assert values(list(TRUTH), data[1], box_format=box_format) == values(TRUTH, FOUND)
    np.testing.assert_equal(data, before)


def test_groups_are_their_own_images():
    by = np.random.default_rng(0).choice(["a", "b", "c"], len(TRUTH), p=[0.5, 0.25, 0.25])
    weights = np.arange(len(by)) % 4
    report = ek.evaluate(TRUTH, FOUND, by=by, sample_weight=weights)
    for key, group in report.groups.items():
        own = by == key
        assert_close([*group.values()], values(TRUTH[own], FOUND[own], sample_weight=weights[own]))


@pytest.mark.parametrize("scale", [1, 0.1, 1e-200])
def test_a_weight_repeats_its_image(scale):
    rng, times = np.random.default_rng(0), np.arange(len(TRUTH)) % 3
    found = [dict(image, scores=rng.random(len(image["scores"]))) for image in FOUND]
    repeated = np.arange(len(times)).repeat(times)
    expected = values(TRUTH[repeated], [found[at] for at in repeated])
    assert_close(values(TRUTH, found, sample_weight=times * scale), expected)


def test_the_standard_error_is_that_of_resampled_images():
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(TRUTH), size=len(TRUTH)) for _ in range(150))
    spread = np.std([box_average_precision(TRUTH[at], FOUND[at]) for at in draws])
    report = ek.evaluate(TRUTH, FOUND, "box_ap", ci=0.95)
    assert report["box_ap"].stderr == pytest.approx(spread, rel=0.2)
    assert "1,000 resamples of the images" in str(report)


def test_compare_pairs_the_images():
    shifted = [dict(image, boxes=image["boxes"] + 3) for image in FOUND]
    found = ek.compare(
        TRUTH, {"old": FOUND, "same": FOUND, "shifted": shifted}, "box_ap", n_resamples=100
    )
    assert (found["same"].p_value, found["shifted"].verdict) == (1, "worse")


def test_rare_classes_get_a_warning():
    with pytest.warns(UserWarning, match="Too few images .* under 10 have the classes"):
        ek.evaluate(TRUTH[:12], FOUND[:12], "box_ap", ci=0.95, n_resamples=50)


def test_images_without_boxes_are_ordinary():
    empty = {"boxes": np.zeros(0), "labels": np.zeros(0), "scores": np.zeros(0)}
    assert box_average_precision([CAT, empty, NOTHING], [FOUND_CAT, NOTHING, empty]) == 1
    assert box_average_precision([CAT], [NOTHING]) == 0
    assert box_average_recall(*from_coco(FILES[0], [])) == 0
    with pytest.warns(ek.UndefinedMetricWarning, match="no true box"):
        assert np.isnan(box_average_precision([NOTHING], [NOTHING]))


def test_a_size_without_boxes_is_nan():
    assert np.isnan(ek.evaluate([CAT], [FOUND_CAT])["box_ap_small"])
    with pytest.warns(ek.UndefinedMetricWarning):
        assert np.isnan(ek.evaluate([CAT], [FOUND_CAT], "box_ap_small")["box_ap_small"])


def test_annotation_ids_play_no_part():
    truth = FILES[0] | {"annotations": [own | {"id": 0} for own in FILES[0]["annotations"]]}
    assert values(*from_coco(truth, FILES[1])) == values(TRUTH, FOUND)


def test_the_images_of_a_file_are_a_sequence():
    assert TRUTH.image_ids == sorted(image["id"] for image in FILES[0]["images"])
    assert (len(TRUTH[5:20:2]), TRUTH[-1]["image_id"]) == (8, TRUTH.image_ids[-1])
    assert TRUTH.categories[2] == "kind 2"
    assert values(*pickle.loads(pickle.dumps((TRUTH, FOUND)))) == values(TRUTH, FOUND)


def test_a_crowded_image_takes_no_memory_for_all_its_pairs():
    corners = np.random.default_rng(0).uniform(0, 5000, (2000, 2))
    image = {
        "boxes": np.hstack([corners, corners + 10]),
        "labels": np.ones(2000, int),
        "scores": np.ones(2000),
    }
    tracemalloc.start()
    value = box_average_precision([image], [image], max_detections=2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert value == 1
    assert peak < 2000 * 2000 * 16


def many(boxes):
    return [{"boxes": boxes, "labels": np.ones(len(boxes), int), "scores": np.ones(len(boxes))}]


SPREAD = np.arange(1, 21)[:, None] * [7, 5, 7, 5] + [0, 0, 30, 40]
CENTRED = np.arange(1, 21)[:, None] * [5, 9, 10, 2] + [0, 200, 0, 0]


@pytest.mark.parametrize(
    ("true", "found", "options", "cause"),
    [
        (many(SPREAD), many(SPREAD), {"max_detections": 15}, "Beyond reach: 5 of"),
        (many(SPREAD), many(SPREAD[:1]), {"box_format": "xywh"}, "look like 'xyxy'"),
        (many(SPREAD), many(SPREAD[:1]), {"box_format": "cxcywh"}, "look like 'xyxy'"),
        (many(CENTRED), many(SPREAD[:1]), {"box_format": "xywh"}, "look like 'cxcywh'"),
        (many(CENTRED * [0, 1, 1, 1]), many(SPREAD[:1]), {"box_format": "cxcywh"}, "like 'xywh'"),
    ],
)
def test_what_would_pass_in_silence_gets_a_warning(true, found, options, cause):
    with pytest.warns(UserWarning, match=cause):
        box_average_precision(true, found, **options)


def test_listed_classes_are_known_without_a_true_box():
    assert values([CAT], [FOUND_CAT | {"labels": [2]}], "box_ap", labels=[1, 2]) == [0]


@pytest.mark.parametrize(
    ("true", "found", "cause"),
    [
        (CAT | {"boxes": [[np.nan, 0, 1, 1]]}, FOUND_CAT, "y_true has a box with a missing"),
        (CAT, FOUND_CAT | {"boxes": [[0, 0, np.inf, 1]]}, "y_pred has a box with a missing"),
        (CAT, FOUND_CAT | {"boxes": [[0, 0, None, 1]]}, "missing value"),
        (CAT, FOUND_CAT | {"scores": [np.nan]}, "missing score"),
        (CAT | {"boxes": [[50, 50, 10, 10]]}, FOUND_CAT, "negative width"),
        (CAT | {"area": [-1]}, FOUND_CAT, "negative area"),
        (CAT | {"iscrowd": [np.nan]}, FOUND_CAT, "missing value"),
        (CAT, CAT, "no 'scores'"),
        (CAT, FOUND_CAT | {"scores": [0.1, 0.2]}, "1 boxes but 2 scores"),
        (CAT, FOUND_CAT | {"boxes": [[1, 2, 3, 4, 5]]}, r"shape \(1, 5\)"),
        (CAT, FOUND_CAT | {"labels": [0.5]}, "not a label"),
        (CAT, None, "give each image a dict"),
        (CAT | {"image_id": np.array([3])}, FOUND_CAT | {"image_id": 4}, "image_id 3 .* but 4"),
    ],
)
def test_a_bad_image_is_named(true, found, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        ek.evaluate([CAT, true], [FOUND_CAT, found])
    assert "image 1" in str(caught.value).lower()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image_id": 1}, "an unknown image in detection 1, of image 1"),
        ({"image_id": "0"}, "cannot be ordered"),
        ({"score": None}, "missing score .* image 3"),
        ({"score": "high"}, "score 'high' in detection 1, of image 3"),
        ({"bbox": [1, 2, 3]}, "in detection 1, of image 3; make it 4 numbers"),
        ({"bbox": [1, 2, 3, np.nan]}, "coordinate in image 3"),
    ],
)
def test_a_bad_result_is_named(change, cause):
    good = {"image_id": 3, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}
    with pytest.raises(ValueError, match=cause):
        from_coco(FILES[0], [good, good | change])


def test_annotations_of_an_unlisted_category_are_counted():
    n_dropped = sum(own["category_id"] == 2 for own in FILES[0]["annotations"])
    with pytest.warns(UserWarning, match=f"{n_dropped} of the annotations"):
        from_coco(FILES[0] | {"categories": FILES[0]["categories"][:2]}, [])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: from_coco(*FILES[::-1]), "annotations first"),
        (lambda: ek.evaluate(FOUND, TRUTH), "the truth first"),
        (lambda: ek.evaluate(TRUTH[:5], FOUND[1:6]), "same images in the same order"),
        (lambda: ek.evaluate(TRUTH, FOUND, "f1"), "ask for one such as 'box_ap'"),
        (lambda: ek.evaluate(TRUTH, FOUND, threshold=0.5), "no meaning for detection"),
        (lambda: ek.evaluate(TRUTH, FOUND, labels=[0, 1]), "outside labels at image"),
        (lambda: ek.evaluate([CAT], [FOUND_CAT | {"labels": ["cat"]}]), "never be equal"),
        (lambda: ek.evaluate([CAT], [FOUND_CAT], "box_ap(box_format=xywh)"), "beside them"),
        (lambda: ek.evaluate([0, 1], [0, 1], "box_ap"), "give each image a dict"),
        (lambda: ek.metric("box_ap", iou=50), "iou"),
        (lambda: ek.metric("box_ap", area="tiny"), "area"),
        (lambda: ek.metric("box_ap", max_detections=0), "max_detections"),
    ],
)
def test_mistakes_are_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.filterwarnings("ignore:Too few")
def test_the_interval_allows_for_the_bias_of_few_images():
    truth, found = from_coco(*random_files(0, n_images=3000, n_classes=20))
    whole = box_average_precision(truth, found)
    samples = (slice(start, start + 100) for start in range(0, 1500, 100))
    estimates = [
        ek.evaluate(truth[own], found[own], "box_ap", ci=0.95, n_resamples=100)["box_ap"]
        for own in samples
    ]
    assert np.mean(estimates) > whole + np.mean([own.stderr for own in estimates])
    assert sum(own.low <= whole <= own.high for own in estimates) >= 13


@pytest.mark.parametrize("key", ["iscrowd", "ignore"])
def test_a_flag_of_nan_in_a_file_is_not_taken_as_set(key):
    box = {"image_id": 7, "category_id": 1, "bbox": [10, 10, 40, 40]}

    def read(flag):
        annotations = [box, box | {"bbox": [60, 60, 40, 40], key: flag}]
        return from_coco({"images": [{"id": 7}], "annotations": annotations}, [box | {"score": 1}])

    with pytest.raises(ValueError, match=f"the {key} nan in annotation 1, of image 7"):
        read(np.nan)
    assert box_average_recall(*read(None)) == 0.5
