"""From jobs to a report, with their intervals and groups."""

from .._engine.jobs import Job
from .._engine.tasks import Task
from .._inputs.labels import Coded
from .._results.formatting import units_of
from .._results.group_table import GroupTable
from .._results.report import Entry, Report
from .cautions import thin_data, undefined_groups, warn_once, weak_intervals
from .design import Design
from .grouped import estimate_groups
from .pooled import estimate_pooled


def make_report(
    reading: Task, jobs: list[Job], grouping: tuple[list[str], Coded] | None, design: Design | None
) -> Report:
    """The jobs' values, with one warning for all that is undefined or weak."""
    n_rows, notes = reading.request.count(), reading.notes
    pooled = estimate_pooled(jobs, design)
    cautions: list[str] = []
    if design is not None:
        cautions += thin_data(jobs, design)
        cautions += weak_intervals({job.key: found for job, found in pooled.items()}, design)
        if any(design.method(job) == "bootstrap" for job in jobs):
            notes.append(design.describe(units_of(reading.name)))
    table, undefined = None, list[str]()
    if grouping is not None:
        table, undefined, of_groups = _tabulate_groups(jobs, *grouping, design)
        cautions += of_groups
    warn_once(undefined, cautions)

    entries = {}
    for job, found in pooled.items():
        caveat = job.plan.caveat if job.plan and design else ""
        entries[job.key] = Entry(found.at(0), job.metric.greater_is_better, job.note or caveat)
    context = reading.name, n_rows, reading.pos_label, reading.threshold, notes
    return Report(entries, *context, design and design.level, table)


def _tabulate_groups(
    jobs: list[Job], names: list[str], groups: Coded, design: Design | None
) -> tuple[GroupTable, list[str], list[str]]:
    """The groups' results, what is undefined among them, and any cautions on their intervals."""
    results = estimate_groups(jobs, groups, design)
    estimates = {job.key: result.estimates() for job, result in results.items()}
    means = {job.key: result.mean() for job, result in results.items()}
    sizes = jobs[0].task.request.count_by(groups.codes, len(groups.classes))
    undefined = list(undefined_groups(list(results.values()), groups.classes))
    cautions = []
    if design is not None:
        cautions = [*thin_data(jobs, design, groups), *weak_intervals(estimates, design, True)]
    return GroupTable(names, groups.classes, sizes, estimates, means), undefined, cautions
