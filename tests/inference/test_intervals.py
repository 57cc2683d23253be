"""`ci=`: closed forms against their definitions, and the bootstrap against plain resampling."""

import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn import metrics as sk

import evalkit as ek
from evalkit._base import blocks
from evalkit._core.intervals import bca

import strategies
from oracles import delong_covariance, quietly
from samples import CASES, Case

LEVELS = st.sampled_from([0.5, 0.9, 0.95, 0.999])


def fields(estimate):
    return estimate, estimate.low, estimate.high, estimate.stderr, estimate.n_undefined


def binary(n, seed=0, share=0.4):
    rng = np.random.default_rng(seed)
    true = (rng.random(n) < share).astype(int)
    return true, 1 / (1 + np.exp(0.75 - 1.5 * true - rng.standard_normal(n)))


@given(cells=st.tuples(*[st.integers(1, 40), st.integers(0, 40)] * 2), level=LEVELS)
def test_wilson_is_scipys(cells, level):
    tp, fp, tn, fn = cells
    true, predicted = np.repeat([[1, 0, 0, 1], [1, 1, 0, 0]], cells, axis=1)
    counts = {
        "accuracy": (tp + tn, fp + fn),
        "error_rate": (fp + fn, tp + tn),
        "precision": (tp, fp),
        "recall": (tp, fn),
        "specificity": (tn, fp),
        "npv": (tn, fn),
    }
    report = quietly(ek.evaluate, true, predicted, list(counts), ci=level)
    for name, (hits, misses) in counts.items():
        expected = stats.binomtest(hits, hits + misses).proportion_ci(level, "wilson")
        assert report[name].method == "wilson"
        assert (report[name].low, report[name].high) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.usefixtures("both_paths")
@given(data=st.data(), n=strategies.SIZES, level=LEVELS)
def test_delong_is_its_definition(data, n, level):
    true = np.append(data.draw(strategies.codes(n, 2)), [0, 0, 1, 1])
    scores = data.draw(strategies.scores(n + 4))
    auc = quietly(ek.evaluate, true, scores, "auc", ci=level, ci_method="delong")["auc"]
    stderr = math.sqrt(delong_covariance(true, [scores]).item())
    limits = np.clip(auc + stats.norm.ppf([0.5 - level / 2, 0.5 + level / 2]) * stderr, 0, 1)
    assert auc.method == "delong"
    assert (auc.stderr, auc.low, auc.high) == pytest.approx((stderr, *limits), abs=1e-9)
    assert quietly(ek.evaluate, true, scores, "auc", ci=level)["auc"].stderr == auc.stderr


def test_procs_interval(public_data):
    patients = pd.read_csv(public_data / "aSAH.csv")
    auc = ek.evaluate(patients.outcome, patients.ndka, "auc", pos_label="Poor", ci=0.95)["auc"]
    assert (auc.low, auc.high) == pytest.approx((0.501244999271703, 0.722670989888189), abs=1e-12)


def as_own(metric, true, predicted, form):
    """The same metric as a black box, which the bootstrap can only call on resampled rows."""

    def by_position(*_, rows, sample_weight=None):
        return metric(true[rows], predicted[rows], sample_weight=sample_weight)

    traits = {"greater_is_better": bool(metric.greater_is_better), "bounds": metric.bounds}
    if form in ("amounts", "soft", "quantiles", "grades"):  # only a built-in metric gets these
        return ek.metric(by_position, needs="value", rows=np.arange(len(true)), **traits), true
    own = ek.metric(
        lambda *data, sample_weight=None: metric(*data, sample_weight=sample_weight),
        needs=metric.needs,
        **traits,
    )
    return own, predicted


