"""`labels` as a dict from code to name."""

import json
import pickle

import numpy as np
import pytest

import evalkit as ek

NAMES = {code: f"kind {chr(ord('z') - code)}" for code in range(12)}
RNG = np.random.default_rng(0)
TRUE = RNG.integers(0, 12, 240)
LOGITS = RNG.normal(size=(240, 12)) + 2 * np.eye(12)[TRUE]
METRICS = ["f1", "auc", "log_loss"]
PETS = {0: "cat", 1: "dog", 2: "owl"}


def scored(labels):
    return ek.evaluate(TRUE, LOGITS, METRICS, input="logit", labels=labels, per_class=True)


@pytest.mark.parametrize(
    "labels",
    [
        NAMES,
        json.loads(json.dumps({str(code): name for code, name in NAMES.items()}, sort_keys=True)),
        dict(reversed(NAMES.items())),
        {np.int64(code): np.str_(name) for code, name in NAMES.items()},
        {name: code for code, name in sorted(NAMES.items(), key=lambda pair: pair[1])},
    ],
    ids=["id2label", "json", "reversed", "numpy", "label2id"],
)
def test_names_change_no_value(labels):
    plain, report = scored(list(NAMES)), scored(labels)
    assert dict(report) == dict(plain)
    assert (report.confusion_matrix == plain.confusion_matrix).all()
    assert list(report.classes) == list(NAMES.values())
    for code, name in NAMES.items():
        assert dict(report.classes[name]) == dict(report.classes[code]) == dict(plain.classes[code])


def test_names_are_printed_exported_and_stored():
    report = scored(NAMES)
    assert "kind z" in str(report)
    assert "f1/kind z" in report.to_floats()
    for stored in pickle.loads(pickle.dumps(report)), report:
        assert stored.classes[0]["f1"] == report.classes["kind z"]["f1"]
    assert "kind z" in json.dumps(report.to_dict())


def test_rows_may_hold_the_names():
    true = [NAMES[code] for code in TRUE]
    report = ek.evaluate(true, LOGITS, METRICS, input="logit", labels=NAMES, per_class=True)
    assert report.to_floats() == scored(NAMES).to_floats()
    assert ek.evaluate(TRUE, true, "accuracy", labels=NAMES)["accuracy"] == 1
    with pytest.raises(ValueError, match=r"outside labels at row 1 \('fox'\)"):
        ek.evaluate(["cat", "fox"], [0, 1], labels=PETS)


def test_what_is_fitted_predicts_in_the_terms_of_the_truth():
    labels, scores = {0: "spam", 1: "ham"}, [0.1, 0.2, 0.7, 0.9]
    for true in [0, 0, 1, 1], ["spam", "spam", "ham", "ham"]:
        fit = ek.tune_threshold(true, scores, labels=labels, folds=None)
        assert fit.predict(scores).tolist() == true


def test_tuned_results_print_the_names():
    true, scores = [0, 1, 2, 2], np.eye(3)[[0, 1, 2, 2]] * 0.7 + 0.1
    marks = [[1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1]]
    tuned = {
        "Predict 1 ('dog')": ek.tune_threshold([0, 1], [0.2, 0.7], labels={0: "cat", 1: "dog"}),
        "\nowl ": ek.tune_threshold(true, scores, "macro_f1", labels=PETS),
        "\ndog ": ek.tune_threshold(marks, scores, "macro_f1", labels=PETS, per_label=True),
        "dog and owl": ek.tune_cuts(true, [0.1, 0.9, 2.2, 1.8], labels=PETS),
    }
    for text, fit in tuned.items():
        assert text in str(fit)
        assert str(ek.from_dict(json.loads(json.dumps(fit.to_dict())))) == str(fit)


def test_columns_may_have_the_names():
    scores = np.eye(3)[[0, 1, 2, 2]] * 0.7 + 0.1
    table = pytest.importorskip("pandas").DataFrame(scores, columns=[*PETS.values()])
    table = table[["owl", "cat", "dog"]]
    assert ek.evaluate([0, 1, 2, 2], table, "accuracy", labels=PETS)["accuracy"] == 1
    assert ek.log_loss([0, 1, 2, 2], table, labels=PETS) == pytest.approx(-np.log(0.8))


def test_a_list_of_names_beside_codes_is_refused_with_the_way_out():
    with pytest.raises(ValueError, match=r"dict\(enumerate"):
        ek.evaluate([0, 1], [0, 1], labels=["cat", "dog"])


def test_the_heading_names_classes():
    labels = {0: "ham", 1: "spam"}
    report = ek.evaluate([0, 0, 1], [0, 1, 1], "recall", labels=labels, pos_label="ham")
    assert (report["recall"], report.pos_label) == (0.5, 0)
    assert "Positive class: 'ham'" in str(report)
    assert "1 of 3 classes ('owl')" in str(ek.evaluate([0, 1, 2], [0, 1, 1], labels=PETS))


