"""Entity precision, recall and F1, against seqeval and through the verbs."""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit as ek

NAMES = ["entity_precision", "entity_recall", "entity_f1"]
PREFIXES = {None: "BIES", "IOB2": "BI", "IOBES": "BIES", "BILOU": "BILU"}
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC", "B-ORG", "I-ORG"]
ID2LABEL = dict(enumerate(TAGS))


def tagged(n_rows, seed=0, n_wrong=0.15):
    """Codes of sentences of several lengths, and a prediction with ill-formed entities."""
    rng = np.random.default_rng(seed)
    true = [rng.choice(7, rng.integers(1, 12), p=[0.4] + [0.1] * 6) for _ in range(n_rows)]
    wrong = (np.where(rng.random(len(t)) < n_wrong, rng.choice(7, len(t)), t) for t in true)
    return true, list(wrong)


def spelled(rows):
    return [[TAGS[code] for code in row] for row in rows]


def padded(true, predicted):
    """As a tokenizer leaves them: each word is two pieces, of which the second is not scored."""
    codes = np.full((len(true), 24), -100)
    chosen = np.random.default_rng(1).integers(7, size=codes.shape)
    for row, (own, theirs) in enumerate(zip(true, predicted)):
        words = slice(1, 2 * len(own), 2)
        codes[row, words], chosen[row, words] = own, theirs
    return codes, chosen


CODES = tagged(120)
TRUE, PREDICTED = map(spelled, CODES)
PADDED, CHOSEN = padded(*CODES)
LOGITS = 3 * np.eye(7, dtype=np.float32)[CHOSEN] - 1.5
WHOLE = ek.evaluate(TRUE, PREDICTED, per_class=True)


@st.composite
def sentences(draw, prefixes):
    tag = st.sampled_from(["O", "O", *(f"{p}-{t}" for p in prefixes for t in ("A", "B-C"))])
    rows = draw(st.lists(st.lists(st.tuples(tag, tag, st.booleans()), max_size=7), max_size=5))
    rows.append([("O", "O", True)])
    true = [[own for own, *_ in row] for row in rows]
    return true, [[own if is_right else other for own, other, is_right in row] for row in rows]


@pytest.mark.parametrize("scheme", PREFIXES)
@given(data=st.data())
def test_equals_seqeval(scheme, data):
    seqeval = pytest.importorskip("seqeval.metrics")
    true, predicted = data.draw(sentences(PREFIXES[scheme]))
    strict = {}
    if scheme:
        strict = {
            "mode": "strict",
            "scheme": getattr(pytest.importorskip("seqeval.scheme"), scheme),
        }
    with warnings.catch_warnings(action="ignore"):  # of seqeval's mean over no types
        for average in ("micro", None):
            for name in NAMES:
                oracle = getattr(seqeval, name.removeprefix("entity_") + "_score")
                expected = oracle(true, predicted, average=average, zero_division=0, **strict)
                options = {"scheme": scheme, "average": average, "zero_division": 0}
                found = getattr(ek, f"{name}_score")(true, predicted, **options)
                np.testing.assert_allclose(found, expected, strict=True)


@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_means_over_types_equal_seqeval(average):
    expected = pytest.importorskip("seqeval.metrics").f1_score(TRUE, PREDICTED, average=average)
    assert ek.entity_f1_score(TRUE, PREDICTED, average=average) == pytest.approx(expected)


@given(sentences("BIES"))
def test_other_prefixes_spell_the_same_entities(sides):
    expected = ek.entity_f1_score(*sides, zero_division=0)
    for old, new in ("ES", "LU"), ("I", "M"):
        table = str.maketrans(old, new)
        renamed = [[[tag.translate(table) for tag in row] for row in side] for side in sides]
        assert ek.entity_f1_score(*renamed, zero_division=0) == expected


def test_a_known_value():
    true = [["B-PER", "I-PER", "O", "B-LOC"], ["I-LOC", "B-LOC"]]
    predicted = [["B-PER", "O", "O", "B-LOC"], ["B-LOC", "B-PER"]]
    report = ek.evaluate(true, predicted, per_class=True)
    assert dict(report) == dict.fromkeys([*NAMES, "accuracy"], 0.5)
    assert {name: own["entity_f1"] for name, own in report.classes.items()} == {
        "LOC": 0.8,
        "PER": 0,
    }
    assert "Entities: 4 true, 4 predicted" in str(report)
    assert ek.entity_f1_score(true, predicted, types=["LOC"]) == 0.8
    strict = ek.evaluate(true, predicted, "entity_recall(scheme=IOB2)")
    assert [*strict.values()] == [1 / 3]
    assert "Ill-formed by IOB2, so left out: 1 true, 0 predicted" in str(strict)


