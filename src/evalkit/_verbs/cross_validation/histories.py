"""Each fold's own training rows as the history by which MASE and RMSSE are scaled."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..._base.typing import Array, Label
from ..._inputs.groups import as_groups
from ..._inputs.histories import NaiveErrors, naive_errors, places_in_time
from ..._inputs.labels import Coded, encode, starts_run
from ..._inputs.numbers import as_numbers
from ..._inputs.pairing import Named
from ..._registry import HISTORY, SERIES, Metric, options_of


def lacks_history(metric: Metric) -> bool:
    """Whether the metric needs a history and was given none, so that the folds must supply it."""
    return metric._record.is_scaled_by_history and metric._options.get(HISTORY) is None


class Past:
    """The truth of each series in the order of time."""

    def __init__(self, metric: Metric, beside: Sequence[Named], times: Array | None) -> None:
        self._metric, name = metric, metric._record.name
        if times is None:
            raise ValueError(
                f"{name} needs y_train; pass time= to cross_validate, so that each fold's training "
                f"rows serve, or use metric({name!r}, y_train=...)."
            )
        self._values = as_numbers(beside[0][1], "y")
        if self._values.ndim > 1:
            raise ValueError(
                f"y has several outputs, so {name} needs y_train; or stack them into one column, "
                f"and use metric({name!r}, series=...)."
            )
        self._series = Coded([""], np.zeros(len(times), np.intp))
        if (series := metric._options.get(SERIES)) is not None:
            self._series = as_groups(series, SERIES, beside, len(times)).keys
        self._order = np.lexsort((times, self._series.codes))
        is_new = starts_run(times[self._order]) | starts_run(self._series.codes[self._order])
        if not is_new.all():
            raise ValueError(
                f"time repeats within a series at row {self._order[is_new.argmin()]}, so the "
                f"history of {name} has no order; give each row's series in "
                f"metric({name!r}, series=...)."
            )
        options = options_of(metric._record) | metric._options
        self._season: int = options["season"]
        self._places = None
        if not options["by_position"]:
            lengths = np.bincount(self._series.codes)
            places = places_in_time(times[self._order], lengths, self._season, "time")
            self._places = np.arange(len(times)) if places is None else places

    def metric_for(self, trains: Iterable[Array], rows: Array, fold_ids: Array) -> Metric:
        """The metric of some rows, in which each series of each fold has a history of its own."""
        codes, n_series = self._series.codes.astype(np.intp), len(self._series.classes)

        def of_fold(train: Array) -> tuple[Array, Array]:
            is_past = np.bincount(train, minlength=len(codes))[self._order] > 0
            past = self._order[is_past]
            lengths = np.bincount(codes[past], minlength=n_series)
            places = None if self._places is None else self._places[is_past]
            if places is not None and ((np.diff(places) == 1) | (np.diff(codes[past]) > 0)).all():
                places = None  # no step is missing, which is quicker
            return naive_errors(self._values[past], lengths, self._season, places)[:2]

        errors = np.concatenate(list(map(of_fold, trains)), axis=1)
        occurring, pairs = encode(fold_ids.astype(np.intp) * n_series + codes[rows], SERIES)
        folds, own = (part.tolist() for part in np.divmod(np.array(occurring), n_series))
        keys = [self._series.classes[code] for code in own]
        names: list[Label] = [f"{key} in fold {n}".lstrip() for n, key in zip(folds, keys)]
        supplied = {
            HISTORY: NaiveErrors(*errors[:, np.array(occurring)]),
            SERIES: Coded(names, pairs),
        }
        choice = self._metric._choice._replace(options=self._metric._options | supplied)
        return Metric(choice, self._metric.name)
