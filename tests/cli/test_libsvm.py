from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as sk


def score(cli, test, predictions):
    Path("test").write_text(test)
    Path("out").write_text(predictions)
    return cli


def test_the_figures_that_libsvm_printed(cli, public_data):
    test = public_data / "heart_scale.test"
    for suffix in ("pred", "pred_b1"):
        assert "Accuracy = 81.4286% (57/70)" in cli("libsvm", test, f"{test}.{suffix}")
    true = [int(line.split()[0]) for line in test.read_text().splitlines()]
    output = np.loadtxt(f"{test}.pred_b1", skiprows=1)
    found = cli.json("libsvm", test, f"{test}.pred_b1")
    assert found["metrics"]["auc"]["value"] == pytest.approx(sk.roc_auc_score(true, output[:, 1]))
    expected = sk.f1_score(true, output[:, 0], pos_label=-1)
    assert found["classes"]["-1"]["f1"] == pytest.approx(expected)
    assert "--task binary or --task regression" in cli.error("libsvm", test, f"{test}.pred_svr")
    printed = cli("libsvm", test, f"{test}.pred_svr", "--task", "regression")
    assert "Mean squared error = 0.516127" in printed


def test_probabilities_go_by_their_label_line_and_labels_by_their_own_column(cli):
    predictions = "labels 3 1 2\n3 0.6 0.3 0.1\n2 0.1 0.5 0.4\n2 0.2 0.1 0.7\n1 0.2 0.7 0.1\n"
    found = score(cli, "3 1:1\n1 1:2\n2\n1 2:1\n", predictions).values("libsvm test out")
    assert (found["accuracy"], found["auc"]) == (0.75, 1)
    assert found["log_loss"] == pytest.approx(-np.log([0.6, 0.5, 0.7, 0.7]).mean())


def test_svmlights_decision_values_and_comments(cli):
    test = "# a comment\n+1 qid:1 1:1 # one\n-1 1:2\n\n-1 1:0\n+1 1:3\n"
    found = score(cli, test, "1.5\n0\n-0.2\n-0.1\n").values("libsvm test out --task binary")
    assert (found["accuracy"], found["auc"]) == (0.75, 0.75)


def test_a_plain_regression_and_other_labels_need_no_task(cli):
    assert score(cli, "1\n2\n3\n", "1.5\n2\n3\n").values("libsvm test out")["mae"] == 0.5 / 3
    assert score(cli, "2\n4\n4\n", "2\n2\n4\n").json("libsvm test out")["pos_label"] == 4


@pytest.mark.parametrize(
    ("test", "predictions", "message"),
    [
        ("1 1:1\n-1 1:2\n", "1\n", "2 examples but out has 1"),
        ("1\n-1\n", "1 1:1\n-1 1:2\n", "Line 1 of out should hold one number"),
        ("1,2 1:1\n", "1\n", "Line 1 of test should start with one numeric label"),
        ("1\n-1\n", "labels 1 -1\n1 0.5 0.5\n1 0.5\n", "Line 3 of out"),
        ("1\n-1\n", "1\nnan\n", "Line 2 of out"),
    ],
)
def test_mistakes(cli, test, predictions, message):
    assert message in score(cli, test, predictions).error("libsvm test out")


@pytest.mark.parametrize(
    ("test", "predictions", "accuracy"),
    [
        ("1234567\n7654321\n5\n", "1.23457e+06\n7.65432e+06\n1.23457e+06\n", 2 / 3),
        ("1000001\n1000002\n", "labels 1000002 1000001\n1e+06 .2 .8\n1e+06 .9 .1\n", 1),
        ("1000000\n1000001\n", "1000000\n1000000\n", 0.5),
    ],
)
def test_labels_that_were_printed_to_six_digits(cli, test, predictions, accuracy):
    assert score(cli, test, predictions).values("libsvm test out")["accuracy"] == accuracy


def test_six_digits_that_leave_the_class_or_the_task_open_are_refused(cli):
    message = score(cli, "1000001\n1000002\n7\n", "1e+06\n1e+06\n7\n").error("libsvm test out")
    assert "six digits, so 1e+06 could be any of 1000001, 1000002" in message
    score(cli, "250000\n310000\n1500000\n", "250010\n309990\n1.50001e+06\n")
    assert "--task regression" in cli.error("libsvm test out")
    assert cli.values("libsvm test out --task regression")["mae"] == 10


def test_svmlights_unlabelled_examples_are_left_out(cli):
    score(cli, "+1 1:1\n-1 1:1\n0 1:1\n+1 1:2\n", "1.2\n-0.7\n.3\n-.9\n")
    assert "an example with no label" in cli.error("libsvm test out")
    found = cli.json("libsvm test out --task binary")
    assert (found["n_rows"], found["n_ignored"], list(found["classes"])) == (3, 1, ["-1", "1"])
    assert found["metrics"]["auc"]["value"] == 0.5
    assert "(2/3)" in cli("libsvm test out --task binary")


def test_a_one_class_models_probabilities(cli):
    predictions = "label normal outlier\n-1 0.3 0.7\n1 0.9 0.1\n1 0.6 0.4\n"
    found = score(cli, "-1 1:1\n1 1:2\n-1 1:3\n", predictions).values("libsvm test out")
    assert found["log_loss"] == pytest.approx(-np.log([0.7, 0.9, 0.4]).mean())


def test_ratings_against_fractions_are_as_open_as_in_the_library(cli):
    score(cli, "1\n2\n3\n" * 2, "1.5\n2\n3\n" * 2)
    assert "--task regression" in cli.error("libsvm test out")
    assert cli.values("libsvm test out --task regression")["mae"] == pytest.approx(1 / 6)
