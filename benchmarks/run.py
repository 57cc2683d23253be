"""Measure evalkit against its peers, with equal values and every input check on.

python benchmarks/run.py             the headline jobs, the containers and the import time
python benchmarks/run.py --all       also every function shared with scikit-learn
python benchmarks/run.py --only AUC  the jobs or functions whose name holds that text
"""

import argparse
import compileall
import subprocess
import sys
from functools import partial

import evalkit

import harness
import jobs


def run_headline(only):
    harness.print_header("Job", "Rows", "Time", "Faster than", "Peak memory", "Growth")
    for title, n_rows, build, check in jobs.HEADLINE:
        if only not in title:
            continue
        ours, peers = build(n_rows)
        value, seconds = harness.best_time(ours, budget=2)
        ratios = []
        for peer, call in peers.items():
            their_value, their_seconds = harness.best_time(call, budget=2)
            check(f"{title} against {peer}", value, their_value)
            ratios.append(f"{peer} {harness.times(their_seconds / seconds)}")
        memory = growth = ""
        if not title.startswith("One small"):
            memory = f"{harness.peak_bytes(ours) / 1e6:,.0f} MB"
            growth = harness.times(seconds / harness.best_time(build(n_rows // 10)[0])[1])
        cells = f"{n_rows:,}", harness.duration(seconds), ", ".join(ratios), memory, growth
        harness.print_row(title, *cells)
    print("\nGrowth is the time taken over the time for a tenth of the rows.")


def run_containers(n_rows=2_000_000):
    harness.print_header(f"Macro-F1, {n_rows:,} rows", "Time", "Times that for int64")
    found = {
        name: harness.best_time(partial(evalkit.f1_score, *data, average="macro"), budget=2)
        for name, data in jobs.containers(n_rows).items()
    }
    plain_value, plain_seconds = found["numpy int64"]
    for name, (value, seconds) in found.items():
        harness.check_equal(name, value, plain_value)
        harness.print_row(name, harness.duration(seconds), harness.times(seconds / plain_seconds))
    print()


def run_import():
    def seconds(module):
        code = (
            f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
        )
        return float(subprocess.check_output([sys.executable, "-c", code]))

    # An editable install may have no bytecode yet, which every ordinary install has.
    compileall.compile_dir(evalkit.__path__[0], quiet=1)
    ours, numpy = map(min, zip(*((seconds("evalkit"), seconds("numpy")) for _ in range(15))))
    print(f"`import evalkit` takes {harness.duration(ours)}, {ours / numpy:.2f} times numpy's.")


def run_every_function(only):
    sizes = 200, 1_000_000
    calls = [jobs.every_shared_function(size) for size in sizes]
    harness.print_header("Function", *(f"{size:,} rows" for size in sizes))
    for name in calls[0]:
        if only not in name:
            continue
        cells = []
        for ours, theirs in (by_name[name] for by_name in calls):
            value, seconds = harness.best_time(ours, budget=0.3)
            their_value, their_seconds = harness.best_time(theirs, budget=0.3)
            harness.check_equal(name, value, their_value)
            cells.append(harness.times(their_seconds / seconds))
        harness.print_row(f"`{name}`", *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--all", action="store_true", help="add every shared function")
    parser.add_argument("--only", default="", help="keep to names that hold this text")
    arguments = parser.parse_args()
    harness.describe_machine("numpy", "scikit-learn", "rapidstats", "polars", "polars-ds")
    run_headline(arguments.only)
    if arguments.only in "containers":
        run_containers()
    run_import()
    if arguments.all:
        run_every_function(arguments.only)


if __name__ == "__main__":
    main()
