"""The methods that "auto" chooses, against their definitions and against the bootstrap."""

import math

import numpy as np
import pytest
from scipy import optimize, special, stats

import evalkit as ek
from evalkit._core.intervals import limits_within
from evalkit._core.parts import resampling
from evalkit._engine.computing import compute, demands_for, read
from evalkit._inference import methods
from evalkit._inference.bootstrap import whole_bundle
from evalkit._inference.influence import row_slopes
from evalkit._reading.options import Options

from oracles import quietly
from samples import CASES

RNG = np.random.default_rng(0)


def interval(true, predicted, metric, **options):
    (found,) = quietly(ek.evaluate, true, predicted, metric, ci=0.95, **options).values()
    return found


def limits(found):
    return found.low, found.high


def from_cells(tp, fp, fn, tn):
    return np.repeat([[1, 0, 1, 0], [1, 1, 0, 0]], [tp, fp, fn, tn], axis=1)


def score_limits(auc, m, n, scale):
    def excess(area):
        shape = 1 + ((m + n) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
        return (auc - area) ** 2 - 1.959964**2 * scale * area * (1 - area) * shape / (m * n)

    low = optimize.brentq(excess, 1e-9, min(auc, 1 - 1e-9))
    return low, 1 if auc == 1 else optimize.brentq(excess, auc, 1)


@pytest.mark.parametrize(("m", "n"), [(1, 30), (5, 5), (20, 380)])
def test_a_perfect_auc_gets_the_score_interval(m, n):
    found = interval([0] * n + [1] * m, np.arange(m + n), "auc", input="score")
    assert found.method == "score"
    assert limits(found) == pytest.approx(score_limits(1, m, n, 1), abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_a_thin_auc_gets_the_outer_limits_of_two_intervals(seed):
    rng, (m, n) = np.random.default_rng(seed), (12, 150)
    negatives, positives = rng.normal(size=n), rng.normal(1.5, 1 + seed % 3, size=m)
    wins = positives[:, None] > negatives
    auc, shares = (
        wins.mean(),
        np.array([wins.mean(1).var(ddof=1) / m, wins.mean(0).var(ddof=1) / n]),
    )
    degrees = shares.sum() ** 2 / (shares**2 / [m - 1, n - 1]).sum()
    spread = shares.sum() ** 0.5 / (auc * (1 - auc))
    on_logit = special.expit(stats.t.interval(0.95, degrees, special.logit(auc), spread))
    shape = 1 + ((m + n) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    shown, weight = shares.sum() * m * n / (auc * (1 - auc) * shape), (m - 1) * 4 * auc * (1 - auc)
    score = score_limits(auc, m, n, shown if shown > 1 else (weight * shown + 20) / (weight + 20))
    found = interval([0] * n + [1] * m, np.append(negatives, positives), "auc")
    expected = min(on_logit[0], score[0]), max(on_logit[1], score[1])
    assert (found.method, limits(found)) == ("score", pytest.approx(expected, abs=1e-6))


def test_each_group_names_its_own_method():
    true, by = np.arange(330) % 2, np.arange(330) < 30
    report = ek.evaluate(true, true + RNG.normal(size=330), "auc", by=by, ci=0.95)
    assert [group["auc"].method for group in report.groups.values()] == ["delong", "score"]
    assert report.to_dict()["method"] == ["delong", "normal", "delong", "score"]


@pytest.mark.parametrize("cells", [(2, 0, 1, 47), (10, 19, 0, 171), (30, 20, 10, 40)])
def test_f1_has_the_quantiles_of_jeffreys_posterior(cells):
    tp, fp, fn, _ = cells
    share = np.array(stats.beta.interval(0.95, tp + 0.5, fp + fn + 1))  # of the cells that F1 reads
    found = interval(*from_cells(*cells), "f1", n_resamples=40_000)
    assert found.method == "dirichlet"
    assert limits(found) == pytest.approx(tuple(2 * share / (1 + share)), abs=0.006)


@pytest.mark.parametrize("name", ["f1", "mcc", "balanced_accuracy", "positive_likelihood_ratio"])
def test_counts_with_an_empty_cell_are_not_certain(name):
    found = interval(*from_cells(5, 1, 0, 44), name)
    assert found.low < 0.9 * found
    assert found.n_undefined == 0


def test_rows_of_one_cell_say_nothing_of_the_others():
    assert limits(interval([0] * 50, [0] * 50, "mcc", task="binary")) == (-1, 1)


def test_a_rare_class_or_few_positives_widen_the_bootstrap():
    ratings = [0] * 46 + [1, 1, 2, 2]
    assert interval(ratings, ratings, "qwk").low < 0.7
    assert interval(ratings, ratings, "qwk", ci_method="bootstrap").low == 1
    for options in ({"sample_weight": np.arange(50) % 3 + 1}, {"clusters": np.arange(50) % 25}):
        assert interval(*from_cells(3, 0, 0, 47), "f1", **options).low < 0.7
    found = interval([0] * 47 + [1] * 3, np.arange(50) / 50, "average_precision")
    assert found.low == pytest.approx(stats.binomtest(3, 3).proportion_ci(method="wilson").low)


@pytest.mark.parametrize("size", [1, 6])
def test_a_mean_loss_has_gamma_limits(size):
    errors = RNG.lognormal(size=60)
    clusters = None if size == 1 else np.arange(60) // size
    totals = (errors**2).reshape(-1, size).mean(1)
    n, mean = len(totals), totals.mean()
    tail, added = stats.norm.cdf(stats.t.ppf(0.025, n - 1)), (totals.max() - mean) / n

    def limit(mean, variance, share):
        return stats.gamma.ppf(share, mean**2 / variance, scale=variance / mean)

    variance = stats.sem(totals) ** 2
    low, high = (
        limit(mean, variance, tail),
        limit(mean + added, variance + added**2 * n / (n - 1), 1 - tail),
    )
    found = interval(errors, errors * 0, "mse", clusters=clusters)
    assert (found.method, limits(found)) == ("gamma", pytest.approx((low, high)))
    assert found.stderr == pytest.approx(stats.sem(totals, ddof=0))
    for scale in (1, 1e100, 1e-100):
        root = interval(errors * scale, errors * 0, "rmse", clusters=clusters)
        assert np.divide(limits(root), scale) == pytest.approx((low**0.5, high**0.5))


@pytest.mark.parametrize("n", [5, 6, 7, 20, 101, 1000])
def test_the_median_lies_between_two_of_the_errors(n):
    errors = RNG.permutation(n) + 1.0
    rank = int((stats.binom.cdf(np.arange(n), n, 0.5) <= 0.025).sum())
    expected = (rank, n + 1 - rank) if rank else (0, math.inf)
    found = interval(errors, errors * 0, "median_ae")
    assert (found.method, limits(found)) == ("order", expected)
    twice = np.append(errors, np.arange(n + 1) + 0.5), np.zeros(2 * n + 1)
    report = quietly(ek.evaluate, *twice, "median_ae", by=np.arange(2 * n + 1) >= n, ci=0.95)
    assert limits(report.groups[False]["median_ae"]) == expected


def test_the_ece_of_a_calibrated_model_may_be_zero():
    p = RNG.random(2000)
    true = RNG.random(2000) < p
    assert interval(true, p, "ece").low == 0 < interval(true, p, "ece", ci_method="bootstrap").low
    assert interval(true, p**2, "ece").low > 0.1


@pytest.mark.parametrize("n_resamples", [2000, 20_000])
def test_the_acceleration_of_a_ratio_is_the_jackknifes(n_resamples):
    true, predicted = from_cells(26, 14, 15, 58)

    def ratio(true, predicted, axis):
        def mean(values):
            return values.mean(axis)

        return mean(true * predicted) / mean(true) / (mean((1 - true) * predicted) / mean(1 - true))

    expected = stats.bootstrap(
        (true, predicted), ratio, paired=True, random_state=0
    ).confidence_interval
    options = {"ci_method": "bootstrap", "n_resamples": n_resamples}
    for weights in (None, np.ones(113)):  # by cells, and by rows
        found = interval(
            true, predicted, "positive_likelihood_ratio", sample_weight=weights, **options
        )
        assert limits(found) == pytest.approx(tuple(expected), rel=0.07)


@pytest.mark.parametrize("case", CASES, ids=repr)
@pytest.mark.parametrize("weights", [None, np.arange(60) % 4 + 0.5], ids=["plain", "weighted"])
def test_influence_is_the_slope_in_a_rows_weight(case, weights):
    data = case.data()
    (job,) = quietly(lambda: compute(read(*data, weights, Options(), demands_for(case.metric))))
    bundle = whole_bundle(job)
    with np.errstate(all="ignore"):
        slopes = row_slopes(job, bundle)
    if slopes is None:
        assert job.statistic != "mean loss"
        assert case.name != "r2"
        return
    given, expected = np.ones(60) if weights is None else weights, []
    for row in (0, 7, 31):
        moved = [given * (1 + step * (np.arange(60) == row)) for step in (1e-5, -1e-5)]
        up, down = (
            quietly(ek.evaluate, *data, {"m": case.metric}, sample_weight=w)["m"] for w in moved
        )
        expected.append((up - down) / 2e-5)
    found = (slopes(slice(None)).ravel() * bundle.row_weights.ravel())[[0, 7, 31]]
    assert found == pytest.approx(expected, rel=1e-4, abs=1e-7 * max(abs(job.value), 1))


def default_data(task, n):
    rng = np.random.default_rng(1)
    if task == "regression":
        true = rng.normal(size=n)
        return true, true + rng.normal(size=n)
    true = rng.integers(2 if task == "binary" else 4, size=n)
    scores = special.softmax(np.eye(true.max() + 1)[true] + rng.normal(size=(n, true.max() + 1)), 1)
    return true, scores[:, 1] if task == "binary" else scores


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("option", ["labels", "by", "sample_weight", "time"])
def test_a_default_report_on_many_rows_resamples_none(task, option, monkeypatch):
    rows = np.arange(21_000)
    values = {"labels": None, "by": rows < 10_300, "sample_weight": rows % 3, "time": rows}
    monkeypatch.setattr(resampling.Sampler, "_counts", pytest.fail)
    report = ek.evaluate(*default_data(task, 21_000), ci=0.95, **{option: values[option]})
    assert "influence" in report.to_dict()["method"]


def with_classes(*sizes):
    true = np.arange(len(sizes)).repeat(sizes)
    margins = np.eye(len(sizes))[true] + np.random.default_rng(3).normal(
        size=(len(true), len(sizes))
    )
    scores = special.softmax(margins, 1)
    return true, scores[:, 1] if len(sizes) == 2 else scores


@pytest.mark.parametrize(
    ("name", "enough", "too_few"),
    [
        ("average_precision", (250, 250), (250, 249)),
        ("average_precision", (600, 30), (600, 29)),
        ("average_precision", (30, 600), (29, 600)),
        ("average_precision", (300, 300, 90), (300, 300, 89)),
        ("auc", (300, 300, 10), (300, 300, 9)),
    ],
)
def test_influence_needs_enough_rows_of_each_class(name, enough, too_few):
    for sizes, method in ((enough, "influence"), (too_few, "bootstrap")):
        true, scores = with_classes(*sizes)
        assert interval(true, scores, name, n_resamples=20).method == method


@pytest.mark.parametrize(
    ("n", "outlier", "method"),
    [(600, 0, "influence"), (499, 0, "bootstrap"), (600, 20, "bootstrap")],
)
def test_a_difference_that_few_rows_decide_is_resampled(n, outlier, method):
    true, *errors = np.random.default_rng(4).normal(size=(3, n))
    errors[0][0] += outlier
    found = ek.compare(true, {"a": true + errors[0], "b": true + errors[1]}, "r2", n_resamples=20)
    assert found["b"].method == method


@pytest.mark.parametrize(("name", "method"), [("r2", "influence"), ("median_ae", "order")])
@pytest.mark.parametrize(
    ("option", "enough", "too_few"),
    [
        ("sample_weight", np.arange(600) % 2 + 1, np.arange(600) % 2 * 9 + 1),
        ("clusters", np.arange(600) % 570, np.arange(600) % 300),
    ],
)
def test_influence_needs_enough_effective_units(name, method, option, enough, too_few):
    data = default_data("regression", 600)
    found = [interval(*data, name, n_resamples=20, **{option: own}) for own in (enough, too_few)]
    assert [own.method for own in found] == [method, "bootstrap"]


@pytest.mark.parametrize("name", ["average_precision", "neg_auc"])
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_groups_method_does_not_depend_on_its_neighbours(name, is_shared):
    groups = [with_classes(*sizes) for sizes in ((540, 20), (500, 100), (590, 0), (400, 220))]
    by = np.arange(4).repeat([len(true) for true, _ in groups])
    data, weights = map(np.concatenate, zip(*groups)), np.full(len(by), 0.5)
    clusters = np.concatenate([np.arange(len(true)) for true, _ in groups]) if is_shared else None
    report = quietly(
        ek.evaluate, *data, name, by=by, ci=0.95, sample_weight=weights, clusters=clusters
    )
    found = [group[name] for group in report.groups.values()]
    assert [own.method for own in found] == ["bootstrap", "influence"] * 2
    for at, slack in ((0, 0.5), (1, 1e-9), (3, 1e-9)):
        own = {"sample_weight": weights[by == at]}
        own["clusters"] = clusters[by == at] if is_shared else None
        alone = interval(*groups[at], name, **own)
        assert limits(found[at]) == pytest.approx(limits(alone), abs=slack * alone.stderr)


def test_many_rows_that_all_hit_are_not_certain():
    assert interval([{1}] * 600, [[1]] * 600, "hit_rate@3", n_resamples=20).low < 0.995


@pytest.mark.parametrize(
    ("bounds", "link"),
    [
        ((0, 1), special.logit),
        ((-1, 1), np.arctanh),
        ((-math.inf, 1), lambda value: -np.log(1 - value)),
        ((0, math.inf), np.log),
        ((-math.inf, math.inf), np.positive),
    ],
)
def test_limits_within_bounds_are_symmetric_on_a_scale_without_any(bounds, link):
    value, reach = np.array([0.02, 0.5, 0.9]), np.array([0.05, 0.001, 0.3])
    slope = (link(value + 1e-7) - link(value - 1e-7)) / 2e-7
    expected = link(value) + np.array([-reach, reach]) * slope
    assert link(limits_within(value, reach, bounds)) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("design", ["", "sample_weight", "clusters", "by"])
def test_influence_agrees_with_the_bootstrap(task, design, monkeypatch):
    monkeypatch.setattr(methods, "_ENOUGH_UNITS", 100)
    data, keys = default_data(task, 1200), np.arange(1200)
    options = {"sample_weight": keys % 3, "clusters": keys % 200, "by": keys < 570}
    options = {"ci": 0.9, "n_resamples": 1500} | ({design: options[design]} if design else {})
    name = {"binary": "average_precision", "multiclass": "auc", "regression": "r2"}[task]
    reports = [ek.evaluate(*data, name, ci_method=m, **options) for m in ("auto", "bootstrap")]
    found, drawn = (
        report.groups[True][name] if design == "by" else report[name] for report in reports
    )
    assert found.method == "influence"
    assert found.stderr == pytest.approx(drawn.stderr, rel=0.07)
    assert limits(found) == pytest.approx(limits(drawn), abs=0.3 * drawn.stderr)


@pytest.mark.parametrize("name", ["median_ae", "neg_median_ae", "qwk", "accuracy"])
@pytest.mark.parametrize("design", ["sample_weight", "clusters"])
def test_medians_and_labels_of_many_dependent_rows_agree_with_the_bootstrap(
    name, design, monkeypatch
):
    monkeypatch.setattr(methods, "_ENOUGH_UNITS", 100)
    data, keys = (
        default_data("regression" if "median" in name else "multiclass", 3000),
        np.arange(3000),
    )
    options = {design: keys % (3 if design == "sample_weight" else 300), "ci": 0.9}
    options |= {"by": keys % 300 < 140, "n_resamples": 1500}
    reports = [ek.evaluate(*data, name, ci_method=m, **options) for m in ("auto", "bootstrap")]
    for found, drawn in zip(*((report[name], report.groups[True][name]) for report in reports)):
        assert found.method in ("order", "influence")
        assert limits(found) == pytest.approx(limits(drawn), abs=0.6 * drawn.stderr)


@pytest.mark.parametrize(
    "name", ["auc", "average_precision", "f1", "log_loss", "ece", "r2", "median_ae"]
)
@pytest.mark.parametrize("n", [16, 200, 12_000])
def test_a_negated_metric_has_the_negated_limits(name, n):
    data = default_data("regression" if name in ("r2", "median_ae") else "binary", n)
    plain, negated = (interval(*data, key, n_resamples=99) for key in (name, f"neg_{name}"))
    assert (negated.method, -negated.high, -negated.low) == (
        plain.method,
        pytest.approx(plain.low),
        pytest.approx(plain.high),
    )


@pytest.mark.parametrize("name", ["rmse", "mape", "r2"])
def test_heavy_tails_are_pointed_out_and_normal_errors_are_not(name):
    true = 10 + np.random.default_rng(2).normal(size=(2, 60))
    ek.evaluate(true[0], (true[0] + true[1]) / 2, name, ci=0.95)
    true[1, 0] = 100
    with pytest.warns(UserWarning, match=f"A few rows decide much of {name}"):
        ek.evaluate(true[0], (true[0] + true[1]) / 2, name, ci=0.95)


def test_an_interrupt_stops_every_thread(monkeypatch):
    monkeypatch.setenv("EVALKIT_NUM_THREADS", "3")
    draw, calls = resampling.Sampler.draw, []

    def interrupted(sampler, some):
        calls.append(some)
        if some.start == 4 * calls[0].stop:  # the calling thread's second block
            raise KeyboardInterrupt
        return draw(sampler, some)

    monkeypatch.setattr(resampling.Sampler, "draw", interrupted)
    options = {"ci": 0.9, "ci_method": "bootstrap", "n_resamples": 100_000}
    with pytest.raises(KeyboardInterrupt):
        ek.evaluate(*default_data("regression", 5000), "r2", **options)
    assert len(calls) < 200  # of 3,847


@pytest.mark.parametrize("name", ["precision", "accuracy", "f1"])
def test_weighted_counts_without_an_error_are_not_certain(name):
    assert interval(*from_cells(12, 0, 0, 12), name, sample_weight=np.arange(24) % 2 + 1).low < 0.9


def test_a_hit_rate_of_one_is_not_certain():
    found = interval([{1}] * 30, [[1]] * 30, "hit_rate@3")
    assert found.low == pytest.approx(stats.binomtest(30, 30).proportion_ci(method="wilson").low)


def test_three_clusters_reach_beyond_their_own_values():
    is_right = np.arange(600) % 200 < np.repeat([140, 150, 160], 200)
    found = interval(
        np.arange(600) % 2,
        (np.arange(600) + ~is_right) % 2,
        "accuracy",
        clusters=np.arange(600) // 200,
    )
    assert limits(found) == pytest.approx(stats.t.interval(0.95, 2, 0.75, 0.05 / 3**0.5), abs=0.01)


def test_groups_of_two_rows_leave_the_mean_bounded():
    errors, by = np.random.default_rng(0).lognormal(size=204), np.maximum(np.arange(204) // 2, 99)
    mean = quietly(ek.evaluate, errors, errors * 0, "mae", by=by, ci=0.95).mean["mae"]
    assert mean < mean.high < mean + 3 * mean.stderr
