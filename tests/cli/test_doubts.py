"""A file with several readings is refused, and each flag that is named gives its own reading."""

from pathlib import Path

import pandas as pd
import pytest

SCORE = "score a.csv --truth y --pred p --metrics"
KILOS = "/".join(f"{n}.5 kg" for n in range(12))
LOOSE, EXACT = "--match loose", "--match exact"
LISTS, CLASSES = "--task multilabel", "--task multiclass"


def write(true, predicted):
    pd.DataFrame({"y": true.split("/"), "p": predicted.split("/")}).to_csv("a.csv", index=False)


def assert_settled(cli, line, readings):
    message = cli.error(line)
    for flags, value in readings.items():
        assert flags in message.replace("'", "")
        assert [*cli.values(f"{line} {flags}").values()] == [pytest.approx(value)]
        assert not cli.stderr


@pytest.mark.parametrize(
    ("true", "predicted", "metric", "readings"),
    [
        ("Ash/Elm/oak/oak", "ash/elm/oak/elm", "accuracy", {LOOSE: 0.75, EXACT: 0.25}),
        ("Yes/yes/no/no", "yes/Yes/no/yes", "accuracy", {LOOSE: 0.75, EXACT: 0.25}),
        ("Y/y/N/N", "Y/Y/N/Y", "accuracy", {LOOSE: 0.75, EXACT: 0.5}),
        ("no  go/go/x/x", "no go/go/x/go", "accuracy", {LOOSE: 0.75, EXACT: 0.5}),
        ("yes/no/no/no", "yes./\uff4e\uff4f/no/yes", "accuracy", {LOOSE: 0.75, EXACT: 0.25}),
        ("0706/0372/1100/1100", "706/372/1100/372", "accuracy", {LOOSE: 0.75, EXACT: 0.25}),
        ("7/7/8/9", "007/7/8/8", "accuracy", {LOOSE: 0.75, EXACT: 0.5}),
        ("01/02/03/03", "1.0/2.0/3.0/1.0", "accuracy", {LOOSE: 0.75, EXACT: 0}),
        ("0706 11/11", "706 11/11", "recall@2", {LOOSE: 1, EXACT: 0.75}),
        ("0706 11/0706 11", "706 11/0706 11", "recall@2", {LOOSE: 1, EXACT: 0.75}),
        ("Tea jam/jam", "tea jam/jam", "recall@2", {LOOSE: 1, EXACT: 0.75}),
        ("Tea jam/tea", "tea jam/tea", "mean_f1", {LOOSE: 1, EXACT: 0.75}),
        ("x y/z", "y x/z", "accuracy", {LISTS: 1, CLASSES: 0.5}),
        ("x y/x/y", "x/x/y", "micro_f1", {LISTS: 6 / 7, CLASSES: 2 / 3}),
        ("['x', 'y']/['z']", "['y', 'x']/['z']", "accuracy", {LISTS: 1, CLASSES: 0.5}),
        ("x y|z/z", "z|x y/z", "accuracy", {f"{LISTS} --item-sep |": 1, CLASSES: 0.5}),
        ("4/a", "3,4/a", "mrr@3", {"--item-sep ,": 0.75, "--item-sep space": 0.5}),
        (KILOS, KILOS, "accuracy", {CLASSES: 1}),
        ("USD 1.5/USD 2/USD 3", "USD 1.6/USD 2.2/USD 3", "accuracy", {CLASSES: 1 / 3}),
        ("1/0/0/1", "9/3/2/1", "hit_rate@3", {"--task ranking": 0.25}),
        ("2/1/2/1", "2/2/1/1", "hit_rate@3", {"--task ranking": 0.5}),
        ("true/false", "9/3", "hit_rate@3", {"--task ranking": 0}),
    ],
)
def test_cells_with_two_readings(cli, true, predicted, metric, readings):
    write(true, predicted)
    assert_settled(cli, f"{SCORE} {metric}", readings)


ICD = "/".join(f"A0{n}.{n + 1}" for n in range(12))


@pytest.mark.parametrize(
    ("true", "predicted", "flags", "value"),
    [
        ("AA/Aa/aa/aa", "AA/aa/Aa/aa", "micro_f1", 0.5),
        ("o/O/x/X", "o/O/X/X", "micro_f1", 0.75),
        ("us/US/us/us", "US/US/US/US", "micro_f1 --labels us US", 0.25),
        ("us/us/we", "US/us/we", "micro_f1 --labels us US we", 2 / 3),
        ("Ash/ash/elm", "Ash/elm/elm", "accuracy", 2 / 3),  # the same under either reading
        ("two/years/two years", "two/two/two years", "accuracy", 2 / 3),
        ("good/very good/bad/very bad", "good/good/bad/very bad", "micro_f1", 0.75),
        ("1 star/2 stars/3 stars", "4 stars/5 stars/3 stars", "micro_f1", 1 / 3),
        ("[0, 10]/[10, 20]/[PAD]", "[0, 10]/[0, 10]/[0, 10]", "micro_f1", 1 / 3),
        (ICD, ICD, "micro_f1", 1),
        ("aB ab/cd/ef", "AB ab/cd/ef", "hit_rate@2", 1),
    ],
)
def test_cells_with_one_reading(cli, true, predicted, flags, value):
    write(true, predicted)
    assert [*cli.values(f"{SCORE} {flags}").values()] == [pytest.approx(value)]
    assert not cli.stderr


