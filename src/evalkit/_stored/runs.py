"""Cross-validations before format 6, which kept `oof` and `oof_pred` but not how they were read."""

from contextlib import suppress
from typing import Any

import numpy as np

from .._base.typing import Data
from .._reading.arguments import Argument
from .._reading.estimators import DECISIONS, PREDICTIONS, PROBABILITIES
from .._registry import Metric, metric
from .._verbs.cross_validation.run import identity
from .._verbs.folds import pack

# What formats 1 to 4 lack.
_LATER_FIELDS: dict[str, Any] = {
    **dict.fromkeys(["provenance", "test_pred", "models", "best_rounds", "queries", "n_queries"]),
    "n_repeats": 1,
    "n_trained": None,
}


def migrate(number: int, stored: dict[str, Any]) -> dict[str, Any]:
    """Today's state. The weights, groups and times were not stored, and stay unknown."""
    old = _LATER_FIELDS | stored
    pooled, classes = old["pooled"], old["classes"]
    tested, fold_ids = old["tested"], old["fold_ids"]
    provenance = old["provenance"] or dict.fromkeys(["truth", "input", "keys"])
    if number < 4:  # which stored it only as a line of the heading
        old["is_weighted"] = "Weighted by sample_weight" in pooled._notes
    # Where the caller's own folds overlap it is not known at which rows, and nothing reads them.
    rows = np.sort(np.resize(np.flatnonzero(tested), len(fold_ids)))
    sizes = old["n_queries"] or np.bincount(fold_ids).tolist()
    trains: list[bytes | None] = [None] * len(sizes)
    if "in time order" in old["kind_of_folds"]:
        fold_of_row = np.full(len(tested), -1)
        fold_of_row[rows] = fold_ids
        trains = [pack(fold_of_row < fold) for fold in range(len(sizes))]
    method = _method_of(old["oof"], old["oof_pred"], pooled.task, classes is not None)
    outputs = {} if old["oof_pred"] is None else {PREDICTIONS: old["oof_pred"]}
    options = {"task": pooled.task, "input": provenance["input"], "threshold": pooled.threshold}
    options["pos_label"] = pooled.pos_label
    if classes is not None and classes != sorted(classes):
        options["labels"] = classes
    target = {"task": pooled.task, "classes": classes, "positive": pooled.pos_label}
    run = {key: old[key] for key in ("kind_of_folds", "n_repeats", "n_trained", "is_weighted")}
    run |= {key: old[key] for key in ("queries", "fold_ids", "oof")}
    run |= dict.fromkeys(["weights", "groups", "times"])
    run |= {
        "target": target | {"model_kind": None, "is_long": old["queries"] is not None},
        "options": options,
        "source": {"classes": classes},
        "folds": (len(tested), trains),
        "rows": rows,
        "sizes": sizes,
        "metrics": _metrics_named(list(old["values"]), provenance["keys"]),
        "truth": provenance["truth"],
        "outputs": {method: old["oof"]} | outputs if len(rows) == tested.sum() else {},
        "method": method,
    }
    return old | {"run": run, "keys": provenance["keys"]}


def _method_of(oof: Data, predicted: Data, task: str, has_classes: bool) -> str:
    """The method that gave `oof`: predict, unless that gave labels and `oof` has scores."""
    if predicted is not None:
        if task in ("regression", "ranking") or oof.dtype.kind != "f":
            return PREDICTIONS
        are_scores = (has_classes and predicted.ndim == 2) or Argument(predicted, "").has_fractions
        if are_scores or np.array_equal(oof, predicted):
            return PREDICTIONS
    return PROBABILITIES if oof.min() >= 0 and oof.max() <= 1 else DECISIONS


def _metrics_named(keys: list[str], identities: dict[str, str] | None) -> dict[str, Metric]:
    """The metrics that their keys still name."""
    found = {}
    for key in keys:
        with suppress(ValueError):
            named = metric(key)
            if not named._record.is_scaled_by_history and (
                identities is None or identities.get(identity(named)) == key
            ):
                found[key] = named
    return found