def test_classes_with_one_name_stay_apart():
    labels = {0: "crane", 1: "crane", 2: "owl"}
    report = ek.evaluate([0, 1, 2], [0, 1, 2], "f1", labels=labels, per_class=True)
    assert list(report.classes) == ["crane (0)", "crane (1)", "owl"]


def test_batches_and_their_checkpoints_keep_the_names():
    first = ek.Accumulator(METRICS, input="logit", labels=NAMES, per_class=True)
    first.update(TRUE[:7], LOGITS[:7])
    second = ek.from_dict(json.loads(json.dumps(first.to_dict())))
    second.reset()
    second.update(TRUE[7:], LOGITS[7:])
    assert (first + second).result().to_floats() == pytest.approx(scored(NAMES).to_floats())


def test_a_run_keeps_the_names():
    linear = pytest.importorskip("sklearn.linear_model")
    true = TRUE % 3
    run = ek.cross_validate(linear.LogisticRegression(), LOGITS, true, folds=2, labels=PETS)
    for own in run, pickle.loads(pickle.dumps(run)):
        assert list(ek.evaluate(true, own, "f1", per_class=True).classes) == ["cat", "dog", "owl"]


def test_plots_show_the_names():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    true, scores = [0, 1, 2], np.eye(3) * 0.7 + 0.1
    matrix = ek.plot.confusion(true, scores, labels=PETS, ax=figure.add_subplot(121))
    assert [text.get_text() for text in matrix.get_yticklabels()] == ["cat", "dog", "owl"]
    curves = ek.plot.roc(true, scores, labels=PETS, ax=figure.add_subplot(122))
    assert "owl" in curves.get_legend().get_texts()[2].get_text()


def test_direct_calls_take_the_codes():
    assert ek.f1_score([0, 1, 2], [0, 1, 1], labels={"0": "cat"}, average="macro") == 1
    found = ek.classification_report([0, 1, 2], [0, 1, 2], labels=PETS, output_dict=True)
    assert found["owl"]["support"] == 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [({0: 5, 1: 6}, "to its name, as text"), ({0: "a", "0": "b"}, "twice"), ({}, "empty")],
)
def test_bad_names_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        ek.evaluate([0, 1], [0, 1], labels=labels)


def pets():
    """A truth, its probabilities, and those as a table in another order."""
    true = TRUE % 3
    proba = np.exp(LOGITS[:, :3] + np.eye(3)[true])
    proba /= proba.sum(axis=1, keepdims=True)
    table = pytest.importorskip("pandas").DataFrame(proba, columns=list(PETS.values()))
    return true, proba, table[["owl", "cat", "dog"]]


def alone(proba):
    return proba


def twice(proba):
    return {"a": proba, "b": proba}


@pytest.mark.parametrize(
    ("verb", "arguments", "wrap"),
    [
        (ek.tune_threshold, ["f1"], alone),
        (ek.tune_cuts, [], alone),
        (ek.calibrate, ["temperature"], alone),
        (ek.stack, [], twice),
        (ek.blend, ["log_loss"], twice),
    ],
)
def test_a_fit_reads_new_columns_by_the_names(verb, arguments, wrap):
    true, proba, table = pets()
    keywords = {"method": arguments[0]} if verb is ek.calibrate else {}
    arguments = [] if keywords else arguments
    fit, moved = (
        verb(true, wrap(own), *arguments, labels=PETS, folds=2, **keywords)
        for own in (proba, table)
    )
    expected = fit.predict(wrap(proba))
    for own in (fit, moved, ek.from_dict(fit.to_dict()), pickle.loads(pickle.dumps(fit))):
        np.testing.assert_allclose(own.predict(wrap(table)), expected, atol=1e-9)
    with pytest.raises(ek.AmbiguousInputError, match="different orders"):
        moved.predict(wrap(table.to_numpy()))
    with pytest.raises(ek.AmbiguousInputError, match="only in part"):
        fit.predict(wrap(table.rename(columns={"dog": "hound"})))


def test_soft_truth_and_a_metrics_own_labels_read_columns_by_the_names():
    true, proba, table = pets()
    soft = 0.7 * np.eye(3)[true] + 0.1
    expected = -(soft * np.log(proba)).sum(axis=1).mean()
    assert ek.evaluate(soft, table, "log_loss", labels=PETS)["log_loss"] == pytest.approx(expected)
    assert ek.log_loss(soft, table, labels=PETS) == pytest.approx(expected)
    for own, shared in (PETS, None), (list(PETS), PETS):
        report = ek.evaluate(
            true, table, ek.metric("log_loss", labels=own, name="m"), labels=shared
        )
        assert report["m"] == pytest.approx(ek.log_loss(true, proba))


