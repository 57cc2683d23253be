"""`leaderboard`, against `compare`, Tukey's test and plain resampling."""

import math
import pickle
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import special, stats
from sklearn.linear_model import Ridge

import evalkit as ek
from evalkit._inference import covariance
from evalkit._results.difference import format_difference

RNG = np.random.default_rng(0)
N = 600
TRUE = RNG.integers(2, size=N)
AMOUNT = RNG.normal(size=N)
SHOP = np.arange(N) % 3
SKILLS = {"weak": 0.3, "good": 1.6, "near": 1.55, "middling": 0.75}
RISKS = {name: special.expit(RNG.normal((TRUE - 0.5) * own)) for name, own in SKILLS.items()}
AMOUNTS = {name: RNG.normal(AMOUNT + 0.1 / own, 1 / own) for name, own in SKILLS.items()}


def ranges(board):
    return [(own.best_rank, own.worst_rank) for own in board.values()]


@pytest.mark.parametrize("metric", ["auc", "accuracy", "f1", "brier", "average_precision", "rmse"])
@pytest.mark.parametrize("sampling", ["", "sample_weight", "clusters", "time"])
def test_values_ranks_and_errors_are_those_of_compare(metric, sampling):
    true, models = (AMOUNT, AMOUNTS) if metric == "rmse" else (TRUE, RISKS)
    options = {sampling: 1 + SHOP if sampling == "sample_weight" else np.arange(N) // 6}
    options.pop("", None)
    board = ek.leaderboard(true, models, metric, **options)
    first, second, *_ = board
    assert ({first, second}, [*board][2:]) == ({"good", "near"}, ["middling", "weak"])
    assert (board.contenders, ranges(board)[:2]) == ([first, second], [(1, 2), (1, 2)])
    two = {name: models[name] for name in (first, second)}
    theirs = ek.compare(true, two, metric, **options)
    own = ek.leaderboard(true, two, metric, **options)[second].behind
    assert board[second].value == theirs.scores[second]
    assert own.difference == pytest.approx(theirs[second].difference)
    assert own.stderr == pytest.approx(theirs[second].stderr, rel=0.12)
    assert own.p_adjusted == pytest.approx(own.p_value)
    behind = board["weak"].behind
    assert (behind.verdict, np.sign(behind.low)) == ("worse", np.sign(behind.high))


def test_independent_means_get_tukeys_test():
    grades = np.random.default_rng(1).normal(np.linspace(0, 0.12, 8), size=(4000, 8))
    board = ek.leaderboard(None, pd.DataFrame(grades), "mean")
    tukey, first = stats.tukey_hsd(*grades.T), next(iter(board))
    for name in [*board][1:]:
        own = board[name].behind
        assert own.p_adjusted == pytest.approx(tukey.pvalue[name, first], abs=0.03)
        assert own.low == pytest.approx(tukey.confidence_interval().low[name, first], abs=0.002)
        assert (own.high < 0) == (own.verdict == "worse")
    beats = (tukey.pvalue < 0.05) & (tukey.statistic > 0)
    assert {n: own.best_rank for n, own in board.items()} == dict(enumerate(1 + beats.sum(0)))
    assert {n: own.worst_rank for n, own in board.items()} == dict(enumerate(8 - beats.sum(1)))


def test_equal_models_are_seldom_ruled_out_and_the_luck_is_taken_out():
    rng, found = np.random.default_rng(2), []
    for _ in range(60):
        board = ek.leaderboard(None, dict(enumerate(rng.normal(size=(20, 200)))), "mean")
        found.append(
            [len(board.contenders) < 20, max(board.scores["mean"].values()), board.expected]
        )
    ruled_out, raw, expected = np.mean(found, 0)
    assert ruled_out <= 0.1
    assert abs(expected) < raw / 6


def test_a_clear_winner_owes_nothing_to_luck():
    board = ek.leaderboard(TRUE, {n: RISKS[n] for n in ("weak", "good")}, "auc")
    assert board.expected == board["good"].value
    assert "good is the best of 2; expect its auc to stay about" in str(board)


def test_copies_share_their_rank_and_cost_no_power():
    copies = {"good": RISKS["good"], **dict.fromkeys(range(30), RISKS["near"])}
    copies["rounded"] = RISKS["near"].astype(np.float32)
    board, two = (
        ek.leaderboard(TRUE, own, "brier") for own in (copies, dict([*copies.items()][:2]))
    )
    assert len({board[at].rank for at in range(30)}) == 1
    assert len(board.contenders) == 32
    widths = [[own.behind.high - own.behind.low for own in b.values()] for b in (board, two)]
    assert max(widths[0]) < 1.25 * max(widths[1])


@pytest.mark.parametrize("failure", [1e30, 1e200])
def test_a_model_that_has_blown_up_hides_no_other_difference(failure):
    board = ek.leaderboard(AMOUNT, AMOUNTS | {"wild": AMOUNT * failure}, "mae")
    assert [*board][-1] == "wild"
    assert ranges(board)[2][0] == 3


@pytest.mark.parametrize("size", [1e2, 1e6, 1e12])
@pytest.mark.parametrize("n_rows", [1, N])
def test_wild_models_change_neither_the_ranks_of_the_rest_nor_the_luck(size, n_rows):
    wild = {
        -at: own + size * (np.arange(N) < n_rows) * own for at, own in enumerate(AMOUNTS.values())
    }
    plain, board = (ek.leaderboard(AMOUNT, own, "mse") for own in (AMOUNTS, AMOUNTS | wild))
    assert board.expected == pytest.approx(plain.expected, rel=0.005)
    assert board["middling"].behind.stderr == pytest.approx(plain["middling"].behind.stderr, 0.02)


@pytest.mark.parametrize("metric", ["auc", "oe_ratio"])
def test_a_copy_is_behind_by_nothing(metric):
    behind = ek.leaderboard(TRUE, dict.fromkeys("ab", RISKS["good"]), metric)["b"].behind
    assert (behind.low, behind.high, behind.p_value) == (0, 0, 1)


@pytest.mark.filterwarnings("ignore:The data cannot bound")
def test_an_infinite_loss_is_worse_in_compare_too():
    models = {"sound": AMOUNT, "lost": AMOUNT * 1e5}
    board = ek.leaderboard(TRUE, models, "perplexity", input="logit")
    assert (board["lost"].value, board["lost"].behind.verdict) == (math.inf, "worse")
    for names, verdict in (["sound", "lost"], "worse"), (["lost", "sound"], "better"):
        found = ek.compare(TRUE, {own: models[own] for own in names}, "perplexity", input="logit")
        assert found[names[1]].verdict == verdict
        assert "sound is better than lost, whose perplexity is infinite." in str(found)


def test_an_undefined_value_is_last():
    with pytest.warns(ek.UndefinedMetricWarning):
        board = ek.leaderboard(TRUE, {"none": 0 * TRUE, **RISKS}, "precision")
    last = board["none"]
    assert (last.rank, last.best_rank, last.behind.verdict) == (5, 5, "worse")
    assert board["weak"].worst_rank == 4
    with pytest.warns(ek.UndefinedMetricWarning):
        board = ek.leaderboard(TRUE, {"a": 0 * TRUE, "b": 0 * TRUE}, "precision")
    assert board.contenders == ["a", "b"]
    assert math.isnan(board.expected)
    assert "undefined for them all" in str(board)


def test_a_few_rows_prove_nothing():
    """Two right alarms have no variance, and five more right rows have an exact p of 0.06."""
    shy = TRUE * (TRUE.cumsum() <= 2)
    board = ek.leaderboard(TRUE, {"shy": shy, "good": RISKS["good"] > 0.5}, "precision")
    assert board.contenders == ["shy", "good"]
    for n_more, n_contenders in ((5, 2), (8, 1)):
        old = np.arange(1000) % 2
        new = np.where(np.arange(1000) < 2 * n_more, 1, old)
        assert len(ek.leaderboard(None, {"a": old, "b": new}, "mean").contenders) == n_contenders
    assert len(ek.leaderboard(AMOUNT, AMOUNTS, "max_error").contenders) == 4


def test_a_target_ranks_by_the_distance_on_either_side():
    shifts = {"high": 0.5, "low": -0.5, "right": 0.0, "far": -2}
    noise = np.random.default_rng(3).normal(size=(4, N))
    models = {name: AMOUNT + own + shift for (name, shift), own in zip(shifts.items(), noise)}
    board = ek.leaderboard(AMOUNT, models, "bias")
    assert (board.contenders, [*board][-1]) == (["right"], "far")
    assert ranges(board) == [(1, 1), (2, 3), (2, 3), (4, 4)]
    gap = abs(board["low"].value) - abs(board["right"].value)
    assert board["low"].behind.difference == pytest.approx(gap)


def test_a_negated_metric_and_ones_own_rank_alike():
    own = ek.metric(lambda y, p: np.mean((y - p) ** 2), needs="value", greater_is_better=False)
    plain, *others = (
        ek.leaderboard(AMOUNT, AMOUNTS, {"m": metric}, n_resamples=200)
        for metric in ("mse", "neg_mean_squared_error", own)
    )
    assert all(([*board], ranges(board)) == ([*plain], ranges(plain)) for board in others)
    assert others[0].expected == pytest.approx(-plain.expected)
    assert others[1]["weak"].behind.method == "bootstrap"


def test_each_group_is_a_leaderboard_of_its_rows():
    weights = (SHOP < 2) * 1.0
    with pytest.warns(UserWarning, match="Too few"):
        board = ek.leaderboard(TRUE, RISKS, ["brier", "auc"], by=SHOP, sample_weight=weights)
    alone = {name: own[SHOP == 1] for name, own in RISKS.items()}
    theirs, own = ek.leaderboard(TRUE[SHOP == 1], alone, ["brier", "auc"]), board.groups[1]
    assert ranges(own) == ranges(theirs)
    assert own.scores["auc"] == pytest.approx(theirs.scores["auc"])
    assert own["weak"].behind.stderr == pytest.approx(theirs["weak"].behind.stderr)
    assert len(board.groups[2].contenders) == 4


@pytest.fixture(scope="module")
def runs():
    run = partial(ek.cross_validate, Ridge(), y=AMOUNT, metrics="rmse")
    return {name: run(own[:, None]) for name, own in AMOUNTS.items()}


@pytest.mark.parametrize("as_oof", [False, True])
def test_runs_go_by_their_folds(runs, as_oof):
    given = {name: run.oof if as_oof else run for name, run in runs.items()}
    board = ek.leaderboard(AMOUNT, given, ["rmse", "mae"], by=SHOP)
    assert board.scores["rmse"] == pytest.approx({n: own.mean["rmse"] for n, own in runs.items()})
    assert (set(board.contenders), len(board.groups)) == ({"good", "near"}, 3)
    two = {name: given[name] for name in [*board][::2]}
    own = ek.leaderboard(AMOUNT, two, "rmse")["middling"].behind
    theirs = ek.compare(AMOUNT, two, "rmse")["middling"]
    assert own.method == "corrected_t"
    assert (own.low, own.high, own.p_value) == pytest.approx(
        (theirs.low, theirs.high, theirs.p_value)
    )


def test_runs_refuse_what_compare_does(runs):
    with pytest.raises(ValueError, match="clusters has no meaning"):
        ek.leaderboard(AMOUNT, runs, "rmse", clusters=SHOP)
    other = ek.cross_validate(Ridge(), AMOUNT[:, None], AMOUNT, "rmse", seed=1)
    with pytest.raises(ValueError, match="different folds"):
        ek.leaderboard(AMOUNT, runs | {"other": other}, "rmse")


def test_masks_and_queries():
    rng = np.random.default_rng(4)
    true = rng.integers(2, size=(40, 6, 6))
    flips = {"b": 0.3, "a": 0.1, "c": 0.5}
    masks = {name: true ^ (rng.random(true.shape) < own) for name, own in flips.items()}
    board = ek.leaderboard(true, masks, "dice", n_resamples=200)
    assert ([*board], ranges(board)) == ([*"abc"], [(1, 1), (2, 2), (3, 3)])
    board = ek.leaderboard(TRUE | (SHOP == 0), RISKS, "ndcg@3", query=np.arange(N) // 6)
    assert [*board][-1] == "weak"
    assert "100 queries" in str(board)


@pytest.mark.parametrize("metric", ["mean", "auc", "rmse"])
@pytest.mark.parametrize("oddity", ["none", "a near copy", "minute", "huge", "weights"])
def test_the_product_in_float32_is_that_in_float64(monkeypatch, metric, oddity):
    scale = {"minute": 1e-25, "huge": 1e25}.get(oddity, 1)
    models = {name: own * scale for name, own in AMOUNTS.items()}
    if oddity == "a near copy":
        models["copy"] = models["good"] + 1e-4 * models["weak"]
    true = {"mean": None, "auc": AMOUNT > 0, "rmse": AMOUNT * scale}[metric]
    weights = 1.0 + SHOP if oddity == "weights" else None

    def errors():
        board = ek.leaderboard(true, models, metric, sample_weight=weights)
        return [own.behind.stderr for own in board.values()]

    plain = errors()
    monkeypatch.setattr(covariance, "_LONG_PRODUCT", 0)
    assert errors() == pytest.approx(plain, rel=1e-4, abs=0)


def test_exports_and_pickles():
    board = ek.leaderboard(TRUE, RISKS, ["auc", "selection_rate"], by=SHOP, margin=0.1)
    again = pickle.loads(pickle.dumps(board))
    assert (str(again), dict(again), again.to_dict()) == (str(board), dict(board), board.to_dict())
    table = board.to_pandas().query("scope == 'pooled' and metric == 'auc'")
    assert table["model"].tolist() == [*board]
    assert table["best_rank"].tolist() == [own.best_rank for own in board.values()]
    assert table["expected"].iloc[0] == board.expected
    assert board.to_polars().shape == (32, 20)
    with pytest.raises(KeyError, match="'best' is not on this leaderboard"):
        board["best"]


def test_names_stay_text(tmp_path):
    models = dict(zip(["<b>$a$", "\x1b[2J", 3, ("x", 1)], RISKS.values()))
    board = ek.leaderboard(TRUE, models, "auc")
    assert "\x1b" not in str(board)
    assert "<b>" not in board._repr_html_()
    ax = ek.plot.leaderboard(board, ax=Figure().subplots())
    assert not any(label.get_parse_math() for label in ax.get_yticklabels())
    assert "<b>$a" not in ek.write_report(tmp_path / "r.html", TRUE, models, "auc").read_text()


def test_the_plot_shows_each_interval_and_is_not_squeezed():
    board = ek.leaderboard(AMOUNT, AMOUNTS | {"wild": AMOUNT * 1e6}, "rmse")
    ax = ek.plot.leaderboard(board, ax=Figure().subplots())
    drawn = {y: (low, high) for own in ax.collections for (low, y), (high, _) in own.get_segments()}
    assert drawn[2] == (board["middling"].behind.low, board["middling"].behind.high)
    assert ax.get_xlim()[1] < 10
    with pytest.raises(TypeError, match=r"result of evalkit\.leaderboard"):
        ek.plot.leaderboard(RISKS)


def test_the_report_ranks_all_and_shows_the_best_in_full(tmp_path):
    noise = np.random.default_rng(5).normal(size=(13, N))
    models = {f"m{at}": AMOUNT + own * 0.8**at for at, own in enumerate(noise)}
    page = ek.write_report(tmp_path / "r.html", AMOUNT, models, "rmse").read_text()
    assert ek.leaderboard(AMOUNT, models, "rmse")._verdict() in page
    ranked, in_full = (
        re.findall(r">(m\d+)<", re.search(f'<table class="{kind}">.*?</table>', page)[0])
        for kind in ("leaderboard", "metrics")
    )
    assert ranked == [*models][::-1]
    assert in_full == ["m0", *ranked[:9]]
    two = dict([*models.items()][:2])
    assert "Leaderboard" not in ek.write_report(tmp_path / "r.html", AMOUNT, two).read_text()


@pytest.mark.parametrize(
    ("models", "metric", "message"),
    [
        ({"a": TRUE}, "accuracy", "two or more models"),
        (pd.DataFrame(RISKS).set_axis([*"abca"], axis=1), "auc", "two columns named 'a'"),
        (AMOUNTS | {"huge": [10**400] * N}, "mae", "too large for a float at row 0"),
        (RISKS, "selection_rate", "nothing to rank"),
        (dict.fromkeys(range(2001), TRUE), "accuracy", "the limit is 2,000"),
        (RISKS | {"short": TRUE[1:]}, "auc", "'short'"),
    ],
)
def test_refusals(models, metric, message):
    with pytest.raises(ValueError, match=message):
        ek.leaderboard(TRUE, models, metric)


def test_a_model_without_a_value_does_not_stretch_the_plot():
    with pytest.warns(ek.UndefinedMetricWarning):
        board = ek.leaderboard(TRUE, {**RISKS, "silent": np.zeros(N)}, "precision")
    left, right = ek.plot.leaderboard(board, ax=Figure().add_subplot()).get_xlim()
    assert -0.5 < left < board["weak"].behind.low < 0 < right < 0.2


@pytest.mark.parametrize(
    ("numbers", "cells"),
    [
        ((-5.4e-4, -0.04, 2.4e-4), ["-0.0005", "-0.0400 to +0.0002"]),
        ((-5.4e-4, -8e-4, 2.4e-4), ["-5.400e-04", "-8.000e-04 to +2.400e-04"]),
        ((0.02, 1e-6, math.inf), ["+0.0200", "+1.000e-06 to +inf"]),
    ],
)
def test_a_small_gap_keeps_the_decimals_of_its_interval(numbers, cells):
    assert format_difference(*numbers) == cells


@pytest.mark.parametrize("metric", ["auc", "gini", "neg_auc"])
def test_a_perfect_auc_is_as_unsure_with_weights_or_clusters_as_without(metric):
    truth, how = np.arange(60) % 2, {"sample_weight": np.full(60, 2)}
    models = {"perfect": truth + np.arange(60) / 100, "constant": np.full(60, 0.5)}
    own, plain = (
        ek.evaluate(truth, models["perfect"], metric, ci=0.95, **more)[metric] for more in (how, {})
    )
    assert (own.low, own.high) == pytest.approx((plain.low, plain.high))
    stderrs = [
        ek.leaderboard(truth, models, metric, **more)["constant"].behind.stderr
        for more in ({}, how, {"clusters": np.arange(60)})
    ]
    assert stderrs == pytest.approx([stderrs[0]] * 3)
