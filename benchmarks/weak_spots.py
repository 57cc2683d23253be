"""Where a model fails: the jobs that run.py times, and a simulation of how often they are right.

python benchmarks/weak_spots.py [--trials N]
"""

import argparse
import importlib.util
import os
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

import evalkit as ek

import harness

N_COLUMNS = 20
MOST_ROWS_OF_SLICELINE = 100_000  # it takes 44 kB a row


def features(rng, n):
    """Numbers, of which some are skewed or missing, counts, categories and a date."""
    table = {f"number {at}": rng.normal(size=n) for at in range(8)}
    table |= {f"amount {at}": rng.lognormal(size=n) for at in range(3)}
    table["amount 0"][rng.random(n) < 0.1] = np.nan
    table |= {f"count {at}": rng.poisson(2 + at, n) for at in range(3)}
    for size in (2, 4, 5, 12, 40):
        levels = [f"level {at}" for at in range(size)]
        table[f"one of {size}"] = pd.Categorical.from_codes(rng.integers(size, size=n), levels)
    table["day"] = np.datetime64("2024-01-01") + rng.integers(365, size=n)
    return pd.DataFrame(table)


def planted(table):
    """A twentieth of the rows."""
    return ((table["number 0"] > 0.84) & (table["one of 4"] == "level 2")).to_numpy()


def binary(rng, is_weak):
    """In the slice the model knows nothing, yet is as sure as elsewhere."""
    margin = rng.normal(0, 2, len(is_weak))
    true = rng.random(len(is_weak)) < special.expit(np.where(is_weak, 0, margin))
    return true, special.expit(margin)


def regression(rng, is_weak, noise=np.random.Generator.standard_normal):
    """In the slice the errors are twice as large."""
    true = rng.normal(0, 3, len(is_weak))
    return true, true + noise(rng, len(true)) * (1 + is_weak)


def heavy_tailed(rng, is_weak):
    return regression(rng, is_weak, lambda rng, n: rng.standard_t(3, n))


def uneven_risk(rng, table):
    """A risk that two of the features raise: 15% on average, and 4% to 32% in eight rows of ten."""
    margin = -2 + 0.7 * table["number 1"] + 0.4 * (table["count 0"] - 2)
    return special.expit(margin.to_numpy() + rng.normal(0, 0.3, len(table)))


def events(rng, table, times):
    """The model is exact, but that a row has `times` the events that it predicts."""
    risk = uneven_risk(rng, table)
    predicted = risk / np.maximum(times, 1)
    return rng.random(len(risk)) < predicted * times, predicted


def rare_events(rng, table, times):
    true, predicted = events(rng, table, times)
    return true & (rng.random(len(true)) < 0.25), predicted / 4


def twenty_classes(rng, table, times):
    """The same for the first class. The others share the rest unevenly."""
    is_first, first = events(rng, table, times)
    others = special.softmax(rng.normal(size=(len(first), 19)), 1)
    drawn = (others.cumsum(1) < rng.random((len(first), 1))).sum(1).clip(max=18)
    return np.where(is_first, 0, 1 + drawn), np.column_stack([first, others * (1 - first[:, None])])


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def find_slices(n):
    """Each side returns the rows of the slice that it puts first."""
    table = features(rng := np.random.default_rng(0), n)
    true, predicted = binary(rng, is_weak := planted(table))
    # The peers get their bins for nothing.
    bins = table.apply(
        lambda own: (
            own.cat.codes
            if own.dtype == "category"
            else pd.qcut(own.rank(), 5, False, duplicates="drop")
        )
    )
    bins = bins.fillna(5).astype(np.int64)
    keys = [bins[name].to_numpy() for name in bins]

    def by_calls():
        for number in range(200):
            ek.evaluate(true, predicted, "log_loss", by=keys[number % N_COLUMNS])
        return is_weak

    def with_sliceline():
        from sliceline.slicefinder import Slicefinder

        losses = -np.log(np.where(true, predicted, 1 - predicted))
        finder = Slicefinder(alpha=0.95, k=1, max_l=2, min_sup=30, verbose=False)
        return finder.fit(bins, losses).transform(bins)[:, 0].astype(bool)

    peers = {"200 calls of `evaluate(by=)`": by_calls}
    if n <= MOST_ROWS_OF_SLICELINE and importlib.util.find_spec("sliceline"):
        peers["sliceline"] = with_sliceline
    return lambda: ek.find_slices(true, predicted, table).slices[0].mask(table), peers


def check_same_rows(name, ours, theirs):
    assert overlap(ours, theirs) > 0.9, name


def gaps(n):
    """Each side returns the gap in recall with its limits."""
    rng = np.random.default_rng(0)
    true, group = rng.integers(2, size=n), rng.choice(["a", "b"], n, p=[0.7, 0.3])
    predicted = np.where(rng.random(n) < np.where(group == "a", 0.85, 0.8), true, 1 - true)

    def ours():
        gap = ek.evaluate(true, predicted, "recall", by=group, ci=0.95).gaps("b")["recall"]["a"]
        return gap.difference, gap.low, gap.high

    def with_fairlearn():
        from fairlearn.metrics import MetricFrame
        from sklearn.metrics import recall_score

        frame = MetricFrame(
            metrics=recall_score,
            y_true=true,
            y_pred=predicted,
            sensitive_features=group,
            n_boot=200,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        )
        return frame.difference(), *frame.difference_ci()

    return ours, {"fairlearn's 200 resamples": with_fairlearn}


