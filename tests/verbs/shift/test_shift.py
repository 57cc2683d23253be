"""`check_shift`: its verdict, its words, what it sets apart, and its weights."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import evalkit as ek
from evalkit._base import blocks
from evalkit._verbs.shift.odds import Odds
from evalkit._verbs.shift.significance import of_bins
from evalkit._verbs.shift.units import Units

N = 1000


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def table(rng, n=N):
    return pd.DataFrame(
        {
            "age": rng.normal(40, 10, n),
            "income": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(size=n)),
            "shop": rng.choice([*"abc"], n),
            "born": np.datetime64("1960-01-01", "s") + rng.integers(10**4, size=n).astype("m8[D]"),
            "member": rng.random(n) < 0.3,
        }
    )


def customers(rng, n=80):
    owner = np.repeat(np.arange(n), 12)
    return pd.DataFrame(
        {
            "who": rng.integers(10**9, size=n)[owner].astype(str),
            "income": rng.normal(size=n)[owner],
            "region": rng.choice([*"abc"], n)[owner],
            "spend": rng.normal(size=n)[owner] + rng.normal(size=len(owner)),
        }
    )


def test_tables_that_do_not_differ(rng):
    shift = ek.check_shift(table(rng), table(rng, 500))
    assert (shift.found, shift.shifted, shift.pairs, shift.skipped) == (False, [], {}, {})
    assert shift.auc == pytest.approx(0.5, abs=0.04)
    assert shift.weights.tolist() == [1] * N
    assert str(shift).startswith("No shift found\n1,000 training and 500 test rows")
    shift.raise_if_found()


@pytest.mark.parametrize(
    ("column", "move", "words"),
    [
        ("age", lambda x: x + 4, "higher: median 39."),
        ("age", lambda x: x - 4, "lower: median"),
        ("age", lambda x: 40 + (x - 40) * 0.7, "less spread: the middle 80% is"),
        ("age", lambda x: x.mask(x.index < 150), "age is missing in 0.0% of train, 15.0% of test"),
        ("age", lambda x: x.mask(x.index < 100, -999), "10.0% of test"),
        ("age", lambda x: x * np.nan, "age is missing in 0.0% of train, 100.0% of test"),
        ("shop", lambda x: x.mask(x.index < 50, "new"), "5.0% of test has new levels: new"),
        ("shop", lambda x: x.mask(x.index < 300, "b"), "shop = b in"),
        ("born", lambda x: x + pd.Timedelta(days=1500), "later: median 197"),
        ("member", lambda x: x | (x.index < 200), "member = True in"),
    ],
)
def test_it_names_the_column_and_says_how_it_moved(rng, column, move, words):
    train, test = table(rng), table(rng)
    shift = ek.check_shift(train, test.assign(**{column: move(test[column])}))
    assert shift.shifted == [column]
    assert words in shift.columns[column].change
    assert [name for name, own in shift.columns.items() if own.p_adjusted < 0.05] == [column]
    with pytest.raises(ValueError, match="Shift in 1 of 5 columns"):
        shift.raise_if_found()


def test_psi_is_over_the_training_deciles_and_the_missing_values(rng):
    train, test = table(rng, 1234), table(rng).eval("income = income * 1.6")
    edges = np.nanquantile(train["income"], np.arange(1, 10) / 10, method="inverted_cdf")
    bins = [np.where(x.isna(), 10, edges.searchsorted(x)) for x in (train.income, test.income)]
    shift = ek.check_shift(train, test)
    for name, sides in (("income", bins), ("shop", (train["shop"], test["shop"]))):
        old, new = (pd.Series(own).value_counts(normalize=True) for own in sides)
        assert shift.columns[name].psi == pytest.approx(((new - old) * np.log(new / old)).sum())


def test_the_largest_move_comes_first_and_the_auc_is_near_the_best(rng):
    train, test = rng.normal(size=(2, 4000, 4))
    shift = ek.check_shift(train, np.add(test, [0.3, 0, 0.8, 0]))
    assert shift.shifted == [2, 0]
    assert shift.auc == pytest.approx(stats.norm.cdf(np.hypot(0.3, 0.8) / 2**0.5), abs=0.015)


@pytest.mark.parametrize(
    "convert",
    [pl.from_pandas, pa.Table.from_pandas, lambda t: t.to_dict("list"), lambda t: t.iloc[:, ::-1]],
    ids=["polars", "arrow", "lists", "another order"],
)
def test_every_container_gives_the_same(rng, convert):
    train, test = table(rng, 300), table(rng, 300).eval("age = age + 6")
    expected = ek.check_shift(train, test)
    assert expected.shifted == ["age"]
    assert str(ek.check_shift(train.astype({"shop": "category"}), convert(test))) == str(expected)


def test_a_list_of_records_is_a_table(rng):
    tables = table(rng, 300), table(rng, 300).eval("age = age + 6")
    records = [[row.dropna().to_dict() for _, row in own.iterrows()] for own in tables]
    assert ek.check_shift(*records).columns == ek.check_shift(*tables).columns
    assert "compared on 5 columns" in str(ek.check_leakage(*records))


def test_threads_change_nothing(rng, monkeypatch):
    train, test = table(rng), table(rng).eval("age = age + 6")
    expected = ek.check_shift(train, test)
    monkeypatch.setattr(blocks, "SIZE", 8)
    monkeypatch.setenv("EVALKIT_NUM_THREADS", "3")
    found = ek.check_shift(train, test)
    assert (str(found), found.weights.tolist()) == (str(expected), expected.weights.tolist())


def test_a_shift_only_in_how_two_columns_go_together(rng):
    train, test = rng.normal(size=(2, 2000, 8))
    test[:, 5] = 0.5 * test[:, 2] + 0.75**0.5 * test[:, 5]
    shift = ek.check_shift(train, test)
    assert (shift.found, shift.shifted, [*shift.pairs]) == (True, [], [(2, 5)])
    assert shift.auc > 0.6
    products = train[:, 2] * train[:, 5]
    assert np.average(products, weights=shift.weights) == pytest.approx(0.5, abs=0.12)


def test_the_weights_of_a_strong_link_leave_each_columns_spread_alone(rng):
    train, test = rng.normal(size=(2, 20_000, 2))
    test[:, 1] = 0.8 * test[:, 0] + 0.6 * test[:, 1]
    weighted = np.cov(train.T, aweights=ek.check_shift(train, test).weights)
    assert weighted == pytest.approx(np.cov(test.T), abs=0.06)


def test_the_scored_rows_have_no_say_in_the_fit(rng, monkeypatch):
    """Among many columns, even the order of the terms would lift the AUC of no shift."""
    orders = []

    def fit(terms, *rows):
        orders.append([own.columns for own in terms])
        return Odds(terms, *rows)

    monkeypatch.setattr("evalkit._verbs.shift.check_shift.Odds", fit)
    ek.check_shift(*rng.normal(size=(2, 100, 9)))
    assert orders == [[(at,) for at in range(9)]] * 2


def test_of_columns_that_tell_the_same_the_best_gives_the_weights(rng):
    cause = rng.normal(size=(2, 1000, 1)) + np.array([0, 0.8])[:, None, None]
    train, test = np.dstack([cause + rng.normal(size=(2, 1000, 12)), cause])
    weights = ek.check_shift(train, test).weights
    assert np.corrcoef(np.log(weights), train[:, -1])[0, 1] > 0.98


def test_a_column_that_moves_is_not_blamed_on_its_pairs(rng):
    train, test = rng.normal(size=(2, 5000, 3)) + rng.normal(size=(2, 5000, 1))
    shift = ek.check_shift(train, np.add(test, [1, 0, 0]))
    assert (shift.shifted, shift.pairs) == ([0], {})


def test_one_hot_columns_that_move_are_no_pairs(rng):
    shares = [0.25] * 4, [0.45, 0.35, 0.1, 0.1]
    train, test = (rng.multinomial(1, own, 3000) for own in shares)
    shift = ek.check_shift(train, test)
    assert (len(shift.shifted), shift.pairs) == (4, {})
    assert np.average(train, 0, shift.weights) == pytest.approx(test.mean(0), abs=0.01)


def test_a_shift_too_faint_in_any_one_column(rng):
    train, test = rng.normal(size=(2, 600, 100))
    shift = ek.check_shift(train, test + 0.09, ci=0.999)
    assert shift.found
    assert shift.auc > 0.6


def test_many_rare_levels_that_train_lacks(rng):
    train, test = (
        {"zip": [f"z{own}" for own in rng.integers(600, size=5000) + k]} for k in (0, 90)
    )
    shift = ek.check_shift(train, test)
    assert "new levels" in shift.columns["zip"].change
    assert shift.unmatched == pytest.approx(0.15, abs=0.03)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("row", np.arange(2 * N), "id"),
        ("row", np.tile(np.arange(N), 2), "id"),
        ("email", [f"{at}@example.org" for at in range(2 * N)], "id"),
        ("shop_id", np.arange(2 * N) // 20, "id"),
        ("patient", np.arange(2 * N) // 20, "id"),
        ("Unnamed: 0", 50 * np.roll(np.arange(2 * N), N // 2), "id"),  # of a sample of a table
        ("rownames", 50 * np.roll(np.arange(2 * N), N // 2), "id"),
        ("seen", pd.date_range("2024", periods=2 * N, freq="h"), "time"),
        ("seen", pd.date_range("2024", periods=2 * N, freq="h").strftime("%Y-%m-%d"), "time"),
        ("seen", 1_700_000_000 + 977 * np.arange(2 * N), "time"),
        ("step", np.arange(2 * N) // 30, "time"),
        ("saleYear", [2022, 2021] * (N // 2) + [2023] * N, "time"),
        ("YrSold", [2008, 2007] * (N // 2) + [2009] * N, "time"),
        ("date_sold", [20240301, 20240101] * (N // 2) + [20240401] * N, "time"),
    ],
)
def test_ids_and_time_are_set_apart_and_named(rng, name, values, reason):
    both = table(rng, 2 * N).assign(**{name: values})
    shift = ek.check_shift(both[:N], both[N:])
    assert (shift.found, shift.skipped) == (False, {name: reason})
    assert f"Set apart as {reason}" in str(shift)


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("age", lambda r: r.integers(20, 50, N), lambda r: r.integers(50, 80, N)),
        ("year_income", lambda r: r.integers(20, 50, N), lambda r: r.integers(50, 80, N)),
        ("store_id", lambda r: r.integers(20, size=N), lambda r: r.integers(15, size=N)),
        ("yen", lambda r: r.integers(10**10, size=N), lambda r: r.integers(2 * 10**10, size=N)),
        (
            "city",
            lambda r: [f"c{k % 40}" for k in range(N)],
            lambda r: [f"C{k % 40}" for k in range(N)],
        ),
    ],
)
def test_a_feature_that_resembles_them_is_compared(rng, name, train, test):
    shift = ek.check_shift(*(table(rng).assign(**{name: own(rng)}) for own in (train, test)))
    assert (shift.shifted, shift.skipped) == ([name], {})
    assert "group" not in str(shift)


@pytest.mark.parametrize(
    "values",
    [[f"remark {at}" for at in range(2 * N)], pd.date_range("2024", periods=2 * N, freq="h")],
    ids=["free text", "time"],
)
def test_a_column_that_is_set_apart_is_still_seen_to_go_missing(rng, values):
    both = table(rng, 2 * N).assign(odd=values)
    both["odd"] = both["odd"].mask(both.index % 10 == 0)
    train, test = both[:N], both[N:]
    assert [*ek.check_shift(train, test).skipped] == ["odd"]
    shift = ek.check_shift(train, test.assign(odd=test["odd"].mask(test.index % 2 == 0)))
    assert (shift.shifted, shift.skipped) == (["odd"], {})
    assert shift.columns["odd"].change == "odd is missing in 10.0% of train, 50.0% of test"
    assert shift.columns["odd"].psi == pytest.approx(0.4 * np.log(9))
    assert np.average(train["odd"].isna(), weights=shift.weights) == pytest.approx(0.5, abs=0.02)


def test_beside_new_levels_the_words_name_a_share_that_changed():
    shift = ek.check_shift({"kind": [*"ab"] * 200}, {"kind": [*"ac"] * 200})
    assert shift.columns["kind"].change.endswith("; kind = b in 50.0% of train, 0.0% of test")


def test_a_feature_of_a_few_large_classes_is_not_taken_for_a_customers(rng):
    def flights(shortest):
        route, lengths = rng.integers(40, size=8000), shortest + 3000 * rng.random(40)
        return {"length": lengths[route], "to": rng.choice([*"abcdefgh"], 40)[route]}

    train, test = flights(0), flights(300)
    shift = ek.check_shift(train, test)
    assert set(shift.shifted) == {"length", "to"}
    assert "count as a group" not in str(shift)
    assert "share 'length' are one subject's, name that column as the group" in str(shift)
    assert not ek.check_shift(train, test, group="length").found


def test_a_large_psi_that_groups_excuse_is_named(rng):
    shift = ek.check_shift(customers(rng, 15), customers(rng, 15), group="who")
    assert not shift.found
    assert "within chance for such groups: 'income'" in str(shift)


def test_the_options_that_choose_columns(rng):
    train = table(rng).assign(y=0, old=1, id=range(N), clock=0.5)
    test = table(rng).assign(y=1, new=1, id=range(N, 2 * N), clock=1.5)
    shift = ek.check_shift(train, test, target="y", time="clock")
    assert not shift.found
    assert shift.skipped == {
        "clock": "time",
        "old": "only in train",
        "new": "only in test",
        "id": "id",
    }
    asked = ek.check_shift(train, test, columns=["id", "age"])
    assert ([*asked.columns], asked.shifted) == (["id", "age"], ["id"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "x"}, "No column is left to compare"),
        ({"target": "z"}, "target is 'z', but train has"),
        ({"columns": ["z"]}, "One of columns is 'z'"),
        ({"columns": []}, "columns is empty"),
        ({"columns": ["x"], "group": "x"}, "is the target, group or time"),
        ({"ci": 95}, "between 0 and 1"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ek.check_shift({"x": [1, 2]}, {"x": [1, 3]}, **options)


def test_weights_bring_the_validation_loss_to_the_tests(rng):
    train, test = rng.normal(size=(2, 20_000, 3))
    test[:, 0] += 0.7
    shift = ek.check_shift(train, test)
    zeros = np.zeros(len(train))
    plain, wanted = (ek.evaluate(1 + own[:, 0], zeros, "mse")["mse"] for own in (train, test))
    weighted = ek.evaluate(1 + train[:, 0], zeros, "mse", sample_weight=shift.weights)["mse"]
    assert abs(weighted - wanted) < 0.15 * (wanted - plain)
    assert shift.weights.mean() == pytest.approx(1)


@pytest.mark.parametrize(
    ("n_train", "test"),
    [
        (N, lambda r: r.normal(4, 1, N)),
        (20_000, lambda r: r.normal(9, 1, 15)),
        (12, lambda r: r.normal(9, 1, 12)),
        (N, lambda r: np.zeros(N)),
        (N, lambda r: np.full(N, np.nan)),
    ],
    ids=["far", "few and far", "tiny", "constant", "missing"],
)
def test_without_overlap_there_are_no_weights(rng, n_train, test):
    shift = ek.check_shift({"x": rng.normal(size=n_train)}, {"x": test(rng)})
    assert (shift.shifted, shift.overlaps) == (["x"], False)
    assert "No weights can help" in str(shift)
    with pytest.raises(ValueError, match="No weights can help"):
        _ = shift.weights


def test_weights_say_which_share_they_cannot_stand_in_for():
    shift = ek.check_shift({"shop": [*"abab"] * 200}, {"shop": [*"aabcb"] * 200})
    assert shift.unmatched == pytest.approx(0.2, abs=0.01)
    assert "the 20% of test rows" in " ".join(str(shift).split())


@pytest.mark.parametrize("way", ["by its id", "by a measurement", "declared", "as values"])
def test_a_customers_rows_count_as_one_group(way):
    alarms = 0
    for rng in map(np.random.default_rng, range(8)):
        train, test, options = customers(rng), customers(rng), {}
        if way == "declared":
            options = {"group": "who"}
        elif way != "by its id":
            who = train.pop("who"), test.pop("who")
            options = {"group": who} if way == "as values" else {}
        shift = ek.check_shift(train, test, **options)
        assert "80 groups in train, 80 in test" in str(shift)
        alarms += shift.found
    assert alarms <= 1
    assert ek.check_shift(train, test.eval("spend = spend + 1"), **options).shifted == ["spend"]


@pytest.mark.parametrize("are_mingled", [False, True])
def test_customers_numbers_under_any_name_are_no_shift(rng, are_mingled):
    number = np.arange(960) // 12
    sides = (2 * number, 3 * number * 2 + 1) if are_mingled else (number, number + 80)
    shift = ek.check_shift(
        *(customers(rng).assign(who=own).drop(columns="income") for own in sides)
    )
    assert (shift.found, [*shift.skipped]) == (False, ["who"])
    assert "80 groups in train, 80 in test" in str(shift)


def test_the_coarse_ranks_of_a_small_table_loosen_no_pair():
    for rng in map(np.random.default_rng, range(12)):
        both = rng.normal(size=(1040, 1)) + 0.05 * rng.normal(size=(1040, 8))
        assert not ek.check_shift(both[40:], both[:40]).pairs


@pytest.mark.parametrize("has_few_values", [False, True])
def test_copies_of_rows_are_no_shift(rng, has_few_values):
    train, test = rng.integers(4, size=(2, 300, 12)) if has_few_values else rng.random((2, 300, 5))
    shift = ek.check_shift(train.repeat(8, 0), test)
    assert not shift.found
    assert "300 groups in train" in str(shift)


@pytest.mark.parametrize(("n_train", "n_test"), [(1, 1), (2, 3), (8, 8), (3000, 1), (5, 3000)])
def test_tiny_and_unequal_tables(rng, n_train, n_test):
    shift = ek.check_shift(table(rng, n_train), table(rng, n_test))
    assert not shift.found
    assert "only a large shift can show" in str(shift)
    assert np.isnan(shift.auc) == (min(n_train, n_test) == 1)


@pytest.mark.parametrize("sizes", [(500, 500), (20_000, 40), (60, 5000), (12, 12)])
def test_a_shares_p_value_is_not_far_below_fishers(sizes):
    n_train, n_test = sizes
    for n_marked in (1, 3, 10, min(sizes), sum(sizes) // 2):
        for in_test in range(
            max(0, n_marked - n_train), min(n_marked, n_test) + 1, 1 + n_marked // 30
        ):
            marked = np.array([n_marked - in_test, in_test])
            counts = np.column_stack([sizes - marked, marked])
            law = stats.hypergeom(sum(sizes), n_marked, n_test)
            exact = min(law.cdf(in_test), law.sf(in_test - 1))
            p_value = of_bins(np.array([[0.0, 1.0]]), counts, Units(*sizes), None)[1].item()
            assert p_value >= 0.7 * exact or exact < 1e-12


def test_the_forms_of_the_result(rng):
    odd = "<b>$a$</b>"
    train, test = (table(rng).rename(columns={"age": odd}) for _ in range(2))
    shift = ek.check_shift(train.assign(id=range(N)), test.assign(**{odd: test[odd] + 5}))
    exported = json.loads(json.dumps(shift.to_dict(), allow_nan=False))
    assert exported["column"][0] == odd
    assert exported["status"] == ["shifted", *["steady"] * 4, "only in train"]
    assert shift.to_pandas()["psi"].dtype == float
    assert shift.to_polars()["psi"].to_list() == exported["psi"]
    assert "<b>" not in shift._repr_html_()
    again = pickle.loads(pickle.dumps(shift))
    assert (str(again), again.columns) == (str(shift), shift.columns)
    assert again.weights.tolist() == shift.weights.tolist()


def test_what_release_0_3_pickled_opens_whole():
    sample = Path(__file__).parents[2] / "stored" / "release-0.3" / "shift.pickle"
    shift = pickle.loads(sample.read_bytes())
    assert str(shift).startswith("Shift in 1 of 1 column")
    assert shift.columns["shop"].psi == pytest.approx(np.log(3))
    assert shift.weights[:4] == pytest.approx([1 / 3, 1 / 3, 1 / 3, 3], rel=0.02)


@pytest.mark.parametrize("form", [str, 1e-300, 4e307])
def test_numbers_shift_alike_as_text_and_at_any_size(form):
    train, test = np.random.default_rng(0).uniform([[-3], [-2]], [[3], [4]], (2, 200))
    plain = ek.check_shift({"x": train}, {"x": test})
    tables = ({"x": own.astype(str) if form is str else own * form} for own in (train, test))
    found = ek.check_shift(*tables)
    assert found.shifted == plain.shifted == ["x"]
    assert found.columns["x"].psi == pytest.approx(plain.columns["x"].psi)