@pytest.mark.parametrize(
    ("true", "predicted", "options"),
    [
        (*CODES, {"labels": ID2LABEL}),
        (PADDED, CHOSEN, {"labels": ID2LABEL}),
        (PADDED, LOGITS, {"labels": json.loads(json.dumps(ID2LABEL))}),
        (PADDED, LOGITS.transpose(0, 2, 1), {"labels": ID2LABEL, "input": "logit"}),
        (TRUE, [np.eye(7)[row] - 0.5 for row in CODES[1]], {"labels": TAGS}),
        ([np.array(row) for row in TRUE], tuple(map(tuple, PREDICTED)), {}),
        (PADDED.tolist(), CHOSEN.tolist(), {"labels": ID2LABEL}),
        (TRUE, [np.eye(7)[row] - 0.5 for row in CODES[1]], {"labels": ID2LABEL}),
        (TRUE, PREDICTED, {"labels": ID2LABEL}),
    ],
    ids=[
        "codes",
        "padded",
        "logits",
        "classes first",
        "tags and scores",
        "arrays",
        "padded lists",
        "names and scores",
        "names",
    ],
)
def test_every_form_gives_the_same_report(true, predicted, options):
    report = ek.evaluate(true, predicted, per_class=True, **options)
    assert report.task == "tokens"
    assert report.to_floats() == pytest.approx(WHOLE.to_floats())
    labels = options.get("labels")
    assert ek.entity_f1_score(true, predicted, labels=labels) == WHOLE["entity_f1"]


@given(sentences("BIES"), st.sampled_from([None, "S-A", "X"]))
def test_lists_are_read_as_arrays_are(sides, ignored):
    """Plain lists have a reader of their own, which a subclass of list does not reach."""
    row = type("Row", (list,), {})
    reports = (
        ek.evaluate(*own, ["entity_f1(zero_division=0)", "accuracy"], ignore_label=ignored)
        for own in (sides, [[*map(row, side)] for side in sides])
    )
    assert len(set(map(str, reports))) == 1


def test_hundreds_of_types():
    true = [[f"B-{number}", f"I-{number}"] for number in range(300)]
    assert ek.entity_recall_score(true, true[:200] + [["O", "O"]] * 100) == 2 / 3


def test_batches_of_lists_and_of_matrices():
    accumulator = ek.Accumulator(NAMES)
    accumulator.update([["B-PER", "O"]], [["B-PER", "B-LOC"]])
    accumulator.update([[]], [[]])
    accumulator.update(np.array([["B-ORG", "I-ORG"]]), np.array([["B-ORG", "I-ORG"]]))
    assert accumulator.result()["entity_precision"] == 2 / 3


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_columns_of_lists(library):
    module = pytest.importorskip(library)
    column = module.array if library == "pyarrow" else module.Series
    assert dict(ek.evaluate(column(TRUE), column(PREDICTED))) == dict(WHOLE)


def test_an_entity_may_cross_blocks(monkeypatch):
    monkeypatch.setattr("evalkit._base.blocks.SIZE", 8)
    true, predicted = (np.concatenate(side)[None] for side in CODES)
    expected = ek.entity_f1_score(spelled(true), spelled(predicted))
    assert ek.entity_f1_score(true, np.eye(7)[predicted] - 0.5, labels=ID2LABEL) == expected
    monkeypatch.undo()
    assert ek.entity_f1_score(true, predicted, labels=ID2LABEL) == expected


def test_weights_are_repeats_and_groups_are_parts():
    weights, groups = np.arange(120) % 3, np.arange(120) % 4
    report = ek.evaluate(TRUE, PREDICTED, NAMES, sample_weight=weights, by=groups, per_class=True)

    def of_rows(rows):
        sides = ([side[at] for at in rows] for side in (TRUE, PREDICTED))
        return ek.evaluate(*sides, NAMES, per_class=True)

    rows = np.arange(120).repeat(weights)
    assert of_rows(rows).to_floats().items() <= report.to_floats().items()
    for group, own in report.groups.items():
        assert dict(own) == pytest.approx(dict(of_rows(rows[groups[rows] == group])))


