"""`evalkit leaderboard`, and a file for each model."""

import numpy as np
import pandas as pd
import pytest

import evalkit as ek

RNG = np.random.default_rng(0)
N = 200
IDS, TRUE = np.arange(N) + 1000, RNG.integers(2, size=N)
MODELS = {
    name: (1 / (1 + np.exp(-RNG.normal((TRUE - 0.5) * skill)))).round(6)
    for name, skill in (("weak", 0.2), ("good", 2.0), ("near", 1.9))
}
SHOP = np.array([*"ab"])[np.arange(N) % 2]
FILES = "weak.csv good.csv near.csv"


def save(name, **columns):
    """In an order of its own."""
    table = pd.DataFrame({"id": IDS, **columns})
    table.sample(frac=1, random_state=len(name) + ord(name[0])).to_csv(name, index=False)


def assert_is(found, board):
    assert list(found["models"]) == list(board)
    assert found["contenders"] == board.contenders
    assert found["expected"] == pytest.approx(board.expected, abs=1e-3)
    for name, own in board.items():
        shown = found["models"][name]
        assert (shown["best_rank"], shown["worst_rank"]) == (own.best_rank, own.worst_rank)
        assert shown["value"] == pytest.approx(own.value)
        assert shown["behind"]["stderr"] == pytest.approx(own.behind.stderr)


@pytest.fixture
def board():
    return ek.leaderboard(TRUE, MODELS, "auc")


def test_a_column_for_each_model(cli, board, tmp_path):
    save("all.csv", y=TRUE, shop=SHOP, **MODELS)
    line = "leaderboard all.csv --truth y --pred weak good near"
    assert cli(line).strip() == str(board)
    found = cli.json(f"{line} --metrics auc brier --by shop --margin 0.2 --plot b.svg")
    assert_is(found, board)
    assert list(found["scores"]) == ["auc", "brier"]
    assert [own["group"] for own in found["groups"]] == ["a", "b"]
    assert [own["behind"]["no_worse"] for own in found["models"].values()] == [True, True, False]
    assert "True rank" in (tmp_path / "b.svg").read_text()


def test_a_file_for_each_model_after_the_solution(cli, board):
    save("solution.csv", target=TRUE, shop=SHOP)
    for name, scores in MODELS.items():
        save(f"{name}.csv", target=scores)
    assert_is(cli.json(f"leaderboard solution.csv {FILES} --id id --by shop"), board)
    found = cli.json(f"compare solution.csv {FILES} --id id --truth target --pred target")
    assert found["metrics"]["auc"]["scores"] == pytest.approx(board.scores["auc"])
    line = f"compare solution.csv {FILES} --id id --truth target --metrics recall --threshold"
    recall = cli.json(line, "good=0.9")["metrics"]["recall"]["scores"]["good"]
    assert recall == ek.recall_score(TRUE, MODELS["good"] >= 0.9)
    assert "the models are 'weak', 'good'" in cli.error(line, "best=0.9")
    assert "leaves one model" in cli.error("compare solution.csv good.csv --id id --truth target")
    assert "with --id" in cli.error(f"leaderboard solution.csv {FILES}")


def test_each_file_may_have_the_truth(cli, board):
    for name, scores in MODELS.items():
        save(f"{name}.csv", y=TRUE, p=scores)
    line = f"leaderboard {FILES} --id id --truth y"
    assert_is(cli.json(line, "--pred", "p"), board)
    assert "may be a copy of the truth; name the predictions with --pred" in cli.error(line)
    save("near.csv", y=TRUE[::-1], p=MODELS["near"])
    assert "The truth 'y' differs for" in cli.error(line, "--pred", "p")


def test_a_fault_names_its_file(cli):
    save("solution.csv", y=TRUE)
    for name, scores in MODELS.items():
        save(f"{name}.csv", y=scores)
    line = f"leaderboard solution.csv {FILES} --id id --metrics auc"
    save("near.csv", y=np.where(IDS == 1007, np.nan, MODELS["near"]))
    assert "of near.csv" in cli.error(line)
    save("near.csv", y=np.where(IDS == 1007, 1.5, MODELS["near"]))
    number = pd.read_csv("near.csv").y.argmax() + 2
    assert f"on line {number} of near.csv" in cli.error(line, "brier")
    pd.read_csv("good.csv")[1:].to_csv("near.csv", index=False)
    assert "near.csv" in cli.error(line)
    assert "named twice" in cli.error("leaderboard solution.csv good.csv good.csv --id id")


def test_class_columns_in_any_order_beside_labels(cli):
    true, classes = RNG.choice([*"abc"], N), [*"abc"]
    tables = [pd.DataFrame(RNG.dirichlet([1, 1, 1], N), columns=classes) for _ in range(2)]
    save("solution.csv", y=true, Usage=np.where(IDS < 1010, "Ignored", "Public"))
    save("one.csv", **tables[0])
    save("two.csv", **tables[1][[*"cab"]])
    save("three.csv", y=np.where(IDS % 2, true, "a"))
    models = {"one": tables[0], "two": tables[1], "three": np.where(IDS % 2, true, "a")}
    board = ek.leaderboard(true[10:], {n: own[10:] for n, own in models.items()}, "accuracy")
    line = "leaderboard solution.csv one.csv two.csv three.csv --id id --metrics accuracy"
    assert_is(cli.json(line), board)


def test_lists_of_items(cli):
    relevant, *ranked = (
        [" ".join(RNG.permutation([*"abcdef"])[:k]) for _ in IDS] for k in (1, 3, 3)
    )
    for name, cells in zip(("solution", "one", "two"), (relevant, *ranked)):
        save(f"{name}.csv", items=cells)
    board = ek.leaderboard(relevant, dict(zip(["one", "two"], ranked)), "map@3", item_sep=" ")
    assert_is(cli.json("leaderboard solution.csv one.csv two.csv --id id --metrics map@3"), board)


def test_graded_files(cli):
    grades = {name: (own > 0.5) == TRUE for name, own in MODELS.items()}
    for name, own in grades.items():
        save(f"{name}.csv", right=own * 1)
    found = cli.json(f"leaderboard {FILES} --id id --grade right")
    assert_is(found, ek.leaderboard(None, grades, "mean"))


def test_an_ending_in_capitals_is_no_part_of_a_name(cli):
    save("solution.csv", y=TRUE)
    save("Good.CSV", y=MODELS["good"])
    save("weak.csv", y=MODELS["weak"])
    assert "Good is the best of 2" in cli("leaderboard solution.csv Good.CSV weak.csv --id id")