@pytest.mark.parametrize("case", CASES, ids=repr)
@pytest.mark.parametrize("design", ["weights", "clusters", "groups"])
def test_reweighting_equals_calling_the_metric_on_resampled_rows(case, design):
    (true, predicted), rng = case.data(n=120), np.random.default_rng(1)
    options = {
        "weights": {"sample_weight": rng.integers(4, size=120)},
        "clusters": {"clusters": rng.integers(30, size=120)},
        "groups": {"sample_weight": rng.random(120), "by": np.arange(120) % 11 < 5},
    }[design]
    options |= {"ci": 0.8, "ci_method": "bootstrap", "n_resamples": 20}

    def estimates(metric, given):
        report = quietly(ek.evaluate, true, given, {"m": metric}, **options)
        groups = [report.mean, *report.groups.values()] if design == "groups" else []
        return [part["m"] for part in (report, *groups)]

    called = estimates(*as_own(case.metric, true, predicted, case.form))
    for built_in, own in zip(estimates(case.metric, predicted), called, strict=True):
        assert fields(built_in) == pytest.approx(fields(own), rel=1e-9, abs=1e-12)
        assert built_in.stderr > 0 or case.name in ("max_error", "median_ae")


@pytest.mark.parametrize("case", CASES, ids=repr)
@pytest.mark.parametrize("n", [3, 60])
def test_every_metric_has_limits_around_its_value(case, n):
    metric, by = case.metric, np.arange(n) % 7
    report = quietly(ek.evaluate, *case.data(n=n), {"m": metric}, ci=0.95, by=by, n_resamples=50)
    for part in (report, report.mean, *report.groups.values()):
        found = part["m"]
        assert metric.bounds[0] <= found.low <= found.high <= metric.bounds[1]
        assert math.isnan(found) or found.low <= found <= found.high
        assert {type(number) for number in fields(found)[1:4]} == {float}
        assert type(found.n_undefined) is int


@pytest.mark.parametrize("name", ["accuracy", "recall", "auc"])
def test_forced_bootstrap_agrees_with_the_closed_form(name):
    data = binary(3000)
    closed = ek.evaluate(*data, name, ci=0.95)[name]
    drawn = ek.evaluate(*data, name, ci=0.95, ci_method="bootstrap", n_resamples=4000)[name]
    assert (closed.method != "bootstrap", drawn.method) == (True, "bootstrap")
    assert fields(drawn) == pytest.approx(fields(closed), abs=0.15 * closed.stderr)


def test_cells_are_drawn_like_rows():
    data, options = Case("qwk", "multiclass").data(n=500), {"ci": 0.9, "n_resamples": 4000}
    cells = ek.evaluate(*data, ["qwk", "mcc", "macro_f1"], **options)
    rows = ek.evaluate(*data, list(cells), sample_weight=np.ones(500), **options)
    for name, found in cells.items():
        assert fields(found) == pytest.approx(fields(rows[name]), abs=0.15 * found.stderr)


def test_a_skewed_mean_gets_scipys_bca_limits():
    errors = np.random.default_rng(0).lognormal(size=300)
    found = ek.evaluate(
        errors, errors * 0.0, "mae", ci=0.95, ci_method="bootstrap", n_resamples=20_000
    )["mae"]
    expected = stats.bootstrap(
        [errors], np.mean, n_resamples=20_000, random_state=0
    ).confidence_interval
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=0.1 * found.stderr)
    assert found.high - found > 1.15 * (found - found.low)


@pytest.mark.parametrize("bias", [-0.6, 0.3])
def test_bca_corrects_for_biased_replicates(bias):
    # Efron's model: the estimate is normal about the truth minus `bias` standard errors, and so
    # are the replicates about the estimate. The exact interval is then centred on value + bias.
    value, stderr, n = 5.0, 2.0, 20_000
    replicates = stats.norm.ppf((np.arange(n) + 0.5) / n, value - bias * stderr, stderr)
    found = bca(np.array([value]), replicates[None], np.zeros(1), np.array([1e9]), 0.9)
    expected = stats.norm.interval(0.9, value + bias * stderr, stderr)
    assert (found.low.item(), found.high.item()) == pytest.approx(expected, abs=0.01 * stderr)


