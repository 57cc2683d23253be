"""Simulate how often a leaderboard and `rows_needed` are right, and time the leaderboard.

python benchmarks/many_models.py [--only TEXT] [--trials N]
python benchmarks/many_models.py --only speed
"""

import argparse
import os
import warnings
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import signal, special

import evalkit as ek

import harness

N_ITEMS = 10


def noise(rng, n_models, n_rows, sampling="", width=()):
    """Standard normal, of which half is shared by the models, and the options that describe it."""
    shape, options = (n_models + 1, n_rows, *width), {}
    drawn = rng.normal(size=shape)
    if sampling.endswith("clusters"):
        options["clusters"] = np.arange(n_rows) * int(sampling.split()[0]) // n_rows
        of_clusters = rng.normal(size=shape)[:, options["clusters"]]
        drawn = np.sqrt(0.7) * drawn + np.sqrt(0.3) * of_clusters
    elif sampling == "time":
        options["time"] = np.arange(n_rows)
        start = 0.8 * rng.normal(size=(shape[0], 1))
        drawn, _ = signal.lfilter([0.6], [1, -0.8], drawn, 1, zi=start)
    elif sampling == "weights":
        options["sample_weight"] = rng.lognormal(size=n_rows)
    shared = np.full(n_models, 0.5)
    if sampling == "near copies":  # of one model, beside three that have little in common with it
        shared[:] = 0.99
        shared[:3] = 0.1
    shared = shared.reshape(-1, *[1] * (drawn.ndim - 1))
    return np.sqrt(shared) * drawn[0] + np.sqrt(1 - shared) * drawn[1:], options


def accuracy(rng, values, n_rows, sampling=""):
    errors, options = noise(rng, len(values), n_rows, sampling)
    true = rng.integers(2, size=n_rows)
    return true, np.where(errors < special.ndtri(values)[:, None], true, 1 - true), options


def auc(rng, values, n_rows, sampling="", share=0.3):
    errors, options = noise(rng, len(values), n_rows, sampling)
    true = rng.random(n_rows) < share
    return true, errors + np.sqrt(2) * special.ndtri(values)[:, None] * true, options


def rmse(rng, values, n_rows, sampling="", degrees=None):
    errors, options = noise(rng, len(values), n_rows, sampling)
    if degrees:  # Student's t
        errors *= np.sqrt((degrees - 2) / rng.chisquare(degrees, n_rows))
    true = rng.normal(0, 3, n_rows)
    return true, true + errors * values[:, None], options


def ndcg_of_skills(rng, skills, n_rows, sampling=""):
    errors, options = noise(rng, len(skills), n_rows, sampling, [N_ITEMS])
    grades = rng.permuted(np.tile([2, 1, 1] + [0] * (N_ITEMS - 3), (n_rows, 1)), axis=1)
    options = {name: column.repeat(N_ITEMS) for name, column in options.items()}
    options["query"] = np.arange(n_rows).repeat(N_ITEMS)
    scores = errors + skills[:, None, None] * grades
    return grades.ravel(), scores.reshape(len(skills), -1), options


@cache
def ndcg_by_skill():
    skills = np.linspace(0.2, 1.4, 7)
    true, scores, options = ndcg_of_skills(np.random.default_rng(0), skills, 300_000)
    values = [ek.evaluate(true, own, "ndcg@5", **options)["ndcg@5"] for own in scores]
    return np.polynomial.Polynomial.fit(values, skills, 4)


def ndcg(rng, values, n_rows, sampling=""):
    return ndcg_of_skills(rng, ndcg_by_skill()(values), n_rows, sampling)


def f1(rng, values, n_rows, sampling="", share=0.1):
    """Each has as many false alarms as misses, so its F1 is its recall."""
    errors, options = noise(rng, len(values), n_rows, sampling)
    true = rng.random(n_rows) < share
    rates = np.where(true, values[:, None], (1 - values[:, None]) * share / (1 - share))
    return true, errors < special.ndtri(rates), options


