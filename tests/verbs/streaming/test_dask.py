import collections
import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import evalkit as ek

from samples import CASES

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"y": np.sort(RNG.integers(2, size=400)), "w": RNG.random(400)})
TABLE["row"] = range(400)
TABLE["p"] = (TABLE.y + 2 * RNG.random(400)) / 3
TABLE["site"], TABLE["arm"] = RNG.choice(["a", "b"], 400), RNG.integers(2, size=400)
Y, P, W = (TABLE[name].to_numpy() for name in "ypw")
METRICS = ["auc", "f1", "log_loss"]


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def counted(values, reads, name, n_blocks=4):
    """A Dask array that counts how often each block is read."""

    def read(number):
        reads[name, number] += 1
        return blocks[number]

    blocks = np.array_split(values, n_blocks)
    return da.concatenate(
        [da.from_delayed(dask.delayed(read)(n), b.shape, b.dtype) for n, b in enumerate(blocks)]
    )


@pytest.mark.parametrize("metrics", [METRICS, None])
@pytest.mark.parametrize("kind", ["array", "dataframe"])
def test_a_shared_source_is_read_once_for_all_the_metrics(kind, metrics):
    reads = collections.Counter()
    if kind == "array":
        source = counted(np.c_[Y, P, W], reads, "source", 20)
        y, p, w = source[:, 0].astype(int), source[:, 1] * 1, source[:, 2]
    else:

        def read(number):
            reads["source", number] += 1
            return TABLE[20 * number : 20 * number + 20]

        source = dd.from_map(read, range(20), meta=TABLE[:0])
        y, p, w = source.y, source.p * 1, source.w
    report = ek.evaluate(y, p, metrics, sample_weight=w)
    assert str(report) == str(ek.evaluate(Y, P, metrics, sample_weight=W))
    assert list(reads.values()) == [1] * 20
    reads.clear()
    assert ek.roc_auc_score(y, p, sample_weight=w) == pytest.approx(report["auc"])
    assert list(reads.values()) == [1] * 20


@pytest.mark.filterwarnings("ignore::evalkit.UndefinedMetricWarning")
@pytest.mark.parametrize("case", list({case.name: case for case in CASES}.values()), ids=repr)
def test_every_metric_reads_each_block_once(case):
    true, predicted = case.data()
    expected = case.metric(true, predicted)
    for call in (case.metric, lambda *data: ek.evaluate(*data, {"m": case.metric})["m"]):
        reads = collections.Counter()
        found = call(counted(true, reads, "true", 2), counted(predicted, reads, "predicted", 3))
        assert found == pytest.approx(expected)
        assert list(reads.values()) == [1] * 5


def frame(n_partitions):
    return dd.from_pandas(TABLE, n_partitions)


KEPT = (TABLE.index < 80) | (TABLE.index > 290)


def filtered():
    table = frame(8)
    table = table[(table.row < 80) | (table.row > 290)]
    return table.y, table.p


@pytest.mark.parametrize(
    ("make", "rows"),
    [
        (lambda: (da.from_array(Y, 70), da.from_array(np.c_[1 - P, P], (33, 1))), ...),
        (lambda: (da.from_array(Y, ((0, 400, 0),)), P.tolist()), ...),
        (lambda: (TABLE.y, da.from_array(P, 90)), ...),
        (lambda: (Y, frame(3).p), ...),
        (lambda: (frame(3).y, frame(7).p), ...),
        (lambda: (frame(4).y, da.from_array(P, 100)), ...),
        (lambda: (frame(4).y, frame(4).assign(q=lambda t: 1 - t.p)[["q", "p"]]), ...),
        (filtered, KEPT),
        (lambda: [column.to_dask_array() for column in filtered()], KEPT),
    ],
)
def test_chunks_that_differ_are_unknown_or_are_empty(make, rows):
    assert str(ek.evaluate(*make(), METRICS)) == str(ek.evaluate(Y[rows], P[rows], METRICS))


@pytest.mark.parametrize(
    "pick",
    [
        lambda t: t.site,
        lambda t: t[["site", "arm"]],
        lambda t: [t.site, t.arm],
        lambda t: [t.site, t.arm.rename("site")],
        lambda t: {"s": t.site},
    ],
)
def test_groups_and_intervals(pick, tmp_path):
    frame(5).to_parquet(tmp_path)
    table = dd.read_parquet(tmp_path)
    report = ek.evaluate(table.y, table.p, ["auc", "recall"], by=pick(table), ci=0.9)
    assert str(report) == str(ek.evaluate(Y, P, ["auc", "recall"], by=pick(TABLE), ci=0.9))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: (da.from_array(Y, 70), da.from_array(P[1:], 70)), "y_true has 400 rows"),
        (
            lambda: (frame(3).y.to_dask_array(), da.from_array(P, 100)),
            "3 partitions but y_pred has 4",
        ),
        (lambda: (frame(1).y.clear_divisions(), frame(2).p), "1 partitions but y_pred has 2"),
        (
            lambda: (frame(2).y[frame(2).row < 300], frame(2).p[frame(2).row >= 100]),
            "cannot be paired",
        ),
        (
            lambda: (frame(2).y, frame(2).p.map_partitions(lambda part: part[::-1])),
            "different indexes",
        ),
        (
            lambda: (frame(4).y, frame(4).p.where(frame(4).row != 205)),
            "In block 2: y_pred has a missing value at row 5",
        ),
    ],
)
def test_what_cannot_be_paired_is_an_error(make, message):
    with pytest.raises(ValueError, match=message):
        ek.evaluate(*make(), METRICS)


