"""Names such as top5_accuracy."""

import pickle

import numpy as np
import pytest

import evalkit as ek
from evalkit._cli import main

TRUE, SCORES = np.arange(70) % 7, np.random.default_rng(0).dirichlet(np.ones(7), 70)
WANTED = ek.top_k_accuracy_score(TRUE, SCORES, k=5)


@pytest.mark.parametrize("name", ["top5_accuracy", "Top_5_accuracy", "top-5 accuracy", "top5_acc"])
def test_the_number_is_k(name):
    assert dict(ek.evaluate(TRUE, SCORES, name)) == {name: WANTED}
    assert pickle.loads(pickle.dumps(ek.metric(f"neg_{name}")))(TRUE, SCORES) == -WANTED


def test_options_go_beside_it():
    assert ek.metric("top5_accuracy(normalize=False)")(TRUE, SCORES) == round(70 * WANTED)
    for name, why in [("top5_accuracy(k=3)", "gives k twice"), ("top0_accuracy", "k must")]:
        with pytest.raises(ValueError, match=why):
            ek.metric(name)


def test_in_the_shell(tmp_path, capsys):
    path, names = tmp_path / "a.csv", [f"p{k}" for k in range(7)]
    header = ",".join(["y", *names])
    np.savetxt(path, np.c_[TRUE, SCORES], "%.12g", ",", header=header, comments="")
    assert not main(
        ["score", str(path), "--truth", "y", "--pred", *names, "--metrics", "top5_accuracy"]
    )
    assert capsys.readouterr().out.splitlines()[-1].split()[:2] == [
        "top5_accuracy",
        f"{WANTED:.4f}",
    ]
