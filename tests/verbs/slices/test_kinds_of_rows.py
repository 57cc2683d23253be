"""`find_slices` on runs, queries, masks and boxes."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import Ridge

import evalkit as ek

import runs

OF_RUNS = {"x": runs.X[:, 0], "third": runs.QUERY % 3}


def summary(found):
    return found.value, found.n_rows, [(s.rule, s.n_rows, s.p_adjusted) for s in found.slices]


@pytest.mark.parametrize("kind", runs.KINDS)
def test_the_value_on_all_the_rows_of_a_run_is_that_of_evaluate(kind):
    y, run = runs.run_of(kind)
    metrics = runs.KINDS[kind][2] or {}
    for metric in [None, *(metrics.values() if isinstance(metrics, dict) else metrics)]:
        found = ek.find_slices(y, run, OF_RUNS, metric, min_rows=5)
        given = run
        if kind == "repeats":  # a vote of two goes to the first, which is oof_pred
            given = run.oof_pred if metric == "f1" else run.oof
        report = ek.evaluate(y, given, metric or found.metric)
        value = report[found.metric]
        if kind == "repeats":  # oof has one of the two columns, which sum to 1 but for rounding
            value = pytest.approx(value, rel=1e-14)
        assert (found.value, found.n_rows) == (value, report.n_rows)
        assert ("mean of 2 repeats" in str(found)) == (kind == "repeats")


@pytest.mark.parametrize("side", ["sample_weight", "groups", "time"])
def test_a_run_brings_its_side_columns_and_picks_its_rows(side):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=3000), "shop": rng.choice([*"abcd"], 3000)})
    y = table["x"] + rng.normal(size=3000) * np.where(table["shop"] == "c", 4, 1)
    column = rng.random(3000) if side == "sample_weight" else np.arange(3000) // 10
    run = ek.cross_validate(Ridge(), table[["x"]], y, **{side: column})
    found, tested = ek.find_slices(y, run, table), run.tested
    by_hand = {"clusters" if side == "groups" else side: column[tested]}
    plain = ek.find_slices(y[tested], np.array(run.oof), table[tested], **by_hand)
    assert summary(found) == summary(plain)
    assert found.slices[0].mask(table).tolist() == (table["shop"] == "c").tolist()
    assert tested.all() == (side != "time")


def test_the_features_of_a_run_are_whole_and_in_step():
    y, run = runs.run_of("backtest")
    table = pd.DataFrame(OF_RUNS)
    with pytest.raises(ValueError, match=r"240.*features.*200"):
        ek.find_slices(y, run, table[run.tested])
    with pytest.raises(ek.AmbiguousInputError, match="another order"):
        ek.find_slices(pd.Series(y), run, table[::-1])


def searches(seed, n_users=400, skill_of_new=1.0):
    """Six items for each user, in no order."""
    rng = np.random.default_rng(seed)
    users = pd.DataFrame(
        {"is_new": rng.random(n_users) < 0.2, "age": rng.integers(18, 80, n_users)},
        index=[f"u{number}" for number in rng.permutation(n_users)],
    )
    rows = users.iloc[rng.permutation(6 * n_users) // 6].reset_index(names="user")
    rows["price"] = rng.random(len(rows))
    grade = rng.integers(3, size=len(rows))
    score = grade * np.where(rows["is_new"], skill_of_new, 1) + rng.normal(size=len(rows))
    return grade, score.round(1), rows, users


def test_among_queries_noise_gives_few_slices_and_a_planted_one_is_found():
    def first_rules(skill):
        for seed in range(30):
            grade, score, rows, _ = searches(seed, skill_of_new=skill)
            found = ek.find_slices(grade, score, rows, "ndcg@3", query=rows["user"])
            yield from (own.rule for own in found.slices[:1])

    assert len([*first_rules(1)]) <= 3
    assert [*first_rules(0)].count("is_new = True") >= 26


@pytest.mark.parametrize("ties", ["average", "first"])
def test_a_slice_holds_whole_queries(ties):
    grade, score, rows, users = searches(0, skill_of_new=0)
    options = {"query": rows["user"], "ties": ties}
    found = ek.find_slices(grade, score, rows, "ndcg@3", **options)
    groups = ek.evaluate(grade, score, "ndcg@3", by=found.slices[0].mask(rows), **options).groups
    assert found.slices[0].value == pytest.approx(groups[True]["ndcg@3"])
    assert found.slices[0].rest == pytest.approx(groups[False]["ndcg@3"])
    assert (found.n_rows, found.slices[0].n_rows) == (400, users["is_new"].sum())
    assert found.skipped == ["user", "price"]
    assert "differ within a query: 'price'" in str(found)
    with pytest.raises(ValueError, match="every column of features differs within one: 'price'"):
        ek.find_slices(grade, score, rows[["price"]], **options)


def test_a_row_for_each_query_is_paired_only_where_that_is_no_guess():
    grade, score, rows, users = searches(0, skill_of_new=0)
    user, order = rows["user"].to_numpy(), rows["user"].argsort(kind="stable").to_numpy()
    right = summary(ek.find_slices(grade, score, rows, query=user))
    assert summary(ek.find_slices(grade, score, users, query=user)) == right
    bare = users.sort_index().reset_index(drop=True)
    assert summary(ek.find_slices(grade[order], score[order], bare, query=user[order])) == right
    for table in (bare, users.rename(str.upper)):
        with pytest.raises(ek.AmbiguousInputError, match="which query each describes"):
            ek.find_slices(grade, score, table, query=user)
    with pytest.raises(ek.AmbiguousInputError):  # that index holds places, though keys look alike
        ek.find_slices(grade, score, bare[::-1], query=np.unique(user, return_inverse=True)[1])
    with pytest.raises(ValueError, match="399 rows for the 2,400 rows of y_true and its 400"):
        ek.find_slices(grade, score, users[1:], query=user)


def test_a_runs_numbers_for_its_queries_are_not_taken_for_their_keys():
    key = 29 - runs.QUERY  # the first query has the last key
    run = ek.cross_validate(Ridge(), runs.X, runs.GRADE, "ndcg@3", query=key.astype(str))
    table = pd.DataFrame({"third": np.arange(30) % 3}, index=pd.Index(range(30), name="user"))
    for own in (table, table.to_numpy()):
        with pytest.raises(ek.AmbiguousInputError, match="features in each of its rows"):
            ek.find_slices(runs.GRADE, run, own, min_rows=5)
    assert ek.find_slices(runs.GRADE, run, table.loc[key], min_rows=5).n_rows == 30


def images(seed, harm):
    rng = np.random.default_rng(seed)
    table = {"night": rng.random(400) < 0.25, "size": rng.normal(size=400)}
    true = rng.integers(3, size=(400, 6, 6))
    chance = (0.3 * rng.random(400) + harm * table["night"])[:, None, None]
    return true, np.where(rng.random(true.shape) < chance, 0, true), table


def test_among_masks_noise_gives_few_slices_and_a_planted_one_is_found():
    in_noise = [ek.find_slices(*images(seed, 0), task="segmentation").slices for seed in range(30)]
    assert sum(map(bool, in_noise)) <= 3
    true, predicted, table = images(0, 0.3)
    (found,) = ek.find_slices(true, predicted, table, "dice").slices
    pixels = (own[table["night"]].ravel() for own in (true, predicted))
    assert (found.rule, found.n_rows) == ("night = True", table["night"].sum())
    assert found.value == pytest.approx(sk.f1_score(*pixels, average="macro"))


def test_a_slice_of_boxes_holds_whole_images():
    rng = np.random.default_rng(0)
    night, box = rng.random(400) < 0.25, np.array([[10.0, 10, 20, 20]])
    true = [{"boxes": box, "labels": [1]}] * 400
    shifts = rng.normal(size=400) * np.where(night, 2, 0.5)
    found = [{"boxes": box + own, "labels": [1], "scores": [rng.random()]} for own in shifts]
    (worst,) = ek.find_slices(true, found, {"night": night}).slices
    by_hand = ek.evaluate(true, found, "box_ap", by=night).groups[True]["box_ap"]
    assert (worst.rule, worst.value) == ("night = True", pytest.approx(by_hand))
