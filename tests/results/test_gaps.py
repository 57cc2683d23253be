"""`Report.gaps`, and long tables of groups."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats

import evalkit as ek

RNG = np.random.default_rng(0)
Y, GROUPS = RNG.integers(2, size=900), RNG.choice(["a", "b", "c"], 900, p=[0.2, 0.7, 0.1])
P = np.where(GROUPS == "c", RNG.random(900), (Y + 2 * RNG.random(900)) / 3)


def of_shares(*counts, ci=0.95):
    """Each pair is a group's rows that are found, and all its rows."""
    found = np.concatenate([np.arange(n) < k for k, n in counts])
    by = np.repeat(np.arange(len(counts)), [n for _, n in counts])
    return ek.evaluate(np.ones_like(found), found, "recall", by=by, ci=ci)


@pytest.mark.filterwarnings("ignore:.*Too few")
@pytest.mark.parametrize(
    ("own", "reference", "low", "high"),
    [
        ((56, 70), (48, 80), 0.0524, 0.3339),
        ((9, 10), (3, 10), 0.1705, 0.8090),
        ((5, 56), (0, 29), -0.0381, 0.1926),
        ((10, 10), (0, 20), 0.6791, 1.0),
    ],
)
def test_a_gap_of_shares_has_newcombes_interval(own, reference, low, high):
    gap = of_shares(own, reference).gaps(reference=1)["recall"][0]
    assert (gap.low, gap.high) == pytest.approx((low, high), abs=6e-5)


@pytest.mark.filterwarnings("ignore:Too few negatives")
def test_the_interval_reaches_zero_at_the_level_of_p():
    p_value = of_shares((30, 50), (160, 200)).gaps()["recall"][0].p_value
    at_that_level = of_shares((30, 50), (160, 200), ci=1 - p_value).gaps()["recall"][0]
    assert at_that_level.high == pytest.approx(0, abs=1e-6)


def test_each_group_is_set_against_the_largest():
    report = ek.evaluate(Y, P, ["recall", "auc", "mcc", "log_loss"], by=GROUPS, ci=0.95)
    gaps = report.gaps()
    assert gaps.reference == "b"
    for key in report:
        assert list(gaps[key]) == ["a", "c"]
        for group, gap in gaps[key].items():
            own, theirs = report.groups[group][key], report.groups["b"][key]
            assert gap.low < gap.difference == own - theirs < gap.high
            assert gap.ratio == (None if key == "mcc" else own / theirs)
            assert key == "mcc" or gap.ratio_low < gap.ratio < gap.ratio_high
            assert (gap.p_value < 0.05) == (not gap.low < 0 < gap.high)
    a, c = gaps["auc"].values()
    assert (c.p_adjusted, a.p_adjusted) == (2 * c.p_value, a.p_value)
    assert "Against b, auc is lower in c." in str(gaps)
    assert gaps.to_pandas().set_index(["metric", "group"])["low"]["auc", "c"] == c.low
    assert report.gaps("c")["auc"]["b"].high == pytest.approx(-c.low)


def test_an_undefined_group_is_outside_holms_count():
    true = np.where(GROUPS == "a", 0, Y)
    with pytest.warns(ek.UndefinedMetricWarning):
        gaps = ek.evaluate(true, P, "recall", by=GROUPS, ci=0.95).gaps()["recall"]
    assert all(map(math.isnan, (gaps["a"].difference, gaps["a"].ratio, gaps["a"].p_adjusted)))
    assert gaps["c"].p_adjusted == gaps["c"].p_value


def test_clusters_widen_a_gap():
    true, scores, by = (np.repeat(column, 10) for column in (Y, P, GROUPS))
    plain, clustered = (
        ek.evaluate(true, scores, "recall", by=by, ci=0.95, clusters=clusters).gaps()["recall"]["c"]
        for clusters in (None, np.arange(900).repeat(10))
    )
    assert clustered.high - clustered.low > 2.5 * (plain.high - plain.low)


