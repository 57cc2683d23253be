"""The headline jobs. Each builds, for a number of rows, evalkit's call and its peers' calls."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import pyarrow as pa
import rapidstats
from scipy.optimize import minimize
from sklearn import metrics as sk

import evalkit as ek

import competition
import entities
import harness
import images
import retrieval
import risk
import samples
import shift
import weak_spots

SKLEARN = "scikit-learn"


class Job(NamedTuple):
    title: str
    n_rows: int
    build: object
    check: object = harness.check_equal


def against_sklearn(name, *data, **options):
    ours, theirs = (partial(getattr(library, name), *data, **options) for library in (ek, sk))
    return ours, {SKLEARN: theirs}


def auc(n, signed=False, weighted=False):
    y, margin, p, w = samples.binary(n)
    score, weight = margin if signed else p, w if weighted else None
    ours, peers = against_sklearn("roc_auc_score", y, score, sample_weight=weight)
    if n > 200:
        peers["rapidstats"] = partial(rapidstats.metrics.roc_auc, y == 1, score, weight)
    return ours, peers


def f1(n):
    y, _, p, _ = samples.binary(n)
    return against_sklearn("f1_score", y, (p >= 0.5).astype(np.int64))


def f1_of_booleans(n):
    y, _, p, _ = samples.binary(n)
    true, predicted = y == 1, p >= 0.5
    ours, peers = against_sklearn("f1_score", true, predicted)
    peers["rapidstats"] = lambda: rapidstats.metrics.confusion_matrix(true, predicted).fbeta
    return ours, peers


def macro_f1(n, strings=False):
    data = samples.classes(n)
    if strings:
        names = np.array([f"class {code}" for code in range(10)], object)
        data = [names[codes] for codes in data]
    return against_sklearn("f1_score", *data, average="macro")


def qwk(n):
    data = [codes + 1 for codes in samples.classes(n)]
    theirs = partial(sk.cohen_kappa_score, *data, weights="quadratic")
    return partial(ek.quadratic_weighted_kappa, *data), {SKLEARN: theirs}


def log_loss(n):
    y, _, p, _ = samples.binary(n)
    ours, peers = against_sklearn("log_loss", y, p)
    if n > 200:
        table = pl.DataFrame({"y": y, "p": p})
        peers["polars-ds"] = lambda: table.select(polars_ds.query_log_loss("y", "p")).item()
    return ours, peers


def regression(name, n):
    return against_sklearn(name, *samples.amounts(n))


def one_vs_rest_auc(n):
    return against_sklearn("roc_auc_score", *samples.class_probabilities(n), multi_class="ovr")


def ten_metrics(n):
    y, _, p, _ = samples.binary(n)

    def ten_calls():
        of_scores = sk.roc_auc_score, sk.average_precision_score, sk.log_loss, sk.brier_score_loss
        of_labels = (
            sk.accuracy_score,
            sk.balanced_accuracy_score,
            sk.precision_score,
            sk.recall_score,
            sk.f1_score,
            sk.matthews_corrcoef,
        )
        predicted = (p >= 0.5).astype(np.int64)
        return [f(y, p) for f in of_scores] + [f(y, predicted) for f in of_labels]

    return lambda: list(ek.evaluate(y, p).values()), {SKLEARN: ten_calls}


def leakage(n):
    """The peer only finds the copied rows; evalkit also checks each feature against the target."""
    table = samples.table(n)
    train = table[: n * 4 // 5]
    test = pd.concat([table[len(train) :], train[:100]], ignore_index=True)

    def merge():
        merged = test.merge(train.drop_duplicates(), how="left", indicator=True)
        return np.flatnonzero(merged["_merge"] == "both")

    return (
        lambda: ek.check_leakage(train, test, target="y").findings[0].rows,
        {"pandas' merge, for the copies alone": merge},
    )


def in_batches(metrics, n):
    """Against one call on all the rows, so a ratio under 1 is the price of batches."""
    y, _, p, _ = samples.binary(n)

    def accumulate():
        accumulator = ek.Accumulator(metrics)
        for start in range(0, n, 10_000):
            accumulator.update(y[start : start + 10_000], p[start : start + 10_000])
        return list(accumulator.result().values())

    return accumulate, {"one `evaluate`": lambda: list(ek.evaluate(y, p, metrics).values())}


def f1_update(n):
    y, _, p, _ = samples.binary(n)
    predicted, accumulator = (p >= 0.5).astype(np.int64), ek.Accumulator("f1")

    def update():
        accumulator.update(y, predicted)
        return accumulator

    return update, {SKLEARN: partial(sk.f1_score, y, predicted)}


def check_accumulated(name, accumulator, theirs):
    harness.check_equal(name, accumulator.result()["f1"], theirs)


def looped_map(actual, predicted, k):
    total = 0.0
    for items, ranked in zip(actual, predicted):
        unfound = set(items)
        possible, hits, score = min(len(unfound), k), 0, 0.0
        for rank, item in enumerate(ranked[:k], 1):
            if item in unfound:
                unfound.remove(item)
                hits += 1
                score += hits / rank
        total += score / possible
    return total / len(actual)


def map_at_12(n, lists=False):
    arrays = samples.recommendations(n)
    as_lists = list(arrays[0].tolil().rows), arrays[1].tolist()
    ours = partial(ek.map_at_k, *(as_lists if lists else arrays), 12)
    return ours, {"Python loop": partial(looped_map, *as_lists, 12)}


def ndcg_of_long_table(n, ids=None):
    query, grade, score = samples.long_table(n)
    table = pl.DataFrame({"query": query, "grade": grade, "score": score})
    if ids is not None:
        table = table.with_columns(query=ids)

    def gain(rows, by):
        ranked = rows.with_columns(rank=pl.col(by).rank("ordinal", descending=True).over("query"))
        terms = pl.col("grade") / (pl.col("rank") + 1).log(2)
        return ranked.filter(pl.col("rank") <= 10).group_by("query").agg(terms.sum().alias(by))

    def theirs():
        relevant = table.filter(pl.col("grade") > 0)
        both = gain(table, "score").join(gain(relevant, "grade"), on="query")
        return both.select((pl.col("score") / pl.col("grade")).mean()).item()

    def ours():
        report = ek.evaluate(table["grade"], table["score"], "ndcg@10", query=table["query"])
        return report["ndcg@10"]

    return ours, {"polars expression": theirs}


def float32_auc(n):
    y, _, p, _ = samples.binary(n)
    narrow = p.astype(np.float32)
    ours, peers = against_sklearn("roc_auc_score", y, narrow)
    return ours, {**peers, "float64 scores": partial(ek.roc_auc_score, y, p)}


def many_class_auc(n):
    y, p = samples.class_probabilities(n, 1000)
    y[:1000] = np.arange(1000)  # so that every class occurs
    return against_sklearn("roc_auc_score", y, p.astype(np.float32), multi_class="ovr")


def limits(estimate):
    return estimate.low, estimate, estimate.high


def bootstrap_average_precision(n):
    y, _, p, _ = samples.binary(n)
    theirs = partial(rapidstats.Bootstrap(1000, seed=0).average_precision, y == 1, p)
    name = "average_precision"
    options = {"ci": 0.95, "ci_method": "bootstrap"}
    return lambda: limits(ek.evaluate(y, p, name, **options)[name]), {"rapidstats": theirs}


def bootstrap_mcc(n):
    y, _, p, _ = samples.binary(n)
    true, predicted, peer = y == 1, p >= 0.5, rapidstats.Bootstrap(1000, seed=0)
    peers = {"rapidstats": lambda: peer.confusion_matrix(true, predicted).mcc}
    options = {"ci": 0.95, "ci_method": "bootstrap"}
    return lambda: limits(ek.evaluate(true, predicted, "mcc", **options)["mcc"]), peers


def auc_by_group(n):
    y, _, p, _ = samples.binary(n)
    group = np.random.default_rng(6).integers(n // 200, size=n)
    table = pl.DataFrame({"y": y, "p": p, "group": group})

    def ours():
        return [report["auc"] for report in ek.evaluate(y, p, "auc", by=group).groups.values()]

    def theirs():
        found = table.group_by("group").agg(auc=polars_ds.query_roc_auc("y", "p"))
        return found.sort("group")["auc"].to_numpy()

    return ours, {"polars-ds": theirs}


def default_report(n, task):
    data = {
        "binary": lambda: samples.binary(n)[::2],
        "multiclass": lambda: samples.class_probabilities(n),
        "regression": lambda: samples.amounts(n),
    }[task]()

    def values(**options):
        return list(ek.evaluate(*data, **options).values())

    return partial(values, ci=0.95), {"without intervals": values}


def delong(n):
    y, _, p, _ = samples.binary(n)
    peers = {"scikit-learn's bare AUC": partial(sk.roc_auc_score, y, p)}
    return lambda: ek.evaluate(y, p, "auc", ci=0.95)["auc"], peers


def best_f1(n):
    y, _, p, _ = samples.binary(n)

    def theirs():
        precision, recall, _ = sk.precision_recall_curve(y, p)
        f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
        return f1[f1.argmax()]

    return lambda: ek.tune_threshold(y, p, "f1", folds=None).score, {SKLEARN: theirs}


def best_f1_in_folds(n):
    y, _, p, _ = samples.binary(n)

    def score(**options):
        return ek.tune_threshold(y, p, "f1", **options).score

    return score, {"`folds=None`": partial(score, folds=None)}


def best_cuts(n):
    y, value = samples.ratings(n)

    def loss(cuts):
        return -sk.cohen_kappa_score(y, np.digitize(value, np.sort(cuts)), weights="quadratic")

    def theirs():
        return -minimize(loss, [0.5, 1.5, 2.5, 3.5], method="Nelder-Mead").fun

    return lambda: ek.tune_cuts(y, value, folds=None).score, {
        "Nelder-Mead over scikit-learn": theirs
    }


# Two bootstraps draw different resamples, so their limits agree only to within that noise.
ROUGHLY = partial(harness.check_equal, tolerance=1e-3)
MILLION = 1_000_000
HASHED, SPELLED = pl.col("query").hash(), pl.format("user {}", "query")
HEADLINE = [
    Job("AUC", 10 * MILLION, auc),
    Job("AUC, scores of both signs", 10 * MILLION, partial(auc, signed=True)),
    Job("AUC, weighted", 10 * MILLION, partial(auc, weighted=True)),
    Job("AUC, float32", 10 * MILLION, float32_auc, partial(harness.check_equal, tolerance=1e-8)),
    Job("Binary F1", 10 * MILLION, f1),
    Job("Binary F1, booleans", 10 * MILLION, f1_of_booleans),
    Job("Macro-F1, 10 classes", 10 * MILLION, macro_f1),
    Job("Macro-F1, object strings", MILLION, partial(macro_f1, strings=True)),
    Job("QWK, 10 ratings", 10 * MILLION, qwk),
    Job("Log loss", 10 * MILLION, log_loss),
    Job("RMSE", 10 * MILLION, partial(regression, "root_mean_squared_error")),
    Job("MAE", 10 * MILLION, partial(regression, "mean_absolute_error")),
    Job("R²", 10 * MILLION, partial(regression, "r2_score")),
    Job("RMSLE", 10 * MILLION, partial(regression, "root_mean_squared_log_error")),
    Job("One-vs-rest AUC, 10 classes", MILLION, one_vs_rest_auc),
    Job("One-vs-rest AUC, 1,000 classes, float32", MILLION // 20, many_class_auc),
    Job("`evaluate`, ten binary metrics", 2 * MILLION, ten_metrics),
    Job("MAP@12, sparse matrix and array", MILLION // 2, map_at_12),
    Job("MAP@12, lists", MILLION // 2, partial(map_at_12, lists=True)),
    *(
        Job(
            f"NDCG@10, dicts of {depth:,} retrieved and {n_judged:,} judged",
            n_rows,
            partial(retrieval.ndcg_of_dicts, depth=depth, n_judged=n_judged),
        )
        for n_rows, depth, n_judged in retrieval.SHAPES
    ),
    Job("Entity F1, sentences of tags", 20_000, entities.entity_f1),
    Job("Entity F1, strict IOB2", 20_000, partial(entities.entity_f1, scheme="IOB2")),
    Job("NDCG@10, long table", 5 * MILLION, ndcg_of_long_table),
    Job("NDCG@10, long table, 64-bit ids", 5 * MILLION, partial(ndcg_of_long_table, ids=HASHED)),
    Job("NDCG@10, long table, string ids", 5 * MILLION, partial(ndcg_of_long_table, ids=SPELLED)),
    Job("1,000 resamples: average precision", MILLION // 10, bootstrap_average_precision, ROUGHLY),
    Job("1,000 resamples: MCC", MILLION // 10, bootstrap_mcc, ROUGHLY),
    Job("AUC in groups of 200 rows", 2 * MILLION, auc_by_group),
    Job("AUC with DeLong's interval", 10 * MILLION, delong),
    *(
        Job(f"Default report with `ci`, {task}", MILLION, partial(default_report, task=task))
        for task in ("binary", "multiclass", "regression")
    ),
    Job("Best F1 threshold", 2 * MILLION, best_f1),
    Job("Best F1 threshold, with its 5 folds", 2 * MILLION, best_f1_in_folds),
    Job("Best cuts, 5 ratings", MILLION // 10, best_cuts, harness.check_no_lower),
    Job("Pearson", 10 * MILLION, partial(competition.correlation, "pearson")),
    Job("Spearman", 10 * MILLION, partial(competition.correlation, "spearman")),
    Job("MASE, 30,000 series of 28 days", 840_000, competition.mase),
    Job("`row_metric` in 10,000 groups", 2 * MILLION, competition.row_metric),
    Job(
        "`row_metric` in 10,000 groups, with `ci`",
        2 * MILLION,
        partial(competition.row_metric, ci=0.95),
    ),
    Job(
        "Blend of 10 models, log loss",
        MILLION,
        partial(competition.blend, folds=None),
        competition.check_no_higher,
    ),
    Job(
        "Blend of 10 models, with 5 folds too",
        MILLION,
        partial(competition.blend, folds=5),
        competition.check_no_higher,
    ),
    *(
        Job("Weak slices, 20 columns", n_rows, weak_spots.find_slices, weak_spots.check_same_rows)
        for n_rows in (MILLION // 10, MILLION)
    ),
    Job("Calibration intercept", MILLION, risk.intercept),
    Job("Risk table by decile", MILLION, risk.deciles),
    Job("Gaps with intervals", MILLION // 10, weak_spots.gaps, ROUGHLY),
    Job("HTML report, with slices and groups", MILLION, weak_spots.write_report),
    Job("COCO's twelve numbers, 100 detections an image", 5_000, images.twelve_numbers),
    Job("COCO's AP with 1,000 resamples", 5_000, images.box_interval),
    Job("Mean IoU, masks of 1024 x 2048", 50, images.mean_iou),
    Job("Mean IoU, predictions of pure noise", 50, partial(images.mean_iou, is_noise=True)),
    Job("Leakage, 20 columns", MILLION // 10, leakage),
    Job("Leakage, 20 columns", MILLION, leakage),
    Job("Shift, 20 columns, rows a side", MILLION, shift.job, shift.check_close),
    Job(
        "Batches of 10,000: AUC, F1 and log loss",
        10 * MILLION,
        partial(in_batches, ["auc", "f1", "log_loss"]),
    ),
    Job("Batches of 10,000: AUC", 10 * MILLION, partial(in_batches, "auc")),
    Job("Batches of 10,000: F1", 10 * MILLION, partial(in_batches, "f1")),
    Job("Batches of 10,000: log loss", 10 * MILLION, partial(in_batches, "log_loss")),
    Job("One small `update`: F1", 256, f1_update, check_accumulated),
    Job("One small call: F1", 200, f1),
    Job("One small call: AUC", 200, auc),
    Job("One small call: log loss", 200, log_loss),
    Job("One small call: RMSE", 200, partial(regression, "root_mean_squared_error")),
]


def containers(n):
    """The same two columns of 10 classes in each container."""
    data = samples.classes(n)
    names = [f"class {code}" for code in range(10)]
    coded = [pa.DictionaryArray.from_arrays(codes.astype(np.int32), names) for codes in data]
    spelled = [column.dictionary_decode() for column in coded]
    return {
        "numpy int64": data,
        "pandas categorical": [column.to_pandas() for column in coded],
        "polars Enum": [pl.Series(column).cast(pl.Enum(names)) for column in spelled],
        "polars Categorical": [pl.Series(column).cast(pl.Categorical) for column in spelled],
        "Arrow dictionary": coded,
        "pandas strings": [column.to_pandas().astype("string[pyarrow]") for column in spelled],
        "polars strings": [pl.Series(column) for column in spelled],
        "Arrow strings": spelled,
    }


def every_shared_function(n):
    """For each function that scikit-learn has too: its name, evalkit's call and theirs."""
    y, margin, p, _ = samples.binary(n)
    hard, amounts, tagged = (
        (y, (p >= 0.5).astype(np.int64)),
        samples.amounts(n),
        samples.indicators(n),
    )
    kinds = [
        (hard, "class_likelihood_ratios f1_score jaccard_score precision_score recall_score"),
        (hard, "fbeta_score"),
        (
            samples.classes(n),
            "accuracy_score balanced_accuracy_score classification_report cohen_kappa_score "
            "confusion_matrix hamming_loss matthews_corrcoef multilabel_confusion_matrix "
            "precision_recall_fscore_support zero_one_loss",
        ),
        (
            (y, p),
            "average_precision_score brier_score_loss confusion_matrix_at_thresholds "
            "d2_brier_score d2_log_loss_score det_curve log_loss precision_recall_curve "
            "roc_auc_score roc_curve",
        ),
        ((y, margin), "hinge_loss"),
        ((np.sort(p), p), "auc"),
        (samples.class_probabilities(n), "top_k_accuracy_score"),
        (amounts, " ".join(set(ek.regression.__all__) & set(sk.__all__))),
        (
            tagged,
            "coverage_error dcg_score label_ranking_average_precision_score label_ranking_loss "
            "ndcg_score",
        ),
    ]
    options = {
        "fbeta_score": {"beta": 2},
        "mean_tweedie_deviance": {"power": 1.5},
        "d2_tweedie_score": {"power": 1.5},
    }
    calls = {}
    for data, names in kinds:
        for name in names.split():
            ours, peers = against_sklearn(name, *data, **options.get(name, {}))
            calls[name] = ours, peers[SKLEARN]
    # scikit-learn makes one pass per distinct score, so keep those to about a hundred.
    calls["metric_at_thresholds"] = tuple(
        partial(library.metric_at_thresholds, y, p.round(2), library.f1_score)
        for library in (ek, sk)
    )
    return dict(sorted(calls.items()))