@pytest.mark.parametrize(
    ("solution", "submission", "by_id", "by_position"),
    [
        ("id,y a,1 b,5 c,9", "id,p a,1 c,9 b,5", "--id id", 8 / 3),
        ("id,y a,1 b,5 c,9", "key,p a,1 c,9 b,5", "--id id --pred-id key", 8 / 3),
        ("g,id,y 1,a,1 2,b,5 1,c,9", "g,id,p 1,a,1 1,c,9 2,b,5", "--id id", 8 / 3),
        ("u,i,y 1,a,1 1,b,5 2,a,9", "u,i,p 2,a,9 1,a,1 1,b,5", "--id u i", 16 / 3),
    ],
)
def test_the_same_order_against_the_ids(cli, solution, submission, by_id, by_position):
    for name, text in (("a.csv", solution), ("b.csv", submission)):
        Path(name).write_text(text.replace(" ", "\n"))
    line = "score a.csv b.csv --truth y --pred p --metrics mae"
    assert_settled(cli, f"{line} --same-order", {"--ignore-ids": by_position})
    assert f"pass {by_id} instead" in cli.error(f"{line} --same-order")
    assert cli.values(f"{line} {by_id}") == {"mae": 0}


def test_ids_that_are_out_of_step_with_one_lost_or_to_no_effect(cli):
    Path("a.csv").write_text("id,y\na,1\nb,5\nc,9\nd,1\n")
    Path("b.csv").write_text("id,p\nb,5\nc,9\nd,1\ne,1\n")
    line = "score a.csv b.csv --truth y --metrics mae --same-order"
    assert "--id id" in cli.error(line)
    Path("b.csv").write_text("id,p\nd,1\nc,1\nb,1\na,1\n")
    assert cli.values(line) == {"mae": 3}


@pytest.mark.parametrize(("name", "cells"), [("index", [2, 0, 1]), ("store", [30, 20, 10])])
def test_a_key_among_the_targets(cli, name, cells):
    table = pd.DataFrame({name: cells, "id": [*"abc"], "y": [1.0, 5, 9]})
    table.to_csv("a.csv", index=False)
    table.assign(y=table.y + 2)[::-1].to_csv("b.csv", index=False)
    line = "score a.csv b.csv --id id --metrics mae"
    assert "--truth" in cli.error(line)
    assert cli.values(f"{line} --truth y") == {"mae": 2}
    assert cli.values(f"{line} --truth y {name}") == {"mae": 1}


def test_a_stray_quote_among_cells_of_several_lines(cli):
    real = '1,1,"dear all\nyes, no, maybe"\n' * 3
    Path("a.csv").write_text(f"y,p,text\n{real}")
    assert cli.json(f"{SCORE} mae")["n_rows"] == 3
    Path("a.csv").write_text(f'y,p,text\n{real}1,2,"12 inch\n3,5,or 14"\n')
    assert_settled(cli, f"{SCORE} mae", {"--quotes on": 0.25})
    assert "line 8" in cli.error(f"{SCORE} mae")


@pytest.mark.parametrize("scale", [["low", "mid", "high"], ["1", "2", "3"]])
def test_the_order_of_the_columns_is_no_scale_of_ratings(cli, scale):
    low, mid, high = scale
    columns = {f"p_{high}": [0, 0, 1, 0], f"p_{low}": [1, 0, 0, 0], f"p_{mid}": [0, 1, 0, 1]}
    pd.DataFrame({"y": [low, mid, high, low], **columns}).to_csv("a.csv", index=False)
    line = f"score a.csv --truth y --pred {' '.join(columns)} --metrics qwk"
    if low == "low":
        assert "--labels" in cli.error(line)
        line += f" --labels {' '.join(scale)}"
    assert cli.values(line)["qwk"] == pytest.approx(0.8)


def test_a_column_of_folds_is_no_class(cli):
    Path("a.csv").write_text("y,cat,dog,owl,fold\ncat,0.8,0.1,0.1,3\ndog,0.1,0.8,0.1,4\n")
    line = "score a.csv --truth y --metrics accuracy --pred cat dog owl"
    assert cli.values(line)["accuracy"] == 1
    assert "'fold'" in cli.error(f"{line} fold")
