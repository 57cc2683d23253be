"""Compute metrics on resamples, a block of them at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._base import blocks
from .._base.progress import advance
from .._base.typing import Array
from .._base.warnings import held_back
from .._core.intervals import jackknife_acceleration
from .._core.parts.bundles import Bundle, Draw, as_one_group
from .._core.parts.resampling import Sampler, label_sampler, step_sampler
from .._core.parts.summaries import widest
from .._core.sorted_counts import SortedCounts
from .._engine.jobs import Job
from .design import Design

# Each thread holds a whole resample, so long data gets only as many as fit in this many blocks.
_BLOCKS_IN_FLIGHT = 128


class Replicates(NamedTuple):
    """A job's values as groups by resamples, and how many units each group is worth."""

    job: Job
    values: Array
    n_units: Array
    acceleration: Array


def whole_bundle(job: Job) -> Bundle:
    """All the rows as one group."""
    observations = job.task.observations
    return as_one_group(observations.n_rows, observations.weights)


def replicate(
    jobs: Sequence[Job],
    bundle: Bundle,
    design: Design,
    *,
    is_shared: bool = False,
    is_accelerated: bool = True,
) -> Iterator[Replicates]:
    """Resample a bundle. Jobs on rows of the same kind see the same resamples, and so are paired.

    The bundle's share of all the rows counts as that much progress.
    """
    of_cells = {job: rows for job in jobs if (rows := design.plain_labels(job))}
    runs: list[tuple[list[Job], Sampler]] = []
    if of_cells:
        models = list(dict.fromkeys(of_cells.values()))
        runs.append((list(of_cells), label_sampler(bundle, (design.stream, design.seed), models)))
    ranking = [j for j in jobs if isinstance(j.summary, SortedCounts) and design.has_plain_rows(j)]
    # Two models' steps differ, so they would not be paired.
    is_one_model = len({id(j.task) for j in jobs}) == len({id(j.rows) for j in ranking}) == 1
    if is_one_model and (ranked := ranking[0].binary_rows):
        steps = step_sampler(bundle, (design.stream, design.seed), ranked)
        runs += [(ranking, steps)] if steps else []
    if of_rows := [job for job in jobs if not any(job in some for some, _ in runs)]:
        runs.append((of_rows, design.sampler(bundle, is_shared=is_shared)))
    share = float(bundle.whole.n_rows[bundle.groups].sum() / bundle.whole.n_rows.sum())
    for some, sampler in runs:
        # Cells are so much quicker than rows that only the last run counts.
        work = share if some is runs[-1][0] else 0.0
        values = values_on(some, sampler.bundle, sampler.draw, design.n_resamples, work)
        accelerations = np.zeros(values.shape[:-1])
        if is_accelerated:
            draw, times = sampler.jackknife(design.n_resamples)
            with np.errstate(all="ignore"):
                left_out = values_on(some, sampler.bundle, draw, times.shape[-1])
                accelerations[:] = [jackknife_acceleration(own, times) for own in left_out]
        for job, own, acceleration in zip(some, values, accelerations):
            yield Replicates(job, own, sampler.n_counted(job.is_counted), acceleration)


def values_on(
    jobs: Sequence[Job],
    bundle: Bundle,
    draw: Callable[[slice], Draw],
    n_draws: int,
    work: float = 0.0,
) -> Array:
    """The values as jobs by groups by draws. All the draws together advance any bar by `work`."""
    n_groups, length = bundle.index.shape
    values = np.empty((len(jobs), n_groups, n_draws))

    def fill(some: slice) -> None:
        drawn = draw(some)
        for job, own in zip(jobs, values):
            own[:, some] = job.on_parts(drawn)[0].T
        advance(work * (some.stop - some.start) / n_draws)

    cost = n_groups * widest(job.width for job in jobs).cost(length)
    first, *others = blocks.slices(n_draws, max(1, blocks.SIZE // cost))
    most_threads = max(2, _BLOCKS_IN_FLIGHT * blocks.SIZE // cost)
    if any(job.plan is None for job in jobs):  # a user's function need not be safe on threads
        most_threads = 1
    with held_back():
        fill(first)  # alone, since it sorts and gathers for the rest
        blocks.map_items(fill, others, cost * n_draws, most_threads)
    return values
