"""`Report.gaps`, and long tables of groups."""

import math

import numpy as np
import pytest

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
