"""Slices of probabilities: where they are wrong, and where they are merely hard."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit, logit, softmax

import evalkit as ek

N = 8000
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"debt": RNG.random(N), "noise": RNG.random(N), "branch": RNG.choice([*"nesw"], N)}
)
EAST, CHANCE = (TABLE["branch"] == "e").to_numpy(), RNG.random(N)
RISK = expit(3 * TABLE["debt"].to_numpy() - 3.3)
Y = CHANCE < RISK
HALVED = np.where(EAST, RISK / 2, RISK)


def wrong_in(*data, **options):
    found = ek.find_slices(*data, TABLE, **options).slices
    return [(own.rule, own.fault, own.label) for own in found if own.kind == "wrong"]


def drawn_from(shares, rng):
    return (shares.cumsum(1) < rng.random((len(shares), 1))).sum(1)


@pytest.mark.parametrize("metric", [None, "brier"])
@pytest.mark.parametrize(("times", "fault"), [(0.5, "too low"), (2, "too high")])
def test_a_wrong_group_comes_before_the_hard_ones(times, fault, metric):
    given = np.where(EAST, times * RISK, RISK)
    first, *others = ek.find_slices(Y, given, TABLE, metric).slices
    assert (first.rule, first.kind, first.fault, first.label) == ("branch = e", "wrong", fault, 1)
    assert (first.predicted, first.observed) == pytest.approx((given[EAST].mean(), Y[EAST].mean()))
    assert {(own.kind, own.fault) for own in others} == {("hard", None)}
    assert "debt" in others[0].columns


def test_a_wrong_group_is_found_although_its_loss_is_low():
    first = ek.find_slices(CHANCE < HALVED, RISK, TABLE).slices[0]
    assert (first.rule, first.fault) == ("branch = e", "too high")
    assert first.value < first.rest


@pytest.mark.parametrize(("factor", "fault"), [(3, "too sure"), (0.3, "too unsure")])
def test_probabilities_that_are_right_on_average_can_be_wrong(factor, fault):
    margin = np.random.default_rng(1).normal(0, 1.5, N)
    given = expit(np.where(EAST, factor, 1) * margin)
    assert wrong_in(expit(margin) > CHANCE, given) == [("branch = e", fault, None)]


def test_exact_probabilities_are_only_hard():
    draws = (np.random.default_rng(seed).random(N) < RISK for seed in range(1, 21))
    kinds = [{own.kind for own in ek.find_slices(y, RISK, TABLE).slices} for y in draws]
    assert sum(own == {"hard"} for own in kinds) >= 19
    text = str(ek.find_slices(Y, RISK, TABLE))
    assert text.startswith("No wrong slice and ")
    assert "Merely hard" in text
    assert "On all the rows" not in text


def test_a_bias_of_all_the_rows_is_said_once_and_makes_no_slice_hard_or_too_sure():
    given = expit(logit(RISK) + 2)
    found = ek.find_slices(Y, given, TABLE)
    assert f"{given.mean() / Y.mean():.1f} times too many" in " ".join(str(found).split())
    assert {own.fault for own in found.slices} <= {"too high"}
    assert ek.find_slices(CHANCE < 0.1, np.full(N, 0.4), TABLE).slices == []


def test_another_metric_calls_them_weak():
    found = ek.find_slices(Y, RISK, TABLE, "accuracy")
    assert {own.kind for own in found.slices} == {"weak"}
    assert "hard" not in str(found)


def test_every_form_of_two_classes_is_read_alike():
    words = np.where(Y, "late", "paid")
    assert wrong_in(Y, logit(HALVED), input="logit") == [("branch = e", "too low", 1)]
    assert wrong_in(Y, np.column_stack([1 - HALVED, HALVED])) == [("branch = e", "too low", 1)]
    assert wrong_in(words, HALVED, pos_label="late") == [("branch = e", "too low", "late")]
    assert wrong_in(words, 1 - HALVED, pos_label="paid") == [("branch = e", "too high", "paid")]
    padded = np.where(TABLE["noise"] < 0.2, -100, Y)
    assert wrong_in(padded, HALVED) == [("branch = e", "too low", 1)]


def test_one_class_of_many_is_named():
    rng = np.random.default_rng(2)
    logits = rng.normal(size=(N, 30))
    true = drawn_from(softmax(logits + 1.2 * np.outer(EAST, np.arange(30) == 17), 1), rng)
    assert wrong_in(true, softmax(logits, 1)) == [("branch = e", "too low", 17)]
    assert wrong_in(drawn_from(softmax(logits, 1), rng), softmax(logits, 1)) == []


def test_one_label_or_all_are_named():
    rng = np.random.default_rng(3)
    given = rng.uniform(0.02, 0.3, (N, 12))
    chances = rng.random(given.shape)
    one = given * (1 + np.outer(EAST, np.arange(12) == 5))
    assert wrong_in(chances < one, given) == [("branch = e", "too low", 5)]
    assert wrong_in(chances < given / (1 + EAST[:, None]), given) == [
        ("branch = e", "too high", None)
    ]


def test_labels_that_go_together_are_one_piece_of_evidence():
    given = np.tile(RISK[:, None], 25)
    draws = (np.random.default_rng(seed).random((N, 1)) < given for seed in range(1, 9))
    assert sum(bool(wrong_in(true, given)) for true in draws) <= 1


def test_weights_undo_a_sampling_of_the_negatives():
    weights = np.where(Y, 1, 4 * (np.random.default_rng(4).random(N) < 0.25))
    assert wrong_in(Y, RISK, sample_weight=weights) == []
    first = ek.find_slices(Y, HALVED, TABLE, sample_weight=weights).slices[0]
    assert (first.rule, first.fault) == ("branch = e", "too low")
    assert first.observed == pytest.approx(np.average(Y[EAST], weights=weights[EAST]))


def test_a_few_unlucky_clusters_are_not_wrong():
    users, alarms = np.arange(N) // 100, []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        data = rng.random(N) < rng.beta(1, 2, 80)[users], np.full(N, 1 / 3), rng.random((80, 4))
        found = (ek.find_slices(*data[:2], data[2][users], clusters=own) for own in (None, users))
        alarms.append([any(own.kind == "wrong" for own in each.slices) for each in found])
    as_rows, as_clusters = np.sum(alarms, 0)
    assert as_clusters <= 1 < 4 <= as_rows
    assert wrong_in(Y, HALVED, clusters=users) == [("branch = e", "too low", 1)]


def test_a_few_clusters_without_an_event_are_not_wrong():
    users = np.arange(N) // 20
    ward = users // 10
    true = (np.random.default_rng(7).random(400) < 0.15)[users] & (ward > 0)
    found = ek.find_slices(true, np.full(N, 0.15), {"first ward": ward == 0}, clusters=users)
    assert "wrong" not in {own.kind for own in found.slices}


def test_probabilities_of_zero():
    assert wrong_in(Y, np.where(EAST, 0, RISK)) == [("branch = e", "too low", 1)]
    assert wrong_in(Y & ~EAST, np.where(EAST, 0, RISK)) == []
    assert wrong_in(Y, np.where(np.arange(N) == Y.argmax(), 0, RISK)) == []
    assert wrong_in(Y, Y * 1.0, input="proba") == []


def test_the_kinds_reach_the_text_the_exports_and_the_plot():
    found = ek.find_slices(Y, HALVED, TABLE)
    first, n_hard = found.slices[0], len(found.slices) - 1
    assert re.search(
        rf"(?s)Wrong.*too low for class True +{first.predicted:.1%} +{first.observed:.1%}.*Merely",
        str(found),
    )
    exported = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert exported["kind"] == ["wrong"] + ["hard"] * n_hard
    assert exported["observed"] == [first.observed] + [None] * n_hard
    assert found.to_polars()["predicted"][0] == found.to_pandas()["predicted"][0] == first.predicted
    assert pickle.loads(pickle.dumps(found)).slices == found.slices
    ax = ek.plot.slices(found, ax=Figure().subplots())
    assert "too low" in ax.get_yticklabels()[0].get_text()
    marks = {line.get_label(): list(line.get_ydata()) for line in ax.lines}
    assert (marks["wrong"], marks["merely hard"]) == ([0], [*range(1, n_hard + 1)])


@pytest.fixture
def verdict(tmp_path, monkeypatch):
    monkeypatch.setitem(ek.write_report.__globals__, "as_svg", lambda *_: "")

    def of(*data, **options):
        text = ek.write_report(tmp_path / "report.html", *data, **options).read_text("utf-8")
        return re.search('class="verdict">(.*?)</div>', text)[1].replace("&#x27;", "'")

    return of


def test_the_verdict_tells_wrong_from_hard(verdict):
    assert "wrong where branch = e. They are too low" in verdict(Y, HALVED, "brier", features=TABLE)
    assert "merely hard" in verdict(Y, RISK, "brier", features=TABLE)


def test_the_verdict_says_when_the_events_are_far_off(verdict):
    assert "probabilities" not in verdict(Y, RISK, "auc")
    assert "probabilities" not in verdict(Y, 1.2 * RISK, "auc")
    assert "probabilities" not in verdict(Y, RISK / 4, "auc", input="score")
    low, times = RISK / 4, f"{4 * Y.mean() / RISK.mean():.1f} times too few"
    for text in (
        verdict(Y, low, "auc"),
        verdict(Y, low, "recall", threshold=0.05),
        verdict(Y, logit(low), "auc", input="logit"),
        verdict(~Y, 1 - low, "auc"),
        verdict(np.column_stack([Y, Y]), np.column_stack([low, low]), "auc"),
        verdict(
            np.where(Y, 2, EAST),
            np.outer(1 - low, [0.75, 0.25, 0]) + np.outer(low, [0, 0, 1]),
            "auc",
        ),
    ):
        assert times in text
    text = verdict(Y, {"good": RISK, "timid": low}, "auc")
    assert "probabilities of timid are too low" in text
    assert "probabilities of good" not in text


def test_the_verdict_says_when_a_constant_is_better(verdict):
    margin = np.random.default_rng(5).normal(0, 0.5, N)
    true, given = expit(margin) > CHANCE, expit(8 * margin)
    text = verdict(true, given, "auc")
    losses = ek.log_loss(true, given), ek.log_loss(true, np.full(N, true.mean()))
    assert "worse than a constant's" in text
    assert "{:.4f} against {:.4f}".format(*losses) in text
    assert "times too" not in text


@pytest.mark.filterwarnings("ignore:The interval has no width")
def test_shares_fitted_to_many_classes_do_not_beat_the_true_ones(verdict):
    true = np.random.default_rng(6).integers(200, size=1000)
    assert "probabilities" not in verdict(
        true, np.full((1000, 200), 1 / 200), "brier", labels=range(200)
    )