def test_intervals_resample_sequences():
    report = ek.evaluate(TRUE, PREDICTED, "entity_f1", ci=0.95, per_class=True)
    counts = np.zeros((120, 2))
    for row, sides in enumerate(zip(TRUE, PREDICTED)):
        n_true, n_predicted = (
            sum(t != "O" and (t[0] == "B" or t[2:] != u[2:]) for u, t in zip(["O", *own], own))
            for own in sides
        )
        f1 = ek.entity_f1_score(*([own] for own in sides), zero_division=0)
        counts[row] = f1 * (n_true + n_predicted), n_true + n_predicted
    drawn = counts[np.random.default_rng(0).integers(120, size=(2000, 120))].sum(1)
    assert report["entity_f1"].stderr == pytest.approx((drawn[:, 0] / drawn[:, 1]).std(), rel=0.1)
    for name, own in report.classes.items():
        assert own["entity_f1"] == pytest.approx(WHOLE.classes[name]["entity_f1"])
        assert own["entity_f1"].low < own["entity_f1"] < own["entity_f1"].high


def test_compare_finds_the_better_tagger():
    worse = spelled(np.where(np.arange(len(row)) % 3, row, 0) for row in CODES[1])
    result = ek.compare(TRUE, {"old": worse, "new": PREDICTED}, "entity_f1")
    assert result.scores["new"] == WHOLE["entity_f1"]
    assert result["new"].low > 0


@pytest.mark.parametrize(
    ("true", "predicted", "options"),
    [(TRUE, PREDICTED, {}), (PADDED, LOGITS, {"labels": ID2LABEL})],
    ids=["tags", "logits"],
)
def test_batches_and_checkpoints(true, predicted, options):
    first = ek.Accumulator(task="tokens", per_class=True, **options)
    second = pickle.loads(pickle.dumps(first))
    first.update(true[:1], predicted[:1])
    first = ek.from_dict(json.loads(json.dumps(first.to_dict())))
    first.update(true[1:50], predicted[1:50])
    second.update(true[50:], predicted[50:])
    assert (first + second).result().to_floats() == pytest.approx(WHOLE.to_floats())


def stored_batches():
    """What made the samples in tests/stored/release-0.3/entities.json, and their last batch."""
    forms = {"tags": (TRUE, PREDICTED, None), "logits": (PADDED, LOGITS, ID2LABEL)}
    for name, (true, predicted, labels) in forms.items():
        accumulator = ek.Accumulator(task="tokens", per_class=True, labels=labels)
        accumulator.update(true[:3], predicted[:3])
        yield name, accumulator, (true[3:], predicted[3:])


def test_stored_checkpoints_go_on():
    stored = json.loads(
        (Path(__file__).parents[1] / "stored/release-0.3/entities.json").read_text()
    )
    for name, fresh, batch in stored_batches():
        accumulator = ek.from_dict(stored[name])
        assert str(accumulator.result()) == str(fresh.result())
        accumulator.update(*batch)
        assert accumulator.result().to_floats() == pytest.approx(WHOLE.to_floats())


def test_a_first_batch_without_entities_settles_nothing():
    accumulator = ek.Accumulator(task="tokens")
    accumulator.update([["O", "O", "O"]], [["O", "B-PER", "O"]])
    accumulator.update([["B-PER"]], [["B-PER"]])
    assert accumulator.result()["entity_precision"] == 0.5


def test_a_batch_that_is_no_tags_leaves_no_trace():
    accumulator = ek.Accumulator("entity_f1", scheme="IOB2")
    accumulator.update([["B-PER"]], [["O"]], [0])
    accumulator.update([["B-PER"]], [["B-PER"]], [1])
    for tag, message in ("PER", "no tag"), ("S-PER", "IOB2 lacks"):
        with pytest.raises(ValueError, match=message):
            accumulator.update([["O", "O"]], [["O", tag]], [1])
    assert accumulator.result()["entity_f1"] == 1


def test_a_verb_gives_its_scheme_to_the_metrics_without_one():
    strict = ek.entity_f1_score(TRUE, PREDICTED, scheme="IOB2")
    assert ek.evaluate(TRUE, PREDICTED, scheme="IOB2")["entity_f1"] == strict != WHOLE["entity_f1"]
    metrics = {"strict": "entity_f1", "lenient": ek.metric("entity_f1", scheme=None)}
    report = ek.evaluate(TRUE, PREDICTED, metrics, scheme="IOB2")
    assert dict(report) == {"strict": strict, "lenient": WHOLE["entity_f1"]}
    with pytest.raises(ValueError, match="scheme is for a metric of entities"):
        ek.evaluate(TRUE, PREDICTED, "f1", task="tokens", scheme="IOB2")


