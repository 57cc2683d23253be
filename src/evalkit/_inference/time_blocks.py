"""Rows that depend on their neighbours in time, as a few long blocks that hardly do."""

import numpy as np

from .._engine.tasks import Task
from .._inputs.labels import Coded, distinct, encode, in_sorted_order
from .._inputs.pairing import check_in_step
from .._inputs.times import as_times
from .._messages import say
from .._typing import Array, Data

# More blocks would give narrower intervals, but only while the dependence is far shorter than one.
N_BLOCKS = 10


def order_in_time(task: Task, time: Data) -> Array:
    """Each row's place among the distinct times."""
    times = as_times(time, "time")
    ticks = times.astype(np.int64) if times.dtype.kind in "mM" else times
    moments = in_sorted_order(task.groups(ticks, "time").keys)
    check_in_step(task.observations.given, ("time", time))
    if len(moments.classes) < 2:
        raise ValueError(
            say("{time!s} holds only one time, which shows no variation; leave it out.")
        )
    return moments.codes


def blocks_of(places: Array, has_weight: Array | None = None) -> Coded:
    """Each row's block. The rows of one time stay together."""
    return encode(_cut(np.bincount(places, has_weight)).take(places), "time")


def blocks_within(places: Array, shared: Coded, groups: Coded) -> Coded:
    """The shared blocks, but a group that lies in under half of them gets its own."""
    n_shared = len(shared.classes)
    pairs = distinct(groups.codes.astype(np.intp) * n_shared + shared.codes)
    is_brief = 2 * np.bincount(pairs // n_shared) < n_shared
    if not is_brief.any():
        return shared
    blocks, order = shared.codes.astype(np.intp), groups.codes.argsort(kind="stable")
    members = np.split(order, np.bincount(groups.codes).cumsum()[:-1])
    for group in np.flatnonzero(is_brief).tolist():
        _, own, sizes = np.unique(places[members[group]], return_inverse=True, return_counts=True)
        blocks[members[group]] = N_BLOCKS * (group + 1) + _cut(sizes).take(own)
    return encode(blocks, "time")


def _cut(sizes: Array) -> Array:
    """The block of each time, in order: of about equal size, and with a time in each."""
    n_times, ends = len(sizes), sizes.cumsum()
    n_blocks = min(N_BLOCKS, n_times)
    starts = (ends - sizes / 2).searchsorted(np.arange(n_blocks) * ends[-1] / n_blocks)
    # No two blocks may start at one time, and the last ones must still find a time each.
    spare = np.maximum.accumulate(starts - np.arange(n_blocks))
    starts = np.minimum(spare, n_times - n_blocks) + np.arange(n_blocks)
    return np.arange(n_blocks).repeat(np.diff(starts, append=n_times))
