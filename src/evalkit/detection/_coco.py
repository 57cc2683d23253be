"""COCO's files of annotations and of results."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.messages import Advice, AmbiguousInputError, say
from .._base.typing import Array, Data, Label
from .._base.warnings import warn
from .._core.query_order import order_of_codes
from .._inputs.boxes import Boxes, areas_of, check_boxes
from .._inputs.column_names import spelling
from .._inputs.containers import as_column
from .._inputs.errors import ArgumentError, listing, numbering_rows_as
from .._inputs.labels import check_comparable, encode, positions
from ._json import RecordArrays, collector_paused
from ._json import parse_json as parse_json

if TYPE_CHECKING:
    from .._inputs.box_rows import CocoImages

NamesById = Mapping[Label, str]

_BY_ID = Advice("pass only results['annotations']", "keep only the list of their annotations")


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _stem(path: str) -> str:
    return _file_name(path).rsplit(".", 1)[0]


def _plain(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def _matched(
    own: NamesById, true: NamesById, *spellings: Callable[[str], str]
) -> dict[Label, Label]:
    """The truth's id for each name that tells one, in the first spelling in which it has any."""
    matched: dict[Label, Label] = {}
    for spell in (str, *spellings):
        if len(matched) == len(own):
            break
        ids, taken = defaultdict[str, list[Label]](list), set(matched.values())
        for true_id, name in true.items():
            if true_id not in taken:
                ids[spell(name)].append(true_id)
        n_rivals = Counter(map(spell, {name for at, name in own.items() if at not in matched}))
        for own_id, name in own.items():
            alike = [] if own_id in matched else ids.get(spell(name), [])
            if own_id in alike:
                matched[own_id] = own_id
            elif len(alike) == n_rivals[spell(name)] == 1:
                matched[own_id] = alike[0]
    return matched


def true_image_ids(used: list[Label], own: NamesById, true: NamesById) -> list[Label]:
    """The truth's id of each image that the results use."""
    matched = _matched(own, true, _file_name, _stem)
    _keep_unlisted(used, own, matched)
    if lacking := [own.get(at, at) for at in used if at not in matched]:
        raise _unmatched("images", "file_name", lacking, true)
    return [matched[at] for at in used]


def true_category_ids(
    used: list[Label], own: NamesById, true: NamesById, listed: set[Label]
) -> list[Label]:
    """The truth's id of each category that the results use, or for a further one, none `listed`."""
    matched = _matched(own, true, _plain)
    _keep_unlisted(used, own, matched)
    met = set(matched.values())
    unmet = {at: name for at, name in true.items() if at not in met}
    for at in (at for at in used if at in own and at not in matched):
        if at not in listed:  # a further class, by its name and by its id
            matched[at] = at
        elif not unmet:  # or else its name may be another word for one of those
            matched[at] = _spare(own[at], {*listed, *used, *matched.values()})
    if lacking := [own.get(at, at) for at in used if at not in matched]:
        raise _unmatched("categories", "name", lacking, unmet or true)
    return [matched[at] for at in used]


def _keep_unlisted(used: list[Label], own: NamesById, matched: dict[Label, Label]) -> None:
    """An id without a name is the truth's, if all those with one are."""
    if all(at == true_id for at, true_id in matched.items()):
        matched.update((at, at) for at in used if at not in own)


def _spare(name: str, taken: set[Label]) -> Label:
    last: Any = max(taken)
    return f"{last} ({name})" if isinstance(last, str) else last + 1


def _unmatched(what: str, key: str, lacking: list[Label], true: NamesById) -> AmbiguousInputError:
    return AmbiguousInputError(
        say(
            "The results list their own {}, which are matched by {!r}, but the truth has no one "
            "match for {}, among {}; list them in both under one name, or if the ids agree, {}.",
            what,
            key,
            listing(lacking, 3),
            listing([*true.values()], 3),
            _BY_ID,
        )
    )


def from_coco(truth: Data, results: Data) -> tuple["CocoImages", "CocoImages"]:
    """Read COCO's annotations and results, for `evaluate`, `compare` and `Accumulator`.

    Parameters
    ----------
    truth : path or dict
        The JSON with "images", "annotations" and "categories", or its parsed content. Either file
        may end in .gz, .bz2, .xz or .zip, and unpack to 250 MB, or to 100 times its size if that is
        more, but never beyond 20 GB.
    results : path or list of dict
        The JSON with an "image_id", "category_id", "bbox" and "score" for each detection, or its
        parsed content. Where it is a whole data set that lists its own "images" or "categories",
        those are matched to the truth's by "file_name" and "name", and refused if they cannot be.

    Returns
    -------
    truth, found : sequences of images
        The true boxes and the detections, to pass as `y_true` and `y_pred`. Each has every image
        that the annotations list, in the order of its attribute `image_ids`, and its `categories`
        maps each category's id to its name. Indexing by a slice or an array of positions gives some
        of the images. One position gives a dict as torchvision has it, with boxes as "xyxy".

    See Also
    --------
    evalkit.evaluate : COCO's twelve numbers for these images, with intervals and groups.
    evalkit.detection.box_average_precision : One average precision, under options of your own.
    evalkit.detection.box_average_recall : One average recall.

    Examples
    --------
    >>> import evalkit as ek
    >>> cat = {"image_id": 7, "category_id": 1, "bbox": [10, 10, 40, 40]}
    >>> annotations = {"images": [{"id": 7}], "categories": [{"id": 1}], "annotations": [cat]}
    >>> truth, found = ek.detection.from_coco(annotations, [cat | {"score": 0.9}])
    >>> truth[0]["boxes"]
    array([[10., 10., 50., 50.]])
    >>> ek.evaluate(truth, found)["box_ap"]
    1.0
    """
    with collector_paused():  # until the parsed records are freed
        return _images_of(_parsed(truth, "truth"), _parsed(results, "results"))