def resamples_seen(rows, n_resamples, **options):
    """The values of `rows` in each resample that a metric of one's own is called on."""
    seen = []

    def record(true, predicted):
        seen.append(tuple(np.sort(true)))
        return true.mean()

    metric = ek.metric(record, greater_is_better=True, needs="value")
    ek.evaluate(rows, rows, metric, ci=0.9, n_resamples=n_resamples, **options)
    observed = {tuple(np.sort(rows)), tuple(np.unique(rows))}
    # The jackknife's samples lack some rows, and so have other lengths.
    return [drawn for drawn in seen if drawn not in observed and len(drawn) % 50 == 0]


def test_each_block_of_resamples_has_its_own_draws(monkeypatch):
    monkeypatch.setattr(blocks, "SIZE", 256)  # five resamples in a block
    rows = np.arange(50.0)
    drawn = resamples_seen(rows, 400)
    assert len(set(drawn)) == len(drawn) == 400
    assert np.mean(drawn, 1).std() == pytest.approx(stats.sem(rows, ddof=0), rel=0.1)


def test_each_bundle_of_groups_has_its_own_draws(monkeypatch):
    monkeypatch.setattr(blocks, "SIZE", 256)  # one group in a bundle
    # The groups are copies, so the same random numbers would give them the same resamples.
    rows, by = np.tile(np.arange(150.0), 3), np.arange(450) // 150
    of_groups = [drawn for drawn in resamples_seen(rows, 40, by=by) if len(drawn) == 150]
    assert len(set(of_groups)) == len(of_groups) == 3 * 40


def test_weights_are_not_frequencies():
    rng = np.random.default_rng(0)
    right, weights = rng.random(2000) < 0.7, rng.lognormal(size=2000)

    def accuracy(scale):
        options = {"sample_weight": weights * scale, "ci": 0.95}
        return ek.evaluate(right, np.ones(2000, bool), "accuracy", **options)["accuracy"]

    found = accuracy(1)
    linearised = np.linalg.norm(weights * (right - found)) / weights.sum()
    assert found.stderr == pytest.approx(linearised, rel=0.07)
    assert fields(accuracy(1e200)) == pytest.approx(fields(found))


def test_zero_weight_is_removal():
    (true, scores), weights = binary(200), np.arange(200) % 3
    kept = weights > 0
    full = ek.evaluate(true, scores, sample_weight=weights, ci=0.9)
    short = ek.evaluate(true[kept], scores[kept], sample_weight=weights[kept], ci=0.9)
    assert np.allclose(*([fields(e) for e in report.values()] for report in (full, short)))


def test_copies_of_a_row_in_one_cluster_add_no_certainty():
    true, scores = binary(150)
    options = {"ci": 0.95, "n_resamples": 90}  # one block of draws at either length
    once = ek.evaluate(true, scores, clusters=np.arange(150), **options)
    users = [f"user {row:03}" for row in range(150)] * 9
    copied = ek.evaluate(np.tile(true, 9), np.tile(scores, 9), clusters=users, **options)
    plain = ek.evaluate(true, scores, ci=0.95)
    for name, found in copied.items():
        assert found.method == ("gamma" if name in ("log_loss", "brier") else "bootstrap")
        assert fields(found) == pytest.approx(fields(once[name]))
        assert found.stderr == pytest.approx(plain[name].stderr, rel=0.25)


def test_groups_get_the_intervals_of_their_own_rows():
    (true, scores), by = binary(900), np.arange(900) % 7 % 3
    options = {"ci": 0.95, "n_resamples": 10_000}
    report = ek.evaluate(true, scores, ["auc", "recall", "f1", "log_loss"], by=by, **options)
    pooled = ek.evaluate(true, scores, list(report), **options)
    for name in report:
        assert fields(report[name]) == fields(pooled[name])
        for key, group in report.groups.items():
            alone = ek.evaluate(true[by == key], scores[by == key], name, **options)[name]
            slack = 0.25 * alone.stderr if alone.method in ("bootstrap", "dirichlet") else 1e-12
            assert fields(group[name]) == pytest.approx(fields(alone), abs=slack)
        stderr = math.hypot(*(group[name].stderr for group in report.groups.values())) / 3
        assert report.mean[name].stderr == pytest.approx(stderr, rel=0.01)