def test_other_labels_keep_the_metrics_of_tokens():
    words = [["NOUN", "VERB"], ["B"]]
    assert "entity_f1" not in ek.evaluate(words, words, task="tokens")
    assert "entity_f1" not in ek.evaluate(*CODES, task="tokens")


def test_beside_metrics_of_tokens():
    metrics, options = ["f1", "log_loss"], {"labels": ID2LABEL, "input": "logit"}
    alone = ek.evaluate(PADDED, LOGITS, metrics, task="tokens", **options)
    report = ek.evaluate(PADDED, LOGITS, ["entity_f1", *metrics], per_class=True, **options)
    assert dict(report) == pytest.approx({"entity_f1": WHOLE["entity_f1"], **alone})
    assert list(report.classes["PER"]) == ["entity_f1"]
    assert (report.confusion_matrix == alone.confusion_matrix).all()


def test_no_entities_at_all():
    with pytest.warns(ek.UndefinedMetricWarning, match="no true or predicted entities"):
        report = ek.evaluate([["O"], []], [["O"], []], "entity_f1", per_class=True)
    assert np.isnan(report["entity_f1"])
    assert not report.classes


def test_predicting_padding_or_a_special_label_marks_no_entity():
    labels = ID2LABEL | {7: "[PAD]"}
    assert ek.entity_recall_score([[1, 3, 5, -100]], [[7, -100, 5, 0]], labels=labels) == 1 / 3
    true, predicted = [["B-PER", "X", "I-PER"]], [["B-PER", "O", "I-PER"]]
    assert ek.entity_f1_score(true, predicted, ignore_label="X") == 1
    assert ek.entity_f1_score([["B-PER", -100, "I-PER"]], predicted) == 1


@pytest.mark.parametrize(
    ("true", "predicted", "options", "message"),
    [
        ([[0, 1]], [[0, 1]], {}, "id2label"),
        ([["O"], ["PER"]], [["O"], ["O"]], {}, "y_true has a label that is no tag .* sequence 1"),
        ([["B-PER"]], [["B-PER "]], {}, "y_pred has a label that is no tag"),
        ([["O"]], [["b-per"]], {}, "y_pred has a label that is no tag"),
        ([[0, 1]], [[0, 1]], {"labels": {0: "LABEL_0", 1: "LABEL_1"}}, "no tag .*LABEL_0"),
        ([["S-PER"]], [["O"]], {"scheme": "IOB2"}, "a tag that IOB2 lacks"),
        ([["O"]], [["O"]], {"scheme": "IOB3"}, "scheme must be"),
        ([["B-PER"]], [["O"]], {"types": "PER"}, "must be a list"),
        ([["B-PER"]], [["O"]], {"types": ["B-PER"]}, "without a prefix"),
        ([["B-PER"]], [["O"]], {"types": ["per"]}, "spell it as they are"),
        ([["O", "O"]], [["O"]], {}, "sequence 0 has shape"),
        (["B-PER", "O"], ["B-PER", "O"], {}, "put a single sequence in a list"),
        ([[[0, 1]]], [[[0, 1]]], {"labels": ID2LABEL}, "entities lie along one"),
    ],
)
def test_what_spells_no_entities_is_refused(true, predicted, options, message):
    with pytest.raises(ValueError, match=message):
        ek.entity_f1_score(true, predicted, **options)


def test_options_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="Entities lie in sequences"):
        ek.evaluate(TRUE, PREDICTED, "entity_f1", task="multilabel")
    with pytest.raises(ValueError, match="pass it beside them"):
        ek.evaluate(*CODES, ek.metric("entity_f1", labels=ID2LABEL))


@pytest.mark.parametrize("ci", [None, 0.9])
def test_each_type_under_a_metrics_own_options(ci):
    own = ek.metric("entity_f1", scheme="IOB2", types=["PER"], name="f1")
    report = ek.evaluate(TRUE, PREDICTED, own, per_class=True, ci=ci, n_resamples=100)
    assert report.classes["PER"]["f1"] == pytest.approx(report["f1"])
    for name, found in report.classes.items():
        expected = ek.entity_f1_score(TRUE, PREDICTED, scheme="IOB2", types=[name])
        assert found["f1"] == pytest.approx(expected)