def _images_of(annotated: Data, detected: Data) -> tuple["CocoImages", "CocoImages"]:
    from .._inputs.box_rows import CocoImages

    if not isinstance(annotated, Mapping) or not {"images", "annotations"} <= annotated.keys():
        raise ValueError(
            "truth has no 'images' and 'annotations'; pass the file of annotations first, and then "
            "the results."
        )
    listed = detected if isinstance(detected, Mapping) else {"annotations": detected}
    images = _Records(annotated["images"], "truth", "image")
    if not images.records:
        raise ValueError("truth lists no images; a metric needs at least one.")
    image_ids = encode(images.labels("id"), "The image ids").classes
    categories = _Records(annotated.get("categories", []), "truth", "category")
    ids = categories.labels("id").tolist()
    names = {own: str(own) for own in ids} | dict(categories.names("name"))

    annotations = _Records(annotated["annotations"], "truth", "annotation")
    true = _boxes_of(_of_listed_categories(annotations, ids), image_ids, is_truth=True)
    detections = _Records(listed.get("annotations"), "results", "detection")
    if listed.get("images"):
        own = _Records(listed["images"], "results", "image")
        detections.translate("image_id", own, images, "file_name", true_image_ids)
    if listed.get("categories"):
        own = _Records(listed["categories"], "results", "category")
        match = partial(true_category_ids, listed=set(ids))
        detections.translate("category_id", own, categories, "name", match)
    detections.respell("image_id", image_ids)
    detections.respell("category_id", ids)
    found = _boxes_of(detections, image_ids, is_truth=False)
    return (
        CocoImages(true._replace(categories=sorted(names) or None), image_ids, names, True),
        CocoImages(found, image_ids, names, False),
    )


def _parsed(source: Data, name: str) -> Data:
    if not isinstance(source, (str, os.PathLike)):
        return getattr(source, "dataset", source)  # where pycocotools' objects keep it
    from pathlib import Path

    from .._inputs.packing import DOCUMENTS, UnpackingBudget, is_packed, open_packed

    path, title = Path(source), f"{name} ({os.fspath(source)})"
    if not is_packed(path.name):
        return parse_json(path.read_bytes(), title)
    UnpackingBudget(title, path.stat().st_size, DOCUMENTS).admit(path, path.name, title)
    with open_packed(path, path.name, title) as (_, stream):
        return parse_json(stream.read(), title)


