"""Values that other projects publish for public data."""

import numpy as np
import pandas as pd
import pytest

import evalkit as ek


def test_proc_auc(public_data):
    patients = pd.read_csv(public_data / "aSAH.csv")
    report = ek.evaluate(patients.outcome, patients.ndka, "auc", pos_label="Poor")
    assert report["auc"] == pytest.approx(0.611957994579946, abs=1e-12)


def test_yardstick_binary(public_data):
    table = pd.read_csv(public_data / "two_class_example.csv")
    published = {
        "accuracy": 0.838,
        "average_precision": 0.9465570239988341,
        "f1": 0.8485981308411216,
        "kappa": 0.674876372744204,
        "mcc": 0.6768475603492129,
        "log_loss": 0.3283096498853139,
        "auc": 0.9393138573899673,
    }
    report = ek.evaluate(table.truth, table.Class1, list(published), pos_label="Class1")
    assert dict(report) == pytest.approx(published, abs=1e-10)


def test_yardstick_ordered_classes(public_data):
    table, scale = pd.read_csv(public_data / "hpc_cv.csv"), ["VF", "F", "M", "L"]
    report = ek.evaluate(table.obs, table[scale], ["qwk", "log_loss"], labels=scale)
    assert report["qwk"] == pytest.approx(0.6918924408873233, abs=1e-10)
    assert report["log_loss"] == pytest.approx(0.802, abs=5e-4)


def test_trec_eval(public_data):
    truth = pd.read_csv(public_data / "qrels.test", sep=r"\s+", names=["q", "_", "doc", "grade"])
    columns = ["q", "_", "doc", "rank", "score", "run"]
    run = pd.read_csv(public_data / "results.test", sep=r"\s+", names=columns)
    run = run.sort_values("doc", ascending=False)
    lists = ek.ranking.from_table(truth, run, query="q", item="doc", score="score", grade="grade")
    assert ek.ndcg_at_k(*lists, k=10) == pytest.approx(0.3016, abs=5e-5)
    assert ek.map_at_k(*lists, k=100, denominator="relevant") == pytest.approx(0.1622, abs=5e-5)


def test_trec_eval_from_one_long_table(public_data):
    truth = pd.read_csv(public_data / "qrels.test", sep=r"\s+", names=["q", "_", "doc", "grade"])
    columns = ["q", "_", "doc", "rank", "score", "run"]
    run = pd.read_csv(public_data / "results.test", sep=r"\s+", names=columns)
    table = run.merge(truth, how="outer", on=["q", "doc"]).fillna({"grade": 0, "score": -np.inf})
    table = table.sort_values("doc", ascending=False)
    metrics = ["ndcg@10", "map@100(denominator=relevant)"]
    report = ek.evaluate(table.grade, table.score, metrics, query=table.q, ties="first")
    assert list(report.values()) == pytest.approx([0.3016, 0.1622], abs=5e-5)
