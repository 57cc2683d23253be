"""A dict of boxes for each image, as torchvision has them, or the images of a COCO file."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args, overload

import numpy as np

from .._base.pickling import Pickled, keep_former_names
from .._base.typing import Array, BoxFormat, Data, Label
from .boxes import Boxes, ImageBoxes, areas_of, as_xywh, as_xyxy, check_boxes
from .containers import as_array, to_numpy
from .errors import ArgumentError, listing, numbering_rows_as
from .labels import encode
from .masks import concatenated
from .numbers import checked_range, to_numeric
from .ragged import owners
from .weights import check_length


class CocoImage(Pickled, dict[str, Any]):
    """One image of a file. Its boxes are corners, whatever `box_format` says of other rows."""

    _kind = "image"

    def _to_stored(self) -> dict[str, Any]:
        return dict(self)

    @classmethod
    def _from_stored(cls, state: dict[str, Any]) -> "CocoImage":
        return cls(state)


class CocoImages(Pickled, Sequence[CocoImage]):
    """The truth or the detections of a file, by image in the order of `image_ids`.

    `categories` maps each id to its name.
    """

    _kind = "list of images"

    def __init__(
        self, boxes: Boxes, image_ids: list[Label], categories: dict[Label, str], is_truth: bool
    ) -> None:
        self._boxes = boxes._replace(is_from_file=True)
        self._ends, self._is_truth = boxes.lengths.cumsum(), is_truth
        self.image_ids, self.categories = image_ids, categories

    def __len__(self) -> int:
        return len(self.image_ids)

    @overload
    def __getitem__(self, which: int) -> CocoImage: ...
    @overload
    def __getitem__(self, which: slice | Array | list[int]) -> "CocoImages": ...
    def __getitem__(self, which: int | slice | Array | list[int]) -> "CocoImage | CocoImages":
        if isinstance(which, (int, np.integer)):
            return self._image(which)
        images = np.arange(len(self))[which]
        ids = [self.image_ids[at] for at in images.tolist()]
        return CocoImages(self._boxes.of_images(images), ids, self.categories, self._is_truth)

    def __iter__(self) -> Iterator[CocoImage]:
        return map(self._image, range(len(self)))

    def _image(self, at: int) -> CocoImage:
        boxes, image_id = self._boxes, self.image_ids[at]
        own = np.arange(self._ends[at] - boxes.lengths[at], self._ends[at])
        image = CocoImage(
            boxes=as_xyxy(boxes.xywh[own]), labels=boxes.labels[own], image_id=image_id
        )
        if self._is_truth:
            image.update(iscrowd=boxes.is_crowd[own], area=boxes.areas[own])
        else:
            image.update(scores=boxes.scores[own])
        return image

    def __repr__(self) -> str:
        kind = "true boxes" if self._is_truth else "detections"
        return f"<{len(self._boxes.xywh):,} {kind} in {len(self):,} images>"

    def _to_stored(self) -> dict[str, Any]:
        state: dict[str, Any] = {"image_ids": self.image_ids, "categories": self.categories}
        return state | {"boxes": self._boxes._asdict(), "is_truth": self._is_truth}

    @classmethod
    def _from_stored(cls, state: dict[str, Any]) -> "CocoImages":
        boxes = Boxes(**state["boxes"])
        return cls(boxes, state["image_ids"], state["categories"], state["is_truth"])


def holds_boxes(data: Data) -> bool:
    """Whether its rows are images with boxes."""
    if not isinstance(data, (list, tuple)):
        return isinstance(data, CocoImages)
    first = data[0] if data and isinstance(data[0], Mapping) else {}
    # A query's dict of grades may have an item "boxes" too, but its grade has no length.
    return "labels" in first and hasattr(first.get("boxes"), "__len__")


def as_scenes(y_true: Data, y_pred: Data, box_format: BoxFormat) -> ImageBoxes:
    """Check and copy the boxes of both sides."""
    true, found = _as_images(y_true, "y_true"), _as_images(y_pred, "y_pred")
    check_length("y_true", len(true), "y_pred", len(found))
    for image, (own, theirs) in enumerate(zip(_ids_of(true), _ids_of(found))):
        if own != theirs and own is not None and theirs is not None:
            raise ValueError(
                f"Image {image} has the image_id {own!r} in y_true but {theirs!r} in y_pred; pass "
                "the same images in the same order."
            )
    return ImageBoxes(
        _boxes_of(true, "y_true", box_format, is_truth=True),
        _boxes_of(found, "y_pred", box_format, is_truth=False),
    )


def _as_images(data: Data, name: str) -> Sequence[Mapping[str, Data]]:
    if isinstance(data, (Mapping, str)) or not hasattr(data, "__len__"):
        raise ArgumentError(
            f"{name} is of type {type(data).__name__}; pass a list with a dict of boxes for each "
            "image, or read COCO's files with detection.from_coco."
        )
    if not len(data):
        raise ValueError(f"{name} is empty; a metric needs at least one image.")
    if isinstance(data, CocoImages):
        return data
    images = list(data if isinstance(data, (list, tuple)) else to_numpy(data, name))
    for number, image in enumerate(images):
        if not isinstance(image, Mapping):
            raise ArgumentError(
                f"{name} has {image!r:.40} for image {number}; give each image a dict with 'boxes' "
                "and 'labels', which may be empty."
            )
    return images


def _ids_of(images: Sequence[Mapping[str, Data]]) -> Sequence[Label | None]:
    if isinstance(images, CocoImages):
        return images.image_ids
    return [_as_id(image.get("image_id")) for image in images]


def _as_id(given: Data) -> Label | None:
    """A number or text, perhaps as the only entry of a tensor."""
    own = given.item() if math.prod(getattr(given, "shape", [0])) == 1 else given
    return own if isinstance(own, (int, str)) else None


def _boxes_of(
    images: Sequence[Mapping[str, Data]], name: str, box_format: BoxFormat, *, is_truth: bool
) -> Boxes:
    if isinstance(images, CocoImages):
        if images._is_truth != is_truth:
            raise ValueError(
                f"{name} is the wrong one of from_coco's two results; pass the truth first, and "
                "then the detections."
            )
        return images._boxes
    corners = [_field(image, "boxes", name, number) for number, image in enumerate(images)]
    for number, own in enumerate(corners):
        if own.size and own.shape[1:] != (4,):
            raise ValueError(
                f"{name} has boxes of shape {own.shape} in image {number}; pass four numbers for "
                "each box, as shape (n, 4)."
            )
    lengths = np.array([own.size // 4 for own in corners])

    def column(key: str, default: Array | None = None, *, is_numeric: bool = True) -> Array:
        """The entries of all the images, of which only those with a `default` may be absent."""
        if default is not None and not any(key in image for image in images):
            return default
        parts = []
        for number, (image, length, end) in enumerate(
            zip(images, lengths.tolist(), lengths.cumsum().tolist())
        ):
            if key not in image and (default is not None or not length):
                parts += [] if default is None else [default[end - length : end]]
                continue
            own = _field(image, key, name, number)
            if own.size != length:
                raise ValueError(
                    f"{name} has {length:,} boxes but {own.size:,} {key} in image {number}; give "
                    "one for each box."
                )
            parts.append(own.ravel())
        values = _joined(parts)
        return to_numeric(values, f"{name}[{key!r}]") if is_numeric else values

    with numbering_rows_as(owners(lengths), "image"):
        coordinates = _joined([own.reshape(-1, 4) for own in corners]).reshape(-1, 4)
        xywh = to_numeric(coordinates, f"{name}['boxes']").astype(np.float64, copy=False)
        formats = np.array([_format_of(image, box_format) for image in images])
        for own_format in get_args(BoxFormat):
            if (is_own := formats == own_format).all():
                xywh, box_format = as_xywh(xywh, own_format), own_format
            elif is_own.any():
                xywh[is_own.repeat(lengths)] = as_xywh(xywh[is_own.repeat(lengths)], own_format)
        labels, areas = column("labels", is_numeric=False), areas_of(xywh)
        scores, is_crowd = np.zeros(len(xywh)), np.zeros(len(xywh), bool)
        is_flagged = is_crowd
        if is_truth:
            areas = column("area", areas).astype(np.float64)
            flags = {key: column(key, is_crowd) for key in ("iscrowd", "ignore")}
            for key, own in flags.items() if len(xywh) else ():
                checked_range(own, f"{name}[{key!r}]")
            is_crowd, is_flagged = (own != 0 for own in flags.values())
        else:
            scores = column("scores").astype(np.float64)
        if len(labels):
            encode(labels, f"{name}['labels']")
    boxes = Boxes(lengths, xywh, labels, scores, areas, is_crowd, is_flagged, box_format)
    if all(isinstance(image, CocoImage) for image in images):
        boxes = boxes._replace(is_from_file=True)
    return check_boxes(boxes, name, range(len(images)), is_truth=is_truth)


def _joined(parts: list[Array]) -> Array:
    """The parts end to end, without the empty ones, which must not decide the dtype."""
    return concatenated([part for part in parts if part.size] or [np.zeros(0, np.int64)])


def _field(image: Mapping[str, Data], key: str, name: str, number: int) -> Array:
    if key not in image:
        hint = " The truth comes first, and then the detections." if key == "scores" else ""
        raise ValueError(
            f"{name} has no {key!r} in image {number}, only "
            f"{listing(list(image)) or 'an empty dict'}; add them.{hint}"
        )
    if type(values := image[key]) is np.ndarray:
        return values
    where = f"{name}[{number}][{key!r}]"
    if isinstance(values, (list, tuple)):
        return as_array(values, where) if values else np.zeros(0)
    return to_numpy(values, where)


def _format_of(image: Mapping[str, Data], declared: BoxFormat) -> str:
    """The declared format, unless the boxes know their own, as torchvision's do."""
    if isinstance(image, CocoImage):
        return "xyxy"
    own = getattr(getattr(image["boxes"], "format", None), "name", "").lower()
    return own if own in get_args(BoxFormat) else declared


keep_former_names(globals())
