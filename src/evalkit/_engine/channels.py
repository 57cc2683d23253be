"""The task of masks whose channels are scored each by itself, as a binary mask."""

import copy
from dataclasses import replace

import numpy as np

from .._base.caching import cached_property
from .._base.typing import Array, Label
from .._base.warnings import UndefinedMetricWarning, held_back, warn_all, warn_undefined
from .._core.case_rows import CaseLabels, ClassesInRows
from .._core.counts import ClassCounts, Outcomes
from .._core.digests import Digest
from .._core.finish import Plan, left_out, mean_of_defined, some_of
from .._core.label_rows import CountedRows
from .._core.parts.bundles import Draw, Width
from .._core.sums import Sums
from .._inputs.errors import listing
from .._inputs.labels import Coded
from .._inputs.masks import Masks
from .._inputs.weights import Weights
from .._reading.observations import Observations
from .._reading.problem import Problem
from .._registry.one_class import of_one_class
from .composite import SumJob
from .elements import Elements
from .jobs import BuiltInJob, Job


def elements_of(problem: Problem, observations: Observations) -> Elements:
    """The task of some masks or sequences."""
    return (Elements if problem.channels is None else Channels)(problem, observations)


class Channels(Elements):
    """Metrics of labels average the channels' counts, and the others their values."""

    def _job(self, key: str) -> Job:
        metric = self.problem.metrics[key]
        self._require_elements()
        if metric.needs != "label" or of_one_class(metric) is None:
            return MeanOverChannels(key, self)
        is_per_record = metric._plan is not None and metric._plan.is_per_record
        return BuiltInJob(key, self) if is_per_record else CountedChannels(key, self)

    def jobs_by_channel(self, key: str) -> list[Job]:
        """A metric on each channel. What is undefined is for the caller to tell."""
        with held_back() as held:
            jobs = [channel.jobs([key])[0] for channel in self._channels]
        warn_all({text: kind for text, kind in held.items() if kind is not UndefinedMetricWarning})
        return jobs

    @cached_property
    def _channels(self) -> list[Elements]:
        seen, problem = self.observations, self.problem.of_channel
        assert problem is not None
        if isinstance(seen.contents, Masks):
            return [Elements(problem, replace(seen, contents=m)) for m in seen.contents.channels()]
        assert isinstance(seen.contents, list)
        by_channel = zip(*(digest.channels or () for digest in seen.contents))
        return [Elements(problem, replace(seen, contents=[*own])) for own in by_channel]

    def _require_elements(self) -> None:
        for label, channel in zip(self.classes(), self._channels):
            counted = (digest.values or digest.choices for digest in channel.digests)
            if not any(cases is not None and len(cases.true) for cases in counted):
                raise ValueError(
                    f"Every element of the channel {label!r} is ignored; leave that channel out."
                )

    @cached_property
    def digests(self) -> list[Digest]:
        by_batch = zip(*(channel.digests for channel in self._channels))
        return [Digest.of_channels(list(own)) for own in by_batch]

    @cached_property
    def whole(self) -> Digest:
        return Digest.of_channels([channel.whole for channel in self._channels])

    @cached_property
    def outcomes(self) -> Array:
        """The four outcomes, by channel and by row."""
        positive = self._of_elements.pos_label
        assert positive is not None
        return np.stack([own.row_labels.outcomes_of(positive) for own in self._channels], 1)

    @cached_property
    def row_labels(self) -> CaseLabels:
        return _MarksOfRows(self.classes(), self.outcomes, self.observations.weights)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return ()

    def classes(self) -> list[Label]:
        assert self.problem.channels is not None
        return self.problem.channels

    def rows_by_class(self) -> tuple[Array, Coded]:
        positive, rows = self._of_elements.pos_label, []
        for channel in self._channels:
            at, marks = channel.rows_by_class()
            rows.append(at[np.array([own == positive for own in marks.classes])[marks.codes]])
        codes = np.arange(len(rows)).repeat(list(map(len, rows)))
        return np.concatenate(rows), Coded(self.classes(), codes)


