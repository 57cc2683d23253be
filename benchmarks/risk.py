"""Risk models: the jobs that run.py times, and a simulation of how often their intervals hold.

python benchmarks/risk.py [--trials N]
"""

import argparse
import warnings
import zlib
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

import evalkit as ek

import harness

METRICS = ["oe_ratio", "calibration_intercept"]
POPULATION = 2_000_000
N_BANDS = 5


class Case(NamedTuple):
    """The predicted log odds are normal. The true ones have this `shift` and `slope` in them."""

    title: str
    n_rows: int
    mean: float
    spread: float = 1.0
    shift: float = 0.0
    slope: float = 1.0
    sampling: str = ""
    n_clusters: int = 0

    def draw(self, rng, n_rows, cluster_size):
        """The truth, the log odds, and the side columns."""
        odds, side = rng.normal(self.mean, self.spread, n_rows), {}
        true_odds = self.mean + self.slope * (odds - self.mean) + self.shift
        if self.n_clusters:
            side["clusters"] = clusters = np.arange(n_rows) // cluster_size
            true_odds += rng.normal(0, 0.7, clusters[-1] + 1)[clusters]
        true = rng.random(n_rows) < special.expit(true_odds)
        if self.sampling == "weights":
            side["sample_weight"] = rng.lognormal(size=n_rows)
        elif self.sampling == "negatives":
            side["sample_weight"] = np.where(true, 1, 20 * (rng.random(n_rows) < 0.05))
        return true, odds, side


CASES = [
    Case("Calibrated", 300, -5),
    Case("Calibrated", 1000, -5),
    Case("Calibrated", 1000, -2),
    Case("Five times too many events", 2000, -4, shift=-1.6),
    Case("Too extreme", 30, 0, shift=0.5, slope=0.5),
    Case("Nearly separated", 100, -1, 8),
    Case("Sharp and too extreme", 200, -6, 5, slope=0.5),
    Case("Nearly all events, half expected", 200, 0, shift=4.5),
    Case("Log-normal weights", 1000, -5, sampling="weights"),
    Case("Log-normal weights", 1000, -3, sampling="weights"),
    Case("One negative in 20, weighted", 4000, -4.5, sampling="negatives"),
    Case("10 clusters", 1000, -3, n_clusters=10),
    Case("50 clusters", 1000, -5, n_clusters=50),
]


def intercept_of(true, odds):
    return optimize.brentq(lambda shift: (true - special.expit(odds + shift)).sum(), -30, 30)


def coverage(case, n_trials):
    """The mean number of events, and how often each metric's interval, and each band's, holds."""
    rng = np.random.default_rng(zlib.crc32(repr(case).encode()))
    true, odds, _ = case.draw(rng, POPULATION, 1)
    wanted = true.sum() / special.expit(odds).sum(), intercept_of(true, odds)
    edges = np.quantile(odds, np.arange(1, N_BANDS) / N_BANDS)
    bands = edges.searchsorted(odds)
    rates, edges = np.bincount(bands, true) / np.bincount(bands), special.expit(edges)
    found, in_bands = [], [[] for _ in rates]
    for _ in range(n_trials):
        true, odds, side = case.draw(rng, case.n_rows, case.n_rows // (case.n_clusters or 1))
        report = ek.evaluate(true, odds, METRICS, input="logit", ci=0.95, **side)
        holds = (own.low <= value <= own.high for own, value in zip(report.values(), wanted))
        found.append([true.sum(), *holds])
        table = ek.risk_table(true, odds, edges, input="logit", **side)
        for at, low, high in zip(edges.searchsorted(table.highest_risk), table.low, table.high):
            in_bands[at].append(low <= rates[at] <= high)
    return np.mean(found, 0), [np.mean(own) for own in in_bands]


def false_alarms(case, key, n_trials):
    """How often `compare` tells two equal models apart, and two that err in opposite ways."""
    rng, found = np.random.default_rng(zlib.crc32(repr(case).encode())), []
    for _ in range(n_trials):
        true, odds, _ = case.draw(rng, case.n_rows, 1)
        risk = special.expit(odds)
        noisy = special.expit(odds + rng.normal(0, 0.5, (2, len(odds))))
        if key == "oe_ratio":
            mirrored = np.minimum(risk / [[1.25], [0.75]], 1)
        else:
            mirrored = special.expit(odds + np.array([[-0.25], [0.25]]))
        tests = (ek.compare(true, dict(enumerate(own)), key)[1] for own in (noisy, mirrored))
        found.append([own.p_value < 0.05 for own in tests])
    return np.mean(found, 0)


def patients(n):
    true, odds, _ = Case("", n, -3, shift=-0.5).draw(np.random.default_rng(0), n, 1)
    return true, special.expit(odds)


def intercept(n):
    true, risk = patients(n)

    def with_statsmodels():
        import statsmodels.api as sm

        model = sm.GLM(true, np.ones(n), sm.families.Binomial(), offset=special.logit(risk))
        return model.fit(tol=1e-10).params[0]

    peers = {
        "statsmodels": with_statsmodels,
        "scipy's brentq": lambda: intercept_of(true, special.logit(risk)),
    }
    return lambda: ek.calibration_intercept(true, risk), peers


def deciles(n):
    """Each side returns the observed and the expected events."""
    true, risk = patients(n)

    def ours():
        table = ek.risk_table(true, risk)
        return table.observed, table.expected

    def with_pandas():
        sums = pd.DataFrame({"y": true, "p": risk}).groupby(pd.qcut(risk, 10, False)).sum()
        return tuple(sums.to_numpy().T[:, ::-1])

    return ours, {"pandas' qcut and groupby": with_pandas}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=1000, help="for each case")
    n_trials = parser.parse_args().trials
    warnings.simplefilter("ignore")  # of few events, which are the point here
    harness.print_header("Data", "Rows", "Events", *(f"`{key}`" for key in METRICS), "Bands' rates")
    for case in CASES:
        (n_events, *covered), in_bands = coverage(case, n_trials)
        rates = f"{min(in_bands):.0%} to {max(in_bands):.0%}"
        shares = (f"{own:.1%}" for own in covered)
        harness.print_row(case.title, f"{case.n_rows:,}", f"{n_events:.0f}", *shares, rates)
    harness.print_header("Rows", "Events", "Metric", "Equal models", "Opposite errors")
    for case in CASES[1:3]:
        n_events = (
            f"{case.n_rows * case.draw(np.random.default_rng(0), POPULATION, 1)[0].mean():.0f}"
        )
        for key in METRICS:
            shares = (f"{own:.1%}" for own in false_alarms(case, key, n_trials))
            harness.print_row(f"{case.n_rows:,}", n_events, f"`{key}`", *shares)


if __name__ == "__main__":
    main()
