"""Masks that are not what they seem are refused, and padding is left out."""

import dask.array as da
import numpy as np
import pytest
from sklearn import metrics as sk

import evalkit as ek

RNG = np.random.default_rng(0)
COARSE = RNG.integers(6, size=(4, 6, 6))
SIX, SIX_FOUND = (
    own.repeat(4, 1).repeat(4, 2)
    for own in (COARSE, np.where(RNG.random((4, 6, 6)) < 0.3, 0, COARSE))
)
THREE, THREE_FOUND, OBJECT, OBJECT_FOUND = SIX % 3, SIX_FOUND % 3, SIX > 2, SIX_FOUND > 2
NOISE = RNG.integers(100, size=SIX.shape)
COLOURS = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0]], np.uint8)
OF_OBJECT = sk.jaccard_score(OBJECT.ravel(), OBJECT_FOUND.ravel())


def macro(true, predicted, **options):
    return sk.jaccard_score(np.ravel(true), np.ravel(predicted), average="macro", **options)


def channels(masks, classes, axis=1, mark=np.equal):
    return np.stack([mark(masks, own) for own in classes], axis).astype(np.uint8)


def evaluated(true, predicted, **options):
    return ek.evaluate(true, predicted, "iou", **options)["iou"]


def in_batches(true, predicted, **options):
    accumulator = ek.Accumulator("iou", **options)
    for at in range(len(true)):
        accumulator.update(true[at : at + 1], predicted[at : at + 1])
    return ek.from_dict(accumulator.to_dict()).result()["iou"]


def compared(true, predicted, **options):
    found = ek.compare(true, {"a": predicted, "b": predicted}, "iou", n_resamples=20, **options)
    return found.scores["b"]


VERBS = [ek.iou_score, evaluated, in_batches, compared]
NESTED = [channels(side, [0, 2, 4], mark=np.greater) for side in (SIX, SIX_FOUND)]
APART = [channels(side, range(1, 6), -1) for side in (SIX, SIX_FOUND)]
VOID, VOID_FOUND = (np.where(own == 5, 255, own) for own in (SIX, SIX_FOUND))
GREYS = np.array([0, 120, 255])
# The masks, the option that settles them, and the value that it gives.
IN_DOUBT = {
    "one-hot": (
        *(channels(side, range(3)) for side in (THREE, THREE_FOUND)),
        {"class_axis": 1},
        macro(THREE, THREE_FOUND),
    ),
    "one-hot beside scores": (
        channels(SIX, range(6), -1),
        channels(SIX_FOUND, range(6), -1) * 0.4 + 0.1,
        {"class_axis": -1},
        macro(SIX, SIX_FOUND),
    ),
    "nested channels": (*NESTED, {"pos_label": 1}, sk.jaccard_score(*map(np.ravel, NESTED))),
    "no background": (*APART, {"pos_label": 1}, sk.jaccard_score(*map(np.ravel, APART))),
    "bytes": (OBJECT, np.uint8(OBJECT_FOUND * 150 + NOISE), {"threshold": 128}, OF_OBJECT),
    "bytes beside a picture": (
        OBJECT * 255,
        OBJECT_FOUND * 128 + NOISE,
        {"threshold": 128},
        OF_OBJECT,
    ),
    "void": (VOID, SIX_FOUND % 5, {"ignore_label": 255}, macro(SIX[SIX < 5], SIX_FOUND[SIX < 5])),
    "255 as a class": (VOID, VOID_FOUND, {"labels": [*range(5), 255]}, macro(SIX, SIX_FOUND)),
    "greys": (GREYS[THREE], GREYS[THREE_FOUND], {"labels": GREYS}, macro(THREE, THREE_FOUND)),
    "colours": (
        COLOURS[THREE],
        COLOURS[THREE_FOUND],
        {"labels": [0, 128]},
        macro(COLOURS[THREE], COLOURS[THREE_FOUND]),
    ),
}


@pytest.mark.filterwarnings("ignore:Too few")
@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("name", IN_DOUBT)
def test_a_doubt_is_refused_until_it_is_settled(name, verb):
    true, predicted, way_out, expected = IN_DOUBT[name]
    with pytest.raises(ek.AmbiguousInputError) as caught:
        verb(true, predicted)
    assert way_out.keys() <= set(caught.value.options)
    assert verb(true, predicted, **way_out) == pytest.approx(expected)


