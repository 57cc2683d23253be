"""`find_slices`."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics as sk

import evalkit as ek
from evalkit._engine.computing import compute, demands_for, read
from evalkit._inference.design import as_design
from evalkit._reading.options import as_options
from evalkit._verbs.slices.confirming import confirm

N = 4000
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "age": RNG.integers(18, 90, N),
        "shop": RNG.choice(["a", "b", "c", "d"], N),
        "income": np.where(RNG.random(N) < 0.1, np.nan, RNG.lognormal(10, 1, N)),
        "day": np.datetime64("2024-01-01") + RNG.integers(90, size=N),
        "member": RNG.random(N) < 0.3,
        "plan": RNG.choice(np.array(["x", "y", None]), N),
    }
)
TRUE, NOISE, Y, CHANCE = (
    RNG.normal(size=N),
    RNG.normal(size=N),
    RNG.integers(2, size=N),
    RNG.random(N),
)
HARD = ((TABLE["age"] > 65) & (TABLE["shop"] == "c")).to_numpy()
RISK = 0.05 + 0.3 * (np.where(HARD, 1 - Y, Y) + 2 * CHANCE)
RULE = "age > 65 and shop = c"


def rules(*data, **options):
    return [found.rule for found in ek.find_slices(*data, **options).slices]


def off_in(is_hard):
    return TRUE, TRUE + NOISE + 6 * np.asarray(is_hard)


@pytest.mark.parametrize(
    ("rule", "is_hard"),
    [
        (RULE, HARD),
        ("30 < age <= 40", TABLE["age"].between(31, 40)),
        ("income is missing", TABLE["income"].isna()),
        ("plan is missing", TABLE["plan"].isna()),
        ("day > 2024-03-10", TABLE["day"] > "2024-03-10"),
        ("shop != a and member = True", (TABLE["shop"] != "a") & TABLE["member"]),
    ],
)
def test_a_planted_rule_is_found_once_and_in_its_own_words(rule, is_hard):
    true, predicted = off_in(is_hard)
    (found,) = ek.find_slices(true, predicted, TABLE).slices
    assert found.rule == rule
    np.testing.assert_array_equal(found.mask(TABLE), is_hard)
    errors = abs(predicted - true)
    assert (found.value, found.rest) == pytest.approx(
        (errors[is_hard].mean(), errors[~is_hard].mean())
    )
    assert found.n_rows == is_hard.sum()


def test_a_printed_edge_is_the_edge():
    (found,) = ek.find_slices(*off_in(TABLE["income"] > 60_000), TABLE).slices
    np.testing.assert_array_equal(found.mask(TABLE), TABLE.eval(found.rule))


def test_two_slices_come_worst_first():
    true, predicted = off_in(2 * HARD + TABLE["income"].isna())
    assert rules(true, predicted, TABLE) == [RULE, "income is missing"]


def test_columns_that_say_the_same_give_one_slice():
    size = RNG.random(N)
    table = {name: size + RNG.normal(0, 0.01, N) for name in "xyz"}
    found = ek.find_slices(TRUE, TRUE + NOISE * np.exp(3 * size), table).slices
    masks = [own.mask(table) for own in found]
    assert masks
    assert all((a & b).sum() <= (a | b).sum() / 2 for at, a in enumerate(masks) for b in masks[:at])


def test_noise_rarely_has_a_slice():
    draws = (np.random.default_rng(seed).normal(size=N) for seed in range(30))
    assert sum(bool(rules(TRUE, TRUE + noise, TABLE)) for noise in draws) <= 2
    assert "No weak slice found" in str(ek.find_slices(TRUE, TRUE + NOISE, TABLE))


def test_a_few_bad_clusters_are_no_slice():
    users, alarms = np.arange(N) // 100, []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        data = TRUE, TRUE + NOISE * rng.lognormal(size=40)[users], rng.random((40, 4))[users]
        alarms.append([bool(rules(*data)), bool(rules(*data, clusters=users))])
    as_rows, as_clusters = np.sum(alarms, 0)
    assert as_clusters <= 1 < 8 <= as_rows


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda table: table.astype({"shop": "category"}),
        lambda table: table.convert_dtypes(),
        lambda table: table.to_dict("list"),
        lambda table: table.assign(day=table["day"].dt.tz_localize("Asia/Tokyo")),
    ],
)
def test_every_container_gives_the_same_rules(convert):
    table = convert(TABLE)
    first, second = ek.find_slices(*off_in(2 * HARD + TABLE["plan"].isna()), table).slices
    assert (first.rule, second.rule) == (RULE, "plan is missing")
    for own in (table, TABLE):
        np.testing.assert_array_equal(first.mask(own), HARD)


def test_an_array_has_numbered_columns():
    matrix = TABLE[["income", "age"]].to_numpy()
    (found,) = ek.find_slices(*off_in(TABLE["age"] > 65), matrix).slices
    assert (found.rule, found.columns) == ("column 1 > 65", [1])


def test_ids_are_passed_over():
    ids = {
        "row": np.arange(N),
        "token": [f"t{at}" for at in range(N)],
        "user_id": RNG.choice(9**9, N),
    }
    found = ek.find_slices(*off_in(np.arange(N) < 400), TABLE.assign(**ids))
    assert (found.slices, found.skipped) == ([], list(ids))
    assert "look like ids: 'row'" in str(found)


def own_mae(true, predicted):
    return np.mean(abs(true - predicted))


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [
        (None, sk.log_loss),
        ("auc", sk.roc_auc_score),
        ("average_precision", sk.average_precision_score),
        ("f1", lambda y, p: sk.f1_score(y, p >= 0.5)),
        ("recall", lambda y, p: sk.recall_score(y, p >= 0.5)),
        (ek.metric(own_mae, needs="proba", greater_is_better=False), own_mae),
        (ek.row_metric(lambda y, p: abs(y - p), needs="proba", greater_is_better=False), own_mae),
    ],
)
def test_other_metrics(metric, oracle):
    found = ek.find_slices(Y, RISK, TABLE, metric).slices[0]
    inside = found.mask(TABLE)
    assert (inside & HARD).sum() > 0.8 * (inside | HARD).sum()
    assert found.value == pytest.approx(oracle(Y[inside], RISK[inside]))
    assert found.rest == pytest.approx(oracle(Y[~inside], RISK[~inside]))


def test_a_metric_with_a_target_is_worse_on_either_side():
    for sign in (1, -1):
        assert rules(*off_in(sign * HARD), TABLE, "bias") == [RULE]
        for is_hard, rule in [(TABLE["age"] > 65, "age > 65"), (TABLE["age"] <= 65, "age <= 65")]:
            assert rules(*off_in(sign * is_hard), TABLE, "bias") == [rule]


def test_the_default_metric_follows_the_predictions():
    both = np.column_stack([Y, Y]), np.column_stack([RISK, RISK])
    three = np.column_stack([1 - RISK, RISK / 2, RISK / 2])
    for data, options, metric in [
        ((Y, RISK >= 0.5), {}, "error_rate"),
        ((Y, RISK), {"threshold": 0.4}, "error_rate"),
        ((Y, 10 * RISK - 5), {}, "auc"),
        ((Y, 10 * RISK - 5), {"input": "logit"}, "log_loss"),
        ((Y * (1 + np.arange(N) % 2), three), {}, "log_loss"),
        (both, {}, "binary_cross_entropy"),
    ]:
        found = ek.find_slices(*data, TABLE, **options)
        assert (found.metric, found.slices[0].columns) == (metric, ["age", "shop"])


def test_rows_without_weight_or_truth_make_no_slice():
    assert rules(Y, RISK, TABLE, sample_weight=~HARD) == []
    assert rules(np.where(HARD, -1, Y), RISK, TABLE, ignore_label=-1) == []
    (found,) = ek.find_slices(np.where(CHANCE < 0.2, -1, Y), RISK, TABLE, ignore_label=-1).slices
    assert (found.rule, found.n_rows) == (RULE, np.sum(HARD & (CHANCE >= 0.2)))


def test_depth_and_min_rows_bound_the_rules():
    data = *off_in(HARD & TABLE["member"]), TABLE
    assert rules(*data, depth=3) == [f"{RULE} and member = True"]
    assert not any(" and " in rule for rule in rules(*data, depth=1))
    assert min(own.n_rows for own in ek.find_slices(*data, min_rows=500).slices) >= 500


def test_a_wide_table_is_screened():
    wide = pd.concat([pd.DataFrame(RNG.random((N, 100))).add_prefix("x"), TABLE], axis=1)
    found = ek.find_slices(*off_in(HARD), wide)
    assert found.slices[0].rule == RULE
    assert "the 40 columns" in str(found)


def test_a_few_rows_show_nothing():
    assert rules(TRUE[:61], NOISE[:61], TABLE[:61]) == []


@pytest.mark.parametrize(
    ("n_rows", "columns", "n_clusters", "cause"),
    [
        *((n_rows, TABLE, 0, "lower min_rows") for n_rows in (2, 3, 10, 59)),
        (N, pd.DataFrame({"row": np.arange(N)}), 0, "looks like an id"),
        (N, TABLE, 3, "Only 2 of the clusters"),
    ],
)
def test_a_search_that_has_no_chance_says_so(n_rows, columns, n_clusters, cause):
    clusters = np.arange(N) % n_clusters if n_clusters else None
    with pytest.warns(UserWarning, match=cause):
        assert rules(TRUE[:n_rows], NOISE[:n_rows], columns[:n_rows], clusters=clusters) == []


def test_a_steady_slice_shows_through_drift_in_time():
    step = np.arange(N)
    errors = NOISE + 5 * (step // 400) + 2 * (TABLE["shop"] == "c") + 5
    assert rules(TRUE, TRUE + errors, TABLE["shop"], time=step) == ["shop = c"]


def test_amounts_that_all_differ_are_no_ids():
    income = RNG.choice(20_000, 200, replace=False)
    (found,) = ek.find_slices(TRUE[:200], TRUE[:200] + (income > 10_000), {"pay": income}).slices
    assert found.columns == ["pay"]


@pytest.mark.parametrize(
    ("column", "rule"),
    [
        (np.where(HARD, 20, 13).astype("m8[m]").astype("m8[us]"), "k > 13 minutes"),
        (np.where(HARD, " ", "a"), "k = ' '"),
    ],
)
def test_rules_spell_durations_and_blanks(column, rule):
    assert rules(*off_in(HARD), {"k": column}) == [rule]


def test_constant_empty_and_infinite_columns_do_no_harm():
    odd = {"one": 1, "none": None, "nan": np.nan, "far": np.where(Y, np.inf, CHANCE * 1e300)}
    assert rules(*off_in(HARD), TABLE.assign(**odd)) == [RULE]
    assert rules(TRUE, TRUE, TABLE) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": TABLE[:10]}, "features"),
        ({"features": pl.from_pandas(TABLE).lazy()}, "pass an array, a data frame"),
        ({"depth": 5}, "over the limit of 4"),
        ({"depth": 0}, "depth"),
        ({"metric": "selection_rate"}, "call worse"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ek.find_slices(Y, RISK, **{"features": TABLE} | options)


def test_a_mask_needs_the_rules_columns_as_they_were():
    (found,) = ek.find_slices(Y, RISK, TABLE).slices
    with pytest.raises(ValueError, match="age"):
        found.mask(TABLE[["shop"]])
    with pytest.raises(ValueError, match="convert it"):
        found.mask(TABLE.astype({"age": str}))


def spoiled(true, wrong):
    """Right in nine of ten entries, but only in four where it is hard."""
    chance = np.random.default_rng(1).random(true.shape)
    return np.where((np.where(HARD, 0.4, 0.9) > chance.T).T, true, wrong)


@pytest.mark.parametrize("n_classes", [12, 400])
@pytest.mark.parametrize(
    ("metric", "oracle"),
    [
        (None, sk.zero_one_loss),
        ("accuracy", sk.accuracy_score),
        ("mcc", sk.matthews_corrcoef),
        ("macro_f1", lambda *both: sk.f1_score(*both, average="macro")),
    ],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_any_number_of_classes(n_classes, metric, oracle):
    true = np.arange(N) % n_classes
    predicted = spoiled(true, (true + 1) % n_classes)
    (found,) = ek.find_slices(true, predicted, TABLE, metric, task="multiclass").slices
    assert (found.rule, found.value) == (RULE, pytest.approx(oracle(true[HARD], predicted[HARD])))


def test_a_few_rows_are_not_weak_for_lacking_most_classes():
    true, is_small = np.arange(N) % 600, CHANCE < 0.15
    rng = np.random.default_rng(4)
    predicted = np.where(rng.random(N) < 0.7, true, rng.integers(600, size=N))
    job, *_ = compute(
        read(true, predicted, None, as_options(task="multiclass"), demands_for("macro_f1"))
    )
    assert ek.macro_f1(true[is_small], predicted[is_small]) < job.value - 0.08
    assert confirm(job, [is_small], np.ones(N, bool), as_design(0.95, "auto", 200, 0), []) > 0.05


def test_many_ratings_are_worse_where_they_miss_by_more():
    true = np.arange(N) % 15
    predicted = true + np.where(true < 8, 1, -1) * np.where(HARD, 5, 1)
    assert rules(true, predicted, TABLE, "qwk") == [RULE]


@pytest.mark.parametrize("metric", [None, "micro_f1", "macro_f1"])
@pytest.mark.parametrize(
    "convert",
    [np.asarray, sparse.csr_array, lambda marks: [set(np.flatnonzero(row)) for row in marks]],
)
def test_predicted_labels_of_multilabel_data(convert, metric):
    true = np.random.default_rng(2).random((N, 6)) < 0.3
    assert rules(convert(true), convert(spoiled(true, ~true)), TABLE, metric) == [RULE]


@pytest.mark.parametrize(
    "metric", [None, "rmse", "wape", "bias", ek.metric("neg_mean_squared_error")]
)
def test_any_number_of_outputs(metric):
    true, noise = np.random.default_rng(3).normal(size=(2, N, 90))
    assert rules(true + 9, true + 9 + noise - HARD[:, None], TABLE, metric) == [RULE]


def test_decimals_as_text_are_cut_and_masked_as_numbers():
    table = TABLE.assign(age=TABLE["age"] + np.linspace(0.1, 0.2, len(TABLE)))
    as_text = table.astype({"age": str})
    (plain,), (found,) = (ek.find_slices(Y, RISK, own).slices for own in (table, as_text))
    assert (found.mask(as_text) == plain.mask(table)).all()
    assert found.mask(as_text[:3]).tolist() == plain.mask(table[:3]).tolist()
