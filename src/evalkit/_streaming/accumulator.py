"""`Accumulator`."""

import threading
from typing import Any, ClassVar

from .._engine.run import demands_for
from .._inference.design import check_sampling, optional_design
from .._inputs.errors import listing
from .._inputs.lazy import computed
from .._problem.options import as_options
from .._registry import Metrics
from .._results.display import Prose, to_html
from .._results.formatting import count_of
from .._results.report import Report
from .._storage.plain import Reader
from .._typing import BoxFormat, CiMethod, Data, InputKind, Label, TaskName, Ties
from . import checkpoints
from .batch import Arguments
from .finishing import report_of
from .settings import Settings
from .state import State


class Accumulator:
    """Evaluate data batch by batch, with the values that `evaluate` gives on all of it.

    Metrics of labels and losses take constant memory, and AUC and average precision keep the
    distinct scores. Medians, your own metrics, the default set and most bootstrap intervals keep
    every row. Threads may share an accumulator, and an interrupted `update` leaves it as it was.

    Parameters
    ----------
    metrics, task, input, threshold, pos_label, ignore_label, ties, ci, ci_method, n_resamples, seed
        As for `evaluate`.
    class_axis, box_format
        As for `evaluate`. Of each mask or sequence it keeps counts and sums, and the elements only
        for a metric that ranks them or one of your own. Of detection it keeps the boxes.
    per_class : bool, default False
        Also score each class against the rest. Multilabel data then keeps every row.
    labels : array-like, optional
        As for `evaluate`. Without it, a loss on a matrix of scores keeps its batches until every
        column's class has been seen.
    bins : int or array-like, optional
        Computes AUC in fixed memory, from this many bins of [0, 1] and as many on either side, or
        from bins with these edges. Its `bracket` then holds the exact value.

    Attributes
    ----------
    n_rows : int
        The number of rows so far, less those that were ignored.

    Examples
    --------
    >>> import evalkit as ek
    >>> first, second = ek.Accumulator(["auc", "f1"]), ek.Accumulator(["auc", "f1"])
    >>> first.update([0, 0], [0.1, 0.6])
    >>> second.update([1, 1], [0.6, 0.9])
    >>> dict((first + second).result())
    {'auc': 0.875, 'f1': 0.8}
    """

    _kind: ClassVar[str] = checkpoints.KIND

    def __init__(
        self,
        metrics: Metrics | None = None,
        *,
        task: TaskName | None = None,
        input: InputKind | None = None,
        threshold: float | None = None,
        pos_label: Label | None = None,
        labels: Data = None,
        ignore_label: Label | None = None,
        ties: Ties = "average",
        class_axis: int | None = None,
        box_format: BoxFormat = "xyxy",
        per_class: bool = False,
        ci: float | None = None,
        ci_method: CiMethod = "auto",
        n_resamples: int = 1000,
        seed: int = 0,
        bins: Data = None,
    ) -> None:
        design = optional_design(ci, ci_method, n_resamples, seed)
        options = as_options(
            task=task,
            input=input,
            threshold=threshold,
            pos_label=pos_label,
            labels=labels,
            ignore_label=ignore_label,
            ties=ties,
            class_axis=class_axis,
            box_format=box_format,
            takes_composite=True,
        )
        demands = demands_for(metrics, takes_composite=True)
        self._start(State(Settings(options, demands, design, bins, per_class)))

    def _start(self, state: State) -> None:
        # The state is replaced whole, so reading it needs no lock.
        self._state, self._lock = state, threading.Lock()

    @classmethod
    def _of(cls, state: State) -> "Accumulator":
        made = cls.__new__(cls)
        made._start(state)
        return made

    @classmethod
    def _read(cls, stored: Reader) -> "Accumulator":
        return cls._of(checkpoints.from_plain(stored))

    @property
    def n_rows(self) -> int:
        """The number of rows so far, less those that were ignored."""
        return self._state.n_rows

    def update(
        self,
        y_true: Data,
        y_pred: Data,
        sample_weight: Data = None,
        by: Data = None,
        *,
        clusters: Data = None,
        query: Data = None,
    ) -> None:
        """Add a batch, with its arguments as for `evaluate`.

        The batch may be empty, lack classes or be one squeezed row, and its buffers may be reused
        afterwards. If it fails a check, nothing changes. A batch without weights counts each row
        once. The rows of one query may come in different batches.
        """
        check_sampling(self._state.settings.design, sample_weight, clusters)
        given = Arguments(*computed(y_true, y_pred, sample_weight, by, clusters, query))
        with self._lock:
            self._state = self._state.updated(given)

    def result(self) -> Report:
        """The report on all the rows so far. More may be added afterwards."""
        return report_of(self._state)

    def reset(self) -> None:
        """Forget the rows, and keep the settings."""
        with self._lock:
            self._state = State(self._state.settings)

    def to_dict(self) -> dict[str, Any]:
        """The settings and the state as plain JSON, which `from_dict` opens."""
        return checkpoints.to_plain(self._state, strict=True)

    def __add__(self, other: "Accumulator") -> "Accumulator":
        """A new accumulator with the rows of both, which must have the same settings."""
        if not isinstance(other, Accumulator):
            return NotImplemented
        if self._state.settings is not other._state.settings:
            checkpoints.require_same(self._state.settings, other._state.settings)
        return self._of(self._state.merge(other._state))

    def __copy__(self) -> "Accumulator":
        return self._of(self._state)

    def __radd__(self, zero: int) -> "Accumulator":
        """Lets `sum` start from 0."""
        if not (isinstance(zero, int) and zero == 0):
            return NotImplemented
        return self.__copy__()

    def __repr__(self) -> str:
        metrics = listing(list(self._state.settings.metrics)) or "the default metrics"
        return f"<Accumulator of {metrics}: {count_of(self.n_rows, 'row')}>"

    def _repr_html_(self) -> str:
        return to_html([Prose(repr(self)[1:-1])])

    def __reduce__(self) -> tuple[Any, ...]:
        import evalkit

        return evalkit.from_dict, (checkpoints.to_plain(self._state, strict=False),)
