"""What a cross-validation was of, so that `compare` pairs only like with like."""

import zlib
from collections.abc import Collection
from typing import TypedDict

import numpy as np

from ..._base.typing import Data, InputKind
from ..._inputs.containers import as_array, is_sparse
from ..._inputs.indicators import holds_collections
from ..._registry import Metric, options_of, without_data
from ..._registry.first_defaults import first_defaults


class Provenance(TypedDict):
    """`keys` has the key of each metric, by its `identity`."""

    truth: int | None
    input: InputKind | None
    keys: dict[str, str]


def provenance_of(y: Data, kind: InputKind | None, metrics: dict[str, Metric]) -> Provenance:
    """The provenance of a run on this truth, with this `input` and these metrics."""
    keys = {identity(metric): key for key, metric in metrics.items()}
    return {"truth": fingerprint(y), "input": kind, "keys": keys}


def identity(metric: Metric, without: Collection[str] = ()) -> str:
    """A text that is equal for a metric under any of its names. A user's own goes by its name."""
    if metric._plan is None:
        return f"{metric.name}, one's own"
    options = sorted(
        without_data(metric._record, options_of(metric._record) | metric._options).items()
    )
    options = [option for option in options if option[0] not in without]
    return f"{metric._choice.prefix}{metric._record.name}{options}"


def first_identity(metric: Metric) -> str:
    """That under release 0.1, of a metric that only the folds had the history to score."""
    later = first_defaults(metric._record) if metric._record.is_scaled_by_history else {}
    return identity(metric, later.keys() - metric._options.keys())


def fingerprint(y: Data) -> int | None:
    """A checksum of the values, whatever their container or dtype; None if sparse or ragged."""
    if is_sparse(y) or holds_collections(y):
        return None
    values = as_array(y, "y").ravel()
    if values.dtype.kind in "biuf" or isinstance(values.item(0), (int, float, np.number)):
        with np.errstate(all="ignore"):
            # Adding 0 turns -0.0 into 0.0, which has other bytes.
            return zlib.crc32((values.astype(np.float32) + 0).tobytes())
    return zlib.crc32("\0".join(map(str, values.tolist())).encode(errors="replace"))
