"""From jobs to a report: their intervals and groups, and the one place where a report is built."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.messages import say
from .._base.progress import progress_bar
from .._base.typing import Label
from .._core.arithmetic import ignoring_underflow
from .._engine.channels import Channels
from .._engine.composite import CompositeTask
from .._engine.elements import Elements
from .._engine.jobs import Job
from .._engine.tasks import Task
from .._inputs.classes import mark_class
from .._inputs.labels import Coded
from .._reading.problem import Problem
from .._results.difference import Clustering
from .._results.estimate import Entry, Estimate, Estimates
from .._results.formatting import case_of, count_of, units_of
from .._results.group_table import GroupTable, Joint
from .._results.report import ConfusionCells, Report
from .bootstrap import whole_bundle
from .cautions import (
    count_units,
    failures,
    heavy_tails,
    refusals,
    thin_data,
    undefined_groups,
    warn_together,
    weak_intervals,
)
from .design import Design
from .grouped import estimate_groups, estimate_pooled

WEIGHTED = say("Weighted by {sample_weight!s}")


class RowCounts(NamedTuple):
    """How many of the caller's rows were scored, were ignored, and are of the positive class.

    Of masks and sequences, the last two count elements, of which `n_elements` were scored.
    """

    n_rows: int
    n_ignored: int
    n_positive: int
    is_weighted: bool
    n_elements: int | None = None
    notes: tuple[str, ...] = ()  # what a composite task has counted


class ByClass(NamedTuple):
    """What a report holds of the single classes."""

    table: GroupTable | None
    confusion: ConfusionCells | None


def groups_of(names: list[str], keys: Coded, task: Task, design: Design | None) -> GroupTable:
    """A table of each group's rows and any clusters, which `build_report` fills."""
    n_rows, n_units = task.observations.count_by(keys.codes, len(keys.classes)), None
    if design is not None and design.clusters is not None:
        n_units = count_units(task, design.within(keys), keys)
    return GroupTable(names, keys.classes, n_rows, {}, {}, n_units)


def clusterings(
    task: Task, design: Design, groups: Coded | None = None
) -> Sequence[Clustering | None]:
    """That of each group, or of all the rows as one. Independent rows have none."""
    if design.clusters is None:
        return [None] * (len(groups.classes) if groups else 1)
    are_blocks = design.times is not None
    return [Clustering(count, are_blocks) for count in count_units(task, design, groups).tolist()]


class Measured(NamedTuple):
    """All that a report holds of one metric."""

    entry: Entry
    in_groups: Estimates | None = None
    mean: Estimate | None = None
    remark: str = ""
    remark_on_groups: str = ""
    joint: Joint | None = None


def row_counts_of(task: Task) -> RowCounts:
    if isinstance(task, Channels):
        n_ignored, is_weighted = int(np.sum(task.whole.n_ignored)), task.observations.is_weighted
        return RowCounts(task.whole.n_rows, n_ignored, 0, is_weighted)
    if isinstance(task, Elements):
        n_elements, _, n_positive, is_weighted, *_ = row_counts_of(task.labelled)
        n_rows, n_ignored = task.whole.n_rows, int(np.sum(task.whole.n_ignored))
        return RowCounts(n_rows, n_ignored, n_positive, is_weighted, n_elements, task.notes)
    seen, positive, truth = task.observations, task.problem.pos_label, task.true_classes()
    n_positive = 0
    if positive is not None and truth is not None:
        n_positive = seen.count(mark_class(truth, positive))
    notes = task.notes if isinstance(task, CompositeTask) else ()
    return RowCounts(seen.count(), seen.n_ignored, n_positive, seen.is_weighted, None, notes)


def check_resampling(task: Task) -> None:
    """Refuse intervals where the rows may not be the independent units that they seem."""
    if isinstance(task, CompositeTask):
        task.check_resampling()


@ignoring_underflow
def measure(
    jobs: Sequence[Job], groups: Coded | None, design: Design | None
) -> dict[str, Measured]:
    """The values, intervals and groups of jobs on one task, with one warning for what is weak."""
    if design is None:
        if groups is None or all(job.plan is not None for job in jobs):
            return _measure(jobs, groups, None)
        with progress_bar("Scoring groups"):  # the caller's function is called for each
            return _measure(jobs, groups, None)
    check_resampling(jobs[0].task)
    with progress_bar("Resampling", 1 if groups is None else 2):
        return _measure(jobs, groups, design)


