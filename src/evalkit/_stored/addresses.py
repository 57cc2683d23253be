"""The private names in the pickles of releases up to 0.2. Later ones name only `restore`."""

import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from .._base.pickling import keep_former_names
from . import home_of, restore


def _metric(number: int, which: object, options: object) -> Any:
    return restore("metric", number, {"which": which, "options": options})


def _made(number: int, make: Any, state: object) -> Any:
    """A scorer was stored with its class, and a booster's metric with the public function."""
    if isinstance(make, type):
        return restore(vars(make)["_kind"], number, state)
    is_lightgbm = make.__module__.endswith("lightgbm")
    return restore("LightGBM metric" if is_lightgbm else "XGBoost metric", number, state)


def _relabel(model: object, classes: object) -> Any:
    return restore("relabelled model", 1, {"model": model, "classes": classes})


def _of(kind: str) -> Callable[[int, Any], Any]:
    return partial(restore, kind)


# A name means a function, or the class of a kind. These modules still have a file, which calls
# `keep_former_names` unless the class itself is there.
IN_PLACE: dict[str, dict[str, object]] = {
    "_core.row_means": {"_restore_row_mean": _of("row mean")},
    "_inputs.box_rows": {"_restore_images": _of("list of images"), "CocoImage": "image"},
    "_inputs.errors": {"ArgumentError": "argument error"},
    "_inputs.tied_lists": {"TiedList": "tied list"},
    "_registry": {"_restore_metric": _metric},
    "_results.comparison": {
        "_restore_comparison": _of("comparison"),
        "_restore_difference": _of("difference"),
    },
    "_results.difference": {"restore_difference": _of("difference")},
    "_results.estimate": {"_restore_estimate": _of("estimate")},
    "_results.gaps": {"_restore_gap": _of("gap"), "_restore_gaps": _of("table of gaps")},
    "_results.report": {"_restore_report": _of("report")},
    "integrations._rounds": {"restore": _made},
    "integrations._sklearn": {"_make_score": "score function", "_make_scorer": "scorer"},
}
# These have none.
GONE: dict[str, dict[str, object]] = {
    "_cross_validation.relabelled": {"relabel": _relabel},
    "_slices.slices_result": {
        "_restore_slice": _of("slice"),
        "_restore_slices": _of("list of slices"),
    },
    "_tuning.thresholds.goal": {"NoOptimumError": "no optimum"},
    "_validation.cross.result": {"_restore_cross_validation": _of("cross-validation")},
    "_validation.leakage.result": {
        "_restore_finding": _of("finding"),
        "_restore_leakage": _of("leakage check"),
    },
    # cloudpickle names a bound method, such as `calibrator.predict`, by the file of its class.
    "_tuning.blending.blend_result": {"Blend": "blend"},
    "_tuning.calibration.calibrator": {"Calibrator": "calibration"},
    "_tuning.cuts.cuts_result": {"TunedCuts": "cuts"},
    "_tuning.stacking.stack_result": {"Stack": "stack"},
    "_tuning.thresholds.threshold_result": {"TunedThreshold": "threshold"},
    "_tuning.calibration.result": {"Calibrator": "calibration"},
    "_tuning.cuts.result": {"TunedCuts": "cuts"},
    "_tuning.stacking.result": {"Stack": "stack"},
    "_tuning.thresholds.result": {"TunedThreshold": "threshold"},
}


def find(module: str, name: str) -> object:
    """What an old pickle means by a name in a module."""
    address = module.removeprefix("evalkit.")
    if (meant := (IN_PLACE.get(address) or GONE.get(address, {})).get(name)) is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return home_of(meant) if isinstance(meant, str) else meant


def forward_former_addresses() -> None:
    """Make the modules that have no file importable, and the packages that held them."""
    for address in GONE:
        name = f"evalkit.{address}"
        while name not in sys.modules:
            sys.modules[name] = ModuleType(name)
            keep_former_names(vars(sys.modules[name]))
            name = name.rpartition(".")[0]
