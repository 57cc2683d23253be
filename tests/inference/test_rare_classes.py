"""Intervals of values that few rows bias: means over rare classes, KS, maxima and box AP."""

import math
import warnings

import numpy as np
import pytest
import sklearn.metrics as sk
from scipy import stats

import evalkit as ek

pytestmark = pytest.mark.filterwarnings("ignore:.*Too few")

SHARES = 1 / np.arange(2, 62) / (1 / np.arange(2, 62)).sum()
RIGHT = np.linspace(0.85, 0.45, 60)
# The population's confusion matrix: a row that is not predicted right is guessed.
CELLS = (SHARES[:, None] * (np.diag(RIGHT) + np.outer(1 - RIGHT, SHARES))).ravel()


def labels(seed, n_rows=300):
    return np.divmod(np.random.default_rng(seed).choice(3600, n_rows, p=CELLS), 60)


def of_population(function, **options):
    return function(*np.divmod(np.arange(3600), 60), sample_weight=CELLS, **options)


def interval(true, predicted, metric, **options):
    return ek.evaluate(true, predicted, {"m": metric}, ci=0.95, n_resamples=100, **options)["m"]


@pytest.mark.parametrize(
    ("metric", "truth"),
    [
        ("macro_f1", of_population(sk.f1_score, average="macro")),
        (ek.metric("fbeta", beta=0.5), of_population(sk.fbeta_score, beta=0.5, average="macro")),
        ("precision", of_population(sk.precision_score, average="macro")),
        ("jaccard", of_population(sk.jaccard_score, average="macro")),
        ("balanced_accuracy", of_population(sk.balanced_accuracy_score)),
    ],
)
@pytest.mark.parametrize(
    "options",
    [{}, {"clusters": np.arange(300) // 3}, {"sample_weight": 0.01 + np.arange(300) % 3 / 100}],
    ids=["plain", "clusters", "weights"],
)
def test_means_over_rare_classes_cover(metric, truth, options):
    found = [interval(*labels(seed), metric, **options) for seed in range(60)]
    assert sum(own.low <= truth <= own.high for own in found) >= 54
    assert np.median([own.high - own.low for own in found]) < 0.4


def test_the_bias_does_not_average_out_over_groups():
    report = ek.evaluate(
        *labels(0, 9000), "macro_f1", by=np.arange(9000) % 30, ci=0.95, n_resamples=100
    )
    found, truth = report.mean["macro_f1"], of_population(sk.f1_score, average="macro")
    assert found + 4 * found.stderr < truth < found.high


def test_labels_of_a_matrix_are_classes_too():
    true, predicted = labels(1)
    found = interval(np.eye(60, dtype=int)[true], np.eye(60, dtype=int)[predicted], "macro_f1")
    assert found.high == pytest.approx(interval(true, predicted, "macro_f1").high, abs=0.03)
    assert found.high > found + 3 * found.stderr


def test_common_classes_keep_the_bootstraps_interval():
    """Here the F1 of the mean precision and recall lies far above the mean F1."""
    rng = np.random.default_rng(0)
    true = rng.integers(4, size=8000)
    predicted = np.where(rng.random(8000) < 0.6, 0, true)
    found, bare = (
        ek.evaluate(true, predicted, "macro_f1", ci=0.95, ci_method=method)["macro_f1"]
        for method in ("auto", "bootstrap")
    )
    assert (found.low, found.high) == (bare.low, bare.high)


@pytest.mark.parametrize("name", ["macro_f1", "ks"])
def test_a_negated_metric_has_the_mirrored_interval(name):
    data = labels(2) if name == "macro_f1" else (np.arange(99) % 2, np.sin(np.arange(99)))
    plain, negated = (interval(*data, key) for key in (name, f"neg_{name}"))
    assert (-negated.high, -negated.low) == pytest.approx((plain.low, plain.high), abs=0.01)


@pytest.mark.parametrize("shift", [0, 0.3, 1.5])
def test_ks_covers_from_a_useless_model_to_a_good_one(shift):
    true, truth = np.arange(240) < 40, 2 * stats.norm.cdf(shift / 2) - 1
    scores = np.random.default_rng(0).normal(size=(60, 240)) + shift * true
    found = [interval(true, own, "ks") for own in scores]
    assert sum(own.low <= truth <= own.high for own in found) >= 56
    assert np.median([own.high - own.low for own in found]) < 0.4


def test_the_largest_error_has_no_upper_limit():
    report = ek.evaluate(
        np.arange(40) / 4, np.zeros(40), "max_error", by=np.arange(40) // 4, ci=0.9
    )
    for found in (report["max_error"], report.groups[9]["max_error"]):
        assert (found.low, found.high, found.method) == (9.75, math.inf, "largest")
    assert report.mean["max_error"].high == math.inf
    assert report.gaps()["max_error"][9].p_value == 1


@pytest.mark.filterwarnings("ignore:A few rows decide")
def test_r2_of_a_skewed_target_reaches_as_far_as_its_logarithm():
    true = np.random.default_rng(5).lognormal(size=80)
    found = interval(true, true**0.6, "r2")
    times = math.exp(stats.t.ppf(0.975, 79) * found.stderr / (1 - found))
    assert found.low <= 1 - (1 - found) * times + 1e-12
    assert found.high >= 1 - (1 - found) / times - 1e-12


def images():
    """Classes 0 and 1 are in 20 images each, and classes 2 and 3 in two."""
    rng, box = np.random.default_rng(0), np.array([[10.0, 10, 60, 60]])
    classes = [0, 1] * 20 + [2, 3] * 2
    true = [{"boxes": box, "labels": [label]} for label in classes]
    return true, [
        {"boxes": box + rng.integers(9), "labels": [label], "scores": [rng.random()]}
        for label in classes
    ]


def test_box_ap_over_rare_classes_is_refused_but_not_over_the_common_ones():
    with pytest.warns(UserWarning, match="box_ap.* is refused.*labels="):
        report = ek.evaluate(*images(), ci=0.95)
    found = report["box_ap"]
    assert (found.low, found.high, found.method) == (0, 1, "refused")
    assert found == ek.evaluate(*images())["box_ap"]
    with warnings.catch_warnings(action="error"):
        common = interval(*images(), ek.metric("box_ap", labels=[0, 1]))
    assert common.method == "bootstrap"
    assert 0 < common.low < common.high < 1


def test_only_the_groups_with_rare_classes_are_refused_and_so_is_their_mean():
    with pytest.warns(UserWarning, match="is refused"):
        report = ek.evaluate(*images(), "box_ap", by=np.arange(44) >= 40, ci=0.95, n_resamples=50)
    parts = report.groups[False], report.groups[True], report.mean
    assert [own["box_ap"].method for own in parts] == ["bootstrap", "refused", "refused"]


def test_average_precision_over_rare_classes_is_refused_unless_weighted():
    true = np.array([0, 1, 2] * 20 + [3, 4] * 2)
    scores = np.random.default_rng(0).dirichlet([1] * 5, 64)
    with pytest.warns(UserWarning, match="is refused.*average='weighted'"):
        assert interval(true, scores, "average_precision").method == "refused"
    assert interval(true, scores, ek.metric("average_precision", average="weighted")).high < 1
