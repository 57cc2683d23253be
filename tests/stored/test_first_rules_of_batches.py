"""An accumulator that release 0.1 stored half-way ends with the values that release gave.

The sample has its checkpoint of each run after six rows, and its report on all twelve.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalkit as ek

SAMPLE = Path(__file__).parent / "accumulator" / "first-rules-2.json"

ROWS = np.arange(12)
BINARY, CODES, PROBA = ROWS % 2, ROWS % 3, (ROWS * 5 % 12 + 1) / 16
MATRIX = (np.eye(3)[CODES] + 2 * np.eye(3)[ROWS // 4] + 1) / 6
WORDS, LOGITS = np.array(["a", "b", "c"]), 9 * MATRIX - 7 * PROBA[:, None]
TAGS = [["B", "O", "O"], ["O", "B"], ["O", "O"]] * 4
RELEVANT = [[] if row % 3 else [row] for row in ROWS.tolist()]

# The metrics, the options, the truth and the prediction. Each is read otherwise today, or refused.
RUNS = {
    "-100": (["accuracy", "macro_f1"], {}, np.where(ROWS % 4, CODES, -100), CODES),
    "255": (None, {}, np.where(ROWS % 4, CODES, 255), CODES),
    "one-hot": (["accuracy", "f1"], {}, np.eye(3, dtype=int)[CODES], MATRIX * 0.9 + 0.1 / 3),
    "two logits": ("auc", {}, BINARY, LOGITS[:, :2]),
    "three logits": (None, {}, CODES, LOGITS),
    "no distribution": ("log_loss", {}, CODES, MATRIX**0.5),
    "log loss of sets": ("log_loss", {}, MATRIX > 0.3, MATRIX),
    "threshold of 0": ("accuracy", {"input": "logit", "threshold": 0}, BINARY, LOGITS[:, 0]),
    "named columns": ("accuracy", {}, WORDS[CODES], pd.DataFrame(MATRIX, columns=WORDS[::-1])),
    "tags": ("accuracy", {}, TAGS, [row[::-1] for row in TAGS]),
    "undefined": (["recall", "mcc", "fpr"], {}, 0 * BINARY, 0 * BINARY),
    "constant": ("r2", {}, 0 * PROBA + 1.5, PROBA),
    "zero truth": ("mape", {}, CODES, PROBA),
    "empty rows": ("mean_f1", {}, [*map(set, RELEVANT)], [*map(set, RELEVANT)]),
    "ties": ("top_k_accuracy", {}, CODES // 2 + (ROWS > 0), np.full((12, 3), 1 / 3)),
    "empty queries": (["ndcg@2", "recall@2"], {}, RELEVANT, np.c_[ROWS + 1, ROWS]),
    "default queries": (None, {"task": "ranking"}, RELEVANT, np.c_[ROWS + 1, ROWS]),
    "masks": ("accuracy", {"task": "tokens"}, np.c_[CODES, -100 * BINARY], np.c_[CODES, CODES]),
}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def fed(accumulator, name, rows):
    accumulator.update(*(column[rows] for column in RUNS[name][2:]))
    return accumulator


def fresh(name):
    return ek.Accumulator(RUNS[name][0], **RUNS[name][1])


def stored(name):
    return json.loads(SAMPLE.read_text())[name]


@pytest.mark.parametrize("name", RUNS)
def test_a_run_ends_as_it_began(name):
    opened = ek.from_dict(stored(name)["checkpoint"])
    again = ek.from_dict(json.loads(json.dumps(opened.to_dict())))
    for accumulator in (opened, again, pickle.loads(pickle.dumps(opened))):
        report = fed(accumulator, name, slice(6, None)).result()
        assert dict(report) == pytest.approx(stored(name)["report"])


@pytest.mark.parametrize("name", RUNS)
def test_it_merges_with_a_new_one_only_where_the_batches_count_alike(name):
    opened = ek.from_dict(stored(name)["checkpoint"])
    try:
        report = (fed(fresh(name), name, slice(6, None)) + opened).result()
    except ValueError:
        assert name not in ("undefined", "constant", "default queries")
    else:
        assert dict(report) == pytest.approx(stored(name)["report"])
