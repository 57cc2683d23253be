"""Have XGBRanker log a metric of all its queries, although it asks for one query at a time.

It calls the metric on a pool of threads, gives a query of one row a 1 without asking, and takes
a mean in which each query weighs its number of rows.
"""

import sys
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.messages import say
from .._base.typing import Array, Data
from ._callers import variables_of

_OF_A_ROUND = "ltr_metric_decorator.<locals>.inner"
_OF_A_QUERY = f"{_OF_A_ROUND}.<locals>.task"


class _Round(NamedTuple):
    scores: Array
    answer: float


class RankerRounds:
    """Scores each round once, and answers for every query so that their mean is that score."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: _Round | None = None

    def answer(self, y_pred: Data, score: Callable[[Array, Data], float]) -> float | None:
        """None unless XGBRanker is calling. `score` takes all the predictions and the data set."""
        if (query := variables_of(_OF_A_QUERY)) is None:
            return None
        scores = query.get("y_score")
        with self._lock:
            if self._last is None or self._last.scores is not scores:
                data = _data_set_of(scores, y_pred)
                assert scores is not None
                share = np.count_nonzero(data.get_group() == 1) / len(scores)  # which gets a 1
                self._last = _Round(scores, float((score(scores, data) - share) / (1 - share)))
            return self._last.answer


def _data_set_of(scores: Array | None, y_pred: Data) -> Data:
    """The data set of these scores, which only the thread that waits for the queries has."""
    is_part = scores is not None and np.may_share_memory(scores, y_pred)
    for frame in sys._current_frames().values() if is_part else ():
        found = variables_of(_OF_A_ROUND, frame) or {}
        if found.get("y_score") is scores and "dmatrix" in found:
            return found["dmatrix"]
    raise ValueError(
        say(
            "XGBRanker weighs each query by its number of rows, which this metric can undo only "
            "on the ranker's own predictions; pass the metric itself as eval_metric, or use train "
            "with {api:native}."
        )
    )
