"""Two torchrun workers on gloo, against one process."""

import os
import subprocess
import sys
from pathlib import Path

import torch

import isicbench
from isicbench_systems import checkpoints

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
from isicbench_systems import checkpoints
from isicbench_systems.training import Objective, Schedule, fit

torch.manual_seed(0)
model, points = torch.nn.Linear(3, 1), list(torch.randn(16, 4))

def loss(batch):
    batch = torch.stack(list(batch))
    return (model(batch[:, :3]) - batch[:, 3:]).square().mean()

# Batches of five do not split evenly, and the last leaves a worker with nothing.
objective = Objective(points, len, loss, lambda: float(loss(points)))
fit(model, torch.optim.SGD(model.parameters(), 0.1), objective, Schedule(3, 5), Path(sys.argv[1]), 0)
checkpoints.save(Path(sys.argv[1], f"{workers.rank()}.safetensors"), checkpoints.weights_of(model), {})
"""


def torchrun(*arguments, **environment):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", **environment}
    return subprocess.run([sys.executable, *launcher, *arguments], env=environment, capture_output=True, text=True)


def texts(path):
    return isicbench.validate(path).texts


def test_two_workers_write_what_one_does_also_after_a_kill():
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


def test_two_workers_take_the_steps_of_one():
    Path("train.py").write_text(TRAINING)
    subprocess.run([sys.executable, "train.py", "one"], check=True)
    finished = torchrun("train.py", "two")
    assert finished.returncode == 0, finished.stderr
    expected = checkpoints.load(Path("one/0.safetensors"))[0]
    for rank in (0, 1):
        torch.testing.assert_close(checkpoints.load(Path(f"two/{rank}.safetensors"))[0], expected)


def test_run_trains_on_two_workers_first():
    system = "pointer_generator"
    settings = ["--set", "epochs=2", "--set", "width=16"]
    finished = torchrun("-m", "isicbench", "run", "--system", system, "--out", "a.jsonl", "--no-score", *settings)
    assert finished.returncode == 0, finished.stderr
    training = isicbench.validate("a.jsonl").header.run["configuration"]["training"]
    assert training["hardware"].endswith("2 workers")
    assert training["val_by_epoch"][1] < training["val_by_epoch"][0]
