"""The best thresholds for several labels per row: one for all, or one each."""

import numpy as np

from ...._base.caching import cached_property
from ...._base.plain import exact_array
from ...._base.typing import Array, Numbers
from ...._core.finish import Plan
from ...._core.label_rows import MultilabelRows
from ...._core.score_rows import IndicatorRows
from ...._core.scores import LinkedScores
from ...._engine.classification import Classification
from ...._inputs.indicators import Indicators
from ...._inputs.wrapping import prefixed
from ..boundaries import Placing, boundary, logit_boundary, reach
from ..logits import finite
from .goal import Goal
from .multilabel_sweeps import SHARED_SWEEPS, Formula, MicroAverage, Ranking, RecordAverage, rank


class MultilabelSearch:
    """Fits and scores thresholds on any rows. `truth` is a boolean matrix shaped like `scores`."""

    def __init__(self, goal: Goal, per_label: bool, task: Classification) -> None:
        self.goal, self.per_label = goal, per_label
        rows = task.score_rows(None)
        assert isinstance(rows, IndicatorRows)
        self.truth = rows.marks(slice(None))
        self.scores, self.weights = rows.scores.values, rows.weights
        self._place: Placing = boundary
        if isinstance(rows.scores, LinkedScores):
            self.scores, self._place = finite(rows.scores.logits), logit_boundary
        self._plans: dict[str, Plan] = {}
        self._rates: dict[str, tuple[Formula, str]] = {}  # each with how it is averaged
        for key, metric in goal.metrics.items():
            plan = task.problem.plan(metric)[0] if metric._plan else None
            formula, average = plan.averaged if plan and plan.averaged else (None, None)
            if plan is None or formula is None or average not in SHARED_SWEEPS:
                raise ValueError(
                    f"Thresholds for multilabel scores cannot be tuned for {key}; use 'macro_f1', "
                    "'micro_f1', 'mean_f1', or another rate or cost with average='macro', 'micro' "
                    "or 'samples' over all labels. For anything else, tune one column at a time."
                )
            self._plans[key], self._rates[key] = plan, (formula, average)
        if per_label and goal.limits and any(mean != "macro" for _, mean in self._rates.values()):
            raise ValueError(
                "With per_label=True each label has to meet at_least and at_most by itself, which "
                "needs macro averages throughout; use those, or one shared threshold."
            )

    @cached_property
    def _pooled(self) -> Ranking:
        return rank(self.scores)

    @cached_property
    def _rankings(self) -> list[Ranking]:
        return [rank(column) for column in self.scores.T]

    def fit(self, rows: Array | slice, goal: Goal) -> tuple[Numbers, Array]:
        """The best threshold, or thresholds, on some rows, and the scores that it splits."""
        if self.weights.values is not None and self.weights.has_zero:
            rows = np.arange(len(self.truth))[rows][self.weights.values[rows] > 0]
        marks = self.truth[rows]
        weight = self.weights.take(rows).of_rows(len(marks))
        if not self.per_label:
            return self._shared(goal, rows, marks, weight), self.scores
        rankings = [ranking.of_rows(rows) for ranking in self._rankings]
        formula, average = self._rates[goal.key]
        if average == "macro":
            chosen = [self._alone(goal, j, r, marks[:, j], weight) for j, r in enumerate(rankings)]
        else:  # the labels interact, so climb from the best shared threshold
            start = self.predict(self._shared(goal, rows, marks, weight), rows)
            chosen = [int(r.first[on].max(initial=0)) for r, on in zip(rankings, start.T)]
            ascent = MicroAverage if average == "micro" else RecordAverage
            self._ascend(ascent(formula, rankings, chosen, marks, weight), rankings, chosen)
        return exact_array(
            [self._place(r.scores, k) for r, k in zip(rankings, chosen)]
        ), self.scores

    def predict(self, threshold: Numbers, rows: Array | slice) -> Array:
        """Mark the predicted labels."""
        return reach(self.scores[rows], threshold)

    def score(self, rows: Array | slice, predicted: Array) -> dict[str, float]:
        """Each metric of some rows' predictions."""
        true, chosen = (
            Indicators(np.flatnonzero(m), *m.shape) for m in (self.truth[rows], predicted)
        )
        paired = MultilabelRows(range(true.n_columns), true, chosen, self.weights.take(rows))
        return {key: plan.run(paired) for key, plan in self._plans.items()}

    def _shared(self, goal: Goal, rows: Array | slice, marks: Array, weight: Array) -> float:
        pooled = self._pooled.of_rows(rows)
        values = {
            key: SHARED_SWEEPS[average](formula, pooled, marks, weight)
            for key, (formula, average) in self._rates.items()
        }
        return self._place(pooled.scores, goal.choose(values, pooled.scores[0]))

    def _alone(self, goal: Goal, column: int, ranking: Ranking, marks: Array, weight: Array) -> int:
        outcomes = ranking.outcomes(marks, weight)
        # A label without positives ties at 0, so that it is never predicted and is left out.
        values = {key: np.nan_to_num(rate(outcomes)) for key, (rate, _) in self._rates.items()}
        try:
            return goal.choose(values, ranking.scores[0])
        except ValueError as error:
            raise prefixed(f"In column {column} of y_score: ", error) from None

    def _ascend(
        self, state: MicroAverage | RecordAverage, rankings: list[Ranking], chosen: list[int]
    ) -> None:
        """Move one label's threshold at a time to its best place, until no move helps."""
        key, has_moved = self.goal.key, True
        sign = 1 if self.goal.metrics[key].greater_is_better else -1
        while has_moved:
            has_moved = False
            for label, ranking in enumerate(rankings):
                values = state.values(label)
                best = self.goal.choose({key: values}, ranking.scores[0])
                now = values[chosen[label]]
                if sign * (values[best] - now) > self.goal.slack(key, max(abs(now), values[0])):
                    state.move(label, best)
                    chosen[label], has_moved = best, True
