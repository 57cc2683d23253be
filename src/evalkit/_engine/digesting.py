"""Reduce blocks of scored elements to what each metric needs of their rows."""

import numpy as np

from .._base.typing import Array
from .._base.warnings import held_back, warn
from .._core.arithmetic import per_entry
from .._core.digests import Digest, join_digests
from .._core.equal_cases import count_equal
from .._core.finish import InBatches, Plan
from .._core.parts.bundles import Partition
from .._core.parts.pieces import pieces_of, pieces_of_groups
from .._core.parts.summaries import width_of
from .._core.sums import Sums
from .._inputs.cases import Block, Cases
from .._inputs.labels import Coded
from .._inputs.masks import Masks
from .._inputs.ragged import owners
from .._reading.observing_composite import as_observations, map_elements
from .._reading.problem import Problem
from .._registry import Metric
from .classification import OneLabel
from .tasks import Rows


def is_summed(metric: Metric, problem: Problem) -> bool:
    """Whether it is a metric of scores that follows from sums over the elements."""
    if metric._plan is None or metric.needs == "label":
        return False
    kept = metric._plan.in_batches
    return (
        kept is None or isinstance(kept, InBatches) or (kept == "one column" and problem.width > 0)
    )


def is_counted(metric: Metric) -> bool:
    """Whether it follows from the counts of true against predicted labels."""
    return metric._plan is not None and metric.needs == "label"


def digest_masks(masks: Masks, problem: Problem) -> Digest:
    """Digest the masks block by block. Only the first block with a warning gets to issue it."""
    assert problem.of_elements is not None
    of_elements = problem.of_elements

    def digest(block: Block, n_ignored: int) -> tuple[int, Digest, dict[str, type[Warning]]]:
        with held_back() as held:
            return block.first, digest_scores(block.cases, n_ignored, of_elements), held

    parts = map_elements(digest, masks, problem.options, problem.options.ignore_label)
    for message, category in next((held for *_, held in parts if held), {}).items():
        warn(message, category)
    return join_digests([(first, part) for first, part, _ in parts])


def digest_scores(cases: Cases, n_ignored: int, problem: Problem) -> Digest:
    """Digest some scored cases, where `problem` is the reading of the elements."""
    n_rows = len(cases.lengths)
    if not len(cases.true):
        return Digest(n_rows, n_ignored)
    cases = cases._replace(
        true=_narrowed(cases.true), predicted=np.ascontiguousarray(cases.predicted)
    )
    task, sums, keeps_scores = OneLabel(problem, as_observations(cases)), {}, False
    for key, metric in problem.metrics.items():
        if is_summed(metric, problem):
            sums[key] = _sum_by_row(problem.plan(metric)[0], task.rows(key), cases, key)
        else:
            keeps_scores |= not is_counted(metric)
    choices = np.zeros(len(cases.true), np.uint8) if problem.rule is None else task.choose()
    counted = count_equal(cases._replace(predicted=choices))
    return Digest(n_rows, n_ignored, None, counted, sums, cases if keeps_scores else None)


def _narrowed(labels: Array) -> Array:
    if labels.dtype.kind not in "iu" or labels.itemsize == 1:
        return labels
    low, high = int(labels.min()), int(labels.max())
    return labels.astype(np.min_scalar_type(high if low >= 0 else min(low, -high - 1)))


def _sum_by_row(plan: Plan, rows: Rows, cases: Cases, key: str) -> list[Sums]:
    whole, n_rows = pieces_of(plan, rows, key), len(cases.lengths)
    if n_rows == 1:
        return [Sums(per_entry(piece.weight), per_entry(piece.total)) for piece in whole]
    tables = [(np.zeros(n_rows), np.zeros((*np.shape(piece.total), n_rows))) for piece in whole]
    by_row = Coded([*range(n_rows)], owners(cases.lengths))
    partition = Partition(len(cases.true), as_observations(cases).weights, by_row)
    for members in partition.split(width_of(rows), 1):
        pieces = pieces_of_groups(plan, rows, whole, partition.bundle(members).observed())
        for (weight, total), piece in zip(tables, pieces):
            weight[members], total[..., members] = piece.weight[0], piece.total[..., 0, :]
    return [Sums(*table) for table in tables]
