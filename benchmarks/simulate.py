"""Simulate how often 95% intervals hold the true value, and how often `compare` is right.

python benchmarks/simulate.py                           every table
python benchmarks/simulate.py --only AUC --trials 200   a quick look at the cases with that text
"""

import argparse
import os
import warnings
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

import evalkit as ek
from evalkit._inference import methods

import harness
import populations

POPULATION = 4_000_000


class Case(NamedTuple):
    """`sampling` is "weights", "clusters", "time", "groups" or "folds" where that is passed on."""

    title: str
    n_rows: int
    make: Callable
    metrics: list[str]
    sampling: str = ""
    n_trials: int = 1000
    task: str | None = None


OF_COUNTS = ["balanced_accuracy", "f1", "mcc"]
OF_CLASSES = ["macro_f1", "precision", "recall", "jaccard"]
HARD = [
    *(
        Case(f"AUC {auc}, 5% positives", 400, partial(populations.with_auc, auc=auc), ["auc"])
        for auc in (0.86, 0.95, 0.99)
    ),
    Case(
        "Recall 0.95, 5% positives",
        200,
        partial(populations.with_rates, share=0.05, recall=0.95, specificity=0.9),
        OF_COUNTS,
    ),
    Case(
        "A diagnostic test",
        113,
        partial(populations.with_rates, share=0.36, recall=0.63, specificity=0.81),
        ["positive_likelihood_ratio"],
    ),
    Case("Normal errors", 20, populations.explained, ["r2", "mae", "median_ae"], task="regression"),
    Case("Calibrated", 1000, populations.forecasts, ["ece"], n_trials=500),
    Case(
        "Overconfident", 1000, partial(populations.forecasts, sharpness=1.5), ["ece"], n_trials=500
    ),
    Case(
        "Autocorrelation 0.9",
        500,
        partial(populations.regression, setting="time"),
        ["rmse"],
        "time",
    ),
    Case(
        "Mean of 3 groups, one of 10 rows",
        500,
        populations.nearly_perfect_group,
        ["accuracy"],
        "groups",
    ),
    Case("Learners in 5 folds", 300, populations.learners, ["auc"], "folds"),
    Case(
        "0.4% positives",
        20_000,
        partial(populations.with_auc, auc=0.95, share=0.004),
        ["auc", "average_precision"],
    ),
    Case("Skewed target", 20_000, populations.skewed, ["r2", "rmse", "median_ae"]),
    Case("Skewed target", 100, populations.skewed, ["r2", "mape"]),
    Case("100 long-tailed classes", 500, populations.long_tail, OF_CLASSES),
    Case(
        "The same, the rare ones harder",
        500,
        partial(populations.long_tail, right=(0.9, 0.3)),
        OF_CLASSES,
    ),
    Case(
        "10 long-tailed classes",
        300,
        populations.long_tail_scores,
        ["auc", "average_precision", "ks"],
        n_trials=500,
    ),
    *(
        Case(f"KS at AUC {auc}, 5% positives", 400, partial(populations.with_auc, auc=auc), ["ks"])
        for auc in (0.51, 0.86)
    ),
]

AP = "average_precision"
# Just past the limits from which influence takes the bootstrap's place.
EDGES = [
    Case(
        "Edge: AUC 0.86, 7% positives",
        500,
        partial(populations.with_auc, auc=0.86, share=0.07),
        [AP],
    ),
    Case(
        "Edge: AUC 0.995, balanced", 500, partial(populations.with_auc, auc=0.995, share=0.5), [AP]
    ),
    Case(
        "Edge: 5% positives, weights",
        900,
        partial(populations.binary, setting="5% positives"),
        ["auc", AP, "f1"],
        "weights",
    ),
    Case("Edge: 10 long-tailed classes", 500, populations.long_tail_scores, ["auc"]),
    Case("Edge: skewed target", 500, populations.skewed, ["r2", "pearson"]),
    Case("Edge: errors in proportion", 500, populations.multiplied, ["r2"]),
]

TASKS = [
    (
        "binary",
        populations.binary,
        ["auc", "average_precision", "f1", "mcc", "log_loss", "accuracy"],
    ),
    ("regression", populations.regression, ["rmse"]),
    ("multiclass", populations.ratings, ["qwk"]),
    ("ranking", populations.recommendations, ["map@5"]),
]
SETTINGS = ["balanced", "5% positives", "weights", "clusters"]
GRID = [
    [
        Case(setting, n_rows, partial(make, setting=setting), metrics, setting, n_trials, task)
        for task, make, metrics in TASKS
    ]
    for n_rows, n_trials in ((50, 1000), (400, 500))
    for setting in SETTINGS
]


def sample(case, rng, n_rows):
    """The truth, the models, and the options that change the value."""
    true, models = case.make(rng, n_rows)
    options = {"task": case.task}
    if case.sampling == "weights":
        options["sample_weight"] = rng.lognormal(sigma=0.7, size=n_rows)
    if case.sampling == "groups":
        options["by"] = populations.small_group(n_rows)
    return true, models, options


def values_of(report):
    return report if report.groups is None else report.mean


def true_values(case):
    if case.sampling == "folds":
        return None
    true, models, options = sample(case, np.random.default_rng(0), POPULATION)
    return dict(values_of(ek.evaluate(true, models[0], case.metrics, **options)))