class _Records:
    """A list of dicts in one argument, read a key at a time."""

    def __init__(self, records: Data, name: str, noun: str) -> None:
        self._columns: dict[str, Array] = {}  # of the keys that have been read
        if isinstance(records, RecordArrays):
            self._columns |= records.arrays
        elif not isinstance(records, (list, tuple)):
            raise ArgumentError(
                f"{name} has no list with a dict for each {noun}; save it in COCO's format."
            )
        elif not all(issubclass(kind, Mapping) for kind in set(map(type, records))):
            number = next(at for at, own in enumerate(records) if not isinstance(own, Mapping))
            raise ArgumentError(
                f"{name} has {records[number]!r:.40} as {noun} {number}; make each one a dict."
            )
        self.records: Sequence[Mapping[str, Data]] = records
        self.name, self._noun = name, noun

    def fault(self, number: int, problem: str, remedy: str) -> ValueError:
        """The error for one record, which names its image."""
        image = self.records[number].get("image_id")
        where = "" if image is None else f", of image {image!r}"
        return ValueError(f"{self.name} has {problem} in {self._noun} {number}{where}; {remedy}.")

    def values(self, key: str) -> list[Data]:
        """The values of a key that every record must have."""
        try:
            return list(map(itemgetter(key), self.records))
        except KeyError:
            number = next(at for at, own in enumerate(self.records) if key not in own)
            is_mask = key == "bbox" and "segmentation" in self.records[number]
            remedy = "only boxes are scored, and no masks" if is_mask else "add it"
            raise self.fault(number, f"no {key!r}", remedy) from None

    def labels(self, key: str) -> Array:
        """Ids, which are whole numbers or text."""
        if key in self._columns:
            return self._columns[key]
        if not (values := self.values(key)):
            return np.zeros(0, np.int64)
        name = f"The {key!r} of the {self._noun}s in {self.name}"
        column = as_column(values, name)
        with numbering_rows_as(np.arange(len(column)), self._noun):
            encode(column, name)
        self._columns[key] = column
        return column

    def names(self, key: str) -> NamesById:
        """By id, the name of each record that has one."""
        named = zip(self.labels("id").tolist(), self.records)
        return {at: str(own[key]) for at, own in named if own.get(key) not in (None, "")}

    def translate(
        self,
        key: str,
        own: "_Records",
        true: "_Records",
        name_key: str,
        match: Callable[[list[Label], NamesById, NamesById], list[Label]],
    ) -> None:
        """From here on, give the ids in `true` for those in `own`, if both lists have names."""
        own_names, true_names = own.names(name_key), true.names(name_key)
        if self.records and own_names and true_names and own_names != true_names:
            used, codes = encode(self.labels(key), key)
            self._columns[key] = as_column(match(used, own_names, true_names), key)[codes]

    def respell(self, key: str, true_ids: list[Label]) -> None:
        """From here on, give 7 for "7" where the truth's ids are numbers, and the reverse."""
        if not (self.records and true_ids):
            return
        if isinstance(self.labels(key)[0], str) != isinstance(true_ids[0], str):
            used, codes = encode(self.labels(key), key)
            known = {spelling(own): own for own in true_ids}
            if all(spelling(own) in known for own in used):
                respelled = [known[spelling(own)] for own in used]
                self._columns[key] = as_column(respelled, key)[codes]

    def numbers(self, key: str, values: list[Data] | None = None, width: int = 0) -> Array:
        """The values of a key as floats: one in each record, or a list of `width`."""
        if key in self._columns:
            return self._columns[key]
        values = self.values(key) if values is None else values
        with suppress(TypeError, ValueError, OverflowError):
            if not width:
                return np.fromiter(values, np.float64, len(values))
            if set(map(len, values)) <= {width} and str not in set(map(type, values)):
                return np.fromiter(chain.from_iterable(values), np.float64).reshape(-1, width)
        number = next(at for at, own in enumerate(values) if not _are_numbers(own, width))
        remedy = f"make it {width} numbers" if width else "make it a number"
        raise self.fault(number, f"the {key} {values[number]!r:.60}", remedy)

    def flags(self, key: str) -> Array:
        """Mark the records in which a key is set. One that is absent or null is not."""
        values = self.numbers(key, [record.get(key) or 0 for record in self.records])
        if (is_bad := ~np.isfinite(values)).any():
            number = int(is_bad.argmax())
            raise self.fault(number, f"the {key} {values[number]}", "make it 0 or 1")
        is_set: Array = values != 0
        return is_set


def _are_numbers(value: Data, width: int) -> bool:
    try:
        return np.array(value, np.float64).shape == ((width,) if width else ())
    except (TypeError, ValueError, OverflowError):
        return False


def _of_listed_categories(annotations: _Records, ids: list[Label]) -> _Records:
    labels, listed = annotations.labels("category_id").tolist(), set(ids)
    check_comparable(labels[:1], ids, ("An annotation's category_id", "the categories"))
    if not listed or listed >= set(labels):
        return annotations
    kept = [record for record, label in zip(annotations.records, labels) if label in listed]
    warn(
        f"Left out: {len(labels) - len(kept):,} of the annotations, whose categories "
        f"({listing(sorted(set(labels) - listed))}) the truth does not list; add them to its "
        "'categories'."
    )
    return _Records(kept, annotations.name, "annotation")


def _boxes_of(records: _Records, image_ids: list[Label], *, is_truth: bool) -> Boxes:
    image = np.zeros(0, np.intp)
    if records.records:
        coded = encode(records.labels("image_id"), "image_id")
        image = np.array(positions(coded.classes, image_ids))[coded.codes]
    if (is_unknown := image < 0).any():
        remedy = f"the truth lists {listing(image_ids, 3)}, so pass files of the same images"
        raise records.fault(int(is_unknown.argmax()), "an unknown image", remedy)
    xywh = records.numbers("bbox", width=4)
    areas, scores = areas_of(xywh), np.zeros(len(xywh))
    is_crowd = is_flagged = np.zeros(len(xywh), bool)
    if is_truth:
        given = [own.get("area", area) for own, area in zip(records.records, areas.tolist())]
        areas = records.numbers("area", given)
        is_crowd, is_flagged = records.flags("iscrowd"), records.flags("ignore")
    else:
        scores = records.numbers("score")
    order = slice(None) if (image[1:] >= image[:-1]).all() else order_of_codes(image)
    columns = xywh, records.labels("category_id"), scores, areas, is_crowd, is_flagged
    lengths = np.bincount(image, minlength=len(image_ids))
    boxes = Boxes._make([lengths, *(column[order] for column in columns), "xywh", None, True])
    return check_boxes(boxes, records.name, image_ids, is_truth=is_truth)