class _MarksOfRows(CaseLabels):
    """What a mean over the rows reads: the outcomes of the channels that each row has."""

    def __init__(self, classes: list[Label], outcomes: Array, weights: Weights) -> None:
        self.classes, self.weights = classes, weights
        code, row = np.nonzero(outcomes[:3].any(0))
        sizes = outcomes.sum(0).max(0)
        self.by_class = ClassesInRows(row, code, Outcomes(*outcomes[:, code, row]), sizes)

    def reweighted(self, weights: Weights) -> CaseLabels:
        rows = copy.copy(self)
        rows.weights = weights
        return rows


class _Counted(CountedRows):
    def __init__(self, counts: ClassCounts) -> None:
        self._counts = counts

    def class_counts(self) -> ClassCounts:
        return self._counts


class CountedChannels(SumJob):
    """A metric of labels with any average, from each row's outcomes in each channel."""

    bias_factor = 1.0

    def __init__(self, key: str, task: Channels) -> None:
        metric, outcomes, classes = task.problem.metrics[key], task.outcomes, task.classes()
        plan, note = task.problem.plan(metric)

        def rebuild(pieces: tuple[Sums, ...]) -> object:
            weight, total, unit = pieces[0]
            by_channel = Outcomes(*np.moveaxis(np.asarray(total), 1, -1))
            return plan.reduce(_Counted(ClassCounts(classes, by_channel, weight, unit)))

        self._whole_plan: Plan = plan
        pieces = [Sums(outcomes.sum(0).max(0), outcomes)]
        super().__init__(key, metric, task, (plan, note), pieces, rebuild)

    def _compute(self) -> float:
        seen, (sizes, outcomes, _) = self.task.observations, self._pieces[0]
        weight = seen.weights.of_rows(seen.n_rows)
        self.summary = self._rebuild((Sums(sizes @ weight, outcomes @ weight, seen.weights.unit),))
        return self.plan.bounded(self.plan.finish(self.summary))

    @property
    def remark(self) -> str:
        return self._whole_plan.remark(self.summary) if self._whole_plan.remark else ""


class MeanOverChannels(Job):
    """The mean of a metric over the channels in which it is defined."""

    note = "mean over channels"

    def __init__(self, key: str, task: Channels) -> None:
        metric, self.task, self._labels = task.problem.metrics[key], task, task.classes()
        jobs = dict(zip(self._labels, task.jobs_by_channel(key)))
        if of_one_class(metric) is not None:
            if (average := metric._options.get("average", "macro")) != "macro":
                raise ValueError(
                    f"{key} is the plain mean over channels that are scored each by itself, so it "
                    f"takes no average={average!r}; leave that out."
                )
            if (picked := metric._options.get("labels")) is not None:
                self._labels = list(picked)
            if unknown := [label for label in self._labels if label not in jobs]:
                raise ValueError(
                    f"The labels of {key} has {listing(unknown)}, but the channels are "
                    f"{listing(list(jobs))}; name some of those."
                )
        self._jobs = [jobs[label] for label in self._labels]
        super().__init__(key, metric)

    def _compute(self) -> float:
        self._values = np.array([job.value for job in self._jobs])
        if np.isnan(self._values).all():
            warn_undefined(f"{self.key} is undefined, and NaN, in every channel.")
        with np.errstate(all="ignore"):
            return float(mean_of_defined(self._values))

    @property
    def remark(self) -> str:
        lacking = some_of(self._labels, np.isnan(self._values), "channels")
        return left_out(self.key, lacking, "undefined")

    @property
    def width(self) -> Width:
        return max(job.width for job in self._jobs)

    def on_parts(self, draw: Draw, strict: bool = True) -> tuple[Array, None]:
        """They all see the same parts."""
        values = np.stack([job.on_parts(draw, strict)[0] for job in self._jobs], -1)
        self.failure = next((job.failure for job in self._jobs if job.failure), "")
        with np.errstate(all="ignore"):
            return np.asarray(mean_of_defined(values)), None
