"""Several columns of clusters mean the coarsest, or are refused."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evalkit as ek

RNG = np.random.default_rng(3)
PUPIL = RNG.permutation(720) // 3
SCHOOL, SITTING = PUPIL // 20, np.arange(720) % 15
TRUE = RNG.normal(size=720)
GUESS = TRUE + RNG.normal(size=12)[SCHOOL] + RNG.normal(size=720)
NESTED, CROSSED = {"pupil": PUPIL, "school": SCHOOL}, {"school": SCHOOL, "sitting": SITTING}

FORMS = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "matrix": lambda columns: np.column_stack([*columns.values()]),
    "tuples": lambda columns: list(zip(*columns.values())),
    "index": lambda columns: pd.MultiIndex.from_arrays([*columns.values()]),
}


def limits(found):
    return found.low, found.high


def of_evaluate(clusters):
    return limits(ek.evaluate(TRUE, GUESS, "r2", ci=0.95, clusters=clusters)["r2"])


def of_compare(clusters):
    models = {"old": GUESS, "new": (TRUE + GUESS) / 2}
    return limits(ek.compare(TRUE, models, "mae", clusters=clusters)["new"])


def of_batches(clusters):
    accumulator = ek.Accumulator("mae", ci=0.95)
    accumulator.update(TRUE, GUESS, clusters=clusters)
    return limits(accumulator.result()["mae"])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("verb", [of_evaluate, of_compare, of_batches])
def test_nested_columns_are_the_coarsest_and_crossed_ones_are_refused(verb, form):
    assert verb(FORMS[form](NESTED)) == pytest.approx(verb(SCHOOL))
    with pytest.raises(ek.AmbiguousInputError) as caught:
        verb(FORMS[form](CROSSED))
    assert caught.value.options == ("clusters",)


def test_columns_may_cross_within_the_coarsest_and_a_constant_one_is_passed_over():
    within = {"pupil": PUPIL, "sitting": SCHOOL * 15 + SITTING, "school": SCHOOL}
    assert of_evaluate(within | {"year": [2020] * 720}) == of_evaluate(SCHOOL)
    assert "12 clusters of the coarsest" in str(ek.evaluate(TRUE, GUESS, ci=0.95, clusters=within))


def test_a_joined_key_is_the_way_out():
    joined = [f"{a}/{b}" for a, b in zip(SCHOOL, PUPIL % 20)]
    assert of_batches(joined) == pytest.approx(of_batches(PUPIL))


def test_slices_and_reports_refuse_crossed_columns(tmp_path):
    with pytest.raises(ek.AmbiguousInputError):
        ek.find_slices(TRUE, GUESS, {"true": TRUE}, clusters=CROSSED)
    with pytest.raises(ek.AmbiguousInputError):
        ek.write_report(tmp_path / "report.html", TRUE, GUESS, clusters=CROSSED)


def test_batches_choose_the_column_by_name_and_on_all_their_rows():
    accumulator = ek.Accumulator("mae", ci=0.95)
    for school in range(12):  # alone, each shows only pupils and sittings, which cross
        rows = school == SCHOOL
        columns = [*(NESTED | {"sitting": SCHOOL * 15 + SITTING}).items()][:: (-1) ** school]
        accumulator.update(TRUE[rows], GUESS[rows], clusters={k: v[rows] for k, v in columns})
        accumulator = ek.from_dict(accumulator.to_dict())
    assert limits(accumulator.result()["mae"]) == pytest.approx(of_batches(SCHOOL))


def test_columns_that_cross_only_between_batches_are_refused():
    accumulator = ek.Accumulator("mae", ci=0.95)
    for sitting in range(15):
        rows = sitting == SITTING
        accumulator.update(
            TRUE[rows], GUESS[rows], clusters={k: v[rows] for k, v in CROSSED.items()}
        )
    with pytest.raises(ek.AmbiguousInputError):
        accumulator.result()


def test_an_accumulator_of_the_first_release_goes_on_combining():
    path = Path(__file__).parents[1] / "stored" / "clusters" / "crossed-0.1.json"
    accumulator, row = ek.from_dict(json.loads(path.read_text())), np.arange(48)
    true, guess = row * 1.5, row * 1.5 + row % 5 + 0.5
    accumulator.update(
        true[24:], guess[24:], clusters={"site": row[24:] // 12, "patient": row[24:] % 6}
    )
    combined = ek.evaluate(true, guess, "mae", ci=0.95, clusters=row // 12 * 6 + row % 6)
    assert limits(accumulator.result()["mae"]) == pytest.approx(limits(combined["mae"]))
