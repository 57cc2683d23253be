"""Masks and boxes: the jobs that run.py times, and a simulation of how often intervals cover.

python benchmarks/images.py [--trials N] [--workers N]
"""

import argparse
import contextlib
import functools
import importlib
import io
import json
import os
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import evalkit as ek

import harness

VOID = 255
PEERS = {"pycocotools": "pycocotools", "ultrafast-pycocotools": "ultrafast_pycocotools"}


def class_shares(n_classes, tail):
    """The k-th commonest class has a share in proportion to 1 / k ** tail."""
    shares = np.arange(1, n_classes + 1) ** -float(tail)
    return shares / shares.sum()


def coco_files(n_images, n_classes=80, tail=1, found_per_image=100, seed=0):
    """About seven objects an image. Some images are hard, and most detections are poor guesses."""
    rng, shares = np.random.default_rng(seed), class_shares(n_classes, tail)

    def random_boxes(n):
        size = np.exp(rng.normal(4, 0.9, (n, 1)) + rng.normal(0, 0.3, (n, 2))).clip(4, 460)
        return np.hstack([rng.random((n, 2)) * ([640, 480] - size), size])

    image = np.arange(n_images).repeat(1 + rng.negative_binomial(1, 0.14, n_images))
    boxes, labels = random_boxes(len(image)), rng.choice(n_classes, len(image), p=shares)
    # An image's objects tend to be of its first one's class.
    labels = np.where(rng.random(len(image)) < 0.5, labels[image.searchsorted(image)], labels)

    near = np.arange(len(image)).repeat(rng.poisson(3, len(image)))
    near = near[np.arange(len(near)) - image[near].searchsorted(image[near]) < found_per_image]
    error = rng.lognormal(-2.4, 0.3, n_images)[image[near]] * rng.lognormal(0, 0.6, len(near))
    moves = rng.normal(size=(len(near), 4)) * error[:, None] * np.tile(boxes[near, 2:], 2)
    others = np.arange(n_images).repeat(found_per_image - np.bincount(image[near], None, n_images))
    guessed = rng.choice(n_classes, len(others), p=shares)
    scores = np.append(np.exp(-5 * error) * rng.beta(5, 2, len(near)), rng.beta(1, 9, len(others)))

    def records(images, boxes, labels, **more):
        columns = {"image_id": images, "category_id": labels + 1, "bbox": boxes.round(2), **more}
        return [dict(zip(columns, row)) for row in zip(*(own.tolist() for own in columns.values()))]

    annotations = records(
        image,
        boxes,
        labels,
        id=np.arange(len(image)) + 1,
        area=0.6 * boxes[:, 2] * boxes[:, 3],
        iscrowd=(rng.random(len(image)) < 0.01).astype(int),
    )
    results = records(
        np.append(image[near], others),
        np.vstack([abs(boxes[near] + moves), random_boxes(len(others))]),
        np.append(labels[near], guessed),
        score=scores.round(5),
    )
    truth = {
        "info": {},
        "images": [{"id": at, "width": 640, "height": 480} for at in range(n_images)],
        "categories": [{"id": at + 1, "name": str(at)} for at in range(n_classes)],
        "annotations": annotations,
    }
    return truth, sorted(results, key=lambda result: result["image_id"])


@functools.cache
def saved_files(n_images):
    """The folder lasts as long as the cache holds it."""
    folder = tempfile.TemporaryDirectory()
    paths = [str(Path(folder.name, name)) for name in ("truth.json", "results.json")]
    for path, content in zip(paths, coco_files(n_images)):
        Path(path).write_text(json.dumps(content))
    return paths, folder


def peer_reads(package, paths):
    with contextlib.redirect_stdout(io.StringIO()):
        truth = importlib.import_module(f"{package}.coco").COCO(paths[0])
        return truth, truth.loadRes(paths[1])


def peer_evaluates(package, data):
    with contextlib.redirect_stdout(io.StringIO()):
        found = importlib.import_module(f"{package}.cocoeval").COCOeval(*data, "bbox")
        found.evaluate()
        found.accumulate()
        found.summarize()
    return list(found.stats)


def twelve_numbers(n_images):
    paths, _ = saved_files(n_images)
    data = ek.detection.from_coco(*paths)
    return lambda: list(ek.evaluate(*data).values()), {
        name: partial(peer_evaluates, package, peer_reads(package, paths))
        for name, package in PEERS.items()
    }


