"""Rows that depend on their neighbours in time, as a few long blocks that hardly do."""

import numpy as np

from .._base.messages import say
from .._base.typing import Array, Data
from .._engine.tasks import Task
from .._inputs.labels import Coded, distinct, encode, in_sorted_order
from .._inputs.pairing import check_in_step
from .._inputs.times import as_times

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
    """Blocks for groups, which share them as far as they share their stretch of time.

    Groups that follow one another, such as before and after, each get the full number. So does a
    group that lies in under half the blocks of its stretch.
    """
    stretch_of = _stretches(places, groups)
    n_stretches = int(stretch_of.max()) + 1
    blocks = shared.codes.astype(np.intp)
    if n_stretches > 1:
        _cut_again(blocks, places, stretch_of[groups.codes], np.arange(n_stretches), 0)
    n_shared = _count_blocks(stretch_of[groups.codes], blocks, len(stretch_of))
    is_brief = 2 * _count_blocks(groups.codes, blocks, len(stretch_of)) < n_shared[stretch_of]
    if n_stretches == 1 and not is_brief.any():
        return shared
    _cut_again(blocks, places, groups.codes, np.flatnonzero(is_brief), n_stretches)
    return encode(blocks, "time")


def _stretches(places: Array, groups: Coded) -> Array:
    """Number the groups alike whose spans of time overlap. One time at the border is no overlap."""
    n_groups = len(groups.classes)
    first, last = np.full(n_groups, places.max(), np.intp), np.zeros(n_groups, np.intp)
    np.minimum.at(first, groups.codes, places.astype(np.intp))
    np.maximum.at(last, groups.codes, places.astype(np.intp))
    order = np.lexsort((last, first))
    is_later = first[order[1:]] >= np.maximum.accumulate(last[order[:-1]])
    stretch_of = np.zeros(n_groups, np.intp)
    stretch_of[order[1:]] = is_later.cumsum()
    return stretch_of


def _count_blocks(parts: Array, blocks: Array, n_parts: int) -> Array:
    size = int(blocks.max()) + 1
    return np.bincount(distinct(parts.astype(np.intp) * size + blocks) // size, minlength=n_parts)


def _cut_again(blocks: Array, places: Array, parts: Array, chosen: Array, n_before: int) -> None:
    """Give each chosen part blocks of its own, numbered after those of `n_before` other parts."""
    members = np.split(parts.argsort(kind="stable"), np.bincount(parts).cumsum()[:-1])
    for part in chosen.tolist():
        _, own, sizes = np.unique(places[members[part]], return_inverse=True, return_counts=True)
        blocks[members[part]] = N_BLOCKS * (n_before + part) + _cut(sizes).take(own)


def _cut(sizes: Array) -> Array:
    """The block of each time, in order: of about equal size, and with a time in each."""
    n_times, ends = len(sizes), sizes.cumsum()
    n_blocks = min(N_BLOCKS, n_times)
    starts = (ends - sizes / 2).searchsorted(np.arange(n_blocks) * ends[-1] / n_blocks)
    # No two blocks may start at one time, and the last ones must still find a time each.
    spare = np.maximum.accumulate(starts - np.arange(n_blocks))
    starts = np.minimum(spare, n_times - n_blocks) + np.arange(n_blocks)
    return np.arange(n_blocks).repeat(np.diff(starts, append=n_times))