def test_clusters_that_span_groups_widen_the_mean():
    true, scores = binary(300)
    copies = np.tile(true, 4), np.tile(scores, 4)
    options = {"by": np.arange(1200) // 300, "ci": 0.95}
    shared = ek.evaluate(*copies, "auc", clusters=np.arange(1200) % 300, **options)
    apart = ek.evaluate(*copies, "auc", clusters=np.arange(1200), **options)
    alone = ek.evaluate(true, scores, "auc", ci=0.95)["auc"].stderr
    assert shared.mean["auc"].stderr == pytest.approx(alone, rel=0.1)
    assert apart.mean["auc"].stderr == pytest.approx(alone / 2, rel=0.1)


def test_groups_of_one_row_still_give_their_mean_an_interval():
    errors = np.random.default_rng(0).random(400)
    with pytest.warns(UserWarning, match=r"cannot bound mae \(400 of 400 groups\)"):
        report = ek.evaluate(errors, errors * 0, "mae", by=np.arange(400), ci=0.95)
    assert report.mean["mae"].stderr == pytest.approx(errors.std() / 20)
    assert (report.groups[0]["mae"].low, report.groups[0]["mae"].high) == (0, math.inf)


def test_the_seed_alone_decides(monkeypatch):
    monkeypatch.setattr(blocks, "SIZE", 256)
    data = binary(200)

    def table(threads, seed, metrics=("average_precision", "f1")):
        monkeypatch.setenv("EVALKIT_NUM_THREADS", threads)
        options = {"ci": 0.9, "by": np.arange(200) % 2, "seed": seed, "n_resamples": 200}
        return ek.evaluate(*data, metrics, **options).to_dict()["low"]

    assert table("1", 0) == table("3", 0) != table("1", 1)
    assert table("1", 0)[4:] == table("1", 0, "f1")


def test_resamples_do_not_multiply_memory():
    data, peaks = binary(20_000), []
    for n_resamples in (40, 40, 800):
        tracemalloc.start()
        ek.evaluate(*data, ["average_precision", "log_loss"], ci=0.95, n_resamples=n_resamples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 800 * 20_000 * 8 / 4
    assert peaks[2] < 3 * peaks[1]


def test_undefined_resamples_are_counted():
    true, scores = np.arange(100) < 2, np.random.default_rng(0).random(100)
    with pytest.warns(
        UserWarning, match=r"Too few positives.*: 2,.*undefined.*auc \(1\d\d of 1,000"
    ):
        report = ek.evaluate(
            true, scores, ["auc", "average_precision"], ci=0.95, ci_method="bootstrap"
        )
    assert report["auc"].n_undefined == report["average_precision"].n_undefined
    assert report["auc"].n_undefined == pytest.approx(1000 * 0.98**100, abs=35)
    assert f"undefined in {report['auc'].n_undefined} of the resamples" in str(report)


@pytest.mark.parametrize("method", ["delong", "bootstrap"])
def test_an_interval_of_no_width_warns(method):
    with pytest.warns(UserWarning, match="no width for auc"):
        auc = ek.evaluate([0, 1] * 10, [0.1, 0.9] * 10, "auc", ci=0.95, ci_method=method)["auc"]
    assert (auc.low, auc.high, auc.stderr) == (1, 1, 0)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (([1] + [0] * 30, range(31), "auc"), {}, "Too few positives.*needed.$"),
        (([1] + [0] * 30, range(31), "auc"), {"ci_method": "delong"}, "cannot bound auc"),
        (([0] * 3 + [1] * 30, [0, 1, 1] * 11, "f1"), {}, "Too few negatives"),
        (([0, 1] * 20 + [2], [0, 1, 2] * 13 + [0, 1], "macro_f1"), {}, "under 10 of 2"),
        ((range(40), [0.5] * 40, "mae"), {"clusters": [0, 1, 2, 3] * 10}, "Too few clusters.*: 4"),
        ((range(5), [0.5] * 5, "mae"), {}, "Too few rows.*: 5"),
    ],
)
def test_thin_data_warns(data, options, message):
    with pytest.warns(UserWarning, match=message):
        (found,) = ek.evaluate(*data, ci=0.95, **options).values()
    assert found.low <= found <= found.high


