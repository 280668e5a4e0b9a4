import shutil
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.utils._pytree import tree_map

from isicbench import MissingResource, SystemFailure
from isicbench_systems.nn import recurrent
from isicbench_systems.training import checkpoints, loop
from isicbench_systems.training.loop import Objective, Schedule, bucketed, fit


class Killed(BaseException):
    pass


def train(folder, kill_at=None, validation=(3.0, 2.0, 1.0)):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(0.5), nn.Linear(8, 1))
    examples, calls, by_epoch = list(torch.randn(20, 3)), [], []

    def loss(batch):
        calls.append(len(batch))
        if len(calls) == kill_at:
            raise Killed
        return model(torch.stack(batch)).square().mean()

    def validate():
        by_epoch.append(model[0].weight.clone())
        return validation[len(by_epoch) - 1]

    schedule = Schedule(epochs=3, batch_size=4, warmup_steps=2, decay=True)
    optimizer = torch.optim.AdamW(model.parameters(), 0.1)
    fit(model, optimizer, Objective(examples, len, loss, validate), schedule, folder, 7)
    return model, len(calls), by_epoch


@pytest.mark.parametrize("kill_at", [2, 5, 6, 8, 15])
def test_a_killed_training_resumes_mid_epoch_to_the_same_weights(tmp_path, monkeypatch, kill_at):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_SAVES", 0)
    unbroken, steps, _ = train(tmp_path / "unbroken")
    with pytest.raises(Killed):
        train(tmp_path / "killed", kill_at)
    resumed, remaining, _ = train(tmp_path / "killed", validation=(0.3, 0.2, 0.1))
    assert remaining == steps - kill_at + 1
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


def test_the_best_epoch_on_val_is_kept(tmp_path):
    model, _, by_epoch = train(tmp_path / "run", validation=(2.0, 1.0, 1.5))
    assert [torch.equal(model[0].weight, weights) for weights in by_epoch] == [False, True, False]


def test_a_diverged_training_says_so(tmp_path):
    with pytest.raises(SystemFailure, match="diverged"):
        train(tmp_path / "run", validation=(float("nan"),))


def test_batches_hold_every_example_once_and_like_lengths():
    batches = bucketed(range(100), lambda length: length, 10, "seed")
    assert sorted(batches) == [list(range(first, first + 10)) for first in range(0, 100, 10)]
    assert batches != sorted(batches)


def test_each_seed_has_its_own_dropout_and_seed_0_keeps_the_released_one(tmp_path):
    def draws(seed):
        model, drawn = nn.Linear(1, 1), []

        def loss(batch):
            drawn.append(float(torch.rand(())))
            return model.weight.sum()

        objective = Objective(range(3), int, loss, lambda: 0.0)
        fit(model, torch.optim.SGD(model.parameters()), objective, Schedule(1, 1), tmp_path / str(seed), seed)
        return drawn

    assert draws(0) == [float(torch.rand((), generator=torch.Generator().manual_seed(step))) for step in range(3)]
    assert len({value for seed in (0, 1, 2, 2**31) for value in draws(seed)}) == 12


@pytest.mark.parametrize(
    ("device", "has_bfloat16", "wide", "expected"),
    [
        ("cpu", True, True, "bfloat16"),
        ("cpu", True, False, "float32"),
        ("cpu", False, True, "float32"),
        ("cuda", True, False, "bfloat16"),
        ("cuda", False, False, "float16"),
        ("mps", True, True, "float32"),
    ],
)
def test_the_precision_follows_the_device(device, has_bfloat16, wide, expected, monkeypatch):
    monkeypatch.setattr(loop, "cpu_has_bfloat16", lambda: has_bfloat16)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda emulated: has_bfloat16)
    assert loop.default_precision(torch.device(device), wide) == expected


@pytest.mark.parametrize("kind", [recurrent.LSTM, recurrent.GRU])
def test_recurrent_layers_run_outside_autocast(kind):
    layer, sequence = kind(8, 8), torch.randn(5, 2, 8).bfloat16()
    expected, state = layer(sequence.float())
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(layer(sequence)[0], expected, rtol=0, atol=0)
        assert layer(sequence, tree_map(torch.Tensor.bfloat16, state))[0].dtype == torch.float32


def zero_the_second_half(content):
    return content[: len(content) // 2].ljust(len(content), b"\0")


@pytest.mark.parametrize(
    "damage", [lambda content: content[:-8], zero_the_second_half, lambda content: content.replace(b"wren", b"wrem")]
)
@pytest.mark.parametrize(
    ("name", "doomed"), [("w.safetensors",) * 2, ("a.unfinished/best.safetensors", "a.unfinished")]
)
def test_a_damaged_checkpoint_is_refused_with_the_remedy(damage, name, doomed):
    checkpoints.save(path := Path(name), {"w": torch.ones(1000)}, {"vocabulary": ["wren"]})
    assert checkpoints.load(path)[1] == {"vocabulary": ["wren"]}
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(MissingResource, match=f"is damaged.* Delete {doomed}, and train again"):
        checkpoints.load(path)


@pytest.mark.parametrize("shipped", sorted(checkpoints.SHIPPED.glob("*/*.safetensors")), ids=lambda path: path.name)
def test_damaged_shipped_weights_are_refused(shipped, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SHIPPED", shutil.copytree(shipped.parent, tmp_path / "weights"))
    path = checkpoints.SHIPPED / shipped.name
    checkpoints.load(path)
    path.write_bytes(zero_the_second_half(path.read_bytes()))
    with pytest.raises(MissingResource, match=r"checksum\. Install isicbench again"):
        checkpoints.load(path)