def trial(case, truth, compares, number):
    """For each metric: whether the interval covers, its width, a false alarm, and a true one."""
    warnings.simplefilter("ignore", UserWarning)
    rng = np.random.default_rng([case.n_rows, zlib.crc32(case.title.encode()), number])
    true, models, options = sample(case, rng, case.n_rows)
    options |= {"ci": 0.95, "seed": number}
    if case.sampling == "clusters":
        options["clusters"] = np.arange(case.n_rows) // populations.CLUSTER_SIZE
    if case.sampling == "time":
        options["time"] = np.arange(case.n_rows)
    found = np.full((len(case.metrics), 4), np.nan)
    if case.sampling == "folds":
        learn = partial(ek.cross_validate, populations.nearest_neighbours, metrics=case.metrics)
        models = [learn(X, true) for X in models]
    else:
        report = values_of(ek.evaluate(true, models[0], case.metrics, **options))
        for line, (key, value) in zip(found, report.items()):
            line[:2] = value.low <= truth[key] <= value.high, value.high - value.low
    if compares and len(models) == 3:
        comparison = ek.compare(true, dict(enumerate(models)), case.metrics, **options)
        for line, own in zip(found, comparison.metrics.values()):
            line[2:] = own[1].p_value < 0.05, own[2].p_value < 0.05
    return found


def simulate(pool, case, arguments, truth=None):
    """For each metric: the coverage, the median width, the false alarms and the power, as text."""
    work = partial(trial, case, truth or true_values(case), arguments.compare)
    found = np.array(list(pool.map(work, range(arguments.trials or case.n_trials), chunksize=10)))
    for own in found.transpose(1, 2, 0):
        cells = f"{100 * own[0].mean():.1f}", f"{np.median(own[1]):.2g}"
        cells += f"{100 * own[2].mean():.1f}", f"{100 * own[3].mean():.0f}"
        yield [cell.replace("nan", "") for cell in cells]


def print_hard_cases(pool, arguments):
    harness.print_header("Case", "Rows", "Metric", "Covers", "Width", "False alarms", "Power")
    for case in (case for case in HARD if arguments.only in case.title):
        for key, cells in zip(case.metrics, simulate(pool, case, arguments)):
            harness.print_row(case.title, f"{case.n_rows:,}", key, *cells)


def always_resample():
    methods._ENOUGH_UNITS = methods.MANY_ROWS


def print_edges(pool, arguments):
    print("\nWhere influence begins: the default, and in brackets the bootstrap on the same trials")
    harness.print_header("Case", "Rows", "Metric", "Covers", "Width")
    arguments = argparse.Namespace(**vars(arguments) | {"compare": False})
    with ProcessPoolExecutor(arguments.workers, initializer=always_resample) as resampling:
        for case in (case for case in EDGES if arguments.only in case.title):
            truth = true_values(case)
            both = (simulate(own, case, arguments, truth) for own in (pool, resampling))
            for key, *lines in zip(case.metrics, *both):
                cells = [f"{own} ({drawn})" for own, drawn in zip(*lines)][:2]
                harness.print_row(case.title, f"{case.n_rows:,}", key, *cells)


def print_grid(pool, arguments):
    header, tests = ["Rows", "Data", *(key for *_, keys in TASKS for key in keys)], []
    print("\nIntervals that hold the true value, in percent, and their median width")
    harness.print_header(*header)
    for cases in (cases for cases in GRID if arguments.only in cases[0].title):
        found = [cells for case in cases for cells in simulate(pool, case, arguments)]
        margin = f"{cases[0].n_rows:,}", cases[0].title
        harness.print_row(*margin, *(f"{covers} ({width})" for covers, width, *_ in found))
        tests.append([*margin, *(f"{alarms} / {power}" for *_, alarms, power in found)])
    if arguments.compare:
        print("\nFalse alarms and power, in percent")
        harness.print_header(*header)
        for cells in tests:
            harness.print_row(*cells)


def print_widths():
    print("\nWidths on balanced data, over those of ci_method='bootstrap'")
    harness.print_header("Rows", "Task", "Metrics", "Least", "Greatest")
    for n_rows in (5000, 100_000):
        for task, make, _ in TASKS[:2]:
            true, (model, *_) = make(np.random.default_rng(0), n_rows, "balanced")
            chosen, drawn = (
                ek.evaluate(true, model, ci=0.95, ci_method=method, n_resamples=4000)
                for method in ("auto", "bootstrap")
            )
            ratios = [
                (a.high - a.low) / (b.high - b.low) for a, b in zip(chosen.values(), drawn.values())
            ]
            harness.print_row(
                f"{n_rows:,}", task, str(len(ratios)), f"{min(ratios):.2f}", f"{max(ratios):.2f}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="keep to the cases whose title holds this text")
    parser.add_argument("--trials", type=int, help="for each case")
    parser.add_argument("--compare", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--workers", type=int, help="processes; by default one for each core")
    arguments = parser.parse_args()
    os.environ["EVALKIT_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(arguments.workers) as pool:
        print_hard_cases(pool, arguments)
        print_edges(pool, arguments)
        print_grid(pool, arguments)
    if arguments.only in "widths":
        print_widths()


if __name__ == "__main__":
    main()