def least_squares(X_train, y_train, X_test):
    return X_test @ np.linalg.lstsq(X_train, y_train)[0]


def runs(rng, values, n_rows, sampling="", n_features=5, n_folds=5, n_repeats=1):
    """Each learner has its own features, which leave it this mean squared error once trained."""
    errors, _ = noise(rng, len(values), n_rows, sampling)
    true, n_trained = rng.normal(size=n_rows), n_rows * (n_folds - 1) // n_folds
    left = values / (1 + n_features / (n_trained - n_features - 1))
    folds = ek.cross_validate
    found = []
    for own, scale in zip(errors, np.sqrt(left / (1 - left))):
        features = np.column_stack([true + scale * own, rng.normal(size=(n_rows, n_features - 1))])
        found.append(folds(least_squares, features, true, "mse", folds=n_folds, repeats=n_repeats))
    return true, found, {}


class Case(NamedTuple):
    """Models of which the best has `value`. Unequal ones each lie a `step` behind the last."""

    title: str
    metric: str
    make: Callable
    n_rows: int
    value: float
    step: float
    sampling: str = ""
    n_models: int = 20
    n_trials: int = 500


CASES = [
    Case("Rows", "accuracy", accuracy, 500, 0.8, -0.004),
    Case("Rows", "auc", auc, 1000, 0.8, -0.003),
    Case("Rows", "rmse", rmse, 500, 1.0, 0.007),
    Case("Queries", "ndcg@5", ndcg, 200, 0.7, -0.004),
    Case("40 clusters", "accuracy", accuracy, 1000, 0.8, -0.006, "40 clusters"),
    Case("40 clusters", "auc", auc, 1000, 0.8, -0.004, "40 clusters"),
    Case("10 clusters", "rmse", rmse, 500, 1.0, 0.015, "10 clusters"),
    Case("20 clusters", "ndcg@5", ndcg, 200, 0.7, -0.005, "20 clusters"),
    Case("Autocorrelation 0.8", "rmse", rmse, 1000, 1.0, 0.01, "time"),
    Case("Lognormal weights", "auc", auc, 1000, 0.8, -0.005, "weights", n_trials=200),
    Case("Runs in 5 folds", "mse", runs, 300, 0.4, 0.007, n_trials=200),
    Case("Unstable runs", "mse", partial(runs, n_features=25), 120, 0.5, 0.015, n_trials=200),
    Case("Runs, 3 repeats", "mse", partial(runs, n_repeats=3), 300, 0.4, 0.007, n_trials=200),
    Case("Few rows", "accuracy", accuracy, 40, 0.8, -0.01),
    Case("Few errors", "accuracy", accuracy, 300, 0.99, -0.001),
    Case("20 positives", "auc", partial(auc, share=0.04), 500, 0.85, -0.01),
    Case("30 positives", "f1", f1, 300, 0.7, -0.01, n_trials=200),
    Case("Heavy tails", "rmse", partial(rmse, degrees=4), 500, 1.0, 0.01),
    Case("Near copies", "auc", auc, 1000, 0.8, -0.003, "near copies"),
    Case("Two models", "accuracy", accuracy, 50, 0.8, -0.05, n_models=2),
    Case("Three models, 10 clusters", "rmse", rmse, 500, 1.0, 0.05, "10 clusters", n_models=3),
]


def rng_for(title, *numbers):
    return np.random.default_rng([zlib.crc32(title.encode()), *numbers])


def board_of(case, values, rng):
    true, models, options = case.make(rng, values, case.n_rows, case.sampling)
    with warnings.catch_warnings(action="ignore"):
        return ek.leaderboard(true, dict(enumerate(models)), case.metric, **options)


