"""Simulate how often `check_shift` is right, and what its weights are worth; and its timed job.

python benchmarks/shift.py                           every table
python benchmarks/shift.py --only rare --trials 50   a quick look at the cases with that text
"""

import argparse
import zlib
from functools import partial

import numpy as np

import evalkit as ek

import harness


def normal(rng, n, n_columns=20, correlation=0.0):
    own = rng.normal(size=(n, n_columns))
    return np.sqrt(1 - correlation) * own + np.sqrt(correlation) * rng.normal(size=(n, 1))


def mixed(rng, n):
    """Skewed and sparse numbers, rare levels, dates and missing values, some of them related."""
    size = rng.lognormal(0, 1.5, n)
    return {
        "size": size,
        "price": np.where(rng.random(n) < 0.2, np.nan, (size * rng.gamma(9, 1, n)).round(1)),
        "claims": rng.poisson(0.05 + 0.02 * size.clip(max=20)),
        "refund": np.where(rng.random(n) < 0.97, 0, rng.pareto(1, n)),
        "fraud": rng.random(n) < 0.005,
        "shop": rng.choice([*"abcde"], n, p=[0.6, 0.3, 0.08, 0.019, 0.001]),
        "town": np.char.add("town ", rng.zipf(1.6, n).astype(str)),
        "born": np.datetime64("1950-01-01") + rng.integers(20_000, size=n),
    }


def discrete(rng, n):
    return rng.integers(4, size=(n, 12))


