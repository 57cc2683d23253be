"""Time calls side by side, check that they agree, and print the results."""

import gc
import os
import platform
import time
import tracemalloc
from importlib.metadata import version
from pathlib import Path

import numpy as np


def best_time(call, budget=1.0):
    """The call's result and its best time, from as many runs as fit the budget in seconds."""
    gc.collect()
    start = time.perf_counter()
    result = call()
    best = time.perf_counter() - start
    batch = max(1, min(200, int(0.005 / best)))
    deadline = start + budget
    while time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(batch):
            call()
        best = min(best, (time.perf_counter() - start) / batch)
    return result, best


def peak_bytes(call):
    """The most memory that the call holds beyond its input, as tracemalloc sees numpy's."""
    gc.collect()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def check_equal(name, ours, theirs, tolerance=1e-12):
    if isinstance(ours, str):
        assert ours == theirs, name
    elif isinstance(ours, tuple):
        for our_part, their_part in zip(ours, theirs, strict=True):
            check_equal(name, our_part, their_part, tolerance)
    else:
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=tolerance, err_msg=name)


def check_no_lower(name, ours, theirs):
    assert ours >= theirs - 1e-12, name


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.{1 + (ratio < 1)}f}x"


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def describe_machine(*packages):
    processor, cpuinfo = platform.processor(), Path("/proc/cpuinfo")
    if cpuinfo.exists():
        names = [line for line in cpuinfo.read_text().splitlines() if "model name" in line]
        processor = names[0].partition(":")[2].strip() if names else processor
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    print(f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()}, {versions}")
    for name in ("EVALKIT_NUM_THREADS", "OMP_NUM_THREADS", "NPY_DISABLE_CPU_FEATURES"):
        if name in os.environ:
            print(f"{name}={os.environ[name]}")