def test_a_column_with_the_negative_class_s_name_is_refused():
    true, _, table = pets()
    true, labels = (true > 0).astype(int), {0: "cat", 1: "other"}
    accumulator = ek.Accumulator(labels=labels)
    fit = ek.calibrate(true, 1 - table["cat"].to_numpy(), labels=labels, method="temperature")
    for call in (
        lambda: ek.evaluate(true, table["cat"], "oe_ratio", labels=labels),
        lambda: ek.risk_table(true, table["cat"], labels=labels),
        lambda: ek.log_loss(true, table["cat"], labels=labels),
        lambda: (accumulator.update(true, table["cat"]), accumulator.result()),
        lambda: fit.predict(table["cat"]),
    ):
        with pytest.raises(ek.AmbiguousInputError, match=r"after (the class )?'cat'"):
            call()
    assert ek.evaluate(true, table["cat"], "auc", labels=labels, pos_label="cat")["auc"] > 0.6


@pytest.mark.parametrize("labels", [PETS, list(PETS.values())], ids=["dict", "list"])
@pytest.mark.parametrize("smoothing", [0, 0.3], ids=["one-hot", "soft"])
def test_a_bare_side_is_in_the_order_of_labels(labels, smoothing):
    true, proba, table = pets()
    shares = (1 - smoothing) * np.eye(3)[true] + smoothing / 3
    named = type(table)(shares, columns=list(PETS.values()))[["dog", "owl", "cat"]]
    expected = pytest.approx(-(shares * np.log(proba)).sum(axis=1).mean())
    for sides in (shares, table), (shares.tolist(), table), (named, proba), (named, table):
        assert ek.log_loss(*sides, labels=labels) == expected
        assert ek.evaluate(*sides, "log_loss", labels=labels)["log_loss"] == expected
    for models in {"a": table, "b": proba}, twice(proba):
        blended = ek.blend(shares, models, "log_loss", labels=labels, folds=None)
        assert blended.average_score == expected
        np.testing.assert_allclose(blended.predict(twice(table)), proba)


def test_multilabel_columns_in_another_order_are_refused():
    _, proba, table = pets()
    marks = (proba > 0.3).astype(int)
    named = type(table)(marks, columns=list(PETS.values()))
    assert ek.evaluate(named, proba, "auc", labels=PETS)["auc"] == 1
    for sides in (marks, table), (named[table.columns], proba), (named[table.columns], table):
        with pytest.raises(ek.AmbiguousInputError, match="give both one order"):
            ek.evaluate(*sides, "auc", labels=PETS)
    blended = ek.blend(marks, twice(proba), "auc", labels=PETS, folds=None)
    np.testing.assert_allclose(blended.predict(twice(table)), proba)
    with pytest.raises(ValueError, match="selects columns by number"):
        ek.evaluate(marks, proba, "auc", labels=list(PETS.values()), per_class=True)


@pytest.mark.parametrize("labels", [PETS, list(PETS.values())], ids=["dict", "list"])
def test_a_model_predicts_in_the_order_of_its_one_hot_table(labels):
    model = pytest.importorskip("sklearn.neighbors").KNeighborsClassifier(9)
    true, proba, table = pets()
    y = type(table)(np.eye(3, dtype=int)[true], columns=list(PETS.values()))[table.columns]
    plain, run = (
        ek.cross_validate(
            model, proba, y, "auc", task="multiclass", labels=own, folds=np.arange(240) % 2
        )
        for own in (None, labels)
    )
    assert run.pooled["auc"] == pytest.approx(plain.pooled["auc"])
    assert ek.evaluate(y, run, "auc")["auc"] == pytest.approx(plain.pooled["auc"])
    fit = ek.tune_threshold(y, run, "accuracy", folds=None)
    predicted = [PETS.get(label, label) for label in fit.predict(run.oof).tolist()]
    assert np.mean(y.idxmax(axis=1) == predicted) == pytest.approx(fit.score)


def test_a_tuned_metric_may_name_its_positive_class():
    true, scores = [0, 0, 1, 0, 1, 1], [0.1, 0.3, 0.4, 0.6, 0.7, 0.9]
    names, proba = {0: "ham", 1: "spam"}, np.c_[1 - np.array(scores), scores]
    by_name, by_code = (
        ek.tune_threshold(true, proba, ek.metric("f1", pos_label=own), labels=names, folds=None)
        for own in ("ham", 0)
    )
    assert (by_name.threshold, by_name.score) == (by_code.threshold, by_code.score)