@pytest.mark.parametrize("name", IN_DOUBT)
def test_the_first_batch_shows_it(name):
    with pytest.raises(ek.AmbiguousInputError):
        ek.Accumulator("iou").update(*IN_DOUBT[name][:2])


@pytest.mark.parametrize(
    "picture",
    [
        lambda masks: COLOURS[masks][0],
        lambda masks: np.moveaxis(COLOURS[masks], -1, 1) * 1.0,
        lambda masks: [*COLOURS[masks * 0], *COLOURS[masks]],
        lambda masks: np.stack([masks > 0] * 3 + [masks >= 0], -1) * 255,
    ],
    ids=["in no list", "channels first", "black at first", "grey with alpha"],
)
def test_colours_in_any_form(picture):
    with pytest.raises(ek.AmbiguousInputError, match="in colour"):
        ek.dice_score(picture(THREE), picture(THREE_FOUND))


def test_compressed_masks_are_no_256_classes():
    codes = np.arange(SIX.size).reshape(SIX.shape) % 256
    assert ek.iou_score(codes, codes) == 1
    compressed = np.where(NOISE < 40, codes, OBJECT * 255)
    compressed.flat[:256] = range(256)
    with pytest.raises(ek.AmbiguousInputError, match="mask > 127"):
        ek.iou_score(compressed, compressed[::-1])


def ball(depth, shift):
    z, y, x = np.ogrid[-1 : 1 : depth * 1j, -1:1:40j, -1:1:40j]
    return np.array([z**2 + y**2 + (x - shift) ** 2 < 0.6] * 2)


@pytest.mark.parametrize("verb", VERBS[:3])
@pytest.mark.parametrize(
    ("true", "predicted"),
    [
        (OBJECT[:, None], OBJECT_FOUND[:, None]),
        (OBJECT[..., None] * 255, OBJECT_FOUND[..., None] * 255),
        tuple(np.stack([own * 255] * 3, -1).astype(np.uint8) for own in (OBJECT, OBJECT_FOUND)),
        (ball(6, 0), ball(6, 0.2)),
        (ball(40, 0)[:, None], ball(40, 0.2)[:, None]),
        tuple(np.moveaxis(ball(12, shift), 1, -1) for shift in (0, 0.2)),
        tuple(RNG.random((2, 2, 8, 24, 24)) < 0.1),
    ],
)
def test_ordinary_binary_masks_and_volumes_pass(verb, true, predicted):
    expected = sk.jaccard_score(true.ravel() > 0, predicted.ravel() > 0)
    assert verb(true, predicted) == pytest.approx(expected)


def test_pooled_channels_have_the_mean_of_their_accuracies():
    assert ek.evaluate(*NESTED, "accuracy", task="segmentation")["accuracy"] == pytest.approx(
        np.equal(*NESTED).mean()
    )


def test_a_first_batch_may_lack_most_classes():
    true, predicted = np.array([OBJECT[0], NOISE[1]]), NOISE[:2]
    assert in_batches(true, predicted) == pytest.approx(macro(true, predicted))


def test_one_matrix_is_in_doubt_only_where_the_rows_matter():
    true, predicted = THREE[0], THREE_FOUND[0]
    assert ek.iou_score(true, predicted) == ek.iou_score([true], [predicted])
    for call in (
        lambda: ek.iou_score(true, predicted, average="samples"),
        lambda: ek.Accumulator("dice(average='samples')").update(true, predicted),
        lambda: evaluated(true, predicted, ci=0.9),
        lambda: compared(true, predicted),
    ):
        with pytest.raises(ek.AmbiguousInputError, match="put it in a list"):
            call()
    by_line = np.mean([macro(*lines) for lines in zip(true, predicted)])
    assert ek.iou_score([*true], [*predicted], average="samples") == pytest.approx(by_line)


@pytest.mark.parametrize(("step", "sign"), [(1, "+"), (-1, "-")])
def test_masks_numbered_one_apart_are_counted(step, sign):
    true = (SIX + 1) * (NOISE < 30)  # the background is most of them, and agrees
    predicted = (true + step) * (true > 0)
    note = f"y_pred is y_true {sign} 1 in {np.count_nonzero(true):,} of {true.size:,} pixels"
    accumulator = ek.Accumulator("iou")
    accumulator.update(true, predicted)
    assert note in str(ek.evaluate(true, predicted, "iou"))
    assert note in str(accumulator.result())
    assert "one apart" not in str(ek.evaluate(SIX, SIX_FOUND, "iou"))


