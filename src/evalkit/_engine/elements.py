"""The task of masks and sequences, whose every element is a case."""

from dataclasses import replace
from itertools import accumulate

import numpy as np

from .._base.caching import cached_property
from .._base.typing import Array, Label
from .._base.warnings import held_back, warn_all, warn_ambiguous
from .._core.arithmetic import per_entry
from .._core.case_rows import CaseLabels, one_apart
from .._core.digests import Digest, count_equal, join_digests, narrowed
from .._core.finish import InBatches, Plan
from .._core.parts.bundles import Partition
from .._core.parts.summaries import (
    CheckedRows,
    pieces_of,
    pieces_of_groups,
    summary_of,
    width_of_groups,
)
from .._core.sums import Sums
from .._inputs.labels import Coded, from_choices, positions
from .._inputs.masks import Block, Cases, Masks
from .._inputs.ragged import owners
from .._reading.arguments import CodedArgument
from .._reading.mask_doubts import ONE_IMAGE
from .._reading.observing_composite import as_observations, map_elements
from .._reading.options import COMPOSITE_ROWS
from .._reading.problem import Problem
from .._registry import Metric
from .classification import OneLabel
from .composite import CaseJob, CompositeTask, Nesting, SumJob, pairs_of
from .jobs import BuiltInJob, Job
from .own_metrics import job_on_rows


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

    def digest(block: Block, n_ignored: Array) -> tuple[int, Digest, dict[str, type[Warning]]]:
        with held_back() as held:
            return block.first, digest_scores(block.cases, n_ignored, of_elements), held

    parts = map_elements(digest, masks, problem.options, problem.options.ignore_label)
    warn_all(next((held for *_, held in parts if held), {}))
    return join_digests([(first, part) for first, part, _ in parts])


def digest_scores(cases: Cases, n_ignored: Array | int, problem: Problem) -> Digest:
    """Digest some scored cases, where `problem` is the reading of the elements."""
    n_rows = len(cases.lengths)
    if not len(cases.true):
        return Digest(n_rows, n_ignored)
    cases = narrowed(cases)._replace(predicted=np.ascontiguousarray(cases.predicted))
    task, sums, keeps_scores = OneLabel(problem, as_observations(cases)), {}, False
    for key, metric in problem.metrics.items():
        if is_summed(metric, problem):
            sums[key] = _sum_by_row(problem.plan(metric)[0], task.rows(key), cases, key)
        else:
            keeps_scores |= not is_counted(metric)
    choices = np.zeros(len(cases.true), np.uint8) if problem.rule is None else task.choose()
    counted = cases._replace(predicted=choices)
    counted = narrowed(counted) if problem.demands.entities else count_equal(counted)
    return Digest(n_rows, n_ignored, None, counted, sums, cases if keeps_scores else None)


def _sum_by_row(plan: Plan, rows: CheckedRows, cases: Cases, key: str) -> list[Sums]:
    whole, n_rows = pieces_of(plan, rows, key), len(cases.lengths)
    if n_rows == 1 < len(cases.true):
        return [Sums(per_entry(piece.weight), per_entry(piece.total)) for piece in whole]
    tables: list[tuple[Array, Array]] = []
    by_row = Coded([*range(n_rows)], owners(cases.lengths))
    partition = Partition(len(cases.true), as_observations(cases).weights, by_row)
    for members in partition.split(width_of_groups(plan, rows, whole), 1):
        pieces = pieces_of_groups(plan, rows, whole, partition.bundle(members).observed())
        # The parts may have fewer terms than the whole, which also counts rows for a remark.
        tables = tables or [
            (np.zeros(n_rows), np.zeros((*np.shape(piece.total)[:-2], n_rows))) for piece in pieces
        ]
        for (weight, total), piece in zip(tables, pieces):
            weight[members], total[..., members] = piece.weight[0], piece.total[..., 0, :]
    return [Sums(*table) for table in tables]


