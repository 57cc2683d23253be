"""Masks and boxes in batches, in storage, on the command line and in the other verbs."""

import gzip
import json
import pickle
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import evalkit as ek
from evalkit._cli import main

from scenes import TWELVE, random_files

N = 40
RNG = np.random.default_rng(0)
TRUE = np.where(RNG.random((N, 5, 6)) < 0.1, -100, RNG.integers(3, size=(N, 5, 6)))
TRUE[:4], TRUE[4:8] = -100, 0  # whole batches that are ignored, or lack classes
LOGITS = RNG.normal(size=(N, 3, 5, 6)) + (TRUE[:, None] == np.arange(3)[:, None, None])
CHANCES = np.where(np.arange(N)[:, None, None] % 8 < 4, expit(LOGITS[:, 1]), TRUE == 1)
FILES = random_files(1, n_images=N)
OF_LABELS = ["iou", "dice(average='samples')", "recall"]
MASKS = {"task": "segmentation", "ignore_label": -100}
DATA = {
    "labels": (TRUE, LOGITS.argmax(1), MASKS),
    "tags": (
        TRUE.astype(str).reshape(N, -1).tolist(),
        LOGITS.argmax(1).astype(str).reshape(N, -1).tolist(),
        {"task": "tokens", "ignore_label": "-100"},
    ),
    "logits": (
        TRUE,
        LOGITS,
        MASKS | {"metrics": [*OF_LABELS, "log_loss", "auc"], "input": "logit", "class_axis": 1},
    ),
    "some batches saturated": (TRUE == 1, CHANCES, {"metrics": [*OF_LABELS, "brier", "auc"]}),
    "boxes": (*ek.detection.from_coco(*FILES), {"metrics": ["box_ap", "box_ar10"]}),
}
SIDE = {"sample_weight": RNG.random(N), "by": np.arange(N) % 2, "clusters": np.arange(N) // 2}
STORED = Path(__file__).parents[1] / "stored" / "composite"


def accumulated(name, rows, side=(), **more):
    true, predicted, options = DATA[name]
    accumulator = ek.Accumulator(**options, **more)
    for start in rows:
        own = slice(start, start + 4)
        accumulator.update(true[own], predicted[own], **{key: SIDE[key][own] for key in side})
    return accumulator


@pytest.mark.parametrize("name", DATA)
@pytest.mark.parametrize(
    "store",
    [
        lambda a: ek.from_dict(json.loads(json.dumps(a.to_dict()))),
        lambda a: pickle.loads(pickle.dumps(a)),
    ],
)
def test_stored_and_merged_batches_give_evaluates_report(name, store):
    true, predicted, options = DATA[name]
    parts = (
        accumulated(name, rows, per_class=True)
        for rows in ([0], range(4, 20, 4), [], range(20, N, 4))
    )
    ours = sum(map(store, parts)).result()
    theirs = ek.evaluate(true, predicted, per_class=True, **options)
    assert str(ours) == str(theirs) == str(pickle.loads(pickle.dumps(ours)))
    assert ours.to_floats() == pytest.approx(theirs.to_floats())
    assert (ours.n_rows, ours.n_ignored) == (N, theirs.n_ignored)


@pytest.mark.filterwarnings("ignore:Too few")
@pytest.mark.parametrize("name", DATA)
def test_batches_with_weights_groups_and_clusters(name):
    true, predicted, options = DATA[name]
    more = {"ci": 0.9, "n_resamples": 30}
    ours = accumulated(name, range(0, N, 4), SIDE, **more).result()
    theirs = ek.evaluate(true, predicted, **options, **more, **SIDE)
    assert ours.to_floats() == pytest.approx(theirs.to_floats())
    assert np.isfinite([gap.p_value for own in ours.gaps().values() for gap in own.values()]).all()


@pytest.mark.parametrize("name", ["labels", "logits", "boxes"])
def test_stored_samples_open(name):
    true, predicted, options = DATA[name]
    expected = ek.evaluate(true[8:16], predicted[8:16], **options).to_floats()
    stored = ek.from_dict(json.loads((STORED / f"{name}.json").read_text()))
    assert (stored + accumulated(name, [12])).result().to_floats() == pytest.approx(expected)


def test_stored_images_open():
    truth, found, _ = DATA["boxes"]
    stored = pickle.loads((STORED / "images.pickle").read_bytes())
    assert str(ek.evaluate(*stored)) == str(ek.evaluate(truth[:4], found[:4]))


def test_losses_and_labels_keep_no_elements():
    def size(repeats):
        accumulator = ek.Accumulator(["iou", "log_loss", "ece"], input="logit", **MASKS)
        accumulator.update(TRUE.repeat(repeats, -1), LOGITS.repeat(repeats, -1))
        return len(pickle.dumps(accumulator))

    assert size(20) < 1.1 * size(1)


def test_buffers_may_be_reused():
    true, chances = TRUE[8:9] == 1, CHANCES[8:9].copy()
    expected = ek.roc_auc_score(true.ravel(), chances.ravel())
    accumulator = ek.Accumulator("auc", task="segmentation")
    accumulator.update(true, chances)
    true[:], chances[:] = False, 0
    assert accumulator.result()["auc"] == expected


@pytest.mark.parametrize(
    ("name", "batch", "cause"),
    [
        ("labels", (TRUE[9], TRUE[9]), "keep the axis of the rows"),
        ("labels", (TRUE[8:], LOGITS[8:]), "columns"),
        ("logits", (TRUE[8:], LOGITS[8:] * np.nan), "missing value at image 0"),
        ("logits", (TRUE[8:] + 1, LOGITS[8:]), "scores the classes 0 to 2"),
        (
            "boxes",
            [[{"boxes": [[0, 0, 5, 5]], "labels": ["cat"], "scores": [1]}]] * 2,
            "never be equal",
        ),
    ],
)
def test_a_bad_batch_changes_nothing(name, batch, cause):
    accumulator = accumulated(name, [8])
    before = accumulator.to_dict()
    with pytest.raises(ValueError, match=cause):
        accumulator.update(*batch)
    assert accumulator.to_dict() == before


def test_dask_arrays_are_read_block_by_block():
    true, predicted, options = DATA["logits"]
    lazy = da.from_array(true, (7, 3, 6)), da.from_array(predicted, (11, 1, 5, 6))
    assert dict(ek.evaluate(*lazy, **options)) == pytest.approx(
        dict(ek.evaluate(true, predicted, **options))
    )


def test_blocks_of_time_hold_whole_images():
    true, predicted, options = DATA["boxes"]
    with pytest.warns(UserWarning, match="blocks of time"):
        report = ek.evaluate(
            true, predicted, ci=0.9, n_resamples=30, time=np.arange(N) // 8, **options
        )
    assert "30 resamples of the 5 blocks of time" in str(report)
    assert ek.plot.intervals(report).get_xlabel() == "Value, with 90% interval"


FLAT = np.arange(20) % 2, np.linspace(0, 1, 20)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ek.tune_threshold(*FLAT, "dice"),
        lambda: ek.cross_validate(LogisticRegression(), FLAT[1][:, None], FLAT[0], "iou"),
        lambda: ek.cross_validate(LogisticRegression(), TRUE, TRUE, task="tokens"),
        lambda: ek.plot.thresholds(*FLAT, "iou"),
        lambda: ek.plot.thresholds(TRUE == 1, CHANCES, task="segmentation"),
        lambda: ek.integrations.sklearn.scorer("box_ap"),
        lambda: ek.integrations.lightgbm.metric("dice"),
        lambda: ek.integrations.xgboost.metric("iou"),
    ],
)
def test_the_other_verbs_say_that_they_do_not_apply(call):
    with pytest.raises(ValueError, match="which evaluate and compare take"):
        call()