def test_the_other_verbs_and_other_collections_are_computed():
    assert ek.evaluate(dask.delayed(Y), dask.delayed(P), "auc")["auc"] == ek.roc_auc_score(Y, P)
    for tune in (ek.tune_threshold, ek.tune_cuts, ek.calibrate):
        assert str(tune(frame(3).y, frame(3).p)) == str(tune(Y, P))


def test_a_warning_from_a_block_reaches_the_caller():
    flat = da.full((6, 3), 0.5, chunks=(3, 3))
    with pytest.warns(UserWarning, match="do not all sum to 1"):
        ek.evaluate(np.arange(6) % 3, flat, "brier", labels=[0, 1, 2])


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "scheduler_port": 0}
    # Its status page would otherwise take a fixed port, which two test processes cannot share.
    status_page = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    cluster = LocalCluster(**options, scheduler_kwargs=status_page, silence_logs=50)
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_a_cluster_of_two_worker_processes(client):
    table = frame(20)
    with dask.config.set(scheduler=client):
        report = ek.evaluate(table.y, table.p, METRICS, by=table.site)
        binned = ek.evaluate(table.y, table.p, "auc", bins=1000)["auc"]
    assert len({os.getpid(), *client.run(os.getpid).values()}) == 3
    assert str(report) == str(ek.evaluate(Y, P, METRICS, by=TABLE.site))
    assert binned.bracket[0] <= report["auc"] <= binned.bracket[1]


def test_a_worker_that_dies_mid_run_changes_nothing(client, tmp_path):
    marker, test_process = tmp_path / "killed", os.getpid()

    def die_once(block, block_id=None):
        if block_id == (13,) and not marker.exists() and os.getpid() != test_process:
            marker.write_text(str(os.getpid()))
            os._exit(1)
        return block

    workers = set(client.run(os.getpid).values())
    scores = da.from_array(P, 20).map_blocks(die_once, dtype=float)
    # A worker that restarts is sent Dask's settings, which therefore cannot hold the client.
    with client.as_current():
        report = ek.evaluate(da.from_array(Y, 20), scores, METRICS)
    client.wait_for_workers(2, timeout=60)
    assert int(marker.read_text()) in workers
    expected = ek.evaluate(Y, P, METRICS)
    assert (report["auc"], report["f1"], report.n_rows) == (expected["auc"], expected["f1"], 400)
    assert report["log_loss"] == pytest.approx(expected["log_loss"], rel=1e-14)


def test_a_column_of_parquet_beside_one_that_is_mapped_from_the_whole_table(tmp_path):
    frame(4).to_parquet(tmp_path)
    table = dd.read_parquet(tmp_path)
    scores = table.map_partitions(lambda part: part.p * 1, meta=("q", float))
    assert str(ek.evaluate(table.y, scores, METRICS)) == str(ek.evaluate(Y, P, METRICS))
    assert ek.roc_auc_score(table.y, scores) == ek.roc_auc_score(Y, P)


def merged():
    shuffled = TABLE[["row", "p"]].sample(frac=1, random_state=0)
    scores = dd.from_pandas(shuffled, npartitions=3, sort=False)
    return frame(4)[["row", "y"]].merge(scores, on="row")


REORDERED = {
    "merge": merged,
    "shuffle": lambda: frame(4).shuffle("site"),
    "sort": lambda: frame(4).sort_values("arm"),
    "index": lambda: frame(4).set_index("arm"),
    "grouping": lambda: frame(4)[["row", "y", "p"]].groupby("row").max(split_out=2),
    "duplicates": lambda: frame(4).drop_duplicates(),
    "alignment": lambda: frame(4)[["y"]].assign(p=frame(3).clear_divisions().p),
}
CALLS = [lambda y, p: ek.evaluate(y, p, "auc")["auc"], ek.roc_auc_score]


