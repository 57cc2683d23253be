"""Real processes, which talk over gloo on the loopback interface."""

import io
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import evalkit as ek

torch = pytest.importorskip("torch")

WORKER = """
import json, sys
from datetime import timedelta
import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset
import evalkit as ek

rank, folder = int(sys.argv[1]), sys.argv[2]
store = dist.FileStore(f"{folder}/store", 2)
dist.init_process_group("gloo", store=store, rank=rank, world_size=2, timeout=timedelta(minutes=2))
found = {}

def report(name, accumulator, **keywords):
    try:
        whole = ek.integrations.torch.gather(accumulator, **keywords)
        found[name] = {"rows": whole.n_rows, **whole.result().to_floats()}
    except ValueError as error:
        found[name] = str(error)

for name, (y, logits, metrics, options) in torch.load(f"{folder}/data.pt").items():
    rows = TensorDataset(torch.arange(len(y)), y, logits)
    counted, padded = (ek.Accumulator(metrics, **options) for _ in range(2))
    with torch.inference_mode():
        for index, y, logits in DataLoader(rows, 8, sampler=DistributedSampler(rows)):
            counted.update(y, logits, ids=index)
            padded.update(y, logits)
        report(name, counted)
    report(f"{name} again", counted)
    report(f"{name} padded", padded)

gap = ek.metric(lambda y, p: abs(y - p).max(), needs="value", greater_is_better=False)
own = ek.Accumulator({"gap": gap})
if rank:
    own.update([1.0, 2.0], [1.5, 4.0], ids=[0, 1])
report("one rank is empty", own)
report("group", own, group=dist.new_group([1]))
report("unlike", ek.Accumulator(["auc", "f1"][rank]))
dist.destroy_process_group()
print(json.dumps(found))
"""


def data_sets():
    rng = np.random.default_rng(0)
    tokens = np.where(rng.random((21, 6)) < 0.2, -100, rng.integers(5, size=(21, 6)))
    of_classes = ["accuracy", "macro_f1", "log_loss"]
    found = {
        "binary": (rng.integers(2, size=101), rng.normal(size=101), ["auc", "f1"], {}),
        "classes": (rng.integers(30, size=101), rng.normal(size=(101, 30)), of_classes, {}),
        "tokens": (tokens, rng.normal(size=(21, 6, 5)), of_classes, {"task": "tokens"}),
    }
    return {
        name: (torch.tensor(y), torch.tensor(logits), metrics, {"input": "logit", **options})
        for name, (y, logits, metrics, options) in found.items()
    }


@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback interface")
def test_two_processes_give_the_value_of_one(tmp_path):
    torch.save(data_sets(), tmp_path / "data.pt")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", WORKER, str(rank), str(tmp_path)],
            env=environment,
            stdout=subprocess.PIPE,
        )
        for rank in range(2)
    ]
    try:
        printed = [worker.communicate(timeout=300)[0] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
    first, second = (json.loads(own.splitlines()[-1]) for own in printed)
    assert "not in group" in first.pop("group")
    assert second.pop("group") == first["one rank is empty"] == {"rows": 2, "gap": 2}
    assert first == second
    assert "differ in metrics" in first["unlike"]
    for name, (y, logits, metrics, options) in data_sets().items():
        expected = ek.evaluate(y, logits, metrics, **options).to_floats()
        assert first[name] == pytest.approx({"rows": len(y), **expected}, rel=1e-12)
        assert first[f"{name} again"] == first[name]
        assert first[f"{name} padded"]["rows"] == len(y) + 1


def test_without_a_group_it_is_the_accumulator_itself():
    accumulator = ek.Accumulator("accuracy")
    assert ek.integrations.torch.gather(accumulator) is accumulator
    with pytest.raises(ValueError, match="of type Report; pass the Accumulator itself"):
        ek.integrations.torch.gather(ek.evaluate([0, 1], [0, 1], "accuracy"))


def test_what_a_checkpoint_may_hold():
    def reloaded(value):
        torch.save({"validation": value}, file := io.BytesIO())
        return torch.load(io.BytesIO(file.getvalue()), weights_only=True)["validation"]

    accumulator = ek.Accumulator(["auc", "log_loss"])
    accumulator.update([0, 1, 1], [0.3, 0.2, 0.9], ids=[0, 1, 2])
    report = accumulator.result()
    assert reloaded(report.to_floats()) == dict(report)
    assert dict(ek.from_dict(reloaded(accumulator.to_dict())).result()) == dict(report)
    for refused in (report, report["auc"], accumulator):
        with pytest.raises(pickle.UnpicklingError, match="Weights only load failed"):
            reloaded(refused)