def trial(case, number):
    """What holds of equal models, and then of unequal ones."""
    rng, found = rng_for(case.title + case.metric, number), []
    for step in (0, case.step):
        values = case.value + step * np.arange(case.n_models)
        board = board_of(case, values, rng)
        first = next(iter(board))
        holds = all(own.best_rank <= 1 + at <= own.worst_rank for at, own in board.items())
        errors = board[first].value - values[first], board.expected - values[first]
        found.append([len(board.contenders), holds, *errors])
    return found


def print_ranks(pool, arguments):
    print(
        "\nOf equal models: trials in which some is ruled out, and the bias of the first's value."
    )
    print("Of unequal ones: trials in which every range holds, contenders, and the same bias.")
    header = "Ruled out", "Bias", "Of `expected`", "Ranges hold", "Contenders"
    harness.print_header("Data", "Metric", "Rows", *header, "Bias", "Of `expected`")
    for case in (case for case in CASES if arguments.only in f"{case.title} {case.metric}"):
        numbers = range(arguments.trials or case.n_trials)
        found = np.array([*pool.map(partial(trial, case), numbers, chunksize=25)], float)
        (_, _, *equal), (n_contenders, holds, *unequal) = found.mean(0)
        harness.print_row(
            *(case.title, case.metric, f"{case.n_rows:,}"),
            f"{np.mean(found[:, 0, 0] < case.n_models):.1%}",
            *(f"{bias:+.4f}" for bias in equal),
            *(f"{holds:.1%}", f"{n_contenders:.1f}"),
            *(f"{bias:+.4f}" for bias in unequal),
        )


def stands_alone(number):
    """The models' errors are independent here, which is the hardest case."""
    rng = rng_for("power", number)
    true, shifts = rng.random(1000) < 0.5, np.sqrt(2) * special.ndtri([0.87] + [0.76] * 9)
    models = dict(enumerate(rng.normal(size=(10, 1000)) + shifts[:, None] * true))
    return ek.leaderboard(true, models, "auc").contenders == [0]


# The second model is a step behind the first, and that is the difference to find.
PILOTS = [
    (Case("Rows", "accuracy", accuracy, 400, 0.8, -0.03), 0.04),
    (Case("Rows", "auc", auc, 400, 0.8, -0.02), 0.03),
    (Case("Rows", "rmse", rmse, 400, 1.0, 0.03), 0.05),
    (Case("Rows", "f1", partial(f1, share=0.3), 400, 0.7, -0.04), 0.05),
    (Case("Queries", "ndcg@5", ndcg, 200, 0.7, -0.02), 0.03),
    (Case("Clusters of 10", "accuracy", accuracy, 600, 0.8, -0.04, "clusters"), 0.05),
    (Case("Clusters of 10", "rmse", rmse, 300, 1.0, 0.06, "clusters"), 0.08),
    (Case("Autocorrelation 0.8", "rmse", rmse, 1000, 1.0, 0.06, "time"), 0.08),
    (Case("Autocorrelation 0.8", "auc", auc, 1000, 0.8, -0.03, "time"), 0.04),
    (Case("Autocorrelation 0.8", "accuracy", accuracy, 1000, 0.8, -0.04, "time"), 0.05),
]


def plan(case, width, number):
    """From one pilot: the width that was reached, and whether the difference was found."""
    rng, values = rng_for(case.title + case.metric, number), case.value + case.step * np.arange(2)

    def results(n_rows):
        sampling = f"{n_rows // 10} clusters" if case.sampling == "clusters" else case.sampling
        true, models, options = case.make(rng, values, n_rows, sampling)
        report = partial(ek.evaluate, true, models[0], case.metric, ci=0.95, **options)
        return report, partial(ek.compare, true, dict(enumerate(models)), case.metric, **options)

    with warnings.catch_warnings(action="ignore"):
        report, comparison = results(case.n_rows)
        estimate = results(report().rows_needed(width=width))[0]()[case.metric]
        verdict = results(comparison().rows_needed(difference=case.step))[1]()[1].verdict
    return (estimate.high - estimate.low) / width, verdict == "worse"


