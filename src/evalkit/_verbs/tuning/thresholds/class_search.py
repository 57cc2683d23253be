"""The best threshold for each of many classes, of which a row gets the one that it exceeds most."""

import hashlib
import math
from collections.abc import Callable

import numpy as np

from ...._base.typing import Array, Numbers
from ...._base.warnings import held_back, warn
from ...._engine.classification import Classification
from ...._inputs.labels import as_labels, from_choices, positions
from ...._registry.direction import standing
from ..boundaries import finite
from ..class_columns import as_score_kind, columns_of
from ..kinds import Scale
from .class_rule import are_divided, as_divisors, compared, winning_columns
from .goal import Goal, NoOptimumError
from .measures import Measures
from .offsets import Landscape, budget_for, is_gain
from .trials import Trials

MOST_CLASSES = 2_000
# The ratio of two thresholds must be a float, so their logarithms stay nearer to 0 than others.
_LOG_LIMIT, _LIMIT = 300.0, 1e6
# Stands for a probability of 0, which no offset lifts.
_NEVER = -1e9


class ClassSearch:
    """Fits and scores the classes' thresholds on any rows. `truth` has each row's true column."""

    def __init__(self, goal: Goal, task: Classification, scale: Scale | None) -> None:
        """`scale` is what scores of no declared kind look like."""
        seen, problem = task.observations, task.problem
        columns, self.truth = columns_of(task)
        if len(columns.classes) > MOST_CLASSES:
            raise ValueError(
                f"y_score has {len(columns.classes):,} classes, and each needs its own search, "
                f"so the limit is {MOST_CLASSES:,}; merge the rare ones, or use calibrate."
            )
        self.goal, self.weights = goal, seen.weights
        self.columns = columns._replace(scale=scale)
        with seen.numbering_rows():
            self.scores = compared(task.scores())
        self.kind = as_score_kind(problem.options.input, "tune_threshold")
        self.divides = are_divided(self.kind, scale)
        self._measures, self._ignored = Measures(goal, task), problem.options.ignore_label
        # In sorted order, as plans read them, so the order of the columns changes nothing.
        self._classes = sorted(label for label in columns.classes if label != self._ignored)
        self._order = np.array(positions(self._classes, columns.classes))
        self.codes = np.take(positions(columns.classes, self._classes), self.truth)
        sizes = np.bincount(self.codes, seen.weights.values, len(self._classes))
        self.absent = self._order[sizes == 0]  # the columns of the classes without weight
        if np.count_nonzero(sizes) < 2:
            warn("y_true has weight in one class only, so the thresholds have nothing to separate.")

    @property
    def untuned(self) -> Array:
        """The thresholds under which the highest score wins."""
        size = len(self.columns.classes)
        return np.full(size, 1 / size if self.divides else 0.0)

    def fit(self, rows: Array | slice, goal: Goal) -> tuple[Array, Array]:
        """The best thresholds that are found on some rows, and those rows' scores."""
        values, weight = self.scores[rows], self.weights.take(rows)
        scores, unit = self._as_summands(values)
        is_built_in = self._measures.are_built_in
        landscape = Landscape(
            self._classes,
            scores,
            self.codes[rows],
            weight.of_rows(len(values)),
            self._order,
            _LOG_LIMIT if self.divides else _LIMIT,
            self._measure(rows),
            budget_for(*scores.shape, is_built_in=is_built_in),
        )
        with held_back():
            found = self._as_thresholds(landscape.best().offsets * unit)
            # By the rule itself, so that no rounding in the search can leave it below the start.
            after, before = (self._merit(own, rows) for own in (found, self.untuned))
        if after == before == -math.inf:
            raise NoOptimumError(
                f"{goal.key} is undefined at all the thresholds tried; y_true needs rows of "
                "several classes, and the scores must vary."
            )
        return found if is_gain(after, before) else self.untuned, values

    def predict(self, threshold: Numbers, rows: Array | slice) -> Array:
        """Each row's predicted column."""
        return winning_columns(self.scores[rows], np.asarray(threshold), self.divides)

    def score(self, rows: Array | slice, predicted: Array) -> dict[str, float]:
        """Each metric of some rows' predictions."""
        true, chosen = (
            from_choices(own, self.columns.classes) for own in (self.truth[rows], predicted)
        )
        return self._measures.of_labels(rows, true, chosen, self._ignored)

    def _merit(self, thresholds: Array, rows: Array | slice) -> float:
        key = self.goal.key
        return standing(
            self.goal.metrics[key], self.score(rows, self.predict(thresholds, rows))[key]
        )

    def _as_summands(self, values: Array) -> tuple[Array, float]:
        """A line for each class, to which offsets add, and what an offset of 1 stands for."""
        lines, unit = np.ascontiguousarray(values.T[self._order], np.float64), 1.0
        with np.errstate(divide="ignore", over="ignore"):
            if self.divides:
                np.log(lines, out=lines)
            else:
                lines = finite(lines)
                lines -= lines.max(0)
            if not (self.divides or self.kind == "logit"):
                below = lines[(lines < 0) & (lines > -np.finfo(float).max / 2)]
                unit = -float(np.median(below)) if len(below) else 1.0
                lines /= unit
        return np.maximum(lines, _NEVER, out=lines), unit

    def _as_thresholds(self, offsets: Array) -> Array:
        """The ignored label's column, if it has one, is never predicted."""
        thresholds = np.full(len(self.columns.classes), math.inf)
        thresholds[self._order] = offsets.mean() - offsets
        return as_divisors(thresholds) if self.divides else thresholds

    def _measure(self, rows: Array | slice) -> Callable[[Trials], Array]:
        key, known = self.goal.key, dict[bytes, float]()
        metric, plan = self.goal.metrics[key], self._measures.plans.get(key)
        if plan is not None:
            return lambda trials: standing(metric, np.asarray(plan.run(trials)))
        labels = as_labels(self._classes, np.arange(len(self._classes)))
        true = labels[self.codes[rows]]

        def called(predicted: Array) -> float:
            digest = hashlib.sha256(predicted.astype(np.uint16).data).digest()
            if digest not in known:
                known[digest] = self._measures.call(key, rows, true.copy(), labels[predicted])
            return known[digest]

        return lambda trials: standing(metric, np.array([*map(called, trials.predictions())]))
