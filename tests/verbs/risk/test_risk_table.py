"""Bands of risk: their counts, their ties, their intervals, and the forms of the table."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import evalkit as ek

RNG = np.random.default_rng(0)
ODDS = RNG.normal(-1.5, 1.5, 1000)
RISK = special.expit(ODDS)
TRUE = (RNG.random(1000) < RISK) * 1
SITE = np.arange(1000) // 25
STORED = Path(__file__).parents[2] / "stored" / "release-0.3"


def assert_same(first, second, but=()):
    tables = (own.to_pandas().drop(columns=list(but)) for own in (first, second))
    pd.testing.assert_frame_equal(*tables, rtol=1e-9)


@pytest.mark.usefixtures("both_paths")
def test_deciles_are_those_of_pandas_with_wilsons_intervals():
    table = ek.risk_table(TRUE, RISK)
    rows = pd.DataFrame({"y": TRUE, "p": RISK}).groupby(9 - pd.qcut(RISK, 10, labels=False))
    events = rows.y.sum().to_numpy()
    limits = [stats.binomtest(k, 100).proportion_ci(method="wilson") for k in events]
    expected = {
        "n_rows": rows.size(),
        "observed": events,
        "expected": rows.p.sum(),
        "predicted": rows.p.mean(),
        "lowest_risk": rows.p.min(),
        "highest_risk": rows.p.max(),
        "rate": rows.y.mean(),
        "low": [own.low for own in limits],
        "high": [own.high for own in limits],
        "lift": rows.y.mean() / TRUE.mean(),
        "capture": events.cumsum() / TRUE.sum(),
    }
    for name, column in expected.items():
        np.testing.assert_allclose(getattr(table, name), column, atol=1e-12, err_msg=name)
    assert table.lift[0] == pytest.approx(ek.metric("lift@10%")(TRUE, RISK))


@pytest.mark.parametrize("kind", ["float64", "float32", "float16", "logit"])
@pytest.mark.parametrize("edges", [np.arange(0.1, 1, 0.1), np.arange(1, 10) / 10])
def test_a_risk_that_differs_from_an_edge_by_rounding_lies_on_it(kind, edges):
    votes = np.arange(1, 10) / 10
    risks = special.logit(votes) if kind == "logit" else votes.astype(kind)
    table = ek.risk_table(np.arange(9) % 2, risks, edges, input=kind if kind == "logit" else None)
    assert table.n_rows.tolist() == [1] * 9
    assert ek.risk_table([0, 1], [0.3 - 1e-9, 0.3], [0.3]).n_rows.tolist() == [1, 1]


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.integers(1, 60), st.integers(1, 20), st.integers(1, 12))
def test_ties_stay_whole_in_any_order_and_a_weight_counts_as_repeats(seed, n, n_risks, bands):
    rng = np.random.default_rng(seed)
    true, risk, times = (
        rng.integers(2, size=n),
        rng.choice(rng.random(n_risks), n),
        rng.integers(4, size=n),
    )
    true[0] = times[0] = 1
    table = ek.risk_table(true, risk, bands, sample_weight=times)
    assert len(table) <= bands
    assert (table.lowest_risk[:-1] > table.highest_risk[1:]).all()
    for low, high, n_rows, observed in zip(
        table.lowest_risk, table.highest_risk, table.n_rows, table.observed
    ):
        is_inside = (low <= risk) & (risk <= high) & (times > 0)
        assert (n_rows, observed) == (is_inside.sum(), times[is_inside] @ true[is_inside])
    order = rng.permutation(n)
    shuffled = ek.risk_table(true[order], risk[order], bands, sample_weight=times[order] / 10)
    assert_same(table, shuffled, but=["weight", "observed", "expected"])
    repeated = ek.risk_table(true.repeat(times), risk.repeat(times), bands)
    assert_same(table, repeated, but=["n_rows", "low", "high"])


@pytest.mark.parametrize("n_high", [6, 94])
def test_a_small_group_keeps_its_band_beside_a_large_tie(n_high):
    table = ek.risk_table(TRUE[:100], np.where(np.arange(100) < n_high, 0.6, 0.1))
    assert table.n_rows.tolist() == [n_high, 100 - n_high]
    assert "Fewer bands than 10" in str(table)


def test_edges_belong_to_the_band_above():
    table = ek.risk_table([0, 1, 0, 1, 1], [0.01, 0.05, 0.1, 0.2, 0.3], [0.2, 0.05, 0.9])
    assert (table.n_rows.tolist(), table.observed.tolist()) == ([2, 2, 1], [2, 1, 0])


@pytest.mark.parametrize("bands", [4, [0.05, 0.2]])
def test_every_form_of_the_same_risks_gives_one_table(bands):
    table, words = ek.risk_table(TRUE, RISK, bands), np.array(["well", "ill"])[TRUE]
    for true, given_, options in [
        (TRUE, ODDS, {"input": "logit"}),
        (TRUE, np.c_[3 - ODDS / 2, 3 + ODDS / 2], {"input": "logit"}),
        (words, np.c_[RISK, 1 - RISK], {"pos_label": "ill"}),
        (pl.Series(words), pa.array(RISK), {"pos_label": "ill"}),
        ([*TRUE, -100], pd.Series([*RISK, 0.5]), {}),
    ]:
        assert_same(ek.risk_table(true, given_, bands, **options), table)


def test_logits_that_round_to_certainty_keep_their_order():
    assert ek.risk_table([0, 0, 1, 1], [40, 41, 50, 51], 2, input="logit").rate.tolist() == [1, 0]


def test_mere_scores_expect_nothing():
    table = ek.risk_table(TRUE, 600 + 40 * ODDS, input="score")
    assert_same(
        table, ek.risk_table(TRUE, RISK), ["expected", "predicted", "lowest_risk", "highest_risk"]
    )
    assert np.isnan(table.expected).all()
    assert "expected" not in str(table)


def test_copies_within_a_cluster_add_no_evidence():
    once = ek.risk_table(TRUE, RISK, 3)
    copied = TRUE.repeat(9), RISK.repeat(9), 3
    table = ek.risk_table(*copied, clusters=np.arange(1000).repeat(9))
    np.testing.assert_allclose([table.low, table.high], [once.low, once.high], rtol=0.03)
    assert (ek.risk_table(*copied).high < once.high * 0.95).all()


@pytest.mark.parametrize("side", [{"clusters": np.arange(1000)}, {"sample_weight": np.ones(1000)}])
def test_weights_or_clusters_that_change_nothing_leave_the_intervals_of_few_events(side):
    plain, table = ek.risk_table(TRUE, RISK), ek.risk_table(TRUE, RISK, **side)
    assert plain.observed.min() <= 2
    np.testing.assert_allclose([table.low, table.high], [plain.low, plain.high], rtol=0.04)


def test_a_band_without_events_is_as_unsure_as_the_clusters_make_the_others():
    true = TRUE * (np.median(RISK) < RISK)
    once = ek.risk_table(true, RISK, 2)
    table = ek.risk_table(true.repeat(9), RISK.repeat(9), 2, clusters=np.arange(1000).repeat(9))
    assert (table.rate[1], table.high[1]) == (0, pytest.approx(once.high[1], rel=0.03))


def test_sampled_negatives_cost_only_the_precision_that_they_lose():
    is_kept = (TRUE == 1) | (np.arange(1000) % 2 == 0)
    table = ek.risk_table(TRUE[is_kept], RISK[is_kept], 1, sample_weight=2 - TRUE[is_kept])
    counts = np.bincount(TRUE[is_kept])
    reach = 1.96 * np.sqrt((1 / counts).sum()) * np.array([-1, 1])
    limits = special.expit(special.logit(table.rate) + reach)
    assert [*table.low, *table.high] == pytest.approx(limits, rel=0.005)


def test_a_run_brings_its_class_its_weights_and_its_groups():
    words, weights = np.array(["well", "ill"])[TRUE], 1.0 + SITE % 3
    side = {"pos_label": "ill", "sample_weight": weights}
    run = ek.cross_validate(LogisticRegression(), ODDS[:, None], words, "auc", groups=SITE, **side)
    plain = ek.risk_table(words, np.array(run.oof), clusters=SITE, **side)
    assert_same(ek.risk_table(words, run), plain)


def test_a_run_of_margins_is_tabled_on_its_tested_rows():
    run = ek.cross_validate(LinearSVC(), ODDS[:, None], TRUE, "auc", time=SITE)
    table = ek.risk_table(TRUE, run)
    assert table.n_rows.sum() == np.count_nonzero(~np.isnan(run.oof)) < 1000
    assert np.isnan(table.expected).all()


def test_without_events_there_is_no_lift():
    with pytest.warns(ek.UndefinedMetricWarning, match="no event"):
        table = ek.risk_table(0 * TRUE, RISK)
    assert np.isnan([table.lift, table.capture]).all()
    assert (table.high > 0).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(((TRUE, RISK, bands), "bands must be") for bands in (0, 2.5, True, "10", [], [np.nan])),
        ((TRUE, RISK, [5, 20]), "0.05 for 5%"),
        ((TRUE, ODDS), "input='logit' or input='score'"),
        ((TRUE, np.c_[RISK, RISK]), "sum to 1"),
        ((SITE % 3, RISK), "risk_table needs"),
        (([0, 1, 2], np.eye(3)), "A risk table is for two classes"),
        ((["a", "b"], [[0.2, 0.8], [0.5, 0.5]]), "pos_label"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        ek.risk_table(*arguments)


@pytest.mark.parametrize("options", [{}, {"input": "score", "sample_weight": RISK, "time": SITE}])
def test_the_forms_of_the_table(options):
    table = ek.risk_table(np.array(["a", "<b>"])[TRUE], RISK, pos_label="<b>", **options)
    stored = json.loads(json.dumps(table.to_dict(), allow_nan=False))
    for again in (ek.from_dict(stored), pickle.loads(pickle.dumps(table))):
        assert str(again) == str(table)
        assert_same(again, table)
    assert pd.DataFrame(stored).rate.tolist() == table.rate.tolist()
    pd.testing.assert_frame_equal(
        table.to_polars().to_pandas(), table.to_pandas(), check_dtype=False
    )
    assert "&lt;b&gt;" in table._repr_html_()
    with pytest.raises(ValueError, match=r"damaged.*rate"):
        ek.from_dict(stored | {"rate": stored["rate"][1:]})


def test_what_release_0_3_stored_opens():
    from_json = ek.from_dict(json.loads((STORED / "risk_table.json").read_text("utf-8")))
    for table in (from_json, pickle.loads((STORED / "risk_table.pickle").read_bytes())):
        assert f"{table}\n" == (STORED / "risk_table.txt").read_text("utf-8")
        assert table.observed.tolist() == [1, 2]


def test_weights_whose_total_overflows_are_refused():
    with pytest.raises(ValueError, match="sample_weight adds up"):
        ek.risk_table(TRUE, RISK, sample_weight=np.full(1000, 1e307))