@pytest.mark.parametrize("metric", ["iou", "f1"])
def test_a_class_that_neither_side_has_is_left_out_and_counted(metric):
    asked = ek.metric(metric, labels=range(4), name=metric)
    report = ek.evaluate(THREE, THREE, asked, task="segmentation")
    assert report[metric] == 1
    assert "leaves 1 of 4 classes (3) out of its mean" in str(report)


def test_what_groups_and_means_over_images_leave_out_is_counted():
    true = THREE * (np.arange(4) < 3)[:, None, None]
    by_image = ek.metric("dice", labels=[1, 2], average="samples", empty=np.nan, name="dice")
    assert "leaves 1 of 4 rows out" in str(ek.evaluate(true, true, by_image))
    report = ek.evaluate(true, true, "f1", task="segmentation", by=[*"aabc"])
    assert [group["f1"] for group in report.groups.values()] == [1, 1, 1]
    assert "In 1 of 3 groups, some classes have no value" in str(report)


TAGS = np.array([[0, 1, 2, 2], [-100, -100, -100, -100], [1, 0, -100, -100], [2, 0, 0, 1]])
GUESSED = np.array([[0, 1, 2, 0], [7, 7, 7, 7], [1, -100, 0, -100], [2, 0, 1, 1]])
LOGITS = np.where(TAGS[..., None] < 0, np.nan, RNG.normal(size=(4, 4, 3)))


@pytest.mark.parametrize(
    ("true", "predicted", "options"),
    [
        (TAGS, GUESSED, {}),
        (TAGS.tolist(), GUESSED.tolist(), {"labels": [0, 1, 2]}),
        (TAGS * 1.0, GUESSED * 1.0, {}),
        (TAGS.astype(object), GUESSED, {}),
        (TAGS, LOGITS, {"input": "logit", "metrics": ["f1", "log_loss", "auc"]}),
        (np.minimum(TAGS, 1), LOGITS[..., 0], {"input": "logit"}),
        (np.minimum(TAGS, 1), np.minimum(GUESSED, 1), {}),
    ],
)
def test_minus_100_is_padding(true, predicted, options):
    options = {"task": "tokens", "per_class": True} | options
    expected = str(ek.evaluate(true, predicted, ignore_label=-100, **options))
    assert "Ignored: 6 tokens of -100" in expected
    parts = [ek.Accumulator(**options) for _ in true]
    for at, part in enumerate(parts):
        part.update(true[at : at + 1], predicted[at : at + 1])
    merged = sum(ek.from_dict(part.to_dict()) for part in parts)
    assert str(ek.evaluate(true, predicted, **options)) == str(merged.result()) == expected


@pytest.mark.filterwarnings("ignore:Too few")
@pytest.mark.parametrize("verb", VERBS)
def test_padding_in_masks_unless_it_is_listed(verb):
    true, kept = np.where(SIX == 5, -100, SIX), SIX < 5
    assert verb(true, SIX_FOUND) == pytest.approx(macro(SIX[kept], SIX_FOUND[kept]))
    assert verb(true, SIX_FOUND, labels=[-100, *range(6)]) == pytest.approx(macro(true, SIX_FOUND))


def test_padding_in_dask_arrays():
    lazy = (da.from_array(side, (1, 4)) for side in (TAGS, GUESSED))
    report = ek.evaluate(*lazy, "accuracy", task="tokens")
    assert (report["accuracy"], report.n_ignored) == (0.7, 6)


@pytest.mark.parametrize("verb", VERBS[:3])
@pytest.mark.parametrize(
    "true", [np.where(TAGS < 0, -1, TAGS + (TAGS == 2)), TAGS - 2 * (TAGS >= 0)]
)
def test_other_padding_is_in_doubt(verb, true):
    with pytest.raises(ek.AmbiguousInputError) as caught:
        verb(true, np.maximum(true, 0))
    assert caught.value.options == ("ignore_label", "labels")


def test_minus_one_in_binary_masks_or_on_both_sides_is_in_doubt():
    for true, predicted in ((THREE - 1, OBJECT * 1), (SIX - 1, SIX - 1)):
        with pytest.raises(ek.AmbiguousInputError, match="ignore_label=-1"):
            ek.iou_score(true, predicted)