def _measure(
    jobs: Sequence[Job], groups: Coded | None, design: Design | None
) -> dict[str, Measured]:
    measured, cautions = {}, list[str]()
    if design is None:
        for job in jobs:
            measured[job.key] = Measured(entry_of(job, Estimate(job.value)), remark=job.remark)
    else:
        whole = whole_bundle(jobs[0])
        pooled = estimate_pooled(jobs, whole, design)
        cautions += [*thin_data(jobs, design), *heavy_tails(jobs, whole, design)]
        cautions += weak_intervals({job.key: found for job, found in pooled.items()}, design)
        cautions += (refused := [*refusals(pooled, design)])
        for job, found in pooled.items():
            caveat = job.metric._plan.caveat if job.metric._plan else ""
            caveat = "its classes are too rare for an interval" if found.uses("refused") else caveat
            measured[job.key] = Measured(entry_of(job, found.at(0), caveat), remark=job.remark)
    undefined: list[str] = []
    if groups is not None:
        design = design and design.within(groups)
        results = estimate_groups(jobs, groups, design)
        estimates = {job.key: result.estimates() for job, result in results.items()}
        for job, result in results.items():
            measured[job.key] = measured[job.key]._replace(
                in_groups=estimates[job.key],
                mean=result.mean(),
                remark_on_groups=result.remark,
                joint=result.joint(),
            )
        undefined += undefined_groups(list(results.values()), groups.classes)
        if design is not None:
            cautions += thin_data(jobs, design, groups)
            cautions += weak_intervals(estimates, design, grouped=True)
            if not refused:
                cautions += refusals({j: estimates[j.key] for j in jobs}, design, " in some groups")
    warn_together(undefined, [*cautions, *failures(jobs)])
    return measured


def entry_of(job: Job, estimate: Estimate, caveat: str = "") -> Entry:
    """A job's line of a report."""
    metric, note = job.metric, job.note or caveat
    return Entry(estimate, metric.greater_is_better, note, metric.target, metric.bounds)


def heading(problems: Sequence[Problem], row_counts: RowCounts) -> list[str]:
    """The lines that say how the data was read. Several readings are of one model's outputs."""
    notes, options, case = [], problems[0].options, case_of(problems[0].task)
    if row_counts.n_ignored:
        ignored = options.name_of(options.ignore_label)
        notes.append(f"Ignored: {count_of(row_counts.n_ignored, case)} of {ignored!r}")
    if (positive := _positive_class(problems)) is not None:
        share = row_counts.n_positive / (row_counts.n_elements or row_counts.n_rows)
        count = count_of(row_counts.n_positive, case)
        notes.append(f"Positive class: {options.name_of(positive)!r} ({count}, {share:.1%})")
    for problem in problems:
        notes += [note for note in problem.notes if note not in notes]
    notes += row_counts.notes
    if row_counts.is_weighted:
        notes.append(WEIGHTED)
    return notes


def lines_of(remark: str) -> list[str]:
    """The lines of a remark. One that has only one keeps its terms."""
    return remark.splitlines() if "\n" in remark or not remark else [remark]


def _positive_class(problems: Sequence[Problem]) -> Label | None:
    for problem in problems:
        if problem.pos_label is not None:
            return problem.pos_label
    return None


def build_report(
    problems: Sequence[Problem],
    row_counts: RowCounts,
    measured: dict[str, Measured],
    groups: GroupTable | None = None,
    design: Design | None = None,
    remarks: Sequence[str] = (),
    by_class: ByClass | None = None,
) -> Report:
    """The report, whose task is the first reading's. `remarks` are more lines for its heading."""
    task, notes = problems[0].task, [*heading(problems, row_counts), *remarks]
    for found in measured.values():
        if found.remark:
            notes += (line for line in lines_of(found.remark) if line not in notes)
    if groups is not None:
        for remark in dict.fromkeys(filter(None, (m.remark_on_groups for m in measured.values()))):
            keys = (key for key, found in measured.items() if found.remark_on_groups == remark)
            notes.append(f"{remark} of {', '.join(keys)}")
        groups = groups._replace(
            estimates={k: m.in_groups for k, m in measured.items() if m.in_groups is not None},
            means={k: m.mean for k, m in measured.items() if m.mean is not None},
            joints={k: m.joint for k, m in measured.items() if m.joint is not None},
        )
    entries = {key: found.entry for key, found in measured.items()}
    if design is not None:
        is_resampled = any(
            m.entry.estimate.method == "bootstrap"
            or (m.in_groups and m.in_groups.uses("bootstrap"))
            for m in measured.values()
        )
        notes += design.describe(units_of(task), is_resampled=is_resampled)
    threshold = next((p.threshold for p in problems if p.threshold is not None), None)
    level, clustering = None if design is None else design.level, None
    if design is not None and design.clusters is not None:
        clustering = Clustering(len(design.clusters.classes), design.times is not None)
    return Report(
        entries,
        task,
        row_counts.n_rows,
        _positive_class(problems),
        threshold,
        notes,
        level,
        groups,
        n_ignored=row_counts.n_ignored,
        clustering=clustering,
        classes=by_class and by_class.table,
        confusion=by_class and by_class.confusion,
        class_names=problems[0].options.class_names if by_class and by_class.table else None,
    )
