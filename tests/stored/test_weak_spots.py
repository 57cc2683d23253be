"""Stored samples of a report with classes, of gaps and of slices."""

import pickle
from pathlib import Path

import numpy as np

import evalkit as ek

STORED = Path(__file__).parent / "weak_spots" / "results.pickle"
ROWS = np.arange(400)
TRUE, PREDICTED = ROWS % 3, np.where(ROWS % 7 > 1, ROWS % 3, ROWS % 2)
TABLE = {"day": np.datetime64("2024-01-01") + ROWS % 10, "shop": np.array([*"abc"])[TRUE]}


def results():
    report = ek.evaluate(TRUE, PREDICTED, "macro_f1", by=ROWS // 250, per_class=True, ci=0.9)
    errors = ROWS % 7 + 50.0 * ((ROWS % 10 > 3) & (TRUE == 2))
    slices = ek.find_slices(ROWS / 2, ROWS / 2 + errors, TABLE)
    return {"report": report, "gaps": report.gaps(), "slices": slices}


def test_pickles_open_whole():
    stored, fresh = pickle.loads(STORED.read_bytes()), results()
    # As release 0.1 printed them: a stored interval keeps its limits, whatever the method is now.
    printed = "\n\n".join(map(str, [*stored.values(), stored["report"].gaps(1)]))
    assert f"{printed}\n" == STORED.with_suffix(".txt").read_text("utf-8")
    assert stored["report"]["macro_f1"] == fresh["report"]["macro_f1"]
    assert str(stored["slices"]) == str(fresh["slices"])
    np.testing.assert_array_equal(
        stored["report"].confusion_matrix, ek.confusion_matrix(TRUE, PREDICTED)
    )
    (found,) = stored["slices"].slices
    np.testing.assert_array_equal(found.mask(TABLE), (ROWS % 10 > 3) & (TRUE == 2))
    assert (found.kind, found.fault) == ("weak", None)
    kept, found_now = stored["slices"].to_dict(), fresh["slices"].to_dict()
    # Releases of scipy round so far a tail differently.
    np.testing.assert_allclose(kept.pop("p_adjusted"), found_now.pop("p_adjusted"), rtol=1e-9)
    assert kept == found_now