def print_plans(pool, arguments):
    print(
        "\nOn the rows that a pilot asks for: the width over that asked for, and the power for 80%"
    )
    harness.print_header("Data", "Metric", "Rows of the pilot", "Width", "Power")
    for case, width in PILOTS:
        numbers = range(arguments.trials or 500)
        widths, power = np.mean([*pool.map(partial(plan, case, width), numbers, chunksize=25)], 0)
        cells = f"{case.n_rows:,}", f"{widths:.2f}", f"{power:.1%}"
        harness.print_row(case.title, case.metric, *cells)


def job(metric, n_rows, n_models):
    """The leaderboard, and evaluating each model once."""
    rng, values = np.random.default_rng(0), np.linspace(0.8, 0.78, n_models)
    true, models, _ = (rmse if metric == "rmse" else auc)(rng, values, n_rows)
    if metric == "mean":
        true, models = None, np.clip(np.rint(2 * models + 5), 1, 10)
    named = dict(enumerate(models if metric == "rmse" or true is None else special.expit(models)))

    def ours():
        board = ek.leaderboard(true, named, metric)
        return [board[name].value for name in named]

    return ours, lambda: [ek.evaluate(true, own, metric)[metric] for own in named.values()]


def print_speed():
    from arch.bootstrap import MCS

    harness.describe_machine("numpy", "arch")
    header = "Time", "Over evaluating each", "Peak memory", "Growth with rows; models"
    harness.print_header("100 models on 100,000 rows", *header)
    for metric in ("auc", "mean", "rmse", "accuracy", "f1"):
        ours, each = job(metric, 100_000, 100)
        (values, seconds), (theirs, of_each) = (harness.best_time(c, 3) for c in (ours, each))
        harness.check_equal(metric, values, theirs)
        smaller = job(metric, 10_000, 100)[0], job(metric, 100_000, 10)[0]
        growth = "; ".join(harness.times(seconds / harness.best_time(own)[1]) for own in smaller)
        cells = harness.duration(seconds), harness.times(seconds / of_each)
        harness.print_row(metric, *cells, f"{harness.peak_bytes(ours) / 1e6:,.0f} MB", growth)

    harness.print_header("Graded rows", "Models", "Time", "Faster than arch's `MCS`", "Contenders")
    for n_rows, n_models in ((1000, 20), (10_000, 30), (100_000, 100)):
        rng, values = np.random.default_rng(0), np.linspace(0.8, 0.7, n_models)
        true, models, _ = accuracy(rng, values, n_rows)
        grades = pd.DataFrame((models == true).T * 1.0)

        def theirs(grades=grades):
            found = MCS(1 - grades, 0.05, reps=1000, block_size=1, seed=0)
            found.compute()
            return found.included

        board, seconds = harness.best_time(partial(ek.leaderboard, None, grades, "mean"))
        included, their_seconds = harness.best_time(theirs)
        assert next(iter(board)) in included
        cells = harness.duration(seconds), harness.times(their_seconds / seconds)
        counts = f"{len(board.contenders)}, and arch {len(included)}"
        harness.print_row(f"{n_rows:,}", str(n_models), *cells, counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="a text in a case, or power, plans or speed")
    parser.add_argument("--trials", type=int, help="for each case")
    parser.add_argument("--workers", type=int, help="processes; by default one for each core")
    arguments = parser.parse_args()
    if arguments.only in "speed":
        print_speed()
    os.environ["EVALKIT_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(arguments.workers) as pool:
        if arguments.only not in ("speed", "power", "plans"):
            print_ranks(pool, arguments)
        if arguments.only in "power":
            share = np.mean(
                [*pool.map(stands_alone, range(arguments.trials or 1000), chunksize=25)]
            )
            print(f"\nAUC 0.87 among nine of 0.76, on 1,000 rows, stands alone in {share:.1%}")
        if arguments.only in "plans":
            print_plans(pool, arguments)


if __name__ == "__main__":
    main()