@pytest.mark.parametrize("make", REORDERED.values(), ids=REORDERED)
def test_reordered_rows_pair_only_with_their_own(make):
    table, expected = make(), ek.roc_auc_score(Y, P)
    # Dask would give these two a shuffle each, as the first needs fewer columns.
    predicted = table.map_partitions(lambda part: part.p * 1, meta=("q", float))
    for call in CALLS:
        assert call(table.y, predicted) == expected
        for other in (P, frame(4).p, da.from_array(P, 100)):
            with pytest.raises(ek.AmbiguousInputError, match=r"one dataframe.*\.persist\(\)"):
                call(table.y, other)
    kept = table.persist()
    for call in CALLS:
        assert call(kept.y, kept.p.compute().to_numpy()) == expected
        assert call(kept.y.to_dask_array(), kept.p.to_dask_array()) == expected


def test_a_shuffle_is_seen_behind_an_array_and_by_every_verb():
    table = merged()
    array = table[["y", "p"]].to_dask_array()
    assert ek.roc_auc_score(array[:, 0], array[:, 1]) == ek.roc_auc_score(Y, P)
    for call in (
        lambda: ek.evaluate(table.y.to_dask_array(), table.p.to_dask_array()),
        lambda: ek.evaluate(Y, dd.from_dask_array(array[:, 1])),
        lambda: ek.evaluate(Y, dd.from_delayed(table.p.to_delayed(), meta=("p", float))),
        lambda: ek.evaluate(table.y, table.p, by=TABLE.site),
        lambda: ek.Accumulator().update(table.y, table.p, sample_weight=W),
        lambda: ek.compare(table.y, {"a": table.p, "b": P}, "auc"),
        lambda: ek.tune_threshold(Y, table.p),
        lambda: ek.cross_validate(lambda *_: 0, table[["p"]], table.y, folds=TABLE.arm),
    ):
        with pytest.raises(ek.AmbiguousInputError, match="no fixed order"):
            call()


class Rearranged(dd.dask_expr._expr.Expr):
    _parameters = ("frame",)
    _meta = TABLE.p[:0]


def test_a_step_that_is_not_known_is_refused():
    with pytest.raises(ek.AmbiguousInputError, match="Dask's Rearranged"):
        ek.roc_auc_score(Y, dd.dask_expr.new_collection(Rearranged(frame(2).p.expr)))


@pytest.mark.parametrize(
    "scores",
    [
        lambda t: t[t.row >= 0].assign(q=lambda own: own.p * 2).astype({"q": float}).q,
        lambda t: t.repartition(npartitions=2).map_partitions(lambda part: part.p),
        lambda t: ((t[["p", "w"]] - t[["p", "w"]].mean()) / t.p.std()).p,
        lambda t: t.w.sum() * t.p.rolling(1).mean() + 0 * t.w.cumsum().shift(1).fillna(0),
        lambda t: dd.concat([t.partitions[:1], t.partitions[1:]]).categorize().loc[0:].p,
        lambda t: t.set_index("row", sorted=True).query("w >= 0").dropna().reset_index().p,
        lambda t: t.assign(q=frame(4).p).q,
        pytest.param(  # which Dask 2025.1 cannot compute
            lambda t: dd.from_delayed(t.to_delayed(), meta=t._meta).p.to_dask_array(),
            marks=pytest.mark.newest_oracle,
        ),
    ],
)
def test_steps_that_keep_the_order_pair_with_an_array(scores, tmp_path):
    frame(3).to_parquet(tmp_path)
    table = dd.read_parquet(tmp_path, calculate_divisions=True)
    assert ek.evaluate(Y, scores(table), "auc")["auc"] == ek.roc_auc_score(Y, P)


def test_what_a_cluster_keeps_of_a_shuffle_pairs_with_an_array(client):
    with client.as_current():
        table = frame(4).shuffle("site")
        with pytest.raises(ek.AmbiguousInputError):
            ek.roc_auc_score(Y, table.p.to_dask_array())
        kept = table.persist()
        assert ek.roc_auc_score(kept.y, kept.p.compute()) == ek.roc_auc_score(Y, P)


def test_a_refusal_in_a_block_keeps_its_type():
    with pytest.raises(ek.AmbiguousInputError, match=r"In block .*sum to 1") as caught:
        ek.evaluate(da.from_array(Y, 200), da.from_array(np.c_[P, P], 200), "log_loss")
    assert "input" in caught.value.options


@pytest.mark.parametrize("chunks", [(None, None), (90, 90), (70, None), (None, 33)])
def test_labelled_arrays_in_chunks(chunks):
    y, p = (
        xr.DataArray(values) if size is None else xr.DataArray(values).chunk(size)
        for values, size in zip((Y, np.c_[1 - P, P]), chunks)
    )
    assert str(ek.evaluate(y, p, METRICS)) == str(ek.evaluate(Y, P, METRICS))
    assert ek.log_loss(y, p) == pytest.approx(ek.log_loss(Y, P))


def test_a_sample_of_a_frame_has_another_order():
    with pytest.raises(ek.AmbiguousInputError, match="Sample"):
        ek.evaluate(Y, frame(3).sample(frac=1.0, random_state=0).p, "auc")
