"""Watching the real training loop: what one step does, and how long a step takes."""

import statistics
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_post_hook

from isicbench.running.launch import preferred_tasks
from isicbench.running.system_folder import find_system
from isicbench.selftest.case import Outcome, Timed, sketch
from isicbench.selftest.random_models import random_weights
from isicbench_systems.training import checkpoints
from isicbench_systems.training.loop import Progress

ModelT = TypeVar("ModelT", bound=nn.Module)
Train = Callable[[Path], Progress]  # trains for one epoch, keeping its state in that folder

TIMED_STEPS = 6


def built_in_task(system: str) -> str:
    return next(task.name for task in preferred_tasks(find_system(system)) if task.built_in)


def randomised(model: ModelT, but: tuple[str, ...] = ()) -> ModelT:
    """With random weights, except those whose names start with one of `but`."""
    weights = checkpoints.weights_of(model)
    own = {name: tensor for name, tensor in weights.items() if not name.startswith(but)}
    checkpoints.set_weights(model, weights | random_weights(own))
    return model


def one_step(model: nn.Module, train: Train) -> Outcome:
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0  # dropout masks differ by device
    weights = dict(sorted(model.named_parameters()))
    before = {name: weight.detach().to("cpu", copy=True) for name, weight in weights.items()}
    with tempfile.TemporaryDirectory() as folder:
        progress = train(Path(folder))
    gradients = {name: weight.grad.cpu() for name, weight in weights.items() if weight.grad is not None}
    # Adam's first step is the gradient's sign, which is noise near zero. So the step is weighted by the gradient.
    descent = sum(
        (gradients[name] * (before[name] - weights[name].detach().cpu())).double().sum() for name in gradients
    )
    return {
        "the gradient": sketch(gradients.values()),
        "the step along the gradient": sketch([torch.as_tensor(descent)]),
        "the loss after the step": sketch([torch.tensor(progress.validation)]),
    }


def time_steps(train: Train, device: torch.device, batch: str) -> Timed:
    """The median step. The first, which also sets the optimiser up, is not among them."""
    ends = []

    def step_ended(*_: object) -> None:
        if device.type in ("cuda", "mps"):
            torch.accelerator.synchronize()
        ends.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as folder, register_optimizer_step_post_hook(step_ended):
        progress = train(Path(folder))
    return Timed(statistics.median(end - start for start, end in pairwise(ends)), progress.precision, f"for {batch}")
