"""All that users can store, the format of each, and how what any release stored is opened.

A class writes and reads only today's format. To change one, raise its number here and extend its
migration, which takes an older number and state and gives today's state. A new field with a default
needs neither. Nothing is imported until a pickle asks for it.
"""

import functools
from typing import Any


class Format:
    """Today's number, the class or module whose `_from_stored` reads it, and any migration.

    The last two are spelled "module:attribute". A `home` is within evalkit, so ":Report" is the
    public class, and a `migration` is within this folder.
    """

    def __init__(self, number: int, home: str, migration: str | None = None) -> None:
        self.number, self.home, self.migration = number, home, migration


# These have a `to_dict` for `from_dict`, and pickle as that dict.
DICTS = {
    "threshold": Format(3, ":TunedThreshold", "fitted:migrate"),
    "cuts": Format(3, ":TunedCuts", "fitted:migrate"),
    "calibration": Format(3, ":Calibrator", "fitted:migrate"),
    "stack": Format(3, ":Stack", "fitted:migrate"),
    "blend": Format(3, ":Blend", "fitted:migrate"),
    "accumulator": Format(3, ":Accumulator", "checkpoints:migrate"),
    "risk table": Format(1, ":RiskTable"),
}
FORMATS = DICTS | {
    "estimate": Format(1, ":Estimate"),
    "report": Format(3, ":Report"),
    "gap": Format(1, ":Gap"),
    "table of gaps": Format(1, ":Gaps"),
    "difference": Format(2, ":Difference"),
    "comparison": Format(2, ":Comparison", "results:migrate_comparison"),
    "standing": Format(1, ":Standing"),
    "leaderboard": Format(1, ":Leaderboard"),
    "cross-validation": Format(6, ":CrossValidation", "runs:migrate"),
    "slice": Format(1, ":Slice"),
    "list of slices": Format(1, ":Slices"),
    "finding": Format(1, ":Finding"),
    "leakage check": Format(1, ":Leakage"),
    "column's shift": Format(1, ":ColumnShift"),
    "shift check": Format(1, ":Shift"),
    "metric": Format(3, ":Metric", "metrics:migrate_metric"),
    "row mean": Format(1, "._core.row_means:RowMean"),
    "scorer": Format(2, ".integrations._sklearn:_Scorer"),
    "score function": Format(2, ".integrations._sklearn:_Score", "metrics:migrate_rules"),
    "LightGBM metric": Format(
        2, ".integrations._lightgbm:_LightGBMMetric", "metrics:migrate_rules"
    ),
    "XGBoost metric": Format(2, ".integrations._xgboost:_XGBoostMetric", "metrics:migrate_rules"),
    "CatBoost metric": Format(1, ".integrations._catboost:_CatBoostMetric"),
    "relabelled model": Format(1, "._verbs.cross_validation.relabelled:"),
    "tied list": Format(1, "._inputs.tied_lists:TiedList"),
    "image": Format(1, "._inputs.box_rows:CocoImage"),
    "list of images": Format(1, "._inputs.box_rows:CocoImages"),
    "argument error": Format(1, "._inputs.errors:ArgumentError"),
    "no optimum": Format(1, "._verbs.tuning.thresholds.goal:NoOptimumError"),
}


def restore(kind: str, number: int, state: Any) -> Any:
    """Open what was stored in the format of this number. Pickles name this function."""
    if (today := FORMATS.get(kind)) is None or number > today.number:
        raise too_new(kind, number)
    if number < today.number and today.migration:
        state = _load(f"._stored.{today.migration}")(number, state)
    return home_of(kind)._from_stored(state)


@functools.cache
def home_of(kind: str) -> Any:
    """The class of a kind, which is imported now."""
    return _load(FORMATS[kind].home)


def too_new(what: str, number: int) -> ValueError:
    """The refusal of something stored by a later release."""
    return ValueError(f"This {what} is stored in format {number}; upgrade evalkit to open it.")


def _load(name: str) -> Any:
    import pkgutil

    return pkgutil.resolve_name(f"evalkit{name}")
