"""Where the mean over folds would mislead."""

import math
from collections.abc import Iterator

import numpy as np

from ..._base.warnings import UndefinedMetricWarning
from ..._results.formatting import format_number
from .scoring import FoldValues
from .validation_result import mean_and_spread

# A mean this far from the pooled value, as a share of either, tells another story.
_TELLING_GAP = 0.05


def misleading_means(scored: dict[str, FoldValues], pooled: dict[str, float]) -> Iterator[str]:
    """Which metrics some folds lack, and which have a mean far from their pooled value."""
    misleading, of_ranks = list[str](), list[str]()
    for key, (job, values, n_undefined, _) in scored.items():
        mean, spread = mean_and_spread(values)
        text = f"{key} averages {format_number(mean)} but is {format_number(pooled[key])} pooled"
        noise = spread / math.sqrt(len(values))
        is_the_same = format_number(mean) == format_number(pooled[key])
        if n_undefined:
            fate = "left out" if np.isnan(values).any() else "given a stand-in"
            where = f"undefined, and {fate}, in {n_undefined:,} of {len(values):,} folds"
            if not is_the_same:
                misleading.append(f"{text} ({where})")
            elif UndefinedMetricWarning not in job.warnings.values():  # or it has been said
                yield f"{key} is {where}."
        elif not is_the_same and abs(mean - pooled[key]) > max(
            noise, _TELLING_GAP * max(abs(mean), abs(pooled[key]))
        ):
            (of_ranks if job.metric.needs == "score" else misleading).append(text)
    if misleading:
        yield (
            "The mean over folds misleads, as they are small or unlike each other: "
            f"{'; '.join(misleading)}. Use the pooled value."
        )
    if of_ranks:
        yield (
            f"The folds disagree with the pooled ranking: {'; '.join(of_ranks)}. Pooling ranks "
            "the scores of different fits together, so prefer the mean unless the folds are small."
        )
