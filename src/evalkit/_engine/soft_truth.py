"""The task of a classifier whose truth has a share of every class."""

from .._base.caching import cached_property
from .._core.score_rows import SoftRows
from .._core.scores import LinkedScores, Scores
from .._inputs.labels import positions
from .tasks import Task


class SoftTruth(Task):
    """Shares of the classes against their probabilities or logits."""

    def rows(self, key: str) -> SoftRows:
        return self._rows

    @cached_property
    def _rows(self) -> SoftRows:
        problem, seen = self.problem, self.observations
        shares, predicted = seen.true.numbers, seen.predicted
        if problem.classes and problem.scores.columns and problem.classes != problem.scores.columns:
            shares = shares[:, positions(problem.scores.columns, problem.classes)]
        scores: Scores = predicted.scores
        if problem.prediction == "logit":
            scores = LinkedScores(scores.values, scores.name, is_softmax=True)
        return SoftRows(shares, scores, seen.weights)
