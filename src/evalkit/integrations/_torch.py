"""The accumulators of a group of processes, merged on each."""

import io
import operator
import pickle
import sys
from functools import reduce
from typing import TYPE_CHECKING, Any

from .._inputs.errors import ArgumentError
from .._registry import Metric

if TYPE_CHECKING:
    from .._verbs.streaming.accumulator import Accumulator


def gather(accumulator: "Accumulator", *, group: Any = None) -> "Accumulator":
    """Merge the accumulators of all the processes, and give each process the whole.

    Every process must call it, also one that got no rows, or the others wait for that one. A
    distributed sampler repeats rows to give the processes equal shares, so pass ``ids=`` to
    `Accumulator.update`, and each counts once. With NCCL, set the process's device first, with
    ``torch.cuda.set_device``.

    Parameters
    ----------
    accumulator : Accumulator
        This process's own, which stays as it is. All must have the same settings. A metric of your
        own need not pickle, since each process goes on with its own copy.
    group : torch.distributed.ProcessGroup, optional
        The processes to merge, of which this is one. By default all of them.

    Returns
    -------
    Accumulator
        A new one with the rows of all, in the order of their ranks. Without a process group,
        `accumulator` itself.

    See Also
    --------
    evalkit.Accumulator : Its ``+`` merges two in one process.

    Examples
    --------
    >>> import evalkit as ek
    >>> accumulator = ek.Accumulator("accuracy")
    >>> accumulator.update([0, 1, 0], [0, 0, 0], ids=[0, 1, 0])
    >>> ek.integrations.torch.gather(accumulator).result()["accuracy"]
    0.5
    """
    from .._verbs.streaming.accumulator import Accumulator

    if not isinstance(accumulator, Accumulator):
        raise ArgumentError(
            f"accumulator is of type {type(accumulator).__name__}; pass the Accumulator itself, "
            "and call result() on what gather returns."
        )
    distributed = sys.modules.get("torch.distributed")  # no group exists before it is imported
    if distributed is None or not (distributed.is_available() and distributed.is_initialized()):
        return accumulator
    if (n_processes := distributed.get_world_size(group)) < 1:
        raise ValueError("This process is not in group; call gather only in those that are.")
    metrics = accumulator._backlog.settings.metrics
    own = {key: found for key, found in metrics.items() if found._record.plan is None}
    received = [b""] * n_processes
    distributed.all_gather_object(received, _packed(accumulator, own), group)
    whole: Accumulator = reduce(operator.add, (_unpacked(sent, own) for sent in received))
    return whole


def _packed(accumulator: "Accumulator", own: dict[str, Metric]) -> bytes:
    """A pickle with the key of each of the caller's `own` metrics in its place."""
    keys = {id(found): key for key, found in own.items()}

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            return keys.get(id(value))

    Pickler(stream := io.BytesIO()).dump(accumulator)
    return stream.getvalue()


def _unpacked(sent: bytes, own: dict[str, Metric]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: str) -> Metric:
            if key not in own:
                raise ValueError(
                    f"The accumulators differ in metrics: another process has {key!r:.80}; make "
                    "all with the same arguments."
                )
            return own[key]

    return Unpickler(io.BytesIO(sent)).load()
