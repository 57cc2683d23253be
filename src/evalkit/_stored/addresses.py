"""The private names in the pickles of releases up to 0.2. Later ones name only `restore`."""

import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from . import restore


def _metric(number: int, which: object, options: object) -> Any:
    return restore("metric", number, {"which": which, "options": options})


def _made(number: int, make: str | Callable[..., object], state: object) -> Any:
    """A scorer or a booster's metric, which was stored with the function that makes it."""
    if not isinstance(make, str):
        make = "LightGBM metric" if make.__module__.endswith("lightgbm") else "XGBoost metric"
    return restore(make, number, state)


def _relabel(model: object, classes: object) -> Any:
    return restore("relabelled model", 1, {"model": model, "classes": classes})


def _of(kind: str) -> Callable[[int, Any], Any]:
    return partial(restore, kind)


def _run(number: int, state: Any) -> Any:
    from .._verbs.cross_validation.validation_result import _restore_cross_validation

    return _restore_cross_validation(number, state)


# The modules that still have a file, each of which calls `keep_former_names`.
IN_PLACE: dict[str, dict[str, object]] = {
    "_core.row_means": {"_restore_row_mean": _of("row mean")},
    "_inputs.box_rows": {"_restore_images": _of("list of images")},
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
# Those that have none, with the packages that held them.
GONE: dict[str, dict[str, object]] = {
    "_cross_validation": {},
    "_cross_validation.relabelled": {"relabel": _relabel},
    "_slices": {},
    "_slices.slices_result": {
        "_restore_slice": _of("slice"),
        "_restore_slices": _of("list of slices"),
    },
    "_validation": {},
    "_validation.cross": {},
    "_validation.cross.result": {"_restore_cross_validation": _run},
    "_validation.leakage": {},
    "_validation.leakage.result": {
        "_restore_finding": _of("finding"),
        "_restore_leakage": _of("leakage check"),
    },
}


def find(module: str, name: str) -> object:
    """What an old pickle means by a name in a module that still has a file."""
    try:
        return IN_PLACE[module.removeprefix("evalkit.")][name]
    except KeyError:
        raise AttributeError(f"module {module!r} has no attribute {name!r}") from None


def forward_former_addresses() -> None:
    """Make the modules that no longer have a file importable."""
    for address, names in GONE.items():
        sys.modules[f"evalkit.{address}"] = module = ModuleType(f"evalkit.{address}")
        vars(module).update(names)
