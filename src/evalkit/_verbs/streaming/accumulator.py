"""`Accumulator`, which evaluates data batch by batch."""

import threading
from typing import Any, ClassVar, Unpack

from ..._base.pickling import Pickled
from ..._base.typing import CiMethod, Data
from ..._engine.computing import demands_for
from ..._inference.design import check_sampling, optional_design
from ..._inputs.errors import listing
from ..._inputs.lazy import computed
from ..._reading.options import Declared, as_options
from ..._registry import Metrics
from ..._results.display import Prose, to_html
from ..._results.formatting import count_of
from ..._results.report import Report
from ..keywords import taking_options
from . import checkpoints, merging
from .backlog import Backlog
from .batch import Arguments
from .finishing import report_of
from .settings import Settings
from .state import State


@taking_options()
class Accumulator(Pickled):
    """Evaluate data batch by batch, with the values that `evaluate` gives on all of it.

    Metrics of labels and losses take constant memory, and AUC and average precision keep the
    distinct scores. Medians, your own metrics, the default set and most bootstrap intervals keep
    every row. Of each mask or sequence it keeps counts and sums, and the elements only for a metric
    that ranks them or one of your own. Of detection it keeps the boxes.

    ``+`` and `sum` merge accumulators that have the same settings. Threads may share one, and an
    interrupted `update` leaves it as it was.

    Parameters
    ----------
    metrics : metric, list of metrics or dict of key to metric, optional
        Each is a name from `list_metrics`, a function of evalkit's or scikit-learn's, or the result
        of `metric` or `row_metric`. By default, a set that suits the task. On multiclass data "auc"
        is one-vs-rest, and rates such as "f1" are macro averages.
    per_class : bool, default False
        Also score each class against the rest, by the metrics that are averages over the classes.
        Multilabel data then keeps every row.
    ci : float, optional
        The level of the intervals, such as 0.95; by default there are none. Every row is then kept,
        except for metrics of one label per row and binary AUC, without weights or clusters.
    ci_method : {"auto", "bootstrap", "delong"}, default "auto"
        "auto" chooses for each metric, and each value names its `method`. "bootstrap" always
        resamples. "delong" gives binary AUC the normal interval of R's pROC, however few the rows,
        and takes no weights or clusters.
    n_resamples : int, default 1000
        The number of bootstrap resamples, up to a million.
    seed : int, default 0
        Seeds the resamples. The same seed gives the same intervals.
    bins : int or array-like, optional
        Computes AUC in fixed memory: from this many bins of [0, 1] and as many on either side, or
        from bins with these edges. The value's `bracket` is the range that holds the exact AUC. It
        excludes `ci`, `per_class` and your own metrics.
    labels : array-like or dict, optional
        Every class, in the order of the columns of `y_pred` or of the rating scale. Without it, a
        loss on a matrix of scores keeps its batches until every column's class has been seen. A
        dict from code to name also has the names shown.
    **options
        What the data means, such as `task`, `input`, `threshold` and `pos_label`. ``help()`` lists
        each.

    Attributes
    ----------
    n_rows : int
        The number of rows so far, less those that were ignored or repeat an id.

    See Also
    --------
    evaluate : Gives the same report from all the rows at once, or from Dask collections.
    from_dict : Opens the checkpoint that `to_dict` makes.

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
        per_class: bool = False,
        ci: float | None = None,
        ci_method: CiMethod = "auto",
        n_resamples: int = 1000,
        seed: int = 0,
        bins: Data = None,
        **options: Unpack[Declared],
    ) -> None:
        design = optional_design(ci, ci_method, n_resamples, seed)
        declared = as_options(**options, takes_composite=True)
        demands = demands_for(metrics, takes_composite=True)
        self._start(State(Settings(declared, demands, design, bins, per_class)))

    def _start(self, state: State) -> None:
        # The backlog is replaced whole, so reading it needs no lock.
        self._backlog, self._lock = Backlog(state), threading.Lock()

    @property
    def _state(self) -> State:
        return self._backlog.state()

    @classmethod
    def _of(cls, state: State) -> "Accumulator":
        made = cls.__new__(cls)
        made._start(state)
        return made

    @property
    def n_rows(self) -> int:
        """The number of rows so far, less those that were ignored or repeat an id."""
        return self._backlog.n_rows

    def update(
        self,
        y_true: Data,
        y_pred: Data,
        sample_weight: Data = None,
        by: Data = None,
        *,
        clusters: Data = None,
        query: Data = None,
        ids: Data = None,
    ) -> None:
        """Add a batch of rows.

        The batch may be empty, lack classes or be one squeezed row, and its buffers may be reused
        afterwards. If it fails a check, nothing changes. Each of `by`, `clusters`, `query` and
        `ids` must come with every batch or with none.

        Parameters
        ----------
        y_true : array-like
            Labels, numbers, an indicator matrix, or each row's collection of labels or relevant
            items. Or a mask, a sequence of labels or a dict of boxes for each row. None for graded
            rows.
        y_pred : array-like
            Labels, scores, probabilities (one column, or one per class), numbers or ranked lists.
            Or for each row such labels or scores of all its elements, or a dict of detected boxes.
            Or each question's grade, or the grades of its samples.
        sample_weight : array-like of shape (n_rows,), optional
            A finite, non-negative weight for each row. By default, each row counts once. With `ci`,
            it must come with every batch or with none.
        by : array-like, or data frame, dict or list of columns, optional
            Each row's group, to score each group by itself too.
        clusters : array-like, optional
            Each row's user, patient or site, where rows are not independent. It needs `ci`.
        query : array-like, or data frame, dict or list of columns, optional
            Each row's query, for a table with a row per query and item. `y_true` is then the item's
            grade, and `y_pred` its score. The rows of one query may come in different batches.
        ids : array-like, or data frame, dict or list of columns, optional
            Each row's own id, such as its index in the data set. Of rows with one id, here or in a
            merged accumulator, only the first counts, so a sampler's padding does no harm. The rows
            are scored in the order of their ids, and a little of each is kept. `result` and ``+``
            refuse an id that different rows share.

        Examples
        --------
        >>> import evalkit as ek
        >>> accumulator = ek.Accumulator("mae")
        >>> accumulator.update([1.5, 2.5], [2.0, 2.0], by=["a", "b"])
        >>> accumulator.update([3.5], [5.0], by=["b"])
        >>> accumulator.result().groups["b"]["mae"]
        1.0
        """
        check_sampling(self._backlog.settings.design, sample_weight, clusters)
        given = Arguments(*computed(y_true, y_pred, sample_weight, by, clusters, query, ids))
        with self._lock:
            self._backlog = self._backlog.updated(given)

    def result(self) -> Report:
        """Compute the metrics on all the rows so far. More may be added afterwards.

        Returns
        -------
        Report
            A mapping from each metric's key to its value, which prints as a table. Any groups come
            in sorted order.

        Raises
        ------
        ValueError
            If no row has been added, or every row was ignored or has no weight.
        AmbiguousInputError
            If nearly all the `ids` came again with other predictions, as in an epoch that no
            `reset` came before. The accumulator stays as it is.
        """
        return report_of(self._state.with_each_row_once())

    def reset(self) -> None:
        """Forget the rows and keep the settings, as between two epochs."""
        with self._lock:
            self._backlog = Backlog(State(self._backlog.settings))

    def to_dict(self) -> dict[str, Any]:
        """Make a checkpoint of the settings and of all that is kept of the rows.

        Returns
        -------
        dict
            Plain data that ``json.dumps`` takes, and that `from_dict` opens in any later release.

        Raises
        ------
        ValueError
            If JSON cannot hold some part, such as a metric of your own. Use pickle then.

        Examples
        --------
        >>> import evalkit as ek
        >>> accumulator = ek.Accumulator("accuracy")
        >>> accumulator.update([0, 1], [0, 0])
        >>> ek.from_dict(accumulator.to_dict()).result()["accuracy"]
        0.5
        """
        return checkpoints.to_plain(self._state, strict=True)

    def __add__(self, other: "Accumulator") -> "Accumulator":
        """A new accumulator with the rows of both, which must have the same settings."""
        if not isinstance(other, Accumulator):
            return NotImplemented
        return self._of(merging.merged(self._state, other._state))

    def __copy__(self) -> "Accumulator":
        return self._of(self._state)

    def __radd__(self, zero: int) -> "Accumulator":
        """Lets `sum` start from 0."""
        if not (isinstance(zero, int) and zero == 0):
            return NotImplemented
        return self.__copy__()

    def __repr__(self) -> str:
        demands = self._backlog.settings.demands
        is_named = demands.metrics and not demands.may_be_entities
        metrics = listing(list(demands.metrics)) if is_named else "the default metrics"
        return f"<Accumulator of {metrics}: {count_of(self.n_rows, 'row')}>"

    def _repr_html_(self) -> str:
        return to_html([Prose(repr(self)[1:-1])])

    def _to_stored(self) -> dict[str, Any]:
        return checkpoints.to_plain(self._state, strict=False)

    @classmethod
    def _from_stored(cls, state: dict[str, Any]) -> "Accumulator":
        return cls._of(checkpoints.from_plain(state))