def write_report(n):
    table = features(rng := np.random.default_rng(0), n)
    data = binary(rng, planted(table))

    def ours():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "report.html")
            ek.write_report(path, *data, features=table, by=table["one of 5"])
            assert path.stat().st_size < 600_000

    return ours, {}


def slices_trial(make, metric, number):
    """Whether noise gave a slice, and how far the first slice overlaps a planted one."""
    warnings.simplefilter("ignore", UserWarning)
    table = features(rng := np.random.default_rng(number), 10_000)
    is_weak = planted(table)
    in_noise, found = (
        ek.find_slices(*make(rng, marks), table, metric, seed=number).slices
        for marks in (np.zeros_like(is_weak), is_weak)
    )
    return bool(in_noise), overlap(found[0].mask(table), is_weak) if found else 0.0


def wrong_trial(make, is_in_group, number):
    """Whether an exact model had a slice called wrong, or hard, and a wrong group came first."""
    warnings.simplefilter("ignore", UserWarning)
    table = features(rng := np.random.default_rng(number), 10_000)
    group = is_in_group(table)
    exact, *others = (
        ek.find_slices(*make(rng, table, np.where(group, times, 1)), table, seed=number).slices
        for times in (1, 2, 0.5)
    )
    kinds = {own.kind for own in exact}
    are_first = (
        any(own.kind == "wrong" and overlap(own.mask(table), group) >= 0.6 for own in found[:1])
        for found in others
    )
    return "wrong" in kinds, "hard" in kinds, *are_first


def quarter(table):
    return (table["one of 4"] == "level 2").to_numpy()


def twelfth(table):
    return (table["one of 12"] == "level 2").to_numpy()


def gap_trial(metric, own, reference, number):
    """With 20 positives and 60 negatives against 500 and 1,500: whether each interval covers."""
    warnings.simplefilter("ignore", UserWarning)
    rng, sizes = np.random.default_rng(number), [20, 60, 500, 1500]
    true, group = np.repeat([1, 0, 1, 0], sizes), np.repeat(["small"] * 2 + ["large"] * 2, sizes)
    value = np.where(group == "small", own, reference)
    if metric == "auc":
        predicted = rng.normal(true * np.sqrt(2) * special.ndtri(value))
    else:
        predicted = np.where(rng.random(len(true)) < value, true, 1 - true)
    gap = ek.evaluate(true, predicted, metric, by=group, ci=0.95).gaps()[metric]["small"]
    return (
        gap.low <= own - reference <= gap.high,
        gap.ratio_low <= own / reference <= gap.ratio_high,
    )


def percent(marks):
    return f"{100 * np.mean(marks):.1f}"


def print_slices(pool, n_trials):
    harness.print_header("Data", "Metric", "Finds one in noise", "Finds the planted one first")
    for title, make, metric in [
        ("Probabilities", binary, "log_loss"),
        ("Probabilities", binary, "auc"),
        ("Normal errors", regression, "mae"),
        ("Heavy-tailed errors", heavy_tailed, "mae"),
    ]:
        found = np.array([*pool.map(partial(slices_trial, make, metric), range(n_trials))])
        harness.print_row(title, metric, percent(found[:, 0]), percent(found[:, 1] >= 0.6))


def print_wrong(pool, n_trials):
    exact = "Exact: one is called wrong", "Exact: one is called hard"
    harness.print_header("Data", "Group", *exact, "Twice: comes first", "Half: comes first")
    for title, make, group in [
        ("Risk of 15%", events, quarter),
        ("20 classes", twenty_classes, quarter),
        ("Risk of 15%", events, twelfth),
        ("Risk of 4%", rare_events, quarter),
    ]:
        found = np.array([*pool.map(partial(wrong_trial, make, group), range(n_trials))])
        harness.print_row(title, f"A {group.__name__}", *map(percent, found.T))


def print_gaps(pool, n_trials):
    harness.print_header("Metric", "Small group", "Reference", "Gap covers", "Ratio covers")
    for case in [
        ("recall", 0.6, 0.8),
        ("recall", 0.8, 0.8),
        ("recall", 0.95, 0.8),
        ("auc", 0.75, 0.85),
        ("auc", 0.95, 0.85),
    ]:
        found = np.array([*pool.map(partial(gap_trial, *case), range(n_trials), chunksize=20)])
        harness.print_row(*map(str, case), *map(percent, found.T))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=200, help="for slices; gaps get ten times")
    n_trials = parser.parse_args().trials
    os.environ["EVALKIT_NUM_THREADS"] = "1"
    with ProcessPoolExecutor() as pool:
        print_slices(pool, n_trials)
        print_wrong(pool, n_trials)
        print_gaps(pool, 10 * n_trials)


if __name__ == "__main__":
    main()
