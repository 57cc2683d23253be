"""Work on long arrays in cache-sized blocks, on threads when there is enough of it.

Block boundaries depend on the data's size alone and results come back in order, so the number of
threads never changes a bit of any answer.
"""

import contextvars
import os
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from .typing import Array
from .warnings import held_back, warn_all

Item = TypeVar("Item")
Result = TypeVar("Result")

# Elements per block: few enough to stay in cache, enough to hide the cost of passing the GIL.
SIZE = 1 << 17
_BLOCKS_PER_THREAD = 3
_EVERYTHING = slice(None)
# Within work that is on threads already, how many each of them may make of itself.
_OWN_THREADS: contextvars.ContextVar[int] = contextvars.ContextVar("own_threads", default=0)


def thread_limit() -> int:
    """The most threads that one call may use."""
    if setting := os.environ.get("EVALKIT_NUM_THREADS", "").strip():
        if not setting.isdecimal() or int(setting) < 1:
            raise ValueError(
                f"EVALKIT_NUM_THREADS is {setting!r}; set it to a whole number of 1 or more."
            )
        return int(setting)
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        return int(outermost)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_items(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    n_elements: int,
    most_threads: int | None = None,
) -> list[Result]:
    """Apply `work` to each item. `n_elements`, the size of the whole job, decides on threads."""
    n_threads = min(
        len(items), n_elements // (SIZE * _BLOCKS_PER_THREAD), most_threads or len(items)
    )
    limit = 1 if n_threads < 2 else _OWN_THREADS.get() or thread_limit()
    if (n_threads := min(n_threads, limit)) < 2:
        return [work(item) for item in items]

    from concurrent.futures import ThreadPoolExecutor
    from threading import Event

    results: dict[int, Result] = {}
    held: dict[int, dict[str, type[Warning]]] = {}
    is_abandoned = Event()

    def take_share(first: int) -> None:
        _OWN_THREADS.set(limit // n_threads)
        with held_back() as own:  # the caller's line is on no helper's stack
            for index in range(first, len(items), n_threads):
                if is_abandoned.is_set():
                    return
                results[index] = work(items[index])
                if own:
                    held[index] = dict(own)
                    own.clear()

    # No pool outlives the call, so a fork inherits none. The context carries numpy's errstate.
    with ThreadPoolExecutor(n_threads - 1) as pool:
        try:
            helpers = [
                pool.submit(contextvars.copy_context().run, take_share, first)
                for first in range(1, n_threads)
            ]
            contextvars.copy_context().run(take_share, 0)
            for helper in helpers:
                helper.result()
        finally:  # after an error or an interrupt, the pool waits only for the items in hand
            is_abandoned.set()
    for index in sorted(held):
        warn_all(held[index])
    return [results[index] for index in range(len(items))]


def slices(n_rows: int, step: int) -> list[slice]:
    """Consecutive runs of `step` rows."""
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def map_blocks(work: Callable[[slice], Result], n_rows: int, width: int = 1) -> list[Result]:
    """Apply `work` to each block of rows that are `width` elements wide."""
    if n_rows * width <= SIZE:
        return [work(_EVERYTHING)]
    return map_items(work, slices(n_rows, max(1, SIZE // width)), n_rows * width)


def transform(
    work: Callable[[Array], Array], values: Array, dtype: np.dtype[np.generic] | type
) -> Array:
    """An elementwise function of `values`, with temporaries no larger than a block."""
    result = np.empty(len(values), dtype)

    def fill(block: slice) -> None:
        result[block] = work(values[block])

    map_blocks(fill, len(values))
    return result


def extremes(values: Array) -> tuple[float, float]:
    """The least and greatest value as Python numbers; both are NaN if any value is."""
    if values.size <= SIZE >> 3:
        # argmin starts up three times faster than min.
        return values.item(values.argmin()), values.item(values.argmax())
    if values.size <= SIZE:
        return values.min().item(), values.max().item()
    found = np.array(
        map_blocks(
            lambda block: (values[block].min(), values[block].max()),
            len(values),
            values.size // len(values),
        )
    )
    return found.min().item(), found.max().item()
