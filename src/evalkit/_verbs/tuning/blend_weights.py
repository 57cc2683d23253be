"""The best weights on all the rows or on some, by the quickest way that the metric allows."""

import numpy as np

from ..._base.typing import Array
from ..._engine.jobs import Job
from ..._registry.direction import standing
from .blend_convex import convex_solver
from .blend_search import Search
from .mixture import Mixture

_MANY_ROWS = 10_000


class WeightFinder:
    """Solves for the weights or searches for them. `job`, of any one blend, tells which."""

    def __init__(self, mixture: Mixture, job: Job) -> None:
        self._mixture, self._solver = mixture, convex_solver(job, mixture.stacked)
        plan, seen = job.plan, mixture.task.observations
        # The kinks of a built-in loss are too small to stop a climb, unless the rows are few.
        is_loss = plan is not None and plan.is_mean_loss and job.metric._row_mean is None
        self._is_smooth = is_loss and seen.n_rows >= _MANY_ROWS
        self._weight = seen.weights.of_rows(seen.n_rows)

    def on_all_rows(self, alone: list[float]) -> Array:
        """The best weights. `alone` has each model's own value."""
        mixture = self._mixture
        weights = self._solver(self._weight) if self._solver else self._search(mixture)
        merits = standing(mixture.metric, np.array(alone))
        if (reached := mixture.merit(weights)) == merits.max() == -np.inf:
            raise ValueError(
                f"{mixture.key} has no finite value for any blend of these predictions, as when "
                "y_true has one class; evaluate one model to see why."
            )
        return weights if reached > merits.max() else np.eye(len(alone))[merits.argmax()]

    def on_some_rows(self, rows: Array) -> Array:
        """The best weights on the rows at these positions."""
        if self._solver is None:
            return self._search(self._mixture.take(rows))
        return self._solver(self._weight * np.bincount(rows, minlength=len(self._weight)))

    def _search(self, mixture: Mixture) -> Array:
        search = Search(mixture.merit, mixture.n_models)
        return search.run(mixture.stacked[0].size, is_smooth=self._is_smooth)