@pytest.fixture
def coco(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("truth.json").write_text(json.dumps(FILES[0]), "utf-8-sig")
    Path("results.json.gz").write_bytes(gzip.compress(json.dumps(FILES[1]).encode()))

    def run(line):
        try:
            main(["coco", *line.split()])
        except SystemExit as stop:
            return stop.code, capsys.readouterr().err
        return capsys.readouterr()

    return run


def test_the_command(coco):
    expected = ek.evaluate(*DATA["boxes"][:2], per_class=True)
    found = json.loads(coco("truth.json results.json.gz --per-class --json").out)
    assert (found["task"], found["n_rows"], [*found["metrics"]]) == ("detection", N, TWELVE)
    assert [own["value"] for own in found["metrics"].values()] == [*expected.values()]
    last = found["classes"][-1]
    assert (last["class"], last["name"]) == (2, "kind 2")
    assert last["metrics"]["box_ap"]["value"] == expected.classes[2]["box_ap"]
    printed = coco("truth.json results.json.gz --metrics box_ap50 --per-class --ci").out
    assert "95% interval" in printed
    assert "kind 2" in printed


def test_the_command_speaks_of_its_files(coco):
    Path("other.json").write_text(json.dumps([FILES[1][0] | {"category_id": 9}]))
    assert "whose classes (9) have no true box" in coco("truth.json other.json").out
    Path("cut.json").write_text(json.dumps(FILES[1])[:-9])
    for line, cause in [
        ("truth.json cut.json", "cut.json is not one whole JSON"),
        ("results.json.gz truth.json", "annotations first"),
        ("truth.json none.json", "none.json"),
    ]:
        code, message = coco(line)
        assert (code, cause in message) == (2, True)
