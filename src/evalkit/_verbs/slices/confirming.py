"""Test the proposed slices on rows that had no part in proposing them."""

import numpy as np

from ..._base.typing import Array
from ..._base.warnings import held_back
from ..._core.intervals import holm, student
from ..._core.parts.bundles import Partition
from ..._engine.jobs import Job
from ..._inference.bootstrap import replicate
from ..._inference.cautions import count_units
from ..._inference.design import Design
from ..._inference.grouped import as_estimates
from ..._inference.methods import Observed, find_intervals
from ..._inference.paired import wald
from ..._inputs.labels import Coded, distinct
from ..._registry.direction import merit
from ..._results.contrast import Side, p_values

# A slice is only another wording of those before it where they hold more than this share of its
# rows, or where it and one of them have this share of their rows in common.
_MOST_TAKEN, _MOST_IN_COMMON = 0.8, 0.5
# The sides are paired within clusters if each is in over this share, and this number, of them.
_MOSTLY, _FEW_CLUSTERS = 0.75, 3


def confirm(
    job: Job, masks: list[Array], is_unseen: Array, design: Design, listed: list[Array]
) -> Array:
    """Each slice's adjusted p-value, for doing worse than the rest.

    A later slice must also do so without the rows of those before it, which it may overlap.
    Those that are `listed` already come before all.
    """
    found, is_taken = np.ones(len(masks)), np.zeros(len(is_unseen), bool)
    for mask in listed:
        is_taken |= mask
    for number, mask in enumerate(masks):
        if is_new(mask, earlier := listed + masks[:number], is_taken):
            found[number] = _p_of_worse(job, mask, is_unseen & ~is_taken, design)
        if earlier and found[number] < 1 - design.level:
            found[number] = max(found[number], _p_of_worse(job, mask, is_unseen, design))
        is_taken |= mask
    return holm(found)


def is_new(mask: Array, earlier: list[Array], is_taken: Array) -> bool:
    """Whether a slice is more than another wording of the earlier ones, which hold `is_taken`."""
    count = np.count_nonzero
    return bool(count(mask & is_taken) <= _MOST_TAKEN * count(mask)) and all(
        count(mask & other) <= _MOST_IN_COMMON * count(mask | other) for other in earlier
    )


def _p_of_worse(job: Job, mask: Array, is_counted: Array, design: Design) -> float:
    """The p-value for the slice against the rest, among the counted rows. 1 if it is no worse."""
    seen = job.task.observations
    # The groups are the slice, the rest, and the rows that do not count.
    sides = Coded([0, 1, 2], np.where(is_counted, ~mask, 2).astype(np.uint8))
    n_units = count_units(job.task, design, sides)
    if n_units[:2].min() < 2:
        return 1.0
    partition = Partition(seen.n_rows, seen.weights, sides)
    inside, rest = (_side(job, partition, group, n_units, design) for group in (0, 1))
    if not merit(job.metric, inside.value) < merit(job.metric, rest.value):
        return 1.0
    # A slice is as near to a target as the rest where it equals their value, or mirrors it.
    references = [rest]
    if (target := job.metric.target) is not None:
        references.append(rest.negated(target)._replace(is_wilson=np.array([False])))
    with np.errstate(all="ignore"):
        if target is None and design.clusters is not None:
            present = distinct(design.clusters.codes[is_counted])
            if n_units[:2].min() > max(_MOSTLY * len(present), _FEW_CLUSTERS):
                return _p_within_clusters(job, partition, present, (inside, rest), design)
        return max(float(p_values(inside, reference, design.level)[0]) for reference in references)


def _p_within_clusters(
    job: Job, partition: Partition, present: Array, sides: tuple[Side, Side], design: Design
) -> float:
    """Where most clusters have rows on both sides, what moves a whole cluster cancels out."""
    assert design.clusters is not None
    codes = present.searchsorted(design.clusters.codes).clip(max=len(present) - 1)
    design = design._replace(clusters=Coded(present.tolist(), codes))
    inside, rest = (
        next(replicate([job], bundle, design, is_shared=True, is_accelerated=False))
        for bundle in map(partition.bundle, np.array([[0], [1]]))
    )
    difference = (sides[0].value - sides[1].value).item()
    n_units = min(inside.n_units.item(), rest.n_units.item())
    intervals = student(difference, (inside.values - rest.values)[0], n_units, design.level)
    return wald(difference, intervals, "bootstrap").p_value


def _side(job: Job, partition: Partition, group: int, n_units: Array, design: Design) -> Side:
    bundle = partition.bundle(np.array([group]))
    with held_back():
        (value,), summary = job.on_parts(bundle.observed())
        found = find_intervals({job: Observed(value, summary)}, bundle, design, group + 1)[job]
    estimates = as_estimates(job, value, found.intervals, found.method)
    return Side.of(estimates, n_units[group : group + 1], np.array([0]))