def test_an_infinite_loss_spoils_only_the_resamples_that_hold_it():
    true, scores = binary(50)
    scores[0] = 1 - true[0]
    found = quietly(ek.evaluate, true, scores, {"m": ek.metric("log_loss", eps=0)}, ci=0.9)["m"]
    assert (found, found.high, found.n_undefined) == (math.inf, math.inf, 0)
    assert 0 < found.low < 1


def test_own_metrics_get_rows_in_the_form_given():
    def own(function, needs):
        return {"own": ek.metric(function, greater_is_better=True, needs=needs)}

    def hits(actual, predicted, sample_weight):
        found = [predicted[query][0] in actual[query] for query in actual]
        return np.average(found, weights=[sample_weight[query] for query in actual])

    actual = {f"q{i}": {i % 3} for i in range(40)}
    ranked, weights = dict.fromkeys(reversed(actual), (0,)), {q: len(q) for q in reversed(actual)}
    metrics = own(hits, "ranking") | {"ours": "hit_rate@1"}
    report = ek.evaluate(actual, ranked, metrics, sample_weight=weights, ci=0.9, n_resamples=50)
    assert fields(report["own"]) == pytest.approx(fields(report["ours"]))

    data = map(sparse.coo_array, Case("f1", "multilabel").data())
    metrics = own(lambda *data: sk.f1_score(*data, average="micro"), "label") | {"ours": "micro_f1"}
    report = ek.evaluate(*data, metrics, ci=0.9, n_resamples=20)
    assert fields(report["own"]) == pytest.approx(fields(report["ours"]))


def test_an_own_metric_that_refuses_a_resample_is_undefined_there():
    def mean_score_of_positives(true, scores):
        return float(scores[true == 1].sum()) / int(true.sum())

    metric = ek.metric(mean_score_of_positives, greater_is_better=True, needs="score", name="m")
    with pytest.warns(UserWarning, match="resamples are undefined"):
        found = ek.evaluate(np.arange(50) < 2, np.arange(50), metric, ci=0.9)["m"]
    assert 80 < found.n_undefined < 180


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ci": 95}, "ci must be a level between 0 and 1, such as 0.95"),
        ({"ci": True}, "ci must be"),
        ({"ci": math.nan}, "ci must be"),
        ({"ci": 0.9, "ci_method": "bca"}, "ci_method must be one of"),
        ({"ci": 0.9, "n_resamples": 0}, "n_resamples must be a whole number"),
        ({"ci": 0.9, "n_resamples": 10**12}, "limit is 1,000,000"),
        ({"ci": 0.9, "seed": None}, "seed must be a whole number"),
        ({"ci": 0.9, "clusters": [1, 2, 3]}, "y_true has 4 rows but clusters has 3"),
        ({"ci": 0.9, "clusters": [1, 2, None, 2]}, "clusters has a missing value at row 2"),
        ({"ci": 0.9, "clusters": ["a"] * 4}, "one cluster"),
        ({"clusters": [1, 2, 1, 2]}, "add ci=0.95"),
        ({"ci_method": "bootstrap"}, "add ci=0.95"),
        ({"time": [1, 2, 3, 4]}, "time shapes only the intervals"),
        ({"ci": 0.9, "time": [1, 1, 1, 1]}, "only one time"),
        ({"ci": 0.9, "time": [1, 2, 3]}, "y_true has 4 rows but time has 3"),
        ({"ci": 0.9, "time": ["1/2/24"] * 4}, "not a time at row 0"),
        ({"ci": 0.9, "time": [1, 2, math.nan, 3]}, "time has a missing value at row 2"),
        ({"ci": 0.9, "time": [1, 2, 3, 4], "clusters": [1, 1, 2, 2]}, "pass the one"),
        *(
            ({"ci": 0.9, "ci_method": "delong", name: [1, 2, 3, 4]}, f"cannot take {name}")
            for name in ("sample_weight", "clusters", "time")
        ),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        ek.evaluate([0, 1, 0, 1], [0, 1, 1, 1], "f1", **options)