class Elements(CompositeTask):
    """The metrics are those of rows with one label, on the counted or the kept elements."""

    def jobs(self, keys: list[str]) -> list[Job]:
        return list(map(self._job, keys))

    def _job(self, key: str) -> Job:
        metric, problem, sums = self.problem.metrics[key], self._of_elements, self.whole.sums
        if metric._record.reads == "masks" and metric._plan and metric._plan.is_per_record:
            return BuiltInJob(key, self)
        if sums and is_summed(metric, problem):
            plan = problem.plan(metric)
            return SumJob(
                key, metric, self, plan, sums[key], lambda own: summary_of(plan[0], own, 0)
            )
        task, cases = (self.labelled, self._counted) if is_counted(metric) else self._kept
        return CaseJob(job_on_rows(key, task), self, Nesting(cases.lengths, cases.counts))

    def rows(self, key: str) -> CheckedRows:
        """What a metric reads that gives each row a value of its own."""
        return self.row_labels

    @cached_property
    def digests(self) -> list[Digest]:
        """A digest for each batch."""
        contents = self.observations.contents
        if isinstance(contents, Masks):
            return [digest_masks(contents, self.problem)]
        assert isinstance(contents, list)
        return contents

    @cached_property
    def whole(self) -> Digest:
        """All the rows' digest. One batch's whole numbers are scores if another has fractions."""
        parts = self.digests
        if any(part.values is None for part in parts):
            parts = [
                part
                if part.values is None
                else digest_scores(part.values, part.n_ignored, self._of_elements)
                for part in parts
            ]
        firsts = accumulate((part.n_rows for part in parts), initial=0)
        whole = parts[0] if len(parts) == 1 else join_digests(list(zip(firsts, parts)))
        weights, counted = self.observations.weights, whole.values or whole.choices
        assert counted is not None
        if weights.has_zero and not weights.of_rows(0)[counted.lengths > 0].any():
            raise ValueError(
                f"sample_weight is zero for every {COMPOSITE_ROWS[self.problem.task]} that has an "
                "element to score; give one of them a positive weight."
            )
        return whole

    @cached_property
    def labelled(self) -> OneLabel:
        """The counted elements. They have predicted labels only if some metric reads those."""
        return self.with_labels(self._counted)

    def with_labels(self, cases: Cases) -> OneLabel:
        """The digest's values or choices as rows with one label."""
        problem = self._of_elements
        seen = as_observations(cases, self.observations.weights, self.whole.texts)
        if self.whole.values is None and problem.rule is not None:
            labels = from_choices(cases.predicted, problem.choices())
            seen.predicted = CodedArgument(labels, seen.predicted.name)
            problem = replace(
                problem, rule="given", demands=problem.demands._replace(ratings=False)
            )
        return OneLabel(problem, seen)

    @cached_property
    def row_labels(self) -> CaseLabels:
        """The counted elements' labels, with the rows that they lie in."""
        cases, weights = self._counted, self.observations.weights
        return CaseLabels(self.labelled.label_rows, cases.lengths, cases.counts, weights)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Whether the two sides seem to number their classes one apart."""
        if self._of_elements.task == "binary" or not self._of_elements.demands.labels:
            return ()
        rows = self.labelled.label_rows
        if not (found := one_apart(rows, self._counted.counts)):
            return ()
        step, n_shifted = found
        noun = "pixels" if self.problem.task == "segmentation" else "tokens"
        return (
            f"Numbered one apart? y_pred is y_true {'+' if step > 0 else '-'} 1 in {n_shifted:,} "
            f"of {self._counted.n_elements:,} {noun}",
        )

    def check_batch(self) -> None:
        """Raise now for what only the metrics would find in the digests, when it is too late."""

    def check_resampling(self) -> None:
        """Refuse one matrix, whose lines would be resampled as if they were images."""
        if self.problem.may_be_one_image:
            for doubt in self.problem.options.refuse([ONE_IMAGE]):
                warn_ambiguous(doubt)

    def classes(self) -> list[Label]:
        problem, labelled = self._of_elements, self.labelled
        seen = labelled.label_rows if problem.demands.labels else labelled.true_classes()
        return problem.all_classes(seen.classes)

    def rows_by_class(self) -> tuple[Array, Coded]:
        truth, classes = self.labelled.true_classes(), self.classes()
        codes = np.array(positions(truth.classes, classes))[truth.codes]
        return pairs_of(owners(self._counted.lengths), Coded(classes, codes))

    @property
    def _of_elements(self) -> Problem:
        assert self.problem.of_elements is not None
        return self.problem.of_elements

    @property
    def _counted(self) -> Cases:
        counted = self.whole.values or self.whole.choices
        assert counted is not None
        return counted

    @cached_property
    def _kept(self) -> tuple[OneLabel, Cases]:
        if (cases := self.whole.scores) is None:
            return self.labelled, self._counted
        return OneLabel(self._of_elements, as_observations(cases, self.observations.weights)), cases
