"""The task of boxes, which are matched once for all the metrics, groups and resamples."""

from typing import Any

import numpy as np

from .._base.blocks import map_items
from .._base.caching import cached_property
from .._base.typing import Array, Label
from .._base.warnings import warn, warn_ambiguous, warn_undefined
from .._core.box_criteria import Criterion, sharing_a_pass
from .._core.box_matching import BoxMatches, match
from .._core.intervals import ROOT_BIAS
from .._core.parts.box_parts import BoxParts
from .._core.parts.bundles import Draw, Width
from .._inputs.boxes import Boxes, ImageBoxes
from .._inputs.class_names import named
from .._inputs.labels import Coded, check_comparable, encode, positions
from .._reading.box_doubts import beyond_reach, doubts_about_boxes, notes_on_boxes
from .._reading.composite import DEFAULT_METRICS
from .._registry import Metric
from .composite import CompositeTask, SummarisingJob, pairs_of
from .jobs import Job
from .tasks import Task

_ROOM_OF_A_TRUTH = 10  # the detection that finds it has a number for each of ten thresholds


class BoxJob(SummarisingJob):
    """A metric of matched boxes."""

    bias_factor = ROOT_BIAS  # interpolation raises AP by about 1 / sqrt(n)

    def __init__(self, key: str, metric: Metric, task: Task, matches: BoxMatches) -> None:
        assert metric._plan is not None
        self.matches = matches
        super().__init__(key, metric, task, metric._plan)

    @property
    def width(self) -> Width:
        matches = self.matches
        n_boxes = len(matches.detections.image) + _ROOM_OF_A_TRUTH * len(matches.truths.image)
        return Width(summary=max(len(matches.classes), 1)).of_many(n_boxes / matches.n_images)

    def _summarise(self, draw: Draw) -> tuple[Any, Array]:
        return self.plan.reduce(BoxParts(self.matches, draw)), draw.weight


class Detection(CompositeTask):
    """True and detected boxes in each image."""

    def jobs(self, keys: list[str]) -> list[Job]:
        metrics, matches = self.problem.metrics, self._matches

        def job_of(key: str) -> Job:
            return BoxJob(key, metrics[key], self, matches[criterion_of(metrics[key])])

        jobs = map_items(job_of, keys, len(keys) * len(self._images.found.scores))
        # Much data has no small or no large objects, which is nothing to warn of unasked.
        is_default = keys == DEFAULT_METRICS["detection"]
        for job in (job for job in jobs if job.value != job.value):
            job.note = "no true box that counts"
            if job is jobs[0] or not is_default:
                warn_undefined(
                    f"{job.key} is undefined, and NaN: no true box of its areas and classes counts."
                )
        return jobs

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """The images with no detection, and the boxes that are left out or can never match."""
        shown = named(self._classes, self.problem.options.class_names)
        return tuple(notes_on_boxes(self._images, self._codes, shown))

    def classes(self) -> list[Label]:
        """The classes in `labels` or in a file's categories, or else those of the truth."""
        return self._classes

    def rows_by_class(self) -> tuple[Array, Coded]:
        truths = next(iter(self._matches.values())).truths
        return pairs_of(truths.image, Coded(self._classes, truths.code))

    @property
    def _images(self) -> ImageBoxes:
        assert isinstance(self.observations.contents, ImageBoxes)
        return self.observations.contents

    @cached_property
    def _classes(self) -> list[Label]:
        true = self._images.true
        return self.problem.options.labels or sorted(
            {*(true.categories or ()), *_coded(true).classes}
        )

    @cached_property
    def _codes(self) -> tuple[Array, Array]:
        true, found = self._images
        return _codes_among(true, self._classes), _codes_among(found, self._classes)

    @cached_property
    def _matches(self) -> dict[Criterion, BoxMatches]:
        images, classes = self._images, self._classes
        criteria = [*map(criterion_of, self.problem.metrics.values())]
        for criterion in criteria:
            check_comparable(classes, criterion.labels or (), ("y_true", "labels"))
        if too_many := beyond_reach(images, self._codes[0], len(classes), criteria):
            warn(too_many)
        found: dict[Criterion, BoxMatches] = {}
        for some in sharing_a_pass(criteria):
            found |= dict.fromkeys(some, match(*images, self._codes, classes, some))
        options, do_match = self.problem.options, _are_many_found(found[criteria[0]])
        for doubt in doubts_about_boxes(images, criteria, options, do_match=do_match):
            warn_ambiguous(doubt)
        return found


def _are_many_found(matches: BoxMatches) -> bool:
    """Whether over a third of the true boxes are, at an IoU that no other format would reach."""
    is_strict = min(threshold for threshold, _ in matches.conditions) >= 0.5
    n_found = int(np.count_nonzero(matches.detections.hits))
    return is_strict and 3 * n_found > len(matches.truths.image)


def criterion_of(metric: Metric) -> Criterion:
    assert metric._plan is not None
    assert metric._plan.criterion is not None
    return metric._plan.criterion


def _coded(boxes: Boxes) -> Coded:
    return encode(boxes.labels, "labels") if len(boxes.labels) else Coded([], np.zeros(0, np.intp))


def _codes_among(boxes: Boxes, classes: list[Label]) -> Array:
    """Each box's position among the classes. The -1 of an unknown one wraps to after the last."""
    coded = _coded(boxes)
    table = np.array(positions(coded.classes, classes), np.intp) % (len(classes) + 1)
    return table.take(coded.codes)
