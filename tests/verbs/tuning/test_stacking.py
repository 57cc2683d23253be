"""`stack`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics as sk

import evalkit as ek


def models(n, n_classes, seed=0):
    """Labels, the best probabilities, and three models: two see half of the signal, one none."""
    rng = np.random.default_rng(seed)
    first, second, noise = rng.standard_normal((3, n, n_classes))
    true = (first + second + rng.gumbel(size=first.shape)).argmax(1)
    logits = {"best": first + second, "shy": first / 2, "bold": 2 * second, "noise": noise}
    given = {
        name: softmax(z, 1)[:, 1 if n_classes == 2 else slice(None)] for name, z in logits.items()
    }
    return true, given.pop("best"), given


@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_recovers_the_best_combination_on_new_rows(n_classes):
    (true, _, seen), (new_true, best, new) = (models(3000, n_classes, seed) for seed in (0, 1))
    stacked = ek.stack(true, seen)
    reordered = dict(reversed(new.items()))
    assert sk.log_loss(new_true, stacked.predict(reordered)) < sk.log_loss(new_true, best) + 0.005
    assert stacked.oof_score == pytest.approx(sk.log_loss(true, stacked.oof_proba))
    average = sk.log_loss(true, np.mean(list(seen.values()), 0))
    assert stacked.oof_score + 0.05 < stacked.average_scores["log_loss"] == pytest.approx(average)
    assert {name: found["log_loss"] for name, found in stacked.model_scores.items()} == (
        pytest.approx({name: sk.log_loss(true, proba) for name, proba in seen.items()})
    )


def test_a_frame_words_and_two_columns_change_nothing():
    true, _, given = models(200, 2)
    ids = np.arange(200) % 3
    expected = ek.stack(true, given, folds=ids).oof_proba
    words = np.array(["well", "ill"])[true]
    columns = {name: np.stack([p, 1 - p], 1) for name, p in given.items()}
    assert (ek.stack(true, pd.DataFrame(given), folds=ids).oof_proba == expected).all()
    assert (ek.stack(words, columns, pos_label="ill", folds=ids).oof_proba[:, 0] == expected).all()


def test_rows_without_weight_play_no_part():
    true, _, given = models(300, 2)
    ids, kept = np.arange(300) % 3, np.arange(300) < 200
    weighted = ek.stack(np.where(kept, true, 1 - true), given, folds=ids, sample_weight=7 * kept)
    alone = ek.stack(true[kept], {name: p[kept] for name, p in given.items()}, folds=ids[kept])
    np.testing.assert_allclose(weighted.predict(given), alone.predict(given), atol=1e-6)


def test_identical_and_certain_models_are_safe():
    true = np.arange(40) % 2
    found = ek.stack(true, {"a": true, "b": true, "wrong": 1 - true}).oof_proba
    assert min(found.min(), (1 - found).min()) >= 1e-12
    assert (found.round() == true).all()


def test_bad_input():
    true, _, given = models(30, 2)
    for predictions, message in [
        (list(given.values()), "pass a dict"),
        ({"shy": given["shy"]}, "two or more models"),
        (given | {"odd": given["shy"][1:]}, r"predictions\['odd'\] has 29"),
        (given | {"odd": given["shy"] - 1}, r"predictions\['odd'\] has a value outside"),
    ]:
        with pytest.raises(ValueError, match=message):
            ek.stack(true, predictions)
    with pytest.raises(ValueError, match="the fit is for 'shy', 'bold', 'noise'"):
        ek.stack(true, given).predict({"shy": [0.5], "bold": [0.5]})