@pytest.mark.filterwarnings("ignore:Too few negatives")
def test_a_reference_of_several_columns_is_a_tuple():
    report = ek.evaluate(Y, P, "brier", by={"group": GROUPS, "half": np.arange(900) // 450}, ci=0.9)
    assert len(report.gaps(("a", 1))["brier"]) == 5


@pytest.mark.parametrize(
    ("options", "reference", "message"),
    [
        ({"by": GROUPS}, None, "evaluate with by= and ci="),
        ({"ci": 0.9}, None, "evaluate with by= and ci="),
        ({"by": Y * 0, "ci": 0.9}, None, "there is no gap"),
        ({"by": GROUPS, "ci": 0.9}, "z", "the groups are 'a', 'b'"),
    ],
)
def test_what_gaps_lack_is_named(options, reference, message):
    with pytest.raises(ValueError, match=message):
        ek.evaluate(Y, P, "recall", **options).gaps(reference)


@pytest.mark.parametrize("metric", ["mae", "r2", "bias"])
def test_a_long_table_shows_its_worst_group(metric):
    shops = np.repeat([f"shop {number:03}" for number in range(200)], 20)
    true = RNG.normal(size=4000)
    predicted = true + RNG.normal(0, 0.1, 4000) - 5 * (shops == "shop 117")
    report = ek.evaluate(true, predicted, metric, by=shops, ci=0.9, n_resamples=50)
    for result in (report, report.gaps()):
        assert "shop 117" in str(result)
        assert "shop 117" in result._repr_html_()
        assert len(str(result).splitlines()) < 50


def paired_errors(sign=1):
    """The errors of 50 patients on three devices. With sign -1, "b" errs where "a" does not."""
    rng = np.random.default_rng(1)
    own = rng.uniform(1, 5, 50)
    return np.array([own, 3 + sign * (own - 3), own * 1.1]) + rng.normal(0, 0.1, (3, 50))


def of_devices(errors, metric="mae", **options):
    by, options = np.repeat([*"abc"], 50), options or {"clusters": np.tile(np.arange(50), 3)}
    return ek.evaluate(np.full(150, 0.5), 0.5 + errors.ravel(), metric, by=by, ci=0.95, **options)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("reference", ["a", "c"])
def test_groups_that_share_clusters_get_about_the_paired_t_interval(sign, reference):
    errors = paired_errors(sign)
    gap = of_devices(errors).gaps(reference)["mae"]["b"]
    low, high = stats.ttest_rel(errors[1], errors["abc".index(reference)]).confidence_interval()
    assert (gap.low, gap.high) == pytest.approx((low, high), abs=0.15 * (high - low))
    assert (gap.p_value < 0.05) == (gap.low > 0 or gap.high < 0)


def test_a_steady_ratio_is_found_and_survives_a_pickle():
    report = of_devices(paired_errors())
    gap = report.gaps("a")["mae"]["c"]
    assert 1.07 < gap.ratio_low < gap.ratio < gap.ratio_high < 1.13
    assert pickle.loads(pickle.dumps(report)).gaps("a")["mae"]["c"] == gap


def test_groups_that_share_times_are_paired_by_block():
    errors = np.sort(paired_errors())
    gap = of_devices(errors, time=np.tile(np.arange(50), 3)).gaps("a")["mae"]["c"]
    blocks = errors.reshape(3, 10, 5).mean(-1)
    low, high = stats.ttest_rel(blocks[2], blocks[0]).confidence_interval()
    assert (gap.low, gap.high) == pytest.approx((low, high), abs=0.2 * (high - low))


def test_paired_labels_that_always_agree_keep_a_width():
    predicted, patient = np.tile(np.arange(60) % 3 > 0, 2), np.tile(np.arange(60), 2)
    report = ek.evaluate(
        np.ones(120, bool),
        predicted,
        "accuracy",
        by=np.arange(120) // 60,
        clusters=patient,
        ci=0.95,
    )
    gap = report.gaps(0)["accuracy"][1]
    assert (gap.low, gap.high) == pytest.approx((-0.06, 0.06), abs=0.005)  # z² / (60 + z²)
