"""Graded rows: how often their 95% intervals cover, and what their mean costs beside numpy's.

python benchmarks/graded.py [--trials N]   the simulation
python benchmarks/graded.py --time         the timings
"""

import argparse
import math
import os
import warnings
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

import evalkit as ek

import harness

SIZES = 30, 80, 300
N_SAMPLES, CLUSTER_SIZE = 10, 8


class Population(NamedTuple):
    """`draw` takes a generator and a number of rows."""

    draw: Callable
    mean: float
    bounds: tuple[float, float]


def marks(*shares):
    """Whole marks from 1 up, in these proportions."""
    scale, chances = np.arange(1, len(shares) + 1), np.divide(shares, sum(shares))
    return Population(
        lambda rng, n: rng.choice(scale, n, p=chances), scale @ chances, (1, len(scale))
    )


POPULATIONS = {
    "A lenient judge, 1 to 10": marks(2, 1, 1, 1, 2, 3, 6, 14, 30, 40),
    "90% get 10": marks(*[0.5] * 8, 6, 90),
    "3% get 1, the rest 8 to 10": marks(3, 0, 0, 0, 0, 0, 0, 7, 30, 60),
    "Harm, 1 to 5, mostly 1": marks(70, 18, 7, 3, 2),
    "Partial credit, mostly near 0": Population(lambda rng, n: rng.beta(0.3, 3, n), 1 / 11, (0, 1)),
    "Log-normal lengths": Population(
        lambda rng, n: rng.lognormal(0, 1, n), math.exp(0.5), (0, math.inf)
    ),
}


def generator(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def interval(grades, metric, **options):
    (found,) = ek.evaluate(None, grades, metric, ci=0.95, **options).values()
    return found.low, found.high


def student(grades):
    reach = stats.t.ppf(0.975, len(grades) - 1) * grades.std(ddof=1) / math.sqrt(len(grades))
    return grades.mean() - reach, grades.mean() + reach


def coverage(limits, true):
    low, high = np.transpose(limits)
    return f"{100 * np.mean((low <= true) & (true <= high)):.1f}"


def print_marks(n_trials):
    print("\nCoverage in percent, on", ", ".join(map(str, SIZES)), "rows.")
    harness.print_header("Grades", "With bounds", "Without", "Student's t", "Out of bounds")
    for title, (draw, true, bounds) in POPULATIONS.items():
        metric, cells, n_outside = ek.metric("mean", bounds=bounds), [], 0
        for n_rows in SIZES:
            trials = draw(generator(title, n_rows), (n_trials, n_rows))
            ours = [[interval(own, how) for own in trials] for how in (metric, "mean")]
            n_outside += np.count_nonzero(np.clip(ours, *bounds) != ours)
            cells.append([coverage(own, true) for own in (*ours, [*map(student, trials)])])
        harness.print_row(title, *map(", ".join, zip(*cells)), str(n_outside))


def of_samples(rng, n_rows):
    """Each question has its own chance of a pass, from Beta(0.3, 1)."""
    passed = rng.random((n_rows, N_SAMPLES)) < rng.beta(0.3, 1, (n_rows, 1))
    return interval(passed, "pass@5"), 1 - math.prod((1 + i) / (1.3 + i) for i in range(5))


def of_clusters(rng, n_clusters):
    clusters = np.arange(n_clusters).repeat(CLUSTER_SIZE)
    right = rng.random(len(clusters)) < rng.beta(4.5, 0.5, n_clusters)[clusters]
    return interval(right, "mean", clusters=clusters), 0.9


def of_weights(rng, n_rows):
    draw, true, bounds = POPULATIONS["A lenient judge, 1 to 10"]
    metric, weights = ek.metric("mean", bounds=bounds), rng.lognormal(0, 0.7, n_rows)
    return interval(draw(rng, n_rows), metric, sample_weight=weights), true


def of_difference(rng, n_rows):
    """The new model answers half of the questions anew, and then does better."""
    old, better = POPULATIONS["A lenient judge, 1 to 10"], POPULATIONS["90% get 10"]
    first = old.draw(rng, n_rows)
    second = np.where(rng.random(n_rows) < 0.5, first, better.draw(rng, n_rows))
    found = ek.compare(None, {"old": first, "new": second}, "mean", n_resamples=200)["new"]
    return (found.low, found.high), (better.mean - old.mean) / 2


def print_designs(n_trials):
    harness.print_header("Case", "Coverage")
    for title, trial in {
        f"pass@5 of {N_SAMPLES} samples": of_samples,
        f"90% right, in as many clusters of {CLUSTER_SIZE}": of_clusters,
        "The lenient judge, with weights": of_weights,
        "A difference in that judge's marks": of_difference,
    }.items():
        cells = []
        for n_rows in SIZES:
            rng = generator(title, n_rows)
            limits, true = zip(*(trial(rng, n_rows) for _ in range(n_trials)))
            cells.append(coverage(limits, true[0]))
        harness.print_row(title, ", ".join(cells))


def pass_at_k_by_loop(passed, k):
    n = passed.shape[1]
    return np.mean([1 - math.comb(n - c, k) / math.comb(n, k) for c in passed.sum(1).tolist()])


def print_times():
    rng = generator("times")
    grades, passed = rng.random(5_000_000), rng.random((100_000, 50)) < rng.random((100_000, 1))
    harness.print_header("Job", "Time", "Peer", "Its time")
    for title, metric, given, peer, theirs in (
        ("Mean of 5,000,000 grades", "mean", grades, "numpy", grades.mean),
        (
            "pass@10 of 100,000 x 50",
            "pass@10",
            passed,
            "A loop",
            lambda: pass_at_k_by_loop(passed, 10),
        ),
    ):
        value, seconds = harness.best_time(lambda: ek.evaluate(None, given, metric)[metric])  # noqa: B023
        their_value, their_seconds = harness.best_time(theirs)
        harness.check_equal(title, value, their_value)
        harness.print_row(title, harness.duration(seconds), peer, harness.duration(their_seconds))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=2000, help="for each case")
    parser.add_argument("--time", action="store_true", help="measure speed instead")
    arguments = parser.parse_args()
    if arguments.time:
        print_times()
        return
    os.environ["EVALKIT_NUM_THREADS"] = "1"
    warnings.simplefilter("ignore", UserWarning)  # an interval without width counts as it is
    print_marks(arguments.trials)
    print_designs(arguments.trials)


if __name__ == "__main__":
    main()
