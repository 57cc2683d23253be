"""What is wrong with a model's probabilities as a whole, which a metric of ranks would hide."""

from typing import NamedTuple

import numpy as np

from ..._core.parts.bundles import as_one_group
from ..._core.parts.summaries import terms_of
from ..._engine.jobs import Job
from ..._inference.design import Design
from ..._verbs.slices.probabilities import Probabilities, Residuals

_MOST_LOSS = 1e3  # an infinite logit can have an infinite one


class Flaws(NamedTuple):
    """Words for far too many or too few events, and a constant's loss if it is clearly lower."""

    bias: str
    key: str
    loss: float
    constant_loss: float | None


def flaws_of(job: Job, design: Design) -> Flaws:
    """`job` is of the log loss."""
    assert job.plan is not None
    assert job.rows is not None
    given, seen = Probabilities(job), job.task.observations
    bundle, constant = as_one_group(seen.n_rows, seen.weights), given.losses_of_a_constant()
    rows, weights = bundle.index[0], seen.weights.of_rows(seen.n_rows)
    constant_loss = float(np.average(constant, weights=weights))
    is_worse = False
    # A constant that is never wrong says that the rows have one class, and nothing of the model.
    if 0 < constant_loss < job.value:
        (terms,) = terms_of(job.plan, job.rows, bundle)
        # Fitted to these very rows, the constant gains half a nat for each of its free shares.
        n_free = 1 if given.are_labels or given.is_binary else len(given.classes) - 1
        allowance = n_free / 2 * (weights**2).sum() / weights.sum() ** 2
        excess = np.zeros(seen.n_rows)
        excess[rows] = np.minimum(terms.ravel(), _MOST_LOSS) - constant[rows] - allowance
        test = Residuals(weights * excess, np.zeros(seen.n_rows))
        is_worse = test.p_value(1, design, weights > 0) < 1 - design.level
    return Flaws(
        given.overall_bias(design), job.key, job.value, constant_loss if is_worse else None
    )