def box_interval(n_images):
    data = ek.detection.from_coco(*saved_files(n_images)[0])

    def ours():
        with warnings.catch_warnings(action="ignore"):  # a tenth of the images have rare classes
            return ek.evaluate(*data, "box_ap", ci=0.95)

    return ours, {}


def patchy_masks(rng, n_images, shares, shape, patch):
    """Each image has a few classes in patches. The prediction errs in smaller ones."""
    n_classes = len(shares)
    palettes = rng.choice(n_classes, (n_images, 6), p=shares).astype(np.uint8)
    rows = np.arange(n_images)[:, None, None]
    true = palettes[rows, rng.geometric(0.35, (n_images, *shape)).clip(max=6) - 1]
    true = true.repeat(2, 1).repeat(2, 2)
    is_wrong = rng.random(true.shape) < rng.beta(2, 8, (n_images, 1, 1))
    predicted = np.where(is_wrong, rng.choice(n_classes, true.shape, p=shares), true)
    true[rng.random(true.shape) < 0.05] = VOID
    return [side.astype(np.uint8).repeat(patch, 1).repeat(patch, 2) for side in (true, predicted)]


def mean_iou(n_images, is_noise=False, n_classes=19):
    rng = np.random.default_rng(0)
    true, predicted = patchy_masks(rng, n_images, class_shares(n_classes, 0), (16, 32), 32)
    if is_noise:
        predicted = rng.integers(n_classes, size=true.shape, dtype=np.uint8)

    def with_bincount():
        table = np.zeros(n_classes**2, np.int64)
        for own, theirs in zip(true, predicted):
            is_kept = own != VOID
            cells = n_classes * own[is_kept].astype(np.int64) + theirs[is_kept]
            table += np.bincount(cells, minlength=n_classes**2)
        table = table.reshape(n_classes, n_classes)
        unions = table.sum(0) + table.sum(1) - table.diagonal()
        return np.mean(table.diagonal()[unions > 0] / unions[unions > 0])

    peers = {"a loop of `np.bincount`": with_bincount}
    return lambda: ek.iou_score(true, predicted, ignore_label=VOID), peers


@functools.lru_cache(maxsize=1)
def population(metric, n_classes, tail):
    """40,000 images, the options that read them, and their value."""
    if metric == "box_ap":
        data, options = ek.detection.from_coco(*coco_files(40_000, n_classes, tail, 25)), {}
    else:
        shares = class_shares(n_classes, tail)
        data = patchy_masks(np.random.default_rng(0), 40_000, shares, (8, 8), 1)
        options = {"ignore_label": VOID}
    return data, options, ek.evaluate(*data, metric, **options)[metric]


def trial(metric, n_classes, tail, number):
    """On 200 images: whether the interval covers, the error, and whether it warns or refuses."""
    data, options, truth = population(metric, n_classes, tail)
    images = np.random.default_rng(number).choice(len(data[0]), 200, replace=False)
    with warnings.catch_warnings(record=True, action="always") as caught:
        report = ek.evaluate(*(side[images] for side in data), metric, ci=0.95, **options)
    found, is_warned = report[metric], any("Too few" in str(own.message) for own in caught)
    return found.low <= truth <= found.high, found - truth, is_warned, found.method == "refused"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--workers", type=int, help="processes; by default one for each core")
    arguments = parser.parse_args()
    trials = range(arguments.trials)
    os.environ["EVALKIT_NUM_THREADS"] = "1"
    harness.print_header("Metric", "Classes", "Covers", "Mean error", "Warns", "Refused")
    with ProcessPoolExecutor(arguments.workers) as pool:
        for metric in ("box_ap", "iou"):
            for n_classes, tail in ((1, 0), (5, 0), (20, 0), (20, 1), (80, 0), (80, 1)):
                n_classes = max(n_classes, 2) if metric == "iou" else n_classes
                found = [*pool.map(partial(trial, metric, n_classes, tail), trials, chunksize=10)]
                _, error, warns, refused = np.mean(found, 0)
                given = [covers for covers, *_, is_refused in found if not is_refused]
                classes = f"{n_classes}{', long-tailed' if tail else ''}"
                cells = f"{100 * np.mean(given):.1f}" if given else "", f"{error:+.4f}"
                cells += f"{100 * warns:.0f}", f"{100 * refused:.0f}"
                harness.print_row(metric, classes, *cells)


if __name__ == "__main__":
    main()
