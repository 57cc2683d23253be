"""Sequences of tags in the shell."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import evalkit as ek

TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
RNG = np.random.default_rng(0)
CODES = [RNG.choice(5, RNG.integers(1, 7)) for _ in range(40)]
TRUE, NEW, OLD = (
    [[TAGS[code] for code in np.where(RNG.random(len(row)) < share, 0, row)] for row in CODES]
    for share in (0, 0.1, 0.6)
)
GENRES = ["news", "web"] * 20
EXPECTED = dict(ek.evaluate(TRUE, NEW))
SCORE = "score t.csv --truth tags --pred new"


def write(rows, header=("tags", "new"), path="t.csv"):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def write_tokens():
    rows = [
        (f"s{row}", f"word{place}", GENRES[row], row % 3, *tags)
        for row, sides in enumerate(zip(TRUE, NEW, OLD))
        for place, tags in enumerate(zip(*sides))
    ]
    write(rows, ("sentence", "word", "genre", "w", "tags", "new", "old"))


@pytest.mark.parametrize("spell", [" ".join, str, json.dumps, lambda row: str(np.array(row))])
def test_a_sequence_in_each_cell(cli, spell):
    write(zip(map(spell, TRUE), map(spell, NEW)))
    assert cli.values(SCORE) == EXPECTED
    assert "--task tokens" in cli.error(f"{SCORE} --metrics f1")


def test_padded_codes_with_their_names(cli):
    lines = (
        {"tags": [-100, *map(TAGS.index, true)], "new": [3, *map(TAGS.index, new)]}
        for true, new in zip(TRUE, NEW)
    )
    Path("t.jsonl").write_text("\n".join(map(json.dumps, lines)))
    line = "score t.jsonl --truth tags --pred new"
    names = ",".join(f"{code}={tag}" for code, tag in enumerate(TAGS))
    assert cli.values(line, "--labels", names) == EXPECTED
    assert "--labels 0=O" in cli.error(line, "--metrics", "entity_f1")
    assert cli.values(line, "--task", "tokens")["accuracy"] == EXPECTED["accuracy"]


def test_a_token_in_each_row(cli):
    write_tokens()
    found = cli.json(f"{SCORE} --query sentence --by genre --weight w --per-class")
    report = ek.evaluate(TRUE, NEW, by=GENRES, sample_weight=np.arange(40) % 3, per_class=True)
    assert found["n_rows"] == 40
    for kind, parts in ("groups", report.groups), ("classes", report.classes):
        values = [own["metrics"]["entity_f1"]["value"] for own in found[kind]]
        assert values == pytest.approx([own["entity_f1"] for own in parts.values()])
    assert "name the column of the sentences" in cli.error(f"{SCORE} --metrics entity_f1")
    assert "--by differs between the rows" in cli.error(f"{SCORE} --query sentence --by word")


def test_the_rows_of_a_sentence_stand_together(cli):
    write([(1, "B-PER", "O"), (2, "O", "O"), (1, "I-PER", "O")], ("sentence", "tags", "new"))
    assert "on line 4" in cli.error(f"{SCORE} --query sentence")


def test_a_bad_token_is_named_by_its_sentence(cli):
    write([(7, "B-PER", "O"), (2, "O", "O"), (2, "O", "PER")], ("sentence", "tags", "new"))
    assert "the sentence that begins on line 3" in cli.error(f"{SCORE} --query sentence")


def test_compare_and_a_strict_scheme(cli):
    write_tokens()
    line = "compare t.csv --truth tags --pred old new --query sentence --metrics"
    assert "new is better than old" in cli(line, "entity_f1(scheme=IOB2)")
    strict = ek.entity_f1_score(TRUE, NEW, scheme="IOB2")
    assert cli.values(f"{SCORE} --query sentence --scheme IOB2")["entity_f1"] == strict


def test_two_files(cli):
    write(enumerate(map(" ".join, TRUE)), ("id", "tags"))
    write([*enumerate(map(" ".join, NEW))][::-1], ("id", "tags"), "s.csv")
    assert cli.values("score t.csv s.csv --id id") == EXPECTED


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (("O O", "O"), "(row 2 of the data), 1 tag where the truth has 2"),
        (("O O", "O PER"), "no tag on line 3"),
        (("O O", '["O", null]'), "(row 2 of the data), which lacks a tag"),
    ],
)
def test_a_bad_cell_is_named(cli, last, message):
    write([("B-PER O", "B-PER O"), last])
    assert message in cli.error(f"{SCORE} --metrics entity_f1")
