"""Two torchrun workers on gloo, against one process."""

import os
import subprocess
import sys
from copy import deepcopy
from itertools import product
from pathlib import Path

import pytest
import torch

import isicbench
from isicbench_systems.training import checkpoints
from isicbench_systems.training.loop import bucketed

pytestmark = pytest.mark.slow

SPEAKER = """
import os, signal
from pathlib import Path
from isicbench_systems.isic.speakers import Speaker

class Mortal(Speaker):
    calls = 0

    def predict(self, items):
        self.calls += 1
        if os.environ.get("DIE") == os.environ.get("RANK", "") and self.calls == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().predict(items)
"""
TRAINING = """
import sys, torch
from pathlib import Path
from isicbench import workers
from isicbench_systems.training import checkpoints
from isicbench_systems.training.loop import Objective, Schedule, fit

exec(Path("models.py").read_text())
for name, layers in LAYERS.items():
    model, folder = build(layers), Path(sys.argv[1], name)
    objective = Objective(POINTS, len, lambda batch: loss(model, batch), lambda: float(loss(model, POINTS)))
    # Of 16 points, batches of five do not split evenly, and the last leaves a worker with nothing.
    schedule = Schedule(3, 5) if name == "plain" else Schedule(1, 8)
    fit(model, torch.optim.SGD(model.parameters(), 0.1), objective, schedule, folder, 0)
    checkpoints.save(folder / f"{workers.rank()}.safetensors", checkpoints.weights_of(model), {})
"""
MODELS = """
LAYERS = {"plain": [], "noisy": [torch.nn.BatchNorm1d(6), torch.nn.Dropout(0.5)]}
POINTS = list(torch.randn(16, 4, generator=torch.Generator().manual_seed(0)))

def build(layers):
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(3, 6), *layers, torch.nn.Linear(6, 1))

def loss(model, batch):
    batch = torch.stack(list(batch))
    return (model(batch[:, :3]) - batch[:, 3:]).square().mean()
"""


def torchrun(*arguments, **environment):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", **environment}
    return subprocess.run([sys.executable, *launcher, *arguments], env=environment, capture_output=True, text=True)


def texts(path):
    return isicbench.validate(path).texts


def test_two_workers_write_what_one_does_also_after_a_kill(shapes_drawn):
    Path("mortal").mkdir()
    Path("mortal/mortal.py").write_text(SPEAKER)
    Path("mortal/system.toml").write_text(
        'entry = "mortal:Mortal"\ntasks = ["isic-shapes"]\nuses = ["image", "value-partition"]\nsettings.alpha = 10'
    )
    expected = texts(isicbench.run("mortal", seed=1, metrics=None).out)
    run = ["-m", "isicbench", "run", "--system", "mortal", "--seed", "1", "--out", "two.jsonl", "--json", "--no-score"]

    assert torchrun(*run, DIE="1").returncode
    assert not Path("two.jsonl").exists()
    runs = Path(os.environ["ISICBENCH_HOME"], "runs")
    left = {path: path.read_bytes() for path in runs.glob("*/*.jsonl")}
    finished = torchrun(*run)
    assert finished.returncode == 0, finished.stderr
    assert "Resuming" in finished.stderr
    assert finished.stdout.count('"items": 1600') == 1
    assert texts("two.jsonl") == expected

    for path, content in left.items():  # the same kill, torn mid-line, and resumed by one process
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content + b'{"texts": {"test/00')
    alone = subprocess.run([sys.executable, *run], capture_output=True, text=True)
    assert "Resuming" in alone.stderr
    assert texts("two.jsonl") == expected


def test_two_workers_take_the_steps_of_one_and_each_has_its_own_dropout_and_batch_statistics():
    Path("models.py").write_text(MODELS)
    Path("train.py").write_text(TRAINING)
    subprocess.run([sys.executable, "train.py", "one"], check=True)
    finished = torchrun("train.py", "two")
    assert finished.returncode == 0, finished.stderr

    exec(MODELS, defined := {"torch": torch})
    model = defined["build"](defined["LAYERS"]["noisy"])
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for step, batch in enumerate(bucketed(defined["POINTS"], len, 8, "0/0")):
        optimizer.zero_grad()
        for rank, copy in enumerate([model, deepcopy(model)]):  # the first worker's running statistics are kept
            torch.manual_seed(2 * step + rank)
            (defined["loss"](copy, batch[rank::2]) / 2).backward()
        for own, other in zip(model.parameters(), copy.parameters(), strict=True):
            own.grad += other.grad
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()

    expected = {"plain": checkpoints.load(Path("one/plain/0.safetensors"))[0], "noisy": checkpoints.weights_of(model)}
    for name, rank in product(expected, (0, 1)):
        torch.testing.assert_close(checkpoints.load(Path(f"two/{name}/{rank}.safetensors"))[0], expected[name])


def test_run_trains_on_two_workers_first():
    system = "pointer_generator"
    settings = ["--set", "epochs=2", "--set", "width=16"]
    finished = torchrun("-m", "isicbench", "run", "--system", system, "--out", "a.jsonl", "--no-score", *settings)
    assert finished.returncode == 0, finished.stderr
    training = isicbench.validate("a.jsonl").header.run["configuration"]["training"]
    assert training["hardware"].endswith("2 workers")
    assert training["val_by_epoch"][1] < training["val_by_epoch"][0]
