import pytest
import torch
from torch import nn

from isicbench import MissingResource, SystemFailure
from isicbench_systems import checkpoints, training
from isicbench_systems.training import Objective, Schedule, bucketed, fit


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
    fit(
        model, torch.optim.AdamW(model.parameters(), 0.1), Objective(examples, len, loss, validate), schedule, folder, 7
    )
    return model, len(calls), by_epoch


@pytest.mark.parametrize("kill_at", [2, 5, 6, 8, 15])
def test_a_killed_training_resumes_mid_epoch_to_the_same_weights(tmp_path, monkeypatch, kill_at):
    monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", 0)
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


def test_a_damaged_checkpoint_is_named(tmp_path):
    checkpoints.save(tmp_path / "w.safetensors", {"w": torch.ones(100)}, {})
    (tmp_path / "w.safetensors").write_bytes((tmp_path / "w.safetensors").read_bytes()[:-8])
    with pytest.raises(MissingResource, match=r"w\.safetensors is damaged"):
        checkpoints.load(tmp_path / "w.safetensors")
