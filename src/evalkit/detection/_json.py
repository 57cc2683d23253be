"""The content of a COCO file, by the quickest reader that is installed and takes it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from .._base.typing import Array, Data


class RecordArrays:
    """A list of records that all have the same keys, as an array for each key."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def __getitem__(self, number: int) -> dict[str, Data]:
        return {key: column[number].tolist() for key, column in self.arrays.items()}


@contextmanager
def collector_paused() -> Iterator[None]:
    """JSON has no cycles, and the search for them among its objects takes as long as parsing."""
    if was_enabled := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@collector_paused()
def parse_json(text: bytes, title: str) -> Data:
    """What `from_coco` reads of a file's content. `title` is what an error calls the file."""
    import json

    try:
        from ._typed_json import decoded
    except ImportError:
        pass
    else:
        if (content := decoded(text)) is not None:
            return content
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{title} is not one whole JSON document ({error}); write it again with json.dump."
        ) from None
