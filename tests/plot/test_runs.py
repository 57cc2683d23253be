"""Plots and reports of cross-validations, and how often a report reads its data."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn import metrics as sk
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import evalkit as ek
from evalkit._engine import computing

from runs import BINARY, DAY, GRADE, KINDS, ORDER, QUERY, WEIGHT, WORDS, N, X, run_of

OF_SCORES = ["roc", "precision_recall", "gains", "calibration", "thresholds", "decision_curve"]


def drawn(name, *data, **options):
    return getattr(ek.plot, name)(*data, **options, ax=Figure().subplots())


def assert_same_lines(ax, expected):
    assert [line.get_label() for line in ax.lines] == [line.get_label() for line in expected.lines]
    for line, other in zip(ax.lines, expected.lines):
        np.testing.assert_allclose(line.get_xydata(), other.get_xydata())


@pytest.mark.parametrize("name", OF_SCORES)
@pytest.mark.parametrize(
    ("kind", "brought"),
    [
        ("lesser positive", {"pos_label": "fraud"}),
        ("logits", {"input": "logit"}),
        ("weights", {"sample_weight": WEIGHT}),
        ("backtest", {}),
        ("repeats", {}),
    ],
)
def test_a_plot_of_runs_is_that_of_their_tested_rows(name, kind, brought):
    (y, first), (_, other) = run_of(kind), run_of(kind, 1)
    plain = {"a": np.array(first.oof), "b": np.array(other.oof)}
    expected = drawn(name, y[first.tested], plain, **brought)
    assert_same_lines(drawn(name, y, {"a": first, "b": other}), expected)


def test_a_runs_own_array_keeps_its_classes():
    y, run = run_of("ratings")
    assert_same_lines(drawn("roc", y, run.oof), drawn("roc", y, np.array(run.oof), labels=ORDER))
    assert [tick.get_text() for tick in drawn("confusion", y, run).get_yticklabels()] == ORDER


def test_the_confusion_of_a_run_has_the_labels_that_it_predicted():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.1)
    run = ek.cross_validate(model, X, BINARY, ["accuracy", "auc"])
    matrix = drawn("confusion", BINARY, run).images[0].get_array()
    np.testing.assert_array_equal(matrix, sk.confusion_matrix(BINARY, run.oof >= 0.1))


@pytest.mark.parametrize("kind", ["series", "threshold", "queries"])
def test_the_residuals_of_a_run(kind):
    y, run = run_of(kind)
    assert_same_lines(drawn("residuals", y, run), drawn("residuals", y[run.tested], run.oof + 0))


def test_rows_that_depend_on_each_other_get_no_band(words_of):
    for kind, n_collections in (("binary", 3), ("groups", 1), ("backtest", 1)):
        assert len(drawn("calibration", *run_of(kind)).collections) == n_collections
    risk = np.array(run_of("binary")[1].oof)
    assert "Where the band" in words_of(BINARY, risk, "auc")
    assert "Where the band" not in words_of(BINARY, risk, "auc", clusters=QUERY)


def test_logits_and_probabilities_share_no_axis_of_thresholds():
    with pytest.raises(ValueError, match="draw each by itself"):
        drawn("thresholds", BINARY, {kind: run_of(kind)[1] for kind in ("binary", "logits")})


@pytest.mark.filterwarnings("ignore:Too few")
@pytest.mark.parametrize("kind", KINDS)
def test_a_report_of_runs_has_their_pooled_values_and_the_learners_test(kind, words_of):
    (y, first), (_, other) = run_of(kind), run_of(kind, 1)
    text = words_of(y, {"a": first, "b": other})
    for key in first.pooled:
        assert f"{first.pooled[key]:.4f}" in text
        assert f"{other.pooled[key]:.4f}" in text
    key = next(iter(first.pooled))
    metric = KINDS[kind][2][key] if kind == "series" else key
    assert str(ek.compare(y, {"a": first, "b": other}, {key: metric})).splitlines()[-1] in text
    assert f"goes by the {len(first.folds)} folds" in text


@pytest.mark.parametrize("kind", ["no positive", "margins", "rounded", "backtest", "series"])
def test_a_report_of_one_run_is_drawn_and_picks_from_whole_side_columns(kind, tmp_path):
    y, run = run_of(kind)
    text = ek.write_report(tmp_path / "r.html", y, run, features=X, by=DAY % 2).read_text("utf-8")
    for group in ek.evaluate(y, run, by=DAY % 2).groups.values():
        assert f"<td>{group.n_rows}</td><td>{next(iter(group.values())):.4f}" in text
    assert "on average over the 5 folds" in text


def test_unchanged_oof_get_the_learners_test_unless_clusters_are_given(words_of):
    models = {"a": run_of("binary")[1].oof, "b": run_of("binary", 1)[1].oof}
    for options, is_by_folds in (({}, True), ({"clusters": QUERY}, False)):
        text = words_of(BINARY, models, "auc", **options)
        assert str(ek.compare(BINARY, models, "auc", **options)).splitlines()[-1] in text
        assert ("5 folds" in text) == is_by_folds


def test_a_run_is_tested_against_guessing_fold_by_fold(words_of):
    """On this noise a test of the rows takes the luck of the training rows for a finding."""
    noise = np.random.default_rng(51).normal(size=(N, 3))
    run = ek.cross_validate(LogisticRegression(), noise, BINARY, "auc")
    assert "than giving every row" in words_of(BINARY, np.array(run.oof), "auc")
    dummy = ek.cross_validate(DummyClassifier(), noise, BINARY, "auc")
    assert ek.compare(BINARY, {"dummy": dummy, "run": run}, "auc")["run"].verdict == "unclear"
    for given in (run, run.oof):
        text = words_of(BINARY, given, "auc")
        assert "cannot tell that from giving every row" in text
        assert f"0.5000 on average over the 5 folds, to the model's {run.mean['auc']:.4f}" in text


def test_runs_that_share_no_metric_get_the_default_ones(words_of):
    runs = {m: ek.cross_validate(LogisticRegression(), X, BINARY, m) for m in ("brier", "mcc")}
    assert "average_precision" in words_of(BINARY, runs)


def test_a_runs_other_outputs_serve_the_metrics_that_need_them(words_of):
    run = ek.cross_validate(LogisticRegression(), X, GRADE, ["log_loss", "mae"])
    text = words_of(GRADE, run)
    assert f"{run.pooled['mae']:.4f}" in text
    assert "ROC curve" in text


def test_queries_have_weak_slices(words_of):
    query = np.arange(3000) // 10
    grade = np.random.default_rng(0).integers(3, size=3000)
    score = np.where(query % 3 == 0, -grade, grade) + np.random.default_rng(1).random(3000)
    features = {"shop": np.array(["a", "b", "c"])[query % 3]}
    assert "where shop = a" in words_of(grade, score, "ndcg@5", query=query, features=features)


@pytest.mark.parametrize("n_models", [1, 3])
def test_a_report_observes_each_models_rows_once(n_models, monkeypatch, tmp_path):
    observed, observe = [], computing._observe

    def counting(given, *arguments):
        observed.append(given[1])
        return observe(given, *arguments)

    risk = np.array(run_of("lesser positive")[1].oof)
    models = {power: risk**power for power in range(1, 1 + n_models)}
    monkeypatch.setattr(computing, "_observe", counting)
    ek.write_report(tmp_path / "r.html", WORDS, models, pos_label="fraud", features=X, by=DAY % 2)
    assert [*map(id, observed)] == [*map(id, models.values())]


def test_with_repeats_a_model_keeps_its_own_rule_for_labels():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.1)
    y, run = BINARY, ek.cross_validate(model, X, BINARY, "recall", repeats=2)  # ties go to oof_pred
    cells = drawn("confusion", y, run).texts
    assert [int(own.get_text()) for own in cells] == [*sk.confusion_matrix(y, run.oof_pred).flat]
    assert ek.find_slices(y, run, X, "recall").value == sk.recall_score(y, run.oof_pred)


def test_a_report_without_a_positive_class_has_the_curves_that_need_none(tmp_path):
    page = ek.write_report(tmp_path / "r.html", *run_of("no positive")).read_text("utf-8")
    assert all(f"<b>{title}.</b>" in page for title in ("ROC curve", "Calibration"))
    assert "<b>Precision and recall.</b>" not in page


def test_a_run_of_margins_is_sent_to_calibrate():
    with pytest.raises(ValueError, match="that calibrate makes"):
        ek.plot.calibration(*run_of("margins"))
