"""A threshold for each of many classes: time and score beside scipy's optimisers.

python benchmarks/decisions.py [--small]

The peers minimise a metric written in bare numpy, from equal thresholds, as competitors do. The
score is in sample, since that is what all of them search for.
"""

import argparse
from functools import partial

import numpy as np
from scipy import optimize, special

import evalkit as ek

import harness

SIZES = [(3_000, 3), (100_000, 10), (10_000, 100)]
MOST_CALLS = 5_000


def predictions(n_rows, n_classes):
    """A calibrated model of classes whose shares fall as 1 / rank."""
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, n_classes + 1)
    true = rng.choice(n_classes, n_rows, p=shares / shares.sum())
    evidence = rng.normal(size=(n_rows, n_classes)) + 1.5 * np.eye(n_classes)[true]
    return true, special.softmax(1.5 * evidence + np.log(shares), axis=1)


def by_numpy(metric, true, predicted, size):
    hits = np.bincount(true, true == predicted, size)
    n_true, n_predicted = (np.bincount(own, minlength=size) for own in (true, predicted))
    return np.mean(2 * hits / (n_true + n_predicted) if metric == "macro_f1" else hits / n_true)


def with_scipy(method, metric, true, proba):
    logs, size = np.log(proba), proba.shape[1]
    options = {"maxfev": MOST_CALLS}
    if method == "Nelder-Mead":  # its default simplex around 0 is too small to move a row
        options["initial_simplex"] = np.vstack([np.zeros(size), np.eye(size)])
    found = optimize.minimize(
        lambda offsets: -by_numpy(metric, true, (logs + offsets).argmax(1), size),
        np.zeros(size),
        method=method,
        options=options,
    )
    return -found.fun


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="only the first size")
    sizes = SIZES[:1] if parser.parse_args().small else SIZES
    harness.describe_machine("numpy", "scipy")
    peers = ["Nelder-Mead", "Powell"]
    harness.print_header("Job", "Untuned", "evalkit", *peers, "With 5 folds: out of fold")
    for n_rows, n_classes in sizes:
        true, proba = predictions(n_rows, n_classes)
        for metric in ("macro_f1", "balanced_accuracy"):
            tune = partial(ek.tune_threshold, true, proba, metric)
            tuned, seconds = harness.best_time(partial(tune, folds=None))
            again = by_numpy(metric, true, tuned.predict(proba), n_classes)
            harness.check_equal(metric, tuned.score, again)
            found = [(tuned.score, seconds)]
            found += (harness.best_time(partial(with_scipy, p, metric, true, proba)) for p in peers)
            found.append(harness.best_time(lambda tune=tune: tune().oof_score))
            cells = (f"{score:.4f} in {harness.duration(seconds)}" for score, seconds in found)
            job = f"{metric}, {n_rows:,} x {n_classes}"
            harness.print_row(job, f"{tuned.untuned_score:.4f}", *cells)


if __name__ == "__main__":
    main()
