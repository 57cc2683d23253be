"""COCO's JSON read by msgspec, which makes an object only of what is scored."""

import re
import struct
from contextlib import suppress
from functools import reduce
from operator import iadd
from typing import Any, Required, TypedDict

import msgspec
import numpy as np

from .._base.typing import Array, Data
from ._json import RecordArrays

_PIECE = 1 << 16  # bytes, whose objects stay in cache
_BETWEEN_RECORDS = re.compile(rb"\}\s*(,)\s*\{")
_REJECTIONS = ValueError, RecursionError, msgspec.DecodeError


class _Detection(msgspec.Struct, gc=False):
    image_id: int
    category_id: int
    bbox: tuple[float, float, float, float]
    score: float


class _Annotation(TypedDict, total=False):
    """The keys that `from_coco` reads. Of a record without a box it reads others too."""

    image_id: Any
    category_id: Any
    bbox: Required[Any]
    score: Any
    area: Any
    iscrowd: Any
    ignore: Any


class _DataSet(TypedDict, total=False):
    images: Any
    categories: Any
    annotations: list[_Annotation]


_DETECTIONS = msgspec.json.Decoder(list[_Detection])
_DOCUMENT = msgspec.json.Decoder(_DataSet | list[_Annotation])


def decoded(text: bytes) -> Data:
    """The content, or None for a text that is left to the standard library to read or refuse."""
    with suppress(*_REJECTIONS):
        if not text.isascii():
            text.decode()  # msgspec does not check the text that it skips
        with suppress(*_REJECTIONS, struct.error):
            return _detections(text)
        return _DOCUMENT.decode(text)
    return None


def _detections(text: bytes) -> RecordArrays:
    """A piece at a time. One that is cut within a record or a string is no JSON, and so fails."""
    pieces, start, view = [], 0, memoryview(text)
    while start < len(text):
        cut = _BETWEEN_RECORDS.search(text, start + _PIECE)
        stop = cut.start(1) if cut else len(text)
        piece = b"".join([b"[" if start else b"", view[start:stop], b"]" if cut else b""])
        pieces.append(_packed(_DETECTIONS.decode(piece)))
        start = stop + 1
    image, category, bbox, score = map(np.concatenate, zip(*pieces))
    return RecordArrays(
        {"image_id": image, "category_id": category, "bbox": bbox.reshape(-1, 4), "score": score}
    )


def _packed(records: list[_Detection]) -> list[Array]:
    columns: list[tuple[str, list[Any]]] = [
        ("q", [own.image_id for own in records]),
        ("q", [own.category_id for own in records]),
        ("d", reduce(iadd, [own.bbox for own in records], [])),
        ("d", [own.score for own in records]),
    ]
    # struct converts a list faster than numpy does.
    return [np.frombuffer(struct.pack(f"{len(c)}{code}", *c), f"={code}") for code, c in columns]
