"""Measure the jobs that people run every day, on the sizes and types that they have.

python benchmarks/everyday.py                  each job beside its peers; needs Linux or macOS
python benchmarks/everyday.py --only MAP       the jobs whose name holds that text
python benchmarks/everyday.py --against DIR    also beside the evalkit of another checkout
python benchmarks/everyday.py --no-growth      without the run at ten times the size
"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import scors
import torch
import torchmetrics
from scipy import special
from sklearn import calibration, metrics
from utilsforecast import losses

import evalkit as ek

import competition
import files
import harness
import images
import jobs
import samples
from jobs import Job

LOOP_OVER_FILES = """
import duckdb, sys
rows = duckdb.sql('''select bought, prediction from read_csv($1, all_varchar=true)
    join read_csv($2, all_varchar=true) using (customer)''', params=sys.argv[1:]).fetchall()
total = 0.0
for bought, prediction in rows:
    unfound = set(bought.split())
    possible, hits = min(len(unfound), 12), 0
    for rank, item in enumerate(prediction.split()[:12], 1):
        if item in unfound:
            unfound.remove(item)
            hits += 1
            total += hits / rank / possible
print(total / len(rows))
"""
WITH_POLARS = """
import functools, sys
import polars as pl, polars_ds
table = functools.reduce(lambda a, b: a.join(b, on="id"), map(pl.read_csv, sys.argv[1:]))
print(table.select(polars_ds.query_roc_auc("y", "p")).item())
"""


class Command(NamedTuple):
    """`evalkit score` as a process of its own."""

    arguments: list

    def run(self):
        return files.run("-m", "evalkit", "score", *self.arguments, "--json")

    def __call__(self):
        (found,) = self.run()[0]["metrics"].values()
        return found["value"]


def script(code, paths):
    return lambda: files.run("-c", code, *paths)[0]


@functools.cache
def folder():
    return tempfile.TemporaryDirectory()


def saved(*tables):
    paths = [Path(folder().name, f"{at}.csv") for at in range(len(tables))]
    for table, path in zip(tables, paths):
        table.write_csv(path)
    return paths


def shopping(n):
    """Each customer's purchases and recommendations, as cells of ten-digit ids."""
    actual, predicted = samples.recommendations(n)
    names = np.array([f"0{108775015 + 7919 * at}" for at in range(actual.shape[1])], object)
    return [[" ".join(names[row]) for row in rows] for rows in (actual.tolil().rows, predicted)]


def map_of_strings(n):
    """Split from text, so that equal ids are distinct objects, as they are after reading a file."""
    lists = [[cell.split() for cell in cells] for cells in shopping(n)]
    return partial(ek.map_at_k, *lists, 12), {"a Python loop": partial(jobs.looped_map, *lists, 12)}


def map_of_uneven_strings(n):
    """Ids of 5 to 9 characters."""
    actual, predicted = samples.recommendations(n)
    lists = [
        [[f"sku-{i}" for i in row] for row in rows]
        for rows in (actual.tolil().rows, predicted.tolist())
    ]
    return partial(ek.map_at_k, *lists, 12), {"a Python loop": partial(jobs.looped_map, *lists, 12)}


def map_in_the_shell(n):
    bought, prediction = shopping(n)
    customer = pl.Series(np.arange(n)).hash().cast(str)
    submission = pl.DataFrame({"customer": customer, "prediction": prediction})
    solution = pl.DataFrame({"customer": customer, "bought": bought})
    paths = saved(solution, submission.sample(fraction=1, shuffle=True, seed=0))
    ours = Command([*paths, "--id", "customer", "--metrics", "map@12"])
    return ours, {"DuckDB and a loop": script(LOOP_OVER_FILES, paths)}


def auc_of_files(n, *, is_split):
    y, _, p, _ = samples.binary(n)
    table = pl.DataFrame({"id": np.arange(n), "y": y, "p": p})
    if is_split:
        table = table.with_columns(id=pl.format("row_{}", "id"))
        paths = saved(table["id", "y"], table["id", "p"].sample(fraction=1, shuffle=True, seed=0))
    else:
        paths = saved(table)
    options = ["--id", "id"] * is_split + ["--truth", "y", "--pred", "p", "--metrics", "auc"]
    return Command([*paths, *options]), {"polars-ds": script(WITH_POLARS, paths)}


