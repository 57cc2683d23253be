"""Rows that depend on their neighbours in time, as a few long blocks that hardly do."""

import numpy as np

from .._engine.tasks import Task
from .._inputs.labels import Coded, encode
from .._inputs.pairing import warn_if_out_of_step
from .._inputs.times import as_times
from .._typing import Array, Data

# More blocks would give narrower intervals, but only while the dependence is far shorter than one.
N_BLOCKS = 10


def blocks_of_time(task: Task, time: Data) -> Coded:
    """Each row's block. The rows of one time stay together."""
    times = as_times(time, "time")
    ticks = times.astype(np.int64) if times.dtype.kind in "mM" else times
    moments = task.groups(ticks, "time").keys
    warn_if_out_of_step(task.observations.given, ("time", time))
    if len(moments.classes) < 2:
        raise ValueError("time holds only one time, which shows no variation; leave it out.")
    is_present = task.observations.weights.of_rows(len(moments.codes)) > 0
    order = np.array(moments.classes).argsort()
    blocks = np.empty(len(order), np.intp)
    blocks[order] = _cut(np.bincount(moments.codes, is_present, len(order))[order])
    return encode(blocks.take(moments.codes), "time")


def _cut(sizes: Array) -> Array:
    """The block of each time, in order: of about equal size, and with a time in each."""
    n_times, ends = len(sizes), sizes.cumsum()
    n_blocks = min(N_BLOCKS, n_times)
    starts = (ends - sizes / 2).searchsorted(np.arange(n_blocks) * ends[-1] / n_blocks)
    spare = np.maximum.accumulate(starts - np.arange(n_blocks))
    starts = np.minimum(spare, n_times - n_blocks) + np.arange(n_blocks)
    return np.arange(n_blocks).repeat(np.diff(starts, append=n_times))
