"""Random images with boxes, and what pycocotools makes of them."""

import contextlib
import copy
import io

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

TWELVE = [
    *(f"box_ap{end}" for end in ("", "50", "75", "_small", "_medium", "_large")),
    *(f"box_ar{end}" for end in ("1", "10", "100", "_small", "_medium", "_large")),
]


def random_files(seed, n_images=6, n_classes=3, most_found=12):
    """Boxes on a coarse grid and scores of one digit, so that both IoUs and scores tie."""
    rng = np.random.default_rng(seed)
    ids, annotations, results = (rng.permutation(n_images) * 3).tolist(), [], []

    def record(image, box, label):
        return {"image_id": image, "category_id": int(label), "bbox": [float(x) for x in box]}

    def random_box():
        return np.append(rng.integers(0, 4, 2) * 16, rng.choice([16, 24, 32, 64, 96, 128], 2))

    for image in ids:
        true = [(random_box(), rng.integers(n_classes)) for _ in range(rng.choice([0, 1, 4, 8]))]
        for box, label in true:
            area = float(box[2] * box[3] * rng.choice([1, 0.6]))
            others = {"id": len(annotations) + 1, "area": area, "iscrowd": int(rng.random() < 0.15)}
            annotations.append(record(image, box, label) | others)
        for _ in range(rng.choice([0, 3, most_found])):
            box, label = random_box(), rng.integers(n_classes)
            if true and rng.random() < 0.7:
                box, label = true[rng.integers(len(true))]
                box = box + rng.choice([0, 0, 0, 4, 8], 4)
            results.append(record(image, box, label) | {"score": int(rng.integers(10)) / 10})
    categories = [{"id": label, "name": f"kind {label}"} for label in range(n_classes)]
    truth = {
        "images": [{"id": i} for i in ids],
        "categories": categories,
        "annotations": annotations,
    }
    return truth, [results[at] for at in rng.permutation(len(results))]


def pycocotools_on(truth, results, **params):
    with contextlib.redirect_stdout(io.StringIO()):
        annotated = COCO()
        annotated.dataset = copy.deepcopy(truth) | {"info": {}}
        annotated.createIndex()
        found = COCOeval(annotated, annotated.loadRes(copy.deepcopy(results)), "bbox")
        vars(found.params).update(params)
        found.evaluate()
        found.accumulate()
        if not params:
            found.summarize()
    return found


def mean_of_defined(values):
    return values[values > -1].mean() if (values > -1).any() else np.nan


def twelve_of_pycocotools(truth, results):
    stats = pycocotools_on(truth, results).stats
    return np.where(stats < 0, np.nan, stats)
