"""Simulate how often 95% intervals hold the true value, and equal models are called different.

python benchmarks/simulate.py                           both tables in full
python benchmarks/simulate.py --rows 400 --trials 200   a quick look
"""

import argparse
import os
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.special import expit

import evalkit as ek

import harness

TRIALS = {50: 2000, 400: 2000, 5000: 500}
SETTINGS = ["balanced", "5% positives", "weights", "clusters"]
CLUSTER_SIZE = 5
POPULATION = 4_000_000


def noise(rng, n, setting):
    """Standard normal values; in a cluster, half of their variance is shared."""
    own = rng.standard_normal(n)
    if setting != "clusters":
        return own
    return (own + rng.standard_normal(n // CLUSTER_SIZE).repeat(CLUSTER_SIZE)) / 2**0.5


def errors(rng, n, setting):
    """Two equally good models' errors, with a correlation of one half."""
    shared = noise(rng, n, setting)
    return [(shared + noise(rng, n, setting)) / 2**0.5 for _ in range(2)]


def binary(rng, n, setting):
    is_rare = setting == "5% positives"
    true = noise(rng, n, setting) > (1.645 if is_rare else 0)
    margins = [1.5 * (1.5 * (true - 0.5) + error) for error in errors(rng, n, setting)]
    # At 0.5 a calibrated model finds few rare positives, so theirs is shifted only part of the way.
    return true, [expit(margin - 1.5 * is_rare) for margin in margins]


def regression(rng, n, setting):
    """In place of rare positives, 5% of the errors are four times as large."""
    true, spread = noise(rng, n, setting), 1 + 3 * (rng.random(n) < 0.05) * ("5%" in setting)
    return true, [true + spread * error for error in errors(rng, n, setting)]


def ratings(rng, n, setting):
    """Five equally common ratings, or 95% of the rows at the lowest."""
    cuts = [1.645, 1.9, 2.2, 2.6] if "5%" in setting else [-0.84, -0.25, 0.25, 0.84]
    quality = noise(rng, n, setting)
    guesses = [0.8 * quality + 0.6 * error for error in errors(rng, n, setting)]
    return np.digitize(quality, cuts), [np.digitize(guess, cuts) for guess in guesses]


def recommendations(rng, n, setting):
    """Five relevant items and lists of five, in which half or 5% of the places are hits."""
    cut, places = 1.645 if "5%" in setting else 0, np.arange(10, 15)
    lists = []
    for error in errors(rng, n, setting):
        is_hit = 0.6 * error[:, None] + 0.8 * rng.standard_normal((n, 5)) > cut
        lists.append(np.where(is_hit, places, places + 5))
    return np.tile(places, (n, 1)), lists


TASKS = [
    ("binary", binary, ["auc", "average_precision", "f1", "mcc", "log_loss", "accuracy"]),
    ("regression", regression, ["rmse"]),
    ("multiclass", ratings, ["qwk"]),
    ("ranking", recommendations, ["map@5"]),
]
METRICS = [name for *_, names in TASKS for name in names]


def samples(rng, n, setting):
    for task, make, names in TASKS:
        options = {"task": task}
        if setting == "weights":
            options["sample_weight"] = rng.lognormal(sigma=0.7, size=n)
        yield names, *make(rng, n, setting), options


def true_values(setting):
    drawn = samples(np.random.default_rng(0), POPULATION, setting)
    reports = (ek.evaluate(y, both[0], names, **options) for names, y, both, options in drawn)
    return {name: value for report in reports for name, value in report.items()}


def trial(n, setting, number, truth, compares):
    """For each metric, whether its interval covers and whether its test raises a false alarm."""
    warnings.simplefilter("ignore", UserWarning)
    rng = np.random.default_rng([n, SETTINGS.index(setting), number])
    covered, alarms = [], []
    for names, y, (a, b), options in samples(rng, n, setting):
        options |= {"ci": 0.95, "seed": number}
        if setting == "clusters":
            options["clusters"] = np.arange(n) // CLUSTER_SIZE
        for name, found in ek.evaluate(y, a, names, **options).items():
            covered.append(found.low <= truth[name] <= found.high)
            alarms.append(
                compares and ek.compare(y, {"a": a, "b": b}, name, **options)["b"].p_value < 0.05
            )
    return covered, alarms


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", choices=TRIALS, default=list(TRIALS))
    parser.add_argument("--trials", type=int, help="for each cell")
    parser.add_argument("--compare", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    os.environ["EVALKIT_NUM_THREADS"] = "1"
    truths, alarms = {setting: true_values(setting) for setting in SETTINGS}, []

    def print_cell(n, setting, shares):
        harness.print_row(f"{n:,}", setting, *(f"{100 * share:.1f}" for share in shares))

    print("Intervals that hold the true value, in percent")
    harness.print_header("Rows", "Data", *METRICS)
    with ProcessPoolExecutor() as pool:
        for n in arguments.rows:
            for setting, truth in truths.items():
                numbers = range(arguments.trials or TRIALS[n])
                cell = [(n, setting, number, truth, arguments.compare) for number in numbers]
                covered, alarmed = np.mean(list(pool.map(trial, *zip(*cell), chunksize=10)), 0)
                print_cell(n, setting, covered)
                alarms.append((n, setting, alarmed))
    if arguments.compare:
        print("\nEqually good models that are called different, in percent")
        harness.print_header("Rows", "Data", *METRICS)
        for cell in alarms:
            print_cell(*cell)


if __name__ == "__main__":
    main()
