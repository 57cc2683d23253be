"""Compute metrics on resamples, a block of them at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .. import _blocks
from .._core.label_rows import LabelRows
from .._core.parts.bundles import Bundle, Partition
from .._core.parts.resampling import ClusterSampler, Sampler, SharedClusterSampler, label_sampler
from .._core.parts.summaries import widest
from .._engine.jobs import Job
from .._typing import Array
from .._warnings import held_back
from .design import Design

# Each thread holds a whole resample, so on very long data their number is kept to this many blocks.
_BLOCKS_IN_FLIGHT = 128


class Replicates(NamedTuple):
    """A job's values as groups by resamples, and how many units each group is worth."""

    job: Job
    values: Array
    n_units: Array


def whole_bundle(job: Job) -> Bundle:
    """All the rows as one group."""
    observations = job.task.observations
    return Partition(observations.n_rows, observations.weights).bundle(np.array([0]))


def replicate(
    jobs: Sequence[Job], bundle: Bundle, design: Design, stream: int = 0, shared: bool = False
) -> Iterator[Replicates]:
    """Resample a bundle. Jobs on rows of the same kind see the same resamples, and so are paired.

    Each `stream` has draws of its own, but with `shared` all draw the same clusters.
    """
    key = (0 if shared else stream, design.seed)
    of_cells = {
        job: job.rows
        for job in jobs
        if isinstance(job.rows, LabelRows) and design.has_plain_rows(job)
    }
    if of_cells:
        models = list(dict.fromkeys(of_cells.values()))
        yield from _run(list(of_cells), label_sampler(bundle, key, models), design)
    if of_rows := [job for job in jobs if job not in of_cells]:
        if design.clusters is None:
            sampler = Sampler(bundle, key)
        else:
            kind = SharedClusterSampler if shared else ClusterSampler
            sampler = kind(bundle, key, design.clusters)
        yield from _run(of_rows, sampler, design)


def _run(jobs: Sequence[Job], sampler: Sampler, design: Design) -> list[Replicates]:
    n_groups, length = sampler.bundle.index.shape
    values = np.empty((len(jobs), n_groups, design.n_resamples))

    def fill(resamples: slice) -> None:
        draw = sampler.draw(resamples)
        for job, own in zip(jobs, values):
            own[:, resamples] = job.on_parts(draw)[0].T

    cost = n_groups * widest(job.rows for job in jobs).cost(length)
    first, *others = _blocks.slices(design.n_resamples, max(1, _blocks.SIZE // cost))
    most_threads = max(2, _BLOCKS_IN_FLIGHT * _blocks.SIZE // cost)
    if any(job.plan is None for job in jobs):  # a user's function need not be safe on threads
        most_threads = 1
    with held_back():
        fill(first)  # alone, since it sorts and gathers for the rest
        _blocks.map_items(fill, others, cost * design.n_resamples, most_threads)
    n_units = sampler.n_units()
    return [Replicates(job, own, n_units) for job, own in zip(jobs, values)]