def map_from_tables(n):
    """Twenty scored items a user, in shuffled rows. A tenth are relevant, and some others."""
    rng = np.random.default_rng(0)
    user = np.arange(n) // 20
    item = (rng.integers(100_000, size=n // 20)[user] + np.arange(n) % 20 * 4999) % 100_000
    is_relevant = rng.random(n) < 0.1
    scored = pl.DataFrame({"user": user, "item": item, "score": rng.normal(is_relevant)})
    missed = pl.DataFrame({"user": user[::40], "item": 100_000 + item[::40]})
    truth = pl.concat([scored.filter(is_relevant)["user", "item"], missed])
    scored = scored.sample(fraction=1, shuffle=True, seed=0)

    def ours():
        return ek.map_at_k(*ek.from_table(truth, scored, query="user", item="item", score="score"))

    def theirs():
        rank = pl.col("score").rank("ordinal", descending=True).over("user")
        top = scored.with_columns(rank=rank).filter(pl.col("rank") <= 12)
        precision = pl.col("rank").rank("ordinal") / pl.col("rank")
        sums = top.join(truth, on=["user", "item"]).group_by("user").agg(total=precision.sum())
        both = truth.group_by("user").len().join(sums, on="user", how="left").fill_null(0)
        return both.select((pl.col("total") / pl.col("len").clip(0, 12)).mean()).item()

    return ours, {"polars": theirs}


def multilabel_f1(n, dtype):
    rng = np.random.default_rng(0)
    true = (rng.random((n, 200), np.float32) < 0.05).astype(dtype)
    predicted = true ^ (rng.random(true.shape, np.float32) < 0.02)

    def theirs():
        return np.mean(2 * (true & predicted).sum(0) / (true.sum(0) + predicted.sum(0)))

    return partial(ek.f1_score, true, predicted, average="macro"), {"a line of numpy": theirs}


def loss_of_logits(n, n_classes=50_000):
    rng = np.random.default_rng(0)
    true, logits = rng.integers(n_classes, size=n), rng.standard_normal((n, n_classes), np.float32)
    logits *= 2
    tensors = torch.from_numpy(logits)[None], torch.from_numpy(true)[None]
    return lambda: ek.evaluate(true, logits, "log_loss", input="logit")["log_loss"], {
        "torchmetrics": lambda: torchmetrics.functional.text.perplexity(*tensors).log().item()
    }


def perplexity(n, n_classes, length=128):
    generator = torch.Generator().manual_seed(0)
    tokens = torch.randint(n_classes, (n // length, length), generator=generator)
    tokens[::2, -20:] = -100
    logits = 3 * torch.randn(*tokens.shape, n_classes, generator=generator)
    # Shifted beforehand, or the peer would have to copy the logits.
    shifted = torch.nn.functional.pad(tokens[:, 1:], (0, 1), value=-100)

    def ours():
        return ek.evaluate(tokens, logits, "perplexity", input="logit", shift=True)["perplexity"]

    def theirs():
        return torchmetrics.functional.text.perplexity(logits, shifted, ignore_index=-100).item()

    return lambda: np.log(ours()), {"torchmetrics": lambda: np.log(theirs())}


def small_updates(n, names):
    generator = torch.Generator().manual_seed(0)
    true = torch.randint(10, (n,), generator=generator)
    logits = torch.randn(n, 10, generator=generator) + 2 * torch.eye(10)[true]
    batches = list(zip(true.split(64), logits.split(64)))

    def ours():
        accumulator = ek.Accumulator(names, input="logit")
        for own, scores in batches:
            accumulator.update(own, scores)
        return accumulator.result()["accuracy"]

    def theirs():
        accuracy = torchmetrics.Accuracy("multiclass", num_classes=10)
        for own, scores in batches:
            accuracy.update(scores, own)
        return accuracy.compute().item()

    return ours, {"torchmetrics' accuracy": theirs}


def updates_with_ids(n, n_classes):
    rng = np.random.default_rng(0)
    true, logits = rng.integers(n_classes, size=n), rng.standard_normal((n, n_classes), np.float32)
    batches = list(zip(*(np.split(column, n // 64) for column in (true, logits, np.arange(n)))))

    def loss(has_ids):
        accumulator = ek.Accumulator(["accuracy", "log_loss"], input="logit")
        for own, scores, ids in batches:
            accumulator.update(own, scores, ids=ids if has_ids else None)
        return accumulator.result()["log_loss"]

    return partial(loss, True), {"without ids": partial(loss, False)}


def report_with_intervals(n, task, n_groups=None):
    data = {
        "binary": lambda: samples.binary(n)[::2],
        "multiclass": lambda: samples.class_probabilities(n),
        "regression": lambda: samples.amounts(n),
    }[task]()
    by = n_groups and np.random.default_rng(0).integers(n_groups, size=n)

    def values(**options):
        with warnings.catch_warnings(action="ignore"):  # of the amounts' heavy tails
            return list(ek.evaluate(*data, by=by, **options).values())

    return partial(values, ci=0.95), {"without intervals": values}


def calibrate(n):
    """The peer fits one method, and makes no choice among several."""
    y, margin, _, _ = samples.binary(n)
    p = special.expit(2 * margin + 1)

    class Given(calibration.ClassifierMixin, calibration.BaseEstimator):
        def fit(self, X, y):
            self.classes_ = np.unique(y)
            return self

        def predict(self, X):
            return X[:, 0] > 0

        def decision_function(self, X):
            return X[:, 0]

    def theirs():
        model, X = calibration.CalibratedClassifierCV(Given()), special.logit(p)[:, None]
        return metrics.log_loss(y, model.fit(X, y).predict_proba(X))

    peers = {"scikit-learn's sigmoid alone": theirs}
    return lambda: ek.log_loss(y, ek.calibrate(y, p).predict(p)), peers


def blend_on_auc(n):
    true, models = competition.models_to_blend(n)
    return lambda: ek.blend(true, models, "auc").score, {}


def mase_from_a_table(n):
    rng, days = np.random.default_rng(0), pd.date_range("2023-01-01", periods=365 + 28)
    ids = np.array([f"item {at}" for at in range(n // 365)], object)

    def table(days):
        columns = {"unique_id": ids.repeat(len(days)), "ds": np.tile(days, len(ids))}
        return pd.DataFrame(columns | {"y": rng.poisson(3, len(ids) * len(days)).astype(float)})

    history, recent = table(days[:365]), table(days[365:])
    recent["model"] = rng.gamma(9, 1 / 3, len(recent))
    options = {"y_train": history, "season": 7, "series": recent["unique_id"]}
    return partial(ek.mean_absolute_scaled_error, recent["y"], recent["model"], **options), {
        "utilsforecast": lambda: losses.mase(recent, ["model"], 7, history)["model"].mean()
    }


def coco_from_files(n):
    paths, _ = images.saved_files(n)

    def theirs(package="ultrafast_pycocotools"):
        return images.peer_evaluates(package, images.peer_reads(package, paths))

    peers = {"ultrafast-pycocotools": theirs}
    return lambda: list(ek.evaluate(*ek.detection.from_coco(*paths)).values()), peers


def auc(n):
    y, _, p, _ = samples.binary(n)
    return partial(ek.roc_auc_score, y, p), {"scors": partial(scors.roc_auc, y, p)}


IN_FLOAT32 = partial(harness.check_equal, tolerance=1e-5)
# The numbers of tokens. torchmetrics is several times quicker on logits of under about 32 MB.
VOCABULARIES = {
    65: (4_096, 262_144),
    256: (4_096, 262_144),
    1_000: (4_096, 65_536),
    4_000: (4_096,),
    50_257: (512,),
}
EVERYDAY = [
    Job("MAP@12, lists of string ids", 200_000, map_of_strings),
    Job("MAP@12, string ids of uneven length", 200_000, map_of_uneven_strings),
    Job("MAP@12 in the shell", 200_000, map_in_the_shell),
    Job("Two files by `--id`", 2_000_000, partial(auc_of_files, is_split=True)),
    Job("One CSV", 2_000_000, partial(auc_of_files, is_split=False)),
    Job("`from_table` and MAP@12", 2_000_000, map_from_tables),
    *(
        Job(
            f"Multilabel F1, 200 dense labels, {dtype}", 30_000, partial(multilabel_f1, dtype=dtype)
        )
        for dtype in ("int8", "int64")
    ),
    Job("Log loss of float32 logits, 50,000 classes", 400, loss_of_logits, IN_FLOAT32),
    *(
        Job(
            f"Perplexity, vocabulary of {size:,}",
            n,
            partial(perplexity, n_classes=size),
            IN_FLOAT32,
        )
        for size, counts in VOCABULARIES.items()
        for n in counts
    ),
    *(
        Job(
            f"Updates of 64 x 10 logits: {title}",
            19_200,
            partial(small_updates, names=n),
            IN_FLOAT32,
        )
        for title, n in {"accuracy": "accuracy", "and log loss": ["accuracy", "log_loss"]}.items()
    ),
    *(
        Job(
            f"Updates of 64 x {k:,} logits with `ids`",
            19_200,
            partial(updates_with_ids, n_classes=k),
        )
        for k in (10, 1_000)
    ),
    *(
        Job(f"Default report with `ci`, {task}", n, partial(report_with_intervals, task=task))
        for task in ("binary", "multiclass", "regression")
        for n in (1_000, 9_999)
    ),
    *(
        Job(
            f"Default report with `ci` in 20 groups, {task}",
            20_000,
            partial(report_with_intervals, task=task, n_groups=20),
        )
        for task in ("binary", "regression")
    ),
    Job("`calibrate`", 100_000, calibrate, jobs.ROUGHLY),
    Job("`blend` of 10 models on AUC", 5_000, blend_on_auc),
    Job("MASE from a table of 365 days for each series", 3_650_000, mase_from_a_table),
    Job("COCO from files to numbers", 5_000, coco_from_files),
    *(Job("AUC", n, auc) for n in (200, 10_000, 100_000)),
]


def against_other(checkout, number, seconds):
    """How much longer a job takes under another checkout's evalkit, which may refuse it."""
    environment = os.environ | {"PYTHONPATH": str(Path(checkout, "src"))}
    command = [sys.executable, __file__, "--time", str(number)]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE)
    return "fails" if done.returncode else harness.times(float(done.stdout) / seconds)


def measure(number, against, *, with_growth):
    title, n_rows, build, check = EVERYDAY[number]
    ours, peers = build(n_rows)
    ours()  # so that no import is timed
    value, seconds = harness.best_time(ours, budget=3)
    ratios = []
    for peer, call in peers.items():
        their_value, their_seconds = harness.best_time(call, budget=3)
        check(f"{title} against {peer}", value, their_value)
        ratios.append(f"{peer} {harness.times(their_seconds / seconds)}")
    if against:
        ratios.append(f"the other checkout {against_other(against, number, seconds)}")

    def peak(call):
        return call.run()[2] if isinstance(call, Command) else harness.peak_bytes(call)

    memory, growth = peak(ours), ""
    if with_growth:
        larger = build(10 * n_rows)[0]
        ratios_of_growth = harness.best_time(larger)[1] / seconds, peak(larger) / memory
        growth = "; ".join(map(harness.times, ratios_of_growth))
    cells = f"{n_rows:,}", harness.duration(seconds), ", ".join(ratios), f"{memory / 1e6:,.0f} MB"
    harness.print_row(title, *cells, growth)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="keep to names that hold this text")
    parser.add_argument("--against", metavar="DIR", help="another checkout of evalkit")
    parser.add_argument("--no-growth", action="store_true", help="skip ten times the size")
    parser.add_argument("--time", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.time is not None:
        job = EVERYDAY[arguments.time]
        ours = job.build(job.n_rows)[0]
        ours()
        print(harness.best_time(ours, budget=3)[1])
        return
    harness.describe_machine("numpy", "polars", "duckdb", "scors", "torchmetrics", "utilsforecast")
    harness.print_header("Job", "Rows", "Time", "Faster than", "Peak memory", "Growth")
    for number, job in enumerate(EVERYDAY):
        if arguments.only in job.title:
            measure(number, arguments.against, with_growth=not arguments.no_growth)


if __name__ == "__main__":
    main()