def copied(make, rng, n):
    """Each row stands one to five times."""
    table = make(rng, n // 3)
    return np.repeat(table, rng.integers(1, 6, len(table)), 0)


def customers(rng, n, has_id=True):
    """About ten rows for each customer, who has an income, a region and a habit."""
    owner = np.repeat(np.arange(n // 10), rng.geometric(0.1, n // 10))
    income, habit, region = rng.lognormal(size=n), rng.normal(size=n), rng.integers(5, size=n)
    table = {
        "income": income[owner],
        "region": np.array([*"abcde"])[region[owner]],
        "spend": habit[owner] + rng.normal(size=len(owner)),
        "hour": rng.integers(24, size=len(owner)),
    }
    return table | {"customer": rng.integers(10**9, size=n)[owner]} if has_id else table


def alike(make, n_train, n_test):
    return lambda rng: (make(rng, n_train), make(rng, n_test))


def moved(n, by, n_columns=20, n_moved=1, correlation=0.0):
    def draw(rng):
        train, test = (normal(rng, n, n_columns, correlation) for _ in range(2))
        test[:, :n_moved] += by
        return train, test

    return draw


def linked(n, correlation, n_columns=20):
    def draw(rng):
        train, test = normal(rng, n, n_columns), normal(rng, n, n_columns)
        test[:, :2] = normal(rng, n, 2, correlation)
        return train, test

    return draw


def linked_levels(rng, n=2000):
    """In test, a third of the rows have the same level in two columns."""
    train, test = discrete(rng, n), discrete(rng, n)
    test[: n // 3, 1] = test[: n // 3, 0]
    return tuple(np.array([*"abcd"])[own] for own in (train, test))


def moved_customers(rng):
    train, test = customers(rng, 5000), customers(rng, 5000)
    return train, test | {"spend": test["spend"] + 0.5}


NO_SHIFT = [
    ("20 normal columns, 2,000 rows a side", alike(normal, 2000, 2000), 300),
    ("200 normal columns, 2,000 a side", moved(2000, 0, 200), 100),
    ("20 columns correlated by 0.9, 500 a side", moved(500, 0, correlation=0.9), 300),
    (
        "8 columns correlated by 0.95, 3,000 and 40",
        alike(partial(normal, n_columns=8, correlation=0.95), 3000, 40),
        200,
    ),
    ("Mixed columns, 2,000 a side", alike(mixed, 2000, 2000), 300),
    ("Mixed columns, 15 a side", alike(mixed, 15, 15), 300),
    ("Mixed columns, 20,000 and 50", alike(mixed, 20_000, 50), 200),
    ("Mixed columns, 50 and 20,000", alike(mixed, 50, 20_000), 200),
    ("Copied rows", alike(partial(copied, normal), 2000, 2000), 200),
    ("Copied rows of few values", alike(partial(copied, discrete), 2000, 2000), 200),
    ("Copied rows in test alone", lambda rng: (normal(rng, 5000), copied(normal, rng, 600)), 200),
    ("Customers with an id", alike(customers, 2000, 1000), 300),
    ("Customers without one", alike(partial(customers, has_id=False), 2000, 1000), 300),
]
SHIFT = [
    ("One of 20 columns by 0.25 deviations, 2,000 a side", moved(2000, 0.25), 0, 200),
    ("One of 200 columns by 0.25 deviations", moved(2000, 0.25, 200), 0, 40),
    ("One of 20 columns by 0.15 deviations", moved(2000, 0.15), 0, 100),
    ("One of 20 columns by 1.5 deviations, 30 a side", moved(30, 1.5), 0, 100),
    ("Customers' spending by 0.35 deviations", moved_customers, "spend", 100),
    ("Each of 100 columns by 0.04 deviations", moved(2000, 0.04, 100, 100), None, 30),
    ("Only a correlation, from 0 to 0.25, among 20 columns", linked(2000, 0.25), (0, 1), 100),
    ("Only a correlation, from 0 to 0.25, among 200", linked(2000, 0.25, 200), (0, 1), 20),
    ("Only how two categories go together", linked_levels, (0, 1), 100),
]
# The loss of a row depends on what moved.
WEIGHTS = [
    ("One of 20 columns by 0.7 deviations", moved(20_000, 0.7), lambda x: (1 + x[:, 0]) ** 2),
    ("The same, with a loss that is exponential", moved(20_000, 0.7), lambda x: np.exp(x[:, 0])),
    (
        "The same, among columns correlated by 0.5",
        moved(20_000, 0.7, correlation=0.5),
        lambda x: (1 + x[:, 0] - x[:, 1] / 2) ** 2,
    ),
    ("Five columns by 0.3", moved(20_000, 0.3, n_moved=5), lambda x: x[:, :5].sum(1).clip(0)),
    ("A correlation, from 0 to 0.5", linked(20_000, 0.5), lambda x: (x[:, 0] - x[:, 1]) ** 2),
]


def job(n):
    """Both give the AUC of telling apart two tables of `n` rows, in which two columns moved."""
    import lightgbm
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    train, test = moved(n, 0.5, n_moved=2)(np.random.default_rng(0))

    def adversarial_validation():
        rows, is_test = np.vstack([train, test]), np.repeat([0, 1], n)
        model, folds = lightgbm.LGBMClassifier(verbose=-1), StratifiedKFold(5)
        chance = cross_val_predict(model, rows, is_test, cv=folds, method="predict_proba")
        return roc_auc_score(is_test, chance[:, 1])

    peers = {"five-fold adversarial validation with LightGBM": adversarial_validation}
    return lambda: ek.check_shift(train, test).auc, peers


def check_close(name, ours, theirs):
    harness.check_equal(name, ours, theirs, 0.005)


def trials(title, draw, n_trials):
    for trial in range(n_trials):
        train, test = draw(np.random.default_rng([zlib.crc32(title.encode()), trial]))
        yield train, test, ek.check_shift(train, test)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="keep to the cases whose title holds this text")
    parser.add_argument("--trials", type=int, help="for each case")
    arguments = parser.parse_args()

    def chosen(cases):
        return [case for case in cases if arguments.only in case[0]]

    harness.print_header("No shift", "Trials", "False alarms")
    for title, draw, n_trials in chosen(NO_SHIFT):
        found = [shift.found for *_, shift in trials(title, draw, arguments.trials or n_trials)]
        harness.print_row(title, str(len(found)), f"{np.mean(found):.1%}")
    harness.print_header("Shift", "Trials", "Found", "Named", "Something else named", "Mean AUC")
    for title, draw, wanted, n_trials in chosen(SHIFT):
        found = [shift for *_, shift in trials(title, draw, arguments.trials or n_trials)]
        names = [{*shift.shifted, *shift.pairs} for shift in found]
        shares = np.mean([(wanted in own, bool(own - {wanted})) for own in names], 0)
        shares = [f"{own:.0%}" if wanted is not None else "" for own in shares]
        shares.insert(0, f"{np.mean([shift.found for shift in found]):.0%}")
        auc = np.mean([shift.auc for shift in found])
        harness.print_row(title, str(len(found)), *shares, f"{auc:.3f}")
    harness.print_header("Weights, 20,000 rows a side", "Trials", "Gap closed", "At worst")
    for title, draw, loss in chosen(WEIGHTS):
        closed = []
        for train, test, shift in trials(title, draw, arguments.trials or 10):
            plain, wanted = loss(train).mean(), loss(test).mean()
            left = np.average(loss(train), weights=shift.weights) - wanted
            closed.append(1 - abs(left / (plain - wanted)))
        harness.print_row(title, str(len(closed)), f"{np.mean(closed):.0%}", f"{min(closed):.0%}")


if __name__ == "__main__":
    main()
