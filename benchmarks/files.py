"""Measure the jobs that start from files, each run in a process of its own. Needs Linux or macOS.

python benchmarks/files.py   writes about 1.5 GB to a temporary folder
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import evalkit as ek

import harness
import samples

THROUGH_DASK = """
import json, sys
import dask.dataframe as dd
import evalkit as ek
table = dd.read_parquet(sys.argv[1])
report = ek.evaluate(table.y, table.p, sys.argv[2:], bins=10_000)
print(json.dumps([report.n_rows, dict(report), report["auc"].bracket]))
"""
WITH_PANDAS = """
import json, sys
import pandas as pd
from sklearn import metrics as sk
table = pd.read_csv(sys.argv[1])
y, p = table["y"], table["p"]
of_scores = sk.roc_auc_score, sk.average_precision_score, sk.log_loss, sk.brier_score_loss
of_labels = (sk.accuracy_score, sk.balanced_accuracy_score, sk.precision_score, sk.recall_score,
             sk.f1_score, sk.matthews_corrcoef)
predicted = (p >= 0.5).astype(int)
print(json.dumps([f(y, p) for f in of_scores] + [f(y, predicted) for f in of_labels]))
"""
# A child starts with its parent's peak memory, so a small process in between launches it.
LAUNCH = """
import os, subprocess, sys
usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(usage[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)
sys.exit(usage[1] != 0)
"""


def run(*arguments):
    """What a Python process prints as JSON, its time, and its peak resident memory."""
    start = time.perf_counter()
    command = [sys.executable, "-c", LAUNCH, sys.executable, *map(os.fspath, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return json.loads(done.stdout), time.perf_counter() - start, int(done.stderr.split()[-1])


def parquet_through_dask(folder):
    """Ten copies of ten million rows, whose metrics are those of one copy."""
    y, _, p, _ = samples.binary(10_000_000)
    table, metrics = pl.DataFrame({"y": y, "p": p}), ["auc", "f1", "mcc", "log_loss", "brier"]
    folder.mkdir()
    for number in range(100):
        table.slice(number % 10 * 1_000_000, 1_000_000).write_parquet(folder / f"{number}.parquet")
    (n_rows, found, (low, high)), seconds, peak = run("-c", THROUGH_DASK, folder, *metrics)
    exact = ek.evaluate(y, p, metrics)
    assert low <= exact["auc"] <= high
    for name in metrics[1:]:
        harness.check_equal(name, found[name], exact[name])
    title = f"Parquet through Dask: F1, MCC, log loss, Brier, and AUC to ±{(high - low) / 2:.5f}"
    harness.print_row(title, f"{n_rows:,}", harness.duration(seconds), "", f"{peak / 1e6:,.0f} MB")


def score_a_csv(path):
    y, _, p, _ = samples.binary(10_000_000)
    pl.DataFrame({"id": range(len(y)), "y": y, "p": p}).write_csv(path)
    command = "-m", "evalkit", "score", path, "--truth", "y", "--pred", "p", "--json"
    ours, seconds, peak = min((run(*command) for _ in range(3)), key=lambda found: found[1])
    theirs, their_seconds, _ = min(
        (run("-c", WITH_PANDAS, path) for _ in range(3)), key=lambda found: found[1]
    )
    harness.check_equal("score", [found["value"] for found in ours["metrics"].values()], theirs)
    ratio = f"pandas and scikit-learn {harness.times(their_seconds / seconds)}"
    cells = f"{len(y):,}", harness.duration(seconds), ratio, f"{peak / 1e6:,.0f} MB"
    harness.print_row("`evalkit score` on a CSV: ten binary metrics", *cells)


def main():
    harness.describe_machine("numpy", "pandas", "scikit-learn", "duckdb", "dask", "pyarrow")
    harness.print_header("Job", "Rows", "Time", "Faster than", "Peak memory of the process")
    with tempfile.TemporaryDirectory() as folder:
        score_a_csv(Path(folder, "predictions.csv"))
        parquet_through_dask(Path(folder, "parts"))


if __name__ == "__main__":
    main()
